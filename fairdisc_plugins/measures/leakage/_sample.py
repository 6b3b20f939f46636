"""The rows that leakage is learned on, in a form that no engine or row order can change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.measures._scanned_levels import text_parts
from fairdisc_plugins.roles import may_be_codes
from fairdisc_plugins.tables import Categories, Counts, Groups, MemoryTable, fair_quotas

MANY_LEVELS = 32


class _Feature(NamedTuple):
    column: str
    codes: Ints
    is_ordered: bool
    has_levels: bool


@dataclass(frozen=True, eq=False)
class LearningRows:
    columns: list[str]
    """The column that each feature comes from."""
    codes: Ints
    """Features x rows: a level's number or a value's rank."""
    is_ordered: Flags
    has_levels: Flags
    """Both flags hold for whole numbers that may be codes, such as a postcode."""
    group: Ints
    weight: Floats
    cluster: Ints
    """Where no clusters are named, each row is its own."""

    @classmethod
    def draw(
        cls, sample: MemoryTable, columns: Sequence[str], groups: Groups, size: int, seed: int
    ) -> Self:
        """At most about `size` rows, shuffled. A frequency weight becomes that many rows."""
        features = [feature for name in columns for feature in _features(sample, name)]
        codes = np.array([feature.codes for feature in features], np.int32)
        group, counts = sample.group_of_rows(groups), sample.counts
        each = counts.weight / counts.rows
        ties = [] if sample.clusters is None else [sample.clusters]
        order = np.lexsort([*ties, (each / each.max()).astype(np.float32), *codes, group])

        def sizes_and_quotas(copies: Floats) -> tuple[Floats, Ints]:
            sizes = np.bincount(group, copies, len(groups)) + 0.0
            return sizes, fair_quotas(np.ceil(sizes.round(6)).astype(np.int64), size)

        # A sample keeps a heavy row whole, and its copies must not crowd out the thinned rows.
        _, quotas = sizes_and_quotas(counts.rows)
        due = counts.weight * ratio(quotas, np.bincount(group, counts.weight, len(groups)))[group]
        copies = np.minimum(np.ceil(due.round(6)).clip(1), counts.rows)
        sizes, quotas = sizes_and_quotas(copies)
        steps = [
            start + (np.arange(quota) + 0.5) * n_rows / max(quota, 1)
            for start, n_rows, quota in zip(np.cumsum(sizes) - sizes, sizes, quotas, strict=True)
        ]
        rows = order[np.searchsorted(np.cumsum(copies[order]), np.concatenate(steps))]
        rows = np.random.default_rng(seed).permutation(rows)
        weight = (counts.weight / copies)[rows] * sizes[group[rows]] / quotas[group[rows]]
        return cls(
            [feature.column for feature in features],
            codes[:, rows],
            np.array([feature.is_ordered for feature in features]),
            np.array([feature.has_levels for feature in features]),
            group[rows],
            # Single precision forgets the order in which an engine summed.
            (weight / weight.max()).astype(np.float32).astype(np.float64),
            np.arange(len(rows)) if sample.clusters is None else sample.clusters[rows],
        )

    @cached_property
    def sizes(self) -> Ints:
        """How many codes each feature can take."""
        return np.asarray(self.codes.max(axis=1) + 1)

    @cached_property
    def is_spread(self) -> Flags:
        """Whether a feature has so few levels that a weighted sum takes a flag for each."""
        return np.asarray(self.has_levels & (self.sizes <= MANY_LEVELS))

    @cached_property
    def normal_scores(self) -> dict[int, Floats]:
        """For the other ordered features, the normal quantile at the middle of each code's rows."""
        ranked = np.flatnonzero(self.is_ordered & ~self.is_spread).tolist()
        counts = {j: np.bincount(self.codes[j]) for j in ranked}
        return {j: ndtri((n.cumsum() - n / 2) / n.sum()) for j, n in counts.items()}

    def sides(self, own: Flags, rest: Flags) -> tuple[Ints, Ints]:
        """The rows of some groups, and those of others to tell them from."""
        members, others = np.flatnonzero(own[self.group]), np.flatnonzero(rest[self.group])
        # A small group learns little more from a huge rest, and many groups would each pay for it.
        return members, others[: max(8 * len(members), 2000)]

    def counts(self, rows: Ints) -> Counts:
        """Those of each row, with clusters as large as they are among these rows."""
        weight, cluster = self.weight[rows], self.cluster[rows]
        return Counts(np.ones(len(rows)), weight, weight * np.bincount(cluster, weight)[cluster])

    def folds(self, rows: Ints, n_folds: int) -> Ints:
        """Deal the rows into folds, a whole cluster at a time."""
        return pd.factorize(self.cluster[rows])[0] % n_folds


def _features(sample: MemoryTable, name: str) -> Iterator[_Feature]:
    [profile] = sample.profiles([name])
    if not profile.is_categorical:
        ranks = np.searchsorted(profile.values, sample.column(name).numbers)
        yield _Feature(name, ranks, True, may_be_codes(profile))
        return
    coding = Categories.of(profile)
    codes = sample.codes([coding])[:, 0]
    yield _Feature(name, codes, False, True)
    for _, _, places in text_parts(profile, coding):
        yield _Feature(name, places[codes], False, True)
