"""Engine x expectation, and engine x measure, on Adult and the nonvoters survey."""

from functools import cache
from types import SimpleNamespace

import great_expectations as gx
import pytest
from great_expectations.expectations.row_conditions import Column

from fairdisc_plugins import expectations as gates
from fairdisc_plugins import measures
from fairdisc_plugins.latent import LatentClassModel
from tests.engines.answers import assert_same
from tests.engines.stores import frame_batch

GATES = {
    "discrepancy": lambda s: gates.ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns=s.group, indicator_columns=s.indicators, threshold=0.1, **s.weight_column
    ),
    "proxies": lambda s: gates.ExpectNoIndirectSensitiveAttributes(
        sensitive_columns=[s.group, s.sex], target_column=s.target, threshold=0.2, **s.weight_column
    ),
    "undeclared": lambda s: gates.ExpectNoUndeclaredSensitiveAttributes(
        declared_columns=[s.group, s.sex, "guess"], **s.outcome_column
    ),
    "leakage": lambda s: gates.ExpectSensitiveLeakageToBeBelow(
        sensitive_columns=s.sex, target_column=s.target, threshold=0.7, **s.weight_column
    ),
    "drift": lambda s: gates.ExpectGroupDiscrepancyDriftToBeBelow(
        baseline=s.baseline, threshold=0.05, **s.weight_column
    ),
    "outcome ratio": lambda s: gates.ExpectOutcomeRatioToBeAbove(
        group_columns=[s.group, s.sex], **s.outcome_column
    ),
    "subgroups": lambda s: gates.ExpectNoDisadvantagedSubgroups(
        columns=[s.group, s.sex, s.age, s.indicators[0]], **s.outcome_column
    ),
    "label bias": lambda s: gates.ExpectLabelBiasToBeBelow(
        group_columns=s.sex,
        metric="CDDL",
        strata_columns=s.group,
        threshold=0.1,
        **s.outcome_column,
    ),
    "prediction gap": lambda s: gates.ExpectPredictionGapToBeBelow(
        group_columns=s.group,
        prediction_column="guess",
        metric="equalized_odds",
        threshold=0.1,
        **s.outcome_column,
    ),
    "mean ratio": lambda s: gates.ExpectMeanRatioToBeAbove(
        group_columns=s.sex,
        target_column=s.age,
        strata_columns=s.group,
        threshold=0.95,
        **s.weight_column,
    ),
    "score gap": lambda s: gates.ExpectScoreGapToBeBelow(
        group_columns=s.group, score_column=s.age, metric="auc", threshold=0.05, **s.outcome_column
    ),
    "shares": lambda s: gates.ExpectGroupSharesToMatch(
        group_columns=s.group, expected=s.baseline, **s.weight_column
    ),
}


def read(result, *names):
    return [getattr(result, name) for name in names]


MEASURES = {
    "group_discrepancy": lambda data, s: read(
        measures.group_discrepancy(
            data, groups=s.group, indicators=s.indicators, n_components=4, **s.weights
        ),
        *("matrix", "indicators", "proportions", "pairs", "notes"),
    ),
    "find_proxies": lambda data, s: read(
        measures.find_proxies(data, sensitive=s.group, target=s.target, **s.weights),
        *("findings", "near_duplicates", "notes"),
    ),
    "rank_sensitive_attributes": lambda data, s: measures.rank_sensitive_attributes(
        data, **s.outcome
    ),
    "sensitive_leakage": lambda data, s: read(
        measures.sensitive_leakage(data, sensitive=s.sex, max_rows=1000, **s.weights),
        *("auc", "columns", "notes"),
    ),
    "verify_with_svd": lambda data, s: (
        measures.verify_with_svd(data, columns=s.sex, **s.outcome).changes
    ),
    "discrepancy_drift": lambda data, s: (
        measures.discrepancy_drift(data, baseline=s.baseline, **s.weights).judge(0.01).findings
    ),
    "outcome_rates": lambda data, s: (
        measures.outcome_rates(data, groups=s.age, group_bins=4, **s.outcome).rates
    ),
    "label_bias": lambda data, s: measures.label_bias(data, groups=s.group, **s.outcome).pairs,
    "prediction_gaps": lambda data, s: (
        measures.prediction_gaps(data, groups=s.group, prediction="guess", **s.outcome).by_group
    ),
}


@pytest.fixture(scope="module", params=["adult", "nonvoters"])
def study(request):
    return study_of(request.param, request.getfixturevalue(request.param))


def study_of(name, frame):
    if name == "adult":
        s = SimpleNamespace(sex="sex", age="age", target="income", label=">50K", weight=None)
        s.indicators = ["workclass", "marital-status", "hours-per-week", "capital-gain"]
        s.frame = frame.assign(guess=frame["income"].where(frame["age"] < 50, ">50K"))
    else:
        s = SimpleNamespace(sex="gender", age="ppage", target="voter_category", label="always")
        s.indicators, s.weight, s.frame = ["Q2_1", "Q3_1", "Q22", "Q30", "ppage"], "weight", frame
    s.group, s.weights, s.weight_column = "race", {"weights": s.weight}, {"weight_column": s.weight}
    s.outcome = {"target": s.target, "favorable_label": s.label, **s.weights}
    s.outcome_column = {"target_column": s.target, "favorable_label": s.label, **s.weight_column}
    s.baseline = measures.Baseline.fit(
        s.frame.iloc[:3000], groups=s.group, indicators=s.indicators, n_components=3, **s.weights
    )

    @cache
    def results(store):
        batch = frame_batch(s.frame) if store is None else store.batch(store.put(s.frame))
        named = [make(s).copy(update={"meta": {"name": name}}) for name, make in GATES.items()]
        found = batch.validate(gx.ExpectationSuite("gates", named)).results
        return {result.expectation_config.meta["name"]: result for result in found}

    s.results, s.in_memory = results, cache(lambda name: MEASURES[name](s.frame, s))
    return s


def test_the_table_has_every_expectation(study):
    tested = {type(make(study)).__name__ for make in GATES.values()}
    assert tested == {name for name in gates.__all__ if name.startswith("Expect")}


@pytest.mark.parametrize("gate", GATES)
def test_expectation(study, gx_store, gate):
    found, expected = study.results(gx_store)[gate], study.results(None)[gate]
    assert expected.result["details"]["checked"]
    assert found.result["details"]["reason"] == expected.result["details"]["reason"]
    assert found.success is expected.success
    assert_same(found.result, expected.result)


@pytest.mark.parametrize("measure", MEASURES)
def test_measure(study, store, measure):
    assert_same(MEASURES[measure](store.open(study.frame), study), study.in_memory(measure))


def test_a_model_is_fitted_on_an_engine(store, adult):
    frame = adult[["workclass", "education", "age"]].iloc[:4000]
    found, expected = (LatentClassModel(3).fit(data) for data in (store.open(frame), frame))
    assert_same(found.profiles_, expected.profiles_)


def test_row_condition(gx_store, adult):
    gate = gates.ExpectOutcomeRatioToBeAbove(
        group_columns="sex",
        target_column="income",
        favorable_label=">50K",
        row_condition=(Column("hours-per-week") > Column("age")) & (Column("race") == "Black"),
    )
    frame = adult.iloc[:5000]
    rows = frame[(frame["hours-per-week"] > frame["age"]) & (frame["race"] == "Black")]
    rates = (rows["income"] == ">50K").groupby(rows["sex"], observed=True).mean()
    result = gx_store.batch(gx_store.put(frame)).validate(gate).result
    assert result["observed_value"] == pytest.approx(rates.min() / rates.max())
