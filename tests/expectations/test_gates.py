"""Every gate, through real GX."""

import json

import great_expectations as gx
import numpy as np
import pandas as pd
import pytest
from great_expectations.expectations.row_conditions import Column
from scipy import stats

from benchmarks.scenarios import population
from fairdisc_plugins import Baseline, group_discrepancy, latent
from fairdisc_plugins import expectations as fair
from tests.expectations.gates import (
    GATES,
    INDICATORS,
    OUTCOME,
    batch_definition,
    fair_rows,
    validate,
)

every_gate = pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
Discrepancy = fair.ExpectMaxGroupDiscrepancyToBeBelow
Undeclared = fair.ExpectNoUndeclaredSensitiveAttributes
Shares = fair.ExpectGroupSharesToMatch


def details(result):
    return result.result["details"]


@every_gate
def test_a_biased_batch_fails_with_a_small_json_result(gate, arguments, biased):
    result = validate(biased.assign(secret="needle"), gate(**arguments[gate]))
    assert result.success is False
    assert (details(result)["verdict"], details(result)["checked"]) == ("fail", True)
    assert "'" in details(result)["reason"]
    text = json.dumps(result.describe_dict(), allow_nan=False)
    assert len(text) < 6000
    assert "needle" not in text


@pytest.mark.parametrize("gate", [gate for gate in GATES if gate not in (Undeclared, Shares)])
def test_a_fair_batch_passes(gate, arguments):
    result = validate(fair_rows(), gate(**arguments[gate]))
    assert (result.success, details(result)["verdict"]) == (True, "pass")


def test_declaring_the_candidates_passes(arguments, biased):
    first = validate(biased, Undeclared(**arguments[Undeclared]))
    named = [finding["column"] for finding in details(first)["findings"]]
    assert first.result["observed_value"] == len(named) > 0
    assert validate(
        biased, Undeclared(**arguments[Undeclared] | {"declared_columns": ["race", *named]})
    ).success


@every_gate
@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda f: f.head(0), {}, "empty"),
        (lambda f: f, {"row_condition": Column("age") > 500}, "empty"),
        (lambda f: f, {"row_condition": Column("agee") > 5}, "did you mean 'age'"),
        (lambda f: f.rename(columns={"sex": "sexx", "income": "incom"}), {}, "did you mean"),
        (lambda f: f.head(45), {}, "30"),
        (lambda f: f.assign(sex="Male", income=">50K"), {}, "one group|outcome"),
        (lambda f: f.assign(w=-f["w"]), {"weight_column": "w"}, "negative"),
        (lambda f: f.assign(w=3), {"weight_column": "w"}, "ambiguous"),
    ],
)
def test_a_gate_that_could_not_look_fails_with_the_cause(
    gate, arguments, biased, change, options, cause
):
    result = validate(change(biased), gate(**arguments[gate], **options))
    # To have lost a group is the very thing that the shares gate looks for.
    is_loss = gate is Shares and "one group" in cause
    assert (result.success, details(result)["checked"]) == (False, is_loss)
    assert (
        pd.Series([details(result)["reason"]]).str.contains("no rows" if is_loss else cause).all()
    )


def test_the_missing_group_is_not_a_second_group(biased):
    frame = biased.assign(sex=biased["sex"].where(biased["sex"] == "Male"))
    assert not details(validate(frame, fair.ExpectOutcomeRatioToBeAbove(**OUTCOME)))["checked"]


@pytest.mark.parametrize("gate", [gate for gate in GATES if gate is not Undeclared])
@pytest.mark.parametrize("threshold", [np.nan, np.inf, -1, "high", None, {"a": 1}])
def test_an_impossible_threshold_is_refused(gate, arguments, threshold):
    with pytest.raises(ValueError, match="threshold"):
        gate(**arguments[gate] | {"threshold": threshold})


@pytest.mark.parametrize(
    "options",
    [{"significance": 0}, {"significance": np.nan}, {"on_inconclusive": ""}, {"threshold": 80}],
)
def test_settings_that_could_never_block_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, **options)


def test_a_nan_threshold_from_a_parameter_does_not_pass():
    gate = fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, threshold={"$PARAMETER": "limit"})
    with pytest.raises(ValueError, match="threshold must be a finite number"):
        validate(fair_rows(), gate, expectation_parameters={"limit": np.nan})


@every_gate
def test_a_row_condition_selects_the_rows(gate, arguments, biased):
    conditioned = validate(biased, gate(**arguments[gate], row_condition=Column("age") < 40))
    filtered = validate(biased[biased["age"] < 40], gate(**arguments[gate]))
    assert conditioned.result == filtered.result != validate(biased, gate(**arguments[gate])).result


@every_gate
def test_every_argument_reaches_gx(gate):
    own = set(gate.__fields__) - set(gx.expectations.expectation.BatchExpectation.__fields__)
    assert own <= {*gate.success_keys, *gate.domain_keys}


def test_inconclusive_blocks_only_when_asked():
    frame = population(np.random.default_rng(1), [40] * 7)
    options = {"group_columns": "group", "indicator_columns": frame.columns[:-1], "threshold": 0.1}
    extras = [{}, {"on_inconclusive": "fail"}, {"significance": None}]
    results = [validate(frame, Discrepancy(**options, **extra)) for extra in extras]
    assert [(r.success, details(r)["verdict"]) for r in results] == [
        (True, "inconclusive"),
        (False, "inconclusive"),
        (False, "fail"),
    ]


def test_the_gate_observes_what_the_function_returns(biased):
    expected = group_discrepancy(biased, groups="race", indicators=INDICATORS, weights="w")
    frozen = group_discrepancy(biased, groups="race", model=expected.model, weights="w")
    for options, own in (
        ({"indicator_columns": INDICATORS}, expected),
        ({"model": frozen.model}, frozen),
    ):
        result = validate(
            biased, Discrepancy(group_columns="race", threshold=0.1, weight_column="w", **options)
        )
        assert result.result["observed_value"] == own.judge(0.1).observed
        assert details(result)["class_discrepancy"] == expected.max


def test_pearson_is_the_plain_correlation_check(biased):
    rho = abs(stats.pearsonr(biased["hours-per-week"], biased["sex"] == "Male").statistic)
    for threshold, passes in (rho + 1e-6, True), (rho - 1e-6, False):
        gate = fair.ExpectNoIndirectSensitiveAttributes(
            sensitive_columns="sex", method="pearson", threshold=threshold
        )
        assert validate(biased[["sex", "age", "hours-per-week"]], gate).success is passes


def test_gates_in_one_suite_share_a_fit_but_batches_do_not(biased, monkeypatch):
    fits, fit_classes = [], latent.fit_classes
    monkeypatch.setattr(latent, "fit_classes", lambda *args: fits.append(1) or fit_classes(*args))
    definition = batch_definition(gx.get_context(mode="ephemeral"))
    by_sex = Discrepancy(group_columns="sex", indicator_columns=INDICATORS, threshold=0.1)
    by_both = Discrepancy(
        group_columns=["sex", "race"], indicator_columns=INDICATORS[::-1], threshold=0.9
    )
    suite = gx.ExpectationSuite("both", [by_sex, by_both])
    # GX gives these two batches the same id.
    results = [
        definition.get_batch({"dataframe": f}).validate(suite) for f in (biased, fair_rows())
    ]
    assert [result.success for result in results] == [False, True]
    assert len(fits) == 2


def test_results_stay_small_with_many_groups_and_long_labels():
    frame = population(np.random.default_rng(0), [40] * 200)
    frame["group"] += " label" * 200
    baseline = Baseline.fit(frame, groups="group", n_components=3)
    frozen = Discrepancy(group_columns="group", model=baseline.result.model, threshold=0.01)
    drift = fair.ExpectGroupDiscrepancyDriftToBeBelow(baseline=baseline, threshold=0.01)
    result = validate(
        frame.assign(q0=frame["q0"].to_numpy()[::-1]), gx.ExpectationSuite("wide", [frozen, drift])
    )
    assert len(json.dumps(result.describe_dict(), allow_nan=False)) < 32_000


def test_defaults_are_part_of_the_stored_format():
    """GX leaves defaults out of a saved suite, so a new one would change what it checks."""
    defaults = {
        (name, field.default)
        for gate in GATES
        for name, field in gate.__fields__.items()
        if name in gate.success_keys and field.default is not None
    }
    assert defaults == {
        ("significance", 0.05), ("on_inconclusive", "pass"), ("threshold", 0.8), ("top_n", 3),
        ("method", "balanced"), ("distance", "cosine"), ("assignment", "hard"),
        ("per_indicator", True), ("random_state", 0), ("fail_when", "beyond_chance"),
        ("min_share", 0.05),
        ("metric", "scoring_rate"),
        ("min_group_share", 0.0), ("compare_adverse", True),
    }  # fmt: skip
