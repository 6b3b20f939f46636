"""Compare the rows of a groups x levels table, two at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins.stats import distances
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.noise import GEOMETRIES, Geometry, Noise, length_bounds, less_noise
from fairdisc_plugins.tables import Counts


@dataclass(frozen=True, eq=False)
class PairwiseTable:
    """Groups x levels, and the distance by which its rows are compared."""

    counts: Counts
    measure: distances.Measure
    smoothing: float = 0.0
    """Rows added to every level, for a distance that a share of zero would make infinite."""

    @cached_property
    def shares(self) -> Floats:
        if not self.smoothing:
            return self.counts.shares
        sizes = self.counts.sum(axis=1).effective[:, None]
        return shares_of(self.counts.shares * sizes + self.smoothing)

    def values(self, first: Ints, second: Ints) -> Floats:
        batches = distances.pair_batches(first, second, self.shares.shape[1])
        return _joined([self.measure(self.shares[i], self.shares[j]) for i, j in batches])

    def p_values(self, first: Ints, second: Ints) -> Floats:
        """Not adjusted. Each pair is judged against its own noise alone."""
        batches = distances.pair_batches(first, second, self.shares.shape[1])
        return _joined([Contrast(self.counts[i], self.counts[j]).p_values() for i, j in batches])

    def bounds(
        self, values: Floats, first: Ints, second: Ints, levels: Floats, refit: float = 0.0
    ) -> tuple[Floats, Floats]:
        """Bounds on the true distance of pairs that have these `values`. `refit` is a further
        standard error of the length, as a share of it, for levels that were themselves fitted."""
        length, noise = self.length(values), self.noise(first, second)
        noise = noise._replace(variance=noise.variance + refit**2 * (length**2 + noise.variance))
        ends = length_bounds(length, noise, levels, is_euclidean=self._geometry.is_euclidean)
        low, high = map(self.distance, ends)
        return low, np.minimum(high, np.maximum(self._farthest, values))

    def less_noise(self, values: Floats, first: Ints, second: Ints) -> Floats:
        """The distances without what noise adds to them on average."""
        return self.distance(less_noise(self.length(values), self.noise(first, second).floor))

    def noise(self, first: Ints, second: Ints) -> Noise:
        variance, floor = (part[first] + part[second] for part in self._group_noise)
        if self.measure is distances.larger_kullback_leibler:
            variance = variance * self._skew(first, second)
        return Noise(variance, floor)

    def length(self, values: Floats) -> Floats:
        """The scale on which a distance's noise hardly depends on its size."""
        if self.measure is distances.scaled_cosine:
            values = values / (2 - values)
        return np.sqrt(values) if self._geometry.is_squared else values

    def distance(self, length: Floats) -> Floats:
        values = length**2 if self._geometry.is_squared else length
        return 2 * values / (1 + values) if self.measure is distances.scaled_cosine else values

    @property
    def _geometry(self) -> Geometry:
        return GEOMETRIES[self.measure]

    @cached_property
    def _group_noise(self) -> Noise:
        return self._geometry.noise(self.counts)

    @cached_property
    def _farthest(self) -> float:
        return float(self.measure(*np.eye(self.shares.shape[1])[[0, -1]]))

    def _skew(self, first: Ints, second: Ints) -> Floats:
        """KL's noise grows as χ² / 2KL where one group all but lacks a level of the other's. The
        smaller share of each level is taken a standard error lower, as it may truly be."""
        sizes, found = self.counts.sum(axis=1).effective[:, None] + 1, []
        for i, j in distances.pair_batches(first, second, self.shares.shape[1]):
            p, q = self.shares[i], self.shares[j]
            lower_p, lower_q = (
                x / (1 + 1 / np.sqrt(x * n)) for x, n in ((p, sizes[i]), (q, sizes[j]))
            )
            p, q = shares_of(np.where(p < q, lower_p, p)), shares_of(np.where(q < p, lower_q, q))
            chi_squared = ((p - q) ** 2 / np.minimum(p, q)).sum(axis=1)
            found.append(ratio(chi_squared, 2 * self.measure(p, q), 1.0))
        return np.maximum(_joined(found), 1.0)


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate([np.empty(0), *parts])
