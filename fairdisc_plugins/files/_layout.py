"""Find the table among a file's first rows: below any title, with or without a header.

DuckDB's sniffer takes a padded title for the header, and a header of years for data.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairdisc_plugins._utils.arguments import split_names
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files._source import Source
from fairdisc_plugins.tables import MAX_COLUMNS

HEAD_ROWS, _MOST_TITLE_ROWS = 200, 30
_UNIT = re.compile(r"-+|[(\[]\D*[)\]]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|[+-]?inf|nan", re.IGNORECASE)
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum):?\s*", re.IGNORECASE)

Rows = Sequence[Sequence[str]]


class Layout(NamedTuple):
    first_row: int
    names: list[str]
    unnamed: set[str]
    """The names that the header does not give. Such a column is dropped if it is empty."""
    notes: list[str]


def find_layout(rows: Iterable[Iterable[object]], source: Source) -> Layout:
    head = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
    widths = Counter(len(row) for row in head[source.skip :] if any(row))
    if not widths:
        raise DataError(f"{source.name} is empty.")
    width, notes = max(widths, key=lambda n_cells: (widths[n_cells], n_cells)), []
    top = _top_row(head, width) if source.skip is None else source.skip
    if source.skip is None and (n_titles := sum(map(any, head[:top]))):
        notes.append(f"Skipped {counted(n_titles, 'line')} above line {top + 1}, as a title.")
    first, *below = head[top:]
    has_header = not _is_data(first, below) if source.header is None else source.header
    given = split_names([source.names]) if source.names else first if has_header else [""] * width
    if len(given) < width or any(given[width:]):
        raise DataError(
            f"{'--names' if source.names else 'The header'} has {counted(len(given), 'name')}, but "
            f"most rows of {source.name} have {width} cells. Check --names, --delimiter and --skip."
        )
    if not has_header and not source.names:
        notes.append(
            f"{source.name} has no header, so its columns are column1 to column{width}. Name them "
            "with --names, or pass --header if the first row does hold names."
        )
    if has_units := has_header and len(below) > 1 and _is_units(below[0], below[1:]):
        notes.append("Skipped the row of units below the header.")
    names = [name or f"column{j + 1}" for j, name in enumerate(given[:width])]
    check_columns(names, source)
    return Layout(top + has_header + has_units, names, set(names) - set(given), notes)


def check_columns(names: Sequence[str], source: Source) -> None:
    if len(names) > MAX_COLUMNS:
        raise DataError(f"{source.name} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{source.name} has more than one column named {listing(repeated)}. Rename them, or "
            "give --names."
        )


def refuse_totals(columns: Iterable[Sequence[object]], source: Source) -> None:
    """`columns` are the last rows of the first few columns."""
    for *above, last in columns:
        if above and _TOTAL.fullmatch(str(last)) and last not in above:
            raise DataError(f"The last row of {source.name} is a row of totals. Remove it.")


def _top_row(head: Rows, width: int) -> int:
    """Titles and rows of group names leave cells empty, and a header names every used column."""
    used = {j for row in head if len(row) == width for j, cell in enumerate(row) if cell}
    rows = [(place, row) for place, row in enumerate(head) if any(row)][:_MOST_TITLE_ROWS]
    # Only the first name may be empty, as it is above a saved index.
    full = [j for j, row in rows if len(row) >= width and all(row[k] for k in used - {0})]
    if full and not _is_data(head[full[0]], head[full[0] + 1 :]):
        return full[0]
    for place, row in rows:
        # A sparse row may be data with gaps, not a title.
        if sum(map(bool, row)) > len(used) / 2 or (
            len(row) == width
            and (any(map(_NUMBER.fullmatch, row)) or _is_data(row, head[place + 1 :]))
        ):
            return place
    return rows[0][0]


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether the row looks like those below it: numbers above numbers, and labels that recur."""
    if list(row) == [str(j) for j in range(len(row))]:
        return False
    n_like = n_unlike = n_numbers = 0
    columns = zip(*(other for other in below if len(other) == len(row)), strict=True)
    for cell, column in zip(row, columns, strict=False):
        if not cell or not (values := list(filter(None, column))):
            continue
        if cell in values:
            n_like += 1
        elif all(map(_NUMBER.fullmatch, values)):
            if not _NUMBER.fullmatch(cell):
                return False
            n_numbers += 1
        elif len(set(values)) <= len(values) / 2:
            n_unlike += 1
    return n_like > n_unlike or bool(n_numbers and not n_unlike and _NUMBER.fullmatch(row[0]))


def _is_units(row: Sequence[str], below: Rows) -> bool:
    """Whether the row holds only dashes and bracketed words, which no other row does."""
    cells = set(filter(None, row))
    is_marked = bool(cells) and all(map(_UNIT.fullmatch, cells))
    return is_marked and not any(map(cells.intersection, below))
