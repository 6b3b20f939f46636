"""The impact-ratio table, reference groups, strata, cutoffs and the adverse outcome."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, equalized_odds_ratio, false_negative_rate
from scipy.stats import fisher_exact
from sklearn.metrics import precision_score
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import confint_proportions_2indep

from fairdisc_plugins import DataError, DefinitionError, outcome_rates, prediction_gaps, run_suite
from fairdisc_plugins.gates import ExpectOutcomeRatioToBeAbove, ExpectPredictionGapToBeBelow

INCOME = {"target": "income", "favorable_label": ">50K"}


def cells(*rows):
    """From (group, stratum, favourable rows, all rows)."""
    people = [(g, s, int(i < k)) for g, s, k, n in rows for i in range(n)]
    return pd.DataFrame(people, columns=["g", "level", "y"])


def rates(frame, **options):
    return outcome_rates(frame, groups="g", target="y", **options)


def test_the_table_agrees_with_statsmodels_and_scipy(adult):
    frame = adult.head(8000)
    table = outcome_rates(frame, groups="race", reference="white", **INCOME).by_group
    counts = (frame["income"] == ">50K").groupby(frame["race"]).agg(["sum", "size"])
    own, reference = counts.loc["Black"].tolist(), counts.loc["White"].tolist()
    row, interval = (
        table.loc["Black"],
        confint_proportions_2indep(*own, *reference, compare="ratio"),
    )
    assert row[["favorable", "rows"]].tolist() == own
    assert row["ratio"] == pytest.approx(np.divide(*own) / np.divide(*reference))
    assert row[["low", "high"]].tolist() == pytest.approx(interval, rel=0.02)
    own = counts.loc["Amer-Indian-Eskimo"].tolist()
    exact = fisher_exact([[k, n - k] for k, n in (own, reference)]).pvalue
    assert table.loc["Amer-Indian-Eskimo", "p_value"] == pytest.approx(exact, rel=0.5)
    assert table.loc["White", "ratio"] == 1


def test_intersections_come_with_each_column_alone(adult):
    result = outcome_rates(adult, groups=["sex", "race"], reference=["Male", "White"], **INCOME)
    table = result.table
    assert result.benchmark == "Male & White"
    assert table.groupby("column", sort=False).size().to_dict() == {
        "sex": 2,
        "race": 5,
        "sex & race": 10,
    }
    alone = outcome_rates(adult, groups="race", reference="White", **INCOME).by_group
    assert table.loc["race"].to_numpy() == pytest.approx(alone.to_numpy())


def test_small_and_unknown_categories_are_left_out_counted_and_named():
    frame = cells(("a", 0, 1000, 2000), ("b", 0, 1000, 2000), ("c", 0, 5, 60), (None, 0, 20, 200))
    assert (
        rates(frame).judge().outcome
        == rates(frame, exclude_groups=[None]).judge().outcome
        == "fail"
    )
    result = rates(frame, min_group_share=0.02, exclude_groups=[None])
    assert result.judge().outcome == "pass"
    assert result.left_out == {"c": 60, "(missing)": 200}
    assert "'c' (60 rows) and '(missing)' (200 rows)" in repr(result)


def test_a_reference_group_is_the_only_benchmark():
    frame = cells(("a", 0, 1000, 2000), ("b", 0, 1000, 2000), ("best", 0, 1500, 2000))
    assert rates(frame, reference="a").judge().outcome == "pass"
    assert rates(frame, reference="best").judge().outcome == rates(frame).judge().outcome == "fail"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reference_group": "z"}, "'z' needs 30 rows, and is absent"),
        ({"reference_group": "c"}, "'c' needs 30 rows, and is smaller"),
        ({"reference_group": "a", "exclude_groups": "a"}, "left out"),
        ({"strata_columns": "level"}, "too few strata in common"),
    ],
)
def test_a_gate_with_nothing_to_compare_with_could_not_check(options, cause):
    frame = cells(("a", 0, 100, 200), ("b", 1, 100, 200), ("c", 2, 5, 10))
    gate = ExpectOutcomeRatioToBeAbove(
        group_columns="g", target_column="y", favorable_label=1, **options
    )
    [check] = run_suite(frame, [gate]).checks
    assert check.status == "unchecked"
    assert cause in check.reason


def test_where_nearly_everyone_is_spared_the_adverse_outcome_is_compared_too():
    frame = cells(("a", 0, 1962, 2000), ("b", 0, 1716, 2000))
    verdict = rates(frame).judge()
    assert (verdict.outcome, verdict.observed) == ("fail", pytest.approx(1.9 / 14.2))
    assert "14.2% of 'b' get the adverse outcome, against 1.9% of 'a'" in verdict.reason
    assert rates(frame, compare_adverse=False).judge().outcome == "pass"
    assert (
        rates(cells(("a", 0, 19_000, 20_000), ("b", 0, 19_000, 20_000))).judge().outcome == "pass"
    )


def test_simpsons_paradox_fails_overall_and_not_within_strata():
    frame = cells(("m", 0, 1280, 1600), ("m", 1, 80, 400), ("f", 0, 320, 400), ("f", 1, 320, 1600))
    within = rates(frame, strata="level", reference="m")
    assert (rates(frame).judge().outcome, within.judge().outcome) == ("fail", "pass")
    found = within.by_group.loc["f", ["ratio", "raw_ratio", "explained", "unmatched_rows"]]
    assert found.tolist() == pytest.approx([1, 0.32 / 0.68, 1, 0])


def test_a_gap_that_the_strata_hide_fails_within_them():
    rows = [("m", 0, 320, 400), ("m", 1, 640, 1600), ("f", 0, 880, 1600), ("f", 1, 80, 400)]
    frame = cells(*rows, ("f", 2, 24, 50))
    within = rates(frame, strata="level")
    verdict = within.judge()
    assert (rates(frame).judge().outcome, verdict.outcome) == ("pass", "fail")
    assert "of 'f' get" in verdict.example
    assert "50 rows have no counterpart" in verdict.reason
    peer = StratifiedTable([[[k, n - k] for _, _, k, n in (rows[s + 2], rows[s])] for s in (0, 1)])
    assert (
        verdict.observed
        == within.by_group.loc["f", "ratio"]
        == pytest.approx(peer.riskratio_pooled)
    )
    gaps = prediction_gaps(frame, groups="g", prediction="y", strata="level")
    assert gaps.judge(0.1, metric="demographic_parity").observed == pytest.approx(0.225)


@pytest.fixture
def compas(data_dir):
    frame = pd.read_csv(data_dir / "compas" / "compas.csv")
    return frame[frame["race"].isin(["African-American", "Caucasian"])]


def test_a_cutoff_gives_compass_published_error_rates(compas):
    gaps = prediction_gaps(
        compas, groups="race", target="two_year_recid", prediction="decile_score", cutoff=5
    )
    assert gaps.by_group["fpr"].tolist() == pytest.approx([0.4485, 0.2345], abs=5e-5)
    assert gaps.by_group["fnr"].tolist() == pytest.approx([0.2799, 0.4772], abs=5e-5)
    peer = {
        "y_true": compas["two_year_recid"],
        "y_pred": compas["decile_score"] >= 5,
        "sensitive_features": compas["race"],
    }
    metrics = MetricFrame(
        metrics={"precision": precision_score, "fnr": false_negative_rate}, **peer
    )
    assert gaps.by_group["fdr"].tolist() == pytest.approx(
        (1 - metrics.by_group["precision"]).tolist()
    )
    for metric, expected in {
        "precision": metrics.difference()["precision"],
        "false_negative_rate_ratio": metrics.ratio()["fnr"],
        "equalized_odds_ratio": equalized_odds_ratio(**peer),
    }.items():
        assert (
            gaps.gap(metric) == gaps.judge(0.9, metric=metric).observed == pytest.approx(expected)
        )
    assert gaps.against_benchmark("fpr").loc["Caucasian", "ratio"] == pytest.approx(
        0.2345 / 0.4485, abs=1e-3
    )


def test_an_error_rate_above_the_reference_groups_fails_too(compas):
    gate = ExpectPredictionGapToBeBelow(
        group_columns="race",
        target_column="two_year_recid",
        favorable_label=1,
        prediction_column="decile_score",
        cutoff=5,
        reference_group="Caucasian",
        metric="false_positive_rate_ratio",
        threshold=0.8,
    )
    [check] = run_suite(compas, [gate]).checks
    assert (check.status, check.observed_value) == ("fail", pytest.approx(0.523, abs=1e-3))
    assert "cut at 5, may not fall below 0.8" in check.description


@pytest.mark.parametrize(("scale", "cutoff"), [(1, 0.5), (0.1, 50), (1, 40)])
def test_a_cutoff_on_another_scale_is_refused(compas, scale, cutoff):
    frame = compas.assign(score=compas["decile_score"] * scale)
    with pytest.raises(DataError, match="not on the scale"):
        prediction_gaps(frame, groups="race", prediction="score", cutoff=cutoff)
    with pytest.raises(DefinitionError, match="no effect"):
        prediction_gaps(frame, groups="race", prediction="score", cutoff=5, favorable_label=1)


def test_a_model_that_gives_everyone_one_decision_is_said_to():
    frame = cells(("a", 0, 100, 200), ("b", 0, 50, 200)).assign(p=1)
    assert "gives everyone the same decision" in repr(
        prediction_gaps(frame, groups="g", target="y", prediction="p")
    )
