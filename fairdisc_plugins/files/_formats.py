"""The cells of the formats that have types: Parquet, JSON, workbooks and databases."""

import datetime
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files._cells import Cells, exact_number, gather
from fairdisc_plugins.files._large import quote_name
from fairdisc_plugins.files._layout import HEAD_ROWS, check_columns, find_layout, refuse_totals
from fairdisc_plugins.files._source import Source
from fairdisc_plugins.files._text import open_text
from fairdisc_plugins.tables import SqlSource, is_text, load_rows

CellsAndNotes = tuple[dict[str, Cells], list[str]]
_FEWEST_SHEET_ROWS = 20
# Drivers cut nanoseconds off, make a month 30 days, and make infinity the year 9999.
_CHANGED_BY_DRIVERS = {
    (datetime.date, datetime.time, datetime.timedelta): "[.][0-9]{7}|mon|year|infinity",
    (list, dict): ":[0-9]{2}[.][0-9]{7}",
}


def open_database(source: Source) -> SqlSource:
    schema, _, table = (source.table or "").rpartition(".")
    return SqlSource(source.url, table=table or None, schema=schema or None, query=source.query)


def open_parquet(source: Source, coded: Sequence[str] = ()) -> Any:
    """`coded` are columns of text to read with each distinct value held once."""
    import pyarrow.dataset as arrow_dataset

    # In nanoseconds, Spark's 9999-12-31 would wrap around.
    form = arrow_dataset.ParquetFileFormat(
        dictionary_columns=coded, coerce_int96_timestamp_unit="us"
    )
    dataset = arrow_dataset.dataset(source.path, format=form, partitioning="hive")
    if not dataset.files:
        raise DataError(f"The folder {source.location} holds no Parquet files.")
    check_columns(dataset.schema.names, source)
    # Left alone, Arrow takes the first file's columns and drops any that only others have.
    schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    # It would also read the partition zip=007 as 7.
    paths = (file.removeprefix(source.path.as_posix()) for file in dataset.files)
    codes = {x for path in paths for x in re.findall(r"/([^/]+)=0\d[^/]*(?=/)", path)}
    schema = pa.schema(x.with_type(pa.string()) if x.name in codes else x for x in schema)
    found = arrow_dataset.HivePartitioning.discover(schema=schema) if codes else "hive"
    return arrow_dataset.dataset(source.path, schema, form, partitioning=found)


def parquet_columns(source: Source, wanted: Sequence[str]) -> dict[str, Cells]:
    """To measure, not to write again: their text comes as codes."""
    schema = open_parquet(source).schema
    dataset = open_parquet(source, [name for name in wanted if is_text(schema.field(name))])
    return gather(dataset.to_batches(wanted, batch_readahead=2, fragment_readahead=1))


def _parquet(source: Source) -> CellsAndNotes:
    table = open_parquet(source).to_table()
    return dict(zip(table.column_names, table.columns, strict=True)), []


def _database(source: Source) -> CellsAndNotes:
    """A column with a time that the driver would change is fetched again, as text."""
    data = open_database(source)
    rows = load_rows(data)
    check_columns(list(rows.columns), source)
    tests = {
        name: f"bool_or(CAST({quote_name(name)} AS TEXT) ~ '.*({pattern}).*') AS {quote_name(name)}"
        for name in rows.columns
        for kinds, pattern in _CHANGED_BY_DRIVERS.items()
        if isinstance(next(iter(rows[name].dropna()), None), kinds)
    }
    changed = []
    if tests and source.url.get_backend_name() in ("duckdb", "postgres", "postgresql"):
        table = ".".join(quote_name(str(part)) for part in (data.schema, data.table) if part)
        table = table or f"({str(data.query).strip().rstrip(';')}\n) AS fairdisc_rows"

        def select(columns: Iterable[str]) -> Any:
            return load_rows(
                SqlSource(source.url, query=f"SELECT {', '.join(columns)} FROM {table}")
            )

        if changed := [name for name, [found] in select(tests.values()).items() if found]:
            names = ((name in changed, quote_name(name)) for name in rows.columns)
            rows = select(f"CAST({x} AS TEXT) AS {x}" if as_text else x for as_text, x in names)
    cells: dict[str, Cells] = {name: rows[name].tolist() for name in rows.columns}
    for name in changed:
        with suppress(pa.ArrowInvalid):
            cells[name] = pa.chunked_array([cells[name]], pa.string()).cast(pa.timestamp("ns"))
    return cells, []


def _json(source: Source) -> CellsAndNotes:
    def record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(values := dict(pairs)) < len(pairs):
            raise DataError(f"An object in {source.name} has more than one value for a key.")
        return values

    decode = json.JSONDecoder(parse_float=exact_number, object_pairs_hook=record).decode
    with open_text(source) as file:
        text = file.read()
    is_array = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, line in enumerate([text] if is_array else text.split("\n")):
        try:
            records += decode(line) if is_array else [decode(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(
                f"Line {number + error.lineno:,} of {source.name} is not valid JSON: {error.msg}. "
                "Each line must hold one whole object."
            ) from None
    if not all(isinstance(row, dict) for row in records):
        raise DataError(f"{source.name} must hold one JSON object for each row.")
    keys = dict.fromkeys(key for row in records for key in row)
    check_columns([key.strip() for key in keys], source)
    return {key.strip(): [row.get(key) for row in records] for key in keys}, []


def _excel(source: Source) -> CellsAndNotes:
    calamine = import_extra("python_calamine", "excel")

    def value(cell: Any) -> Any:
        if type(cell) is float:  # A workbook holds every number as a float.
            return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
        return cell.value if isinstance(cell, calamine.CellError) else cell

    try:
        with calamine.CalamineWorkbook.from_path(source.path) as book:
            sheet, notes = _choose_sheet(book, source)
            grid = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except calamine.CalamineError as error:
        raise DataError(f"Cannot read {source.name} as a workbook: {error}") from None
    grid = [list(map(value, row)) for row in grid]
    layout = find_layout(grid[: HEAD_ROWS + (source.skip or 0)], source)
    rows = filter(_is_filled, grid[layout.first_row :])
    columns = zip(layout.names, map(list, zip(*rows, strict=True)), strict=False)
    cells = {name: x for name, x in columns if name not in layout.unnamed or _is_filled(x)}
    refuse_totals(list(cells.values())[:3], source)
    return cells, notes + layout.notes


def _is_filled(cells: list[Any]) -> bool:
    return any(cell is not None and str(cell).strip() for cell in cells)


def _choose_sheet(book: Any, source: Source) -> tuple[Any, list[str]]:
    names = book.sheet_names
    asked = [x for x in names if source.sheet is None or x.casefold() == source.sheet.casefold()]
    if not asked:
        raise DataError(f"There is no sheet {quoted(source.sheet)}, only {listing(names, 12)}.")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in asked]
    if len(sheets) == 1:
        return sheets[0], []
    tables = [x for x in sheets if x.height >= _FEWEST_SHEET_ROWS and x.width > 1]
    if len(tables := tables or [x for x in sheets if x.height]) != 1:
        raise DataError(f"{source.name} has the sheets {listing(names, 12)}. Choose with --sheet.")
    return tables[0], [f"Read the sheet {quoted(tables[0].name)}; choose another with --sheet."]


READERS: dict[str, Callable[[Source], CellsAndNotes]] = {
    "parquet": _parquet,
    "database": _database,
    "json": _json,
    "excel": _excel,
}
