"""Two groups' rates side by side, over all their rows or within strata."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.distances import pair_batches
from fairdisc_plugins.stats.label_metrics import by_outcome_in_memory, stratified_p_values
from fairdisc_plugins.stats.rates import RateFunction, rate_bounds, rates_of
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts


def matching_factors(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """From weights by pairs x strata x (no, yes), the factors that give each stratum Mantel and
    Haenszel's weight, n_a n_b / (n_a + n_b), in both groups."""
    n_a, n_b = a.sum(axis=2, keepdims=True), b.sum(axis=2, keepdims=True)
    return ratio(n_b, n_a + n_b), ratio(n_a, n_a + n_b)


def matched_rates(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Each side's rate from its weights, which are by stratum if they have three axes."""
    if a.ndim > 2:
        a, b = ((x * k).sum(axis=1) for x, k in zip((a, b), matching_factors(a, b), strict=True))
    return ratio(a[:, 1], a.sum(axis=1)), ratio(b[:, 1], b.sum(axis=1))


@dataclass(frozen=True, eq=False)
class RatePairs:
    counts: Counts
    """Groups x (no, yes), or groups x strata x (no, yes)."""
    first: Ints
    second: Ints

    def __getitem__(self, chosen: Flags) -> RatePairs:
        return RatePairs(self.counts, self.first[chosen], self.second[chosen])

    @property
    def has_strata(self) -> bool:
        return self.counts.rows.ndim > 2

    @cached_property
    def rates(self) -> Floats:
        """Sides x pairs. Both are NaN if the two groups have hardly a stratum in common."""
        counts, places = self._sides
        rates = rates_of(counts)[places]
        return np.where(self.matched_rows.min(axis=0) >= self._fewest_rows, rates, np.nan)

    @property
    def matched_rows(self) -> Floats:
        """Sides x pairs: the rows in strata that both groups are in."""
        counts, places = self._sides
        return np.asarray(counts.rows.sum(axis=1)[places])

    @property
    def unmatched_rows(self) -> Floats:
        rows = self.counts.rows.reshape(len(self.counts.rows), -1).sum(axis=1)
        return np.asarray(rows[np.array([self.first, self.second])] - self.matched_rows)

    def bounds(self, function: RateFunction, chosen: Ints, levels: Floats) -> tuple[Floats, Floats]:
        counts, places = self._sides
        return rate_bounds(function, counts, places[0, chosen], places[1, chosen], levels)

    def p_values(self, chosen: Ints) -> Floats:
        test = stratified_p_values if self.has_strata else lambda a, b: Contrast(a, b).p_values()
        batches = pair_batches(self.first[chosen], self.second[chosen], self.counts.rows[0].size)
        return np.concatenate([[], *(test(self.counts[a], self.counts[b]) for a, b in batches)])

    @property
    def _fewest_rows(self) -> float:
        return MIN_NAMED_ROWS if self.has_strata else 0

    @cached_property
    def _sides(self) -> tuple[Counts, Ints]:
        """Counts by (no, yes), and the place among them of each side of each pair."""
        if not self.has_strata:
            return self.counts, np.array([self.first, self.second])
        sums, strata = np.zeros((3, 2, len(self.first), 2)), by_outcome_in_memory(self.counts)
        places = np.arange(len(self.first))
        for k, _ in pair_batches(places, places, strata.rows[0].size):
            sides = strata[self.first[k]], strata[self.second[k]]
            factors = matching_factors(*(x.weight for x in sides))
            for side, (own, factor) in enumerate(zip(sides, factors, strict=True)):
                terms = (
                    (own.rows, np.sign(factor)),
                    (own.weight, factor),
                    (own.weight_sq, factor**2),
                )
                sums[:, side, k] = [np.einsum("ijk,ij->ik", x, by[..., 0]) for x, by in terms]
        return Counts(*sums.reshape(3, -1, 2)), np.arange(2 * len(self.first)).reshape(2, -1)
