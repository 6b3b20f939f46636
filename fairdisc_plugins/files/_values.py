"""Turn cells into numbers, dates and labels. Each distinct cell is looked at once."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.cli._sources import Source, split_names
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import FEW_VALUES, resolve_name

Answer = TypeVar("Answer")

# These mean missing among numbers and dates. Among labels they are labels.
_NO_VALUE = ["na", "n/a", "nan", "nat", "null", "none", "?", ".", "-", "--", "\\n", "<na>"]
_NO_VALUE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# As a number, these would lose a leading zero, a telephone's plus, or digits.
_CODE = r"^(0\d+|\+\d{7,}|\d{16,})$"
_SPACES = " '\u00a0\u202f"
_UNITS = r"^[$€£¥]\s?|[\s\x{a0}]?[%$€£¥]$"
_WRITTEN = {
    ".": rf"^[+-]?(\d+|[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+)(\.\d+)?([eE][+-]?\d+)?$",
    ",": rf"^[+-]?(\d+|[1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+)(,\d+)?([eE][+-]?\d+)?$",
}
_DATE = r"^(\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4}|\d{4}.\d+.\d|[A-Za-z]+ \d+, \d{4})"
_DAYS = [f"%{a}{s}%{b}{s}%{c}" for s in "/.-" for a, b, c in ("dmY", "mdY", "Ymd")]
_DAYS += ["%d/%m/%y", "%m/%d/%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y"]
_DATE_FORMATS = [day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")]
_MOST_STRAYS = 3


@dataclass(frozen=True, eq=False)
class _Text:
    """A column of text, as its distinct values and each row's place among them."""

    name: str
    labels: Any
    """Trimmed; null where the cell is empty."""
    values: Any
    """The same, but also null where a column of numbers would have no value."""
    places: Any

    @classmethod
    def of(cls, name: str, cells: Any, missing: list[str]) -> "_Text":
        coded = pc.dictionary_encode(cells).combine_chunks()
        labels = pc.utf8_trim_whitespace(coded.dictionary)
        if not _all(pc.string_is_ascii(labels)):
            # Older releases of Arrow's own normaliser split accents instead of joining them.
            labels = pa.array([normalize("NFC", x) for x in labels.to_pylist()], labels.type)
        labels = pc.if_else(pc.is_in(labels, pa.array(["", *missing])), None, labels)
        is_marker = pc.is_in(pc.ascii_lower(labels), pa.array(_NO_VALUE))
        return cls(name, labels, pc.if_else(is_marker, None, labels), coded.indices)

    @cached_property
    def is_plain(self) -> Any:
        """For each value that is not null, whether it is a number as a program would write it."""
        return pc.match_substring_regex(self.values.drop_null(), _PLAIN)

    def spread(self, distinct: Any) -> "pd.Series[Any]":
        series: pd.Series[Any] = distinct.take(self.places).to_pandas()
        return series


def read_values(
    columns: dict[str, Any], source: Source, *, is_typed: bool = False
) -> tuple[pd.DataFrame, str]:
    """From Arrow columns, a frame and the decimal mark. Text that spells numbers or dates becomes
    them, unless the format `is_typed` and so means text by text."""
    as_text = {resolve_name(name, list(columns)) for name in split_names(source.text, columns)}
    missing = [value.strip() for value in source.na or ()]
    if is_typed:
        as_text |= {name for name, cells in columns.items() if _is_text(cells.type)}
    coded = [
        x for x, c in columns.items() if _is_text(c.type) or x in as_text or _holds(c, missing)
    ]
    texts = _for_each(coded, lambda x: _Text.of(x, columns[x].cast(pa.string()), missing))
    marks = _for_each([x for x in coded if x not in as_text], lambda x: _marks(texts[x]))
    # A column that can be read in only one way tells how the file writes its numbers.
    told = {m[0] for name, m in marks.items() if len(m) == 1 and _is_varied(texts[name].values)}
    decimal = source.decimal or (told.pop() if len(told) == 1 else None)

    def read(name: str) -> Any:
        if name not in texts:
            return columns[name].to_pandas(date_as_object=False)
        text, typed = texts[name], None
        if name not in as_text:
            if source.date_format or not marks[name]:
                typed = _dates(text, source, is_number=bool(marks[name]))
            if typed is None and marks[name]:
                typed = _numbers(text, marks[name], decimal)
        return text.spread(text.labels if typed is None else typed)

    return pd.DataFrame(_for_each(list(columns), read), copy=False), decimal or "."


def _for_each(names: list[str], work: Callable[[str], Answer]) -> dict[str, Answer]:
    """Arrow works on one column with one core, so columns go side by side."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string())


def _holds(cells: Any, missing: list[str]) -> bool:
    """Whether a column of numbers may hold a code for missing, such as -99."""
    is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return is_number and any(re.match(_PLAIN, value) for value in missing)


def _marks(text: _Text) -> list[str]:
    """The decimal marks under which every value is a number, if there are any."""
    values = text.values.drop_null()
    if not len(values) or _any(pc.match_substring_regex(values, _CODE)):
        return []
    # Beside 1, 2 and 3, "None" is an answer.
    if not _is_varied(values) and _any(pc.equal(pc.ascii_lower(text.labels), "none")):
        return []
    if _all(text.is_plain):
        # The first values nearly always settle it.
        fits = (pc.match_substring_regex(part, _WRITTEN[","]) for part in (values[:100], values))
        return [".", ","] if all(map(_all, fits)) else ["."]
    return _marks_of_written(text)


def _marks_of_written(text: _Text) -> list[str]:
    """The same, for values that may have units, grouped digits or decimal commas."""
    values = text.values.drop_null()
    bare = pc.replace_substring_regex(values, _UNITS, "")
    fits = {mark: pc.match_substring_regex(bare, pattern) for mark, pattern in _WRITTEN.items()}
    fits["."] = pc.or_(fits["."], text.is_plain)
    if marks := [mark for mark, fit in fits.items() if _all(fit)]:
        return marks
    best = max(fits.values(), key=lambda fit: fit.true_count)
    if best.true_count > FEW_VALUES and best.false_count <= _MOST_STRAYS:
        raise _strays(text, "numbers", values.filter(pc.invert(best)).to_pylist())
    if _is_varied(values) and _all(pc.or_(*fits.values())):
        raise _strays(text, "numbers", values.filter(pc.invert(best)).to_pylist())
    return []


def _numbers(text: _Text, marks: list[str], decimal: str | None) -> Any:
    mark, values = decimal if decimal in marks else marks[0], text.values
    if mark == "," or not _all(text.is_plain):
        unclear = values.filter(pc.match_substring(values, ","))
        if decimal is None and len(marks) > 1 and len(unclear):
            raise DataError(
                f"In column {quoted(text.name)}, the comma of {quoted(unclear[0].as_py())} may "
                "mark decimals or thousands. Pass --decimal , or --decimal . to say which."
            )
        grouping = "," if mark == "." else "."
        values = pc.replace_substring_regex(values, f"{_UNITS}|[{grouping}{_SPACES}]", "")
        values = pc.replace_substring(values, ",", ".")
    # Arrow is slow to fail a cast, so it is tried only where no more than an overflow can stop it.
    if _all(pc.ascii_is_decimal(pc.ascii_ltrim(values, "+-"))):
        with suppress(pa.ArrowInvalid):
            return pc.ascii_ltrim(values, "+").cast(pa.int64())
    return values.cast(pa.float64())


def _dates(text: _Text, source: Source, *, is_number: bool) -> Any:
    """The dates, or None if the column holds something else."""
    values = text.values.drop_null()
    if not len(values):
        return None
    formats = ["ISO8601", *_DATE_FORMATS]
    probe = values if is_number else values[:1]
    if source.date_format and _parse(probe, source.date_format).notna().all():
        formats = [source.date_format]
    elif is_number:
        return None
    else:
        is_dated = pc.match_substring_regex(values, _DATE)
        if is_dated.false_count > _MOST_STRAYS or not is_dated.true_count:
            return None
        probe = values.filter(is_dated)[:5]
        formats = [form for form in formats if _parse(probe, form).notna().any()]
    readings = {form: _parse(text.values, form) for form in formats}
    whole = {form: dates for form, dates in readings.items() if dates.count() == len(values)}
    if whole:
        first, *others = whole.values()
        if not all(first.equals(other) for other in others):
            raise DataError(
                f"In column {quoted(text.name)}, dates such as {quoted(values[0].as_py())} may put "
                f"the day or the month first. Pass --date-format {' or '.join(map(quoted, whole))}."
            )
        return pa.array(first)
    best = max(readings.values(), key=pd.Series.count, default=None)
    if best is not None and best.count() > FEW_VALUES:
        strays = text.values.filter(pa.array(best.isna())).drop_null()
        raise _strays(text, "dates", strays.to_pylist())
    return None


def _parse(values: Any, form: str) -> "pd.Series[Any]":
    try:
        dates = pd.to_datetime(values.to_pandas(), format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise DefinitionError(f"--date-format is not valid: {error}.") from None
    naive: pd.Series[Any] = dates.dt.tz_localize(None)
    return naive


def _strays(text: _Text, kind: str, strays: list[str]) -> DataError:
    is_first = pc.equal(text.values, strays[0]).fill_null(False).take(text.places)
    row = int(np.argmax(is_first.fill_null(False).to_numpy(zero_copy_only=False))) + 1
    return DataError(
        f"Column {quoted(text.name)} holds {kind}, but also {listing(strays, 3)} (first in data "
        f"row {row:,}). Correct it, or remove a row of units or totals; or pass --na "
        f"{quoted(strays[0])} if it means missing, or --text {quoted(text.name)} for codes."
    )


def _is_varied(values: Any) -> bool:
    return len(values) > FEW_VALUES


def _all(flags: Any) -> bool:
    return not flags.false_count


def _any(flags: Any) -> bool:
    return bool(flags.true_count)
