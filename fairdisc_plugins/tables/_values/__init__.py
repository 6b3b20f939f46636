"""What a column of text holds: numbers, dates or labels. One rule serves every source."""

from fairdisc_plugins.tables._values._arrow import (
    TextColumn,
    as_text,
    decimal_mark,
    is_text,
    read_columns,
)
from fairdisc_plugins.tables._values._options import TextData, ValueOptions, unwrap
from fairdisc_plugins.tables._values._parsing import Case, form_of, parse
from fairdisc_plugins.tables._values._patterns import (
    BLANK,
    MARKERS,
    MONTHS,
    NO_VALUE,
    NUMBER_FORMS,
    SERIAL,
    UNIT,
    UNITS,
    Form,
    capturing,
    compiled,
)
from fairdisc_plugins.tables._values._rule import (
    MISSING_FORMS,
    NESTED,
    NOT_VALUES,
    Reading,
    choose_reading,
    is_serial,
)
from fairdisc_plugins.tables._values._unreadable import CURRENCIES, OTHER_DIGITS

__all__ = [
    "BLANK",
    "CURRENCIES",
    "MARKERS",
    "MISSING_FORMS",
    "MONTHS",
    "NESTED",
    "NOT_VALUES",
    "NO_VALUE",
    "NUMBER_FORMS",
    "OTHER_DIGITS",
    "SERIAL",
    "UNIT",
    "UNITS",
    "Case",
    "Form",
    "Reading",
    "TextColumn",
    "TextData",
    "ValueOptions",
    "as_text",
    "capturing",
    "choose_reading",
    "compiled",
    "decimal_mark",
    "form_of",
    "is_serial",
    "is_text",
    "parse",
    "read_columns",
    "unwrap",
]
