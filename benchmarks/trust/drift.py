"""Scenarios for the drift gate. Each batch gets a fresh baseline, so that its noise counts too."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import wasserstein_distance

from benchmarks.trust.discrepancy import (
    CLASS_LEAN,
    CLASS_SHARES,
    DISTANCES,
    four_classes,
    scaled_cosine,
)
from benchmarks.trust.simulation import Scenario, counted_table, one_group_apart
from fairdisc_plugins import Baseline, LatentClassModel, discrepancy_drift

OWN_GAPS = (0, 1.5)
"""The baseline's true discrepancy, in thresholds."""
LEVELS = {
    "a common flag": ([0.6, 0.4], [0, 1]),
    "a rare flag": ([0.98, 0.02], [0, 1]),
    "twelve levels": (np.arange(12, 0, -1) / 78, [1, -1] * 6),
}


def drift(rng, cell, own_gap, size, kinds, shape, **options):
    """`shape` is what `one_group_apart` takes, and the baseline has `size` times the rows."""
    past = replace(cell, position=own_gap, n_rows=max(round(size * cell.n_rows), 40))
    old = counted_table(rng, past, kinds, one_group_apart(past, *shape))
    chances = one_group_apart(replace(cell, position=own_gap + cell.position), *shape)
    baseline = Baseline.fit(old, groups="group", **options)
    return discrepancy_drift(counted_table(rng, cell, kinds, chances), baseline=baseline)


def named(subject, own_gap, size):
    return f"drift {subject}, from a gap of {own_gap:g} in {size:g} times the rows"


@cache
def one_class(name):
    usual = np.array(LEVELS[name][0])
    rows = np.repeat(range(len(usual)), (1000 * usual).astype(int))
    return LatentClassModel(1).fit(pd.DataFrame({"x": rows}))


def indicator(name, own_gap, size=1):
    def measure(rng, cell):
        usual, lean = LEVELS[name]
        kinds, shape = pd.DataFrame({"x": range(len(usual))}), (usual, lean, scaled_cosine)
        return drift(rng, cell, own_gap, size, kinds, shape, model=one_class(name))

    return Scenario(named(f"on {name}", own_gap, size), 0.1, measure, cost=2)


def classes(name, own_gap, size=1):
    def measure(rng, cell):
        kinds, model = four_classes()
        places = np.argsort(model.fitted_.mixture.main_axis_order())
        apart = DISTANCES[name][1] or (lambda p, q: wasserstein_distance(places, places, p, q))
        options = {"model": model, "distance": name, "per_indicator": False}
        return drift(rng, cell, own_gap, size, kinds, (CLASS_SHARES, CLASS_LEAN, apart), **options)

    subject = f"over classes, {name}"
    return Scenario(named(subject, own_gap, size), DISTANCES[name][0], measure, cost=3)


SCENARIOS = [
    *(indicator(name, own_gap) for name in LEVELS for own_gap in OWN_GAPS),
    *(classes(name, own_gap) for name in DISTANCES for own_gap in OWN_GAPS),
    *(indicator("twelve levels", own_gap, size) for own_gap in OWN_GAPS for size in (0.1, 10)),
    *(classes("manhattan", own_gap, size) for own_gap in OWN_GAPS for size in (0.1, 10)),
]
