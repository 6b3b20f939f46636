"""Representation."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import confint_proportions_2indep

from fairdisc_plugins import Baseline, DataError, DefinitionError, group_shares, run_suite
from fairdisc_plugins.gates import ExpectGroupSharesToMatch, Suite

DUE = {"a": 0.5, "b": 0.3, "c": 0.2}


def people(**rows):
    group = pd.Series(np.repeat(list(rows), list(rows.values()))).replace("blank", None)
    answers = {name: group.index % k == 0 for name, k in zip("pqr", (2, 4, 6), strict=True)}
    return pd.DataFrame({"group": group, **answers})


def shares(frame, expected=DUE, **options):
    return group_shares(frame, groups="group", expected=expected, **options)


def baseline(frame, groups="group", **options):
    return Baseline.fit(frame, groups=groups, indicators=list("pqr"), n_components=2, **options)


def test_the_interval_and_the_test_are_the_exact_binomial_ones():
    own = shares(people(a=520, b=310, c=170)).by_group.loc["c"]
    ends = binomtest(170, 1000).proportion_ci()
    assert own[["ratio", "low", "high"]].tolist() == pytest.approx(np.r_[0.17, ends] / 0.2)
    assert own["p_value"] == pytest.approx(binomtest(170, 1000, 0.2, "less").pvalue)


@pytest.mark.parametrize("of_baseline", [False, True])
@pytest.mark.parametrize("left", [{"b": 600, "c": 40}, {"b": 600, "c": 2}, {"b": 600}, {}])
def test_losing_most_or_all_of_a_group_fails(left, of_baseline):
    whole = people(a=1000, b=600, c=400)
    expected = baseline(whole) if of_baseline else DUE
    assert shares(whole, expected).judge().outcome == "pass"
    verdict = shares(people(a=1000, **left), expected).judge()
    assert verdict.outcome == "fail"
    assert "c" in [x["group"] for x in verdict.findings if x["verdict"] == "fail"]


def test_a_baselines_noise_counts():
    then, now = people(a=100, b=60, c=40), people(a=5000, b=3000, c=2000)
    assert shares(now).judge().outcome == "pass"
    result = shares(now, baseline(then))
    assert result.judge().outcome == "inconclusive"
    theirs = confint_proportions_2indep(2000, 10_000, 40, 200, compare="ratio", method="score")
    assert result.by_group.loc["c", ["low", "high"]].tolist() == pytest.approx(theirs, rel=0.04)


def test_labels_match_in_any_case_type_or_spelling_of_an_intersection():
    frame = people(a=600, B=400).assign(flag=lambda f: f.index % 2)
    assert shares(frame, pd.Series({" A": 0.6, "b": 0.4})).ratio == 1
    expected = {("A", True): 0.3, "a & 0": 0.3, ("b", 1.0): 0.2, "B & false": 0.2}
    gate = ExpectGroupSharesToMatch(group_columns=["group", "flag"], expected=expected)
    assert gate.run(frame).verdict.observed == 1
    numbers = ExpectGroupSharesToMatch(group_columns="flag", expected=pd.Series([0.5, 0.5]))
    assert numbers.run(frame).verdict.outcome == "pass"


def test_a_group_that_is_not_expected_is_named_and_stops_a_pass():
    frame = people(a=1000, b=600, c=400, d=50, Jo=2)
    result = shares(frame)
    assert result.unexpected == {"d": 50}
    assert result.judge().outcome == "inconclusive"
    assert "Jo" not in repr(result) + result.judge().reason
    assert shares(frame, DUE | {"d": 0}).judge().outcome == "pass"
    assert "also has 'cc'" in shares(people(a=1000, b=600, cc=400)).judge().reason
    with pytest.raises(DataError, match=r"none of the expected groups.* 'x' and 'y'"):
        shares(people(x=50, y=40))


def test_missing_labels_neither_hide_nor_excuse_a_loss():
    assert shares(people(a=1000, b=600, c=400, blank=40)).judge().outcome == "pass"
    assert shares(people(a=1000, b=600, c=40, blank=360)).judge().outcome == "fail"
    many = people(a=1000, b=600, c=400, blank=1000)
    verdict = shares(many).judge()
    assert (verdict.outcome, "33% of the rows" in verdict.reason) == ("inconclusive", True)
    assert shares(many, baseline(many)).judge().outcome == "pass"


def test_a_group_is_small_by_the_rows_that_are_expected():
    due = {"a": 0.6, "b": 0.398, "c": 0.002}
    assert shares(people(a=600, b=400), due).judge().outcome == "pass"
    assert shares(people(a=6000, b=4000), due).judge().outcome == "fail"
    assert shares(people(a=9000, b=6000, c=28), due).judge().outcome == "inconclusive"


@pytest.mark.parametrize(
    ("expected", "cause"),
    [
        ({"a": 50, "b": 50}, "add up to 100"),
        ({"a": 0.5, "b": 0.3}, "add up to 0.8"),
        ({"a": 1.2, "b": -0.2}, "from 0 to 1"),
        ({"a": np.nan, "b": 1}, "from 0 to 1"),
        ({"a": "0.5", "b": 0.5}, "from 0 to 1"),
        ({"a": 0.5, "A": 0.5}, "twice"),
        ({"a": 0.5, None: 0.5}, "missing label"),
        ({"a": 1}, "two groups"),
        ([0.5, 0.5], "must map"),
    ],
)
def test_shares_that_cannot_be_right_are_refused(expected, cause):
    with pytest.raises(DefinitionError, match=cause):
        ExpectGroupSharesToMatch(group_columns="group", expected=expected)


def test_a_baseline_brings_its_bins_and_must_be_of_the_same_columns():
    frame = people(a=1000, b=1000).assign(age=lambda f: np.linspace(18, 80, len(f)))
    stored = baseline(frame, "age", group_bins=4)
    older = frame[frame["age"] > 30]
    assert group_shares(older, groups="AGE", expected=stored).judge().outcome == "fail"
    with pytest.raises(DefinitionError, match="those of 'age', not of 'group'"):
        shares(frame, stored)
    due = {"<= 49": 0.5, "> 49": 0.5}
    assert group_shares(frame, groups="age", expected=due, group_bins=[49]).ratio == 1
    with pytest.raises(DefinitionError, match="Quantiles"):
        group_shares(frame, groups="age", expected=due, group_bins=2)


def test_a_suite_keeps_a_baseline_and_a_result_does_not_repeat_it(tmp_path):
    gate = ExpectGroupSharesToMatch(group_columns="group", expected=baseline(people(a=500, b=500)))
    (path := tmp_path / "suite.json").write_text(Suite.of([gate]).to_json())
    result = run_suite(people(a=500, b=50), path)
    assert result.status == "fail"
    assert "class_counts" not in result.to_json()


def test_weights_set_the_shares():
    frame = people(a=500, b=500).assign(w=lambda f: np.where(f["group"] == "a", 1.5, 0.5))
    result = shares(frame, {"a": 0.75, "b": 0.25}, weights="w")
    assert (result.ratio, result.judge().outcome) == (1, "pass")
    assert len(result.plot().axes[0].get_yticks()) == 2
