"""A seeded, bounded sample that does not depend on the order or the partitions of the rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._engines import DRAWS, Sql, whole
from fairdisc_plugins.tables._memory import MemoryTable, fair_quotas
from fairdisc_plugins.tables._remote._rows import EngineRows, floats
from fairdisc_plugins.tables._remote._tally import key_columns, keyed

CHANGED = "The data changed while it was being read."


def all_rows(rows: EngineRows, columns: Sequence[str], most: int) -> MemoryTable:
    """Every row of a table that was found to have at most `most`."""
    found = _fetch(rows, keyed(rows, dict.fromkeys(columns), **_ids(rows)), most + 1)
    if not 0 < len(found) <= most:
        raise DataError(CHANGED)
    return _as_table(rows, columns, found, is_part=False)


def draw_sample(
    rows: EngineRows, columns: Sequence[str], size: int, seed: int, group: Sql, sizes: Ints
) -> MemoryTable:
    """About `size` rows. `group` is each row's place in `sizes`.

    Rows are picked by a hash of their values, so copies of a row are all in or all out. If copies
    are common enough to skew the sample, the engine counts them first, which costs more, and
    picks each distinct row with a chance in proportion to its count.
    """
    rates = fair_quotas(sizes, size) / sizes
    keys = dict.fromkeys(columns)
    source = keyed(rows, keys, part=group, **_ids(rows)).subquery()
    values = [*key_columns(source, keys), *(c for c in source.c if c.name in ("w", "cluster"))]

    def grouped(table: sa.Subquery) -> sa.Select[Any]:
        by = [table.c[column.name] for column in source.c]
        return sa.select(*by, rows.dialect.count().label("n")).group_by(*by)

    def picked(table: sa.Subquery, copies: Sql) -> sa.Select[Any]:
        draw = rows.dialect.draw([table.c[value.name] for value in values], seed)
        drawn = sa.select(table, draw.label("draw"), copies.label("copies")).subquery()
        bounds = [(whole(j), rows.dialect.number(np.ceil(x * DRAWS))) for j, x in enumerate(rates)]
        bound = sa.case(*bounds, value=drawn.c.part) if len(bounds) > 1 else bounds[0][1]
        return sa.select(drawn).where(drawn.c.draw < bound * drawn.c.copies)

    def fetch(statement: sa.Select[Any]) -> tuple[pa.Table, Ints, Floats]:
        found = _fetch(rows, statement, most := 2 * size + 10 * len(sizes) + 100)
        if len(found) == most:
            raise DataError(CHANGED)
        found = found.sort_by(
            [(value.name, "ascending") for value in values if _sorts(found, value)]
        )
        return found, floats(found["part"]).astype(np.intp), floats(found["n"])

    found, part, copies = fetch(grouped(picked(source, whole(1)).subquery()))
    stands_for = copies / rates[part]
    if not _is_even(part, copies, rates, sizes):
        cells = grouped(source).subquery()
        found, part, copies = fetch(picked(cells, cells.c.n))
        stands_for = np.maximum(copies, 1 / rates[part])
    if not len(found):
        raise DataError(CHANGED)
    repeats = np.maximum(np.round(stands_for * rates[part]), 1).astype(np.intp)
    stands_for *= ratio(sizes, np.bincount(part, stands_for, len(sizes)))[part]
    table = _as_table(rows, columns, found, is_part=True)
    kept = np.repeat(np.arange(len(found)), repeats)
    return table.thinned(kept, (stands_for / repeats)[kept])


def _sorts(found: pa.Table, value: Sql) -> bool:
    return not pa.types.is_null(found[value.name].type)


def _is_even(part: Ints, copies: Floats, rates: Floats, sizes: Ints) -> bool:
    """Whether each group got about its share of rows, and few of them are copies.

    A common row that was missed leaves its group short, and one that was picked is seen.
    """
    n_rows, squares = (np.bincount(part, x, len(sizes)) for x in (copies, copies**2))
    expected = rates * sizes
    is_near = np.abs(n_rows - expected) <= 4 * np.sqrt(expected)
    return bool(np.all((rates == 1) | (is_near & (squares <= 1.5 * n_rows))))


def _ids(rows: EngineRows) -> dict[str, Sql]:
    return {} if rows.clusters is None else {"cluster": rows.cluster}


def _fetch(rows: EngineRows, statement: sa.Select[Any], most: int) -> pa.Table:
    """At most `most` rows, in which each cluster's id gives way to its rank among them."""
    statement = statement.limit(most)
    if rows.clusters is not None:
        picked = statement.subquery()
        ids, others = picked.c.cluster, (x for x in picked.c if x.name != "cluster")
        rank = sa.case((ids.is_not(None), func.dense_rank().over(order_by=ids)), else_=whole(-1))
        columns: list[Sql] = [*others, rank.label("cluster")]
        return rows.engine.fetch(sa.select(*columns))
    return rows.engine.fetch(statement)


def _as_table(
    rows: EngineRows, columns: Sequence[str], found: pa.Table, *, is_part: bool
) -> MemoryTable:
    counts, ranks = None, None
    weights = np.ones(len(found)) if rows.weights is None else floats(found["w"])
    if rows.weights is not None or rows.clusters is not None:
        counts = Counts.of_weights(weights, rows.weight_type == "frequency")
    if counts is not None and rows.clusters is not None:
        counts = Counts(counts.rows, weights, weights * floats(found["cw"]))
        ranks = floats(found["cluster"]).astype(np.intp)
    readers = {
        name: partial(rows.column, name, found[f"k{j}"], is_part=is_part)
        for j, name in enumerate(columns)
    }
    return MemoryTable(readers, len(found), counts, cluster_ranks=ranks)
