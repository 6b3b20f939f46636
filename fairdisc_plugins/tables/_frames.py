"""Open an in-memory frame as a table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._memory import MemoryTable
from fairdisc_plugins.tables._table import check_distinct
from fairdisc_plugins.tables._values import ValueOptions, as_text, unwrap
from fairdisc_plugins.tables._weights import WeightType, summarise_weights

type Reader = "Callable[[], pd.Series[Any]]"


def frame_table(
    frame: Any,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    whole: WeightType | None = None,
) -> MemoryTable:
    """Wrap a pandas, Polars or Arrow frame, or a 2-D array. Nothing is copied or changed."""
    frame, options = unwrap(frame)
    series, n_rows, hidden = _readers(frame)
    readers = {name: partial(_read, name, read, options) for name, read in series.items()}
    if n_rows == 0:
        raise DataError("The data is empty: it has no rows.")
    table = MemoryTable(readers, n_rows, hidden=hidden)
    if weights is None:
        return table
    if isinstance(weights, str):
        [name] = table.resolve(weights)
        values, described, hidden = table.column(name).numbers, quoted(name), hidden | {name}
    else:
        values, described = _weight_array(weights, n_rows), "an array"
    summary = summarise_weights(values)
    reading = summary.reading(described, weight_type, whole)
    counts = Counts.of_weights(values * summary.scale(reading), reading == "frequency")
    table = MemoryTable(readers, n_rows, counts, hidden)
    return table if values.all() else table.take(np.flatnonzero(values))


def _read(name: str, read: Reader, options: ValueOptions) -> Column:
    series = read()
    if options.missing:
        is_number = series.dtype.kind in "iuf"
        found = series if is_number else series.astype(str).str.strip()
        series = series.mask(found.isin(options.missing_numbers if is_number else options.missing))
    if name in options.text:
        series = series.astype(object).map(as_text, na_action="ignore").astype(object)
    return Column(name, series, options, has_users_rows=True)


def _weight_array(weights: ArrayLike, n_rows: int) -> Floats:
    try:
        values = np.asarray(weights, dtype=np.float64)
    except TypeError, ValueError:
        raise DefinitionError("The weights must be a column name or an array of numbers.") from None
    if values.shape != (n_rows,):
        raise DataError(f"The weights have shape {values.shape}, but the data has {n_rows:,} rows.")
    return values


def _readers(frame: Any) -> tuple[dict[str, Reader], int, frozenset[str]]:
    """A reader for each column, the row count, and the names that are index levels."""
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        frame = pd.DataFrame(frame)
    if isinstance(frame, pd.DataFrame):
        return _pandas_readers(frame)
    wrapped = nw.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame):
        raise DefinitionError(f"The data must be a data frame; got {type(frame).__name__}.")
    readers: dict[str, Reader] = {x: partial(_as_pandas, wrapped[x]) for x in wrapped.columns}
    return readers, len(wrapped), frozenset()


def _as_pandas(series: nw.Series[Any]) -> pd.Series[Any]:
    """Whole numbers with nulls become doubles, unless that would merge large codes."""
    converted: pd.Series[Any] = series.to_pandas()
    if series.dtype.is_integer() and converted.dtype.kind == "f" and converted.abs().max() >= 2**53:
        return pd.Series(pd.arrays.ArrowExtensionArray(series.to_arrow()))
    return converted


def _pandas_readers(frame: pd.DataFrame) -> tuple[dict[str, Reader], int, frozenset[str]]:
    # Narwhals has no notion of an index, where AIF360 keeps the protected attributes.
    labels = frame.columns.tolist()
    names = list(map(str, labels))
    check_distinct(names)
    readers: dict[str, Reader] = {
        name: partial(_column, frame, position, label)
        for position, (name, label) in enumerate(zip(names, labels, strict=True))
    }
    levels = {
        str(name): partial(_index_level, frame, position)
        for position, name in enumerate(frame.index.names)
        if name is not None and str(name) not in readers
    }
    return readers | levels, len(frame), frozenset(levels)


def _column(frame: pd.DataFrame, position: int, label: Any) -> pd.Series[Any]:
    # A name is several times quicker to look up, but other labels can match more than one column.
    return frame[label] if isinstance(label, str) else frame.iloc[:, position]


def _index_level(frame: pd.DataFrame, position: int) -> pd.Series[Any]:
    return pd.Series(frame.index.get_level_values(position))
