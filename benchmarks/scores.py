"""Scores with intervals, beside fairlearn's bootstrap: `python -m benchmarks.scores [rows]`.

fairlearn draws only 10 resamples here, which is too few for a 95% interval and favours it.
"""

import sys

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Targets, best_time
from fairdisc_plugins import score_gaps

METRICS = ["scoring_rate", "mean", "auc", "calibration"]
N_RESAMPLES = 10


def scored_people(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(5, n_rows, p=[0.5, 0.25, 0.15, 0.07, 0.03])
    score = rng.beta(2 + 0.1 * group, 3)
    outcome = (rng.random(n_rows) < score ** (1 + 0.05 * group)) + 0
    return pd.DataFrame({"group": np.array(list("abcde"))[group], "score": score, "y": outcome})


def metric_frame(frame, **bootstrap):
    median = frame["score"].median()

    def calibration_error(outcome, score):
        tenth = np.searchsorted(np.linspace(0, 1, 11)[1:-1], score)
        return np.abs(np.bincount(tenth, outcome - score)).sum() / len(score)

    functions = [
        lambda _, score: np.mean(score > median),
        lambda _, score: np.mean(score),
        roc_auc_score,
        calibration_error,
    ]
    return MetricFrame(
        metrics=dict(zip(METRICS, functions, strict=True)),
        y_true=frame["y"],
        y_pred=frame["score"],
        sensitive_features=frame["group"],
        **bootstrap,
    )


def with_intervals(frame):
    result = score_gaps(frame, groups="group", score="score", target="y")
    return result.by_group[METRICS], [result.judge(0.05, metric=metric) for metric in METRICS]


def main(n_rows="1000000"):
    targets, frame = Targets(), scored_people(int(n_rows))
    bootstrap = {"n_boot": N_RESAMPLES, "ci_quantiles": [0.025, 0.975], "random_state": 0}
    seconds, (ours, _) = best_time(lambda: with_intervals(frame))
    peer_seconds, peer = best_time(lambda: metric_frame(frame, **bootstrap), repeat=1)
    measured = f"{seconds:.3f} s against {peer_seconds:.1f} s, {peer_seconds / seconds:.0f}x"
    name = f"{len(frame):,} scores beside MetricFrame with {N_RESAMPLES} resamples, at least 50x"
    targets.check(name, measured, peer_seconds >= 50 * seconds)
    furthest = np.abs(ours.to_numpy() - peer.by_group.to_numpy()).max()
    targets.check("the same values, to 1e-9", f"{furthest:.1e}", furthest <= 1e-9)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
