"""Every kind of data gate can be repaired, alone and beside others."""

import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairdisc_plugins import Baseline, LatentClassModel, SqlSource, debias, run_suite
from fairdisc_plugins import gates as fair
from tests.repair.cases import HIRED, RATIO, WEIGHT, proxies, rates, repaired, staff, where

SEX = {"group_columns": "sex"}
INDICATORS = ["club", "grade", "site", "pay"]


def bias(metric, threshold, **others):
    return fair.ExpectLabelBiasToBeBelow(
        **SEX, **HIRED, metric=metric, threshold=threshold, **others
    )


def discrepancy(**others):
    return fair.ExpectMaxGroupDiscrepancyToBeBelow(**SEX, threshold=0.05, **others)


GATES = {
    "ratio": RATIO,
    "threshold alone": RATIO.copy(update={"significance": None}),
    "proven": RATIO.copy(update={"fail_when": "proven"}),
    "strata": RATIO.copy(update={"strata_columns": ["grade", "age"]}),
    "intersections": RATIO.copy(update={"group_columns": ["sex", "race"], "threshold": 0.7}),
    "CI": bias("CI", 0.1),
    "DPL": bias("DPL", 0.08),
    "KL": bias("KL", 0.02),
    "KS": bias("KS", 0.08),
    "CDDL": bias("CDDL", 0.08, strata_columns="grade"),
    "means": fair.ExpectMeanRatioToBeAbove(**SEX, target_column="pay", threshold=0.95),
    "prices": fair.ExpectMeanRatioToBeAbove(
        **SEX, target_column="pay", threshold=0.95, lower_is_better=True, strata_columns="grade"
    ),
    "shares": fair.ExpectGroupSharesToMatch(**SEX, expected={"f": 0.5, "m": 0.5}, threshold=0.9),
    "shares of bins": fair.ExpectGroupSharesToMatch(
        group_columns="age", group_bins=[30], expected={"<= 30": 0.4, "> 30": 0.6}
    ),
    "subgroups": fair.ExpectNoDisadvantagedSubgroups(
        columns=["sex", "race", "age"], **HIRED, threshold=0.7
    ),
    "discrepancy": discrepancy(indicator_columns=INDICATORS),
    "classes alone": discrepancy(indicator_columns=INDICATORS, per_indicator=False, n_components=3),
    "soft": discrepancy(indicator_columns=INDICATORS, assignment="soft", n_components=2),
}


@pytest.fixture(scope="module")
def data():
    return staff()


@pytest.mark.parametrize("name", GATES)
def test_weights_bring_the_bounds_just_inside_the_threshold(data, name):
    fixed = repaired(data, [GATES[name]])
    assert (fixed.after.status, fixed.removed) == ("pass", [])
    assert fixed.weights.mean() == pytest.approx(1, abs=1e-4)
    assert fixed.effective_rows[1] > 0.85 * len(data)
    less = fixed.data.assign(**{WEIGHT: (1 + fixed.weights) / 2})
    assert run_suite(less, fixed.suite).status != "pass"


def test_each_group_keeps_its_total_and_the_rates_meet_four_fifths(data):
    fixed = repaired(data, [RATIO]).data
    np.testing.assert_allclose(fixed.groupby("sex")[WEIGHT].mean(), 1, atol=1e-4)
    assert 0.8 < rates(fixed, ["sex"]).min() / rates(fixed, ["sex"]).max() < 0.9


def test_a_group_that_is_better_off_than_the_reference_is_left_alone(data):
    data = data.assign(
        hired=data["hired"].mask((data["race"] == "B") & (data["grade"] == "z"), "yes")
    )
    gate = RATIO.copy(update={"group_columns": "race", "reference_group": "A"})
    spread = repaired(data, [gate]).data.groupby("race")[WEIGHT].std()
    assert spread["B"] < 1e-4 < spread["C"]


def test_a_copy_is_removed_and_a_weak_proxy_is_weighted(data):
    fixed = repaired(data, [proxies()])
    assert fixed.removed == ["title"]
    assert fixed.weight_columns == [WEIGHT]


def test_removal_alone_leaves_the_suite_as_it_is(data):
    fixed = repaired(data, [proxies(threshold=0.5)])
    assert (fixed.removed, fixed.weights, fixed.suite_changes) == (["title"], None, {})


def test_a_leak_that_no_one_column_shows_is_removed(data):
    coin = np.random.default_rng(1).random(1500) < 0.5
    data = data[:1500][["sex", "grade", "site", "hired"]]
    data = data.assign(a=coin, b=coin ^ (data["sex"] == "M"))
    gate = fair.ExpectSensitiveLeakageToBeBelow(
        sensitive_columns="sex", target_column="hired", threshold=0.7
    )
    assert repaired(data, [gate]).removed in (["a"], ["b"])


def test_a_leak_in_columns_that_must_stay_is_weighted(data):
    data = data[["sex", "club", "grade", "hired"]]
    gate = fair.ExpectSensitiveLeakageToBeBelow(
        sensitive_columns="sex", target_column="hired", threshold=0.6
    )
    fixed = repaired(data, [gate], keep=["club", "grade"])
    assert fixed.effective_rows[1] > 0.85 * len(data)


def test_a_frozen_model_and_a_baseline_stay_as_they_are(data):
    model = LatentClassModel(2, n_init=2).fit(data[INDICATORS])
    even = data.assign(sex=np.random.default_rng(7).permutation(data["sex"]))
    baseline = Baseline.fit(even, groups="sex", model=model)
    drift = fair.ExpectGroupDiscrepancyDriftToBeBelow(baseline=baseline, threshold=0.05)
    for gate in discrepancy(model=model), drift:
        fixed = repaired(data, [gate, proxies()])
        assert fixed.before.checks[0].status == "fail"
        assert (fixed.after.status, fixed.removed) == ("pass", ["title"])


def test_gates_on_different_groups_pass_together(data):
    by_race = RATIO.copy(update={"group_columns": "race"})
    others = [GATES[name] for name in ("shares", "means", "discrepancy")]
    fixed = repaired(data, [RATIO, by_race, proxies(), *others])
    assert fixed.after.status == "pass"
    assert {"accuracy", "selection gap by sex", "TPR gap by race"} <= set(fixed.model.index)


@pytest.mark.parametrize(
    "condition",
    [
        {"row_condition": where("site", "==", "north")},
        {"row_condition": 'site == "north"', "condition_parser": "pandas"},
    ],
)
def test_rows_outside_a_condition_keep_their_weight(data, condition):
    stored = {"type": RATIO.expectation_type, "kwargs": SEX | HIRED | condition}
    fixed = repaired(data.set_axis(data.index % 7), [stored]).data
    spread = fixed.groupby("site")[WEIGHT].std()
    assert spread["south"] == 0 < spread["north"]


def test_sampling_weights_are_built_on_and_stay_unscanned(data):
    data = data.assign(w=np.where(data["sex"] == "M", 1e-3, 3e-3) * (data.index % 10 > 0))
    fixed = repaired(data, [RATIO.copy(update={"weight_column": "w"}), proxies(weight_column="w")])
    totals = fixed.data.groupby("sex")[["w", WEIGHT]].sum()
    np.testing.assert_allclose(totals[WEIGHT], totals["w"], rtol=1e-4)
    assert not fixed.weights[data["w"] == 0].any()
    assert fixed.suite_changes[1]["allowed_columns"] == ["w"]


def test_gates_with_different_weights_each_keep_their_own(data):
    data = data.assign(w=np.random.default_rng(7).uniform(0.5, 2, len(data)))
    fixed = repaired(data, [proxies(), RATIO.copy(update={"weight_column": "w"})])
    assert [x["weight_column"] for x in fixed.suite_changes.values()] == [f"{WEIGHT}_2", WEIGHT]
    assert (fixed.weights / data["w"] / fixed.data[f"{WEIGHT}_2"]).std() < 1e-4


def test_clusters_ask_for_a_narrower_gap(data):
    twice = pd.concat([data, data]).assign(person=np.tile(np.arange(len(data)), 2))
    loose, strict = (
        rates(repaired(twice, [RATIO.copy(update={"cluster_column": name})]).data, ["sex"])
        for name in (None, "person")
    )
    assert strict["F"] / strict["M"] > loose["F"] / loose["M"] + 0.01


def test_rows_with_no_outcome_are_not_weighted_away(data):
    data = data.assign(hired=data["hired"].mask(data.index % 20 == 0))
    np.testing.assert_allclose(repaired(data, [RATIO]).weights[::20], 1, atol=1e-3)


def test_a_suite_that_passes_changes_nothing(data):
    fixed = debias(data, [RATIO.copy(update={"threshold": 0.4})])
    assert fixed.data.equals(data)
    assert (fixed.weights, fixed.suite_changes) == (None, {})
    assert "nothing was changed" in repr(fixed)


def test_repaired_data_needs_no_second_repair(data):
    fixed = repaired(data, [RATIO, proxies()])
    assert debias(fixed.data, fixed.suite).data.equals(fixed.data)


def test_any_engine_gives_the_same_weights(data, tmp_path):
    with sqlite3.connect(tmp_path / "staff.db") as connection:
        data.to_sql("staff", connection, index=False)
    connection.close()
    expected = debias(data, [RATIO]).weights
    table = SqlSource(f"sqlite:///{tmp_path / 'staff.db'}", table="staff")
    for other in pl.from_pandas(data), table, data.set_index("sex"):
        np.testing.assert_array_equal(debias(other, [RATIO]).weights, expected)


@settings(max_examples=5)
@given(
    st.integers(0, 1000),
    st.sets(st.sampled_from(["ratio", "CI", "DPL", "means", "strata"]), min_size=1),
)
def test_any_mix_of_gates_passes_after_its_repair(seed, names):
    fixed = repaired(staff(3000, seed), [*(GATES[name] for name in sorted(names)), proxies()])
    assert fixed.after.status == "pass"
