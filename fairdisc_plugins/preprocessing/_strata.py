"""The rows by group and true outcome, and the rates of a classifier among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio

GAPS = ("demographic_parity", "tpr_gap", "tnr_gap")
AMONG = np.array([[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]])
"""Rates x true outcomes: whom each rate is taken over."""


@dataclass(frozen=True, eq=False)
class Strata:
    """A rate is a share of favourable predictions, among all rows or those of one outcome."""

    cell: Ints
    """For each row, twice its group, plus one if its outcome is favourable."""
    weights: Floats
    is_excluded: Flags
    """For each group, whether the user left it out of every gap."""
    min_rows: int

    @classmethod
    def of(cls, group: Ints, truth: Flags, weights: Floats, excluded: Flags, min_rows: int) -> Self:
        return cls(group.astype(np.intp) * 2 + truth, weights, excluded, min_rows)

    @property
    def n_groups(self) -> int:
        return len(self.is_excluded)

    @cached_property
    def truth(self) -> Flags:
        return np.asarray(self.cell % 2 == 1)

    @cached_property
    def favorable_share(self) -> float:
        return float(np.average(self.truth, weights=self.weights))

    def totals(self, values: Floats) -> Floats:
        """Rates x groups: the sum of `values` over the rows that each rate is taken over."""
        sums = np.bincount(self.cell, values, 2 * self.n_groups)
        return np.asarray(AMONG @ sums.reshape(-1, 2).T)

    @cached_property
    def sizes(self) -> Floats:
        return self.totals(self.weights)

    @cached_property
    def effective(self) -> Floats:
        return ratio(self.sizes**2, self.totals(self.weights**2))

    @cached_property
    def is_judged(self) -> Flags:
        """A rate over a handful of rows is noise, and tuning to it would help nobody."""
        return (self.totals(np.ones(len(self.cell))) >= self.min_rows) & ~self.is_excluded

    def rates(self, selected: Floats | Flags) -> Floats:
        """Rates x groups, and zero where there are no rows."""
        return np.asarray(ratio(self.totals(self.weights * selected), self.sizes).clip(0, 1))

    def overall(self, rates: Floats) -> Floats:
        """The selection rate, TPR and FPR of all the groups together."""
        return ratio((rates * self.sizes).sum(axis=1), self.sizes.sum(axis=1))

    def scores(self, rates: Floats) -> dict[str, float]:
        """The accuracy, and each rate's largest gap; NaN where under two groups are judged."""
        _, tpr, fpr = self.overall(rates)
        gaps = (
            float(np.ptp(row[judged])) if judged.sum() > 1 else np.nan
            for row, judged in zip(rates, self.is_judged, strict=True)
        )
        accuracy = self.favorable_share * tpr + (1 - self.favorable_share) * (1 - fpr)
        return {"accuracy": float(accuracy), **dict(zip(GAPS, gaps, strict=True))}

    def shuffled_places(self, seed: int) -> Ints:
        """Each row's place in a shuffle that keeps each cell together, to be dealt out in turn."""
        shuffled = np.random.default_rng(seed).permutation(len(self.cell))
        cells = self.truth * 2 * self.n_groups + self.cell
        return np.argsort(shuffled[np.argsort(cells[shuffled], kind="stable")])
