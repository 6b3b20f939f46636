"""The groups as results show them, and the part that each may play in a comparison."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts, Groups, Label

MIN_GROUP_ROWS = 30
RARE_GROUPS = "(rare groups)"


@dataclass(frozen=True, eq=False)
class ComparedGroups(Groups):
    """Groups of under five rows are pooled as the last, whose codes are the unseen ones. If even
    the pool is that small it is left out. Count with the groups that `find_groups` gave, and
    `merge` the counts."""

    places: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """For each group that was found, its place among these, or -1."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, groups: Groups, rows: Floats | None = None) -> Self:
        """`rows` are those of each group that a measure can use, if some are blank."""
        rows = groups.counts.rows if rows is None else rows
        # A sizeable group with hardly a usable row is a fault to be named, not a rare group.
        is_rare = (rows < MIN_NAMED_ROWS) & (groups.counts.rows < MIN_GROUP_ROWS)
        # A handful of rows is a worked example, which no gate judges and no report shows.
        is_example = is_rare.all() and groups.counts.rows.sum() < MIN_GROUP_ROWS
        if is_example or not is_rare.any():
            return cls(groups.codings, groups.codes, groups.counts, np.arange(len(groups)))
        codes, n_named = groups.codes[~is_rare], int((~is_rare).sum())
        is_pooled = rows[is_rare].sum() >= MIN_NAMED_ROWS
        if is_pooled:
            codes = np.vstack([codes, [coding.unseen_code for coding in groups.codings]])
        places = np.where(is_rare, n_named if is_pooled else -1, np.cumsum(~is_rare) - 1)
        rare = f"{counted(is_rare.sum(), 'group')} of under {MIN_NAMED_ROWS} rows"
        if len(codes) < 2:
            raise DataError(
                f"{listing(groups.columns)} holds {'only one' if n_named else 'no'} group besides "
                f"{rare}, so there is nothing to compare."
            )
        fate = f"compared together as {RARE_GROUPS}" if is_pooled else "left out"
        verb = "is" if is_rare.sum() == 1 else "are"
        note = f"In {listing(groups.columns)}, {rare} {verb} not named, and {verb} {fate}."
        return cls(groups.codings, codes, _merge(groups.counts, places), places, (note,))

    def merge(self, counts: Counts) -> Counts:
        """From counts by the groups that were found, those by these groups."""
        return counts if len(self.places) == len(self) else _merge(counts, self.places)

    @cached_property
    def labels(self) -> list[Label]:
        own = Groups(self.codings, self.codes, self.counts).labels
        return [RARE_GROUPS if pool else x for x, pool in zip(own, self.is_pool, strict=True)]

    @property
    def is_pool(self) -> Flags:
        return np.asarray((self.codes == [c.unseen_code for c in self.codings]).all(axis=1))

    @property
    def is_small(self) -> Flags:
        return self.counts.rows < MIN_GROUP_ROWS

    @property
    def is_benchmark(self) -> Flags:
        """The groups that others may be measured against."""
        return ~(self.is_small | self.is_missing | self.is_pool)

    @property
    def is_mostly_small(self) -> bool:
        rows = self.counts.rows
        return bool(rows[self.is_small | self.is_pool].sum() > rows.sum() / 2)

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The first and the second group of every pair that holds a benchmark."""
        first, second = np.triu_indices(len(self), 1)
        has_rows, is_benchmark = self.counts.rows > 0, self.is_benchmark
        kept = (is_benchmark[first] | is_benchmark[second]) & has_rows[first] & has_rows[second]
        return first[kept], second[kept]


def _merge(counts: Counts, places: Ints) -> Counts:
    def merged(values: Floats) -> Floats:
        totals = np.zeros((places.max() + 2, *values.shape[1:]))
        np.add.at(totals, places, values)
        return totals[:-1]

    return counts.map(merged)
