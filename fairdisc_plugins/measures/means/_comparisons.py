"""Compare groups by a statistic of their power sums, within strata or bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, row_batches
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.measures.outcomes._blanks import BlankCells
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Blanks, Comparisons, Description

_SUMS_AT_ONCE = 1_000_000
_MOST_SENTENCES = 100


class Gap(Protocol):
    """For each pair, how much worse off the first group is than the second."""

    def value(
        self, first_shift: Floats | float = 0.0, second_shift: Floats | float = 0.0
    ) -> Floats:
        """With each group's amounts moved by its shift."""

    def bounds(self, levels: Floats) -> tuple[Floats, Floats]: ...

    def p_values(self) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Pairs:
    groups: ComparedGroups
    sums: Counts
    """Groups x strata x ... x powers."""
    gap_of: Callable[[Counts, Counts], Gap]
    first: Ints
    second: Ints

    def read(self, places: Ints, read: Callable[[Gap, slice], Floats], *joined: Counts) -> Floats:
        """Something of the pairs at `places`, along its last axis. `read` gets a few at a time, and
        their part of `places`. `joined` are rows to add to the first group, and to the second."""
        parts, size = [], max(_SUMS_AT_ONCE // self.sums.rows[0].size, 1)
        for part in row_batches(max(len(places), 1), size):
            sides = [self.sums[side[places[part]]] for side in (self.first, self.second)]
            if joined:
                sides = [side + rows for side, rows in zip(sides, joined, strict=True)]
            parts.append(read(self.gap_of(*sides), part))
        return np.concatenate(parts, axis=-1)

    @cached_property
    def values(self) -> Floats:
        return self.read(np.arange(len(self.first)), lambda gap, _: gap.value())

    def bounds(self, places: Ints, levels: Floats) -> Floats:
        return self.read(places, lambda gap, part: np.array(gap.bounds(levels[part])))

    def p_values(self, places: Ints) -> Floats:
        return self.read(places, lambda gap, _: gap.p_values())

    @cached_property
    def rows(self) -> Floats:
        """Of the first group of each pair, and of the second."""
        return np.asarray(self._stratum_rows.sum(axis=1)[[self.first, self.second]])

    @cached_property
    def matched_rows(self) -> Floats:
        """The same, in the strata where the other group has a row."""
        shared = self._stratum_rows @ (self._stratum_rows > 0).T
        return np.array([shared[self.first, self.second], shared[self.second, self.first]])

    @property
    def is_thin(self) -> Flags:
        """Whether the strata leave a group under 30 rows."""
        return np.asarray((self.matched_rows < np.minimum(self.rows, MIN_GROUP_ROWS)).any(axis=0))

    @property
    def is_shown(self) -> Flags:
        """False where the value would tell of single people."""
        return np.asarray((self.matched_rows >= np.clip(self.rows, 1, MIN_NAMED_ROWS)).all(axis=0))

    def chosen(self, flags: Flags) -> Pairs:
        return Pairs(self.groups, self.sums, self.gap_of, self.first[flags], self.second[flags])

    def apart(self, least_share: float, common: str) -> list[str]:
        """A sentence for each sizeable pair in which too few rows of a group have a counterpart."""
        is_apart = self.is_thin | (self.matched_rows < least_share * self.rows).any(axis=0)
        labels, unmatched = self.groups.labels, (self.rows - self.matched_rows).sum(axis=0)
        return [
            f"{listing([labels[self.first[k]], labels[self.second[k]]])} have too few {common} in "
            f"common to be compared: {counted(unmatched[k], 'row has', 'rows have')} no "
            "counterpart."
            for k in np.flatnonzero(is_apart & ~self.groups.is_small[self.first])[:_MOST_SENTENCES]
        ]

    @cached_property
    def _stratum_rows(self) -> Floats:
        rows = self.sums.rows[..., 0]
        return np.asarray(rows.reshape(*rows.shape[:2], -1).sum(axis=2))


def compare_pairs(
    pairs: Pairs,
    describe: Callable[[int], Description],
    blanks: Sequence[BlankCells],
    reach: float,
    is_two_way: Flags,
    *,
    as_ratio: bool = False,
) -> Comparisons:
    """A blank amount could lie as far as `reach` from its group's mean. Only the groups that are
    `is_two_way` count when they are the better off. With `as_ratio`, the gaps are logs."""
    groups, is_either = pairs.groups, is_two_way[pairs.first]

    def scaled(sizes: Floats) -> Floats:
        return np.exp(-sizes) if as_ratio else sizes

    def judged(gaps: Floats, places: Ints) -> Floats:
        return scaled(np.maximum(gaps, -gaps * is_either[places]) + 0.0)

    def bounds(places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        low, high = pairs.bounds(places, levels)
        either = is_either[places]
        sizes = np.array([np.maximum(low, -high * either), np.maximum(high, -low * either)])
        ends = np.sort(scaled(sizes.clip(0) + 0.0), axis=0)
        return ends[0], ends[1]

    def filled(a: Floats, b: Floats, places: Ints) -> Floats:
        up_a, up_b = (reach * ratio(x[:, 1] - x[:, 0], x.sum(axis=1)) for x in (a, b))
        return judged(pairs.read(places, lambda gap, k: gap.value(up_a[k], up_b[k])), places)

    # A mean is as if half of the rows lay at each end of the reach, and a blank joins either half.
    weight = pairs.sums.weight[..., 0].reshape(len(groups), -1).sum(axis=1)
    halves, sides = np.column_stack([weight, weight]) / 2, (pairs.first, pairs.second)
    uneven = [x.fill(groups, halves, sides, filled) for x in blanks if x.blank.rows.any()]
    return Comparisons(
        values=judged(pairs.values, np.arange(len(pairs.first))),
        is_small=groups.is_small[pairs.first] | pairs.is_thin,
        bounds=bounds,
        p_values=pairs.p_values,
        describe=describe,
        blanks=[*uneven, *_blank_labels(pairs, judged)],
    )


def _blank_labels(pairs: Pairs, judged: Callable[[Floats, Ints], Floats]) -> list[Blanks]:
    """Rows with no group label, if they fare unlike the rest, could all belong to one group."""
    unnamed = pairs.groups.is_missing
    places = np.flatnonzero(~unnamed[pairs.first] & ~unnamed[pairs.second])
    blank, named = (pairs.sums[side].sum(axis=0)[None] for side in (unnamed, ~unnamed))
    if not (n_rows := blank.rows[..., 0].sum()) or not len(places):
        return []
    nobody = blank.map(np.zeros_like)
    found = [
        judged(pairs.read(places, lambda gap, _: gap.value(), *joined), places)
        for joined in [(blank, nobody), (nobody, blank)]
    ]
    columns = listing(pairs.groups.columns, last="or")
    clause = f"{counted(n_rows, 'row')} without {columns} fare unlike the others"
    p_values = np.repeat(pairs.gap_of(blank, named).p_values(), len(places))
    return [
        Blanks(places, np.minimum(*found), np.maximum(*found), p_values, lambda _: clause, False)
    ]
