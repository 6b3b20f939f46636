"""Outcome rates, label bias and prediction gaps."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial, stats

from fairdisc_plugins import DataError, DefinitionError, label_bias, outcome_rates, prediction_gaps

INCOME = {"target": "income", "favorable_label": ">50K"}


def decisions(seed, n_groups):
    rng = np.random.default_rng(seed)
    group = rng.integers(n_groups, size=600)
    y = rng.random(600) < 0.3 + 0.05 * group
    p = y ^ (rng.random(600) < 0.1 + 0.04 * group)
    return pd.DataFrame({"g": group, "y": y + 0, "p": p + 0, "w": rng.uniform(0.5, 2, 600)})


@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_gaps_agree_with_fairlearn(seed, n_groups, weighted):
    f = decisions(seed, n_groups)
    gaps = prediction_gaps(
        f, groups="g", target="y", prediction="p", weights="w" if weighted else None
    )
    peer = {
        "y_true": f["y"],
        "y_pred": f["p"],
        "sensitive_features": f["g"],
        "sample_weight": f["w"] if weighted else None,
    }
    assert gaps.parity_difference == pytest.approx(fairlearn.demographic_parity_difference(**peer))
    assert gaps.parity_ratio == pytest.approx(fairlearn.demographic_parity_ratio(**peer))
    assert gaps.tpr_gap == pytest.approx(fairlearn.true_positive_rate_difference(**peer))
    assert gaps.tnr_gap == pytest.approx(fairlearn.true_negative_rate_difference(**peer))
    assert gaps.equalized_odds == pytest.approx(fairlearn.equalized_odds_difference(**peer))


@pytest.mark.parametrize(("no", "yes"), [(1, 2), (1, 0), ("Deny", "Grant"), (False, True)])
def test_any_two_labels_give_the_same_gaps(no, yes):
    frame = decisions(0, 3)
    relabelled = frame.assign(y=frame["y"].map({0: no, 1: yes}), p=frame["p"].map({0: no, 1: yes}))
    columns = {"groups": "g", "target": "y", "prediction": "p"}
    found = prediction_gaps(relabelled, **columns, favorable_label=yes)
    pd.testing.assert_series_equal(found.summary(), prediction_gaps(frame, **columns).summary())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.assign(g=0), "only one group"),
        (lambda f: f.assign(p=f["w"]), "scores"),
        (lambda f: f.assign(p=f["p"].map({0: "no", 1: "yes"})), "same labels"),
        (lambda f: f.assign(p=f["p"].where(f["g"] == 0)), "'p' is blank for all of the"),
        (lambda f: f.assign(y=f["y"] * (f["g"] == 0)), "true positive rate is not known"),
    ],
)
def test_gaps_that_cannot_be_measured_do_not_pass(change, cause):
    with pytest.raises(DataError, match=cause):
        prediction_gaps(change(decisions(0, 3)), groups="g", target="y", prediction="p").judge(
            0.5, metric="equal_opportunity"
        )


def test_the_outcome_ratio_of_adult(adult):
    rates = (adult["income"] == ">50K").groupby(adult["sex"]).mean()
    found = outcome_rates(adult, groups="sex", **INCOME)
    assert found.ratio == pytest.approx(rates["Female"] / rates["Male"])
    assert (
        "10.9% of 'Female' get the favourable outcome, against 30.4% of 'Male'"
        in found.judge().reason
    )
    assert found.judge(0.3).outcome == "pass"


def test_counts_must_be_declared_and_then_count(adult):
    counted = adult[["sex", "income"]].value_counts().reset_index()
    with pytest.raises(DataError, match="ambiguous"):
        outcome_rates(counted, groups="sex", weights="count", **INCOME)
    found = outcome_rates(counted, groups="sex", weights="count", weight_type="frequency", **INCOME)
    assert found.judge().outcome == "fail"


@pytest.mark.parametrize(
    ("values", "label", "cause"),
    [
        (["<=50K", ">50K"], "rich", "matches nothing.*'<=50K' and '>50K'"),
        ([">50K", ">50K.", "no"], ">50K", "nearly the favourable"),
    ],
)
def test_a_wrong_favourable_label_lists_the_values(values, label, cause):
    frame = pd.DataFrame({"g": np.arange(120) % 2, "y": np.resize(values, 120)})
    with pytest.raises(DataError, match=cause):
        outcome_rates(frame, groups="g", target="y", favorable_label=label)


def test_label_bias_follows_the_published_formulas(adult):
    favorable = ["Husband", "Wife"]
    pairs = label_bias(
        adult, groups="race", target="relationship", favorable_label=favorable, strata="income"
    ).pairs
    assert len(pairs) == 5 * 4
    a, d = (adult[adult["race"] == race] for race in ("White", "Black"))
    p, q = (side["relationship"].value_counts(normalize=True).sort_index() for side in (a, d))
    both = pd.concat([a, d]).assign(
        d=lambda f: f["race"] == "Black", y=lambda f: f["relationship"].isin(favorable)
    )
    shares = both.groupby(["income", "y"])["d"].mean().unstack()
    expected = {
        "CI": (len(a) - len(d)) / (len(a) + len(d)),
        "DPL": p[favorable].sum() - q[favorable].sum(),
        "KL": stats.entropy(p, q),
        "JS": spatial.distance.jensenshannon(p, q) ** 2,
        "LP": spatial.distance.euclidean(p, q),
        "TVD": spatial.distance.cityblock(p, q) / 2,
        "KS": spatial.distance.chebyshev(p, q),
        "CDDL": (shares[False] - shares[True]) @ both["income"].value_counts(normalize=True),
    }
    assert pairs.loc[("White", "Black")].to_dict() == pytest.approx(expected)


def test_strata_resolve_simpsons_paradox():
    rows = [
        ("m", "easy", 1, 640),
        ("m", "easy", 0, 160),
        ("m", "hard", 1, 40),
        ("m", "hard", 0, 160),
    ]
    rows += [
        ("f", "easy", 1, 160),
        ("f", "easy", 0, 40),
        ("f", "hard", 1, 160),
        ("f", "hard", 0, 640),
    ]
    frame = pd.DataFrame(rows, columns=["g", "course", "y", "n"])
    options = {"groups": "g", "target": "y", "weights": "n", "weight_type": "frequency"}
    bias = label_bias(frame, strata="course", **options)
    assert (bias.judge(0.1, metric="DPL").outcome, bias.judge(0.06, metric="CDDL").outcome) == (
        "fail",
        "pass",
    )
    unfair = label_bias(
        frame.assign(n=[640, 160, 100, 100, 60, 140, 160, 640]), strata="course", **options
    )
    assert unfair.judge(0.1, metric="CDDL").outcome == "fail"
    with pytest.raises(DefinitionError, match="strata"):
        label_bias(frame, **options).judge(0.1, metric="CDDL")
    with pytest.raises(DataError, match="No stratum holds two groups"):
        label_bias(frame.assign(course=frame["g"]), strata="course", **options).judge(
            0.1, metric="CDDL"
        )


def test_a_label_that_one_group_never_gets_is_a_large_finite_divergence():
    frame = pd.DataFrame({"g": np.arange(400) % 2, "y": (np.arange(400) % 4 == 0) + 0})
    verdict = label_bias(frame, groups="g", target="y").judge(0.5, metric="KL")
    assert verdict.outcome == "fail"
    assert np.isfinite(verdict.observed)


def test_class_imbalance_is_a_binomial_test_without_the_missing_group():
    frame = pd.DataFrame({"g": ["a"] * 70 + ["b"] * 40 + [None], "y": np.arange(111) % 2})
    frame = pd.concat([frame, frame.tail(1).loc[[110] * 9]], ignore_index=True)
    [finding] = label_bias(frame, groups="g", target="y").judge(0.1, metric="CI").findings
    assert finding["p_value"] == pytest.approx(stats.binomtest(40, 110).pvalue / 0.96)
