"""Upper bounds on the AUC that a model could reach with any number of rows to learn from.

A small batch teaches the trees too little, so their own AUC cannot prove a pass. These two need
no learning: the best order of one column's levels, and the best weighted sum of all columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtr

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins.measures.leakage._sample import LearningRows
from fairdisc_plugins.stats.association import Association, Strength
from fairdisc_plugins.stats.auc import auc_bounds, auc_of, best_aucs, pair_size
from fairdisc_plugins.tables import Counts

_BLOCK, _MOST_VALUES = 200, 20_000_000

type Recoding = Mapping[int, Floats]
"""For some features, what stands for each code."""


class Ceilings(NamedTuple):
    """Arrays of one shape, with an entry for each way of scoring a row."""

    fitted: Floats
    """The AUC on the very rows that chose the scores, which flatters them."""
    size: Floats
    balance: Floats
    """The product of the two sides' shares, where the strength was taken."""
    strength: Floats
    """The parts of a `Strength`, along the first axis."""

    @classmethod
    def of_levels(cls, own: Counts, rest: Counts, *, is_clustered: bool) -> Self:
        """From comparisons x levels."""
        strength = Association(own, rest, is_clustered=is_clustered).balanced()
        size = pair_size(own.sum(axis=1), rest.sum(axis=1))
        return cls(best_aucs(own, rest), size, np.full(len(size), 0.25), np.array(strength))

    @classmethod
    def of_sums(cls, rows: LearningRows, sides: Sequence[Ints]) -> list[Self]:
        """Of ranks, and of normal scores, as ranks lose part of a shift in a bell-shaped column."""
        recodings = [{}, rows.normal_scores] if rows.normal_scores else [{}]
        return [cls._of_sum(rows, sides, recoding) for recoding in recodings]

    @classmethod
    def _of_sum(cls, rows: LearningRows, sides: Sequence[Ints], recoding: Recoding) -> Self:
        """By least squares. Many features are fitted in blocks whose R² are added, which can
        count a leak twice, and keeps the cost in step with their number."""
        width = int(rows.is_ordered.sum() + rows.sizes[rows.is_spread].sum())
        step = sum(map(len, sides)) * width // _MOST_VALUES + 1
        sides = [side[:: min(step, len(side) // 500 + 1)] for side in sides]
        counts, used = [rows.counts(side) for side in sides], np.concatenate(sides)
        n_own, n_rest = (float(side.sum().effective) for side in counts)
        n, own = n_own + n_rest, np.arange(len(used)) < len(sides[0])
        shares = np.concatenate([counts[0].shares * n_own, counts[1].shares * n_rest]) / n
        balance, roots = n_own * n_rest / n**2, np.sqrt(shares)
        target = (own - n_own / n) * roots / np.sqrt(balance)

        square, floors, scores = 0.0, [0.0], np.zeros(len(used))
        most = int(np.clip(len(used) // 4, 1, _BLOCK))
        for block in _blocks(rows, used, recoding, most):
            block = (block - (block @ shares)[:, None]) * roots
            block = ratio(block, np.linalg.norm(block, axis=1, keepdims=True).round(9))
            lower = cholesky(block @ block.T + 1e-6 * np.eye(len(block)), lower=True)
            basis = solve_triangular(lower, block, lower=True, check_finite=False)
            along = basis @ target
            square, scores = square + along @ along, scores + along @ basis / roots
            floors.append(np.einsum("ij,ij->j", basis, basis) @ shares)
        floor, one_row = sum(floors), 1 / min(n_own, n_rest) / 2
        strength = Strength(
            *np.array([[0, np.sqrt(square), 1 / n, one_row, floor, floor, max(floors)]]).T
        )
        fitted = auc_of([scores[own].round(9), scores[~own].round(9)], counts)
        value, size, product = np.array([[*fitted, balance]]).T
        return cls(value, size, product, np.array(strength))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def at(self, k: int) -> Self:
        return type(self)(*(part[..., k : k + 1] for part in self))

    def upper(self, level: float) -> float:
        """Each way has two bounds. One is tight for few levels, and one has no noise bias."""
        levels = np.full(len(self.size), level)
        _, r = Strength(*self.strength).bounds(levels)
        # Mahalanobis's D². Normal scores have Φ(D / √2), and no scores have over 1/2 + φ / √3.
        apart = np.minimum(ratio(r**2, (1 - r**2) * self.balance, np.inf), 1e6)
        by_strength = np.maximum(ndtr(np.sqrt(apart / 2)), 0.5 + np.sqrt(apart / (4 + apart) / 3))
        return float(np.minimum(by_strength, auc_bounds(self.fitted, self.size, levels)[1]).max())


def _blocks(rows: LearningRows, used: Ints, recoding: Recoding, most: int) -> Iterator[Floats]:
    """Features x rows: ranks or their recoding, and a flag for each of a few levels."""
    block: list[Floats] = []
    for j in np.flatnonzero(rows.is_ordered | rows.is_spread).tolist():
        codes = rows.codes[j].take(used)
        if rows.is_spread[j]:
            block += list(codes == np.flatnonzero(np.bincount(codes))[1:, None])
        else:
            block.append(recoding[j].take(codes) if j in recoding else codes)
        if len(block) >= most:
            yield np.array(block, np.float64)
            block = []
    if block:
        yield np.array(block, np.float64)
