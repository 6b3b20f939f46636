"""Budgets, scores, ratios and confidence, each judged on new rows by scikit-learn and fairlearn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn import metrics
from sklearn.pipeline import make_pipeline

from benchmarks.mitigation.simulated import population
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures import prediction_gaps
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    DebiasedClassifier,
    FrameEncoder,
    TunedDebiaser,
    UnreachableGapError,
    default_classifier,
)

SHARES = [1, 2]
RARE = {"intercept": -3.0, "skill": 0.4}


def by_cutoffs(X, y, **options):
    return DebiasedClassifier(sensitive="group", **options).fit(X, y)


def by_weights(X, y, **options):
    kept, weights = TunedDebiaser("group", **options).fit_transform(X, y)
    model = make_pipeline(FrameEncoder(), default_classifier())
    return model.fit(kept, y, defaultclassifier__sample_weight=weights)


both = pytest.mark.parametrize("train", [by_cutoffs, by_weights])


def on_new_rows(train, world=None, n_rows=12_000, **options):
    model = train(*population(n_rows, SHARES, 0, **world or {}), **options)
    X, y = population(40_000, SHARES, 1, **world or {})
    return y, model.predict(X), {"sensitive_features": X["group"]}


@both
@pytest.mark.parametrize("share", [0.05, 0.7])
def test_a_fixed_share_is_selected(train, share):
    y, predicted, groups = on_new_rows(train, selection_rate=share, max_gap=0.02)
    assert predicted.mean() == pytest.approx(share, abs=0.012)
    assert fair.demographic_parity_difference(y, predicted, **groups) < 0.04


@both
def test_a_rare_outcome_gets_a_useful_cutoff_and_says_so(train):
    with pytest.warns(CutoffWarning, match="select about as many rows as have the outcome"):
        y, predicted, groups = on_new_rows(train, RARE, max_gap=0.01)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.15)
    assert metrics.precision_score(y, predicted) > 2 * y.mean()
    assert fair.demographic_parity_difference(y, predicted, **groups) < 0.02


@both
def test_a_rare_outcome_that_cannot_be_learned_is_refused(train):
    with pytest.raises(UnreachableGapError, match="Every model tried is near-constant"):
        train(*population(4000, SHARES, 0, intercept=-3.0, skill=0.0))


@both
def test_each_score_is_best_under_its_own_name(train):
    costs = {"false_positive": 4, "false_negative": 1}
    scorers = {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "cost": lambda y, p: -(4 * (p & ~y) + (~p & y)).mean(),
    }
    table = {}
    for scoring in scorers:
        options = {"scoring": scoring, "costs": costs if scoring == "cost" else None}
        y, predicted, groups = on_new_rows(train, {"intercept": -1.5}, **options)
        assert fair.demographic_parity_difference(y, predicted, **groups) < 0.07
        table[scoring] = {name: score(y, predicted) for name, score in scorers.items()}
    assert list(pd.DataFrame(table).idxmax(axis=1)) == list(scorers)


def test_the_frontier_foresees_the_scores_on_new_rows():
    options = {"scoring": "precision", "selection_rate": 0.2, "min_ratio": 0.9}
    best = by_cutoffs(*population(12_000, SHARES, 0), **options).debiaser_.best_
    y, predicted, groups = on_new_rows(by_cutoffs, **options)
    for name, value in {
        "precision": metrics.precision_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "accuracy": metrics.accuracy_score(y, predicted),
        "gap": fair.demographic_parity_difference(y, predicted, **groups),
    }.items():
        assert best[name] == pytest.approx(value, abs=0.02)


@both
@pytest.mark.parametrize(
    ("metric", "measure", "least"),
    [
        ("demographic_parity", fair.demographic_parity_ratio, 0.8),
        ("equal_opportunity", fair.equal_opportunity_ratio, 0.95),
    ],
)
def test_a_ratio_is_met_and_not_by_far(train, metric, measure, least):
    y, predicted, groups = on_new_rows(train, metric=metric, min_ratio=least)
    assert least - 0.025 < measure(y, predicted, **groups) < least + 0.06


def test_confidence_makes_the_true_gap_hold():
    X, _ = population(100_000, [1, 1], 999, n_noise=0)
    held = {None: [], 0.95: []}
    for seed in range(30):
        rows = population(1500, [1, 6], seed, n_noise=0)
        for confidence, found in held.items():
            predicted = by_cutoffs(*rows, max_gap=0.12, confidence=confidence).predict(X)
            found.append(np.ptp(pd.Series(predicted).groupby(X["group"]).mean()) <= 0.12)
    assert sum(held[0.95]) >= 28
    assert 8 <= sum(held[None]) <= 22


def test_with_gate_rows_the_model_passes_the_gate():
    passes = {None: 0, 3000: 0}
    for seed in range(20):
        rows, (X, _) = (population(n, SHARES, seed + n, n_noise=0) for n in (12_000, 3000))
        for gate_rows in passes:
            model = by_cutoffs(*rows, max_gap=0.1, confidence=0.95, gate_rows=gate_rows)
            gaps = prediction_gaps(X.assign(p=model.predict(X)), groups="group", prediction="p")
            passes[gate_rows] += gaps.judge(0.1, metric="demographic_parity").outcome == "pass"
    assert passes[3000] >= 19 > passes[None]


def test_a_confidence_that_a_small_group_cannot_give_is_refused():
    rows = population(2000, [1, 30], 0)
    with pytest.raises(UnreachableGapError, match="with room for chance") as caught:
        by_cutoffs(*rows, max_gap=0.02, confidence=0.95)
    assert by_cutoffs(*rows, max_gap=caught.value.reachable + 0.01, confidence=0.95)


@both
def test_a_budget_is_not_given_up_to_meet_the_gap(train):
    """The plain model selects few and meets the goal, but none that selects half can be sure to."""
    X, y = population(3000, SHARES, 0, signal=0, intercept=-3.0)
    options = {"max_gap": 0.03, "confidence": 0.95}
    assert train(X, y, **options).predict(X).mean() < 0.1
    with pytest.raises(UnreachableGapError, match="selecting 50"):
        train(X, y, selection_rate=0.5, **options)


def test_a_share_that_ties_forbid_is_told():
    X, y = population(4000, SHARES, 0)
    coarse = X[["group"]].assign(merit=X["merit"] > 0)
    with pytest.warns(CutoffWarning, match="nearest that it came"):
        by_cutoffs(coarse, y, selection_rate=0.4, max_gap=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_gap": 0.1, "min_ratio": 0.8}, "not both"),
        ({"min_ratio": 0.8, "metric": "worst"}, "metric must be"),
        ({"min_ratio": 80}, "min_ratio must be"),
        ({"scoring": "precision"}, "needs a selection_rate"),
        ({"scoring": "cost"}, "go together"),
        ({"costs": {"false_positive": 1, "false_negative": 2}}, "go together"),
        ({"scoring": "cost", "costs": {"false_positive": 0, "false_negative": 2}}, "above zero"),
        ({"selection_rate": 1}, "cannot be exactly 1"),
        ({"confidence": 0.05}, "confidence must be"),
        ({"gate_rows": 100}, "needs a confidence"),
        ({"selection_rate": 0.2}, "Name favorable_label"),
        ({"min_ratio": 0.8}, "Name favorable_label"),
    ],
)
def test_settings_that_make_no_sense_are_refused(options, message):
    X, y = population(300, SHARES, 0)
    with pytest.raises(DefinitionError, match=message):
        by_cutoffs(X, np.where(y, "good", "poor"), **options)
