"""The gallery's schemas. Its pages' examples are run by tests/test_docs.py."""

import json
import os
from pathlib import Path

import pytest

from fairdisc_plugins.gates import Gate
from tests.expectations.gates import GATES

GALLERY = Path(__file__).parents[2] / "expectations"


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_each_gate_has_a_page_and_a_current_schema(gate):
    schema = GALLERY / f"{gate.expectation_type}.json"
    if os.environ.get("FAIRDISC_WRITE_SCHEMAS"):
        schema.write_text(gate.schema_json(indent=2) + "\n")
    assert json.loads(schema.read_text()) == json.loads(gate.schema_json()), "run `make schemas`"
    page = schema.with_suffix(".md").read_text()
    shared = set(Gate.__fields__)
    if "gating.md#choosing-the-groups" in page:
        shared |= {"group_bins", "reference_group", "min_group_share", "exclude_groups"}
    assert [name for name in set(gate.success_keys) - shared if f"`{name}`" not in page] == []
