"""The boosted model that tries to tell one group from the rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.measures.leakage._sample import MANY_LEVELS, LearningRows
from fairdisc_plugins.stats.auc import Auc, auc_of

_STEPS = 250
"""Features take at most this many values, which the booster then has no need to bin."""
_INNER_FOLDS = 5
_PAIRS = 3
_SMALLEST_DROP = 0.002


class FoldModel:
    """One fold's model, with the rows that were held out from it."""

    def __init__(
        self, rows: LearningRows, is_member: Flags, train: Ints, test: Ints, seed: int
    ) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        self._rows, self._seed, self.columns = rows, seed, rows.columns
        self._codes, self._y = rows.codes.take(train, axis=1), is_member[train]
        self._held_out, self._inner = rows.codes.take(test, axis=1), rows.folds(train, _INNER_FOLDS)
        self._sides = is_member[test], ~is_member[test]
        self._counts = [rows.counts(test[side]) for side in self._sides]
        weight = rows.weight[train]
        # The group and the rest weigh the same, so that a small group is worth a split.
        self._balanced = weight * (len(train) / 2) / np.bincount(self._y, weight)[self._y + 0]
        self._sizes = rows.codes.max(axis=1) + 1
        self._rates: dict[int, Floats] = {}
        self._medians = np.median(self._codes, axis=1, keepdims=True)
        self._pairs = self._strongest_pairs()
        smaller = int(np.bincount(self._y).min())
        features = self._features(self._codes, training=True)
        self._model = HistGradientBoostingClassifier(
            learning_rate=0.3,
            max_iter=int(np.clip(smaller // 10, 8, 25)),
            max_leaf_nodes=int(np.clip(smaller // 100, 4, 16)),
            min_samples_leaf=int(np.clip(smaller // 4, 1, 20)),
            l2_regularization=1.0,
            monotonic_cst=self._directions(),
            early_stopping=False,
            random_state=seed,
        ).fit(features, self._y, self._balanced)
        self.auc = self._auc(self._held_out)

    def drops(self) -> Floats:
        """For each feature, the AUC that is lost when it is shuffled among the held-out rows."""
        shuffled = np.random.default_rng(self._seed).permutation(self._held_out.shape[1])
        drops, blocks = np.zeros(len(self._codes)), [np.arange(len(self._codes))]
        # Whole blocks are tried first, so that a wide table's idle columns cost little.
        while blocks:
            block, codes = blocks.pop(), self._held_out.copy()
            codes[block] = codes[block][:, shuffled]
            drop = self.auc.value - self._auc(codes).value
            if drop >= _SMALLEST_DROP and len(block) > 1:
                blocks += np.array_split(block, min(len(block), 16))
            elif drop >= _SMALLEST_DROP:
                drops[block] = drop
        return drops

    def _auc(self, codes: Ints) -> Auc:
        scores = self._model.decision_function(self._features(codes))
        return auc_of([scores[side] for side in self._sides], self._counts)

    def _features(self, codes: Ints, training: bool = False) -> Floats:
        return np.array(list(self._each_feature(codes, training)), np.float64).T

    def _each_feature(self, codes: Ints, training: bool) -> Iterator[Floats | Ints | Flags]:
        for j, column in enumerate(codes):
            if self._rows.is_ordered[j]:
                yield column * _STEPS // self._sizes[j]
            if self._rows.has_levels[j]:
                yield self._fit_rates(j) if training else self._rates[j][column]
        high = codes > self._medians
        for first, second in self._pairs:
            yield high[first] ^ high[second]

    def _directions(self) -> list[int]:
        """A higher share at a row's level may only raise its score. An even sample seldom draws
        a row's twin, and a free model would learn from that to read the share backwards."""
        is_present = np.column_stack([self._rows.is_ordered, self._rows.has_levels])
        rises = np.column_stack([np.zeros_like(self._sizes), self._sizes > MANY_LEVELS])
        return [*rises[is_present].tolist(), *[0] * len(self._pairs)]

    def _fit_rates(self, j: int) -> Floats:
        """Replace each level by the group's share of it. Where levels are many, a training row's
        share comes from other rows, or the model would trust what is only its own label."""
        column, size, fold = self._codes[j], self._sizes[j], self._inner
        places = (fold * size + column) * 2 + self._y
        parts = np.bincount(places, self._balanced, _INNER_FOLDS * size * 2).reshape(-1, size, 2)

        def rates(counts: Floats) -> Floats:
            return np.asarray((counts[..., 1] + 1) / (counts.sum(axis=-1) + 2))

        whole = rates(parts.sum(axis=0))
        if size <= MANY_LEVELS:
            self._rates[j] = whole
            return np.asarray(whole[column])
        self._rates[j] = np.rint(whole * _STEPS)
        return np.asarray(np.rint(rates(parts.sum(axis=0) - parts) * _STEPS)[fold, column])

    def _strongest_pairs(self) -> list[tuple[int, int]]:
        """Trees split on one column at a time, so among many columns they miss a pair that tells
        nothing alone. Every pair is screened, each column cut in two, and the best are offered."""
        top = self._codes.max(axis=1, keepdims=True)
        self._medians = np.where(self._medians >= top, top - 0.5, self._medians)
        high = self._codes > self._medians
        centred = (high - high.mean(axis=1, keepdims=True)).astype(np.float32)
        signed = np.where(self._y, self._balanced, -self._balanced).astype(np.float32)
        spread = centred.std(axis=1)
        first, second = np.triu_indices(len(high), 1)
        products = ((centred * signed) @ centred.T)[first, second]
        strength = ratio(np.abs(products), spread[first] * spread[second])
        best = np.argsort(-strength, kind="stable")[:_PAIRS]
        return list(zip(first[best].tolist(), second[best].tolist(), strict=True))


def cross_validate(rows: LearningRows, sides: Sequence[Ints], seed: int) -> list[FoldModel]:
    """There are no folds if a side has under two rows or clusters."""
    smaller = min(len(np.unique(rows.cluster[side])) for side in sides)
    if smaller < 2:
        return []
    used, is_member = np.concatenate(sides), np.zeros(len(rows.group), bool)
    is_member[sides[0]] = True
    n_folds = min(smaller, 5 if smaller < 200 else 3)
    fold = rows.folds(used, n_folds)
    splits = [(np.sort(used[fold != k]), used[fold == k]) for k in range(n_folds)]
    return [
        FoldModel(rows, is_member, *split, seed)
        for split in splits
        # Clusters that hold both sides can leave a fold with only one.
        if all(0 < is_member[part].sum() < len(part) for part in split)
    ]
