"""What a gate takes and refuses, as a plain gate and as a GX class."""

import json
import pickle
from pathlib import Path

import pytest

from fairdisc_plugins import DefinitionError, gates, run_suite
from fairdisc_plugins import expectations as fair
from tests.expectations.gates import GATES, OUTCOME, fair_rows, validate

RELEASED = Path(__file__).parents[1] / "stored" / "suite-v1.json"
RATIO, BIAS = "ExpectOutcomeRatioToBeAbove", "ExpectLabelBiasToBeBelow"
DISCREPANCY, GAP = "ExpectMaxGroupDiscrepancyToBeBelow", "ExpectPredictionGapToBeBelow"
MODEL = json.loads(RELEASED.read_text())["expectations"][0]["kwargs"]["model"]
FROZEN = {"group_columns": "sex", "model": MODEL, "threshold": 0.1}
DECISIONS = {"group_columns": "sex", "prediction_column": "guess", "favorable_label": ">50K"}
WINDOW = {"constraint_fn": "mean", "parameter_name": "p", "range": 3}

both_kinds = pytest.mark.parametrize("package", [gates, fair], ids=["plain", "gx"])


@both_kinds
@pytest.mark.parametrize(
    ("name", "given", "unused"),
    [
        (RATIO, OUTCOME, {"weight_type": "sampling"}),
        (RATIO, OUTCOME | {"significance": None}, {"fail_when": "proven"}),
        (BIAS, OUTCOME | {"metric": "DPL", "threshold": 0.1}, {"strata_columns": "race"}),
        (DISCREPANCY, FROZEN, {"n_components": 3}),
        (DISCREPANCY, FROZEN, {"continuous": "gaussian"}),
        (DISCREPANCY, FROZEN, {"missing": "drop"}),
        (DISCREPANCY, FROZEN, {"random_state": 1}),
    ],
)
def test_an_argument_with_no_effect_is_refused(package, name, given, unused, biased):
    kind, [(argument, value)] = getattr(package, name), unused.items()
    with pytest.raises(DefinitionError, match=f"{argument} has no effect"):
        kind(**given, **unused)
    gate = kind(**given, **{argument: kind.__fields__[argument].default})
    setattr(gate, argument, value)
    [check] = run_suite(biased, [gate]).checks
    assert (check.status, f"{argument} has no effect" in check.reason) == ("unchecked", True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "unused",
    [
        {"result_format": "COMPLETE"},
        {"catch_exceptions": True},
        {"windows": [WINDOW | {"offset": {"positive": 1, "negative": 1}}]},
        {"condition_parser": "pandas"},
        {"batch_id": "other"},
    ],
)
def test_gx_fields_that_a_gate_ignores_are_refused(unused):
    with pytest.raises(DefinitionError, match=f"{next(iter(unused))} has no effect"):
        fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, **unused)


def test_inconclusive_can_block_with_no_significance(biased):
    """A group that cannot be judged is inconclusive whatever the significance."""
    rows = biased.assign(guess=biased["income"], sex=biased["sex"].mask(biased.index < 300, "X"))
    rows = rows[(rows["sex"] != "X") | (rows["income"] != ">50K")]
    options = {"target_column": "income", "metric": "equal_opportunity", "threshold": 0.1}
    suite = [
        gates.ExpectPredictionGapToBeBelow(
            **DECISIONS, **options, significance=None, on_inconclusive=choice
        )
        for choice in ("pass", "fail")
    ]
    found = [(check.status, check.blocks) for check in run_suite(rows, suite).checks]
    assert found == [("inconclusive", False), ("inconclusive", True)]


@both_kinds
def test_only_parity_does_without_a_target(package, biased):
    kind = getattr(package, GAP)
    parity = kind(**DECISIONS, metric="demographic_parity", threshold=0.1)
    [check] = run_suite(biased.drop(columns="income"), [parity]).checks
    rates = biased["guess"].eq(">50K").groupby(biased["sex"]).mean()
    assert check.observed_value == pytest.approx(rates.max() - rates.min())
    with pytest.raises(DefinitionError, match="give target_column"):
        kind(**DECISIONS, metric="equal_opportunity", threshold=0.1)


def test_proof_is_more_than_being_beyond_chance(biased):
    near = OUTCOME | {"threshold": 0.43}
    suite = [getattr(gates, RATIO)(**near, fail_when=x) for x in ("beyond_chance", "proven")]
    assert [check.status for check in run_suite(biased, suite).checks] == ["fail", "inconclusive"]


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_copies_of_a_person_are_not_more_evidence(gate, arguments):
    people = fair_rows().head(1500).drop(columns="w")
    copies = people.assign(person=people.index).loc[people.index.repeat(6)]
    narrow = gate(**arguments[gate]).run(copies.drop(columns="person")).verdict
    wide = gate(**arguments[gate], cluster_column="person").run(copies).verdict
    assert "unchecked" not in (narrow.outcome, wide.outcome)
    if gate.__name__ == "ExpectSensitiveLeakageToBeBelow":
        assert narrow.outcome == "fail"
        assert wide.observed == pytest.approx(0.5, abs=0.05)
    else:
        widths = [max(x["high"] - x["low"] for x in verdict.findings) for verdict in (narrow, wide)]
        assert widths[1] > 1.5 * widths[0]


def test_a_suite_of_the_release_opens_and_runs(biased):
    by_file = run_suite(biased, RELEASED)
    assert len({check.type for check in by_file.checks}) == 8
    assert [check.status for check in by_file.checks] == ["fail"] * 8 + ["unchecked"] * 2
    assert "strata_columns has no effect" in by_file.checks[8].reason
    assert "result_format has no effect" in by_file.checks[9].reason
    assert (by_file.checks[2].blocks, by_file.checks[7].description) == (False, "Alike decisions")

    suite = fair.load_suite(RELEASED)
    stored = json.loads(RELEASED.read_text())["expectations"]
    assert [e.configuration.to_json_dict() for e in suite.expectations] == stored
    through_gx = validate(biased, suite, expectation_parameters={"limit": 0.1})
    reasons = sorted(result.result["details"]["reason"] for result in through_gx.results)
    assert reasons == sorted(check.reason for check in by_file.checks)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda suite: suite.update(suite_parameter={}), "unknown key 'suite_parameter'"),
        (lambda suite: suite["expectations"][0].update(severty="info"), "unknown key 'severty'"),
        (lambda suite: suite["expectations"][0].update(severity="low"), "severity"),
        (lambda suite: suite["expectations"][0]["kwargs"].update(treshold=1), "treshold"),
        (lambda suite: suite["expectations"][0]["kwargs"].update(model="{}"), "is damaged"),
        (
            lambda suite: suite["expectations"][0]["kwargs"].update(row_condition={}),
            "row_condition",
        ),
    ],
)
def test_a_slip_in_a_suite_file_is_named(change, words, tmp_path, biased):
    change(suite := json.loads(RELEASED.read_text()))
    (path := tmp_path / "suite.json").write_text(json.dumps(suite))
    for use in fair.load_suite, lambda path: run_suite(biased, path):
        with pytest.raises(DefinitionError, match=words):
            use(path)


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_a_plain_gate_is_saved_as_gx_saves_it(gate, arguments, tmp_path):
    own = arguments[gate] | {"severity": "warning", "notes": "Ours.", "weight_column": "w"}
    plain = getattr(gates, gate.__name__)(**own)
    (path := tmp_path / "suite.json").write_text(gates.Suite.of([plain]).to_json())
    assert fair.load_suite(path).expectations == [gate(**own)]
    assert pickle.loads(pickle.dumps([plain, gate(**own)])) == [plain, gate(**own)]
