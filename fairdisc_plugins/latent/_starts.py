"""Starting points for EM: random ones, and ones made from an earlier fit."""

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, shares_of
from fairdisc_plugins.latent._em import climb
from fairdisc_plugins.latent._packing import Packed, Sample, item_bounds

_NARROW_RANGE = 0.2
"""In deviations. Nine tenths of a normal column take up over three."""


class Starts:
    def __init__(self, sample: Sample, data: Packed) -> None:
        first_mean, n_numbers = data.first_mean, data.n_numbers
        self._sample = sample
        self._levels = slice(1, first_mean)
        self._means = slice(first_mean, first_mean + n_numbers)
        self._variances = slice(first_mean + n_numbers, None)
        self._item_starts = item_bounds(sample.n_levels)[:-1] - 1
        self._running_share = np.cumsum(shares_of(sample.weights))[:-1]
        # From anywhere, one EM step gives the one-class model: the overall distribution.
        anywhere = self._normalised(np.ones((1, first_mean + 2 * n_numbers, 1)))
        self._overall = climb(data, anywhere, 1, 0.0, False)[0][0]
        # Where a code such as 9999 makes up nearly all of the variance, classes as wide as the
        # column would see the other values as one point, and never part.
        for j, column in enumerate(sample.numbers.T):
            present = column[~np.isnan(column)]
            low, high = np.quantile(present, [0.05, 0.95]) if len(present) else (0, 0)
            if 0 < high - low < _NARROW_RANGE:
                variance = max(((high - low) / 4) ** 2, data.least_variances[j])
                self._overall[first_mean + n_numbers + j] = variance

    def random(self, n_starts: int, n_classes: int, rng: np.random.Generator) -> Floats:
        """Equal classes, with jittered level shares and with means at random rows."""
        thetas = np.tile(self._overall, (n_starts, 1, n_classes))
        places = np.empty((n_starts, n_classes))
        for levels, place in zip(thetas[:, self._levels], places, strict=True):
            levels *= rng.exponential(size=levels.shape)
            rng.random(out=place)
        seeds = self._sample.numbers[np.searchsorted(self._running_share, places)]
        thetas[:, self._means] = np.where(np.isnan(seeds), 0.0, seeds).swapaxes(1, 2)
        return self._normalised(thetas)

    def split(self, theta: Floats, k: int, rng: np.random.Generator) -> Floats:
        """One class more: class `k` becomes two, nudged apart."""
        grown, sides = np.column_stack([theta, theta[:, k]]), np.array([1.0, -1.0])
        halves = grown[:, [k, -1]]
        halves[0] /= 2
        halves[self._levels] *= 1 + sides * rng.uniform(-0.5, 0.5, halves[self._levels, :1].shape)
        halves[self._means] += sides * rng.normal(0, 0.3 * np.sqrt(halves[self._variances, :1]))
        grown[:, [k, -1]] = halves
        return self.softened(grown)

    def without(self, theta: Floats, k: int) -> Floats:
        return self.softened(np.delete(theta, k, axis=1))

    def softened(self, theta: Floats) -> Floats:
        """Blend in a little of the overall distribution, as EM is slow to revive a zero."""
        soft = theta.copy()
        soft[self._levels] = 0.99 * theta[self._levels] + 0.01 * self._overall[self._levels]
        return self._normalised(soft)

    def _normalised(self, theta: Floats) -> Floats:
        """One set of parameters, or a stack of them, in place."""
        sizes, levels = theta[..., 0, :], theta[..., self._levels, :]
        sizes /= sizes.sum(axis=-1, keepdims=True)
        sums = np.add.reduceat(levels, self._item_starts, axis=-2)
        levels /= sums.repeat(self._sample.n_levels, axis=-2)
        return theta
