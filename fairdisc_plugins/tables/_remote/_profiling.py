"""Profile many columns in a few scans, and keep the values of identifiers in the engine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import func

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines import DRAWS, Sql, whole
from fairdisc_plugins.tables._memory import MemoryTable
from fairdisc_plugins.tables._profile import MAX_LEVELS, Profile, is_mostly_unique
from fairdisc_plugins.tables._remote._listing import MOST_LISTED, tally_listed
from fairdisc_plugins.tables._remote._reading import (
    are_only_words,
    form_totals,
    forms_in,
    read_in_engine,
    serial_ends,
)
from fairdisc_plugins.tables._remote._rows import EMPTY, FIRST_ROWS, EngineRows
from fairdisc_plugins.tables._remote._tally import (
    COLUMNS_AT_ONCE,
    PACK_CELLS,
    Keys,
    Request,
    Tally,
    in_batches,
    pack,
    pack_room,
    tally_each,
)
from fairdisc_plugins.tables._values import NESTED, Form, Reading, is_serial

MOST_GROUP_CELLS = 256
_VALUES_COUNTED = 4 * MAX_LEVELS
_SHARE_MATCHED = 0.05
"""Of a sample of values, so many show whether patterns need look at the whole column."""


class ValueCount(NamedTuple):
    """How many rows of a column hold a value, and how many of those values are distinct."""

    rows: int
    distinct: int

    def profile(self, name: str) -> Profile:
        return Profile(name, "category", np.empty(0, object), np.empty(0), *self, np.empty(0))


class Profiler:
    """The first rows suggest a plan. They decide no answer: the engine checks each guess."""

    def __init__(self, rows: EngineRows, count_rows: Callable[[], int]) -> None:
        self.tallies: list[Tally] = []
        self._rows = rows
        self._count_rows = count_rows
        self._in_first_rows: dict[str, ValueCount] = {}
        self._in_all_rows: dict[str, ValueCount] = {}
        self._requested: list[Request] = []
        self._n_first = 0

    def screen(self, columns: Sequence[str]) -> None:
        """Rank any identifier or free text among `columns`. Call it before fetching values."""
        text = [name for name in columns if self._rows.is_text(name)]
        self.count_first_rows(text)
        self._count_all_rows([name for name in text if self._is_suspect(name)])

    def count_values(self, columns: Sequence[str], by: Sequence[str]) -> None:
        """Tally each column that has few enough values: in packs, and within the groups of `by`."""
        self.count_first_rows([*by, *columns])
        self.screen([*by, *columns])
        if math.prod(map(self._size, by)) > MOST_GROUP_CELLS:
            by, columns = [], [*by, *columns]
        columns = [name for name in columns if name not in by and not self.is_measured(name)]
        few = [name for name in columns if self._size(name) <= MOST_LISTED]
        listed = tally_listed(self._rows, dict.fromkeys(by), dict.fromkeys(few))
        self.tallies += listed
        done = {name for found in listed for name in found.keys}
        columns = [name for name in columns if name not in done]
        n_groups = math.prod(map(self._size, by))
        requests = []
        for names in pack(
            {name: self._size(name) for name in columns}, pack_room(self._rows, n_groups)
        ):
            is_packed = self._size(names[0]) * n_groups <= PACK_CELLS
            keys = dict.fromkeys([*by, *names] if is_packed else names)
            requests.append(Request(keys, 4 * PACK_CELLS if is_packed else MAX_LEVELS + 2))
        if by and not requests and None in map(self._tally_of, by):
            requests.append(Request(dict.fromkeys(by), 4 * PACK_CELLS))
        self.tally(requests)

        alone = {name for keys, most in requests if most > MAX_LEVELS for name in keys}
        left = [name for name in [*by, *columns] if self._tally_of(name) is None]
        self._count_all_rows([name for name in left if self._rows.is_text(name)])
        self.count_alone([name for name in left if name not in alone or name in self._rows.ranked])

    def guess_cells(self, keys: Keys) -> int:
        """How many combinations the values in the first rows could make."""
        self.count_first_rows([name for name, edges in keys.items() if edges is None])
        return math.prod(
            max(self._size(name), 1) if edges is None else len(edges) + 2
            for name, edges in keys.items()
        )

    def tally(self, requests: Sequence[Request]) -> None:
        """One that had too many rows is not made again."""
        new = [request for request in requests if request not in self._requested]
        self.tallies += filter(None, tally_each(self._rows, new))
        self._requested += new

    def count_alone(self, columns: Sequence[str]) -> None:
        self.tally([Request({name: None}, MAX_LEVELS + 2) for name in columns])

    def profile(self, name: str) -> Profile | None:
        """None for a number that has too many values to tally."""
        found = self._tally_of(name)
        count = self._in_all_rows.get(name)
        if found is None or self._rows.ranked.get(name, 1) is None:
            return count and replace(count.profile(name), is_nested=self._is_nested(name))
        [profile] = found.table.profiles([name])
        if self._rows.is_text(name) and name not in self._rows.ranked:
            self._rows.readings.setdefault(name, found.table.column(name).reading)
        if count is not None and name in self._rows.ranked:
            # Ranks merge spellings, and rare values.
            return replace(profile, distinct=count.distinct, is_nested=self._is_nested(name))
        return profile

    def spellings(self, name: str) -> NDArray[Any]:
        """The values of a tallied text column, as they are stored, commonest first."""
        found = self._tally_of(name)
        assert found is not None
        index, values = found.table.column(name).stored_factors
        rows = np.bincount(index.astype(np.intp) + 1, found.stored_rows, len(values) + 1)[1:]
        return values[np.argsort(-rows, kind="stable")]

    def _is_nested(self, name: str) -> bool:
        return self._rows.readings.get(name) == NESTED

    def _tally_of(self, name: str) -> Tally | None:
        return next((found for found in self.tallies if found.covers({name: None})), None)

    def _size(self, name: str) -> int:
        if self._rows.ranked.get(name, 1) is None:
            return 2
        count = self._in_all_rows.get(name, self._in_first_rows[name])
        return count.distinct + (self._in_first_rows[name].rows < self._n_first)

    def _is_suspect(self, name: str) -> bool:
        first = self._in_first_rows[name]
        too_few_to_tell = self._n_first == FIRST_ROWS and first.rows < 100
        return too_few_to_tell or first.profile(name).is_identifier

    def is_measured(self, name: str) -> bool:
        """Whether this is a number that hardly ever repeats."""
        return (
            self._rows.is_numeric(name) and self._in_first_rows[name].distinct > 0.95 * FIRST_ROWS
        )

    def count_first_rows(self, columns: Sequence[str]) -> None:
        """Count the values in the first rows."""
        for names in _in_batches([name for name in columns if name not in self._in_first_rows]):
            values = {f"k{j}": self._rows.stored(name) for j, name in enumerate(names)}
            first = self._rows.plain(values).limit(FIRST_ROWS).subquery()
            totals: list[Sql] = [func.count()]
            for label in values:
                totals += [
                    func.count(first.c[label]),
                    self._rows.dialect.count_few_distinct(first.c[label]),
                ]
            self._n_first, *found = map(int, self._rows.one_row(totals))
            if not self._n_first:
                raise DataError(EMPTY)
            for name, n_rows, distinct in zip(names, found[::2], found[1::2], strict=True):
                self._in_first_rows[name] = ValueCount(n_rows, min(distinct, n_rows))

    def _count_all_rows(self, columns: Sequence[str]) -> None:
        """Count the values of text columns over all rows, and parse or rank those that need it."""
        new = [name for name in columns if name not in self._in_all_rows]
        for names in _in_batches(new, self._rows.dialect.texts_at_once):
            for name, (count, forms) in self._count_distinct(names, self._count_rows()).items():
                if count.profile(name).is_identifier or count.distinct > MAX_LEVELS:
                    self._keep_in_engine(name, count, forms)
                if name not in self._rows.parsed:
                    self._in_all_rows[name] = count

    def _keep_in_engine(self, name: str, count: ValueCount, forms: Sequence[float] | None) -> None:
        rows, is_identifier = self._rows, count.profile(name).is_identifier
        if name not in rows.readings:
            rows.readings[name] = read_in_engine(rows, name, forms, count.distinct)
        if is_identifier:
            rows.readings[name] = rows.readings[name].when_unique()
        if not rows.readings[name].as_labels:
            rows.parsed.add(name)
            return
        if is_identifier:
            rows.readings[name].check()
        if is_mostly_unique(count.distinct, count.rows):
            rows.ranked[name] = None
        elif is_identifier:
            rows.ranked[name] = 1 if count.distinct <= MAX_LEVELS else -(-count.rows // MAX_LEVELS)

    def _count_distinct(
        self, names: Sequence[str], n_rows: float
    ) -> dict[str, tuple[ValueCount, list[float] | None]]:
        """Each column's count, and its `form_totals` if they settle how it is read.

        Past some `n_rows`, only values that hash low are told apart, which bounds the work.
        """
        rows = self._rows
        share = min(1.0, _VALUES_COUNTED / max(n_rows, 1)) if rows.dialect.has_hash else 1.0
        counts_rows = rows.weights is not None and rows.weight_type == "frequency"
        select = rows.select if counts_rows else rows.plain
        columns: dict[str, Sql] = {}
        for j, value in enumerate(map(rows.stored, names)):
            draw, columns[f"k{j}"] = rows.dialect.draw([value], 0), value
            for label, part in ((f"low{j}", share), (f"few{j}", share * _SHARE_MATCHED)):
                is_low = draw < whole(int(part * DRAWS))
                columns[label] = sa.case((is_low, value)) if share < 1 else value
        source = rows.dialect.computed_once(select(columns)).subquery()
        totals: list[Sql] = []
        for j in range(len(names)):
            value, low, few = (source.c[f"{label}{j}"] for label in ("k", "low", "few"))
            stored = rows.dialect.count(value)
            total = func.sum(sa.case((value.is_not(None), source.c.w))) if counts_rows else stored
            filled = sa.case((rows.dialect.is_filled(value), whole(1)))
            totals += [stored, total, rows.dialect.count(filled)]
            totals += [rows.dialect.count_distinct(low), *serial_ends(rows.dialect, few)]
            totals += form_totals(rows.dialect, few, rows.options)
        found = np.nan_to_num(rows.one_row(totals)).reshape(len(names), -1).tolist()
        counts, sparse = {}, {}
        for name, answers in zip(names, found, strict=True):
            n_stored, n_people, n_filled, distinct, least, most, *forms = answers
            if n_filled == self._count_rows():
                rows.never_blank.add(name)
            count = ValueCount(int(n_people), int(min(distinct / share, n_stored)))
            ends, is_padded = (least, most), Form.PADDED in forms_in(forms[0])
            if least >= 0 and is_serial(ends, count.distinct, n_filled, is_padded, rows.options):
                rows.readings.setdefault(name, Reading())
            counts[name] = count, forms if share == 1 or are_only_words(forms) else None
            if share < 1 and 0 < n_stored < n_rows / 20:
                sparse[name] = n_stored
        # A column that is mostly empty had too few values counted.
        return counts | (self._count_distinct([*sparse], max(sparse.values())) if sparse else {})


def estimate_distinct(seen: float, once: float, twice: float) -> float:
    """Chao's lower bound, from the values of a sample and those in it once and twice."""
    return seen + once * (once - 1) / (2 * (twice + 1))


def estimated_profile(sample: MemoryTable, name: str, n_rows: int) -> Profile:
    """A number's profile, from a sample of a table of `n_rows`."""
    [profile] = sample.profiles([name])
    numbers = sample.column(name).numbers
    repeats = np.unique(numbers[~np.isnan(numbers)], return_counts=True)[1]
    rows = round(profile.rows * n_rows / sample.n_rows)
    distinct = estimate_distinct(len(repeats), np.sum(repeats == 1), np.sum(repeats == 2))
    # A sample cannot show that no value repeats, unless they are as dense as serial numbers.
    is_serial = len(repeats) == profile.rows > 0 and np.ptp(profile.values) < 10 * rows
    return replace(profile, rows=rows, distinct=rows if is_serial else int(min(distinct, rows - 1)))


def _in_batches(names: Sequence[str], most: int = COLUMNS_AT_ONCE) -> list[list[str]]:
    return in_batches(dict.fromkeys(names), lambda _: 1, most)
