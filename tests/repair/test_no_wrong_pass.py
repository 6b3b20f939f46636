"""The written suite is never weaker than the given one, and what cannot be mended is refused."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError, DefinitionError, debias, run_suite
from fairdisc_plugins import gates as fair
from fairdisc_plugins.repair import UnreachableSuiteError
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._trials import Trial
from tests.repair.cases import HIRED, RATIO, WEIGHT, proxies, rates, repaired, staff, where

SEX = {"group_columns": "sex"}


@pytest.fixture(scope="module")
def data():
    return staff()


@pytest.fixture(scope="module")
def scored(data):
    """A model that repeats the outcomes, so weights that even out those would even out its own."""
    chance = 0.2 + 0.6 * (data["hired"] == "yes") + data["age"] / 1000
    return data.assign(
        guess=data["hired"], chance=chance, quote=data["pay"] + 1 + (data["sex"] == "F")
    )


def refusal(data, suite, **options):
    with pytest.raises(UnreachableSuiteError) as raised:
        debias(data, suite, **options)
    return raised.value


def built_in(kind, **arguments):
    return {"type": kind, "kwargs": arguments}


def tried(data, gate, factors):
    """The gate's run under weights that no search chose."""
    options = {"keep": None, "predictions": None, "blocking_only": False, "weight_column": WEIGHT}
    [run] = (
        Trial.first(Problem(data, fair.Suite.of([gate]), **options)).with_changes((), factors).runs
    )
    return run


DECISIONS = fair.ExpectPredictionGapToBeBelow(
    **SEX, **HIRED, prediction_column="guess", metric="demographic_parity", threshold=0.1
)
ON_A_MODEL = [
    DECISIONS,
    fair.ExpectScoreGapToBeBelow(**SEX, score_column="chance", metric="mean", threshold=0.06),
    fair.ExpectMeanRatioToBeAbove(
        **SEX, target_column="pay", prediction_column="quote", threshold=0.8
    ),
]


@pytest.mark.parametrize("gate", ON_A_MODEL, ids=lambda gate: gate.expectation_type)
def test_a_gate_on_a_model_is_never_weighted(scored, gate):
    assert "judges a model's outputs" in str(refusal(scored, [RATIO, gate]))
    fixed = repaired(scored, [RATIO, gate.copy(update={"severity": "warning"})])
    assert fixed.after.checks[1] == fixed.before.checks[1]
    assert fixed.after.checks[1].status == "fail"
    assert "were not repaired" in repr(fixed)


def test_nor_is_a_data_gate_that_is_aimed_at_a_models_decisions(scored):
    aimed = RATIO.copy(update={"target_column": "guess"})
    errors = DECISIONS.copy(update={"metric": "equalized_odds"})
    renamed = scored.rename(columns={"guess": "y_pred"})
    for error in (
        refusal(scored, [aimed, errors]),
        refusal(scored, [aimed], predictions="guess"),
        refusal(renamed, [aimed.copy(update={"target_column": "y_pred"})]),
    ):
        assert "judges a model's outputs" in str(error)


def test_a_models_output_is_never_weighted_to_pass_a_scan(data):
    """Weights that deal with `club` would deal with its copy too."""
    data = data.drop(columns="title").assign(prediction=data["club"])
    assert repaired(data, [proxies()]).removed == ["prediction"]
    assert "'prediction' to allowed_columns" in str(refusal(data, [proxies()], keep="prediction"))


@pytest.mark.parametrize(
    "naming",
    [
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="race",
            indicator_columns=["TITLE", "grade"],
            n_components=2,
            threshold=0.1,
        ),
        RATIO.copy(update={"group_columns": "site", "row_condition": where("title", "==", "Mr")}),
        built_in("expect_column_values_to_not_be_null", column="title"),
        built_in("expect_table_columns_to_match_set", column_set=["title"], exact_match=False),
        built_in(
            "expect_column_values_to_not_be_null",
            column="site",
            row_condition='title == "Mr"',
            condition_parser="pandas",
        ),
    ],
)
def test_a_column_that_the_suite_names_is_not_removed(data, naming):
    error = refusal(data, [proxies(), naming])
    assert "To let 'title' go" in str(error)
    assert error.gates["reachable"].tolist() == [pytest.approx(1, abs=0.01)]


def test_the_target_and_kept_columns_are_not_removed(data):
    refusal(data, [proxies()], keep="title")
    refusal(data, [proxies()], target="title")


def test_the_last_feature_is_not_removed(data):
    fixed = repaired(data[["sex", "club", "hired"]], [proxies()])
    assert fixed.removed == []


def test_groups_that_do_not_overlap_are_refused_and_the_rest_is_priced(data):
    apart = fair.ExpectMaxGroupDiscrepancyToBeBelow(
        **SEX, indicator_columns=["title", "grade"], n_components=2, threshold=0.1
    )
    error = refusal(data, [RATIO, apart])
    [row] = error.gates.itertuples()
    assert (row.threshold, row.before, row.status) == (0.1, pytest.approx(1), "fail")
    assert "other data gate can pass with 9" in str(error)
    assert error.effective_share_needed is None


def test_weighting_most_rows_away_is_refused_unless_it_is_allowed(data):
    rng = np.random.default_rng(7)
    is_member = rng.random(len(data)) < np.where(data["sex"] == "M", 0.92, 0.08)
    data = data[["sex", "hired"]].assign(club=is_member)
    error = refusal(data, [proxies()])
    [row] = error.gates.itertuples()
    assert 0.2 < row.reachable < row.bound < row.before
    assert error.effective_share_needed < 0.5
    fixed = repaired(data, [proxies()], min_effective_share=error.effective_share_needed - 0.01)
    assert fixed.effective_rows[1] == pytest.approx(
        error.effective_share_needed * len(data), rel=0.01
    )
    repaired(data, [proxies(threshold=row.bound + 0.005)])


def test_the_least_share_holds_within_a_condition(data):
    is_few = data.index % 4 == 0
    is_member = np.random.default_rng(7).random(len(data)) < np.where(
        data["sex"] == "M", 0.92, 0.08
    )
    data = data[["sex", "hired"]].assign(club=is_member, few=is_few)
    gate = proxies(row_condition=where("few", "==", True), threshold=0.3)
    assert refusal(data, [gate]).effective_share_needed < 0.5


def test_inconclusive_is_not_a_pass(data):
    undecided = RATIO.copy(update={"threshold": 0.58})
    fixed = repaired(data, [undecided])
    assert (fixed.before.status, fixed.after.status) == ("inconclusive", "pass")
    assert "too few rows of 'F'" in str(refusal(data[:150], [RATIO]))


def test_a_warning_must_pass_too_unless_that_is_waived(data):
    hopeless = RATIO.copy(update={"threshold": 0.999, "severity": "warning"})
    assert "blocking_only" in str(refusal(data, [proxies(), hopeless]))
    fixed = repaired(data, [proxies(), hopeless], blocking_only=True)
    assert [check.status for check in fixed.after.checks] == ["pass", "fail"]


def test_groups_that_were_cut_at_quantiles_keep_their_edges(data):
    data = data.assign(hired=data["hired"].mask((data["age"] > 50) & (data.index % 2 == 0), "no"))
    by_age = RATIO.copy(update={"group_columns": "age", "group_bins": 4})
    fixed = repaired(data, [by_age])
    edges = fixed.suite_changes[0]["group_bins"]["age"]
    assert pd.cut(data["age"], [0, *edges, 99]).value_counts().between(995, 1005).all()
    assert "group_bins=" in repr(fixed)


def test_a_group_is_not_weighted_under_the_least_share(data):
    data = data.assign(race=data["race"].mask(data["race"] == "B", "A"))
    least = (data["race"] == "C").mean() - 0.005
    gate = RATIO.copy(update={"group_columns": ["race", "site"], "min_group_share": least / 2.2})
    shrunk = tried(data, gate, np.where(data["race"] == "C", 0.5, 1.0))
    assert shrunk.judgement.verdict.outcome == "pass"
    assert "no longer judge 'C & north'" in shrunk.objection

    shares = fair.ExpectGroupSharesToMatch(
        group_columns="race", expected={"A": 0.9, "C": 0.1}, threshold=0.95
    )
    assert len(refusal(data, [gate, shares]).gates)


def test_a_small_group_that_failed_cannot_hide_in_wider_bounds(data):
    data = data.assign(team=np.where(data.index < 28, "few", data["site"]))
    data.loc[:27, "hired"] = ["yes"] + ["no"] * 27
    gate = RATIO.copy(update={"group_columns": "team"})
    factors = np.select([data.index == 0, data.index < 26], [0.1, 0.05], 1.0)
    blurred = tried(data, gate, factors)
    assert blurred.judgement.verdict.outcome == "pass"
    assert "too small to show it" in blurred.objection
    by_team = rates(repaired(data, [gate]).data, ["team"])
    assert by_team["few"] / by_team.max() >= 0.8


def test_weights_that_count_rows_become_sampling_weights(data):
    data = data.assign(n=data.index % 3 + 1)
    gate = RATIO.copy(update={"weight_column": "n", "weight_type": "frequency"})
    assert repaired(data, [gate]).suite_changes[0]["weight_type"] == "sampling"


def test_a_group_that_few_counted_rows_stand_for_is_not_let_off(data):
    data = data.assign(team=data["site"], n=1)
    few = data[:10].assign(team="few", n=50, hired=["yes"] + ["no"] * 9)
    gate = RATIO.copy(
        update={"group_columns": "team", "weight_column": "n", "weight_type": "frequency"}
    )
    assert "no longer judge 'few'" in str(refusal(pd.concat([data, few]), [gate]))


def test_an_undeclared_column_is_for_a_person_to_review(data):
    gate = fair.ExpectNoUndeclaredSensitiveAttributes(**HIRED, declared_columns=["sex"], top_n=2)
    assert "declared_columns" in str(refusal(data, [RATIO, gate]))
    fixed = repaired(data, [RATIO, gate.copy(update={"severity": "warning"})])
    before, after = fixed.before.checks[1], fixed.after.checks[1]
    assert (after.status, after.observed_value) == ("fail", before.observed_value)


def test_built_ins_run_as_they_are_or_follow_the_columns(data):
    blank = built_in("expect_column_values_to_be_null", column="site")
    assert "mend the data itself" in str(refusal(data, [RATIO, blank]))
    count = built_in("expect_table_column_count_to_equal", value=9)
    assert repaired(data, [proxies(threshold=0.5), count]).suite_changes == {1: {"value": 8}}
    order = built_in("expect_table_columns_to_match_ordered_list", column_list=list(data))
    assert repaired(data, [RATIO, order]).suite_changes[1] == {"column_list": [*data, WEIGHT]}
    place = built_in("expect_column_to_exist", column="hired", column_index=8)
    assert "does not pass on the repaired data" in str(refusal(data, [proxies(), place]))


def test_parameters_stay_parameters_and_their_values_are_saved(data):
    gate = fair.ExpectOutcomeRatioToBeAbove(**SEX, **HIRED, threshold={"$PARAMETER": "least"})
    fixed = repaired(data, [gate], parameters={"least": 0.8})
    assert fixed.suite.parameters == {"least": 0.8}
    assert run_suite(fixed.data, fixed.suite, parameters={"least": 0.99}).status == "fail"


def test_the_price_is_measured_without_the_new_weights():
    """The one feature decides alike before and after, so only weights could move the gap."""
    data = staff()[["sex", "club"]]
    fixed = repaired(data.assign(hired=np.where(data["club"] == "in", "yes", "no")), [RATIO])
    members = (data["club"] == "in").groupby(data["sex"]).mean()
    assert fixed.model.loc["selection gap by sex"].tolist() == [pytest.approx(np.ptp(members))] * 2
    assert "does not make a model fair" in repr(fixed)


def test_mistakes_are_named(data):
    with pytest.raises(DataError, match=r"cannot be checked.*'sexe' is not in the data"):
        debias(data, [RATIO.copy(update={"group_columns": "sexe"})])
    with pytest.raises(DefinitionError, match="already has a column 'pay'"):
        debias(data, [RATIO], weight_column="PAY")
    with pytest.raises(DefinitionError, match="min_effective_share"):
        debias(data, [RATIO], min_effective_share=50)
    with pytest.raises(DefinitionError, match="no effect without target"):
        debias(data, [proxies(target_column=None)], ignore="pay")
    with pytest.raises(DefinitionError, match="must be a data frame"):
        debias("staff.csv", [RATIO])
