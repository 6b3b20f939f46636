"""Means, and bounds on how two of them differ that hold for skewed amounts.

`sums` are counts whose last axis is the powers 0 to 4 of the amount, as `Table.power_sums` gives.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from fairdisc_plugins._utils.arrays import Flags, Floats, ratio, shares_of
from fairdisc_plugins.tables import Counts

_ROUNDING = 1e-8
"""A variance this small beside the squared mean leaves only rounding in the higher moments."""
_UNDERSTATED = 1.5
"""Found by simulation, so that 40 lognormal rows with σ = 1 keep the level on their own."""
_WIDEST_SPREAD = 2.0
"""Past this standard deviation over the mean, a lognormal's skew is that of no real amount."""
_LARGEST_Z, _HALVINGS = 38.0, 45


def means_of(sums: Counts) -> Floats:
    """NaN where there are no rows."""
    return ratio(sums.weight[..., 1], sums.weight[..., 0], np.nan)


def central_sums(powers: Floats, mean: Floats | None = None) -> Floats:
    """The sums of the second, third and fourth powers about a mean, along a new first axis."""
    s0, s1, s2, s3, s4 = np.moveaxis(powers, -1, 0)
    m = ratio(s1, s0) if mean is None else mean
    second = s2 - m * (2 * s1 - m * s0)
    third = s3 - m * (3 * s2 - m * (3 * s1 - m * s0))
    fourth = s4 - m * (4 * s3 - m * (6 * s2 - m * (4 * s1 - m * s0)))
    is_varied = second > _ROUNDING * s2
    return np.array([second.clip(0), third * is_varied, fourth.clip(0) * is_varied])


def stratum_shares(first: Counts, second: Counts) -> Floats:
    """Mantel and Haenszel's weights, n_a n_b / (n_a + n_b), as shares along the last axis."""
    return shares_of(ratio(first.weight * second.weight, first.weight + second.weight))


@dataclass(frozen=True)
class Mean:
    """One side of each pair: its mean over the strata, and the noise in that.

    The samples that mislead are those that have missed a tail, so `errors` and `skews`, which are
    for the limit below and the one above, each allow for one more row in that tail.
    """

    value: Floats
    errors: Floats
    skews: Floats
    freedom: Floats

    @classmethod
    def of(cls, sums: Counts, other: Counts, is_positive: bool) -> Self:
        """Both are pairs x strata x powers. An amount that `is_positive` is taken to be more
        skewed than a lognormal one of the same spread, as such a sample understates both."""
        own, shares = sums[..., 0], stratum_shares(sums[..., 0], other[..., 0])
        means, n = np.nan_to_num(means_of(sums)), own.effective
        second, third, _ = ratio(central_sums(sums.weight_sq, means), own.weight**2)
        # One row shows no spread, so it borrows that of its stratum in both groups.
        both = sums + other
        rows = both.rows[..., 0]
        borrowed = ratio(central_sums(both.weight)[0] * rows, both.weight[..., 0] * (rows - 1))
        variances = (second * n + ratio(borrowed * np.clip(2 - n, 0, 1), n)) / np.maximum(n - 1, 1)
        value, variance = (shares * means).sum(axis=-1), (shares**2 * variances).sum(axis=-1)
        size = np.maximum(ratio(1.0, ratio(shares**2, n).sum(axis=-1)), 1)

        within = [(central_sums(x.weight) * (shares > 0)).sum(axis=-1) for x in (sums, other)]
        missed = np.maximum(_tails(*within[0]), _tails(*(within[0] + within[1]))) / size
        errors = np.sqrt(variance + missed**2)
        thirds = np.multiply.outer([-1, 1], ratio(shares**3 * third, n).sum(axis=-1)) + missed**3
        skews = ratio(thirds, errors**3)
        if is_positive:
            spread = ratio(np.sqrt(variance * size), value).clip(max=_WIDEST_SPREAD)
            lognormal = (3 + spread**2) * spread / np.sqrt(size)
            skews[1] = np.maximum(skews[1], _UNDERSTATED * lognormal)
        return cls(value, errors, skews.clip(0, 2), np.maximum(size - 1, 1))

    def margin(self, z: Floats, upward: Flags | bool) -> Floats:
        """How far the true mean may lie on one side, at the level of a normal quantile. That is
        made Student's, and widened by Hall's term for skew."""
        error, skew = (np.where(upward, x[1], x[0]) for x in (self.errors, self.skews))
        t = np.sqrt(self.freedom * np.expm1(np.minimum(z**2 / (self.freedom - 0.5), 100)))
        return np.asarray(error * (t + skew * (2 * z**2 + 1) / 6))


class MeanGap:
    """How far each pair's first mean falls short of its second. The two means' limits are joined
    by the method of variance estimates recovery (MOVER)."""

    is_positive = False

    def __init__(self, first: Counts, second: Counts) -> None:
        self.first = Mean.of(first, second, self.is_positive)
        self.second = Mean.of(second, first, self.is_positive)

    def value(
        self, first_shift: Floats | float = 0.0, second_shift: Floats | float = 0.0
    ) -> Floats:
        return self.second.value + second_shift - self.first.value - first_shift

    def bounds(self, levels: Floats) -> tuple[Floats, Floats]:
        z = -ndtri(levels)
        return self.value() - self._margin(z, False), self.value() + self._margin(z, True)

    def p_values(self) -> Floats:
        """Twice the level at which a bound reaches equal means."""
        gap = self.second.value - self.first.value
        # Sums that differ only by rounding are equal, even where there is no spread.
        gap[np.abs(gap) <= 1e-12 * np.abs(self.first.value)] = 0.0
        z = np.zeros(len(gap))
        for step in _LARGEST_Z / 2.0 ** np.arange(1, _HALVINGS):
            z += step * (self._margin(z + step, gap < 0) < np.abs(gap))
        return np.asarray(2 * ndtr(-z))

    def _margin(self, z: Floats, upward: Flags | bool) -> Floats:
        return np.hypot(self.first.margin(z, np.invert(upward)), self.second.margin(z, upward))


class MeanLogRatio(MeanGap):
    """The same as the log of the second mean over the first. A mean under zero counts as zero."""

    is_positive = True

    def value(
        self, first_shift: Floats | float = 0.0, second_shift: Floats | float = 0.0
    ) -> Floats:
        return _log(self.second.value + second_shift) - _log(self.first.value + first_shift)

    def bounds(self, levels: Floats) -> tuple[Floats, Floats]:
        z = -ndtri(levels)
        low = _log(_least_ratio(self.second, self.first, z))
        return low, -_log(_least_ratio(self.first, self.second, z))


def _least_ratio(top: Mean, bottom: Mean, z: Floats) -> Floats:
    """Donner and Zou's limit, which is Fieller's where the margins are symmetric."""
    a, b = top.value.clip(0), bottom.value.clip(0)
    room = (a**2 - top.margin(z, upward=False) ** 2).clip(0)
    root = np.sqrt(((a * b) ** 2 - room * (b**2 - bottom.margin(z, upward=True) ** 2)).clip(0))
    return ratio(room, a * b + root)


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(values, 1e-100)))


def _tails(second: Floats, third: Floats, fourth: Floats) -> Floats:
    """The outer points of the distribution on three points, one at the mean, that has these
    moments. They are ±√3 σ for a normal amount; for a mostly constant one, one is its spike."""
    lean = ratio(third, second)
    span = np.sqrt((4 * ratio(fourth, second) - 3 * lean**2).clip(0))
    return np.array([(span - lean) / 2, (span + lean) / 2]).clip(0)
