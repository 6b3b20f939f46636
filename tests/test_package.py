import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import fairdisc_plugins
from fairdisc_plugins.comparison import Comparison
from fairdisc_plugins.tables import SqlSource

HEAVY = ["great_expectations", "aif360", "pyspark", "matplotlib", "altair"]


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_measuring_loads_no_framework():
    program = f"""
import sys
from fairdisc_plugins import LatentClassModel, find_proxies, group_discrepancy, preprocessing
print([name for name in {HEAVY} if name in sys.modules])
"""
    assert python(program).stdout == "[]\n"


def test_signatures_that_name_a_framework_can_be_read(adult):
    rates = fairdisc_plugins.outcome_rates(
        adult, groups="sex", target="income", favorable_label=">50K"
    )
    assert "table" in inspect.signature(SqlSource).parameters
    assert all("ax" in inspect.signature(x.plot).parameters for x in (rates, Comparison))


def test_a_missing_extra_gives_the_install_command():
    failed = python("import sys; sys.modules['aif360'] = None; import fairdisc_plugins.aif360")
    assert 'pip install ".[aif360]"' in failed.stderr


@pytest.mark.parametrize("name", fairdisc_plugins.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(fairdisc_plugins, name).__doc__
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs" / "api.md").read_text()
