"""Split a CSV or TSV file into cells of text, a few megabytes at a time."""

import codecs
import csv
import io
import time
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import counted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.files._cells import coded
from fairdisc_plugins.files._layout import HEAD_ROWS, find_layout, refuse_totals
from fairdisc_plugins.files._source import Source, compression_of
from fairdisc_plugins.tables import TextColumn, decimal_mark

_HEAD_BYTES, _BLOCK_BYTES, _MOST_BLOCK_BYTES = 2**22, 2**20, 2**25
_GROUPED = r"^\D{0,5}[1-9]\d{0,2}[.,]\d{3}\D{0,5}$"
_CODED = pa.dictionary(pa.int32(), pa.string())


def open_text(source: Source) -> io.TextIOWrapper:
    try:
        is_utf8 = codecs.lookup(source.encoding).name == "utf-8"
        return io.TextIOWrapper(_bytes(source), "utf-8-sig" if is_utf8 else source.encoding)
    except LookupError:
        raise DefinitionError(f"--encoding {source.encoding} is not a text encoding.") from None


class TextFile:
    def __init__(self, source: Source) -> None:
        with open_text(source) as file:
            lines = file.readlines(_HEAD_BYTES)
        if "\0\0" in "".join(lines[:2]) or "".join(lines[:1]).count("\0") > 2:
            raise UnicodeError
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
        self.source, self.delimiter = source, _delimiter(lines[source.skip :], source)
        reader = csv.reader(lines, delimiter=self.delimiter)
        head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS + (source.skip or 0))]
        self.layout = find_layout([row for row, _ in head], source)
        first = self.layout.first_row
        if not any(any(row) for row, _ in head[first:]):
            raise DataError(f"{source.name} has no rows of data.")
        self._n_lines_above = head[first - 1][1] if first else 0
        # Small blocks stay in the processor's cache, but each should hold many rows.
        self._block_bytes = min(max(_BLOCK_BYTES, 1000 * max(map(len, lines))), _MOST_BLOCK_BYTES)
        # A space may be part of the separator, as in "a, b".
        self._is_spaced = all(c[0] == " " for row, _ in head[first:] for c in row[1:] if c)
        self.empty = set(self.layout.unnamed)
        """The columns with no name, and no value in the batches so far."""
        self._may_group_digits = False

    def batches(self, wanted: Sequence[str]) -> Iterator[Any]:
        """The wanted columns of every row that is not empty, with each distinct cell held once."""
        names, n_rows, tail = self.layout.names, 0, deque[Any](maxlen=2)
        # The first columns show a row of totals, and the last a quote that is never closed.
        read = list(dict.fromkeys([*wanted, *names[:3], names[-1]]))
        for batch in progress(self._filled_rows(read, wanted), f"Reading {self.source.name}"):
            n_rows += len(batch)
            last = batch[names[-1]][-1].as_py() or ""
            if last.endswith("\n") and self.delimiter in last:
                raise DataError(f"Data row {n_rows:,} opens a quote that is never closed.")
            tail.append(batch.select(names[:3]))
            yield pa.record_batch({name: self._column(name, batch[name]) for name in wanted})
        if not n_rows:
            raise DataError(f"{self.source.name} has no rows of data.")
        ends = (
            [x for part in tail for x in part[name][-HEAD_ROWS:].to_pylist()] for name in names[:3]
        )
        refuse_totals(ends, self.source)

    def settled(self) -> Source:
        """The source with its decimal mark, if the batches held a number such as 1,234.

        Any column may settle it, so that it is the same whichever of them are wanted.
        """
        if self.source.decimal or not self._may_group_digits:
            return self.source
        names = self.layout.names
        marks = (
            decimal_mark(TextColumn.of(name, batch[name]) for name in names)
            for batch in self._parse(names, names)
        )
        return replace(self.source, decimal=next(filter(None, marks), None))

    def _column(self, name: str, cells: Any) -> Any:
        text = cells.dictionary
        if name in self.empty and pc.any(pc.match_substring_regex(text, r"\S")).as_py():
            self.empty.remove(name)
        if not self._may_group_digits:
            self._may_group_digits = bool(pc.any(pc.match_substring_regex(text, _GROUPED)).as_py())
        if self._is_spaced and name != self.layout.names[0]:
            return coded(pc.utf8_ltrim(text, " ")).take(cells.indices)
        return coded(cells)

    def _filled_rows(self, read: list[str], wanted: Sequence[str], start: int = 0) -> Iterator[Any]:
        for place, batch in enumerate(islice(self._parse(read, wanted), start, None)):
            empty = reduce(_still_empty, batch.columns, np.arange(len(batch)))
            if len(empty) and len(read) < len(self.layout.names):
                # Only the other columns can tell whether these rows are data.
                yield from self._filled_rows(self.layout.names, wanted, place)
                return
            if len(empty) < len(batch):
                yield batch.take(np.delete(np.arange(len(batch)), empty)) if len(empty) else batch

    def _parse(self, read: list[str], wanted: Sequence[str], threads: bool = True) -> Iterator[Any]:
        source, names, ragged = self.source, self.layout.names, []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self.delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        try:
            with _bytes(source) as stream:
                yield from arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        column_names=names,
                        skip_rows=self._n_lines_above,
                        encoding=source.encoding,
                        block_size=self._block_bytes,
                        use_threads=threads,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=True,
                        invalid_row_handler=on_ragged,
                    ),
                    arrow_csv.ConvertOptions(
                        include_columns=read,
                        column_types=dict.fromkeys(read, pa.string())
                        | dict.fromkeys(wanted, _CODED),
                        null_values=[""],
                        strings_can_be_null=True,
                        quoted_strings_can_be_null=False,
                    ),
                )
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise UnicodeError from None
            if ragged and threads:  # They lose the line's number, so it is found again without.
                deque(self._parse(read, wanted, threads=False), maxlen=0)
            if not ragged:
                raise DataError(
                    f"{source.name} has a quote that is never closed, or one very long row."
                ) from None
            raise DataError(
                f"Line {ragged[0].number:,} of {source.name} has "
                f"{counted(ragged[0].actual_columns, 'cell')}, but the table has {len(names)}. "
                "Remove it if it is not data; put quotes around a value that holds "
                f"{self.delimiter!r}."
            ) from None
        finally:
            # One of Arrow's threads may let go of it last, and aborts a Python that is exiting.
            held, deadline = weakref.ref(on_ragged), time.monotonic() + 1
            del on_ragged
            while held() and time.monotonic() < deadline:
                time.sleep(0.001)


def _still_empty(rows: Any, column: Any) -> Any:
    if not len(rows):
        return rows
    is_coded = column.type == _CODED
    text = column.dictionary if is_coded else column
    is_blank = pc.or_(pc.utf8_is_space(text), pc.equal(text, ""))
    is_blank = is_blank.take(column.indices) if is_coded else is_blank
    return rows[is_blank.fill_null(True).to_numpy(zero_copy_only=False)[rows]]


def _bytes(source: Source) -> Any:
    return pa.input_stream(source.path, compression=compression_of(source.path))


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
