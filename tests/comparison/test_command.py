import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.comparison import compare
from tests.cli.running import fairdisc
from tests.comparison.data import TASK, applicants

DATA = applicants()


@pytest.fixture
def command(tmp_path):
    DATA.to_csv(tmp_path / "people.csv", index=False, sep=";")

    def run(options):
        start = [sys.executable, "-c", "from fairdisc_plugins.cli import main; main()", "compare"]
        task = "people.csv --sensitive sex --target hired --favorable yes --splits 2 --jobs 1"
        return subprocess.run(
            [*start, *task.split(), *options.split()], cwd=tmp_path, capture_output=True, text=True
        )

    return run


def test_it_prints_and_writes_what_the_function_returns(command, tmp_path):
    done = command("--methods none,reweighing --out runs.csv --plot plot.png")
    assert (done.returncode, done.stderr) == (0, "")
    expected = compare(DATA, **TASK, methods=["none", "reweighing"], n_splits=2)
    assert expected.cells("boosted")["DP gap"]["reweighing"] in done.stdout
    written = pd.read_csv(tmp_path / "runs.csv")
    np.testing.assert_allclose(written["accuracy"], expected.runs["accuracy"])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_it_fixes_the_rate_writes_the_frontier_and_warns_of_a_leak(tmp_path):
    DATA.assign(started=DATA["hired"]).to_csv(path := tmp_path / "a.csv", index=False)
    task = ["compare", path, "--sensitive", "sex", "--target", "hired", "--favorable", "yes"]
    task += ["--methods", "correlation_remover", "--models", "linear", "--splits", 1, "--jobs", 1]
    done = fairdisc(*task, "--selection-rate", 0.25, "--frontier", "--out", tmp_path / "runs.csv")
    assert "Warning: 'started' alone predicts 'hired'" in done.err
    written = pd.read_csv(tmp_path / "runs.csv")
    assert written["setting"].count() == 4
    assert written["selection_rate"].eq(0.25).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out people.csv", "would change the input"),
        ("--plot plot.docx", "--plot must end in"),
        ("--methods reweighting", "'reweighing'"),
        ("--methods remover --ignore skill,town", "Every method failed"),
    ],
)
def test_it_exits_with_2_and_the_cause(command, options, message):
    done = command(options)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_numeric_sensitive_column_is_cut_as_in_the_audit(tmp_path, adult):
    adult[["age", "education", "income"]].head(2000).to_csv(path := tmp_path / "a.csv", index=False)
    task = ["compare", path, "--sensitive", "age", "--target", "income", "--favorable", ">50K"]
    task += ["--methods", "none", "--models", "linear", "--splits", 1, "--jobs", 1]
    assert fairdisc(*task).err.count("]") == 3
    assert "<= 25, (25, 60] and > 60" in fairdisc(*task, "--bins", "age=25,60").err
