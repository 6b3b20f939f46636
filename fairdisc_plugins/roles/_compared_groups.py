"""The groups as results show them, and the part that each may play in a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from fairdisc_plugins._utils.arguments import as_list, check_number
from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts, Groups, Label, label_key

MIN_GROUP_ROWS = 30
RARE_GROUPS = "(rare groups)"


@dataclass(frozen=True)
class GroupChoice:
    """The user's say in which groups are compared, and with which."""

    reference: Any = None
    """A group's label or, for an intersection, its label in each column."""
    min_group_share: float = 0.0
    exclude_groups: Any = ()
    """Labels, where None is the missing one. One column's label leaves out its intersections."""

    def __post_init__(self) -> None:
        check_number("min_group_share", self.min_group_share, 0, 0.25)

    def is_left_out(self, groups: Groups) -> Flags:
        chosen = groups.counts.shares < self.min_group_share
        for name in as_list(self.exclude_groups):
            chosen |= _matches(groups, name, in_any_column=True)
        return chosen

    def find_reference(self, groups: Groups) -> Flags:
        found = _matches(groups, self.reference, in_any_column=False)
        if (found & groups.is_missing).any():
            raise DefinitionError("The rows with no label cannot be the reference group.")
        if not (found & (groups.counts.rows >= MIN_GROUP_ROWS)).any():
            known = [
                x
                for x, n in zip(groups.labels, groups.counts.rows, strict=True)
                if n >= MIN_GROUP_ROWS
            ]
            raise DataError(
                f"The reference group {listing(as_list(self.reference))} needs {MIN_GROUP_ROWS} "
                f"rows, and is {'smaller' if found.any() else 'absent'}. In "
                f"{listing(groups.columns)}, these have them: {listing(known, 10) or 'none'}."
            )
        return found


@dataclass(frozen=True, eq=False)
class ComparedGroups(Groups):
    """Groups of under five rows are pooled as the last, whose codes are the unseen ones. If even
    the pool is that small it is left out. Count with the groups that `find_groups` gave, and
    `merge` the counts."""

    places: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """For each group that was found, its place among these, or -1."""
    notes: tuple[str, ...] = ()
    reference: int | None = None
    left_out: Mapping[Label, float] = field(default_factory=dict)
    """The rows of each group that the user's choice left out."""
    n_unnamed: int = 0
    """How many other groups were too small to name."""

    @classmethod
    def of(
        cls, groups: Groups, rows: Floats | None = None, choice: GroupChoice | None = None
    ) -> Self:
        """`rows` are those of each group that a measure can use, if some are blank."""
        choice, sizes = choice or GroupChoice(), groups.counts.rows
        rows, is_out = sizes if rows is None else rows, choice.is_left_out(groups)
        # A sizeable group with hardly a usable row is a fault to be named, not a rare group.
        is_rare = (rows < MIN_NAMED_ROWS) & (sizes < MIN_GROUP_ROWS)
        # A handful of rows is a worked example, which no gate judges and no report shows.
        is_rare &= (~is_rare).sum() > 1 or sizes.sum() >= MIN_GROUP_ROWS
        is_named, in_pool = ~is_rare & ~is_out, is_rare & ~is_out
        codes, is_pooled = groups.codes[is_named], rows[in_pool].sum() >= MIN_NAMED_ROWS
        places = np.where(is_named, np.cumsum(is_named) - 1, -1)
        if is_pooled:
            places[in_pool] = len(codes)
            codes = np.vstack([codes, [coding.unseen_code for coding in groups.codings]])

        left_out = {groups.labels[g]: float(sizes[g]) for g in np.flatnonzero(is_out & ~is_rare)}
        if (is_out & is_rare).any():
            left_out[RARE_GROUPS] = float(sizes[is_out & is_rare].sum())
        rare = f"{counted(int(in_pool.sum()), 'group')} of under {MIN_NAMED_ROWS} rows"
        if len(codes) < 2 <= len(groups):
            besides = listing(
                [rare] * bool(in_pool.any()) + ["those left out"] * bool(left_out), quote=False
            )
            raise DataError(
                f"{listing(groups.columns)} holds {'only one' if is_named.any() else 'no'} group "
                f"besides {besides}, so there is nothing to compare."
            )
        notes, reference = [], None
        if in_pool.any():
            fate = f"compared together as {RARE_GROUPS}" if is_pooled else "left out"
            verb = "is" if in_pool.sum() == 1 else "are"
            notes.append(
                f"In {listing(groups.columns)}, {rare} {verb} not named, and {verb} {fate}."
            )
        if left_out:
            each = (f"{quoted(label)} ({counted(n, 'row')})" for label, n in left_out.items())
            notes.append(f"As you asked, this leaves out {listing(each, 10, quote=False)}.")
        if choice.reference is not None:
            reference = int(places[choice.find_reference(groups).argmax()])
            if reference < 0:
                raise DataError("The reference group is among the groups that are left out.")
        counts = _merge(groups.counts, places)
        return cls(
            groups.codings,
            codes,
            counts,
            places,
            tuple(notes),
            reference,
            left_out,
            int(in_pool.sum()),
        )

    def merge(self, counts: Counts) -> Counts:
        """From counts by the groups that were found, those by these groups."""
        return _merge(counts, self.places)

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
    def is_sizeable(self) -> Flags:
        """The real groups of at least 30 rows, which the missing label and the pool are not."""
        return ~(self.is_small | self.is_missing | self.is_pool)

    @property
    def is_benchmark(self) -> Flags:
        """The groups that others may be measured against."""
        return (
            self.is_sizeable if self.reference is None else np.arange(len(self)) == self.reference
        )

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


def _matches(groups: Groups, name: Any, *, in_any_column: bool) -> Flags:
    wanted = [label_key(part) for part in ([None] if name is None else as_list(name))]
    found = []
    for label, parts in zip(groups.labels, groups.parts, strict=True):
        keys = list(map(label_key, parts))
        is_part = in_any_column and len(wanted) == 1 and wanted[0] in keys
        found.append(is_part or wanted in (keys, [label_key(label)]))
    return np.array(found, bool)


def _merge(counts: Counts, places: Ints) -> Counts:
    def merged(values: Floats) -> Floats:
        totals = np.zeros((places.max() + 2, *values.shape[1:]))
        np.add.at(totals, places, values)
        return totals[:-1]

    return counts if np.array_equal(places, np.arange(len(places))) else counts.map(merged)
