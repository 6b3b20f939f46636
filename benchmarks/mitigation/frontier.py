"""Accuracy at equal held-out gap, beside `ExponentiatedGradient`, over ten paired splits."""

import numpy as np
import pandas as pd

from benchmarks.mitigation.ours import tuned
from benchmarks.mitigation.peer import remembered
from benchmarks.mitigation.tasks import MODELS, TASKS, load

GAPS = (0.1, 0.05, 0.02)
SEEDS = range(10)


def accuracy_at_gaps(runs, majority):
    """Join the mean points with straight lines. Below the least gap that a method reached, the
    line runs to always giving the commoner outcome, with which any method can be mixed."""
    means = pd.DataFrame([pd.DataFrame(each).mean() for each in runs]).sort_values("gap")
    gaps, accuracies = np.r_[0, means["gap"]], np.r_[majority, means["accuracy"]]
    return np.interp(GAPS, gaps, accuracies), means["gap"].min()


def check_frontier(targets, kind, models=tuple(MODELS)):
    leads = []
    for task in TASKS:
        share = load(task)[1].mean()
        for model in models:
            plain, *theirs = ([remembered(task, model, s, g) for s in SEEDS] for g in (None, *GAPS))
            ours = [[tuned(kind, task, model, s, max_gap=g) for s in SEEDS] for g in GAPS]
            (mine, my_least), (peers, peers_least) = (
                accuracy_at_gaps([plain, *runs], max(share, 1 - share)) for runs in (ours, theirs)
            )
            leads += list(lead := 100 * (mine - peers))
            n_refused = sum(run["refused"] for runs in ours for run in runs)
            targets.check(
                f"{kind.__name__}, {task}, {model}: at most 0.2 points behind at gaps {GAPS}",
                f"{mine.round(4)} against {peers.round(4)}; least gaps {my_least:.3f} and "
                f"{peers_least:.3f}; {n_refused} refused",
                lead.min() >= -0.2 and not n_refused,
            )
    targets.check("Ahead on average", f"{np.mean(leads):+.2f} points", np.mean(leads) > 0)
