"""Scenarios for the discrepancy gate: on one indicator, over frozen classes, and refitted."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial import distance
from scipy.stats import wasserstein_distance

from benchmarks.trust.outcomes import LABEL_DISTANCES
from benchmarks.trust.simulation import Scenario, counted_table, one_group_apart
from fairdisc_plugins import LatentClassModel, group_discrepancy

CLASS_SHARES, CLASS_LEAN = np.array([0.5, 0.3, 0.15, 0.05]), [-1, 0, 0, 1]
DISTANCES = {
    "cosine": (0.1, distance.cosine),
    "euclidean": (0.15, distance.euclidean),
    "manhattan": (0.2, distance.cityblock),
    "kl": (0.1, LABEL_DISTANCES["KL"]),
    "jensen_shannon": (0.02, LABEL_DISTANCES["JS"]),
    "earth_movers": (0.3, None),
}


def scaled_cosine(p, q):
    return distance.cosine(p / np.sqrt(p + q), q / np.sqrt(p + q))


@cache
def one_class(shares):
    rows = np.repeat(range(len(shares)), np.multiply(shares, 5000).astype(int))
    return LatentClassModel(1).fit(pd.DataFrame({"x": rows}))


def indicator(name, usual, lean):
    def measure(rng, cell):
        chances = one_group_apart(cell, usual, lean, scaled_cosine)
        table = counted_table(rng, cell, pd.DataFrame({"x": range(len(usual))}), chances)
        return group_discrepancy(table, groups="group", model=one_class(tuple(usual)))

    return Scenario(f"discrepancy on {name}", 0.1, measure)


@cache
def four_classes():
    """Each class is one kind of row, and the model's classes run from the largest."""
    kinds = pd.DataFrame({name: range(4) for name in "abc"})
    rows = kinds.loc[np.repeat(range(4), (CLASS_SHARES * 1000).astype(int))]
    return kinds, LatentClassModel(4).fit(rows)


def frozen_classes(name):
    def measure(rng, cell):
        kinds, model = four_classes()
        places = np.argsort(model.fitted_.mixture.main_axis_order())
        apart = DISTANCES[name][1] or (lambda p, q: wasserstein_distance(places, places, p, q))
        table = counted_table(
            rng, cell, kinds, one_group_apart(cell, CLASS_SHARES, CLASS_LEAN, apart)
        )
        return group_discrepancy(
            table, groups="group", model=model, distance=name, per_indicator=False
        )

    return Scenario(f"discrepancy over frozen classes, {name}", DISTANCES[name][0], measure)


@cache
def noisy_kinds():
    """Every row of five three-way items, and its chance in each of three classes."""
    kinds = pd.DataFrame(product(range(3), repeat=5)).add_prefix("q")
    return kinds, np.array([np.where(kinds == k, 0.7, 0.15).prod(axis=1) for k in range(3)])


def refitted_classes(rng, cell):
    """The truth is the discrepancy over the classes that all the population would give."""
    kinds, by_class = noisy_kinds()

    def apart(p, q):
        shares = (p + q * (cell.n_groups - 1))[:, None]
        assigned = np.eye(3)[(shares * by_class).argmax(axis=0)]
        return distance.cosine(p @ by_class @ assigned, q @ by_class @ assigned)

    chances = one_group_apart(cell, [0.45, 0.33, 0.22], [-1, 0, 1], apart) @ by_class
    model = LatentClassModel(component_range=(2, 5), n_init=4, n_jobs=1)
    table = counted_table(rng, cell, kinds, chances)
    return group_discrepancy(table, groups="group", model=model, per_indicator=False)


SCENARIOS = [
    indicator("a common flag", [0.6, 0.4], [0, 1]),
    indicator("a rare flag", [0.98, 0.02], [0, 1]),
    indicator("twelve levels", np.arange(12, 0, -1) / 78, [1, -1] * 6),
    *(replace(frozen_classes(name), cost=2) for name in DISTANCES),
    Scenario("discrepancy over refitted classes", 0.1, refitted_classes, cost=10),
]
