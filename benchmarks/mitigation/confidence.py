"""How often the true gap is within `max_gap`, at a stated confidence of 95%."""

import warnings

import numpy as np

from benchmarks.mitigation.ours import as_classifier
from benchmarks.mitigation.simulated import population
from benchmarks.mitigation.tasks import MODELS, held_out_scores
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    DebiasedClassifier,
    TunedDebiaser,
    UnreachableGapError,
)

SCENARIOS = {
    "two large groups": {"n_rows": 5000, "shares": [1, 2], "max_gap": 0.05},
    "groups that are hard to tell apart": {"n_rows": 3000, "max_gap": 0.07, "signal": 0.5},
    "a group of 100": {"n_rows": 3000, "shares": [1, 29], "max_gap": 0.15, "signal": 1.5},
    "a group of 50": {"n_rows": 1000, "shares": [1, 19], "max_gap": 0.2, "signal": 2.0},
    "five groups, two of 150": {"n_rows": 6000, "shares": [1, 20, 1, 10, 8], "max_gap": 0.2},
    "a rare outcome": {"n_rows": 5000, "max_gap": 0.03, "intercept": -3.5},
    "equalized odds": {"n_rows": 4000, "max_gap": 0.1, "metric": "equalized_odds"},
    "boosted": {"n_rows": 3000, "max_gap": 0.08, "model": "boosted"},
    "by weights": {"n_rows": 3000, "max_gap": 0.08, "kind": TunedDebiaser},
}


def true_gap(seed, n_rows, max_gap, shares=(1, 2), kind=DebiasedClassifier, **settings):
    """On 50,000 new rows of each group, or NaN if the search refuses."""
    metric, model = settings.pop("metric", "demographic_parity"), settings.pop("model", "linear")
    X, y = population(n_rows, shares, seed, **settings)
    options = {"max_gap": max_gap, "metric": metric, "confidence": 0.95}
    try:
        fitted = kind(estimator=MODELS[model], sensitive="group", **options).fit(X, y)
    except UnreachableGapError:
        return np.nan
    fitted = as_classifier(fitted, X, y)
    new, y = population(50_000 * len(shares), [1] * len(shares), 10**6 + seed, **settings)
    scores = held_out_scores(fitted.predict(new), y, new["group"])
    return max(scores["tpr_gap"], scores["tnr_gap"]) if "odds" in metric else scores["gap"]


def check_confidence(targets, n_fits=200):
    for name, scenario in SCENARIOS.items():
        with warnings.catch_warnings(category=CutoffWarning, action="ignore"):
            gaps = np.array([true_gap(seed, **scenario) for seed in range(n_fits)])
        gaps = gaps[~np.isnan(gaps)]
        held = np.mean(gaps <= scenario["max_gap"])
        text = f"{held:.1%} of {len(gaps)} fits, mean gap {gaps.mean():.3f}"
        text += f"; {n_fits - len(gaps)} refused"
        targets.check(f"{name}: within {scenario['max_gap']} in 93%", text, held >= 0.93)
