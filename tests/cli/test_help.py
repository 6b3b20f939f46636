import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fairdisc_plugins.cli import app
from tests.cli.running import fairdisc

COMMANDS = [command.name or command.callback.__name__ for command in app.registered_commands]


def test_help_loads_no_heavy_library():
    code = """
import sys
from fairdisc_plugins.cli import app
app(["audit", "--help"], standalone_mode=False)
heavy = {"numpy", "pandas", "pyarrow", "sqlalchemy", "matplotlib", "great_expectations"}
sys.exit(", ".join(heavy & sys.modules.keys()) or 0)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def test_help_lists_every_command():
    listed = fairdisc("--help").out.partition("Commands:")[2].split()
    assert {"audit", "check", "compare", "debias", "demo", "init"} <= set(listed)
    assert not [word for word in listed if word.endswith("...")]


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    run = fairdisc("--version")
    assert (run.code, run.out.strip()) == (0, project["version"])


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    run = fairdisc(command, "--help")
    assert run.code == 0
    assert f"Usage: fairdisc {command}" in run.out


@pytest.mark.parametrize("command", ["audit", "check", "compare", "debias"])
def test_commands_share_the_source_options(command):
    shown = fairdisc(command, "--help").out
    assert all(flag in shown for flag in ["--table", "--query", "--encoding", "--names"])
