"""Read CSV and TSV files as text."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fairdisc_plugins._utils.wording import counted
from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.files._layout import HEAD_ROWS, Layout, find_layout
from fairdisc_plugins.files._sheet import compression_of

_BLOCK_BYTES = 2**22


def open_text(source: Source) -> io.TextIOWrapper:
    try:
        is_utf8 = codecs.lookup(source.encoding).name == "utf-8"
        return io.TextIOWrapper(_bytes(source), "utf-8-sig" if is_utf8 else source.encoding)
    except LookupError:
        raise DefinitionError(f"--encoding {source.encoding} is not a text encoding.") from None


def read_text(source: Source, most_bytes: float) -> tuple[Iterator[list[Any]], Layout, str]:
    """The columns in parts of about `most_bytes`, where the table lies, and the separator."""
    with open_text(source) as file:
        lines = file.readlines(_BLOCK_BYTES)
    if "\0\0" in "".join(lines[:2]) or "".join(lines[:1]).count("\0") > 2:
        raise UnicodeError
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    delimiter = _delimiter(lines[source.skip or 0 :], source)
    reader = csv.reader(lines, delimiter=delimiter)
    head, ends = [], [0]
    for row in islice(reader, HEAD_ROWS + (source.skip or 0)):
        head.append(row)
        ends.append(reader.line_num)
    layout = find_layout([[cell.strip() for cell in row] for row in head], source)
    if not any(map(any, head[layout.first_row :])):
        raise DataError(f"{source.name} has no rows of data.")
    # A space may be part of the separator, as in "a, b".
    is_spaced = all(c.startswith(" ") for row in head[layout.first_row :] for c in row[1:] if c)

    def columns_of(batches: list[Any]) -> list[Any]:
        first, *others = pa.Table.from_batches(batches).columns
        return [first, *(pc.utf8_ltrim(c, " ") if is_spaced else c for c in others)]

    def parts() -> Iterator[list[Any]]:
        held, n_bytes, n_rows = [], 0, 0
        for batch in _batches(source, delimiter, ends[layout.first_row], len(layout.names)):
            if not len(batch):
                continue
            held.append(batch)
            n_bytes, n_rows = n_bytes + batch.nbytes, n_rows + len(batch)
            if (last := batch.columns[-1][-1].as_py()).endswith("\n") and delimiter in last:
                raise DataError(f"Data row {n_rows:,} opens a quote that is never closed.")
            if n_bytes > most_bytes:
                yield columns_of(held)
                held, n_bytes = [], 0
        if held:
            yield columns_of(held)
        if not n_rows:
            raise DataError(f"{source.name} has no rows of data.")

    return parts(), layout, delimiter


def _bytes(source: Source) -> Any:
    return pa.input_stream(source.path.open("rb"), compression=compression_of(source.path))


def _delimiter(lines: list[str], source: Source) -> str:
    if source.delimiter is not None:
        delimiter = {"tab": "\t", "\\t": "\t"}.get(source.delimiter, source.delimiter)
        if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
            raise DefinitionError("--delimiter must be one character, or 'tab'.")
        return delimiter

    def fit(delimiter: str) -> tuple[int, int]:
        """How many rows the separator splits alike, so that a title line cannot decide it."""
        rows = islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((n_rows, width) for width, n_rows in widths.items()), default=(0, 0))

    return max("\t;,|", key=fit)


def _batches(source: Source, delimiter: str, n_skipped: int, width: int) -> Iterator[Any]:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(j) for j in range(width)]
    try:
        with _bytes(source) as stream:
            yield from arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=n_skipped,
                    encoding=source.encoding,
                    block_size=_BLOCK_BYTES,
                    use_threads=False,  # Threads lose the line numbers.
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from None
        if not ragged:
            raise DataError(
                f"Cannot split {source.name} into rows; a quote may never be closed."
            ) from None
        raise DataError(
            f"Line {ragged[0].number:,} of {source.name} has "
            f"{counted(ragged[0].actual_columns, 'cell')}, but the table has {width}. Remove it if "
            f"it is not data; put quotes around a value that holds {delimiter!r}."
        ) from None
