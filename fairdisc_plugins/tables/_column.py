"""One column in memory, read once into a form that is quick to code and count."""

from collections.abc import Callable
from dataclasses import replace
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
from fairdisc_plugins.tables._coding import Bins, Categories, Coding
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._labels import label_key
from fairdisc_plugins.tables._profile import FEW_VALUES, MAX_LEVELS, Kind, Profile, is_mostly_unique
from fairdisc_plugins.tables._values import (
    BLANK,
    NESTED,
    Reading,
    TextColumn,
    ValueOptions,
    as_text,
)

type Factors = tuple[Ints, NDArray[Any]]

_COMMON_WORDS = 8
_FEW_CODES = 12
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
}


class Column:
    """`reading` gives the reading of a larger column that this one is a part of."""

    def __init__(
        self,
        name: str,
        series: pd.Series[Any],
        options: ValueOptions | None = None,
        reading: Callable[[], Reading] | None = None,
        *,
        has_users_rows: bool = False,
    ) -> None:
        self.name = name
        self.series = series
        """The values as they are stored."""
        self._options = options or ValueOptions()
        self._given_reading = reading
        self._has_users_rows = has_users_rows
        self._inferred = types.infer_dtype(series, skipna=True)
        if self._inferred == "complex":
            raise DataError(f"Complex data not supported: column {quoted(name)}.")
        self.stored_kind: Kind = _KINDS.get(self._inferred, "category")

    def take(self, rows: Ints) -> Column:
        part = Column(self.name, self.series.iloc[rows], self._options, lambda: self.reading)
        part.stored_kind = self.stored_kind
        return part

    @cached_property
    def reading(self) -> Reading:
        """What the values hold, if they are not stored as numbers or dates."""
        if self.stored_kind != "category":
            return Reading()
        if self._given_reading:
            return self._given_reading()
        first = self.series.iloc[self.stored_factors[0].argmax()] if len(self.series) else None
        if isinstance(first, list | tuple | dict | set | np.ndarray):
            return NESTED
        reading, (index, values) = self.text.reading(self._options), self.stored_factors
        is_unique = self._has_users_rows and 2 * len(values) > np.count_nonzero(index >= 0)
        return reading.when_unique() if is_unique else reading

    @property
    def kind(self) -> Kind:
        return self.stored_kind if self.reading.as_labels else self.reading.kind

    @cached_property
    def text(self) -> TextColumn:
        """The values of `stored_factors`, as text."""
        index, values = self.stored_factors
        try:
            text = pa.array(values, pa.large_string())
        except pa.ArrowException, UnicodeError:
            text = pa.array(map(as_text, values), pa.large_string())
        return TextColumn(self.name, text, index if self._has_users_rows else None)

    @cached_property
    def numbers(self) -> Floats:
        """The values as floats, with NaN for missing and dates as seconds since 1970."""
        series, second = self.series, pd.Timedelta(seconds=1)
        if self.stored_kind == "category":
            return np.append(self._parsed, np.nan)[self.stored_factors[0]]
        if self.stored_kind == "date":
            # By way of microseconds, as on every engine, so that all agree to the last bit.
            moments = self._datetimes()
            return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)
        if self._inferred.startswith("timedelta"):
            series = pd.to_timedelta(series) / second
        return series.to_numpy(dtype=np.float64, na_value=np.nan)

    @cached_property
    def stored_factors(self) -> Factors:
        """As `factors`, before any text is read."""
        array = self.series.array
        if (coded := _ready_codes(array)) and _count_codes(coded[0], len(coded[1])).all():
            return coded
        try:
            return _factors(*array.factorize())
        except TypeError, NotImplementedError:  # Lists and records cannot be hashed.
            return _factors(*self.series.map(str, na_action="ignore").array.factorize())

    @cached_property
    def factors(self) -> Factors:
        """Each row's place among the distinct values (-1 for missing), and those values."""
        if self.kind != "category" and self.series.dtype.kind not in "iu":
            return _factors(*pd.factorize(self.numbers))
        index, values = self.stored_factors
        if self.reading.holds == "text":
            return index, values
        is_value = ~np.isnan(self._parsed)
        places = np.where(is_value, np.cumsum(is_value) - 1, -1)
        return _factors(np.append(places, -1)[index], values[is_value])

    def profile(self, counts: Counts | None) -> Profile:
        if self.kind != "category" and self.series.dtype.kind not in "iu":
            return self._profile_by_sorting(counts)
        index, values = self.factors
        distinct = len(values)
        if counts is None:
            found = Counts.of_rows(_count_codes(index, distinct).astype(float))
        else:
            found = counts.gather(index.astype(np.intp) + 1, (distinct + 1,))[1:]
        n_rows, whole = float(found.rows.sum()), None
        if self.kind != "category":
            order = np.argsort(values)
            values, found, whole = values[order].astype(np.float64), found[order], values[order]
        elif is_mostly_unique(distinct, n_rows):
            values, found = values[:0], found[:0]
        profile = Profile(self.name, self.kind, values, found.weight, n_rows, distinct, found.rows)
        if self.reading.refusal and (profile.is_identifier or _seldom_repeats(profile)):
            self.reading.check()
        return replace(profile, is_nested=self.reading.is_nested, whole=whole)

    def encode(self, coding: Coding) -> Ints:
        if isinstance(coding, Bins):
            is_text = self.stored_kind == "category" and self.reading.holds == "text"
            if coding.dates and is_text and not self.text.matches(BLANK).all():
                self.reading.check()
                raise DataError(f"Column {quoted(self.name)} must hold dates.")
            if not np.isnan(self.numbers).all():
                coding.check_kind(self.kind if self.reading.holds == "text" else self.reading.kind)
            return coding.encode(self.numbers)
        assert isinstance(coding, Categories)
        if self.reading.holds != "text" and coding.levels:
            return self._encode_parsed(coding)
        index, values = self.factors
        if not coding.levels and len(values) > MAX_LEVELS:
            is_text = self.kind == "category"
            blank = np.append(self.text.matches(BLANK), True)[index] if is_text else index < 0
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
            each = rows.astype(float)
            return Profile(self.name, self.kind, values, each, len(known), len(values), each)
        values, index = np.unique(known, return_inverse=True)
        weights = np.bincount(index, counts.weight[is_known], len(values)) + 0.0
        each = np.bincount(index, counts.rows[is_known], len(values)) + 0.0
        return Profile(self.name, self.kind, values, weights, float(each.sum()), len(values), each)

    def _datetimes(self) -> NDArray[np.datetime64]:
        """In UTC, and never by way of nanoseconds, which cannot hold 9999-12-31."""
        if self.series.dtype.kind == "M":
            return np.asarray(pa.array(self.series), "datetime64[us]")
        index, values = self.series.factorize()
        stamps = [pd.Timestamp(value).asm8 for value in values]
        return np.array([*stamps, None], "datetime64[us]").take(index)

    def _encode_parsed(self, coding: Categories) -> Ints:
        """Levels that are text match a value's spelling, and other levels match its number."""
        index, values = self.stored_factors
        codes = coding.encode([*self._parsed.tolist(), None])
        is_text = np.array([*(isinstance(level, str) for level in coding.levels), False, False])
        if is_text.any():
            spelt = coding.encode([*values.tolist(), None])
            by_spelling = is_text[spelt] | (is_text[codes] & self.reading.as_labels)
            codes = np.where(by_spelling, spelt, codes)
        return codes.take(index)

    @cached_property
    def _parsed(self) -> Floats:
        """The number for each of `stored_factors`."""
        if self.reading.holds != "text":
            return self.text.numbers(self.reading)
        try:
            values = self.stored_factors[1].tolist()
            return np.array([np.nan if label_key(v) is None else float(v) for v in values])
        except TypeError, ValueError:
            raise self.reading.not_numbers(self.name) from None


def _seldom_repeats(profile: Profile) -> bool:
    """Whether labels would tell nothing, but for a few common ones such as a blank."""
    rows = np.sort(profile.value_rows)[:-_COMMON_WORDS]
    return len(rows) > max(FEW_VALUES, rows.sum() / 2)


def _ready_codes(array: Any) -> Factors | None:
    """Codes that need no hashing: those of categories, or whole numbers that lie close together.
    Some of their values may be in no row."""
    if isinstance(array, pd.Categorical):
        return _factors(array.codes, array.categories)
    if isinstance(array, pd.arrays.NumpyExtensionArray) and array.dtype.kind in "iu" and len(array):
        whole = np.asarray(array)
        if (span := int(whole.max()) - int(low := whole.min())) < _FEW_CODES:
            return _factors(whole - low, low + np.arange(span + 1, dtype=whole.dtype))
    return None


def _count_codes(index: Ints, n_values: int) -> Ints:
    """The rows at each value; -1 is not counted."""
    if n_values > _FEW_CODES:
        return np.bincount(np.add(index, 1, dtype=np.intp), minlength=n_values + 1)[1:]
    # Comparing bytes is so quick that a pass for each value beats one that counts them all.
    return np.array([np.count_nonzero(index == code) for code in range(n_values)], np.intp)


def _factors(index: Ints, values: Any) -> Factors:
    return index.astype(np.min_scalar_type(-len(values) - 1), copy=False), np.asarray(values)
