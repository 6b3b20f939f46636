"""Choose the next multipliers to try, so that the search needs only a few fits.

How the rates answer a change of weights is foreseen by linearising a logistic regression. That
only proposes: each proposal is then cross-validated with the real estimator.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logit

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.preprocessing._tilt import Strata, tilted_weights

_LONGEST_STEP = 0.6
_DAMPING = 0.002


class Steering:
    def __init__(self, strata: Strata, tuned: Flags, features: Floats, max_gap: float) -> None:
        self._strata, self._tuned, self._max_gap = strata, tuned, max_gap
        self._features = features
        self.contrasts = strata.contrasts(tuned)
        self._shares = (
            np.bincount(strata.cell, strata.base, len(self.contrasts)) / strata.base.sum()
        )
        self._gain = 1.0
        self._last: tuple[Floats, Floats] | None = None

    @cached_property
    def _design(self) -> Floats:
        ones = np.ones((len(self._features), 1))
        return np.hstack([ones, self._features], dtype=np.float32)

    def strength(self, multipliers: Floats) -> float:
        """The root mean square of the tilt."""
        return float(np.sqrt(self._shares @ (self.contrasts @ multipliers) ** 2))

    def propose(self, multipliers: Floats, predicted: Flags, chances: Floats) -> Floats:
        """The multipliers that are foreseen to meet the gap while moving the scores least."""
        rates = self._strata.rates(predicted)[self._tuned]
        rate = np.nonzero(self._tuned)[0]
        if self._last is not None:
            self._learn_gain(rates, rate)
        slopes, cost = self._linearise(multipliers, chances)
        slopes *= self._gain
        # Aiming inside the gap by part of each rate's noise helps it to hold on new rows.
        noise = np.sqrt(rates * (1 - rates) / self._strata.effective[self._tuned])
        reach = self._max_gap / 2 - np.minimum(
            0.4 * noise + 0.01 * self._max_gap, self._max_gap / 4
        )
        step = _cheapest(rates - slopes @ multipliers, slopes, cost, rate, reach) - multipliers
        longest = max(_LONGEST_STEP, self.strength(multipliers))
        step *= min(1.0, longest / max(self.strength(step), 1e-12))
        self._last = rates, slopes @ step
        return multipliers + step

    def _learn_gain(self, rates: Floats, rate: Ints) -> None:
        """Scale the slopes by how far the rates really moved apart, over what was foreseen."""
        assert self._last is not None
        weight = self._strata.effective[self._tuned]
        moved, foreseen = (
            x - (np.bincount(rate, x * weight) / np.maximum(np.bincount(rate, weight), 1))[rate]
            for x in (rates - self._last[0], self._last[1])
        )
        # The one in each sum keeps a move that is smaller than noise from changing the gain.
        found = (weight @ (moved * foreseen) + 1) / (weight @ foreseen**2 + 1)
        self._gain *= float(np.clip(found, 0.4, 2.5))

    def _linearise(self, multipliers: Floats, chances: Floats) -> tuple[Floats, Floats]:
        """The slope of each rate in each multiplier, and the quadratic cost of multipliers."""
        strata, x = self._strata, self._design
        p, base = np.clip(chances, 0.01, 0.99), strata.base / strata.base.sum()
        weights = tilted_weights(self.contrasts, multipliers)[strata.cell]
        near = expit(2 * logit(p))
        density = 2 * near * (1 - near) * base

        def by_cell(values: Floats) -> Floats:
            rows = np.arange(len(x))
            shape = len(self.contrasts), len(x)
            sums = csr_array((values.astype(np.float32), (strata.cell, rows)), shape=shape) @ x
            return np.asarray(self.contrasts.T @ sums)

        def gram(values: Floats) -> Floats:
            scaled = x * np.sqrt(values).astype(np.float32)[:, None]
            return np.asarray(scaled.T @ scaled, np.float64)

        curvature = gram(base * weights * p * (1 - p))
        curvature += np.eye(len(curvature)) * max(1 / len(x), 1e-5)
        pull = by_cell(base * np.abs(strata.truth - p) * np.where(weights > 0, 1.0, 0.1))
        moves = -np.linalg.solve(curvature, pull.T)
        # Without this, a group that the features cannot tell apart would draw endless weights.
        spread = self.contrasts.T @ (self.contrasts * self._shares[:, None])
        slopes = by_cell(density) @ moves - _DAMPING * spread
        return slopes, moves.T @ gram(density) @ moves + _DAMPING * spread


def _cheapest(start: Floats, slopes: Floats, cost: Floats, rate: Ints, reach: Floats) -> Floats:
    """Minimise λ'Cλ, with `start + slopes λ` within `reach` of a centre for each kind of rate.

    Each kind has a dearly priced slack, so that where gaps conflict there is still an answer.
    """
    scale = 1 / np.sqrt(np.maximum(cost.diagonal(), 1e-12))
    kinds, n = (rate[:, None] == np.unique(rate)) + 0.0, len(rate)
    k, quadratic = kinds.shape[1], cost * np.outer(scale, scale) + 1e-6 * np.eye(n)
    sides = np.block([[-slopes * scale, kinds, kinds], [slopes * scale, -kinds, kinds]])
    room = np.concatenate([reach - start, reach + start])
    price = np.concatenate([np.zeros(n + k), np.full(k, 50.0)])

    def objective(z: Floats) -> tuple[float, Floats]:
        pull = np.concatenate([quadratic @ z[:n], np.zeros(2 * k)])
        return float((pull + price) @ z), 2 * pull + price

    within: Any = {"type": "ineq", "fun": lambda z: sides @ z + room, "jac": lambda z: sides}
    found = minimize(
        objective,
        np.concatenate([np.zeros(n), start @ kinds / kinds.sum(axis=0), np.ones(k)]),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * (n + k) + [(0, None)] * k,
        constraints=[within],
        options={"ftol": 1e-9, "maxiter": 200},
    )
    return np.asarray(found.x[:n] * scale)
