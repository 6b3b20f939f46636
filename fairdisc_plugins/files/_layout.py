"""Find the table among a file's first rows: below any title, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.cli._sources import Source, split_names
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import MAX_COLUMNS

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 30
_UNIT = re.compile(r"-+|[(\[]\D*[)\]]")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The place of the first row of data."""
    names: list[str]
    """One for each cell of a row; empty where the header gives none."""
    notes: list[str]


def find_layout(head: Rows, source: Source) -> Layout:
    """`head` is the first rows' cells, as trimmed text."""
    skipped = source.skip or 0
    widths = Counter(len(row) for row in head[skipped:] if any(row))
    if not widths:
        raise DataError(f"{source.name} is empty.")
    width = max(widths, key=lambda n_cells: (widths[n_cells], n_cells))
    check_width(width, source)
    top = _top_row(head, width) if source.skip is None else skipped
    has_header = source.header
    if has_header is None:
        has_header = not _is_data(head[top], head[top + 1 :])

    notes = []
    if source.skip is None and (titles := [row for row in head[:top] if any(row)]):
        first = quoted(" ".join(filter(None, titles[0])), 40)
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table, from {first}.")
    if source.names is not None:
        names = split_names([source.names])
        if len(names) != width:
            raise DataError(f"--names gives {len(names)} names, but rows have {width} cells.")
    elif has_header:
        names = list(head[top])
        while len(names) > width and not names[-1]:
            names.pop()
        if len(names) != width:
            raise DataError(
                f"The header of {source.name} has {counted(len(names), 'name')}, but most rows "
                f"have {counted(width, 'cell')}. Give --names, --delimiter or --skip."
            )
    else:
        names = [""] * width
        notes.append(
            f"{source.name} has no header, so its columns are column1 to column{width}. Name them "
            "with --names, or pass --header if the first row does hold names."
        )
    first_row = top + has_header
    if (
        has_header
        and len(head) > first_row + 1
        and _is_units(head[first_row], head[first_row + 1 :])
    ):
        notes.append("Skipped the row of units below the header.")
        first_row += 1
    return Layout(first_row, names, notes)


def check_width(n_columns: int, source: Source) -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(f"{source.name} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_distinct(names: Sequence[str], source: Source) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{source.name} has more than one column named {listing(repeated)}. Rename them, or "
            "give --names."
        )


def _top_row(head: Rows, width: int) -> int:
    """Titles and rows of group names leave cells empty, and a header names every used column."""
    used = {j for row in head if len(row) == width for j, cell in enumerate(row) if cell}
    rows = head[:_MOST_TITLE_ROWS]
    filled = [sum(map(bool, row)) for row in rows]
    for place, row in enumerate(rows):
        # Only the first name may be empty, as it is above a saved index.
        is_full = len(row) >= width and all(row[j] for j in used if j) and filled[place] > 0
        if is_full and not _is_data(row, head[place + 1 :]):
            return place
        if is_full:
            break
    for place, row in enumerate(rows):
        # A sparse row may be data with gaps, not a title.
        is_sparse_data = len(row) == width and (
            any(map(_is_number, row)) or _is_data(row, head[place + 1 :])
        )
        if filled[place] > len(used) / 2 or is_sparse_data:
            return place
    return next(place for place, row in enumerate(head) if any(row))


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether the row looks like those below it: numbers above numbers, and labels that recur."""
    if list(row) == [str(j) for j in range(len(row))]:
        return False
    n_like = n_unlike = n_numbers = 0
    columns = zip(*(other for other in below if len(other) == len(row)), strict=True)
    for cell, column in zip(row, columns, strict=False):
        values = [value for value in column if value]
        distinct = set(values)
        if not cell or not values:
            continue
        if cell in distinct:
            n_like += 1
        elif all(map(_is_number, distinct)):
            if not _is_number(cell):
                return False
            n_numbers += 1
        elif len(distinct) <= len(values) / 2:
            n_unlike += 1
    return n_like > n_unlike or (n_numbers > 0 and not n_unlike and _is_number(row[0]))


def _is_units(row: Sequence[str], below: Rows) -> bool:
    """Whether the row holds only dashes and bracketed words, which no other row does."""
    cells = set(filter(None, row))
    is_marked = bool(cells) and all(_UNIT.fullmatch(cell) for cell in cells)
    return is_marked and not any(cells.intersection(other) for other in below)


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True
