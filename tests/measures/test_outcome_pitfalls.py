"""What a model-risk analyst would catch in the outcome gates."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError, label_bias, outcome_rates, prediction_gaps


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    race, sex = rng.choice(["A", "B"], 2000), rng.choice(["F", "M"], 2000)
    granted = (rng.random(2000) < 0.3 + 0.3 * (race == "B")).astype(int)
    return pd.DataFrame({"race": race, "sex": sex, "granted": granted})


def with_rows(frame, race, sex, granted):
    return pd.concat([frame, pd.DataFrame({"race": race, "sex": sex, "granted": granted})])


@pytest.mark.parametrize(("race", "sex"), [("A", "X"), ("C", "F")])
def test_a_rare_intersection_cannot_be_worked_out_from_the_columns_own_tables(loans, race, sex):
    first, second = (
        outcome_rates(with_rows(loans, race, sex, [y, y]), groups=["race", "sex"], target="granted")
        for y in (0, 1)
    )
    pd.testing.assert_frame_equal(first.table, second.table)
    assert "could be worked out" in repr(pickle.loads(pickle.dumps(first)))


def test_a_columns_own_table_keeps_every_row_where_that_tells_of_no_one(loans):
    frame = with_rows(loans, "A", "X", [1] * 6)
    found = outcome_rates(frame, groups=["race", "sex"], target="granted")
    for column in ("race", "sex"):
        expected = frame.groupby(column)["granted"].mean().to_dict()
        assert found.by_column[column].rates.to_dict() == pytest.approx(expected)


def test_strata_that_follow_from_the_outcome_cannot_be_checked(loans):
    frame = loans.assign(status=loans["granted"].map({0: "closed", 1: "open"}))
    options = {"groups": "race", "strata": ["status", "sex"]}
    for result, metric in [
        (outcome_rates(frame, target="granted", **options), None),
        (label_bias(frame, target="granted", **options), "CDDL"),
        (prediction_gaps(frame, prediction="granted", **options), "demographic_parity"),
    ]:
        with pytest.raises(DataError, match="The strata alone decide 'granted'"):
            result.judge(0.5, metric=metric)


def test_a_ratio_that_is_capped_at_one_says_so(loans):
    reason = outcome_rates(loans, groups="race", target="granted", reference="A").judge().reason
    assert "with 'B' counted as no better off, is 1.000" in reason


def test_a_groups_blank_strata_do_not_hide_its_refusals(loans):
    frame = loans.assign(granted=loans.index % 2, band=loans.index % 3)
    is_hidden = (frame["race"] == "A") & (frame.index % 5 < 2)
    even = frame.assign(band=frame["band"].mask(frame.index % 5 < 2))
    uneven = frame.assign(band=frame["band"].mask(is_hidden), granted=frame["granted"] * ~is_hidden)
    options = {"groups": "race", "strata": ["sex", "band"]}
    for data, outcome in (even, "pass"), (uneven, "inconclusive"):
        verdicts = [
            outcome_rates(data, target="granted", **options).judge(0.7),
            label_bias(data, target="granted", **options).judge(0.15, metric="CDDL"),
            prediction_gaps(data, prediction="granted", **options).judge(
                0.15, metric="demographic_parity"
            ),
        ]
        assert [verdict.outcome for verdict in verdicts] == [outcome] * 3


def test_a_cutoff_needs_no_target(loans):
    frame = loans.assign(score=loans["granted"] / 2 + np.linspace(0, 0.4, len(loans)))
    found = prediction_gaps(frame, groups="race", prediction="score", cutoff=0.5)
    assert list(found.by_group["selection_rate"]) == list(loans.groupby("race")["granted"].mean())


def test_rare_refusals_are_compared_too(loans):
    frame = loans.assign(granted=(loans.index % np.where(loans["race"] == "A", 7, 50) > 0) + 0)
    for compare_adverse, outcome in (True, "fail"), (False, "pass"):
        found = prediction_gaps(
            frame, groups="race", prediction="granted", compare_adverse=compare_adverse
        )
        assert found.judge(0.8, metric="demographic_parity_ratio").outcome == outcome
