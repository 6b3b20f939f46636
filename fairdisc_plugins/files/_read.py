"""Read a source of any format."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as arrow_dataset

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins._utils.twins import twin_notes
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files._databases import read_database
from fairdisc_plugins.files._layout import (
    HEAD_ROWS,
    Layout,
    check_distinct,
    check_width,
    find_layout,
)
from fairdisc_plugins.files._sheet import Sheet, as_arrow, extension, format_of
from fairdisc_plugins.files._text import open_text, read_text
from fairdisc_plugins.files._values import read_values

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_OTHER_FORMATS = {
    **dict.fromkeys([".db", ".sqlite", ".sqlite3"], "Give sqlite:///PATH and --table."),
    ".duckdb": "Give duckdb:///PATH and --table.",
    **dict.fromkeys([".zip", ".xz", ".7z", ".tar"], "Unpack it first."),
}
_FEWEST_SHEET_ROWS = 20
_MOST_COMPARED_LABELS, _MOST_NOTES = 500, 8


def read(source: Source) -> Sheet:
    sheet = read_database(source) if source.is_database else _read_file(source)
    if sheet.frame.empty:
        raise DataError(f"{source.name} has no rows of data.")
    for name in sheet.frame.select_dtypes(["object", "string"]).columns:
        labels = pc.unique(as_arrow(sheet.frame[name])).drop_null()
        if len(labels) <= _MOST_COMPARED_LABELS and len(sheet.notes) < _MOST_NOTES:
            sheet.notes.extend(twin_notes(name, labels.to_pylist()))
    return sheet


def _read_file(source: Source) -> Sheet:
    path = source.path
    if not path.exists():
        raise DataError(f"The file {path} does not exist.")
    if not (path.is_file() or path.is_dir()):
        raise DataError(f"{path} is a pipe or a device. Save the data to a file first.")
    if advice := _OTHER_FORMATS.get(extension(path)):
        raise DataError(f"Cannot read {source.name} as a table. {advice}")
    if path.is_file() and not path.stat().st_size:
        raise DataError(f"{source.name} is empty.")
    readers = {"text": _text, "parquet": _parquet, "json": _json, "excel": _excel}
    with reading_errors(source):
        return readers[format_of(path)](source)


@contextmanager
def reading_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise DataError(
            f"{source.name} is not {source.encoding} text. Name its encoding, such as --encoding "
            "cp1252 or --encoding utf-16; or give it the extension of its format."
        ) from None
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {source.name}: {error}") from None


def text_parts(source: Source, most_bytes: float) -> Iterator[Sheet]:
    parts, layout, delimiter = read_text(source, most_bytes)
    for columns in parts:
        cells = pa.table(columns, names=list(map(str, range(len(columns)))))
        yield _from_grid(cells.to_pandas(types_mapper=pd.ArrowDtype), layout, source, delimiter)


def _text(source: Source) -> Sheet:
    [sheet] = text_parts(source, np.inf)
    return sheet


def _excel(source: Source) -> Sheet:
    calamine = import_extra("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_path(source.path) as book:
            name, notes = _choose_sheet(book, source)
            rows = _open_sheet(book, name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise DataError(f"Cannot read {source.name} as a workbook: {error}") from None
    # A workbook holds every number as a float.
    rows = [[int(x) if type(x) is float and x.is_integer() else x for x in row] for row in rows]
    head = [[str(cell).strip() for cell in row] for row in rows[: HEAD_ROWS + (source.skip or 0)]]
    layout = find_layout(head, source)
    layout.notes.extend(notes)
    cells = pd.DataFrame(rows[layout.first_row :], columns=range(len(head[0])), dtype=object)
    return _from_grid(cells.where(cells != "", None), layout, source)


def _open_sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _choose_sheet(book: Any, source: Source) -> tuple[str, list[str]]:
    names = book.sheet_names
    if source.sheet is not None:
        found = [name for name in names if name.casefold() == source.sheet.casefold()]
        if not found:
            raise DataError(f"There is no sheet {quoted(source.sheet)}, only {listing(names, 12)}.")
        return found[0], []
    if len(names) == 1:
        return names[0], []
    sheets = (_open_sheet(book, name) for name in names)
    shapes = {sheet.name: (sheet.height, sheet.width) for sheet in sheets if sheet.height}
    tables = [name for name, (n, width) in shapes.items() if n >= _FEWEST_SHEET_ROWS and width > 1]
    if len(tables := tables or list(shapes)) != 1:
        raise DataError(f"{source.name} has the sheets {listing(names, 12)}. Choose with --sheet.")
    return tables[0], [f"Read the sheet {quoted(tables[0])}; choose another with --sheet."]


def _json(source: Source) -> Sheet:
    records: list[Any] = []
    with open_text(source) as file:
        text = file.read()
    is_array = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else text.split("\n")):
        try:
            records += json.loads(line) if is_array else [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(
                f"Line {number + error.lineno:,} of {source.name} is not valid JSON: {error.msg}. "
                "Each line must hold one whole object."
            ) from None
    if not all(isinstance(record, dict) for record in records):
        raise DataError(f"{source.name} must hold one JSON object for each row.")
    check_width(len(set().union(*records)), source)
    cells = pd.DataFrame(records, dtype=object)
    cells = cells.where(cells.notna(), None).rename(columns=str.strip)
    check_distinct(list(cells.columns), source)
    frame, decimal = read_values({name: as_arrow(cells[name]) for name in cells.columns}, source)
    return Sheet(frame, cells, decimal=decimal)


def open_parquet(source: Source) -> Any:
    dataset = arrow_dataset.dataset(source.path, format="parquet", partitioning="hive")
    if not dataset.files:
        raise DataError(f"The folder {source.path} holds no Parquet files.")
    check_width(len(dataset.schema), source)
    check_distinct(dataset.schema.names, source)
    # Left alone, Arrow takes the first file's columns and drops any that only others have.
    schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
    return dataset.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))


def _parquet(source: Source) -> Sheet:
    table = open_parquet(source).to_table()
    cells = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    measured = [name for name in table.column_names if not name.startswith("__index_level_")]
    columns = {name: table[name] for name in measured}
    return Sheet(read_values(columns, source, is_typed=True)[0], cells)


def _from_grid(
    cells: pd.DataFrame, layout: Layout, source: Source, delimiter: str | None = None
) -> Sheet:
    """Name the columns, and drop the empty rows and columns around a table."""
    columns = [as_arrow(cells.iloc[:, j]) for j in range(cells.shape[1])]
    kept = [j for j, name in enumerate(layout.names) if name or _filled(columns[j]).any()]
    names = [layout.names[j] or f"column{j + 1}" for j in kept]
    check_distinct(names, source)
    cells, columns = cells.iloc[:, kept].set_axis(names, axis=1), [columns[j] for j in kept]

    def still_empty(rows: Any, column: Any) -> Any:
        return rows[~_filled(column.take(rows))] if len(rows) else rows

    if len(empty := reduce(still_empty, columns, np.arange(len(cells)))):
        rows = np.delete(np.arange(len(cells)), empty)
        cells, columns = cells.iloc[rows], [column.take(rows) for column in columns]
    if len(cells) > 1:
        _refuse_totals(cells, source)
    frame, decimal = read_values(dict(zip(names, columns, strict=True)), source)
    return Sheet(frame, cells.reset_index(drop=True), layout.notes, delimiter, decimal)


def _refuse_totals(cells: pd.DataFrame, source: Source) -> None:
    for name, cell in cells.iloc[-1, :3].items():
        if _TOTAL.fullmatch(str(cell).strip()) and (cells[name] == cell).sum() == 1:
            raise DataError(
                f"The last row of {source.name} is marked {quoted(cell)}, so it is not data. "
                "Remove the row of totals."
            )


def _filled(column: Any) -> Any:
    if pa.types.is_string(column.type):
        return pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False).to_numpy()
    return column.is_valid().to_numpy()
