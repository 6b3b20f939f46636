"""A held-out AUC, with its interval and its test against one half."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from fairdisc_plugins._utils.arrays import Floats, shares_of
from fairdisc_plugins.stats.rates import Z, wilson_interval


def placements(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """For each score, the weighted share of `others` below it, with ties counting half."""
    order = np.argsort(others, kind="stable")
    below = np.append(0.0, np.cumsum(shares_of(weights[order])))
    left, right = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return np.asarray((below[left] + below[right]) / 2)


@dataclass(frozen=True)
class Auc:
    value: float
    variance: float
    """DeLong's estimate."""
    chance_variance: float
    """Mann and Whitney's variance with no signal, which ties can only lower."""

    @classmethod
    def of(
        cls,
        scores: Sequence[Floats],
        weights: Sequence[Floats],
        squares: Sequence[Floats] | None = None,
    ) -> Self:
        """Each argument is for the group, then the rest. `squares` is Σw² at each score."""
        squares = [w**2 for w in weights] if squares is None else squares
        own = placements(scores[0], scores[1], weights[1])
        rest = 1 - placements(scores[1], scores[0], weights[0])
        value = float(own @ shares_of(weights[0]))
        a, b = (square / w.sum() ** 2 for square, w in zip(squares, weights, strict=True))
        variance = a @ (own - value) ** 2 + b @ (rest - value) ** 2
        return cls(value, float(variance), float(a.sum() + b.sum() + a.sum() * b.sum()) / 12)

    @classmethod
    def mean(cls, folds: Sequence[Self]) -> Self:
        """Folds are scored apart, as their models' scores are not on one scale."""
        value, variance, chance = np.mean(
            [(f.value, f.variance, f.chance_variance) for f in folds], axis=0
        ).tolist()
        return cls(value, variance / len(folds), chance / len(folds))

    @property
    def p_value(self) -> float:
        """Each row also trains the models that score the others, so with no signal every pair of
        rows counts twice, and so does the variance. Such a sum is also skewed to the right, which
        a third part allows for."""
        return float(ndtr((0.5 - self.value) / np.sqrt(3 * self.chance_variance)))

    @property
    def interval(self) -> tuple[float, float]:
        """95%, with the variance doubled for the shared rows. It is widened to Wilson's interval
        where few rows lie on the wrong side, as DeLong's variance is then near zero."""
        radius = Z * np.sqrt(2 * self.variance)
        rate, n = np.clip([self.value], 0, 1), np.array([1 / (4 * self.chance_variance)])
        [low], [high] = wilson_interval(rate, n)
        low, high = min(self.value - radius, low), max(self.value + radius, high)
        return float(max(low, 0.0)), float(min(high, 1.0))
