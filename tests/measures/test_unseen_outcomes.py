"""Blanks, stray labels and undefined rates never turn a real gap into a pass."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError, DefinitionError, label_bias, outcome_rates, prediction_gaps

OUTCOME = {"groups": "sex", "target": "y", "favorable_label": 1}
LABEL_METRICS = {"DPL": 0.1, "KL": 0.03, "JS": 0.01, "LP": 0.15, "TVD": 0.1, "KS": 0.1, "CDDL": 0.1}


def people(gap, n=6000):
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], n)
    y, p = rng.random((2, n)) < 0.3 + gap * (sex == "M")
    columns = {"y": y + 0, "p": p + 0, "band": rng.integers(3, size=n), "luck": rng.random(n)}
    return pd.DataFrame({"sex": sex, **columns})


def judge(frame, gate):
    if gate == "ratio":
        return outcome_rates(frame, **OUTCOME).judge()
    if gate in LABEL_METRICS:
        return label_bias(frame, **OUTCOME, strata="band").judge(LABEL_METRICS[gate], metric=gate)
    return prediction_gaps(frame, **OUTCOME, prediction="p").judge(0.1, metric=gate)


every_gate = pytest.mark.parametrize(
    "gate", ["ratio", *LABEL_METRICS, "demographic_parity", "worst"]
)


def column_of(gate):
    return "y" if gate == "ratio" or gate in LABEL_METRICS else "p"


@every_gate
@pytest.mark.parametrize("blank", [np.nan, "N/A", "nan", "unknown", -999, -1, np.inf])
def test_blanks_that_hide_a_gap_cannot_be_checked(gate, blank):
    frame, column = people(0.3), column_of(gate)
    assert judge(frame, gate).outcome == "fail"
    hidden = (frame["sex"] == "F") & (frame[column] == 0) & (frame["luck"] < 0.7)
    frame[column] = frame[column].astype(object).mask(hidden, blank)
    with pytest.raises(DataError, match=f"'{column}' is blank for [45].% of 'F'.* 0% of 'M'"):
        judge(frame, gate)


@every_gate
@pytest.mark.parametrize(("gap", "outcome"), [(0.3, "fail"), (0, "pass")])
def test_even_blanks_and_a_few_uneven_ones_leave_the_verdict(gate, gap, outcome):
    frame, column = people(gap, 20_000), column_of(gate)
    for hidden in frame["luck"] < 0.4, (frame["luck"] < 0.01) & (frame["sex"] == "F"):
        assert judge(frame.assign(**{column: frame[column].mask(hidden)}), gate).outcome == outcome


@every_gate
def test_one_or_blank_cannot_be_checked(gate):
    frame, column = people(0), column_of(gate)
    with pytest.raises(DataError, match=f"Every known .* in '{column}' is favourable"):
        judge(frame.assign(**{column: frame[column].where(frame[column] == 1)}), gate)


@every_gate
def test_a_sizeable_group_with_no_values_is_named(gate):
    frame, column = people(0), column_of(gate)
    frame.loc[:199, ["sex", column]] = "X", np.nan
    with pytest.raises(DataError, match="blank for all of the 200 rows of 'X'"):
        judge(frame, gate)


def test_blanks_that_hide_a_gap_in_one_of_many_labels():
    frame = people(0)
    frame["y"] = frame["y"].mask((frame["sex"] == "F") & (frame["luck"] < 0.3), 2)
    frame.loc[:299, "y"] = 3
    assert judge(frame, "TVD").outcome == "fail"
    with pytest.raises(DataError, match="'y' is blank for"):
        judge(frame.assign(y=frame["y"].mask(frame["y"] == 2)), "TVD")


def test_parity_uses_every_decision_and_needs_no_outcome():
    frame = people(0.3)
    expected = np.ptp(frame.groupby("sex")["p"].mean())
    for y in frame["y"].where(frame["p"] == 1), np.nan:
        assert judge(frame.assign(y=y), "demographic_parity").observed == pytest.approx(expected)
    gaps = prediction_gaps(frame[["sex", "p"]], groups="sex", prediction="p")
    assert gaps.judge(0.1, metric="demographic_parity").observed == pytest.approx(expected)
    with pytest.raises(DefinitionError, match="name the target"):
        gaps.judge(0.1, metric="equal_opportunity")


@pytest.mark.parametrize("metric", ["equal_opportunity", "false_positive_rate"])
@pytest.mark.parametrize("known_refusals", [0.0, 0.02])
def test_error_rates_cannot_be_told_from_the_approved_alone(metric, known_refusals):
    frame = people(0)
    frame["y"] = frame["y"].where((frame["p"] == 1) | (frame["luck"] < known_refusals))
    with pytest.raises(DataError, match="with an unfavourable decision"):
        judge(frame, metric)


def test_a_group_with_no_positives_is_not_judged_and_there_is_no_pass():
    frame = people(0, 20_000)
    assert judge(frame, "equal_opportunity").outcome == "pass"
    frame.loc[:499, ["sex", "y"]] = "X", 0
    verdict = judge(frame, "equal_opportunity")
    assert verdict.outcome == "inconclusive"
    assert "'X' has under 5 rows whose true outcome is favourable" in verdict.reason


def test_scores_are_not_decisions(data_dir):
    compas = pd.read_csv(data_dir / "compas" / "compas.csv")
    compas = compas[compas["race"].isin(["African-American", "Caucasian"])]
    options = {"groups": "race", "favorable_label": 1, "prediction": "decile_score"}
    with pytest.raises(DataError, match="same labels"):
        prediction_gaps(compas, target="two_year_recid", **options)
    with pytest.raises(DataError, match="look like scores"):
        prediction_gaps(compas, **options)
    decided = compas.assign(decile_score=compas["decile_score"] >= 5)
    gaps = prediction_gaps(decided, target="two_year_recid", **options)
    assert gaps.by_group["fpr"].tolist() == pytest.approx([0.4485, 0.2345], abs=5e-5)
    assert gaps.tpr_gap == pytest.approx(0.4772 - 0.2799, abs=1e-4)


@pytest.mark.parametrize("words", [{0: "no", 1: "yes"}, {0: "refused", 1: "hired"}])
@pytest.mark.parametrize("gate", ["ratio", "demographic_parity"])
def test_two_spellings_of_an_outcome_are_refused(words, gate):
    frame, column = people(0.3), column_of(gate)
    frame[column] = frame[column].map(words).where(frame["luck"] > 0.02, frame[column].astype(str))
    with pytest.raises(DataError, match=r"nearly the favourable label|mixes words"):
        judge(frame, gate)


def test_a_stray_decision_neither_blocks_nor_is_named():
    frame = people(0).astype({"p": object})
    frame.loc[0, "p"] = "needle"
    assert judge(frame, "demographic_parity").outcome == "pass"
    with pytest.raises(DataError, match="'0', '1' and 1 rare label") as refusal:
        outcome_rates(frame, groups="sex", target="p", favorable_label="hired")
    assert "needle" not in str(refusal.value)


def test_none_is_an_outcome_among_other_words():
    frame = people(0).assign(y=lambda f: f["band"].map({0: "none", 1: "part", 2: "full"}))
    found = outcome_rates(frame, groups="sex", target="y", favorable_label="full")
    assert found.rates.tolist() == pytest.approx([1 / 3] * 2, abs=0.02)


def test_a_group_with_strata_of_its_own_is_not_cleared_by_cddl():
    frame = people(0)
    frame.loc[:499, ["sex", "band", "y"]] = "X", 9, 0
    verdict = judge(frame, "CDDL")
    assert verdict.outcome == "inconclusive"
    assert "too few strata in common" in verdict.reason


@pytest.mark.parametrize(
    ("name", "n_rows", "n_groups"), [("age", 6000, 60), ("age", 600, 5), ("region", 600, 60)]
)
def test_whole_numbers_are_groups_unless_they_are_thinly_spread_ages(name, n_rows, n_groups):
    frame = people(0, n_rows).assign(**{name: 20 + np.arange(n_rows) % 60})
    found = outcome_rates(frame, groups=name, target="y")
    assert len(found.rates) == n_groups
    assert any("is cut into" in note for note in found.notes) == (n_groups == 5)
    assert len(outcome_rates(frame, groups=name, target="y", group_bins={name: None}).rates) == 60
