"""The example suites and pipelines, each with a batch that gets through and one that blocks."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairdisc_plugins import read_history, run_suite

ROOT = Path(__file__).parents[2]
SUITES = ROOT / "example_suites"
PIPELINES = SUITES / "pipelines"
DAGSTER = """
import dagster as dg, dagster_assets as m
dg.materialize([m.people, m.is_fair, m.published])
"""
AIRFLOW = """
import sys, airflow_dag
sys.exit(airflow_dag.dag.test().state != "success")
"""


def dealt(frame, column):
    """The same rows, with this column made independent of the rest."""
    return frame.assign(**{column: np.random.default_rng(0).permutation(frame[column])})


def with_predictions(frame):
    return frame.assign(prediction=np.where(frame["hours-per-week"] > 45, ">50K", "<=50K"))


def outcomes(name, *batches):
    return [run_suite(batch, SUITES / f"{name}.json").status for batch in batches]


def test_adult(adult):
    assert outcomes("adult", dealt(adult, "sex"), adult) == ["pass", "fail"]


def test_model_promotion(adult):
    scored = with_predictions(adult)
    assert outcomes("model_promotion", dealt(scored, "sex"), scored) == ["pass", "fail"]


def test_drift(adult):
    later = adult[32561:]
    shifted = later.assign(workclass=later["workclass"].where(later["sex"] == "Male", "Private"))
    assert outcomes("drift", later, shifted) == ["pass", "fail"]


def test_compas(data_dir):
    compas = pd.read_csv(data_dir / "compas" / "compas.csv")
    shuffled, real = (run_suite(x, SUITES / "compas.json") for x in (dealt(compas, "race"), compas))
    assert (shuffled.blocks, shuffled.checks[1].status, real.status) == (False, "pass", "fail")


def test_survey(data_dir):
    survey = pd.read_csv(data_dir / "surveys" / "nonvoters.csv.gz")
    skewed = survey.assign(Q18_1=survey["Q18_1"].where(survey["gender"] == "Male", 1))
    # The ratio by race is 0.82, too near the threshold of 0.8 for these rows to settle.
    assert outcomes("survey", survey, skewed) == ["inconclusive", "fail"]


def interpreter(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name a Python that has this orchestrator")
    return os.environ[variable]


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("pipeline", ["etl", "dagster", "airflow"])
def test_pipelines_publish_only_what_passes(adult, tmp_path, pipeline, passes):
    batch, published = tmp_path / "batch.csv", tmp_path / "batch.published"
    (dealt(adult[:4000], "sex") if passes else adult[:4000]).to_csv(batch, index=False)
    environment = os.environ | {
        "BATCH_PATH": str(batch),
        "BATCH_DATE": "2027-01-04",
        "FAIRNESS_HISTORY": str(tmp_path / "fairness.db"),
        "PYTHONPATH": str(PIPELINES),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__DAGS_FOLDER": str(PIPELINES),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }

    def run(*command):
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300
        )

    if pipeline == "etl":
        done = run(sys.executable, PIPELINES / "etl.py", batch, published)
    elif pipeline == "dagster":
        done = run(interpreter("FAIRDISC_DAGSTER_PYTHON"), "-c", DAGSTER)
    else:
        python = interpreter("FAIRDISC_AIRFLOW_PYTHON")
        run(python, "-m", "airflow", "db", "migrate").check_returncode()
        done = run(python, "-c", AIRFLOW)
    log = done.stdout + done.stderr
    assert (done.returncode == 0, published.exists()) == (passes, passes), log[-3000:]
    blocked_by = {
        "etl": "2 fail",
        "dagster": "blocking asset check",
        "airflow": "GXValidationFailed",
    }
    assert passes or blocked_by[pipeline] in log
    if pipeline != "etl":
        kept = read_history(tmp_path / "fairness.db").to_frame()
        assert (kept["batch"].nunique(), kept["blocks"].any()) == (1, not passes)


@pytest.mark.parametrize("code", [0, 1])
def test_the_ci_workflows_command(adult, tmp_path, code):
    steps = YAML().load(PIPELINES / "ci_workflow.yml")["jobs"]["gate"]["steps"]
    [command] = [shlex.split(step["run"]) for step in steps if step.get("name") == "Check"]
    scored = with_predictions(adult)
    (scored if code else dealt(scored, "sex")).to_csv(tmp_path / "predictions.csv", index=False)
    (tmp_path / "example_suites").symlink_to(SUITES)
    program = Path(sys.executable).with_name(command[0])
    assert (
        subprocess.run([program, *command[1:]], cwd=tmp_path, capture_output=True).returncode
        == code
    )
    assert (tmp_path / "fairness.xml").exists()
