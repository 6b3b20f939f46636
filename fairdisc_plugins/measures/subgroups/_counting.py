"""Count the outcomes of every subgroup, exactly, on any engine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.subgroups._space import MOST_CONDITIONS, ColumnSet, Space
from fairdisc_plugins.roles import MIN_GROUP_ROWS, Outcomes
from fairdisc_plugins.tables import MAX_CELLS, Counts, Table

UNFAVORABLE, FAVORABLE, BLANK = range(3)
_SAMPLED_ROWS = 200_000


class OutcomeCells(NamedTuple):
    """The distinct rows of some columns."""

    slots: Ints
    """Columns x cells."""
    outcome: Ints
    counts: Counts
    is_sample: bool = False


@dataclass(frozen=True, eq=False)
class Tallies:
    subgroups: Ints
    counts: Counts
    """Subgroups x (its rows, the rest) x (unfavourable, favourable, blank)."""

    def __len__(self) -> int:
        return len(self.subgroups)

    def __getitem__(self, index: Ints | Flags) -> Self:
        return type(self)(self.subgroups[index], self.counts[index])

    @property
    def known(self) -> Counts:
        return self.counts[..., :BLANK]

    @property
    def shares(self) -> Floats:
        """Of each subgroup and of its rest, whether or not the outcome is known."""
        return self.counts.sum(axis=2).shares

    @property
    def rates(self) -> Floats:
        return ratio(self.counts.weight[..., FAVORABLE], self.known.weight.sum(axis=2), np.nan)


def count_subgroups(table: Table, space: Space, outcomes: Outcomes) -> tuple[Tallies, OutcomeCells]:
    """Each subgroup that has 30 rows and leaves 30, and the cells of all the columns together.

    If the engine cannot hand those over, the subgroups are counted from a few columns at a time,
    and the cells are a sample's.
    """
    everything = tuple(range(len(space.columns)))
    cells = _cells(table, space, outcomes, everything)
    blocks = [(everything, space.column_sets)] if cells else list(_blocks(space, outcomes))
    found: dict[ColumnSet, Tallies] = {}
    held, own = (everything, cells)
    work = [(block, columns) for block, column_sets in blocks for columns in column_sets]
    for block, columns in progress(work, "Counting subgroups"):
        if block != held:
            held, own = block, _cells(table, space, outcomes, block)
        if own is None:
            wide = listing(space.columns[j].coding.column for j in block)
            raise DataError(f"{wide} have over {MAX_CELLS:,} combinations. Merge some levels.")
        slots = [own.slots[block.index(j)] for j in columns]
        sums = own.counts.map(partial(space.sums, columns, slots, kinds=(own.outcome, 3)))
        places = np.nonzero(sums.rows @ np.ones(3) >= MIN_GROUP_ROWS - 1e-9)
        found[columns] = Tallies(space.subgroups(columns, places), sums[places])
    if cells is None:
        names = [*(column.coding.column for column in space.columns), outcomes.coding.column]
        cells = _cells(table.sample(names, _SAMPLED_ROWS, 0), space, outcomes, everything)
        assert cells is not None
        cells = cells._replace(is_sample=True)
    assert own is not None
    total = own.counts.gather(own.outcome, (3,))
    tallies = _beside_the_rest([found[columns] for columns in space.column_sets], total)

    rows, parents = tallies.counts.rows.sum(axis=2), space.parents(tallies.subgroups)
    # A condition that leaves out no row only gives a second name to a simpler subgroup.
    is_twin = ((parents >= 0) & (rows[parents, 0] - rows[:, :1] < 1e-6)).any(axis=1)
    return tallies[~is_twin & (rows[:, 1] >= MIN_GROUP_ROWS - 1e-9)], cells


def _cells(table: Table, space: Space, outcomes: Outcomes, block: ColumnSet) -> OutcomeCells | None:
    columns = [space.columns[j] for j in block]
    cells = table.cells([*(column.coding for column in columns), outcomes.coding])
    if cells is None:
        return None
    slots = np.array([column.slots[cells.codes[:, k]] for k, column in enumerate(columns)])
    kinds = np.where(outcomes.is_known, outcomes.is_favorable, BLANK)
    return OutcomeCells(slots, kinds[cells.codes[:, -1]], cells.counts)


def _blocks(space: Space, outcomes: Outcomes) -> Iterator[tuple[ColumnSet, list[ColumnSet]]]:
    """The columns that one query can count together, with the column sets that they serve."""
    sizes = [column.coding.n_codes - 1 for column in space.columns]
    room = MAX_CELLS / np.count_nonzero(outcomes.rows)
    left = dict.fromkeys(reversed(space.column_sets))

    def served(block: Sequence[int]) -> list[ColumnSet]:
        widths = range(1, MOST_CONDITIONS + 1)
        return [x for k in widths for x in combinations(sorted(block), k) if x in left]

    while left:
        block = list(next(iter(left)))
        while fitting := [
            j
            for j, size in enumerate(sizes)
            if j not in block and size * math.prod(sizes[k] for k in block) <= room
        ]:
            block = max(([*block, j] for j in fitting), key=lambda larger: len(served(larger)))
        column_sets = served(block)
        yield tuple(sorted(block)), column_sets
        for columns in column_sets:
            del left[columns]


def _beside_the_rest(parts: Sequence[Tallies], total: Counts) -> Tallies:
    def joined(name: str) -> Floats:
        inside, whole = (
            np.concatenate([getattr(x.counts, name) for x in parts]),
            getattr(total, name),
        )
        # What rounding leaves of a sum of weights must not pass for an outcome.
        rest = np.where(whole - inside > 1e-12 * whole, whole - inside, 0.0)
        return np.stack([inside, rest], axis=1)

    rows, is_plain = joined("rows"), total.rows is total.weight_sq
    counts = (
        Counts.of_rows(rows) if is_plain else Counts(rows, joined("weight"), joined("weight_sq"))
    )
    return Tallies(np.concatenate([part.subgroups for part in parts]), counts)
