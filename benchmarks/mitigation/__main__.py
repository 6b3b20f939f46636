"""The tuned estimators' held-out gaps, accuracy and speed.

Name parts to run only those: figures, frontier, weights, confidence, speed.
"""

import sys

import pandas as pd
from sklearn.pipeline import make_pipeline

from benchmarks.harness import Targets, best_time
from benchmarks.mitigation.confidence import check_confidence
from benchmarks.mitigation.frontier import SEEDS, check_frontier
from benchmarks.mitigation.ours import KINDS, tuned
from benchmarks.mitigation.peer import exponentiated_gradient
from benchmarks.mitigation.tasks import MODELS, TASKS, split
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    SensitiveAttributeRemover,
    TunedDebiaser,
    default_classifier,
)

FIGURES = [
    # The task, the model, the settings, the largest mean gap and the least accuracy.
    ("Adult by sex", "linear", {"max_gap": 0.04}, 0.045, 0.839),
    ("Adult by sex", "linear", {"max_gap": 0.015}, 0.025, 0.835),
    ("Adult by sex", "linear", {"max_gap": 0.08, "metric": "worst"}, 0.085, 0.822),
    ("Adult by sex", "linear", {"max_gap": 0.04, "confidence": 0.95}, 0.04, 0),
    ("Adult by race", "linear", {"max_gap": 0.08}, 0.098, 0.842),
    ("COMPAS", "linear", {"max_gap": 0.05}, 0.06, 0.605),
    ("Bank by age", "linear", {"max_gap": 0.05}, 0.06, 0),
]


def check_figures(targets):
    for task, model, options, most_gap, least_accuracy in FIGURES:
        runs = [tuned(DebiasedClassifier, task, model, seed, **options) for seed in SEEDS]
        means = pd.DataFrame(runs).mean()
        gap = means[["gap", "tpr_gap", "tnr_gap"] if "metric" in options else ["gap"]].max()
        met = gap <= most_gap and means["accuracy"] >= least_accuracy and not means["refused"]
        title = f"{task}, {options}: gap <= {most_gap} at accuracy >= {least_accuracy}"
        targets.check(title, means.drop("seconds").round(4).to_dict(), met)


def check_speed(targets):
    _, X, _, y, _ = split("Adult by sex", 0)
    one_fit, _ = best_time(lambda: make_pipeline(FrameEncoder(), default_classifier()).fit(X, y))
    remover, _ = best_time(lambda: SensitiveAttributeRemover("sex").fit(X, y))
    text = f"{remover:.3f} s against {one_fit:.3f} s"
    targets.check("Remover, against one logistic regression", text, remover <= one_fit)
    for task in TASKS:
        for model in MODELS:
            seeds = range(5 if task == "COMPAS" else 1)
            theirs = sum(exponentiated_gradient(task, model, s, 0.05)["seconds"] for s in seeds)
            for kind in KINDS:
                ours = sum(tuned(kind, task, model, s, max_gap=0.05)["seconds"] for s in seeds)
                title = f"{kind.__name__}, {task}, {model}: half of ExponentiatedGradient's time"
                text = f"{ours / theirs:.2f} ({ours:.2f} s against {theirs:.2f} s)"
                targets.check(title, text, ours <= theirs / 2)


PARTS = {
    "figures": check_figures,
    "frontier": lambda targets: check_frontier(targets, DebiasedClassifier),
    "weights": lambda targets: check_frontier(targets, TunedDebiaser, ["linear"]),
    "confidence": check_confidence,
    "speed": check_speed,
}

if __name__ == "__main__":
    targets = Targets()
    for part in sys.argv[1:] or PARTS:
        PARTS[part](targets)
    targets.finish()
