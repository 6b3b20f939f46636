"""Sums over each group's rows, taken in the engine: class counts and moments."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._counts import Counts, Moments
from fairdisc_plugins.tables._engines import Sql, whole
from fairdisc_plugins.tables._groups import Groups
from fairdisc_plugins.tables._memory import MemoryTable
from fairdisc_plugins.tables._profile import Profile
from fairdisc_plugins.tables._remote._codes import Coded, combined
from fairdisc_plugins.tables._remote._rows import EngineRows, floats, sums_in
from fairdisc_plugins.tables._remote._sampling import CHANGED
from fairdisc_plugins.tables._remote._tally import Keys, key_columns, keyed, pack, read_tally
from fairdisc_plugins.tables._scorer import Scorer

_LOOKUP_ROWS = 256
_MOST_JOINS = 48  # SQLite joins at most 64 tables.
_NEVER, _NEGLIGIBLE, _TINY = -1e200, -60, 1e-130  # PostgreSQL raises on overflow and underflow.


def known_groups(table: MemoryTable, groups: Groups) -> Ints:
    """Each row's group, which an earlier scan must have found."""
    group = table.group_of_rows(groups)
    if (group < 0).any():
        raise DataError(CHANGED)
    return group


def count_classes(
    rows: EngineRows, groups: Groups, keys: Keys, scorer: Scorer, parts: Sequence[Coded], soft: bool
) -> Counts:
    """Groups x classes. `keys` tell the groups apart, and `parts` are the scorer's codings."""
    n_classes = len(scorer.intercept)
    scored = _scores(rows, keys, scorer, parts)
    source = (rows.dialect.computed_once(scored) if soft else scored).subquery()
    scores = [source.c[f"s{k}"] for k in range(n_classes)]
    best = rows.dialect.greatest(scores) if n_classes > 1 else scores[0]
    if not soft:
        first_best = sa.case(*((s, whole(k)) for k, s in enumerate(scores)), value=best)
        source = _extended(rows, source, keys, {"best": first_best}).subquery()
        found, group = _sum_by_group(rows, groups, keys, source, [], source.c.best)
        places = group * n_classes + floats(found["best"]).astype(np.intp)
        return rows.counts(found).gather(places, (len(groups), n_classes))

    def step(columns: dict[str, Sql]) -> sa.Subquery:
        return rows.dialect.computed_once(_extended(rows, source, keys, columns)).subquery()

    source = step({"best": best, **{score.name: score for score in scores}})
    gaps = [source.c[score.name] - source.c.best for score in scores]
    floor = rows.dialect.number(_NEGLIGIBLE)
    source = step(
        {f"e{k}": func.exp(rows.dialect.greatest([x, floor])) for k, x in enumerate(gaps)}
    )
    odds: dict[str, Sql] = {f"e{k}": source.c[f"e{k}"] for k in range(n_classes)}
    source = step({"total": _total(list(odds.values())), **odds})
    shares = [source.c[name].op("/")(source.c.total).self_group() for name in odds]
    sums = [x for k, share in enumerate(shares) for x in rows.totals(source, share, f"_{k}")]
    found, group = _sum_by_group(rows, groups, keys, source, sums)
    shape = (len(groups), n_classes)
    each = (
        rows.counts(found, f"_{k}").gather(group * n_classes + k, shape) for k in range(n_classes)
    )
    return reduce(Counts.__add__, each)


def sum_moments(
    rows: EngineRows, keys: Keys, profiles: Sequence[Profile]
) -> tuple[MemoryTable, list[Moments]]:
    """The combinations of `keys`, and each column's moments in each of them."""
    centred: dict[str, Sql] = {}
    for j, profile in enumerate(profiles):
        number = rows.number(profile.column)
        gap = _gap(rows, number, profile.centre)
        centred[f"x{j}"] = sa.case((rows.dialect.is_finite(number), gap))
    source = keyed(rows, keys, **centred).subquery()
    sums: list[Sql] = []
    one = sa.cast(whole(1), sa.Double)
    for name in centred:
        value = source.c[name]
        weighted = value if rows.weights is None else value * source.c.w
        if not rows.weights_in(source):
            sums.append(rows.dialect.count(value).label(f"n{name}"))
        else:
            sums += rows.totals(source, sa.case((value.is_not(None), one)), name)
        sums += [
            func.sum(weighted).label(f"first{name}"),
            func.sum(weighted * value).label(f"second{name}"),
        ]
    found, cells = _sum_by_keys(rows, keys, source, sums)
    return cells, [
        Moments(rows.counts(found, x), sums_in(found, f"first{x}"), sums_in(found, f"second{x}"))
        for x in centred
    ]


def _sum_by_group(
    rows: EngineRows, groups: Groups, keys: Keys, source: sa.Subquery, sums: list[Sql], *finer: Sql
) -> tuple[pa.Table, Ints]:
    found, cells = _sum_by_keys(rows, keys, source, sums, *finer)
    return found, known_groups(cells, groups)


def _sum_by_keys(
    rows: EngineRows, keys: Keys, source: sa.Subquery, sums: list[Sql], *finer: Sql
) -> tuple[pa.Table, MemoryTable]:
    by = [*key_columns(source, keys), *finer]
    found = rows.engine.fetch(sa.select(*by, *rows.totals(source), *sums).group_by(*by))
    if not len(found):
        raise DataError(CHANGED)
    return found, read_tally(rows, keys, found).table


def _extended(
    rows: EngineRows, source: sa.Subquery, keys: Keys, new: dict[str, Sql]
) -> sa.Select[Any]:
    """The keys and weight of each row, with some new columns."""
    kept = [*key_columns(source, keys), *rows.weights_in(source)]
    return sa.select(*kept, *(column.label(label) for label, column in new.items()))


def _scores(rows: EngineRows, keys: Keys, scorer: Scorer, parts: Sequence[Coded]) -> sa.Select[Any]:
    """Each row's score for each class, as s0, s1 and so on.

    A few columns' tables are added up into one small lookup table, so that one join gives their
    part of every class's score.
    """
    number, n_classes = rows.dialect.number, len(scorer.intercept)
    by_name = {c.column: j for j, c in enumerate(scorer.codings)}
    sizes = {name: len(parts[j].codes) for name, j in by_name.items()}
    packs = [[by_name[name] for name in names] for names in pack(sizes, _LOOKUP_ROWS)]
    places = {f"p{i}": combined([parts[j] for j in js]) for i, js in enumerate(packs)}
    numbers = {f"x{j}": rows.number(name) for j, name in enumerate(scorer.numbers)}
    inputs = keyed(rows, keys, **places, **numbers)
    source = (rows.dialect.computed_once(inputs) if len(packs) > _MOST_JOINS else inputs).subquery()

    joined: sa.FromClause = source
    terms = [[number(max(x, _NEVER))] for x in scorer.intercept]
    for i, js in enumerate(packs):
        tables = (np.maximum(scorer.tables[j][parts[j].codes], _NEVER) for j in js)
        table = reduce(lambda a, b: (a[:, None] + b).reshape(-1, n_classes), tables)
        place = source.c[f"p{i}"]
        if i < _MOST_JOINS:
            lookup = rows.dialect.constants(table, f"t{i}")
            joined = joined.join(lookup, lookup.c[f"t{i}"] == place, rows.dialect.needs_join_order)
        for k, its_terms in enumerate(terms):
            cases = ((whole(j), number(x)) for j, x in enumerate(table[:, k]))
            its_terms.append(
                lookup.c[f"t{i}_{k}"] if i < _MOST_JOINS else sa.case(*cases, value=place)
            )
    for name, means, variances in zip(numbers, scorer.means, scorer.variances, strict=True):
        for its_terms, mean, variance in zip(terms, means, variances, strict=True):
            gap = _gap(rows, source.c[name], mean)
            density = gap * gap * number(-0.5 / variance) - number(
                math.log(math.tau * variance) / 2
            )
            its_terms.append(
                sa.case((rows.dialect.is_finite(source.c[name]), density), else_=number(0.0))
            )
    scores = {f"s{k}": _total(its_terms) for k, its_terms in enumerate(terms)}
    return _extended(rows, source, keys, scores).select_from(joined)


def _gap(rows: EngineRows, value: Sql, centre: float) -> Sql:
    """A gap so small that its square would underflow is rounded away, by adding and taking back."""
    number = rows.dialect.number
    return value - number(centre) + number(_TINY) - number(_TINY)


def _total(terms: Sequence[Sql]) -> Sql:
    """Add in halves, as parsers limit the depth of an expression."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return _total(terms[:half]).op("+")(_total(terms[half:]))
