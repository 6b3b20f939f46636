"""The data sets, models and splits that each part uses."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

from benchmarks.papers.common import compas_by_race, read
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.preprocessing import default_classifier


def adult():
    X = load_adult()
    return X, X.pop("income") == ">50K"


def compas():
    X, _ = compas_by_race()
    X = X.assign(race=X["race"] == "Caucasian")
    return X, X.pop("is_recid") == 0


def bank():
    """Without `duration`, which is known only once a call has ended."""
    X = read("surveys/bank-marketing.csv.gz", sep=";").drop(columns="duration")
    X = X.assign(age=X["age"].between(25, 59))
    return X, X.pop("y") == "yes"


TASKS = {
    "COMPAS": (compas, "race"),
    "Adult by sex": (adult, "sex"),
    "Bank by age": (bank, "age"),
    "Adult by race": (adult, "race"),
}
MODELS = {
    "linear": default_classifier(),
    "boosted": HistGradientBoostingClassifier(
        max_iter=20, max_leaf_nodes=15, learning_rate=0.3, early_stopping=False, random_state=0
    ),
}


@cache
def load(task):
    return TASKS[task][0]()


def split(task, seed):
    """The sensitive column, then training and held-out rows, then their labels."""
    X, y = load(task)
    return TASKS[task][1], *train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)


def held_out_scores(selected, y, groups):
    """`selected` is each row's chance of a favourable decision, so a random rule is not noisy."""
    rows = pd.DataFrame({"selected": np.asarray(selected, float), "y": y, "group": groups})

    def gap(part):
        return np.ptp(part.groupby("group")["selected"].mean())

    return {
        "accuracy": rows["selected"].where(rows["y"], 1 - rows["selected"]).mean(),
        "gap": gap(rows),
        "tpr_gap": gap(rows[rows["y"]]),
        "tnr_gap": gap(rows[~rows["y"]]),
        "selected": rows["selected"].mean(),
    }
