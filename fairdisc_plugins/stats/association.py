"""How strongly a column goes with a group, and bounds on that.

Cramér's V and a correlation are both lengths of a vector, so `stats.noise` bounds them.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of
from fairdisc_plugins.stats.contrast import Contrast, corrected_cramers_v
from fairdisc_plugins.stats.noise import Noise, length_bounds, less_noise
from fairdisc_plugins.tables import Counts, Moments


class Strength(NamedTuple):
    """Scores from 0 to 1, in arrays of one shape. With every part at zero, so are the bounds."""

    value: Floats
    length: Floats
    """The score before chance's part is taken off."""
    variance: Floats
    """Of the length, at most."""
    one_row: Floats
    """What one more row could add to the squared length, as a rare level may have drawn none."""
    most_floor: Floats
    least_floor: Floats
    """The mean squared length where the groups do not differ lies between these two."""
    lost: Floats
    """The share of a true squared score that goes with the floor, where levels have few rows."""

    def bounds(self, levels: Floats) -> tuple[Floats, Floats]:
        """Each misses the true score at most `levels` of the time."""
        noise = Noise(self.variance, self.most_floor)
        low, _ = length_bounds(self.length, noise, levels)
        _, high = length_bounds(np.sqrt(self.length**2 + self.one_row), noise, levels)
        signal = ratio(less_noise(high, self.least_floor), np.sqrt(1 - self.lost), np.inf)
        return np.minimum(low, self.value), np.clip(np.minimum(high, signal), self.value, 1.0)


class Association(Contrast):
    """A group and the rest, as comparisons x levels."""

    def __init__(self, own: Counts, rest: Counts, *, is_clustered: bool = False) -> None:
        super().__init__(own, rest)
        self._is_clustered = is_clustered

    def plain(self) -> Strength:
        """Bergsma's bias-corrected V."""
        share, n = self._share, self._plain_size
        terms = ratio((self._p - self._q) ** 2, share * self._p + (1 - share) * self._q)
        terms *= share * (1 - share)
        value = corrected_cramers_v(terms.sum(axis=1), np.array(2.0), self._n_levels, n)
        one_row = np.maximum(ratio(1 - share, self._n_p), ratio(share, self._n_q))[:, 0]
        quiet = self._at_least_noise
        return self._strength(
            value, terms, one_row, self._plain_floor, quiet._plain_floor, quiet._kept
        )

    def balanced(self) -> Strength:
        """V with the sides weighted equally: φ² = Σ (p - q)² / 2(p + q), less chance's part."""
        terms, floor = _balanced_term(self._p, self._q), self._balanced_floor
        square = terms.sum(axis=1) - floor
        value = np.sqrt(np.where(square > 1e-12, np.minimum(square, 1.0), 0.0))
        one_row = ratio(0.5, np.minimum(self._n_p, self._n_q))[:, 0]
        quiet = self._at_least_noise
        return self._strength(
            value, terms, one_row, floor, quiet._balanced_floor, quiet._kept_if_balanced
        )

    def _strength(
        self,
        value: Floats,
        terms: Floats,
        one_row: Floats,
        floor: Floats,
        quiet_floor: Floats,
        kept: Floats,
    ) -> Strength:
        square, heavy = terms.sum(axis=1), np.maximum(self._mean_heaviness, 1)
        variance = (ratio(0.25, self._n_p) + ratio(0.25, self._n_q))[:, 0]
        return Strength(
            value,
            np.sqrt(square),
            variance * np.maximum(ratio((terms * self._heaviness).sum(axis=1), square), 1),
            one_row * heavy,
            floor * heavy,
            quiet_floor * np.minimum(self._at_least_noise._mean_heaviness, 1),
            1 - ratio(kept.sum(axis=1), self._n_levels),
        )

    @property
    def _at_least_noise(self) -> Association:
        return self._unclustered if self._is_clustered else self

    @cached_property
    def _unclustered(self) -> Association:
        """A column that varies within a cluster has only the noise of independent rows."""
        return Association(
            *(Counts(s.rows, s.weight, s.weight * ratio(s.weight, s.rows)) for s in self._sides)
        )

    @cached_property
    def _share(self) -> Floats:
        return ratio(self._totals[0].weight, self._totals[0].weight + self._totals[1].weight)

    @cached_property
    def _plain_size(self) -> Floats:
        """Without weights, this is the number of rows."""
        balance = self._share * (1 - self._share)
        return ratio(self._n_p * self._n_q, (self._n_p + self._n_q) * balance)[:, 0].round(6)

    @property
    def _plain_floor(self) -> Floats:
        return ratio(np.maximum(self._n_levels - 1, 0), self._plain_size - 1)

    @cached_property
    def _balanced_floor(self) -> Floats:
        return self._by_chance(
            lambda a, m, n, total: _balanced_term(a / n, (m - a) / (total - n)),
            lambda m, n, total: (total - m) / (total - 1) * (1 / n + 1 / (total - n)) / 4,
        )

    @cached_property
    def _heaviness(self) -> Floats:
        """Each level's typical weight over that of all rows."""
        if all(side.weight is side.weight_sq for side in self._sides):
            return np.asarray((self._pooled > 0) + 0.0)
        squares = sum(
            side.weight_sq * ratio(total.weight, total.weight_sq) ** 2
            for side, total in zip(self._sides, self._totals, strict=True)
        )
        return ratio(squares, self._pooled)

    @cached_property
    def _mean_heaviness(self) -> Floats:
        rarity = (1 - shares_of(self._pooled)) * (self._pooled > 0)
        return ratio((rarity * self._heaviness).sum(axis=1), rarity.sum(axis=1), 1.0)

    @cached_property
    def _level_sizes(self) -> Floats:
        return ratio(self._pooled, self._heaviness)

    @cached_property
    def _kept(self) -> Floats:
        """The share of each level's signal that is left once its floor is off."""
        return np.maximum(1 - ratio(1.0, self._level_sizes, 1.0), 0)

    @property
    def _kept_if_balanced(self) -> Floats:
        """Less is left where a level expects few rows of a small side. The fraction follows the
        curvature of E[a / (a + λ)] in the mean of a Poisson count a, taken at λ."""
        n_p, n_q = self._n_p, self._n_q
        mean = self._level_sizes * np.minimum(n_p, n_q) / (np.abs(n_p - n_q) + 1)
        return np.asarray(self._kept * mean**2 / (mean**2 + mean / 4 + 0.3))


def _balanced_term(p: Floats, q: Floats) -> Floats:
    return ratio((p - q) ** 2, 2 * (p + q))


class Tails(NamedTuple):
    """What a column's extreme values do to the noise of a correlation."""

    kurtosis: float
    heaviness: float
    """The typical weight of the rows that make up the variance, over that of all rows."""

    @classmethod
    def of(cls, values: Floats, weights: Floats, rows: Floats) -> Self:
        """From the distinct values, with the weight and the rows of each."""
        if not (is_finite := np.isfinite(values)).all():
            values, weights, rows = values[is_finite], weights[is_finite], rows[is_finite]
        shares = shares_of(weights)
        squares = (values - shares @ values) ** 2
        if not 0 < (variance := shares @ squares) < 1e150:
            return cls(3.0, 1.0)
        parts, heaviness = shares * squares, 1.0
        if weights is not rows:
            each = ratio(shares, rows)
            heaviness = max(float(parts @ each / variance / (shares @ each)), 1.0)
        return cls(float(parts @ squares / variance / variance), float(heaviness))


def correlation(moments: Moments, positions: Floats, tails: Tails) -> Strength:
    """|ρ| between a column and the `positions` of groups, from comparisons x groups."""
    counts, total = moments.counts, moments.counts.weight.sum(axis=1, keepdims=True)
    shares, first, second = (
        ratio(sums, total) for sums in (counts.weight, moments.first, moments.second)
    )
    mean, square = first.sum(axis=1, keepdims=True), second.sum(axis=1, keepdims=True)
    # What is only rounding is taken as no spread.
    spread = np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0.0)
    y: Floats = positions - (shares @ positions)[:, None]
    y = ratio(y, np.sqrt((shares * y**2).sum(axis=1, keepdims=True)))
    rho = np.nan_to_num(ratio((first * y).sum(axis=1), np.sqrt(spread[:, 0])))
    rho = np.minimum(np.abs(rho), 1.0)

    x_squared = np.nan_to_num(ratio(second - 2 * mean * first + mean**2 * shares, shares * spread))
    noise = ratio(counts.weight_sq, total**2)
    one_row, inverse_size = (noise * y**4).sum(axis=1), noise.sum(axis=1)
    # The second is the variance for a rare flag that one group may not have drawn.
    variance = np.maximum((noise * x_squared * y**2).sum(axis=1), (one_row + 3 * inverse_size) / 4)
    variance += rho**2 * max(tails.kurtosis - 3, 0) * inverse_size / 4
    none = np.zeros_like(rho)
    return Strength(rho, rho, variance * tails.heaviness, one_row, none, none, none)


def correlation_p_values(rho: Floats, sizes: Floats) -> Floats:
    """Student's t-test."""
    return np.where(sizes > 2, betainc(np.maximum(sizes - 2, 1e-9) / 2, 0.5, 1 - rho**2), 1.0)
