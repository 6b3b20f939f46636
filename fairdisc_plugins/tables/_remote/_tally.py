"""GROUP BY in the engine, into small tables on which the in-memory code does the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._engines import Sql, whole
from fairdisc_plugins.tables._memory import MemoryTable
from fairdisc_plugins.tables._remote._rows import EngineRows, floats

type Edges = tuple[float, ...] | None
type Keys = Mapping[str, Edges]
"""The columns to group by: each as it is, or in bins at some edges."""

PACK_CELLS = 4096
"""Columns share a GROUP BY while their combinations are this few, and stay in a CPU's cache."""
COLUMNS_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class Tally:
    """The combinations of `keys` that occur. In `table`, a bin is any one value inside it."""

    keys: Keys
    table: MemoryTable
    stored_rows: Floats
    """How many of the engine's rows each one stands for, whatever their weights."""

    def covers(self, keys: Keys) -> bool:
        return all(
            name in self.keys and _is_as_fine(self.keys[name], edges)
            for name, edges in keys.items()
        )


class Request(NamedTuple):
    keys: Keys
    """No other request of the same scan has just these."""
    most: int


def tally(rows: EngineRows, keys: Keys, most: int) -> Tally | None:
    """One GROUP BY; None if it has more than `most` rows."""
    source = keyed(rows, keys).subquery()
    columns = key_columns(source, keys)
    grouped = sa.select(*columns, *rows.totals(source)).select_from(source).group_by(*columns)
    found = rows.engine.fetch(grouped.limit(most + 1))
    return read_tally(rows, keys, found) if len(found) <= most else None


def tally_each(rows: EngineRows, requests: Sequence[Request]) -> list[Tally | None]:
    """Many GROUP BYs in one scan. One that has too many rows gives None, and sends nothing."""
    scans = in_batches(requests, lambda request: len(request.keys), COLUMNS_AT_ONCE)
    return [found for scan in progress(scans, "Counting") for found in _scan(rows, scan)]


def in_batches[Item](
    items: Iterable[Item], size: Callable[[Item], int], room: int
) -> list[list[Item]]:
    """Runs of items whose sizes add up to at most `room`."""
    batches: list[list[Item]] = []
    used = room
    for item in items:
        if used + size(item) > room:
            batches.append([])
            used = 0
        batches[-1].append(item)
        used += size(item)
    return batches


def pack_room(rows: EngineRows, n_groups: int) -> float:
    """The combinations that a pack may have within each group."""
    room = PACK_CELLS / n_groups
    # Grouping sets fill all their tables at once, so those must share the cache.
    return min(room, max(room / 8, 16)) if rows.dialect.has_grouping_sets else room


def pack(sizes: Mapping[str, int], room: float) -> list[list[str]]:
    """Share columns among as few packs as have at most `room` combinations each."""
    packs: list[list[str]] = []
    product = float("inf")
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        product *= max(sizes[name], 2)
        if product > room:
            packs.append([])
            product = max(sizes[name], 2)
        packs[-1].append(name)
    return packs


def key(rows: EngineRows, name: str, edges: Edges) -> Sql:
    return rows.value(name) if edges is None else rows.dialect.bin(rows.number(name), edges)


def keyed(rows: EngineRows, keys: Keys, **others: Sql) -> sa.Select[Any]:
    """Each row's keys, as k0, k1 and so on."""
    columns = {f"k{j}": key(rows, *item) for j, item in enumerate(keys.items())}
    return rows.select(columns | others or {"one": whole(1)})


def key_columns(source: sa.FromClause, keys: Keys) -> list[Sql]:
    return [source.c[f"k{j}"] for j in range(len(keys))]


def read_tally(rows: EngineRows, keys: Keys, found: pa.Table, labels: Iterable[str] = ()) -> Tally:
    labels = labels or (f"k{j}" for j in range(len(keys)))
    readers = {
        name: partial(_read_key, rows, name, edges, found[label])
        for (name, edges), label in zip(keys.items(), labels, strict=True)
    }
    return Tally(keys, MemoryTable(readers, len(found), rows.counts(found)), floats(found["n"]))


def _read_key(rows: EngineRows, name: str, edges: Edges, values: pa.ChunkedArray) -> Column:
    if edges is None:
        return rows.column(name, values)
    bins = np.nan_to_num(floats(values), nan=len(edges) + 1).astype(np.intp)
    inside = np.array([*edges, np.inf, np.nan])[bins]
    return rows.column_of_numbers(name, inside)


def _is_as_fine(edges: Edges, wanted: Edges) -> bool:
    return edges is None or (wanted is not None and set(wanted) <= set(edges))


def _scan(rows: EngineRows, requests: Sequence[Request]) -> list[Tally | None]:
    return [
        read_tally(rows, request.keys, part, slots) if len(part) else None
        for request, (part, slots) in zip(requests, fetch_each(rows, requests), strict=True)
    ]


def fetch_each(
    rows: EngineRows, requests: Sequence[Request], limit: int | None = None
) -> list[tuple[pa.Table, list[str]]]:
    """Each request's cells among the first `limit` rows, and the names of its keys there.

    They come back stacked: the request's number, then its keys in shared slots.
    """
    items = dict.fromkeys(item for request in requests for item in request.keys.items())
    labels = {item: f"k{j}" for j, item in enumerate(items)}
    columns = {label: key(rows, *item) for item, label in labels.items()}
    source = rows.select(columns).limit(limit).subquery()
    sets = [[labels[item] for item in request.keys.items()] for request in requests]
    slots = [_slots(rows, request.keys) for request in requests]
    stack = _by_grouping_sets if rows.dialect.has_grouping_sets else _by_repeating_rows
    stacked = stack(rows, source, sets, slots).subquery()

    # Without the + 0, PostgreSQL would get this order by sorting every row and not the cells.
    size = func.count().over(partition_by=stacked.c.request + whole(0))
    sized = sa.select(stacked, size.label("n_cells")).subquery()
    most = _by_request(sized.c.request, {j: whole(r.most) for j, r in enumerate(requests)})
    found = rows.engine.fetch(sa.select(sized).where(sized.c.n_cells <= most))
    number = floats(found["request"])
    return [(found.filter(number == j), its_slots) for j, its_slots in enumerate(slots)]


def _slots(rows: EngineRows, keys: Keys) -> list[str]:
    """For each key, a result column that holds only values of its type."""
    types = []
    for name, edges in keys.items():
        if edges is not None or name in rows.ranked or rows.storage(name) == "integer":
            types.append("integer")
        elif rows.is_numeric(name):
            types.append("double")
        else:
            types.append("text" if rows.is_text(name) else "boolean")
    return [f"{kind}_{types[:j].count(kind)}" for j, kind in enumerate(types)]


def _by_request(request: Sql, choices: Mapping[int, Sql]) -> Sql:
    return sa.case(*((whole(j), choice) for j, choice in choices.items()), value=request)


def _fill_slots(
    request: Sql, source: sa.FromClause, sets: list[list[str]], slots: list[list[str]]
) -> list[Sql]:
    choices: dict[str, dict[int, Sql]] = {}
    for j, (labels, its_slots) in enumerate(zip(sets, slots, strict=True)):
        for label, slot in zip(labels, its_slots, strict=True):
            choices.setdefault(slot, {})[j] = source.c[label]
    filled = []
    for slot, found in choices.items():
        is_shared = len(found) == len(sets) and len(set(found.values())) == 1
        filled.append((found[0] if is_shared else _by_request(request, found)).label(slot))
    return [request.label("request"), *filled]


def _by_grouping_sets(
    rows: EngineRows, source: sa.Subquery, sets: list[list[str]], slots: list[list[str]]
) -> sa.Select[Any]:
    # The longest first, as one set may be a part of another.
    whens = [
        (sa.and_(*(func.grouping(source.c[x]) == whole(0) for x in labels)), whole(j))
        for j, labels in sorted(enumerate(sets), key=lambda pair: -len(pair[1]))
    ]
    request = sa.case(*whens).label("request")
    keys, totals = [c for c in source.c if c.name not in ("w", "cw")], rows.totals(source)
    by = func.grouping_sets(*(sa.tuple_(*(source.c[x] for x in labels)) for labels in sets))
    grouped = sa.select(request, *keys, *totals).group_by(by).subquery()
    filled = _fill_slots(grouped.c.request, grouped, sets, slots)
    return sa.select(*filled, *(grouped.c[total.name] for total in totals))


def _by_repeating_rows(
    rows: EngineRows, source: sa.Subquery, sets: list[list[str]], slots: list[list[str]]
) -> sa.Select[Any]:
    """Each row is counted once for each request, under that request's keys."""
    joined: sa.FromClause = source
    request = whole(0)
    if len(sets) > 1:
        numbers = rows.dialect.constants(np.empty((len(sets), 0)), "request")
        # An outer join keeps the data in the outer loop, where it is read once.
        joined = source.join(numbers, sa.true(), isouter=rows.dialect.needs_join_order)
        request = numbers.c.request
    filled = _fill_slots(request, source, sets, slots)
    stacked = sa.select(*filled, *rows.weights_in(source)).select_from(joined).subquery()
    keys = [stacked.c[column.name] for column in filled]
    return sa.select(*keys, *rows.totals(stacked)).group_by(*keys)
