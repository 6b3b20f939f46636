"""Every conjunction of up to three conditions, and sums over the rows that each one holds.

A subgroup is three numbers of conditions, in ascending order, led by -1 for each that it lacks.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.measures.subgroups._conditions import Condition, SearchedColumn

MOST_CONDITIONS = 3

type ColumnSet = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Space:
    columns: Sequence[SearchedColumn]

    @cached_property
    def column_sets(self) -> list[ColumnSet]:
        """The simplest first."""
        usable = [j for j, column in enumerate(self.columns) if column.conditions]
        return [x for k in range(1, MOST_CONDITIONS + 1) for x in combinations(usable, k)]

    @property
    def size(self) -> int:
        return sum(math.prod(len(self.columns[j].conditions) for j in x) for x in self.column_sets)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [condition for column in self.columns for condition in column.conditions]

    def describe(self, subgroup: Ints) -> list[Condition]:
        return [self.conditions[k] for k in subgroup if k >= 0]

    def subgroups(self, columns: ColumnSet, places: Sequence[Ints]) -> Ints:
        """From places along the axes of `sums`."""
        found = np.full((len(places[0]), MOST_CONDITIONS), -1)
        found[:, -len(columns) :] = np.transpose(places) + self._starts[list(columns)]
        return found

    def sums(
        self,
        columns: ColumnSet,
        slots: Sequence[Ints],
        amounts: Floats,
        kinds: tuple[Ints, int] | None = None,
    ) -> Floats:
        """An axis for the conditions of each column, from each cell's slot in each of them.

        `kinds` has a number for each cell and how many there are, which make a last axis.
        """
        members = [self.columns[j].members for j in columns]
        shape, (kind, n_kinds) = [x.shape[1] for x in members], kinds or (0, 1)
        index = kind
        for slot, n_slots in zip(slots, shape, strict=True):
            index = index * n_slots + slot
        sums: Floats = np.bincount(index, amounts, n_kinds * math.prod(shape)) + 0.0
        # Each product turns the last axis of slots into a first axis of conditions.
        for member in reversed(members):
            sums = member @ sums.reshape(-1, member.shape[1]).T
        return sums.reshape([*map(len, members), *[n_kinds] * bool(kinds)])

    def summer(self, subgroups: Ints, slots: Ints) -> Callable[[Floats], Floats]:
        """A function from an amount for each cell to its sum in each of these subgroups."""
        owners = self._owners[subgroups]
        _, first, numbers = np.unique(self._keys(owners), return_index=True, return_inverse=True)
        parts = []
        for number, owner in enumerate(owners[first]):
            columns, chosen = owner[owner >= 0], np.flatnonzero(numbers == number)
            places = subgroups[chosen][:, owner >= 0] - self._starts[columns]
            parts.append((tuple(columns), chosen, tuple(places.T)))

        def total(amounts: Floats) -> Floats:
            found = np.empty(len(subgroups))
            for columns, chosen, places in parts:
                found[chosen] = self.sums(columns, [slots[j] for j in columns], amounts)[places]
            return found

        return total

    def holds(self, subgroups: Ints, slots: Ints) -> Flags:
        """Subgroups x cells, from `slots` that are columns x cells."""
        used, places = np.unique(subgroups, return_inverse=True)
        each = np.ones((len(used), slots.shape[1]), bool)
        for row, number, j in zip(each, used, self._owners[used], strict=True):
            if number >= 0:
                row[:] = (self.columns[j].members[number - self._starts[j]] > 0)[slots[j]]
        return np.asarray(each[places.reshape(subgroups.shape)].all(axis=1))

    def parents(self, subgroups: Ints) -> Ints:
        """For each subgroup and each of its conditions, the place among these subgroups of the
        one that lacks the condition, or -1."""
        keys = self._keys(subgroups)
        order, found = np.argsort(keys), np.full(subgroups.shape, -1)
        for k in range(MOST_CONDITIONS):
            wanted = self._keys(np.delete(subgroups, k, axis=1))
            place = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
            found[:, k] = np.where((keys[place] == wanted) & (subgroups[:, k] >= 0), place, -1)
        return found

    def _keys(self, subgroups: Ints) -> Ints:
        base = max(len(self.conditions), len(self.columns)) + 1
        return np.asarray((subgroups + 1) @ base ** np.arange(subgroups.shape[1])[::-1])

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(column.conditions) for column in self.columns)])

    @cached_property
    def _owners(self) -> Ints:
        """Each condition's column, and -1 for -1."""
        return np.append(np.repeat(np.arange(len(self.columns)), np.diff(self._starts)), -1)
