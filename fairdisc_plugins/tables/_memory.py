"""Tables whose rows are in this process: pandas, Polars and Arrow frames."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import (
    Floats,
    Hashes,
    Ints,
    hash_numbers,
    ratio,
    row_batches,
    scramble,
    shares_of,
)
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._clusters import cluster_ranks, in_clusters, number_clusters
from fairdisc_plugins.tables._coding import Categories, Coding
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._counts import Cells, Counts, Moments
from fairdisc_plugins.tables._groups import Groups, number_combinations, one_row_of_each
from fairdisc_plugins.tables._powers import sum_powers
from fairdisc_plugins.tables._profile import Profile
from fairdisc_plugins.tables._scorer import Scorer
from fairdisc_plugins.tables._table import MAX_CELLS, Table, check_names

type Reader = Callable[[], Column]

_MANY_ROWS = 4 * MAX_CELLS
_FIRST_ROWS = 10_000


class MemoryTable(Table):
    """Columns are read on first use. `counts` says what each row stands for; None is one row."""

    def __init__(
        self,
        readers: Mapping[str, Reader],
        n_rows: int,
        counts: Counts | None = None,
        hidden: frozenset[str] = frozenset(),
        cluster_ranks: Ints | None = None,
    ) -> None:
        self._cluster_ranks = cluster_ranks
        self.n_rows = n_rows
        self._readers = readers
        self._counts = counts
        self._hidden = hidden

    @property
    def columns(self) -> list[str]:
        return [name for name in self._readers if name not in self._hidden]

    @property
    def counts(self) -> Counts:
        return Counts.of_rows(np.ones(self.n_rows)) if self._counts is None else self._counts

    @property
    def is_clustered(self) -> bool:
        return self._cluster_ranks is not None

    @cached_property
    def clusters(self) -> Ints | None:
        """Each row's cluster, as a number from 0 up."""
        return None if self._cluster_ranks is None else number_clusters(self._cluster_ranks)

    def column(self, name: str) -> Column:
        return self.remember(("column", name), self._readers[name])

    def codes(self, codings: Sequence[Coding]) -> Ints:
        """Rows x codings."""
        return self._matrix(list(map(self._encode, codings)), np.int8)

    def numbers(self, columns: Sequence[str]) -> Floats:
        """Rows x columns."""
        return self._matrix([self.column(name).numbers for name in columns], np.float64)

    def group_of_rows(self, groups: Groups) -> Ints:
        """Each row's place in `groups`, or -1."""

        def locate() -> Ints:
            check_names(groups.columns, self._names)
            index, first = self._distinct(groups.codings, ())
            return groups.locate(self.codes(groups.codings)[first])[index]

        return self.remember(("group of rows", groups), locate)

    def take(self, rows: Ints, counts: Counts | None = None) -> MemoryTable:
        """The rows at these positions, standing for `counts` if given."""
        if counts is None and self._counts is not None:
            counts = self._counts[rows]
        readers = {name: partial(self._read_rows, name, rows) for name in self._readers}
        ranks = None if self._cluster_ranks is None else self._cluster_ranks[rows]
        return MemoryTable(readers, len(rows), counts, self._hidden, ranks)

    def thinned(self, rows: Ints, stands_for: Floats) -> MemoryTable:
        """A sample of the rows. Its clusters are as large as what it keeps of them."""
        counts = self.counts[rows].rescaled(stands_for)
        if self._cluster_ranks is not None:
            counts = in_clusters(counts, self._cluster_ranks[rows])
        return self.take(rows, counts)

    def clustered(self, column: str) -> MemoryTable:
        """The same rows, where those that share a value of `column` count as one observation."""
        [name] = self.resolve(column)
        ranks = cluster_ranks(self.column(name))
        counts = in_clusters(self.counts, ranks)
        return MemoryTable(self._readers, self.n_rows, counts, self._hidden | {name}, ranks)

    def narrow(self, columns: Sequence[str]) -> MemoryTable:
        if self.n_rows < _MANY_ROWS or self.is_clustered:
            return self
        return self.remember(("narrow", frozenset(columns)), partial(self._narrow, columns))

    def profiles(self, columns: Sequence[str]) -> list[Profile]:
        return [
            self.remember(("profile", name), partial(self.column(name).profile, self._counts))
            for name in columns
        ]

    def cells(self, codings: Sequence[Coding], numbers: Sequence[str] = ()) -> Cells:
        def count() -> Cells:
            index, member = self._distinct(codings, numbers)
            codes = self.codes(codings).T.take(member, axis=1).T
            return Cells(codes, self.numbers(numbers)[member], self._tally(index, (len(member),)))

        return self.remember(("cells", tuple(codings), tuple(numbers)), count)

    def crosstabs(self, groups: Groups, codings: Sequence[Coding]) -> list[Counts]:
        group = self.group_of_rows(groups)
        return [
            self._tally(
                group * coding.n_codes + self._encode(coding), (len(groups), coding.n_codes)
            )
            for coding in codings
        ]

    def moments(self, groups: Groups, columns: Sequence[str]) -> list[Moments]:
        return [self._moments(groups, profile) for profile in self.profiles(columns)]

    def power_sums(self, groups: Groups, columns: Sequence[str]) -> Counts:
        numbers = [self.column(name).numbers for name in columns]
        return sum_powers(self.counts, self.group_of_rows(groups), len(groups), numbers)

    def class_counts(self, groups: Groups, scorer: Scorer, *, soft: bool = False) -> Counts:
        cells = self.cells([*groups.codings, *scorer.codings], scorer.numbers)
        group_codes, codes = np.hsplit(cells.codes, [len(groups.codings)])
        group, shape = groups.locate(group_codes), (len(groups), len(scorer.intercept))
        totals = Counts.of_rows(np.zeros(shape))
        for part, scores in scorer.in_batches(codes, cells.numbers):
            if soft:
                shares = shares_of(np.exp(scores - scores.max(axis=1, keepdims=True)))
                totals += cells.counts[part].spread(group[part], shares, shape[0])
            else:
                totals += cells.counts[part].gather(
                    group[part] * shape[1] + scores.argmax(axis=1), shape
                )
        return totals

    def sample(
        self, columns: Sequence[str], size: int, seed: int, groups: Groups | None = None
    ) -> MemoryTable:
        if self.n_rows <= size:
            return self
        group = np.zeros(self.n_rows, np.intp) if groups is None else self.group_of_rows(groups)
        sizes = np.bincount(group)
        kept = fair_quotas(sizes, size)
        # Even steps through the rows in order of their content, so that row order plays no part.
        order = np.argsort(self._row_hashes(columns, seed))
        if groups is not None:
            order = order[np.argsort(group[order], kind="stable")]
        # Half of a row's chance follows its weight, lest a few that stand for many be missed.
        weight = self.counts.weight
        per_mean = ratio(sizes, np.bincount(group, weight))
        pulls = np.where((kept < sizes)[group], (1 + weight * per_mean[group]) / 2, 1)
        # Single precision forgets the order in which the weights were summed.
        pulls = pulls.astype(np.float32).astype(np.float64)
        steps = [
            start + (np.arange(quota) * 2 + 1) * n_rows / (2 * quota)
            for start, n_rows, quota in zip(np.cumsum(sizes) - sizes, sizes, kept, strict=True)
        ]
        places = np.searchsorted(np.cumsum(pulls[order])[:-1], np.concatenate(steps), "right")
        rows = order[pd.unique(places)]
        stands_for = np.maximum(ratio(sizes, kept)[group[rows]] / pulls[rows], 1)
        return self.thinned(rows, stands_for)

    def complete(self, columns: Sequence[str]) -> MemoryTable:
        return self.remember(("complete", frozenset(columns)), partial(self._complete, columns))

    def _narrow(self, columns: Sequence[str]) -> MemoryTable:
        """One row for each combination of values, if they are few, as an engine would give."""
        read = [self.column(name) for name in columns]
        first = (column.take(np.arange(_FIRST_ROWS)).stored_factors[1] for column in read)
        if any(len(values) > _FIRST_ROWS / 10 for values in first):
            return self
        factors = (column.stored_factors for column in read)
        cell = number_combinations(((x, len(values) + 1) for x, values in factors), self.n_rows)
        member = one_row_of_each(cell)
        if len(member) > MAX_CELLS:
            return self
        readers = {column.name: partial(column.take, member) for column in read}
        return MemoryTable(readers, len(member), self._tally(cell, (len(member),)))

    def _complete(self, columns: Sequence[str]) -> MemoryTable:
        present = np.ones(self.n_rows, bool)
        for name in columns:
            if self.column(name).kind == "category":
                present &= self._encode(Categories(name)) != Categories(name).missing_code
            else:
                present &= ~np.isnan(self.column(name).numbers)
        if not present.any():
            raise DataError("No row is left once those with a missing value are dropped.")
        return self if present.all() else self.take(np.flatnonzero(present))

    @property
    def _names(self) -> list[str]:
        return list(self._readers)

    def _read_rows(self, name: str, rows: Ints) -> Column:
        return self.column(name).take(rows)

    def _encode(self, coding: Coding) -> Ints:
        return self.remember(coding, partial(self.column(coding.column).encode, coding))

    def _matrix(self, columns: Sequence[Any], dtype: type) -> NDArray[Any]:
        return np.array(columns).T if columns else np.empty((self.n_rows, 0), dtype)

    def _distinct(self, codings: Sequence[Coding], numbers: Sequence[str]) -> tuple[Ints, Ints]:
        """Each row's cell, and one row of each cell."""
        columns = [(self._encode(coding), coding.n_codes) for coding in codings]
        for name in numbers:
            index, values = pd.factorize(self.column(name).numbers, use_na_sentinel=False)
            columns.append((index, len(values)))
            if len(values) == self.n_rows:
                return index, index
        cell = number_combinations(columns, self.n_rows)
        return cell, one_row_of_each(cell)

    def _tally(self, index: Ints, shape: tuple[int, ...]) -> Counts:
        if self._counts is not None:
            return self._counts.gather(index, shape)
        return Counts.of_rows(
            np.bincount(index, minlength=np.prod(shape)).reshape(shape).astype(float)
        )

    def _moments(self, groups: Groups, profile: Profile) -> Moments:
        group, n_groups = self.group_of_rows(groups), len(groups)
        values = self.column(profile.column).numbers - profile.centre
        counts, finite = groups.counts, np.isfinite(values)
        if not finite.all():
            values[~finite] = 0.0
            counts = self.counts[finite].gather(group[finite], (n_groups,))
        weighted = values if self._counts is None else values * self._counts.weight
        first, second = (
            np.bincount(group, x, n_groups) + 0.0 for x in (weighted, weighted * values)
        )
        return Moments(counts, first, second)

    def _row_hashes(self, columns: Sequence[str], seed: int) -> Hashes:
        read, shares = [self.column(name) for name in sorted(columns)], self.counts.shares
        hashes = np.empty(self.n_rows, np.uint64)
        if self.clusters is not None and self._cluster_ranks is not None:
            # Rows that are alike but for their cluster must not be told apart by their order.
            shares = shares * np.where(self._cluster_ranks < 0, 1, self.clusters + 2)
        for rows in row_batches(self.n_rows):
            mixed = hash_numbers(shares[rows]) + np.uint64(seed)
            for column in read:
                mixed *= np.uint64(0x9E3779B97F4A7C15)
                mixed += column.hashes(rows)
            hashes[rows] = scramble(mixed)
        return hashes


def fair_quotas(sizes: Ints, total: int) -> Ints:
    """Share `total` rows among groups: small ones whole, the others equally.

    >>> fair_quotas(np.array([5, 1000, 200]), 105).tolist()
    [5, 50, 50]
    """
    ascending = np.sort(sizes)
    left = total - (np.cumsum(ascending) - ascending)
    quota = np.max(left // np.arange(len(sizes), 0, -1))
    return np.minimum(sizes, max(int(quota), 1))
