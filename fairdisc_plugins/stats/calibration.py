"""Whether one score means the same chance in two groups.

`sums` are ... x bins of the score x (unfavourable, favourable) x the powers of the score.
"""

import numpy as np
from scipy.special import gammaincc, gammainccinv, ndtr, ndtri

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins.stats.means import stratum_shares
from fairdisc_plugins.tables import Counts

N_BINS = 10
_SCORE_VARIANCE = (0.5 / N_BINS) ** 2
"""The most that the scores of one bin can have."""
_FOLDED_MEAN = np.sqrt(2 / np.pi)


def calibration_error(sums: Counts) -> Floats:
    """The expected calibration error: over the bins, the mean size of rate less mean score."""
    weight = sums.weight[..., 0].sum(axis=-1)
    return ratio((np.abs(_residuals(sums)) * weight).sum(axis=-1), weight.sum(axis=-1), np.nan)


class CalibrationGap:
    """For each pair, the mean over the bins of how far the two groups' residuals lie apart.

    Unlike a difference of two calibration errors, it does not let a score that is too high for one
    group cancel one that is too low for the other.
    """

    def __init__(self, first: Counts, second: Counts) -> None:
        sides = first[..., 0], second[..., 0]
        totals = [side.sum(axis=-1) for side in sides]
        shares, sizes = stratum_shares(*totals), [total.effective for total in totals]
        gaps = shares * (_residuals(first) - _residuals(second))
        n = sizes[0] + sizes[1]
        hits = sides[0].shares[..., 1] * sizes[0] + sides[1].shares[..., 1] * sizes[1]
        pooled = (hits + 0.5) / (n + 1)
        variances = shares**2 * sum(_variance(side, pooled) for side in sides)
        by_chance = ratio(hits * (n - hits), n * (n - 1)) * ratio(n, sizes[0] * sizes[1])

        self._size, self._signed = np.abs(gaps).sum(axis=-1), np.abs(gaps.sum(axis=-1))
        self._error = np.sqrt(variances.sum(axis=-1)).clip(1e-12)
        # Noise adds a sum of folded normals to the size, which is close to a gamma variable.
        self._bias = _FOLDED_MEAN * (shares * np.sqrt(by_chance)).sum(axis=-1)
        noise = (_FOLDED_MEAN * np.sqrt(variances).sum(axis=-1)).clip(1e-12)
        self._scale = (1 - _FOLDED_MEAN**2) * self._error**2 / noise
        self._shape = noise / self._scale

    def value(
        self, first_shift: Floats | float = 0.0, second_shift: Floats | float = 0.0
    ) -> Floats:
        """Less the noise's part, but no less than the gap in the large, which has no such bias."""
        less_noise = np.sqrt((self._size**2 - self._bias**2).clip(0))
        return np.asarray(np.maximum(less_noise, self._signed) + second_shift - first_shift).clip(0)

    def bounds(self, levels: Floats) -> tuple[Floats, Floats]:
        """The size is at least the sum under the true signs, which is unbiased, and at most the
        truth plus the noise's own size."""
        by_size = self._size - self._scale * gammainccinv(self._shape, levels / 2)
        by_sign = self._signed + ndtri(levels / 4) * self._error
        high = self._size - ndtri(levels) * self._error
        return np.maximum(by_size, by_sign).clip(0), high

    def p_values(self) -> Floats:
        by_size = gammaincc(self._shape, self._size / self._scale)
        by_sign = 2 * ndtr(-self._signed / self._error)
        return np.asarray(np.minimum(2 * np.minimum(by_size, by_sign), 1))


def _residuals(sums: Counts) -> Floats:
    """Each bin's rate of the favourable outcome, less its mean score."""
    total = sums.weight.sum(axis=-2)
    return ratio(sums.weight[..., 1, 0] - total[..., 1], total[..., 0])


def _variance(counts: Counts, pooled: Floats) -> Floats:
    """Of a bin's residual, by its own rate or the pair's, whichever is nearer a half."""
    total, rate = counts.sum(axis=-1), counts.shares[..., 1]
    n = total.effective
    smoothed = (rate * n + 0.5) / (n + 1)
    spread = np.maximum(smoothed * (1 - smoothed), pooled * (1 - pooled)) + _SCORE_VARIANCE
    by_rows = counts.weight_sq[..., 1] * (1 - rate) ** 2 + counts.weight_sq[..., 0] * rate**2
    return np.maximum(ratio(spread, n), ratio(by_rows, total.weight**2))
