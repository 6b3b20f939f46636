"""The rows that leakage is learned on, in a form that no engine or row order can change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.measures.proxies._scores import may_be_codes
from fairdisc_plugins.tables import Categories, Groups, MemoryTable, Table, fair_quotas


@dataclass(frozen=True, eq=False)
class Rows:
    codes: Ints
    """Columns x rows: a level's number or a value's rank."""
    is_ordered: Flags
    has_levels: Flags
    """Both flags hold for whole numbers that may be codes, such as a postcode."""
    group: Ints
    weight: Floats

    @classmethod
    def draw(
        cls, table: Table, columns: Sequence[str], groups: Groups, size: int, seed: int
    ) -> Self:
        """At most about `size` rows, shuffled. A frequency weight becomes that many rows."""
        sample = table.sample([*columns, *groups.columns], size, seed, groups)
        codes = np.array([_codes(sample, name) for name in columns])
        group, counts = sample.group_of_rows(groups), sample.counts
        each = counts.weight / counts.rows
        order = np.lexsort([each.astype(np.float32), *codes, group])

        sizes = np.bincount(group, counts.rows, len(groups))
        quotas = fair_quotas(np.ceil(sizes.round(6)).astype(np.int64), size)
        steps = [
            start + (np.arange(quota) + 0.5) * n_rows / max(quota, 1)
            for start, n_rows, quota in zip(np.cumsum(sizes) - sizes, sizes, quotas, strict=True)
        ]
        rows = order[np.searchsorted(np.cumsum(counts.rows[order]), np.concatenate(steps))]
        rows = np.random.default_rng(seed).permutation(rows)
        weight = each[rows] * sizes[group[rows]] / quotas[group[rows]]
        profiles = sample.profiles(columns)
        return cls(
            codes[:, rows],
            np.array([not p.is_categorical for p in profiles]),
            np.array([p.is_categorical or may_be_codes(p) for p in profiles]),
            group[rows],
            # Single precision forgets the order in which an engine summed.
            (weight / weight.max()).astype(np.float32).astype(np.float64),
        )


def _codes(sample: MemoryTable, name: str) -> Ints:
    [profile] = sample.profiles([name])
    if profile.is_categorical:
        return sample.codes([Categories.of(profile)])[:, 0].astype(np.int32)
    return np.searchsorted(profile.values, sample.column(name).numbers).astype(np.int32)
