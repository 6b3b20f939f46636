"""Read a source of any format, and type its values by the rule in `tables`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairdisc_plugins._utils.arguments import split_names
from fairdisc_plugins._utils.twins import twin_notes
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files import _formats, _large
from fairdisc_plugins.files._cells import Cells, as_arrow, coded, gather
from fairdisc_plugins.files._source import Source, extension
from fairdisc_plugins.files._text import TextFile
from fairdisc_plugins.tables import (
    TextData,
    ValueOptions,
    column_names,
    is_text,
    read_columns,
    resolve_name,
)

_OTHER_FORMATS = {
    **dict.fromkeys([".db", ".sqlite", ".sqlite3"], "Give sqlite:///PATH and --table."),
    ".duckdb": "Give duckdb:///PATH and --table.",
    **dict.fromkeys([".zip", ".xz", ".7z", ".tar"], "Unpack it first."),
}
_MOST_COMPARED_LABELS, _MOST_NOTES = 500, 8


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pd.DataFrame
    """The values as they are measured: numbers and dates as such, and labels trimmed."""
    cells: Mapping[str, Cells]
    """The same rows as they are stored, to be written again."""
    notes: list[str]
    decimal: str
    delimiter: str | None = None
    """Set if the cells are the text of a CSV file."""


def read(source: Source, columns: Iterable[str] | None = None) -> Sheet:
    """Every row, in memory. Only `columns` need be among them."""
    with _reading(source):
        if source.format == "text":
            file = TextFile(source)
            return _text_sheet(file, file.batches(_wanted(source, columns, file.layout.names)))
        if source.format == "parquet" and columns is not None:
            wanted = _wanted(source, columns, _formats.open_parquet(source).schema.names)
            return _sheet(source, _formats.parquet_columns(source, wanted), [])
        return _sheet(source, *_formats.READERS[source.format](source))


def open_data(source: Source, columns: Iterable[str] | None = None) -> tuple[Any, list[str]]:
    """What a measure takes, and the reader's notes. Only `columns` need be in it."""
    data: Any
    is_narrow = columns is not None
    with _reading(source):
        if source.format == "database":
            data = _formats.open_database(source)
            if source.has_value_options:
                data = TextData(data, _options(source, column_names(data)))
            return data, []
        if source.format == "parquet":
            dataset = _formats.open_parquet(source)
            wanted = _wanted(source, columns, dataset.schema.names)
            if dataset.count_rows() > min(_large.MOST_ROWS, _large.MOST_CELLS / len(wanted)):
                data = _large.scan(dataset.files, source, wanted)
                return TextData(data, _options(source, wanted)), []
            sheet = _sheet(source, _formats.parquet_columns(source, wanted), [], is_narrow)
        elif source.format == "text":
            file = TextFile(source)
            wanted = _wanted(source, columns, file.layout.names)
            first, is_whole = _large.take(batches := file.batches(wanted))
            if not is_whole or sum(map(len, first)) > _large.MOST_ROWS:
                data = _large.load(first, batches, file)
                return TextData(data, _options(file.settled(), wanted)), file.layout.notes
            sheet = _text_sheet(file, first, is_narrow)
        else:
            sheet = read(source)
    pa.default_memory_pool().release_unused()
    return sheet.frame, sheet.notes


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    if not source.is_database:
        path = source.path
        if not path.exists():
            raise DataError(f"The file {source.location} does not exist.")
        if not (path.is_file() or path.is_dir()):
            raise DataError(f"{source.name} is a pipe or a device. Save the data to a file first.")
        if advice := _OTHER_FORMATS.get(extension(path)):
            raise DataError(f"Cannot read {source.name} as a table. {advice}")
        if path.is_file() and not path.stat().st_size:
            raise DataError(f"{source.name} is empty.")
    try:
        yield
    except UnicodeError:
        raise DataError(
            f"{source.name} is not {source.encoding} text. Name its encoding, such as --encoding "
            "cp1252 or --encoding utf-16; or give it the extension of its format."
        ) from None
    except OSError as error:
        raise DataError(f"Cannot read {source.name}: {error}") from None
    except pa.ArrowInvalid, pa.ArrowTypeError:
        # Arrow's own message may quote a value.
        raise DataError(
            f"Cannot read {source.name}: it is damaged, is not in the format that its name says, "
            "or has parts whose types do not agree."
        ) from None


def _wanted(source: Source, columns: Iterable[str] | None, names: Sequence[str]) -> list[str]:
    """Every column if one is not found, so that a measure's error can offer the nearest name."""
    names = [name for name in names if not name.startswith("__index_level_")]
    with suppress(DataError):
        asked = {resolve_name(name, names) for name in columns or ()}
        if asked:
            asked.update(_options(source, names).text)
            return [name for name in names if name in asked]
    return names


def _options(source: Source, names: Sequence[str]) -> ValueOptions:
    return ValueOptions(
        decimal=source.decimal,
        date_format=source.date_format,
        missing=tuple(value.strip() for value in source.na or ()),
        text=tuple(resolve_name(name, names) for name in split_names(source.text, names)),
        all_text=source.format not in ("parquet", "database"),
    )


def _text_sheet(file: TextFile, batches: Iterable[Any], is_narrow: bool = False) -> Sheet:
    cells = {name: x for name, x in gather(batches).items() if name not in file.empty}
    sheet = _sheet(file.settled(), cells, file.layout.notes, is_narrow)
    return replace(sheet, delimiter=file.delimiter)


def _sheet(
    source: Source, cells: Mapping[str, Cells], notes: list[str], is_narrow: bool = False
) -> Sheet:
    """Each distinct text is typed once. A narrow frame holds its labels as categories."""
    if not any(map(len, cells.values())):
        raise DataError(f"{source.name} has no rows of data.")
    names = _wanted(source, None, list(cells))
    columns, options = {name: as_arrow(cells[name]) for name in names}, _options(source, names)
    columns, decimal = {name: coded(x) if is_text(x) else x for name, x in columns.items()}, "."
    if options.all_text or source.has_value_options:
        columns, decimal = read_columns(columns, options)
    for name in (name for name in names if is_text(columns[name])):
        labels = coded(columns[name])
        if len(labels.dictionary) <= _MOST_COMPARED_LABELS:
            rows = pc.value_counts(labels.drop_null())
            notes = notes + twin_notes(name, *(field.to_pylist() for field in rows.flatten()))
        columns[name] = labels if is_narrow else labels.dictionary_decode()
    frame = pd.DataFrame({name: _series(columns.pop(name)) for name in names}, copy=False)
    frame.attrs = {"text_columns": options.text} if options.text else {}
    return Sheet(frame, cells, notes[:_MOST_NOTES], decimal)


def _series(column: Any) -> Any:
    try:
        return column.to_pandas(date_as_object=False)
    except ValueError, OverflowError:  # pandas has no type of its own for these values.
        return column.to_pandas(types_mapper=pd.ArrowDtype)
