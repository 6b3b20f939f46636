"""Blank indicators and few classes never turn a real discrepancy into a pass."""

import pickle

import numpy as np
import pandas as pd
import pytest

from benchmarks.workloads import ADULT_INDICATORS, adult_workload
from fairdisc_plugins import Baseline, DataError, discrepancy_drift, group_discrepancy


def people(gap, n=6000):
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], n)
    job = np.where(rng.random(n) < gap * (sex == "F"), "care", rng.choice(list("abc"), n))
    return pd.DataFrame({"sex": sex, "job": job, "site": rng.choice(list("xyz"), n)})


def judge(frame, **options):
    return group_discrepancy(frame, groups="sex", **options).judge(0.1)


@pytest.mark.parametrize("missing", ["level", "ignore", "drop"])
@pytest.mark.parametrize(("gap", "outcome"), [(0.3, "fail"), (0, "pass")])
def test_even_blanks_do_not_water_a_gap_down(gap, outcome, missing):
    frame = people(gap)
    frame["job"] = frame["job"].where(frame.index % 5 == 0)
    assert judge(frame, missing=missing).outcome == outcome


@pytest.mark.parametrize("missing", ["ignore", "drop"])
def test_uneven_blanks_that_are_left_out_cannot_be_checked(missing):
    frame = people(0.3).replace({"job": {"care": None}})
    assert judge(frame).outcome == "fail"
    with pytest.raises(DataError, match=r"is blank for 32% of 'F' and 0% of 'M'"):
        judge(frame, missing=missing)


@pytest.mark.parametrize("missing", ["ignore", "drop"])
def test_a_group_with_a_blank_indicator_is_named(missing):
    frame = people(0)
    frame.loc[:99, ["sex", "job"]] = "X", None
    with pytest.raises(DataError, match="'X'"):
        judge(frame, missing=missing)


def test_an_indicator_gone_blank_cannot_be_checked():
    with pytest.raises(DataError, match="'job' is blank in every row"):
        judge(people(0.3).assign(job=None))


def test_rare_levels_count_but_are_not_named():
    frame = people(0, 3000)
    codes = frame.groupby("sex").cumcount() // 4
    frame["job"] = "needle" + frame["sex"] + codes.astype(str)
    verdict = judge(frame)
    assert verdict.outcome == "fail"
    assert "needle" not in repr(verdict)
    assert (
        "too rare"
        in judge(frame.assign(x=frame["site"], z=frame["site"]), per_indicator=False).reason
    )


def test_a_small_batch_shows_the_gap_that_all_the_rows_do():
    adult, options = adult_workload(), {"indicators": ADULT_INDICATORS, "per_indicator": False}
    for seed in range(3):
        result = group_discrepancy(adult.sample(1000, random_state=seed), groups="sex", **options)
        verdict, [pair] = result.judge(0.15), result.pairs.itertuples()
        assert result.max < 0.2 < verdict.observed == result.class_value
        assert verdict.outcome == "fail"
        assert verdict.findings[0]["n_classes"] > result.model.n_components_
        assert pair.low < 0.3 < 0.38 < pair.high


def test_a_fixed_class_count_or_model_is_judged_as_it_is():
    options = {"groups": "sex", "indicators": ADULT_INDICATORS, "per_indicator": False}
    sample = adult_workload().head(2000)
    fixed = group_discrepancy(sample, n_components=5, **options)
    frozen = group_discrepancy(sample, model=fixed.model, **options)
    assert fixed.judge(0.1).observed == frozen.judge(0.1).observed == fixed.max
    assert frozen.pairs["high"][0] < fixed.pairs["high"][0]


def coded(gap, share, code=-999, n=6000):
    rng = np.random.default_rng(0)
    sex, kind = rng.choice(["F", "M"], n), rng.integers(2, size=n)
    tenure = np.where(rng.random(n) < share, code, rng.normal(10 + gap * (sex == "F") + kind))
    return pd.DataFrame({"sex": sex, "tenure": tenure, "skill": rng.normal(kind)})


@pytest.mark.parametrize(("share", "code"), [(0.02, -999), (0.6, -999), (0.6, 9999), (0.6, -1)])
def test_a_code_for_a_blank_does_not_hide_a_gap_from_gaussian_classes(share, code):
    options = {"continuous": "gaussian", "n_components": 2, "per_indicator": False}
    assert judge(coded(5, 0), **options).outcome == "fail"
    verdict = judge(coded(5, share, code), **options)
    assert verdict.outcome == "inconclusive"
    assert f"'tenure' is {code} in" in verdict.reason
    baseline = Baseline.fit(coded(0, share, code), groups="sex", **options)
    assert discrepancy_drift(coded(5, share, code), baseline=baseline).judge(0.1).outcome != "pass"


def test_a_code_for_a_blank_does_not_water_a_gap_down():
    assert judge(coded(1, 0)).outcome == "fail"
    assert judge(coded(1, 0.9)).outcome == "inconclusive"
    assert judge(coded(0, 0.05)).outcome == judge(coded(0, 0.9, code=0)).outcome == "pass"


def test_a_drift_result_can_be_pickled_once_it_is_judged():
    drift = discrepancy_drift(coded(1, 0), baseline=Baseline.fit(coded(0, 0), groups="sex"))
    verdict = drift.judge(0.1)
    assert pickle.loads(pickle.dumps(drift)).judge(0.1) == verdict
