import subprocess
import sys
from pathlib import Path

import pytest

import fairdisc_plugins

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


def test_a_missing_extra_gives_the_install_command():
    failed = python("import sys; sys.modules['aif360'] = None; import fairdisc_plugins.aif360")
    assert 'pip install ".[aif360]"' in failed.stderr


@pytest.mark.parametrize("name", fairdisc_plugins.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(fairdisc_plugins, name).__doc__
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs" / "api.md").read_text()
