"""Write rows in the format that a file's name asks for, with every value as it was."""

import datetime
import io
import json
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins._utils.files import replacing
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.files._sheet import (
    Sheet,
    as_arrow,
    compression_of,
    extension,
    format_of,
)

_WRITABLE = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx")
_SHEET_ROWS, _CELL_LETTERS, _EXACT_DIGITS = 1_048_575, 32_767, 15


def check_writable(path: Path, n_rows: int = 0) -> None:
    is_binary = format_of(path) in ("parquet", "excel")
    if extension(path) not in _WRITABLE or (is_binary and compression_of(path)):
        raise DefinitionError(
            f"Cannot tell what to write from the name {quoted(path.name)}. End it in .csv, .tsv or "
            ".jsonl (with .gz if you like), .parquet or .xlsx."
        )
    if format_of(path) == "excel":
        import_extra("openpyxl", "excel")
        if n_rows > _SHEET_ROWS:
            raise DataError(f"A workbook holds {_SHEET_ROWS:,} rows, and there are {n_rows:,}.")


def cells_for(sheet: Sheet, path: Path) -> pd.DataFrame:
    """The cells to copy. Leaving CSV for a format with types, numbers become numbers."""
    if sheet.delimiter is None or format_of(path) == "text":
        return sheet.cells
    numbers = sheet.frame.select_dtypes("number").convert_dtypes()
    return sheet.cells.mask(sheet.cells == "").assign(**dict(numbers.items()))  # type: ignore[arg-type]


def write_frame(frame: pd.DataFrame, path: Path, like: Sheet | None = None) -> None:
    """Write it whole or not at all. A CSV file takes the separator and decimal mark of `like`."""
    check_writable(path, len(frame))
    with replacing(path) as draft:
        if format_of(path) == "parquet":
            columns = {name: as_arrow(frame[name], nested=True) for name in frame.columns}
            pq.write_table(pa.table(columns), draft)
        elif format_of(path) == "excel":
            _write_workbook(frame, draft)
        else:
            stream = pa.output_stream(draft, compression=compression_of(path))
            with io.TextIOWrapper(stream, "utf-8", newline="") as file:
                if format_of(path) == "json":
                    _write_json_lines(frame, file)
                else:
                    _write_text(frame, file, extension(path), like)


def formula_columns(frame: pd.DataFrame) -> list[str]:
    """The columns with a name or a value that a spreadsheet would run, if it opened them as CSV."""
    pattern = r"^[=@]|^[+-].*[A-Za-z].*[(!|]"
    return [
        name for name in frame.columns if re.match(pattern, name) or _matches(frame[name], pattern)
    ]


def _matches(cells: "pd.Series[Any]", pattern: str) -> bool:
    column = as_arrow(cells)
    is_text = column.type in (pa.string(), pa.large_string())
    return is_text and bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _rows(frame: pd.DataFrame) -> Any:
    """Python's own values, with None for missing."""
    columns = (frame[name].tolist() for name in frame.columns)
    return (
        [None if value is pd.NA or value is pd.NaT or value != value else value for value in row]
        for row in zip(*columns, strict=True)
    )


def _write_text(frame: pd.DataFrame, file: Any, suffix: str, like: Sheet | None) -> None:
    is_copy = like is not None and like.delimiter is not None
    delimiter = "\t" if suffix == ".tsv" else ";" if like and like.delimiter == ";" else ","
    # The writer quotes a carriage return only if lines end in one.
    has_return = any(_matches(frame[name], "\r") for name in frame.columns)
    frame.to_csv(
        file,
        sep=delimiter,
        index=False,
        decimal=like.decimal if like and is_copy else ".",
        lineterminator="\r\n" if has_return else "\n",
    )


def _write_json_lines(frame: pd.DataFrame, file: Any) -> None:
    for row in _rows(frame):
        values = (str(x) if isinstance(x, float) and math.isinf(x) else x for x in row)
        record = dict(zip(frame.columns, values, strict=True))
        file.write(json.dumps(record, default=str) + "\n")


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    openpyxl = import_extra("openpyxl", "excel")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cell(value: Any) -> Any:
        if value is None or _fits_a_cell(value):
            return value
        text = str(value)
        if len(text) > _CELL_LETTERS or openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.search(text):
            raise DataError(
                f"A workbook cannot hold the value {quoted(text, 30)}: it is too long or has "
                "control characters. Write .csv or .parquet."
            )
        made = openpyxl.cell.WriteOnlyCell(sheet, text)
        made.data_type = "s"  # Left alone, "=1+1" would be saved as a formula.
        return made

    try:
        sheet.append([cell(str(name)) for name in frame.columns])
        for row in _rows(frame):
            sheet.append([cell(value) for value in row])
    finally:
        # Saving is also what closes and removes the library's own temporary file.
        book.save(path)


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, int):
        return len(str(abs(value))) <= _EXACT_DIGITS
    if isinstance(value, datetime.date | datetime.time):
        return getattr(value, "tzinfo", None) is None
    return isinstance(value, float) and math.isfinite(value)
