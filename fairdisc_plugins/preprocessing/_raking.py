"""Raking: weights that bring several margins to their aims, by taking each in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, shares_of
from fairdisc_plugins.tables import number_combinations, one_row_of_each

_SWEEPS, _LAST_STEPS, _TOLERANCE = 100, 50, 1e-4


@dataclass(frozen=True, eq=False)
class Margin:
    """A table of the rows' weights, whose first axis is the groups, and what it should hold."""

    places: Ints
    """Each row's place in the flattened table, or -1 if it has none."""
    shape: tuple[int, ...]
    base: Floats
    """The rows' weights before raking."""
    aim: Callable[[Floats], Floats]
    """From the table as it is, the table as it should be."""
    is_limit: bool = False
    """Whether the aim leaves a table alone that is near enough. Such a margin lets go of its own
    factors before each step, so that it pulls no further than the others leave it to."""


@dataclass(frozen=True, eq=False)
class Raking:
    """A row's weight is the product of one factor for each margin, held within the cap."""

    log_factors: list[Floats]
    """For each margin, its flattened table, and then a zero for the rows that have no place."""
    cap: float

    @classmethod
    def fit(cls, margins: Sequence[Margin], cap: float, sweeps: int = _SWEEPS) -> Self:
        """The first margin has the last word."""
        sizes = [int(np.prod(margin.shape)) for margin in margins]
        coded = [(margin.places, size + 1) for margin, size in zip(margins, sizes, strict=True)]
        cell = number_combinations(coded, len(margins[0].places))
        member = one_row_of_each(cell)
        inside = [np.flatnonzero(margin.places[member] >= 0) for margin in margins]
        places = [x.places[member[k]].astype(np.intp) for x, k in zip(margins, inside, strict=True)]
        masses = [np.bincount(cell, x.base)[k] for x, k in zip(margins, inside, strict=True)]
        raking = cls([np.zeros(size + 1) for size in sizes], cap)
        logs = np.zeros(len(member))

        def adjust(j: int) -> float:
            margin, factors, own = margins[j], raking.log_factors[j][:-1], logs[inside[j]]
            if margin.is_limit:
                own -= factors[places[j]]
            now = np.bincount(places[j], masses[j] * raking._bounded(own), sizes[j]) + 0.0
            step = np.log(ratio(margin.aim(now.reshape(margin.shape)).ravel(), now, 1.0))
            logs[inside[j]] = own + step[places[j]]
            change = step - factors * margin.is_limit
            factors += change
            moved = np.abs(now * np.expm1(change)).reshape(margin.shape[0], -1)
            return float(ratio(moved.max(axis=1), now.reshape(moved.shape).sum(axis=1)).max())

        for _ in range(sweeps):
            if max([adjust(j) for j in reversed(range(len(margins)))]) < _TOLERANCE:
                break
        for _ in range(_LAST_STEPS):
            if adjust(0) < 1e-9:
                break
        return raking

    def factors(self, places: Sequence[Ints]) -> Floats:
        """For rows with these places in each margin."""
        logs = np.zeros(len(places[0]))
        for log_factors, own in zip(self.log_factors, places, strict=True):
            logs += log_factors[own]
        return self._bounded(logs)

    def _bounded(self, logs: Floats) -> Floats:
        # A small weight harms the effective size far less than a large one, so it has more room.
        bound = np.log(self.cap)
        return np.asarray(np.minimum(np.exp(np.clip(logs, -2 * bound, bound)), self.cap))


def equal_shares(now: Floats, totals: Floats, sets_target: Flags) -> Floats:
    """An aim for groups x levels: each group has its total, and the pooled shares of the groups in
    `sets_target`. Those are taken afresh at each step, so where the cap stops one group from
    reaching a share, the others come down to meet it."""
    pooled = _pooled_shares(now[sets_target])
    pooled = np.where(pooled > 0, pooled, now.sum(axis=0) / totals.sum())
    return shares_of(pooled * (now > 0)) * totals[:, None]


def effective_rows(weights: Floats) -> float:
    """Kish's (Σw)² / Σw²."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def _pooled_shares(amounts: Floats) -> Floats:
    """From groups x levels. A group has no say in a level that it lacks, or the level would be
    weighed away; that makes this the fit of quasi-independence."""
    has, pooled = amounts > 0, shares_of(amounts.sum(axis=0))
    for _ in range(0 if has[:, pooled > 0].all() else _LAST_STEPS):
        last, reach = pooled, ratio(amounts.sum(axis=1), has @ pooled)
        pooled = shares_of(ratio(amounts.sum(axis=0), reach @ has))
        if np.abs(pooled - last).max() < 1e-9:
            break
    return pooled
