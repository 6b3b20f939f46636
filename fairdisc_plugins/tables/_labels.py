"""When two values are one label."""

import math
import re
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

Label = str | int | float | bool

MISSING = "(missing)"
UNSEEN = "(unseen)"
SPACES = " \t-\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
INVISIBLE = (
    "\x01-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0100-\U000e01ef"
)
"""Like `SPACES`, the inside of a pattern's character class."""
_INVISIBLE = re.compile(f"[\0{INVISIBLE}]")
_SAME_KEYS = {"true": "1", "false": "0", "": None, MISSING: None}


def clean_text(text: str) -> str:
    r"""Text as a reader sees it.

    >>> clean_text("\ufeffNative\xa0 Ame\xadrican ")
    'Native American'
    """
    if not (text.isascii() and text.isprintable()):
        text = normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def as_label(value: object) -> Label:
    """Turn an engine's value into a JSON scalar."""
    if isinstance(value, str):
        return clean_text(value)
    if type(value) is float and value.is_integer():  # Codes come by the ten thousand.
        return int(value)
    if type(value) is int:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal) and math.isfinite(value):
        return int(value) if value == int(value) else float(value)
    return clean_text(str(value))


def label_key(value: object) -> str | None:
    """What two values must share to be one label; None if the value counts as missing.

    Case, spacing, invisible characters and the type that an engine stores a value in make no
    difference.

    >>> label_key(" Male") == label_key("MALE"), label_key(1.0) == label_key(True), label_key(" ")
    (True, True, None)
    """
    if type(value) is int:
        return str(value)
    if value is None or value is pd.NA or value != value:
        return None
    key = str(as_label(value)).casefold()
    return _SAME_KEYS.get(key, key)
