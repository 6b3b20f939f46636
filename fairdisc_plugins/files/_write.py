"""Write rows in the format that a file's name asks for, with every value as it was."""

import datetime
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins._utils.files import replacing
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.files._cells import (
    Cells,
    as_arrow,
    as_json,
    as_text,
    exact_number,
    identity,
    is_finite,
)
from fairdisc_plugins.files._read import Sheet
from fairdisc_plugins.files._source import compression_of, extension, format_of
from fairdisc_plugins.tables import is_text

_WRITABLE = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx")
_SHEET_ROWS, _CELL_LETTERS, _ROWS_AT_ONCE = 1_048_575, 32_767, 10_000
# What XML would drop or refuse, and text that looks like a workbook's escape for it.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)|^\s(?=\s*$)")
_FORMULA = r"^[=@]|^[+-].*[A-Za-z].*[(!|]"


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


def cells_for(sheet: Sheet, path: Path) -> dict[str, Cells]:
    """The cells as the file will hold them. A value that it cannot hold is refused now."""
    check_writable(path, len(sheet.frame))
    columns = {}
    for name, cells in progress(sheet.cells.items(), "Checking values", len(sheet.cells)):
        if sheet.delimiter is not None and format_of(path) != "text":
            cells = _numbers_if_exact(cells, sheet.frame[name], sheet.decimal)
        columns[name] = _convert(name, cells, path)
    return columns


def write_frame(
    frame: pd.DataFrame, path: Path, beside: Mapping[str, Cells] = {}, like: Sheet | None = None
) -> None:
    """Write it whole or not at all, to the right of any columns from `cells_for`.

    A CSV file takes the separator and decimal mark of `like`.
    """
    check_writable(path, len(frame))
    columns, has_commas = dict(beside), like and like.delimiter and like.decimal == ","
    for name, series in frame.items():
        cells = _convert(
            str(name), series.astype(object).where(series.notna(), None).tolist(), path
        )
        if has_commas and format_of(path) == "text" and series.dtype.kind == "f":
            cells = pc.replace_substring(cells, ".", ",")
        columns[str(name)] = cells
    with replacing(path) as draft:
        if format_of(path) == "parquet":
            pq.write_table(pa.table(columns), draft)
        elif format_of(path) == "excel":
            _write_workbook(columns, draft)
        else:
            separator = ";" if like and like.delimiter == ";" else ","
            lines = _csv(columns, "\t" if extension(path) == ".tsv" else separator)
            with pa.output_stream(draft, compression=compression_of(path)) as file:
                for text in _json_lines(columns) if format_of(path) == "json" else lines:
                    file.write(text.encode())


def formula_columns(columns: Mapping[str, Cells]) -> list[str]:
    """The columns of CSV with a name or a value that a spreadsheet would run."""
    return [
        name
        for name, cells in columns.items()
        if re.match(_FORMULA, name) or pc.any(pc.match_substring_regex(cells, _FORMULA)).as_py()
    ]


def _numbers_if_exact(cells: Any, measured: pd.Series[Any], decimal: str) -> Any:
    """The text of a CSV column as numbers, unless that loses a unit, a digit or a distinction."""
    text = cells.cast(pa.string())
    if measured.dtype.kind not in "if":
        return text
    filled = pc.if_else(pc.equal(text, ""), None, text)
    if decimal == "," and pc.any(pc.match_substring(filled, ".")).as_py():
        return text
    plain = pc.replace_substring(filled, decimal, ".")
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numbers = plain.cast(kind)
            long = pc.unique(plain.filter(pc.match_substring_regex(plain, r"(?i).{16}|e")))
            is_exact = all(type(exact_number(x)) is float for x in long.to_pylist())
            if pc.count_distinct(numbers) == pc.count_distinct(plain) and is_exact:
                return numbers
    return text


def _convert(name: str, cells: Cells, path: Path) -> Cells:
    form, written = format_of(path), cells
    if form == "parquet" and not isinstance(cells, list):
        return cells
    if form == "text" and is_text(cells):
        return cells.cast(pa.string())
    values = cells if isinstance(cells, list) else _python_values(name, cells)
    if form == "parquet":
        written = as_arrow(values)
    elif form == "text":
        written = pa.array(map(as_text, values), pa.string())
    elif form == "json":
        written = pa.array(map(as_json, values), pa.string())
    else:
        written = list(map(_workbook_value, values))
        for row, value in enumerate(written, 1):
            if isinstance(value, str) and len(value) > _CELL_LETTERS:
                raise DataError(
                    f"In column {quoted(name)}, data row {row:,} is too long for a workbook, whose "
                    f"cells hold {_CELL_LETTERS:,} characters. Write .csv or .parquet."
                )
    if form == "excel" or is_text(written):
        _refuse_merging(name, values, written if form == "excel" else written.to_pylist(), path)
    return written


def _python_values(name: str, cells: Any) -> list[Any]:
    """Arrow spells what Python cannot hold: a time's nanoseconds, and years past 9999."""
    with suppress(OverflowError, ValueError):
        if "time64[ns]" not in str(cells.type):
            return list(cells.to_pylist())
    if pa.types.is_nested(cells.type) or pa.types.is_duration(cells.type):
        raise DataError(f"Only .parquet can hold the times in column {quoted(name)}.")
    return list(cells.cast(pa.string()).to_pylist())


def _refuse_merging(name: str, values: list[Any], written: list[Any], path: Path) -> None:
    first: dict[Any, int] = {}
    for row, cell in enumerate(written):
        earlier = first.setdefault((type(cell), cell), row)
        if values[earlier] is not values[row] and identity(values[earlier]) != identity(
            values[row]
        ):
            raise DataError(
                f"In column {quoted(name)}, data rows {earlier + 1:,} and {row + 1:,} differ, but "
                f"would be the same in {extension(path)}, as 1 and '1', or a blank and '', can be. "
                "Write another format, or give the column one type."
            )


def _workbook_value(value: Any) -> Any:
    """A cell holds a float, or a time to the millisecond from March 1900. All else is text."""
    if value is None or isinstance(value, bool):
        return value
    if is_finite(value):
        # A spreadsheet shows 15 digits, and would seem to change a longer code or amount.
        fits = type(value) is float or len(str(value).lstrip("-").replace(".", "")) <= 15
        fits = fits and (type(value) is float or "E" not in str(value))
    elif isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        micro, nano, early, long = (
            getattr(value, "microsecond", getattr(value, "microseconds", 0)) % 1000,
            getattr(value, "nanosecond", getattr(value, "nanoseconds", 0)),
            isinstance(value, datetime.date) and (value.year, value.month) < (1900, 3),
            abs(getattr(value, "days", 0)) > 1_000_000,
        )
        fits = not (micro or nano or early or long or getattr(value, "tzinfo", None))
    else:
        fits = False
    return value if fits else _escape(as_text(value) or "") or None


def _escape(text: str) -> str:
    return _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _parts(columns: Mapping[str, Cells]) -> Iterator[list[Cells]]:
    starts = range(0, max(map(len, columns.values()), default=0), _ROWS_AT_ONCE)
    for start in progress(starts, "Writing"):
        yield [cells[start : start + _ROWS_AT_ONCE] for cells in columns.values()]


def _csv(columns: Mapping[str, Cells], separator: str) -> Iterator[str]:
    """Empty text is quoted, which tells it from a missing value. No library's writer does both
    that and leave other cells bare."""

    def lines(part: list[Any]) -> str:
        cells = [
            pc.if_else(
                pc.match_substring_regex(text, f'^$|^ | $|[{separator}"\r\n]'),
                pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""),
                text,
            ).fill_null("" if len(part) > 1 else '""')  # Readers skip an empty line.
            for text in part
        ]
        return "\n".join(pc.binary_join_element_wise(*cells, separator).to_pylist()) + "\n"

    yield lines([pa.array([name]) for name in columns])
    yield from map(lines, _parts(columns))


def _json_lines(columns: Mapping[str, Cells]) -> Iterator[str]:
    keys = [f"{as_json(name)}: " for name in columns]
    for part in _parts(columns):
        rows = zip(*(cells.to_pylist() for cells in part), strict=True)
        yield "".join(
            f"{{{', '.join(map(str.__add__, keys, row, strict=True))}}}\n" for row in rows
        )


def _write_workbook(columns: Mapping[str, Cells], path: Path) -> None:
    openpyxl = import_extra("openpyxl", "excel")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cell(value: Any) -> Any:
        if not (isinstance(value, str) or is_finite(value)):
            return value
        # Left alone, "=1+1" would be saved as a formula, and a float would lose its last digit.
        made = openpyxl.cell.WriteOnlyCell(sheet, str(value))
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    sheet.append([cell(_escape(name)) for name in columns])
    for part in _parts(columns):
        for row in zip(*part, strict=True):
            sheet.append(list(map(cell, row)))
    book.save(path)
