"""What a column of text holds: numbers, dates or labels. One rule serves every source."""

from fairdisc_plugins.tables._values._arrow import TextColumn, decimal_mark, read_columns
from fairdisc_plugins.tables._values._options import TextData, ValueOptions
from fairdisc_plugins.tables._values._parsing import TextFunctions, form_of, parse
from fairdisc_plugins.tables._values._patterns import BLANK, NUMBER_FORMS, UNIT, Form
from fairdisc_plugins.tables._values._rule import Reading, choose_reading, nested_reading

__all__ = [
    "BLANK",
    "NUMBER_FORMS",
    "UNIT",
    "Form",
    "Reading",
    "TextColumn",
    "TextData",
    "TextFunctions",
    "ValueOptions",
    "choose_reading",
    "decimal_mark",
    "form_of",
    "nested_reading",
    "parse",
    "read_columns",
]
