"""Newton's method for the default logistic regression, on features that are mostly zeros.

It finds the same optimum as scikit-learn, and is tested against it. That one multiplies every pair
of features, though a row has only one level of each category, and a search makes dozens of fits.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.compile import kernel

_MOST_FEATURES = 1000
_FEW, _FEW_SHARE = 24, 0.25
"""With more values in a row than both of these, products of whole matrices are quicker."""
_MOST_STEPS = 200
_LEAST_GAIN, _LEAST_SHARES = 1e-3, (1e-10, 1e-6)
"""The last step gains this little log-likelihood, kept between these shares of the loss."""


class SparseRows(NamedTuple):
    """The values that are not zero, row after row. Each row ends with a one, for the intercept."""

    starts: Ints
    places: Ints
    values: Floats

    @classmethod
    def of(cls, features: Floats) -> Self | None:
        """None where a dense solver is the better one."""
        n_rows, n_features = features.shape
        n_values = int(np.count_nonzero(features))
        if n_features > _MOST_FEATURES or n_values > n_rows * max(_FEW, _FEW_SHARE * n_features):
            return None
        rows = cls(
            np.zeros(n_rows + 1, np.uint64),
            np.empty(n_values + n_rows, np.uint32),
            np.empty(n_values + n_rows),
        )
        _compress(np.ascontiguousarray(features), *rows)
        return rows

    def fit(self, truth: Flags, weights: Floats, start: Floats) -> Floats | None:
        """The β and, last, the b that minimise Σ w log(1 + exp(∓(xβ + b))) + |β|² / 2.

        None if only one label has weight, or if the steps do not settle.
        """
        truth, weights = np.array(truth, bool), np.array(weights, np.float64)
        if not (weights @ truth and weights @ ~truth):
            return None
        penalty = np.append(np.ones(len(start) - 1), 0.0)
        # Zeros lose log 2 for each row, so a start that is far worse is drawn towards them.
        best, least, move = np.zeros(len(start)), weights.sum(), np.array(start, np.float64)
        for _ in range(_MOST_STEPS):
            tried = best + move
            slope, half = penalty * tried, np.diag(penalty)
            loss = slope @ tried / 2 + _add_derivatives(*self, truth, weights, tried, slope, half)
            if not loss <= least:
                move /= 2
                continue
            best, least = tried, loss
            try:
                move = -cho_solve(cho_factor(half, lower=True), slope)
            except LinAlgError:
                break
            if -(slope @ move) / 2 < loss * np.clip(_LEAST_GAIN / loss, *_LEAST_SHARES):
                return best + move
        return None


@kernel
def _compress(features: Floats, starts: Ints, places: Ints, values: Floats) -> None:
    at, n_features = 0, features.shape[1]
    for row in range(len(features)):
        for place in range(n_features):
            places[at], values[at] = place, features[row, place]
            at += features[row, place] != 0
        places[at], values[at] = n_features, 1.0
        at += 1
        starts[row + 1] = at


@kernel
def _add_derivatives(
    starts: Ints,
    places: Ints,
    values: Floats,
    truth: Flags,
    weights: Floats,
    beta: Floats,
    slope: Floats,
    half: Floats,
) -> float:
    """Add to the gradient, and to the lower half of the Hessian. Returns the loss."""
    loss, one = 0.0, np.uint64(1)
    for row in range(len(truth)):
        if weights[row] == 0:
            continue
        first, end, score = starts[row], starts[row + 1], 0.0
        for at in range(first, end):
            score += beta[places[at]] * values[at]
        sign = 1.0 if truth[row] else -1.0
        odds = math.exp(-abs(score))
        loss += weights[row] * (math.log1p(odds) + max(-sign * score, 0.0))
        miss = weights[row] * (odds if sign * score > 0 else 1.0) / (1 + odds)
        curvature = weights[row] * odds / (1 + odds) ** 2
        for at in range(first, end):
            place, scaled = places[at], curvature * values[at]
            slope[place] -= sign * miss * values[at]
            for other in range(first, at + one):
                half[place, places[other]] += scaled * values[other]
    return loss
