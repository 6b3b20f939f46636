"""Values as they are stored, and their exact spelling in formats that lack their type."""

import datetime
import json
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairdisc_plugins.tables import is_text

type Cells = Any
"""A column: an Arrow array, or a list of Python's values where its types may be mixed."""


def as_text(value: Any) -> str | None:
    r"""
    >>> as_text([Decimal("1.10"), None, {"a": b"\0"}]), as_text(math.nan)
    ('[1.10, null, {"a": "0x00"}]', 'nan')
    """
    if isinstance(value, list | tuple | dict):
        return as_json(value)
    if isinstance(value, bytes | memoryview):
        return f"0x{value.hex()}"
    return None if value is None else str(value)


def as_json(value: Any) -> str:
    """Python's own writer has no decimals, and its NaN is not valid JSON."""
    if isinstance(value, dict):
        pairs = (f"{as_json(as_text(key))}: {as_json(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_json, value))}]"
    if is_finite(value):
        return str(value)
    return json.dumps(value if isinstance(value, bool) else as_text(value))


def is_finite(value: Any) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite()
    return type(value) is int or (type(value) is float and math.isfinite(value))


def exact_number(text: str) -> float | Decimal:
    """A float, unless that would change a digit.

    >>> exact_number("1.10"), exact_number("0.10000000000000001"), exact_number("1e400")
    (1.1, 0.1, Decimal('1E+400'))
    """
    if repr(number := float(text)) == text:
        return number
    exact = Decimal(text)
    return number if Decimal(f"{number:.{len(exact.as_tuple().digits) - 1}e}") == exact else exact


def identity(value: Any) -> Any:
    """Equal only for values that are the same: 1 and 1.0 are, but 1, "1" and True are not."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return list, *map(identity, value)
    if type(value) is datetime.date:  # A workbook gives midnight as a date.
        value = datetime.datetime.combine(value, datetime.time())
    return value if is_finite(value) else (isinstance(value, str), as_text(value))


def as_arrow(cells: Cells) -> Any:
    """A column of one type, which is text if Parquet has no other that holds every value."""
    if not isinstance(cells, list):
        return cells
    kinds = set(map(type, cells)) - {type(None)}
    kind = pa.timestamp("us") if kinds == {datetime.date, datetime.datetime} else None
    try:
        column = pa.chunked_array([pa.array(cells, kind)])
        if len(kinds) == 1 and kinds < {str, int, float, bool}:
            return column
        import pyarrow.parquet as pq

        pq.write_table(pa.table({"": column[:0]}), pa.MockOutputStream())
        # Arrow drops a time's zone, and adds keys to records, without a word.
        if all(identity(a) == identity(b) for a, b in zip(cells, column.to_pylist(), strict=True)):
            return column
    except ValueError, TypeError, OverflowError, pa.ArrowException:
        pass
    return pa.chunked_array([pa.array(map(as_text, cells), pa.string())])


def coded(text: Any) -> Any:
    """One array that holds each distinct value once, and each row's code in the fewest bytes."""
    text = pc.dictionary_encode(text)
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    n_values = len(text.dictionary)
    code = pa.int8() if n_values < 2**7 else pa.int16() if n_values < 2**15 else pa.int32()
    kind = pa.dictionary(code, pa.large_string())
    return text if text.type == kind else text.cast(kind)


def gather(batches: Iterable[Any]) -> dict[str, Any]:
    """The columns of some batches, each as one."""
    parts: dict[str, list[Any]] = {}
    for batch in batches:
        for name, x in zip(batch.schema.names, batch.columns, strict=True):
            parts.setdefault(name, []).append(coded(x) if is_text(x) else x)
    wide = pa.dictionary(pa.int32(), pa.large_string())
    return {
        name: coded(pa.chunked_array(x.cast(wide) for x in column))
        if is_text(column[0])
        else pa.chunked_array(column)
        for name, column in parts.items()
    }
