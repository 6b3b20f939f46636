"""A GX release that moves what the gates rely on must stop a guarded project, not unguard it."""

import subprocess
import sys

import great_expectations as gx
import pytest

from fairdisc_plugins import expectations as fair
from tests.expectations.gates import OUTCOME, add_checkpoint

PROGRAM = """
import sys, great_expectations as gx
from great_expectations.data_context.store import ExpectationsStore
{change}
gx.get_context(mode="file").suites.get("fairness")
"""
CHANGES = [
    "sys.modules['great_expectations.validator.v1_validator'] = None",
    "del gx.expectations.expectation.Expectation._build_evr",
    "ExpectationsStore.get = lambda store, key: store.store_backend.get(store.key_to_tuple(key))",
]


@pytest.mark.parametrize("change", CHANGES, ids=["module", "method", "no_longer_called"])
def test_a_moved_part_is_named(change, tmp_path):
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    add_checkpoint(context, [fair.ExpectOutcomeRatioToBeAbove(**OUTCOME)])
    command = [sys.executable, "-c", PROGRAM.format(change=change)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"Great Expectations {gx.__version__} has changed a part" in done.stderr
