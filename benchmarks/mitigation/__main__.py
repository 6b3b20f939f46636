"""The pre-processors' held-out gaps, accuracy and speed.

Name parts to run only those: parity, tight, worst, compas, bank, race, boosted, speed.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import Targets, best_time
from benchmarks.papers.common import compas_by_race
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.measures import prediction_gaps
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    SensitiveAttributeRemover,
    TunedDebiaser,
    UnreachableGapError,
    default_classifier,
)


def adult():
    X = load_adult()
    return X, X.pop("income") == ">50K"


def compas():
    X, _ = compas_by_race()
    return X.assign(race=X["race"] == "Caucasian"), X["is_recid"] == 0


def bank():
    X = pd.read_csv(Path(os.environ["FAIRDISC_DATA"], "surveys/bank-marketing.csv.gz"), sep=";")
    return X.assign(age=X["age"].between(25, 59)), X["y"] == "yes"


def split(X, y, seed):
    return train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)


def chance_gap(gaps, draws=2000):
    """The mean largest gap that sampling alone gives between groups of these sizes."""
    rows, rate = gaps.by_group["rows"].to_numpy(int), gaps.selection_rate
    rates = np.random.default_rng(0).binomial(rows, rate, (draws, len(rows))) / rows
    return np.ptp(rates, axis=1).mean()


def held_out(data, sensitive, n_splits=10, estimator=None, **options):
    """Means over the splits. The baseline is the same model on every column, with no weights."""
    X, y = data
    found = []
    for seed in range(n_splits):
        train, test, y_train, y_test = split(X.drop(columns=y.name, errors="ignore"), y, seed)
        try:
            model = DebiasedClassifier(estimator, sensitive=sensitive, **options)
            predicted = model.fit(train, y_train).predict(test.drop(columns=sensitive))
        except UnreachableGapError:
            continue
        scored = test[[sensitive]].assign(y=y_test, p=predicted)
        gaps = prediction_gaps(scored, groups=sensitive, target="y", prediction="p")
        plain = make_pipeline(FrameEncoder(), estimator or default_classifier()).fit(train, y_train)
        lost = 100 * (plain.score(test, y_test) - gaps.accuracy)
        found.append({**gaps.summary(), "lost": lost, "chance": chance_gap(gaps)})
    means = pd.DataFrame(found).mean()
    means["refused"] = n_splits - len(found)
    text = (
        f"DP {means.parity_difference:.3f}, TPR gap {means.tpr_gap:.3f}, TNR gap "
        f"{means.tnr_gap:.3f}, accuracy {means.accuracy:.3f} ({means.lost:.2f} points lost), "
        f"{means.refused:.0f} of {n_splits} splits refused"
    )
    return means, text


def check_adult(targets, most_gap, most_lost, **options):
    means, text = held_out(adult(), "sex", **options)
    names = ["parity_difference", *(["tpr_gap", "tnr_gap"] if "metric" in options else [])]
    met = means[names].max() <= most_gap and means.lost <= most_lost and not means.refused
    targets.check(f"Adult by sex, {options}: gap <= {most_gap}, lost <= {most_lost}", text, met)


def check_holds(targets, name, data, sensitive, max_gap, **options):
    means, text = held_out(data, sensitive, max_gap=max_gap, **options)
    limit = max_gap + means.chance
    title = f"{name}, max_gap={max_gap}: DP <= {limit:.3f}, the gap plus sampling error"
    targets.check(title, text, means.parity_difference <= limit)


def check_compas(targets):
    means, text = held_out(compas(), "race", max_gap=0.14)
    met = means.parity_difference <= 0.14 and means.accuracy >= 0.65 and not means.refused
    targets.check("COMPAS, max_gap=0.14: DP <= 0.14 at accuracy >= 0.65", text, met)
    check_holds(targets, "COMPAS", compas(), "race", 0.05)


def check_speed(targets):
    X, _, y, _ = split(*adult(), 0)
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(),
        sparse_threshold=0,
    )
    matrix, logistic = (
        encoder.fit_transform(X.drop(columns="sex")),
        LogisticRegression(max_iter=1000),
    )
    one_fit, _ = best_time(lambda: logistic.fit(matrix, y))
    remover, _ = best_time(lambda: SensitiveAttributeRemover("sex").fit(X, y))
    text = f"{remover:.3f} s against {one_fit:.3f} s"
    targets.check("Remover, against one logistic regression", text, remover <= one_fit)
    peer = ExponentiatedGradient(logistic, DemographicParity())
    theirs, _ = best_time(lambda: peer.fit(matrix, y, sensitive_features=X["sex"]), repeat=1)
    for options in {"max_gap": 0.04}, {"max_gap": 0.08, "metric": "worst"}:
        ours, _ = best_time(lambda o=options: TunedDebiaser("sex", **o).fit(X, y), repeat=1)
        text = f"{ours:.1f} s against {theirs:.1f} s"
        targets.check(f"Search {options}, against ExponentiatedGradient", text, ours <= theirs)


BOOSTED = HistGradientBoostingClassifier(max_iter=50, random_state=0)
PARTS = {
    "parity": lambda t: check_adult(t, 0.045, 1.6, max_gap=0.04),
    "tight": lambda t: check_adult(t, 0.025, 2.3, max_gap=0.015),
    "worst": lambda t: check_adult(t, 0.085, 4, max_gap=0.08, metric="worst"),
    "compas": check_compas,
    "bank": lambda t: check_holds(t, "Bank by age", bank(), "age", 0.05, n_splits=5),
    "race": lambda t: check_holds(t, "Adult by race", adult(), "race", 0.08, n_splits=5),
    "boosted": lambda t: check_holds(
        t, "Adult by sex, boosted", adult(), "sex", 0.04, n_splits=3, estimator=BOOSTED
    ),
    "speed": check_speed,
}

if __name__ == "__main__":
    targets = Targets()
    for part in sys.argv[1:] or PARTS:
        PARTS[part](targets)
    targets.finish()
