"""The groups that one or more columns divide the rows into."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags, Ints
from fairdisc_plugins.tables._coding import Coding
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._labels import Label


def number_combinations(columns: Iterable[tuple[Ints, int]], n_rows: int) -> Ints:
    """Give each distinct combination of codes a number, in order of first appearance.

    Each column comes with the count of codes that it can hold, which may start at -1.
    """
    columns = list(columns)
    is_small = math.prod(n_codes for _, n_codes in columns) < 2**31
    key: Ints = np.zeros(n_rows, np.int32 if is_small else np.int64)
    span = 1
    for codes, n_codes in columns:
        if span * n_codes >= 2**63:
            key, seen = pd.factorize(key)
            span = len(seen)
        key *= n_codes
        key += codes
        span *= n_codes
    return pd.factorize(key, size_hint=1024)[0]


def one_row_of_each(cell: Ints) -> Ints:
    """For each number that `number_combinations` gave, a row that has it."""
    member = np.empty(cell.max() + 1, np.intp)
    member[cell] = np.arange(len(cell))
    return member


@dataclass(frozen=True, eq=False)
class Groups:
    """The combinations of some coded columns that occur, in the order of their labels."""

    codings: tuple[Coding, ...]
    codes: Ints
    """Groups x columns."""
    counts: Counts

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def columns(self) -> list[str]:
        return [coding.column for coding in self.codings]

    @cached_property
    def parts(self) -> list[tuple[Label, ...]]:
        """Each group's label in each column."""
        names = [coding.names for coding in self.codings]
        return [
            tuple(map(tuple.__getitem__, names, row, strict=True)) for row in self.codes.tolist()
        ]

    @cached_property
    def labels(self) -> list[Label]:
        """One column's own labels, or for several, labels such as `Black & Female`."""
        return [row[0] if len(row) == 1 else " & ".join(map(str, row)) for row in self.parts]

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, name=" & ".join(self.columns))

    @property
    def is_missing(self) -> Flags:
        """Which groups stand for a missing value in some column."""
        return np.asarray((self.codes == [c.missing_code for c in self.codings]).any(axis=1))

    def counting(self, counts: Counts) -> Groups:
        """The same groups, sized by the rows that a measure could use."""
        return replace(self, counts=counts)

    def locate(self, codes: Ints) -> Ints:
        """The group of each row of `codes`, or -1 where there is none."""
        both = np.concatenate([self.codes, codes])
        columns = [(both[:, j], coding.n_codes) for j, coding in enumerate(self.codings)]
        found = number_combinations(columns, len(both))[len(self) :]
        return np.where(found < len(self), found, -1)
