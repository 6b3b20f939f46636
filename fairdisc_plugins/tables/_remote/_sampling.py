"""A seeded, bounded sample that does not depend on the order or the partitions of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._engines import DRAWS, Sql, whole
from fairdisc_plugins.tables._memory import MemoryTable
from fairdisc_plugins.tables._remote._rows import EngineRows, floats
from fairdisc_plugins.tables._remote._tally import keyed

CHANGED = "The data changed while it was being read."
_BUCKETS = 256
_MOST_VARIANCE = 1.5
"""As a multiple of the variance that the sample would have if no row had a copy."""
_BY_CHANCE = 4
"""The standard deviations that are put down to chance."""


@dataclass(frozen=True)
class Strata:
    """The groups that a sample is drawn from.

    Half of a row's chance is the same for all, and half follows its weight, so that a few rows
    which stand for many people are not missed. A row's pull is that chance over the mean one.
    """

    place: Sql
    """Each row's place in the arrays."""
    sizes: Ints
    weights: Floats
    quotas: Ints

    @property
    def rates(self) -> Floats:
        return self.quotas / self.sizes

    @property
    def n_buckets(self) -> int:
        return int(np.clip(self.quotas.sum() // len(self.sizes), 2, _BUCKETS))

    @property
    def is_whole(self) -> Flags:
        return np.asarray(self.quotas == self.sizes)

    @property
    def least_pull(self) -> Floats:
        return np.where(self.is_whole, 1.0, 0.5)

    @property
    def pull_of_weight(self) -> Floats:
        return (1 - self.least_pull) * self.sizes / self.weights


def all_rows(rows: EngineRows, columns: Sequence[str], most: int) -> MemoryTable:
    """Every row of a table that was found to have at most `most`."""
    found = _fetch(rows, keyed(rows, dict.fromkeys(columns), **_ids(rows)), most)
    if not len(found):
        raise DataError(CHANGED)
    return _as_table(rows, columns, found, is_part=False)


def draw_sample(
    rows: EngineRows, columns: Sequence[str], seed: int, strata: Strata, is_rough: bool = False
) -> MemoryTable:
    """About each stratum's quota of rows, with no sort.

    Rows are picked by a hash of their values, so copies of a row are all in or all out, and a
    common row would most often be missed. So the same scan counts every row into buckets by its
    hash. If some are too full, a second scan counts the copies in those, and picks each distinct
    row with a chance in proportion.

    A rough sample only places the edges of bins, in which every row is then counted. It saves the
    count into buckets, and may miss a row whose copies are up to a fiftieth of the table.
    """
    each, names = _drawn(rows, columns, seed, strata)
    most = int(2 * strata.quotas.sum()) + (strata.n_buckets + 11) * len(strata.sizes) + 100
    if is_rough:
        found = _fetch(rows, _picks(rows, each, each.c.draw < each.c.bound), most)
        is_full = np.full(strata.n_buckets, _falls_short(found, strata))
    else:
        found = _fetch(rows, _picks_and_buckets(rows, each, names), most)
        is_full = _full_buckets(found, strata)
        found = found.filter(floats(found["is_in"]) == 1)
    if _has_many_copies(found, strata, is_full):
        is_full[:] = True
    if is_full.any():
        places = np.flatnonzero(is_full).tolist()
        full = [whole(j + shift) for j in places for shift in (0, -len(is_full))]
        wanted = (each.c.draw < each.c.bound) | each.c.bucket.in_(full)
        found = _fetch(rows, _picks(rows, each, None if is_full.all() else wanted), most)
    if not len(found):
        raise DataError(CHANGED)

    found = found.sort_by([(x, "ascending") for x in names if not pa.types.is_null(found[x].type)])
    (part, bucket), copies = _places(found, strata), floats(found["n"])
    chances = strata.rates[part]
    if rows.weights is not None:
        pulls = floats(found["w"]) * strata.pull_of_weight[part] + strata.least_pull[part]
        chances = np.minimum(chances * pulls, 1)
    stands_for = np.where(is_full[bucket], np.maximum(copies, 1 / chances), copies / chances)
    repeats = np.maximum(np.round(stands_for * chances), 1).astype(np.intp)
    stands_for *= ratio(strata.sizes, np.bincount(part, stands_for, len(strata.sizes)))[part]
    table = _as_table(rows, columns, found, is_part=True)
    kept = np.repeat(np.arange(len(found)), repeats)
    return table.thinned(kept, (stands_for / repeats)[kept])


def _drawn(
    rows: EngineRows, columns: Sequence[str], seed: int, strata: Strata
) -> tuple[sa.Subquery, list[str]]:
    """Each row, which is picked if its `draw` is below its `bound`; and the names of its values."""
    dialect = rows.dialect
    # A sample's clusters are sized by what it keeps of them, which spares a sort by cluster.
    alone = replace(rows, clusters=None)
    source = keyed(alone, dict.fromkeys(columns), part=strata.place, **_ids(rows)).subquery()
    values = [column for column in source.c if column.name != "part"]

    def by_stratum(numbers: Floats) -> Sql:
        whens = [(whole(j), sa.cast(dialect.number(x), sa.Double)) for j, x in enumerate(numbers)]
        return sa.case(*whens, value=source.c.part) if len(whens) > 1 else whens[0][1]

    new: dict[str, Sql] = {"draw": sa.cast(dialect.draw(values, seed), sa.Double)}
    new["bound"] = by_stratum(strata.rates * DRAWS)
    if rows.weights is not None:
        new["pull"] = source.c.w * by_stratum(strata.pull_of_weight) + by_stratum(strata.least_pull)
        new["bound"] *= new["pull"]
    each = dialect.computed_once(
        sa.select(source, *(x.label(k) for k, x in new.items()))
    ).subquery()
    # A remainder, which owes nothing to whether the row is picked. It may be negative.
    steps = dialect.rounded(each.c.draw * dialect.number(1 / strata.n_buckets))
    bucket = each.c.draw - steps * dialect.number(strata.n_buckets)
    return sa.select(each, bucket.label("bucket")).subquery(), [value.name for value in values]


def _picks_and_buckets(rows: EngineRows, each: sa.Subquery, names: list[str]) -> sa.Select[Any]:
    """The picked rows with their copies, and the others by bucket, without their values."""
    is_in = each.c.draw < each.c.bound
    marks = [each.c.part, each.c.bucket, sa.case((is_in, whole(1)), else_=whole(0)).label("is_in")]
    marks += [sa.case((is_in, each.c[name])).label(name) for name in names]
    marked = sa.select(*marks, *(x for x in each.c if x.name == "pull")).subquery()
    by, n = [marked.c[mark.name] for mark in marks], rows.dialect.count()
    # Copies add to the variance in proportion to their pull, and a bucket's sum is squared.
    mass = n if rows.weights is None else func.sum(func.sqrt(marked.c.pull))
    return sa.select(*by, n.label("n"), mass.label("mass")).group_by(*by)


def _picks(rows: EngineRows, each: sa.Subquery, wanted: Sql | None) -> sa.Select[Any]:
    """Of the wanted rows, each distinct one with a chance in proportion to its copies."""
    cells = sa.select(each, rows.dialect.count().label("n")).group_by(*each.c)
    counted = (cells if wanted is None else cells.where(wanted)).subquery()
    return sa.select(counted).where(counted.c.draw < counted.c.bound * counted.c.n)


def _full_buckets(found: pa.Table, strata: Strata) -> Flags:
    """The buckets in which copies would skew the sample, whether or not it picked them.

    Copies fall into one bucket together, so the buckets' sums vary more than chance allows by the
    very factor by which copies add to the sample's variance.
    """
    (part, bucket), shape = _places(found, strata), (len(strata.sizes), strata.n_buckets)
    sums = np.bincount(part * shape[1] + bucket, floats(found["mass"]), math.prod(shape))
    sums, by_chance = sums.reshape(shape), strata.sizes[:, None] / strata.n_buckets
    is_thinned = ~strata.is_whole

    def is_skewed(is_left: Flags) -> Flags:
        spread = sums[:, is_left].var(axis=1)
        return np.asarray(is_thinned & (spread > _MOST_VARIANCE * by_chance[:, 0]))

    excess = (sums - np.median(sums, axis=1, keepdims=True)) / np.sqrt(by_chance)
    is_full: Flags = (excess[is_skewed(np.ones(shape[1], bool))] > _BY_CHANCE).any(axis=0)
    return np.ones(shape[1], bool) if is_full.all() or is_skewed(~is_full).any() else is_full


def _has_many_copies(picked: pa.Table, strata: Strata, is_full: Flags) -> bool:
    """Whether copies skew what was picked from the other buckets."""
    part, bucket = _places(picked, strata)
    copies = floats(picked["n"]) * ~is_full[bucket]
    n_rows, squares = (np.bincount(part, x, len(strata.sizes)) for x in (copies, copies**2))
    return bool(np.any(~strata.is_whole & (squares > _MOST_VARIANCE * n_rows)))


def _falls_short(picked: pa.Table, strata: Strata) -> bool:
    """As it does if a very common row was missed, or if great weights could be picked only once."""
    return bool(
        floats(picked["n"]).sum() < (quota := strata.quotas.sum()) - _BY_CHANCE * quota**0.5
    )


def _places(found: pa.Table, strata: Strata) -> tuple[Ints, Ints]:
    """Each row's stratum and bucket."""
    if found["part"].null_count:
        raise DataError(CHANGED)
    part, bucket = (floats(found[name]).astype(np.intp) for name in ("part", "bucket"))
    return part, bucket % strata.n_buckets


def _ids(rows: EngineRows) -> dict[str, Sql]:
    return {} if rows.clusters is None else {"cluster": rows.cluster}


def _fetch(rows: EngineRows, statement: sa.Select[Any], most: int) -> pa.Table:
    """At most `most` rows, in which each cluster's id gives way to its rank among them."""
    statement = statement.limit(most + 1)
    if rows.clusters is not None:
        picked = statement.subquery()
        ids, others = picked.c.cluster, (x for x in picked.c if x.name != "cluster")
        rank = sa.case((ids.is_not(None), func.dense_rank().over(order_by=ids)), else_=whole(-1))
        columns: list[Sql] = [*others, rank.label("cluster")]
        ranked: sa.Select[Any] = sa.select(*columns)
        statement = ranked
    if len(found := rows.engine.fetch(statement)) > most:
        raise DataError(CHANGED)
    return found


def _as_table(
    rows: EngineRows, columns: Sequence[str], found: pa.Table, *, is_part: bool
) -> MemoryTable:
    counts, ranks = None, None
    weights = np.ones(len(found)) if rows.weights is None else floats(found["w"])
    if rows.weights is not None or rows.clusters is not None:
        counts = Counts.of_weights(weights, rows.weight_type == "frequency")
    if counts is not None and rows.clusters is not None:
        if "cw" in found.column_names:
            counts = Counts(counts.rows, weights, weights * floats(found["cw"]))
        ranks = floats(found["cluster"]).astype(np.intp)
    readers = {
        name: partial(rows.column, name, found[f"k{j}"], is_part=is_part)
        for j, name in enumerate(columns)
    }
    return MemoryTable(readers, len(found), counts, cluster_ranks=ranks)
