"""Raking: weights that bring several margins to their aims, by taking each in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, shares_of
from fairdisc_plugins.tables import number_combinations, one_row_of_each

_SWEEPS, _LAST_STEPS, _TOLERANCE = 100, 50, 1e-4
_KNEE = 0.25


@dataclass(frozen=True, eq=False)
class Margin:
    """A table of the rows' weights, whose first axis is the groups, and what it should hold."""

    places: Ints
    """Each row's place in the flattened table, or -1 if it has none."""
    shape: tuple[int, ...]
    base: Floats
    """The rows' weights before raking."""
    aim: Callable[[Floats, Floats], Floats]
    """The table as it should be, from the table as it is and how easily each entry moves."""


@dataclass(frozen=True, eq=False)
class Raking:
    """Each margin gives a row one term. Its factor is the exponential of their sum, within the cap.

    With `is_sparing`, the aims are limits, which leave alone a table that is near enough. A margin
    then takes back its terms before each step, so that it pulls no further than the others leave
    it to. The factor is one plus the sum, which keeps the most effective rows, and only bends near
    zero to stay positive.
    """

    terms: list[Floats]
    """For each margin, its flattened table, and then a zero for the rows that have no place."""
    cap: float
    is_sparing: bool

    @classmethod
    def fit(
        cls,
        margins: Sequence[Margin],
        cap: float,
        *,
        is_sparing: bool = False,
        sweeps: int = _SWEEPS,
    ) -> Self:
        """The first margin has the last word."""
        sizes = [int(np.prod(margin.shape)) for margin in margins]
        coded = [(margin.places, size + 1) for margin, size in zip(margins, sizes, strict=True)]
        cell = number_combinations(coded, len(margins[0].places))
        member = one_row_of_each(cell)
        inside = [np.flatnonzero(margin.places[member] >= 0) for margin in margins]
        places = [x.places[member[k]].astype(np.intp) for x, k in zip(margins, inside, strict=True)]
        masses = [np.bincount(cell, x.base)[k] for x, k in zip(margins, inside, strict=True)]
        raking = cls([np.zeros(size + 1) for size in sizes], cap, is_sparing)
        sums = np.zeros(len(member))

        def adjust(j: int) -> float:
            terms, place, shape = raking.terms[j][:-1], places[j], margins[j].shape
            factors = raking._factors(sums[inside[j]])
            start = ease = now = np.bincount(place, masses[j] * factors, sizes[j]) + 0.0
            if is_sparing:
                ease = (
                    np.bincount(place, masses[j] * np.minimum(factors / _KNEE, 1), sizes[j]) + 0.0
                )
                start = np.maximum(now - ease * terms, now / cap**2)
            wanted = margins[j].aim(start.reshape(shape), ease.reshape(shape)).ravel()
            step = ratio(wanted - now, ease) if is_sparing else np.log(ratio(wanted, now, 1.0))
            terms += step
            sums[inside[j]] += step[place]
            moved, totals = (x.reshape(shape[0], -1) for x in (np.abs(wanted - now), now))
            return float(ratio(moved.max(axis=1), totals.sum(axis=1)).max())

        for _ in range(sweeps):
            if max([adjust(j) for j in reversed(range(len(margins)))]) < _TOLERANCE:
                break
        for _ in range(_LAST_STEPS):
            if adjust(0) < 1e-9:
                break
        return raking

    def factors(self, places: Sequence[Ints]) -> Floats:
        """For rows with these places in each margin."""
        sums = np.zeros(len(places[0]))
        for terms, own in zip(self.terms, places, strict=True):
            sums += terms[own]
        return self._factors(sums)

    def _factors(self, sums: Floats) -> Floats:
        if self.is_sparing:
            factors = 1 + sums
            low = np.flatnonzero(factors < _KNEE)
            factors[low] = _KNEE * np.exp(factors[low] / _KNEE - 1)
        else:
            factors = np.exp(np.minimum(sums, np.log(self.cap) + 1))
        # A small weight harms the effective size far less than a large one, so it has more room.
        return np.clip(factors, self.cap**-2, self.cap)


def equal_shares(now: Floats, _: Floats, totals: Floats, sets_target: Flags) -> Floats:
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
