"""The boosted model that tries to tell one group from the rest."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.measures.leakage._sample import Rows
from fairdisc_plugins.stats.auc import Auc

MANY_LEVELS = 32
_STEPS = 250
"""Features take at most this many values, which the booster then has no need to bin."""
_INNER_FOLDS = 5
_PAIRS = 3
_SMALLEST_DROP = 0.002


class Attack:
    """One fold's model, with the rows that were held out from it."""

    def __init__(self, rows: Rows, is_member: Flags, train: Ints, test: Ints, seed: int) -> None:
        self._rows, self._seed = rows, seed
        self._codes, self._y = rows.codes.take(train, axis=1), is_member[train]
        self._held_out, self._weight = rows.codes.take(test, axis=1), rows.weight[test]
        self._sides = is_member[test], ~is_member[test]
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
        """For each column, the AUC that is lost when it is shuffled among the held-out rows."""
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
        return Auc.of([scores[s] for s in self._sides], [self._weight[s] for s in self._sides])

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
        column, size = self._codes[j], self._sizes[j]
        fold = np.arange(len(column)) % _INNER_FOLDS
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


def attack_folds(rows: Rows, group: int, seed: int) -> list[Attack]:
    """Cross-validate the model for one group; there are no folds if it has under two rows."""
    is_member = rows.group == group
    members, others = np.flatnonzero(is_member), np.flatnonzero(~is_member)
    smaller = min(len(members), len(others))
    if smaller < 2:
        return []
    # A small group learns little more from a huge rest, and many groups would each pay for it.
    sides = members, others[: max(8 * len(members), 2000)]
    n_folds = min(smaller, 5 if smaller < 200 else 3)
    used = np.concatenate(sides)
    fold = np.concatenate([np.arange(len(side)) % n_folds for side in sides])
    return [
        Attack(rows, is_member, np.sort(used[fold != k]), used[fold == k], seed)
        for k in range(n_folds)
    ]
