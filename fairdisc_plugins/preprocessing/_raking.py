"""Raking: weights under which every group has the same shares on several margins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, shares_of
from fairdisc_plugins.tables import number_combinations, one_row_of_each

_SWEEPS, _LAST_STEPS, _TOLERANCE = 100, 50, 1e-4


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


@dataclass(frozen=True, eq=False)
class Raking:
    """A row's weight is the product of one factor for each margin, held within the cap."""

    log_factors: list[Floats]
    """For each margin, groups x levels."""
    cap: float

    @classmethod
    def fit(
        cls,
        group: Ints,
        margins: Sequence[tuple[Ints, int]],
        base: Floats,
        sets_target: Flags,
        cap: float,
    ) -> Self:
        """Each margin is the rows' levels and how many there can be. The first has the last word.

        The target is the pooled shares of the groups in `sets_target`, taken afresh at each step:
        where the cap stops one group from reaching a share, the others come down to meet it.
        """
        n_groups = len(sets_target)
        cell = number_combinations([(group, n_groups), *margins], len(group))
        member = one_row_of_each(cell)
        mass = np.bincount(cell, base)
        totals = np.bincount(group, base, n_groups)
        places = [group[member] * size + levels[member] for levels, size in margins]
        raking = cls([np.zeros((n_groups, size)) for _, size in margins], cap)
        logs = np.zeros(len(mass))

        def adjust(j: int) -> float:
            factors = raking.log_factors[j]
            sums = np.bincount(places[j], mass * raking._bounded(logs), factors.size)
            now = sums.reshape(factors.shape) + 0.0
            pooled = _pooled_shares(now[sets_target])
            pooled = np.where(pooled > 0, pooled, now.sum(axis=0) / totals.sum())
            wanted = shares_of(pooled * (now > 0)) * totals[:, None]
            step = np.log(ratio(wanted, now, 1.0))
            factors += step
            np.add(logs, step.ravel()[places[j]], out=logs)
            return float(ratio(np.abs(wanted - now), totals[:, None]).max())

        for _ in range(_SWEEPS):
            if max([adjust(j) for j in reversed(range(len(margins)))]) < _TOLERANCE:
                break
        for _ in range(_LAST_STEPS):
            if adjust(0) < 1e-9:
                break
        return raking

    def factors(self, group: Ints, margins: Sequence[Ints]) -> Floats:
        logs = np.zeros(len(group))
        for log_factor, levels in zip(self.log_factors, margins, strict=True):
            logs += log_factor[group, levels]
        return self._bounded(logs)

    def _bounded(self, logs: Floats) -> Floats:
        # A small weight harms the effective size far less than a large one, so it has more room.
        bound = np.log(self.cap)
        return np.asarray(np.minimum(np.exp(np.clip(logs, -2 * bound, bound)), self.cap))
