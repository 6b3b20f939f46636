"""Cut a table into batches by one column, without reading it once for each."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import argument, counted, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.history._keys import batch_key, in_order
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Categories, Coding, Profile, Table

Period = Literal["hour", "day", "week", "month", "quarter", "year"]

MAX_SLICES = 10_000
_FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


@dataclass(frozen=True)
class _Periods(Bins):
    def encode(self, numbers: Floats) -> Ints:
        """By search, as there are far more edges than other bins have."""
        codes = np.searchsorted(self.edges, numbers).astype(self.code_type)
        codes[np.isnan(numbers)] = self.missing_code
        return codes


@dataclass(frozen=True, eq=False)
class Slices:
    """A slice of under five rows is joined to the next, as its key would tell of single people."""

    coding: Coding
    numbers: Ints
    """For each code, its place in `keys`."""
    keys: list[str]
    notes: list[str]

    @classmethod
    def of(cls, table: Table, column: str, period: Period | None) -> Self:
        [profile] = table.profiles(table.resolve(column))
        name = quoted(profile.column)
        if period is not None:
            check_choice("period", period, Period)
        if period is not None and profile.kind != "date":
            raise DefinitionError(f"{argument('period')} cuts dates, but {name} holds none.")
        coding: Coding
        if profile.kind == "date" and profile.distinct:
            coding, keys, rows = _by_period(table, profile, period or "day")
        elif profile.distinct > MAX_SLICES or not profile.is_complete:
            raise DataError(f"{name} makes more than {MAX_SLICES:,} batches.")
        else:
            coding = Categories.of(profile)
            keys, rows = list(map(batch_key, coding.labels)), _rows(table, coding)
        if n_rows := rows[coding.missing_code :].sum():
            raise DataError(f"{name} is blank in {counted(n_rows, 'row')}, which fit no batch.")
        codes = {key: code for code, key in enumerate(keys) if rows[code]}
        numbers = np.zeros(coding.n_codes, np.intp)
        kept: list[str] = []
        for key in in_order(dict(codes)):
            numbers[codes[key]] = len(kept)
            kept += [key] * bool(rows[codes[key]] >= MIN_NAMED_ROWS)
        if rows[rows < MIN_NAMED_ROWS].sum() > rows.sum() / 2:
            raise DataError(
                f"Most rows lie in slices of {name} that have under {MIN_NAMED_ROWS} rows. Choose "
                "a longer period, or another column."
            )
        n_joined = len(codes) - len(kept)
        note = f"A slice of under {MIN_NAMED_ROWS} rows is joined to a neighbour, which applies to "
        notes = [f"{note}{counted(n_joined, 'slice')}."] * bool(n_joined)
        return cls(coding, np.minimum(numbers, len(kept) - 1), kept, notes)


def _rows(table: Table, coding: Coding) -> Floats:
    found = table.groups([coding])
    return np.bincount(found.codes[:, 0], found.counts.rows, coding.n_codes) + 0.0


def _by_period(table: Table, profile: Profile, period: Period) -> tuple[Bins, list[str], Floats]:
    """An engine may know only a sample of the dates, so the range grows until it holds them all."""
    ends = (np.clip(profile.values[[0, -1]], -6e10, 2.5e11) * 1e6).astype("datetime64[us]")
    first, last = (pd.Timestamp(end).to_period(_FREQUENCIES[period]) for end in ends)
    margin = 0 if profile.is_complete else 2
    while (last - first).n + 2 * margin < MAX_SLICES:
        starts = pd.period_range(first - margin, last + margin + 1).to_timestamp()
        # A bin holds its upper edge, and dates are read to the microsecond.
        edges = (starts.as_unit("us").to_numpy().astype(np.int64) - 1) / 1e6
        coding = _Periods(profile.column, tuple(edges.tolist()), True)
        rows = _rows(table, coding)
        if not rows[[0, len(starts)]].any():
            return coding, ["", *map(batch_key, starts)], rows
        margin = 8 * margin + 1
    raise DataError(
        f"{quoted(profile.column)} spans more than {MAX_SLICES:,} {period}s. Choose a longer "
        "period, or mend the dates that lie far out."
    )
