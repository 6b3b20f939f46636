"""Decide what a column of text holds, from how many of its distinct values take each form."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._profile import FEW_VALUES, Kind
from fairdisc_plugins.tables._values._options import ValueOptions
from fairdisc_plugins.tables._values._patterns import DATES, Form, date_pattern

_MOST_STRAYS = 3
_KEY_FORMS = {Form.CODE, Form.PADDED, Form.OTHER}
NOT_VALUES = {*_KEY_FORMS, Form.NESTED, Form.UNREADABLE, Form.WORDS}
_NAMES_OF_CODES = (
    "id|key|code|no|nr|nbr|num|number|ref|serial|account|ssn|mrn|sku|zip|zipcode|postcode|fips|"
    "phone|telephone|tel|mobile"
)
_NAMES_OF_MEASURES = (
    "amount|salary|wage|wages|pay|income|earnings|price|cost|balance|score|age|weight|height|"
    "duration|date|dob|birthdate|time|timestamp"
)
MISSING_FORMS = {Form.BLANK, Form.MARKER, Form.NONE}
_EITHER_MARK = {Form.WHOLE, Form.POINT_OR_THOUSANDS, Form.COMMA_OR_THOUSANDS}
_MARKS = {".": {Form.POINT, *_EITHER_MARK}, ",": {Form.COMMA, *_EITHER_MARK}}
_DATE_FORMS = {
    **{form: {form} for form in (Form.GIVEN_DATE, *DATES)},
    **{form: {form, Form.DAY_OR_MONTH_FIRST} for form in (Form.DAY_FIRST, Form.MONTH_FIRST)},
}


@dataclass(frozen=True)
class Reading:
    """How to read one column of text."""

    holds: Literal["text", "numbers", "dates", "times"] = "text"
    decimal: str = "."
    pattern: str = ""
    """The fields of a date or a time."""
    as_labels: bool = True
    """Whether the values keep their spelling, and are parsed only where numbers are asked for."""
    refusal: str | None = None
    """Why text that is neither labels nor an identifier cannot be read."""
    is_nested: bool = False
    is_padded: bool = False
    """Whether these are whole numbers with leading zeros, which are labels if they repeat."""
    is_plain: bool = False
    """Whether the numbers are known to be only digits, with a minus or a point, as a cast needs."""

    @property
    def kind(self) -> Kind:
        """What the values are once parsed. A time of day is a number of seconds."""
        return "date" if self.holds == "dates" else "number"

    def not_numbers(self, name: str) -> DataError:
        return DataError(self.refusal or f"Column {quoted(name)} must hold numbers, not text.")

    def check(self) -> None:
        """Call it before the column is set aside as an identifier."""
        if self.refusal:
            raise DataError(self.refusal)

    def when_unique(self) -> Reading:
        """The reading if most values occur once. A key that is scored does no harm, but an
        amount that is set aside hides a proxy."""
        return (
            Reading("numbers", as_labels=False, is_plain=self.is_plain) if self.is_padded else self
        )


NESTED = Reading(is_nested=True)


def is_serial(
    ends: Sequence[float], distinct: int, rows: float, is_padded: bool, options: ValueOptions
) -> bool:
    """Whether text that all matches `SERIAL`, with this least and greatest, numbers its rows.

    Measurements that lay so close together would often tie. Short numbers may be ranks or years,
    and a file's keys stay numbers, as they would be in a format with types.
    """
    span = ends[1] - ends[0]
    is_dense = 0 < span < 10 * distinct and distinct**2 > 30 * span and distinct >= 0.98 * rows
    is_long = ends[0] >= 100_000 and not (options.all_text or options.date_format)
    return is_dense and (is_padded or is_long)


def marks_that_fit(found: Collection[Form]) -> list[str]:
    """The decimal marks under which every value is a number."""
    return [mark for mark, forms in _MARKS.items() if set(found) - MISSING_FORMS <= forms]


def choose_reading(
    name: str,
    found: Mapping[Form, int],
    units: Collection[str],
    options: ValueOptions,
    examples: Callable[[Collection[Form]], tuple[Sequence[str], str]] = lambda _: ((), ""),
) -> Reading:
    """`found` counts the distinct values of each form, and `units` are those of the numbers.

    For some forms, `examples` gives the values that may be named, and where the first one is.
    """
    found = {form: n for form, n in found.items() if n}
    forms = set(found) - MISSING_FORMS
    is_few = sum(found[form] for form in forms) <= FEW_VALUES
    if not forms or name in options.text or (is_few and Form.NONE in found):
        return Reading()
    if 2 * found.get(Form.NESTED, 0) > sum(found[form] for form in forms):
        return NESTED
    if not is_few and forms - {Form.WHOLE} == {Form.PADDED}:
        if _is_named(name, _NAMES_OF_CODES):
            return Reading()
        return replace(_unreadable(name), is_padded=True)
    if 2 * found.get(Form.UNREADABLE, 0) > sum(found[form] for form in forms):
        return _unreadable(name)
    as_labels = is_few and not options.all_text

    def refuse(fault: str, flags: str) -> Reading:
        advice = flags if options.all_text else "Convert the column, or leave it out."
        reading = Reading(refusal=f"Column {quoted(name)} {fault}. {advice}")
        if options.all_text:
            reading.check()
        return reading

    if marks := marks_that_fit(forms):
        if len(units) > 1:
            return Reading(
                refusal=f"Column {quoted(name)} holds amounts in more than one unit. Convert them "
                "to one, or leave the column out."
            )
        if mark := _choose_mark(marks, forms, units, options):
            return Reading("numbers", mark, as_labels=as_labels)
        mark = "comma" if Form.COMMA_OR_THOUSANDS in forms else "point"
        return refuse(
            f"holds numbers whose {mark} may mark decimals or thousands",
            "Pass --decimal , or --decimal . to say which.",
        )
    if forms == {Form.DAY_OR_MONTH_FIRST}:
        return refuse(
            "holds dates that may put the day or the month first",
            "Pass --date-format, as in '%d/%m/%Y' or '%m/%d/%Y'.",
        )
    for form, fitting in _DATE_FORMS.items():
        if forms <= fitting:
            pattern = DATES.get(form) or date_pattern(options.date_format or "")
            holds: Literal["times", "dates"] = "times" if form == Form.TIME else "dates"
            # A file's few times of day, such as shifts, are labels too.
            return Reading(holds, ".", pattern, as_labels or (is_few and form == Form.TIME))

    kinds = [("numbers", x) for x in _MARKS.values()] + [("dates", x) for x in _DATE_FORMS.values()]
    kind, fitting = max(kinds, key=lambda kind: sum(found.get(form, 0) for form in kind[1]))
    strays = forms - fitting
    n_fitting, n_strays = (sum(found[form] for form in x) for x in (forms & fitting, strays))
    is_mixed = not is_few and not strays & NOT_VALUES
    is_nearly = n_fitting > FEW_VALUES and n_strays <= _MOST_STRAYS
    if not (is_mixed or is_nearly or _has_many_values({form: found[form] for form in forms})):
        return (
            _unreadable(name) if _is_named(name, _NAMES_OF_MEASURES) and not is_few else Reading()
        )
    if not n_fitting:
        return _unreadable(name)
    named, place = examples(strays)
    others = listing(named, 3) if named else counted(n_strays, "other value")
    fault = f"holds {kind}, but also {others}{place}"
    if not (is_mixed or is_nearly) or strays & {Form.CODE, Form.PADDED}:
        advice = "Correct it, or leave the column out."
        return Reading(refusal=f"Column {quoted(name)} {fault}. {advice}")
    return refuse(
        fault,
        f"Correct it, or remove a row of units or totals; or pass --na "
        f"{quoted(named[0]) if named else 'VALUE'} if it means missing, or --text {quoted(name)} "
        "for codes.",
    )


def _has_many_values(found: Mapping[Form, int]) -> bool:
    """Whether so many values are amounts or times that the column could be a proxy."""
    n_keys = sum(found.get(form, 0) for form in _KEY_FORMS)
    n_values = sum(found.values()) - n_keys - found.get(Form.WORDS, 0)
    # Keys are often whole numbers with some letters or leading zeros among them.
    if found.get(Form.WHOLE, 0) <= (50 if found.keys() & {Form.CODE, Form.PADDED} else 9) * n_keys:
        n_values -= found.get(Form.WHOLE, 0)
    return n_values > max(FEW_VALUES, sum(found.values()) / 5)


def _is_named(name: str, last_words: str) -> bool:
    """
    >>> [_is_named(name, "id") for name in ("patientID", "ID_2", "paid")]
    [True, True, False]
    """
    return bool(
        re.search(f"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{last_words})[^A-Za-z]*$", name)
    )


def _unreadable(name: str) -> Reading:
    return Reading(
        refusal=f"Column {quoted(name)} seems to hold amounts or times, in a form that cannot be "
        "read. Convert the column, or leave it out."
    )


def _choose_mark(
    marks: list[str], forms: set[Form], units: Collection[str], options: ValueOptions
) -> str | None:
    if len(marks) == 1:
        return marks[0]
    if options.decimal or forms == {Form.WHOLE}:
        return options.decimal or "."
    if options.all_text:
        return None if Form.COMMA_OR_THOUSANDS in forms else "."
    # If every value has the same mark, the two readings differ only in scale.
    is_settled = len(forms) == 1 or (
        bool({"$", "£"} & {*units}) and Form.COMMA_OR_THOUSANDS in forms
    )
    return "." if is_settled else None
