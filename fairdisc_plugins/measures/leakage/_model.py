"""The boosted model that tries to tell one group from the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins._utils.threads import Threads
from fairdisc_plugins.measures.leakage._sample import MANY_LEVELS, LearningRows
from fairdisc_plugins.stats.auc import Auc, auc_of

_STEPS = 250
"""Features run from 0 to at most this, and so fit in a byte."""
_INNER_FOLDS = 5
_PAIRS = 3
_SMALLEST_DROP = 0.002


class FoldModel:
    """One fold's model, with the rows that were held out from it."""

    def __init__(
        self, rows: LearningRows, is_member: Flags, train: Ints, test: Ints, seed: int
    ) -> None:
        from fairdisc_plugins.measures.leakage._trees import Trees

        self.columns, self._seed = rows.columns, seed
        self._y, self._sides = is_member[train], (is_member[test], ~is_member[test])
        self._counts = [rows.counts(test[side]) for side in self._sides]
        weight = rows.weight[train]
        # The group and the rest weigh the same, so that a small group is worth a split.
        self._balanced = weight * (len(train) / 2) / np.bincount(self._y, weight)[self._y + 0]

        # Each array below has the training rows, and then the held-out ones.
        n, codes = len(train), rows.codes.take(np.append(train, test), axis=1)
        ordered, levelled = np.flatnonzero(rows.is_ordered), np.flatnonzero(rows.has_levels)
        sizes = rows.sizes
        inner = (
            rows.folds(train, _INNER_FOLDS)
            if sizes[levelled].max(initial=0) > MANY_LEVELS
            else None
        )
        single = np.vstack(
            [
                codes[ordered] * _STEPS // np.maximum(sizes[ordered, None], _STEPS),
                *(self._by_share(codes[j], sizes[j], inner) for j in levelled),
            ],
            dtype=np.uint8,
            casting="unsafe",
        )
        middle, top = np.sort(codes[:, :n], axis=1)[:, [(n - 1) // 2, -1]].T
        high = codes > np.minimum(middle, top - 1)[:, None]
        self._pairs = self._strongest_pairs(high[:, :n])
        self._sources = np.append(ordered, levelled)
        # A higher share at a row's level may only raise its score. An even sample seldom draws
        # a row's twin, and a free model would learn from that to read the share backwards.
        rises = np.zeros(len(single) + len(self._pairs[0]), bool)
        rises[len(ordered) : len(single)] = sizes[levelled] > MANY_LEVELS
        smaller = int(np.bincount(self._y).min())
        self._trees = Trees.fit(
            self._with_pairs(single[:, :n], high[:, :n]),
            self._y,
            self._balanced,
            rises,
            n_trees=min(max(smaller // 10, 8), 25),
            n_leaves=min(max(smaller // 100, 4), 16),
            least_rows=min(max(smaller // 4, 1), 20),
        )
        self._held_out = single[:, n:].copy(), high[:, n:].copy()
        self.auc = self._auc(*self._held_out)

    def drops(self) -> Floats:
        """For each feature, the AUC that is lost when it is shuffled among the held-out rows."""
        n_features, n_rows = self._held_out[1].shape
        shuffled = np.random.default_rng(self._seed).permutation(n_rows)
        drops, blocks = np.zeros(n_features), [np.arange(n_features)]
        # Whole blocks are tried first, so that a wide table's idle columns cost little.
        while blocks:
            block, single, high = blocks.pop(), self._held_out[0].copy(), self._held_out[1].copy()
            for values, chosen in (single, np.isin(self._sources, block)), (high, block):
                values[chosen] = values[chosen].take(shuffled, axis=1)
            drop = self.auc.value - self._auc(single, high).value
            if drop >= _SMALLEST_DROP and len(block) > 1:
                blocks += np.array_split(block, min(len(block), 16))
            elif drop >= _SMALLEST_DROP:
                drops[block] = drop
        return drops

    def _auc(self, single: NDArray[np.uint8], high: Flags) -> Auc:
        scores = self._trees.scores(self._with_pairs(single, high))
        return auc_of([scores[side] for side in self._sides], self._counts)

    def _with_pairs(self, single: NDArray[np.uint8], high: Flags) -> NDArray[np.uint8]:
        return np.vstack([single, high[self._pairs[0]] ^ high[self._pairs[1]]])

    def _by_share(self, column: Ints, size: int, inner: Ints | None) -> Floats | Ints:
        """Put the levels in order of the group's share of them. Where they are many, a training
        row's share comes from other rows, or the model would trust what is only its own label."""
        trained, held_out = column[: len(self._y)], column[len(self._y) :]

        def counts(places: Ints, n_places: int) -> Floats:
            sums = np.bincount(2 * places + self._y, self._balanced, 2 * n_places)
            return np.asarray(sums, float).reshape(-1, 2)

        def shares(sides: Floats) -> Floats:
            return np.asarray((sides[..., 1] + 1) / (sides[..., 0] + sides[..., 1] + 2))

        whole = counts(trained, size)
        if inner is None or size <= MANY_LEVELS:
            each = shares(whole)
            return np.searchsorted(np.sort(each), each).take(column)
        others = whole - counts(inner * size + trained, _INNER_FOLDS * size).reshape(-1, size, 2)
        return np.rint(np.append(shares(others)[inner, trained], shares(whole)[held_out]) * _STEPS)

    def _strongest_pairs(self, high: Flags) -> tuple[Ints, Ints]:
        """Trees split on one column at a time, so among many columns they miss a pair that tells
        nothing alone. Every pair is screened, each column cut in two, and the best are offered."""
        shares = np.count_nonzero(high, axis=1) / high.shape[1]
        centred = high - shares.astype(np.float32)[:, None]
        signed = np.where(self._y, self._balanced, -self._balanced).astype(np.float32)
        spread, places = np.sqrt(shares * (1 - shares)), np.arange(len(high))
        first, second = np.nonzero(places[:, None] < places)
        products = ((centred * signed) @ centred.T)[first, second]
        strength = ratio(np.abs(products), spread[first] * spread[second])
        best = np.argsort(-strength, kind="stable")[:_PAIRS]
        return first[best], second[best]


def cross_validate(
    rows: LearningRows, sides: Sequence[Ints], seed: int, threads: Threads
) -> list[FoldModel]:
    """There are no folds if a side has under two rows or clusters."""
    smaller = min(len(np.unique(rows.cluster[side])) for side in sides)
    if smaller < 2:
        return []
    used, is_member = np.concatenate(sides), np.zeros(len(rows.group), bool)
    is_member[sides[0]] = True
    n_folds = min(smaller, 5 if smaller < 200 else 3)
    fold = rows.folds(used, n_folds)
    splits = [(np.sort(used[fold != k]), used[fold == k]) for k in range(n_folds)]
    # Clusters that hold both sides can leave a fold with only one.
    splits = [x for x in splits if all(0 < is_member[part].sum() < len(part) for part in x)]
    return threads.share(lambda split: FoldModel(rows, is_member, *split, seed), splits)
