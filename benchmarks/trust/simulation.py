"""Draw batches of a known true value, and count the verdicts that they get."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import Counts, MemoryTable
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.verdicts import Rule

POSITIONS = (0, 0.5, 0.9, 1, 1.1, 2)
"""True values, as multiples of the threshold's distance from equality."""
_WEIGHTS, _WEIGHT_CHANCES = np.array([0.4, 1.0, 2.5, 6.0]), np.array([0.3, 0.45, 0.2, 0.05])


@dataclass(frozen=True)
class Scenario:
    name: str
    threshold: float
    measure: Callable
    """Takes a generator and a `Cell`, draws a batch, and returns the measure's result."""
    equal: float = 0.0
    metric: str | None = None
    cost: int = 1
    """A slow scenario draws this many times fewer batches."""
    most_rows: int = 10**9
    """In a group. Where more are said to be needed, that figure is not tried."""


@dataclass(frozen=True)
class Cell:
    scenario: Scenario
    position: float
    n_rows: int
    """In each group."""
    n_groups: int = 2
    is_weighted: bool = False

    @property
    def truth(self):
        equal = self.scenario.equal
        return equal + self.position * (self.scenario.threshold - equal)

    def __str__(self):
        shape = f"{self.n_groups} x {self.n_rows:,} rows{', weighted' * self.is_weighted}"
        return f"{self.scenario.name} at {self.position:g}, {shape}"


def simulate(cell, n_batches, seed=0, tries_rows_needed=False):
    """Counts of each outcome; of `proven` failures; and of the figures `tried` and `decided`."""
    rng, tally = np.random.default_rng([crc32(str(cell).encode()), seed]), Counter()
    threshold = cell.scenario.threshold
    for _ in range(n_batches):
        try:
            evidence = cell.scenario.measure(rng, cell).evidence(cell.scenario.metric)
            verdict = Rule(threshold).judge(evidence)
        except DataError:
            tally["unchecked"] += 1
            continue
        tally[verdict.outcome] += 1
        if verdict.outcome == "fail":
            strict = Rule(threshold, fail_when="proven")
            tally["proven"] += bool(strict.assess(evidence).fails.any())
        if tries_rows_needed and verdict.rows_needed:
            larger = replace(cell, n_rows=verdict.rows_needed // cell.n_groups)
            if larger.n_rows <= cell.scenario.most_rows:
                tally["tried"] += 1
                tally["decided"] += not simulate(larger, 1, rng.integers(2**31))["inconclusive"]
    return tally


def counted_table(rng, cell, kinds, chances):
    """A batch as its counts, at the same small cost for any number of rows.

    `kinds` is a frame of the kinds of row, and `chances` has each group's chance of each kind.
    The group column is `group`. Uneven weights are independent of the rows.
    """
    weights, weight_chances = (_WEIGHTS, _WEIGHT_CHANCES) if cell.is_weighted else ([1.0], [1.0])
    joint = np.multiply.outer(chances, weight_chances)
    sizes = np.broadcast_to(cell.n_rows, len(chances))
    drawn = rng.multinomial(sizes, joint.reshape(len(chances), -1)).reshape(joint.shape)
    group, kind = np.nonzero(drawn.sum(axis=2))
    sums = [drawn[group, kind] @ np.power(weights, k) for k in range(3)]
    columns = {"group": group} | {name: values.to_numpy()[kind] for name, values in kinds.items()}
    readers = {name: partial(Column, name, pd.Series(x)) for name, x in columns.items()}
    counts = Counts(*sums) if cell.is_weighted else Counts.of_rows(sums[0])
    return MemoryTable(readers, len(group), counts)


def row_weights(rng, cell, n_rows):
    """The same uneven weights, for a batch that is drawn row by row."""
    return rng.choice(_WEIGHTS, n_rows, p=_WEIGHT_CHANCES) if cell.is_weighted else None


def one_group_apart(cell, usual, lean, distance):
    """Each group's chances: the first leans until `distance` from the others is the truth."""
    usual = np.asarray(usual, float)

    def leaning(tilt):
        chances = usual * np.exp(tilt * np.asarray(lean))
        return chances / chances.sum()

    tilt = cell.position and brentq(lambda x: distance(leaning(x), usual) - cell.truth, 0, 30)
    return np.array([leaning(tilt), *[usual] * (cell.n_groups - 1)])
