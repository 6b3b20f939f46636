"""The suites for hiring and for a scoring model, on data that each should pass and should fail."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import run_suite
from fairdisc_plugins.expectations import load_suite
from tests.examples.test_examples import SUITES

N = 20_000


def failures(name, frame, **options):
    """Whether the suite blocks, and the places of its gates that do not pass."""
    result = run_suite(frame, SUITES / f"{name}.json", **options)
    return result.blocks, [k for k, check in enumerate(result.checks) if check.status != "pass"]


def applicants(chance):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["Female", "Male"], N),
            "race": rng.choice(["A", "B", "C", "Unknown"], N, p=[0.48, 0.48, 0.01, 0.03]),
            "source": rng.choice(["agency", "direct"], N),
        }
    )
    frame["job"] = np.where(rng.random(N) < np.where(frame.sex == "Male", 0.25, 0.75), "a", "b")
    return frame.assign(hired=np.where(rng.random(N) < frame.eval(chance), "yes", "no"))


@pytest.mark.parametrize(
    ("chance", "expected"),
    [
        ("0.5", (False, [])),
        ("0.5 - 0.2 * (race == 'B')", (True, [1, 2, 4, 5])),
        ("0.4 + 0.2 * ((race == 'B') == (sex == 'Male'))", (True, [2, 5])),
        ("(0.3 + 0.3 * (job == 'a')) * (1 - 0.28 * (sex == 'Female'))", (True, [3])),
        ("0.5 * (race in ['A', 'B'])", (False, [5])),
    ],
    ids=["fair", "by race", "by both", "within a job", "left out"],
)
def test_hiring(chance, expected):
    assert failures("hiring", applicants(chance)) == expected


def loans(shift=0.0, noise=0.0):
    """The score is the true chance for men. For women its log-odds are shifted, or noisy."""
    rng = np.random.default_rng(0)
    is_woman, odds = rng.random(N) < 0.5, rng.normal(0, 1.5, N)
    scored = odds + is_woman * rng.normal(shift, noise, N)
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "Female", "Male"),
            "repaid": (rng.logistic(size=N) < odds).astype(int),
            "score": 1 / (1 + np.exp(-scored)),
        }
    )


def test_scoring_model():
    assert failures("scoring_model", loans()) == (False, [])
    assert failures("scoring_model", loans(shift=-0.8)) == (True, [0, 1, 3, 4])
    blocks, places = failures("scoring_model", loans(noise=2))
    assert (blocks, 2 in places, 0 in places) == (True, True, False)


def test_a_scoring_model_is_blocked_on_too_few_rows_or_scores_out_of_range():
    too_few = run_suite(loans()[:400], SUITES / "scoring_model.json")
    assert too_few.blocks
    assert "INCONCLUSIVE (blocks)" in repr(too_few)
    assert failures("scoring_model", loans().eval("score = 2 * score - 0.5")) == (True, [2, 3, 4])


@pytest.mark.parametrize(("name", "n_gates"), [("hiring", 7), ("scoring_model", 5)])
def test_great_expectations_reads_them(name, n_gates):
    assert len(load_suite(SUITES / f"{name}.json").expectations) == n_gates
