"""Read Arrow's text by the rule. Each distinct value is looked at once."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.twins import MIN_NAMED_ROWS
from fairdisc_plugins.tables._labels import as_label, clean_text
from fairdisc_plugins.tables._profile import FEW_VALUES
from fairdisc_plugins.tables._values._options import ValueOptions
from fairdisc_plugins.tables._values._parsing import Case, form_of, parse
from fairdisc_plugins.tables._values._patterns import NUMBER_FORMS, UNIT, Form, compiled
from fairdisc_plugins.tables._values._rule import Reading, choose_reading, is_serial, marks_that_fit
from fairdisc_plugins.tables._values._unreadable import OTHER_DIGITS

_FEW_FOR_PYTHON = 200
"""Arrow compiles a pattern anew for each call, which takes longer than Python's search of these."""


class _ArrowFunctions:
    def by_pattern(self, text: Any, cases: Sequence[Case], otherwise: int | None = None) -> Floats:
        numbers = np.full(len(text), np.nan if otherwise is None else otherwise, np.float64)
        left = np.arange(len(text))
        for pattern, result in cases:
            if not len(left):
                break
            is_found = _matches(text, pattern)
            if is_found.any():
                found = result if isinstance(result, int) else result(text.filter(is_found))
                numbers[left[is_found]] = found
                text, left = text.filter(~is_found), left[~is_found]
        return numbers

    def fields(self, text: Any, pattern: str) -> Callable[[str], Any]:
        groups = pc.extract_regex(text, pattern)
        return lambda name: pc.if_else(pc.equal(x := pc.struct_field(groups, name), ""), None, x)

    def replace(self, text: Any, pattern: str, new: str) -> Any:
        return pc.replace_substring_regex(text, pattern, new)

    def to_number(self, text: Any, otherwise: int | None = None) -> Floats:
        numbers = text.cast(pa.float64())
        return np.asarray(numbers if otherwise is None else numbers.fill_null(otherwise))

    def look_up(self, text: Any, numbers: Mapping[str, int]) -> Ints:
        places = pc.index_in(pc.ascii_lower(text), pa.array(list(numbers))).fill_null(-1)
        return np.array([*numbers.values(), 0]).take(np.asarray(places, np.intp))

    def month_start(self, year: Any, month: Any) -> Ints:
        months = np.asarray((year - 1970) * 12 + month - 1).astype(np.int64)
        return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)

    def iso_microseconds(self, text: Any) -> Ints:
        return np.asarray(text.cast(pa.timestamp("us")).cast(pa.int64()))


_FUNCTIONS = _ArrowFunctions()


class TextColumn:
    """A column's distinct values as text, and each row's place among them (-1 for missing).

    Pass `places` only if each stands for one row, in the user's order.
    """

    def __init__(self, name: str, values: Any, places: Ints | None = None) -> None:
        self.name = name
        self.values = values
        self._places = places
        self._forms: dict[str | None, Ints] = {}

    @classmethod
    def of(cls, name: str, cells: Any, missing: Collection[str] = ()) -> Self:
        """`cells` may be coded already, with each distinct value held once."""
        if not (isinstance(cells, pa.DictionaryArray) and is_text(cells)):
            cells = pa.chunked_array(cells).cast(pa.large_string())
            cells = pc.dictionary_encode(cells).combine_chunks()
        values = cells.dictionary.cast(pa.large_string())
        if missing:
            is_missing = pc.is_in(pc.utf8_trim_whitespace(values), pa.array(missing, values.type))
            values = pc.if_else(is_missing, "", values)
        return cls(name, values, np.asarray(cells.indices.fill_null(-1)))

    def forms(self, date_format: str | None = None) -> Ints:
        if date_format not in self._forms:
            self._forms[date_format] = form_of(_FUNCTIONS, self.values, date_format).astype(np.intp)
        return self._forms[date_format]

    def matches(self, pattern: str) -> Flags:
        return _matches(self.values, pattern)

    def reading(self, options: ValueOptions) -> Reading:
        if self.name in options.text or self._is_serial(options):
            return Reading()
        if not self._forms and not self.matches(f"[0-9{OTHER_DIGITS}]").any():
            return choose_reading(self.name, {Form.WORDS: len(self.values)}, (), options)
        forms = self.forms(options.date_format)
        if (forms == Form.GIVEN_DATE).any() and np.isin(forms, NUMBER_FORMS).any():
            # Some amounts look like 20240131 by chance.
            forms = self.forms()

        def examples(strays: Collection[Form]) -> tuple[list[str], str]:
            if self._places is None:
                return [], ""
            is_stray = np.append(np.isin(forms, list(strays)), False)
            rows = np.bincount(self._places + 1, minlength=len(forms) + 1)[1:]
            named = self.values.filter(is_stray[:-1] & (rows >= MIN_NAMED_ROWS))
            first = is_stray[self._places].argmax() + 1
            return named.to_pylist(), f" (first in data row {first:,})"

        found = dict(zip(Form, np.bincount(forms, minlength=len(Form)).tolist(), strict=True))
        numbers = self.values.filter(np.isin(forms, NUMBER_FORMS))
        amounts, units = numbers.filter(~_is_bare(numbers)), []
        amounts = amounts.filter(_matches(amounts, UNIT))
        if len(amounts):
            units = pc.utf8_lower(_FUNCTIONS.fields(amounts, UNIT)("unit")).unique().to_pylist()
        reading = choose_reading(self.name, found, units, options, examples)
        if reading.holds == "numbers" and len(numbers) <= FEW_VALUES and self._merges(reading):
            return replace(reading, as_labels=True)
        return reading

    def numbers(self, reading: Reading) -> Floats:
        """Each distinct value as a number; dates and times are in seconds."""
        numbers = self._parse(reading)
        return numbers if reading.holds == "numbers" else numbers / 1e6

    def read(self, reading: Reading) -> Any:
        """Each row's value, as Arrow's integers, doubles, timestamps or coded text."""
        assert self._places is not None
        places = pa.array(self._places, mask=self._places < 0)
        if reading.as_labels:
            return self._labels.dictionary_encode().take(places)
        values = pa.array(self._parse(reading), from_pandas=True)
        if reading.holds == "dates":
            values = values.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
        elif reading.holds == "times":
            values = pc.divide(values, 1e6)
        elif not np.isin(self.forms(), NUMBER_FORMS[1:]).any():
            with suppress(pa.ArrowInvalid):
                values = values.cast(pa.int64())
        return values.take(places)

    def _parse(self, reading: Reading) -> Floats:
        if reading.holds == "numbers" and reading.decimal == ".":
            with suppress(pa.ArrowInvalid):  # Far quicker than a pattern.
                return _FUNCTIONS.to_number(self.values)
        return np.asarray(parse(_FUNCTIONS, self.values, reading))

    @cached_property
    def _labels(self) -> Any:
        labels = pc.utf8_trim_whitespace(self.values)
        if pc.string_is_ascii(labels).false_count:
            labels = pa.array(map(clean_text, labels.to_pylist()), labels.type)
        return pc.if_else(pc.equal(labels, ""), None, labels)

    def _is_serial(self, options: ValueOptions) -> bool:
        if self._places is None or len(self.values) <= FEW_VALUES:
            return False
        is_blank = np.asarray(pc.equal(self.values, ""))
        is_id = np.asarray(pc.ascii_is_decimal(self.values))
        if not (is_id | is_blank).all() or not is_id.any():
            return False
        ids = _FUNCTIONS.to_number(self.values.filter(is_id))
        rows = int(np.append(is_id, False)[self._places].sum())
        is_padded = bool((self.forms() == Form.PADDED).any())
        return is_serial((ids.min(), ids.max()), len(ids), rows, is_padded, options)

    def _merges(self, reading: Reading) -> bool:
        """Whether two labels, such as 1.1 and 1.10, would become one number. 1 and 1.0 may."""
        numbers = self.numbers(reading)
        labels = self._labels.filter(~np.isnan(numbers)).to_pylist()
        spellings = {re.sub(rf"[{reading.decimal}]0*$", "", label) for label in labels}
        return len(spellings) > len(np.unique(numbers[~np.isnan(numbers)]))


def decimal_mark(columns: Iterable[TextColumn]) -> str | None:
    """How a file writes its numbers, if the columns that can be read in only one way agree."""
    told = set()
    for column in columns:
        if len(column.values) <= FEW_VALUES:
            continue
        forms = column.forms()
        marks = marks_that_fit([Form(form) for form in np.unique(forms)])
        if len(marks) == 1 and np.isin(forms, NUMBER_FORMS).sum() > FEW_VALUES:
            told.update(marks)
    return told.pop() if len(told) == 1 else None


def read_columns(columns: Mapping[str, Any], options: ValueOptions) -> tuple[dict[str, Any], str]:
    """Arrow columns with their text read by the rule, and the decimal mark that they use."""
    texts, read = {}, dict(columns)
    for name, cells in columns.items():
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if is_text(cells) or name in options.text:
            texts[name] = TextColumn.of(name, cells, options.missing)
        elif options.missing_numbers and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
            codes = pa.array(options.missing_numbers)
            read[name] = pc.if_else(pc.is_in(cells.cast(pa.float64(), False), codes), None, cells)
    typed = (text for name, text in texts.items() if name not in options.text)
    options = replace(options, decimal=options.decimal or decimal_mark(typed))
    read |= {name: text.read(text.reading(options)) for name, text in texts.items()}
    return read, options.decimal or "."


def is_text(cells: Any) -> bool:
    """Whether these are Arrow's text, coded or not."""
    kind = getattr(cells, "type", None)
    if kind is not None and pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def as_text(value: object) -> str:
    """Any value as the text that the rule reads."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(as_label(value)).encode(errors="backslashreplace").decode()


def _is_bare(text: Any) -> Flags:
    """Whether it is only digits, points and signs: far quicker to ask than a pattern."""
    return np.asarray(pc.equal(pc.ascii_ltrim(text, "0123456789.-"), "").fill_null(False))


def _matches(text: Any, pattern: str) -> Flags:
    if len(text) <= _FEW_FOR_PYTHON:
        search = compiled(pattern).search
        return np.array([x is not None and bool(search(x)) for x in text.to_pylist()], bool)
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))
