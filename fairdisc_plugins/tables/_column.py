"""One column in memory, read once into a form that is quick to code and count."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api import types

from fairdisc_plugins._utils.arrays import Floats, Hashes, Ints, hash_numbers
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._coding import Bins, Categories, Coding, label_key
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._profile import MAX_LEVELS, Kind, Profile, is_mostly_unique

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
}


class Column:
    def __init__(self, name: str, series: "pd.Series[Any]") -> None:
        self.name = name
        self.series = series
        self._inferred = types.infer_dtype(series, skipna=True)
        if self._inferred == "complex":
            raise DataError(f"Complex data not supported: column {quoted(name)}.")
        self.kind: Kind = _KINDS.get(self._inferred, "category")

    @cached_property
    def numbers(self) -> Floats:
        """The values as floats, with NaN for missing and dates as seconds since 1970."""
        series, second = self.series, pd.Timedelta(seconds=1)
        if self.kind == "category":
            index, values = self.factors
            return np.append(self._parse(values), np.nan)[index]
        if self.kind == "date":
            # By way of microseconds, as on every engine, so that all agree to the last bit.
            moments = self._datetimes()
            return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)
        if self._inferred.startswith("timedelta"):
            series = pd.to_timedelta(series) / second
        return series.to_numpy(dtype=np.float64, na_value=np.nan)

    @cached_property
    def factors(self) -> tuple[Ints, NDArray[Any]]:
        """Each row's place among the distinct values (-1 for missing), and those values."""
        values: Any
        if self.kind == "date" or (self.kind == "number" and self.series.dtype.kind != "i"):
            index, values = pd.factorize(self.numbers)
        else:
            try:
                index, values = self.series.array.factorize()
            except (TypeError, NotImplementedError):  # Lists and records cannot be hashed.
                index, values = self.series.map(str, na_action="ignore").array.factorize()
        return index.astype(np.min_scalar_type(-len(values) - 1)), np.asarray(values)

    def profile(self, counts: Counts | None) -> Profile:
        if self.kind != "category" and self.series.dtype.kind != "i":
            return self._profile_by_sorting(counts)
        index, values = self.factors
        shifted, distinct = index.astype(np.intp) + 1, len(values)
        if counts is None:
            found = Counts.of_rows(np.bincount(shifted, minlength=distinct + 1) + 0.0)[1:]
        else:
            found = counts.gather(shifted, (distinct + 1,))[1:]
        n_rows = float(found.rows.sum())
        if self.kind != "category":
            order = np.argsort(values)
            values, found = values[order].astype(np.float64), found[order]
        elif is_mostly_unique(distinct, n_rows):
            values, found = values[:0], found[:0]
        return Profile(self.name, self.kind, values, found.weight, n_rows, distinct, found.rows)

    def encode(self, coding: Coding) -> Ints:
        if isinstance(coding, Bins):
            if coding.dates and self.kind == "category":
                return coding.encode(self._as_dates().numbers)
            if not np.isnan(self.numbers).all():
                coding.check_kind(self.kind)
            return coding.encode(self.numbers)
        assert isinstance(coding, Categories)
        index, values = self.factors
        if not coding.levels and len(values) > MAX_LEVELS:
            blank = self.series.isna() | self.series.isin([""])
            return np.where(blank, coding.missing_code, coding.unseen_code).astype(coding.code_type)
        return coding.encode([*values.tolist(), None]).take(index)

    def hashes(self, rows: slice) -> Hashes:
        if self.kind == "category":
            return self._level_hashes.take(self.factors[0][rows])
        return hash_numbers(self.numbers[rows])

    @cached_property
    def _level_hashes(self) -> Hashes:
        return pd.util.hash_array(np.append(self.factors[1].astype(object), ""))

    def _profile_by_sorting(self, counts: Counts | None) -> Profile:
        """Sorting is several times quicker than hashing when most values are distinct."""
        is_known = ~np.isnan(self.numbers)
        known = self.numbers[is_known]
        if counts is None:
            values, rows = np.unique(known, return_counts=True)
            each = rows + 0.0
            return Profile(self.name, self.kind, values, each, len(known), len(values), each)
        values, index = np.unique(known, return_inverse=True)
        weights = np.bincount(index, counts.weight[is_known], len(values)) + 0.0
        each = np.bincount(index, counts.rows[is_known], len(values)) + 0.0
        return Profile(self.name, self.kind, values, weights, float(each.sum()), len(values), each)

    def _datetimes(self) -> NDArray[np.datetime64]:
        """In UTC. pandas 2 would go by way of nanoseconds, which cannot hold 9999-12-31."""
        if self.series.dtype.kind == "M":
            return np.asarray(pa.array(self.series), "datetime64[us]")
        index, values = self.series.factorize()
        stamps = [pd.Timestamp(value).asm8 for value in values]
        return np.array([*stamps, None], "datetime64[us]").take(index)

    def _as_dates(self) -> "Column":
        try:
            return Column(self.name, pd.to_datetime(self.series, utc=True, format="ISO8601"))
        except (TypeError, ValueError):
            raise DataError(f"Column {quoted(self.name)} must hold dates.") from None

    def _parse(self, values: NDArray[Any]) -> Floats:
        try:
            return np.array([np.nan if label_key(v) is None else float(v) for v in values.tolist()])
        except (TypeError, ValueError):
            raise DataError(f"Column {quoted(self.name)} must hold numbers, not text.") from None
