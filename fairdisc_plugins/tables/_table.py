"""The interface that every engine meets."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairdisc_plugins._utils.arguments import Columns, as_list
from fairdisc_plugins._utils.wording import listing, near_name, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._coding import Coding
from fairdisc_plugins.tables._counts import Cells, Counts, Moments
from fairdisc_plugins.tables._groups import Groups
from fairdisc_plugins.tables._profile import Profile
from fairdisc_plugins.tables._scorer import Scorer

if TYPE_CHECKING:
    from fairdisc_plugins.tables._memory import MemoryTable


MAX_COLUMNS = 5000
"""The most columns that are scanned, audited or read from a file."""
MAX_CELLS = 50_000
"""The most distinct rows that a model is fitted on; past it, a sample of this size is used."""


def resolve_name(name: object, available: Sequence[str]) -> str:
    """Find a column by its name, or failing that by its name in another letter case."""
    wanted = str(name)
    matches = [column for column in available if column == wanted] or [
        column for column in available if column.strip().casefold() == wanted.strip().casefold()
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DataError(f"Column {quoted(wanted)} is ambiguous: the data has {listing(matches)}.")
    raise _not_found(wanted, available)


def check_names(names: Sequence[str], available: Sequence[str]) -> None:
    """Refuse any name that is not exactly a column's."""
    for name in names:
        if name not in available:
            raise _not_found(name, available)


def check_distinct(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"The data has more than one column named {listing(repeated)}.")


def _not_found(name: str, available: Sequence[str]) -> DataError:
    near = near_name(name, available)
    hint = f"did you mean {quoted(near)}?" if near else f"it has {listing(available, 12)}."
    return DataError(f"Column {quoted(name)} is not in the data; {hint}")


class Table(ABC):
    """Rows, wherever they live, with their weights. Rows of zero weight do not exist.

    A table assumes that its rows stay as they are, and remembers answers while it lives.
    """

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns, without those that hold the weights and the clusters."""

    @property
    @abstractmethod
    def is_clustered(self) -> bool:
        """Whether rows come in clusters, so that `weight_sq` only bounds their noise."""

    @abstractmethod
    def profiles(self, columns: Sequence[str]) -> list[Profile]:
        """Each column's distribution, from which its levels or quantile edges follow."""

    @abstractmethod
    def cells(self, codings: Sequence[Coding], numbers: Sequence[str] = ()) -> Cells | None:
        """The distinct rows, in any order. Past `MAX_CELLS` an engine may answer None."""

    @abstractmethod
    def crosstabs(self, groups: Groups, codings: Sequence[Coding]) -> list[Counts]:
        """For each coding, groups x codes."""

    @abstractmethod
    def moments(self, groups: Groups, columns: Sequence[str]) -> list[Moments]:
        """For each numeric column, its moments in each group."""

    @abstractmethod
    def power_sums(self, groups: Groups, columns: Sequence[str]) -> Counts:
        """Groups x (known, blank, infinite) x the powers 0 to 4 of one numeric column, or of the
        distance between two. Each row's counts are multiplied by that power of its number."""

    @abstractmethod
    def class_counts(self, groups: Groups, scorer: Scorer, *, soft: bool = False) -> Counts:
        """Groups x classes, with each row in its best class or, if soft, shared by softmax."""

    @abstractmethod
    def sample(
        self, columns: Sequence[str], size: int, seed: int, groups: Groups | None = None
    ) -> MemoryTable:
        """About `size` rows, or all if there are no more, weighted to stand for the whole table.

        With `groups`, small groups are kept whole and only large ones are thinned. Clusters come
        with the rows, as numbers.
        """

    @abstractmethod
    def complete(self, columns: Sequence[str]) -> Table:
        """The rows that have a value in every one of `columns`."""

    def narrow(self, columns: Sequence[str]) -> Table:
        """A table that answers as this one does about `columns`, perhaps at less cost.

        Name the group columns first.
        """
        return self

    def prepare(self, columns: Sequence[str], by: Sequence[str]) -> None:  # noqa: B027
        """Say that each of `columns` will be compared between the groups of `by`, so that an
        engine can profile and cross-tabulate them in one scan."""

    def count_together(self, column_sets: Sequence[Sequence[str]]) -> None:  # noqa: B027
        """Say that the table will be narrowed to each of these, so that an engine can count them
        all in one scan."""

    def resolve(self, names: Columns | None) -> list[str]:
        """The table's own spelling of each name, once each."""
        found = (
            x if x in self._exact else resolve_name(x, self._names)
            for x in map(str, as_list(names))
        )
        return list(dict.fromkeys(found))

    def groups(self, codings: Sequence[Coding]) -> Groups:
        """The combinations of `codings` that occur. With none, all rows are one group."""
        cells = self.cells(codings)
        if cells is None:
            columns = listing(coding.column for coding in codings)
            raise DataError(f"{columns} make more than {MAX_CELLS:,} groups.")
        if codings:
            cells = cells[np.lexsort(cells.codes.T[::-1])]
        return Groups(tuple(codings), cells.codes, cells.counts)

    def joint_counts(self, groups: Groups, codings: Sequence[Coding]) -> Counts:
        """Groups x the first coding's codes x the second's, and so on."""
        *outer, last = codings
        finer = self.groups([*groups.codings, *outer])
        [counts] = self.crosstabs(finer, [last])
        group_codes, codes = np.hsplit(finer.codes, [len(groups.codings)])
        shape = (len(groups), *(coding.n_codes for coding in codings))
        starts = np.ravel_multi_index((groups.locate(group_codes), *codes.T, 0), shape)
        return counts.map(np.ravel).gather(
            np.add.outer(starts, np.arange(last.n_codes)).ravel(), shape
        )

    def quantile(self, column: str, share: float) -> float:
        """A numeric column's least value that has this share of its weight at or below it."""
        [profile] = self.profiles([column])
        running = np.cumsum(profile.weights)
        return float(profile.values[np.searchsorted(running[:-1], share * running[-1])])

    def remember[Answer](self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        """Do `work` once for each key, so that all who hold this table share counts and fits."""
        if key not in self._answers:
            self._answers[key] = work()
        answer: Answer = self._answers[key]
        return answer

    @property
    def _names(self) -> list[str]:
        """Every name that `resolve` accepts."""
        return self.columns

    @cached_property
    def _exact(self) -> frozenset[str]:
        """The same names, so that a wide table need not be searched for each of them."""
        return frozenset(self._names)

    @cached_property
    def _answers(self) -> dict[Hashable, Any]:
        return {}
