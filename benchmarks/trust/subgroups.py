"""Scenarios for the subgroup gate. One subgroup has the true ratio, and everyone else the usual
rate, so no other subgroup's ratio is lower. Each is large enough for a pass to cover it."""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks.trust.simulation import Scenario, counted_table
from fairdisc_plugins import find_subgroups


def hidden(rate, n_conditions, min_share):
    """Column `d` plays no part, and makes many small subgroups."""
    kinds = pd.DataFrame(product("xy", "uv", "pqrst", [0, 1]), columns=["b", "c", "d", "y"])
    is_inside = (kinds[["b", "c"]] == ["x", "u"]).iloc[:, : n_conditions - 1].all(axis=1)

    def measure(rng, cell):
        rates = np.full((cell.n_groups, len(kinds)), rate)
        rates[0, is_inside] *= cell.truth
        chances = np.where(kinds["y"], rates, 1 - rates) / (len(kinds) / 2)
        table = counted_table(rng, cell, kinds, chances)
        return find_subgroups(table, columns=["group", *"bcd"], target="y", min_share=min_share)

    name = f"subgroups, {n_conditions}-way, rate {rate:.0%}"
    return Scenario(name, 0.8, measure, equal=1.0, cost=2)


SCENARIOS = [
    hidden(0.3, 1, 0.05),
    hidden(0.3, 2, 0.05),
    hidden(0.05, 2, 0.05),
    hidden(0.9, 3, 0.02),
]
