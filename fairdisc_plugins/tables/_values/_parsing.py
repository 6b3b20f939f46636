"""Turn text into numbers, written once for Arrow and for SQL."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from fairdisc_plugins.tables._values import _patterns as patterns
from fairdisc_plugins.tables._values._rule import Reading

Case = tuple[str, Callable[[Any], Any] | int]


class TextFunctions(Protocol):
    """Functions of a column of text. The numbers that they give can be added and multiplied."""

    def by_pattern(self, text: Any, cases: Sequence[Case], otherwise: int | None = None) -> Any:
        """The number from the first case whose pattern is found in the text."""

    def fields(self, text: Any, pattern: str) -> Callable[[str], Any]:
        """The text of each named group, which is null where the group is empty."""

    def replace(self, text: Any, pattern: str, new: str) -> Any: ...

    def to_number(self, text: Any, otherwise: int | None = None) -> Any: ...

    def look_up(self, text: Any, numbers: Mapping[str, int]) -> Any:
        """The number for the text in lower case, or 0."""

    def month_start(self, year: Any, month: Any) -> Any:
        """Days since 1970."""

    def iso_microseconds(self, text: Any) -> Any: ...


def form_of(
    functions: TextFunctions, text: Any, date_format: str | None, code: Callable[[int], int] = int
) -> Any:
    cases = [(pattern, code(form)) for pattern, form in patterns.forms(date_format)]
    return functions.by_pattern(text, cases, code(patterns.Form.OTHER))


def parse(functions: TextFunctions, text: Any, reading: Reading) -> Any:
    """Numbers, or microseconds for dates and times. Anything else is missing."""
    cases: list[Case]
    if reading.holds == "numbers":
        cases = [(patterns.PLAIN, functions.to_number)] if reading.decimal == "." else []
        cases += [(patterns.AMOUNTS[reading.decimal], partial(_amount, functions, reading.decimal))]
    else:
        is_iso = reading.pattern == patterns.DATES[patterns.Form.YEAR_FIRST]
        cases = [(patterns.ISO, functions.iso_microseconds)] if is_iso else []
        cases += [(patterns.capturing(reading.pattern), partial(_moment, functions, reading))]
    return functions.by_pattern(text, cases)


def _amount(functions: TextFunctions, decimal: str, text: Any) -> Any:
    digits = functions.fields(text, patterns.DIGITS)("digits")
    digits = functions.replace(digits, f"[{',' if decimal == '.' else '.'}{patterns.GAPS}]", "")
    if decimal == ",":
        digits = functions.replace(digits, ",", ".")
    return functions.to_number(digits) * functions.by_pattern(text, [(patterns.NEGATIVE, -1)], 1)


def _moment(functions: TextFunctions, reading: Reading, text: Any) -> Any:
    field, names = functions.fields(text, reading.pattern), re.findall(r"<(\w+)>", reading.pattern)

    def number(name: str, otherwise: int = 0) -> Any:
        return functions.to_number(field(name), otherwise) if name in names else otherwise

    def look_up(name: str, numbers: Mapping[str, int]) -> Any:
        return functions.look_up(field(name), numbers) if name in names else 0

    days = 0
    if "year" in names:
        century = functions.by_pattern(
            field("year"), [("^(?:69|[7-9].)$", 1900), ("^..$", 2000)], 0
        )
        months = {name: j for j, name in enumerate(patterns.MONTHS, 1)}
        month = look_up("name", months) if "name" in names else number("month", 1)
        days = functions.month_start(number("year") + century, month) + number("day", 1) - 1
    noon = look_up("hour", {"12": 12}) * look_up("half", {"am": 1, "pm": 1})
    hours = days * 24 + number("hour") + look_up("half", {"pm": 12}) - noon
    zone = look_up("sign", {"+": 1, "-": -1}) * (number("hours") * 60 + number("minutes"))
    microseconds = ((hours * 60 + number("minute") - zone) * 60 + number("second")) * 1_000_000
    if "fraction" in names:
        scales = [(f"^.{{{length}}}$", 10 ** (6 - length)) for length in range(1, 6)]
        microseconds += number("fraction") * functions.by_pattern(field("fraction"), scales, 1)
    return microseconds
