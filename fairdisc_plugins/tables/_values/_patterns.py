"""The forms that a number or a date takes as text.

The patterns keep to what RE2, Java, ICU, PCRE, PostgreSQL and Python all read in the same way.
For POSIX, which Snowflake follows, no backslash stands inside square brackets.
"""

import re
from enum import IntEnum
from functools import cache

from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._labels import INVISIBLE, SPACES
from fairdisc_plugins.tables._values._unreadable import SHORT_DATE, UNREADABLE


class Form(IntEnum):
    BLANK = 0
    MARKER = 1
    """Missing among numbers and dates, and a label among labels."""
    NONE = 2
    """A marker too, except beside a few numbers, where it is an answer."""
    CODE = 3
    WHOLE = 4
    POINT = 5
    COMMA = 6
    POINT_OR_THOUSANDS = 7
    COMMA_OR_THOUSANDS = 8
    GIVEN_DATE = 9
    YEAR_FIRST = 10
    DAY_OR_MONTH_FIRST = 11
    DAY_FIRST = 12
    MONTH_FIRST = 13
    DAY_THEN_NAME = 14
    NAME_THEN_DAY = 15
    TIME = 16
    NESTED = 17
    """A list of numbers, or a record in JSON."""
    UNREADABLE = 18
    """An amount or a time in some other form."""
    PADDED = 19
    """A whole number with leading zeros, which may be a code or an amount."""
    WORDS = 20
    OTHER = 21


NUMBER_FORMS = [form for form in Form if Form.WHOLE <= form <= Form.COMMA_OR_THOUSANDS]
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PAD = f"[{SPACES}{INVISIBLE}]*"


def _whole_text(pattern: str, pad: str = _PAD) -> str:
    return f"(?i)^{pad}(?:{pattern}){pad}$".replace(r"\d", "[0-9]")


def _escaped(text: str) -> str:
    return re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)


BLANK = _whole_text(r"(?:\(missing\))?")
MARKERS = [
    *("na", "n/a", "n.a.", "nan", "nat", "null", "?", ".", "-", "--", r"\n", "<na>"),
    *("0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]
_MARKER = "|".join(map(_escaped, MARKERS))
SERIAL = "^[0-9]{1,15}$"
NO_VALUE = _whole_text(f"{_MARKER}|none")
# As a number, these would lose a leading zero, a telephone's plus, or digits.
_CODE = r"0\d+|\+[1-9][0-9 ]{8,}|\d{16,}"
_PADDED = r"0\d{1,8}|00\d{1,13}"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
# Keys, e-mail addresses, diagnoses and IP addresses. Rs and kr are currencies.
_KEY = (
    r"(?i)^[a-jl-qs-z][a-z]?[-_]?[0-9]+$|@|[0-9][abcf][0-9]|^[a-z][0-9][0-9]?\.[0-9]+$"
    rf"|^{_OCTET}(?:\.{_OCTET}){{3}}$"
)

GAPS = " '\u2019\u00a0\u2009\u202f"
"""What may stand between groups of digits, besides the mark that is not the decimal one."""
_MONEY = r"(?:us|r|a|c)?\$|€|£|¥|₹|₩|usd |eur |gbp |chf "
_AFTER = r"[%$€£¥₹]|usd|eur|gbp|chf|kr|zł|kg|lbs?|km|cm"
UNITS = [*"%$€£¥₹₩", "usd", "eur", "gbp", "chf", "kr", "zł", "kg", "lb", "km", "cm"]
UNIT = f"(?i)(?P<unit>{'|'.join(map(re.escape, UNITS))})"
_EXPONENT = r"(?:e[+-]?(?:[0-2]?\d?\d|30[0-7])|e-3(?:[01]\d|2[0-3]))?"
_SIGN = "[-+\u2212]?"
NEGATIVE = f"^[^0-9]*[-\u2212(]|-{_PAD}$"
DIGITS = f"(?i)(?P<digits>[0-9.,][0-9.,{GAPS}]*(?:e[+-]?[0-9]+)?)"
PLAIN = _whole_text(rf"[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|inf|infinity)", pad="")


def _amount(digits: str) -> str:
    """With a sign and a unit. Accounts put a negative amount in brackets, or its sign last."""
    gap = f"[{SPACES}]?"
    bare = f"(?:(?:{_MONEY}){gap}{_SIGN})?(?:{digits})(?:{gap}(?:{_AFTER}))?"
    return rf"{_SIGN}{bare}|(?:{_MONEY})?\({bare}\)|{bare}-"


def _grouped(mark: str) -> str:
    # India groups all but the last three digits in twos.
    return rf"\d+|[1-9]\d{{0,2}}(?:[{mark}{GAPS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"


_POINT = _amount(rf"(?:(?:{_grouped(',')})(?:\.\d*)?|\.\d+){_EXPONENT}")
_COMMA = _amount(rf"(?:\d+|[1-9]\d{{0,2}}(?:[.{GAPS}]\d{{3}})+)(?:,\d+)?{_EXPONENT}")
AMOUNTS = {".": _whole_text(_POINT), ",": _whole_text(_COMMA)}

_FIELDS = {
    "Y": r"(?P<year>[1-9]\d{3}|0001)",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>1[0-2]|0?[1-9])",
    "d": r"(?P<day>[12]\d|3[01]|0?[1-9])",
    **dict.fromkeys("bB", rf"(?P<name>{'|'.join(MONTHS)})[a-z]{{0,6}}"),
    **dict.fromkeys("aA", "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"),
    **dict.fromkeys("HI", r"(?P<hour>2[0-3]|[01]?\d)"),
    "M": r"(?P<minute>[0-5]\d)",
    "S": r"(?P<second>[0-5]\d)",
    "f": r"(?P<fraction>\d{1,6})\d*",
    "p": "(?P<half>[ap]m)",
    "z": r"(?:z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)",
    "Z": "(?:utc|gmt)",
    "%": "%",
}


def _with_fields(template: str) -> str:
    return re.sub("%(.)", lambda code: _FIELDS[code[1]], template)


_TIME = "%H:%M(?::%S(?:[.,]%f)?)?(?: ?%p)?(?: ?%z)?"
_YEAR = r"(?P<year>[1-9]\d{3}|\d\d)"
_DAYS = {
    Form.YEAR_FIRST: "%Y[-/.]%m[-/.]%d",
    Form.DAY_FIRST: f"%d[-/.]%m[-/.]{_YEAR}",
    Form.MONTH_FIRST: f"%m[-/.]%d[-/.]{_YEAR}",
    Form.DAY_THEN_NAME: f"(?:%a,? )?%d[-/ ]?%b[-/ ]?{_YEAR}",
    Form.NAME_THEN_DAY: r"(?:%a,? )?%b\.? %d,? %Y",
}
DATES = {
    form: _whole_text(_with_fields(f"{x}(?:(?:,? |t|:){_TIME})?")) for form, x in _DAYS.items()
}
DATES[Form.TIME] = _whole_text(_with_fields(_TIME))
ISO = _whole_text(
    r"[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30))"
    r"(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?",
    pad="",
).removeprefix("(?i)")
"""Dates that every engine's own cast reads, and far more quickly."""
_NO_SUCH_DAY = (
    r"(?:\d{4}[-/.])?(?:0?2[-/.]3[01]|(?:0?[469]|11)[-/.]31)(?:[^0-9].*)?"
    r"|(?:3[01][-/.]0?2|31[-/.](?:0?[469]|11))[-/.].*"
)


def date_pattern(date_format: str) -> str:
    codes = re.findall("%(.?)", date_format)
    if unknown := [code for code in codes if code not in _FIELDS]:
        raise DefinitionError(f"--date-format is not valid: it cannot take '%{unknown[0]}'.")
    pattern = _whole_text(_with_fields(_escaped(date_format)))
    fields = re.findall(r"\?P<(\w+)>", pattern)
    if "year" not in fields or len(set(fields)) < len(fields):
        raise DefinitionError("--date-format is not valid: it needs a year, and each part once.")
    return pattern


def capturing(pattern: str, field: str | None = None) -> str:
    """The pattern with no named group, and with `field` as its only group."""
    return re.sub(r"\(\?P<(\w+)>", lambda group: "(" if group[1] == field else "(?:", pattern)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """For Python, whose $ would let a line break follow."""
    return re.compile(re.sub(r"(?<!\\)\$(?=\||$)", r"\\Z", pattern))


@cache
def forms(date_format: str | None) -> list[tuple[str, Form]]:
    """A value has the form of the first pattern that it matches. The commonest come first."""
    small = "(?:1[0-2]|0?[1-9])"
    either = f"{small}[-/.]{small}[-/.]{_YEAR}(?:(?:,? |t|:){_with_fields(_TIME)})?"
    found = [
        (r"^-?(?:0|[1-9][0-9]{0,14})$", Form.WHOLE),
        (r"^-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})$", Form.POINT),
        (ISO, Form.YEAR_FIRST),
        (_KEY, Form.OTHER),
        (r'(?s)^(?:\[(?: |\[)*-?[0-9][-+.0-9e]*[, ].*\]|\[?\{"[^"]*":.*\}\]?)$', Form.NESTED),
        (BLANK, Form.BLANK),
        (_whole_text(_MARKER), Form.MARKER),
        (_whole_text("none"), Form.NONE),
        (_whole_text(_PADDED), Form.PADDED),
        (_whole_text(_CODE), Form.CODE),
        (_whole_text(_amount(rf"\d+|[1-9]\d{{0,2}}(?:[{GAPS}]\d{{3}})+")), Form.WHOLE),
        (_whole_text(_amount(r"[1-9]\d{0,2}\.\d{3}")), Form.POINT_OR_THOUSANDS),
        (_whole_text(_amount(r"[1-9]\d{0,2},\d{3}")), Form.COMMA_OR_THOUSANDS),
        (f"{AMOUNTS['.']}|{PLAIN.removeprefix('(?i)')}", Form.POINT),
        (AMOUNTS[","], Form.COMMA),
        (_whole_text(SHORT_DATE), Form.UNREADABLE),
        # The second is a version, such as 1.2.10.
        (_whole_text(rf"{_NO_SUCH_DAY}|\d\d?[-.]\d\d?[-.]\d\d"), Form.OTHER),
        (_whole_text(either), Form.DAY_OR_MONTH_FIRST),
        *((pattern, form) for form, pattern in DATES.items()),
        *((_whole_text(pattern), Form.UNREADABLE) for pattern in UNREADABLE),
        ("^[^0-9]*$|[a-z]{2} ", Form.WORDS),
    ]
    given = [(date_pattern(date_format), Form.GIVEN_DATE)] if date_format else []
    return [(capturing(pattern), form) for pattern, form in [*given, *found]]
