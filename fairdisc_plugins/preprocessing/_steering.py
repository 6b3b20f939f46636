"""Find the multipliers under which fitted chances meet the goal. Nothing here trains a model."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.sparse import csc_array

from fairdisc_plugins._utils.arrays import Flags, Floats, row_batches
from fairdisc_plugins.preprocessing._folds import Folds
from fairdisc_plugins.preprocessing._goal import Yardstick
from fairdisc_plugins.preprocessing._strata import AMONG

_MOST_STEPS = 40
_NEAR_SHARE = 0.3
_CLOSE_ENOUGH = 0.04
_PARTNERS = 4
_SOFTNESS = 1e-3
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Steering:
    folds: Folds
    yardstick: Yardstick
    chances: Floats
    """Versions x rows."""

    def margins(self, multipliers: Floats) -> Floats:
        return self.chances - self.folds.cutoffs(multipliers)

    def rates(self, multipliers: Floats) -> Floats:
        return self.folds.rates(self.margins(multipliers) > 0, self.yardstick)

    def meets(self, multipliers: Floats) -> bool:
        return bool(self.yardstick.excess(self.rates(multipliers)).max() <= 0)

    def untilted(self) -> Floats:
        """The one cutoff that would be best if there were no gap to close."""
        yardstick = self.yardstick
        best = yardstick.goal.best_cutoff(yardstick.strata.favorable_share)
        return self.on_budget(np.array([best]))

    def on_budget(self, multipliers: Floats) -> Floats:
        """With all cutoffs moved alike, until the share selected is nearest to any fixed one."""
        share, weights = self.yardstick.goal.selection_rate, self.yardstick.strata.weights
        if share is None:
            return multipliers
        levels, level = np.unique(-self.margins(multipliers).ravel().round(12), return_inverse=True)
        taken = np.bincount(level, (self.folds.shares * weights).ravel()).cumsum()
        last = np.abs(taken / weights.sum() - share).argmin()
        following = levels[last + 1] if last + 1 < len(levels) else levels[last] + 1e-6
        return np.array([multipliers[0] - (levels[last] + following) / 2, *multipliers[1:]])

    def solve(self, start: Floats, inside: float = 0.0) -> Floats:
        """The multipliers that meet the goal at least cost, or else those that came closest.

        They aim `inside` the goal by that share of its allowance.
        """
        multipliers = np.pad(start, (0, self.folds.leanings.shape[2] - len(start)))
        tried: list[tuple[float, float, Floats]] = []
        last_step: Floats = np.zeros(len(multipliers))
        pace, aim = 1.0, _CLOSE_ENOUGH / 4
        for _ in range(_MOST_STEPS):
            multipliers = self.on_budget(multipliers)
            margins = self.margins(multipliers)
            rates = self.folds.rates(margins > 0, self.yardstick)
            allowance = self.yardstick.allowance(rates)
            excess = self.yardstick.excess(rates) + inside * allowance
            merit = self.yardstick.goal.merit(self.yardstick.scores(rates))
            tried.append((max(excess.max(), 0), -merit, multipliers))
            step, cost, width = self._step(multipliers, margins, excess + aim * allowance)
            length = float(np.sqrt(step @ cost @ step)) / width
            if excess.max() <= 0 and length < 0.1 and excess.max() > -_CLOSE_ENOUGH * allowance:
                break
            # Small groups' rates move in jumps, so a near miss is mended by aiming further in.
            if excess.max() > 0 and length * pace < 0.1:
                aim = min(1.5 * aim, 0.5)
            pace = pace / 2 if step @ cost @ last_step < 0 else min(1.0, 1.25 * pace)
            multipliers, last_step = multipliers + step * pace / max(1.0, length), step
        return min(tried, key=lambda found: found[:2])[2]

    def _step(
        self, multipliers: Floats, margins: Floats, excess: Floats
    ) -> tuple[Floats, Floats, float]:
        """The cheapest step that is foreseen to remove every excess, the quadratic form of that
        cost, and how far cutoffs can move before such foresight fails."""
        yardstick = self.yardstick
        strata, goal = yardstick.strata, yardstick.goal
        margins, leanings = self.folds.held_out(margins), self.folds.held_out_leanings
        width = _width(margins)
        density = np.exp(-0.5 * (margins / width) ** 2) / (width * np.sqrt(2 * np.pi))
        density *= strata.weights
        n_rows = len(density)
        by_cell = csc_array(
            (density, strata.cell, np.arange(n_rows + 1)), (2 * strata.n_groups, n_rows)
        )
        sums = np.einsum("ry,gyk->rgk", AMONG, (by_cell @ leanings).reshape(strata.n_groups, 2, -1))
        slopes = -sums[yardstick.tuned] / strata.sizes[yardstick.tuned][:, None]

        a, b = np.nonzero(_worst_pairs(excess) & yardstick.is_compared)
        moves, room = goal.min_ratio * slopes[a] - slopes[b], -excess[a, b]
        if goal.selection_rate is not None:
            overall = sums[0].sum(axis=0) / strata.weights.sum()
            moves, room = np.vstack([moves, overall, -overall]), np.append(room, [0, 0])
        # A row that crosses its cutoff costs as much as that cutoff is from the best one.
        cost = _weighted_square(leanings, density / density.sum())
        cost += np.diag(1e-4 * cost.diagonal() + 1e-10)
        shift = multipliers.copy()
        shift[0] -= goal.best_cutoff(strata.favorable_share)
        return _cheapest(cost, moves, room + moves @ shift) - shift, cost, width


def _weighted_square(matrix: Floats, weights: Floats) -> Floats:
    """X'WX, a few rows at a time, so that the weighted rows stay in the processor's cache."""
    roots = np.sqrt(weights)[:, None]
    blocks = (matrix[rows] * roots[rows] for rows in row_batches(len(matrix), _ROWS_AT_ONCE))
    return np.asarray(sum(block.T @ block for block in blocks))


def _width(margins: Floats) -> float:
    """How far from their cutoffs the rows lie that are about to cross them."""
    rarer = min((margins > 0).mean(), (margins <= 0).mean())
    near = np.clip(rarer, 0.05, _NEAR_SHARE)
    return max(float(np.quantile(np.abs(margins), near)) / 2, 1e-9)


def _worst_pairs(excess: Floats) -> Flags:
    """Each rate's few worst partners, which are enough to steer by."""
    kept = min(_PARTNERS, len(excess))
    by_row, by_column = (np.sort(excess, axis=axis).take([-kept], axis=axis) for axis in (1, 0))
    return np.asarray((excess >= by_row) | (excess >= by_column))


def _cheapest(cost: Floats, moves: Floats, room: Floats) -> Floats:
    """Minimise λ'Cλ with `moves` λ <= `room`, through the dual, a non-negative least squares.

    The limits are slightly soft, so that where they conflict there is still an answer.
    """
    root = np.linalg.cholesky(cost)
    directions = solve_triangular(root, moves.T, lower=True)
    softness = _SOFTNESS * max(np.linalg.norm(directions, axis=0).max(), 1e-9)
    system = np.vstack([directions, softness * np.eye(len(room))])
    wanted = np.concatenate([np.zeros(len(cost)), -room / softness])
    prices, _ = nnls(system, wanted, maxiter=50 * len(room))
    return np.asarray(-solve_triangular(root.T, directions @ prices))
