"""Exit code 1 means that a gate failed and nothing else, and a stopped command leaves no rows."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import typer

from fairdisc_plugins.cli._terminal import say
from tests.cli.running import fairdisc, refusal
from tests.report.made_up import unfair

MAIN = [sys.executable, "-c", "from fairdisc_plugins.cli import main; main()"]
REMOVE = ["--sensitive", "sex", "--method", "remove"]


@pytest.mark.parametrize(
    "error",
    [
        KeyError("Ann Lee"),
        EOFError("Ann Lee"),
        BaseException("Ann Lee"),
        SystemExit("Ann Lee"),
        SystemExit(1),
        SystemExit(0),
        BrokenPipeError(32, "Broken pipe"),
        MemoryError(),
        typer.Abort(),
    ],
    ids=repr,
)
def test_a_crash_is_one_line_that_quotes_no_row(tmp_path, monkeypatch, error):
    def crash(*_):
        raise error

    monkeypatch.setattr("fairdisc_plugins.cli._sources.Source.protect", crash)
    assert "Ann" not in refusal("debias", "in.csv", *REMOVE, "--out", tmp_path / "out.csv")


@pytest.mark.parametrize("arguments", [["--help"], ["--version"]])
def test_a_closed_pipe_is_not_a_failed_gate(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([*MAIN, *arguments], stdout=writing, stderr=writing)
    os.close(writing)
    assert run.returncode not in (0, 1)


def test_a_mistyped_option_exits_2():
    run = fairdisc("debias", "--no-such-option")
    assert (run.code, run.err.count("Error:")) == (2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals to handle.")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_no_rows_behind(tmp_path, name):
    (scratch := tmp_path / "scratch").mkdir()
    filler = {f"x{k}": np.ones(20_000) for k in range(20)}
    unfair(20_000).assign(**filler).to_parquet(tmp_path / "in.parquet")
    with subprocess.Popen(
        [*MAIN, "debias", "in.parquet", *REMOVE, "--out", "out.xlsx"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL),
    ) as process:
        while not any(path.stat().st_size for path in scratch.glob("openpyxl*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        assert list(tmp_path.glob(".fairdisc-*"))
        process.send_signal(signal.Signals[name])
        assert process.stderr.read() == f"Error: Stopped by {name}.\n"
    assert process.returncode == 128 + signal.Signals[name]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.parquet", "scratch"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals to handle.")
def test_a_signal_removes_the_table_of_a_large_file(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    unfair(100_000).to_csv(tmp_path / "in.csv", index=False)
    code = f"from fairdisc_plugins.files import _large; _large.MOST_CELLS = 10; {MAIN[-1]}"
    with subprocess.Popen(
        [sys.executable, "-c", code, "audit", "in.csv"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        while not list(scratch.glob("*/*.wal")):
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.csv", "scratch"]


def test_the_terminal_gets_text_not_commands(capsys):
    say("[red]\x1b]0;title\x07\u202e")
    assert capsys.readouterr().out == "[red]\\x1b]0;title\\x07\\u202e\n"
