"""Count few-valued columns with one filtered sum for each value, in place of a GROUP BY of each.

On PostgreSQL and MySQL that takes a third of the time of any grouping.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.tables._engines import Sql
from fairdisc_plugins.tables._remote._rows import FIRST_ROWS, EngineRows, sums_in
from fairdisc_plugins.tables._remote._tally import (
    COLUMNS_AT_ONCE,
    Edges,
    Keys,
    Request,
    Tally,
    fetch_each,
    in_batches,
    key_columns,
    keyed,
    read_tally,
)

MOST_LISTED = 32
"""Past this many values, a GROUP BY is quicker."""
_MOST_GROUPS = 2000
_VALUES_AT_ONCE = 500
"""Each takes up to three sums, and PostgreSQL returns at most 1,664 columns."""


class _Listed(NamedTuple):
    name: str
    edges: Edges
    values: pa.Array
    """What a GROUP BY would give as the column's keys. The last is null, for missing."""


def tally_listed(rows: EngineRows, by: Keys, wanted: Keys) -> list[Tally]:
    """Each wanted column within the groups of `by`, on an engine where this way is quicker.

    Values are listed from the first rows, and a column that proves to have others is left out.
    """
    if not rows.dialect.counts_by_filter:
        return []
    listed = [
        _Listed(name, edges, pa.array([*range(len(edges) + 1), None]))
        for name, edges in wanted.items()
        if edges is not None
    ]
    listed += _first_values(rows, [name for name, edges in wanted.items() if edges is None])
    few = [column for column in listed if len(column.values) <= MOST_LISTED + 1]
    scans = in_batches(few, lambda column: len(column.values), _VALUES_AT_ONCE)
    return [found for scan in progress(scans, "Counting") for found in _scan(rows, by, scan)]


def _first_values(rows: EngineRows, columns: Sequence[str]) -> Iterator[_Listed]:
    unweighted = replace(rows, weights=None, weight_type="frequency", clusters=None)
    for names in in_batches(columns, lambda _: 1, COLUMNS_AT_ONCE):
        requests = [Request({name: None}, MOST_LISTED + 2) for name in names]
        found = fetch_each(unweighted, requests, FIRST_ROWS)
        for name, (cells, [slot]) in zip(names, found, strict=True):
            present = [x for x in cells[slot].to_pylist() if x is not None and x == x]
            yield _Listed(name, None, pa.array([*present, None]))


def _scan(rows: EngineRows, by: Keys, columns: Sequence[_Listed]) -> Iterator[Tally]:
    inputs = {
        f"x{j}": rows.value(column.name) if column.edges is None else rows.number(column.name)
        for j, column in enumerate(columns)
    }
    source = keyed(rows, by, **inputs).subquery()
    groups, overall = key_columns(source, by), rows.totals(source)
    sums = [
        total
        for label, column in zip(inputs, columns, strict=True)
        for k, condition in enumerate(_conditions(rows, column, source.c[label]))
        for total in rows.totals(source, tag=f"{label}_{k}", only=condition)
    ]
    grouped = sa.select(*groups, *overall, *sums).group_by(*groups)
    found = rows.engine.fetch(grouped.limit(_MOST_GROUPS + 1))
    if not 0 < len(found) <= _MOST_GROUPS:
        return
    for label, column in zip(inputs, columns, strict=True):
        tags = [f"{label}_{k}" for k in range(len(column.values))]
        totals = {
            total.name: np.concatenate([sums_in(found, total.name + tag) for tag in tags])
            for total in overall
        }
        if totals["n"].sum() != sums_in(found, "n").sum():
            continue
        value, group = np.divmod(np.arange(len(totals["n"])), len(found))
        keys = {key.name: found[key.name].take(group) for key in groups}
        cells = pa.table({**keys, f"k{len(by)}": column.values.take(value), **totals})
        yield read_tally(rows, {**by, column.name: column.edges}, cells.filter(totals["n"] > 0))


def _conditions(rows: EngineRows, column: _Listed, value: Sql) -> list[Sql]:
    """One for each of the column's values. No row meets two."""
    name, dialect = column.name, rows.dialect
    known = dialect.without_nan(value) if rows.storage(name) == "float" else value
    if column.edges is None:
        listed = column.values.to_pylist()[:-1]
        return [*(value == rows.literal(name, x) for x in listed), known.is_(None)]
    if not column.edges:
        return [known.is_not(None), known.is_(None)]
    edges = list(map(dialect.number, column.edges))
    inner = ((value > low) & (value <= high) for low, high in pairwise(edges))
    return [value <= edges[0], *inner, known > edges[-1], known.is_(None)]
