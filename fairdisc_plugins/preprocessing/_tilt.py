"""Tilted weights, which trade a little accuracy for closer rates between groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.stats.rates import rate_gap
from fairdisc_plugins.tables import Counts

RATES = ("demographic_parity", "tpr_gap", "tnr_gap")
_LARGEST_WEIGHT = 20.0
_AMONG = np.array([[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]])
"""Rates x true outcomes: whom each rate is taken over."""


@dataclass(frozen=True, eq=False)
class Strata:
    """The rows by group and true outcome. A rate is a share of favourable predictions."""

    cell: Ints
    """For each row, twice its group, plus one if its outcome is favourable."""
    base: Floats
    n_groups: int
    min_rows: int

    @classmethod
    def of(cls, group: Ints, truth: Flags, base: Floats, n_groups: int, min_rows: int) -> Self:
        return cls(group.astype(np.intp) * 2 + truth, base, n_groups, min_rows)

    @cached_property
    def truth(self) -> Flags:
        return np.asarray(self.cell % 2 == 1)

    def totals(self, values: Floats) -> Floats:
        """Rates x groups: the sum of `values` over the rows that each rate is taken over."""
        sums = np.bincount(self.cell, values, 2 * self.n_groups)
        return np.asarray(_AMONG @ sums.reshape(-1, 2).T)

    @cached_property
    def sizes(self) -> Floats:
        return self.totals(self.base)

    @cached_property
    def effective(self) -> Floats:
        return ratio(self.sizes**2, self.totals(self.base**2))

    @cached_property
    def is_judged(self) -> Flags:
        """A rate over a handful of rows is noise, and tuning to it would help nobody."""
        return self.totals(np.ones(len(self.cell))) >= self.min_rows

    def rates(self, predicted: Flags) -> Floats:
        return ratio(self.totals(self.base * predicted), self.sizes, np.nan)

    def scores(self, predicted: Flags) -> dict[str, float]:
        """The accuracy, and each rate's largest gap; NaN where under two groups are judged."""
        scores = {"accuracy": float(np.average(predicted == self.truth, weights=self.base))}
        sides = np.dstack([self.totals(self.base * side) for side in (~predicted, predicted)])
        for name, counts, judged in zip(RATES, sides, self.is_judged, strict=True):
            scores[name] = rate_gap(Counts.of_rows(counts[judged]))
        return scores

    def contrasts(self, tuned: Flags) -> Floats:
        """Cells x tuned rates: 1[group] / P(group) - 1, both among the rate's own rows."""
        rate, group = np.nonzero(tuned)
        shares = self.sizes / self.base.sum()
        own = (np.arange(self.n_groups)[:, None] == group) / shares[rate, group]
        by_group = own - 1 / shares.sum(axis=1)[rate]
        return np.asarray(by_group[:, None, :] * _AMONG[rate].T).reshape(-1, len(rate))


def tilted_weights(contrasts: Floats, multipliers: Floats) -> Floats:
    """w = max(0, 1 - (2y - 1) Σ λ_c contrast_c) for each cell.

    These are the error costs of the Lagrangian of "most accurate, given the rates". A positive λ
    makes the group's favourable rows count for less and its others for more, lowering its rate.
    """
    sign = np.tile([-1.0, 1.0], len(contrasts) // 2)
    return np.asarray(np.clip(1 - sign * (contrasts @ multipliers), 0.0, _LARGEST_WEIGHT))
