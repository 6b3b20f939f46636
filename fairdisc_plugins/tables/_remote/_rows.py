"""An engine's rows as SQL expressions, and what comes back as columns in memory."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.sql.visitors import iterate

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._clusters import too_few_clusters
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._engines import (
    Dialect,
    Engine,
    Sql,
    Storage,
    source_column,
    whole,
)
from fairdisc_plugins.tables._remote._reading import cannot_parse, read_in_engine
from fairdisc_plugins.tables._values import Reading, ValueOptions
from fairdisc_plugins.tables._weights import WeightSummary, WeightType

EMPTY = "The data is empty: it has no rows."
FIRST_ROWS = 10_000
"""How many rows are read to choose a plan."""
ANONYMOUS = "(value) "
"""How the stand-ins for an identifier's values begin."""
_END_OF_TIME = 1e12
"""Stands for an infinite date, in seconds."""


@dataclass(frozen=True, eq=False)
class EngineRows:
    engine: Engine
    options: ValueOptions
    weights: str | None = None
    weight_type: WeightType = "frequency"
    weight_scale: float = 1.0
    clusters: str | None = None
    conditions: tuple[Sql, ...] = ()
    ranked: dict[str, int | None] = field(default_factory=dict)
    """Text columns whose values must stay in the engine. A value that fills this many rows reads
    as its rank and any other as 0; with None, all read as 0."""
    never_blank: set[str] = field(default_factory=set)
    """Text columns that have a value in every row. If all read as 0, no scan need touch them."""
    readings: dict[str, Reading] = field(default_factory=dict)
    """What each text column holds, where that is known."""
    parsed: set[str] = field(default_factory=set)
    """Text columns with so many numbers or dates that the engine parses them. Other text is
    counted as it is, and its few values are parsed here."""

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    def weighted(
        self, name: str, weight_type: WeightType | None, whole_as: WeightType | None
    ) -> Self:
        """Check the weights, and leave out the rows that have none."""
        weight = self.select({"x": self.dialect.without_nan(self.number(name))}).subquery().c.x
        is_whole = sa.case((weight == self.dialect.rounded(weight), whole(1)), else_=whole(0))
        positive = sa.case((weight > whole(0), weight))
        count = self.dialect.count
        totals = [count() - count(weight), func.min(weight), func.min(positive)]
        n_missing, *sizes, all_whole = self.one_row([*totals, func.max(weight), func.min(is_whole)])
        if not n_missing and np.isnan(sizes[0]):
            raise DataError(EMPTY)
        summary = WeightSummary(int(n_missing), sizes[0], sizes[1], sizes[2], all_whole == 1)
        found = summary.reading(quoted(name), weight_type, whole_as)
        rows = replace(self, weights=name, weight_type=found, weight_scale=summary.scale(found))
        return rows.where(self.number(name) > whole(0)) if summary.smallest == 0 else rows

    def clustered(self, name: str) -> Self:
        rows = replace(self, clusters=name)
        ids = rows.plain({"x": rows.cluster}).subquery().c.x
        differ = sa.case((func.min(ids) != func.max(ids), whole(1)), else_=whole(0))
        n_rows, is_varied = self.one_row([self.dialect.count(), differ])
        if not is_varied:
            raise too_few_clusters(name) if n_rows else DataError(EMPTY)
        return rows

    def where(self, *conditions: Sql) -> Self:
        known: dict[str, Any] = {"readings": dict(self.readings), "parsed": set(self.parsed)}
        known["never_blank"] = set(self.never_blank)
        return replace(self, conditions=(*self.conditions, *conditions), ranked={}, **known)

    def storage(self, name: str) -> Storage:
        if name in self.parsed:
            return "date" if self.readings[name].kind == "date" else "float"
        storage = self.engine.storage(self._positions[name])
        return "other" if name in self.options.text and storage != "text" else storage

    def is_text(self, name: str) -> bool:
        return self.storage(name) in ("text", "other", "nested")

    def is_numeric(self, name: str) -> bool:
        return not self.is_text(name) and self.storage(name) != "boolean"

    def can_bin(self, name: str) -> bool:
        reading = self.readings.get(name, Reading())
        return self.is_numeric(name) or (not reading.as_labels and self.dialect.can_parse(reading))

    def reading(self, name: str) -> Reading:
        """It takes a scan, unless a count of the column has settled it."""
        if name not in self.readings:
            self.readings[name] = read_in_engine(self, name)
        return self.readings[name]

    def stored(self, name: str) -> Sql:
        """A column as text, a boolean, an integer or a double, even if it is ranked."""
        if name in self.parsed:
            return self.number(name)
        return self._read(name, self.storage(name))

    def value(self, name: str) -> Sql:
        """A column as it may be fetched."""
        if name not in self.ranked:
            return self.stored(name)
        rank = whole(0)
        if self.ranked[name] is None and name in self.never_blank:
            return rank
        if self.ranked[name] is not None:
            rank = func.coalesce(sa.column(f"r{self._positions[name]}"), rank)
        return sa.case((self.dialect.is_filled(self.stored(name)), rank))

    def number(self, name: str) -> Sql:
        """A column as a double, which may be NaN."""
        if name in self.parsed or self.is_text(name):
            if (reading := self.reading(name)).holds == "text":
                raise reading.not_numbers(name)
            return sa.column(f"p{self._positions[name]}", sa.Double)
        value = self.stored(name)
        if self.storage(name) == "boolean":
            value = sa.cast(value, sa.Integer)
        return sa.cast(value, sa.Double) if self.storage(name) in ("boolean", "integer") else value

    def label_key(self, name: str) -> Sql:
        return self.dialect.label_key(self.stored(name))

    def literal(self, name: str, value: Any) -> Sql:
        """One of a column's values, to compare with."""
        if self.is_text(name):
            return self.dialect.text(value) if isinstance(value, str) else _integer(value)
        if self.storage(name) == "boolean":
            return sa.true() if value else sa.false()
        is_exact = self.storage(name) == "integer" and (
            isinstance(value, int) or abs(value) < 2**53
        )
        return _integer(value) if is_exact else self.dialect.number(value)

    @property
    def cluster(self) -> Sql:
        """Each row's id, or NULL. It is never fetched."""
        assert self.clusters is not None
        name, dialect = self.clusters, self.dialect
        storage = self.engine.storage(self._positions[name])
        if storage in ("text", "other", "nested", "boolean"):
            return dialect.in_byte_order(dialect.cluster_key(self._read(name, "other")))
        # As doubles, long ids would run together.
        ids = self._read(name, "integer" if storage == "decimal" else storage)
        return dialect.number_key(ids) if storage == "float" else ids

    def plain(self, columns: Mapping[str, Sql]) -> sa.Select[Any]:
        """These expressions for each row."""
        used = _names_in([*columns.values(), *self.conditions])
        source = self._source(used)
        for name in self.ranked:
            if f"r{(j := self._positions[name])}" in used:
                ranks = self._ranks(name)
                source = source.outerjoin(ranks, ranks.c[f"t{j}"] == self.label_key(name))
        labelled = (column.label(label) for label, column in columns.items())
        return sa.select(*labelled).select_from(source).where(*self.conditions)

    def select(self, columns: Mapping[str, Sql]) -> sa.Select[Any]:
        """The same, with any weight as `w`, and as `cw` the weight of the row's whole cluster."""
        weights = {} if self.weights is None else {"w": self._weight}
        if self.clusters is not None:
            weights["cw"] = sa.column("cw", sa.Double)
        return self.plain({**weights, **columns})

    def weights_in(self, source: sa.FromClause) -> list[Sql]:
        """The columns that `select` added, which `totals` needs."""
        return [source.c[name] for name in ("w", "cw") if name in source.c]

    def totals(
        self, rows: sa.FromClause, share: Sql | None = None, tag: str = "", only: Sql | None = None
    ) -> list[Sql]:
        """The sums that `counts` reads: over each row's `share`, or the rows that meet `only`."""
        terms: dict[str, Any] = {"n": share}
        weight = share
        if self.weights is not None:
            terms["sum_w"] = weight = rows.c.w if share is None else rows.c.w * share
        if self.clusters is not None or self.weight_type == "sampling":
            together = rows.c.w if self.clusters is None else rows.c.cw
            terms["sum_ww"] = together if weight is None else weight * together

        def total(term: Sql | None) -> Any:
            if only is not None and not self.dialect.has_filter:
                chosen = sa.case((only, whole(1) if term is None else term))
                return self.dialect.count(chosen) if term is None else func.sum(chosen)
            found: Any = self.dialect.count() if term is None else func.sum(term)
            return found if only is None else found.filter(only)

        return [sa.cast(total(x), sa.Double).label(name + tag) for name, x in terms.items()]

    def counts(self, found: pa.Table, tag: str = "") -> Counts:
        weight = sums_in(found, ("n" if self.weights is None else "sum_w") + tag)
        if self.clusters is None and self.weight_type == "frequency":
            return Counts.of_rows(weight)
        rows = weight if self.weight_type == "frequency" else sums_in(found, f"n{tag}")
        return Counts(rows, weight, sums_in(found, f"sum_ww{tag}"))

    def one_row(self, totals: Sequence[Sql]) -> list[float]:
        labelled = (total.label(f"a{j}") for j, total in enumerate(totals))
        found = self.engine.fetch(sa.select(*labelled))
        return [float(floats(column)[0]) for column in found.columns]

    def is_empty(self) -> bool:
        return not len(self.engine.fetch(self.plain({"one": whole(1)}).limit(1)))

    def column(self, name: str, values: pa.ChunkedArray, *, is_part: bool = False) -> Column:
        """What `value` fetched. Unless it `is_part`, it has every value that the column holds."""
        if name in self.ranked:
            ranks = pd.Series(floats(values))
            return Column(name, ranks.map(f"{ANONYMOUS}{{:06.0f}}".format, na_action="ignore"))
        if self.is_text(name) or values.type in (pa.string(), pa.large_string()):
            is_known = is_part or name in self.readings or self.storage(name) == "nested"
            reading = partial(self.reading, name) if is_known else None
            return Column(name, values.to_pandas(), self.options, reading)
        if self.storage(name) == "integer" and not pa.types.is_floating(values.type):
            return Column(name, _integers(values))
        if self.is_numeric(name):
            return self.column_of_numbers(name, floats(values))
        return Column(name, values.to_pandas())

    def column_of_numbers(self, name: str, numbers: Floats) -> Column:
        """What `number` fetched."""
        if self.storage(name) in ("date", "instant") or self._holds_dates(name):
            seconds = np.clip(numbers, -_END_OF_TIME, _END_OF_TIME)
            return Column(name, pd.Series(np.round(seconds * 1e6).astype("datetime64[us]")))
        return Column(name, pd.Series(numbers))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.engine.names)}

    @property
    def _weight(self) -> Sql:
        assert self.weights is not None
        weight, scale = self.number(self.weights), self.weight_scale
        return weight if scale == 1 else weight * self.dialect.number(scale)

    def _holds_dates(self, name: str) -> bool:
        return self.readings.get(name, Reading()).holds == "dates"

    def _read(self, name: str, storage: Storage) -> Sql:
        value = self.dialect.read(source_column(self._positions[name]), storage)
        if self.options.missing and storage in ("text", "other"):
            codes = map(self.dialect.text, self.options.missing)
            return sa.case((func.trim(value).not_in(list(codes)), value))
        if self.options.missing_numbers and storage in ("integer", "float", "decimal"):
            codes = map(self.dialect.number, self.options.missing_numbers)
            return sa.case((value.not_in(list(codes)), value))
        return value

    def _source(self, used: set[str]) -> sa.FromClause:
        """The engine's rows, with parsed text as p0, p1 and so on, and with `cw`, if `used`.

        A cluster's weight is taken before any condition, so that dropping blanks from the rows
        and from their counts comes to the same.
        """
        if "cw" in used:
            weight = sa.cast(whole(1), sa.Double) if self.weights is None else self._weight
            total = func.sum(weight).over(partition_by=self.cluster)
            alone = whole(1) if self.weight_type == "frequency" else weight
            together = sa.case((self.cluster.is_(None), alone), else_=total)
            source = self._source((used - {"cw"}) | _names_in([together]))
            kept: list[Sql] = [sa.column(x) for x in sorted(used) if re.fullmatch(r"[cp]\d+", x)]
            column = sa.cast(together, sa.Double).label("cw")
            return sa.select(*kept, column).select_from(source).subquery()
        stored = [j for j in self._positions.values() if f"c{j}" in used]
        parsed = {name: j for name, j in self._positions.items() if f"p{j}" in used}
        source = self.engine.source(sorted({*stored, *parsed.values()}))
        if not parsed:
            return source
        numbers = [self._parse(name).label(f"p{j}") for name, j in parsed.items()]
        select = sa.select(*map(source_column, stored), *numbers).select_from(source)
        return self.dialect.computed_once(select).subquery()

    def _parse(self, name: str) -> Sql:
        if not self.dialect.can_parse(self.readings[name]):
            raise cannot_parse(name)
        return self.dialect.parse(self._read(name, "other"), self.readings[name])

    def _ranks(self, name: str) -> sa.Subquery:
        j, text = self._positions[name], func.trim(self.stored(name))
        rows = self.plain({"folded": self.label_key(name), "spelt": text}).subquery()
        rank = func.row_number().over(order_by=func.min(self.dialect.in_byte_order(rows.c.spelt)))
        ranks = sa.select(rows.c.folded.label(f"t{j}"), rank.label(f"r{j}"))
        is_common = self.dialect.count() >= whole(self.ranked[name] or 1)
        return ranks.group_by(rows.c.folded).having(is_common).subquery()


def floats(values: pa.ChunkedArray) -> Floats:
    return np.array(values.cast(pa.float64(), safe=False).to_numpy(), np.float64)


def sums_in(found: pa.Table, name: str) -> Floats:
    """SQL's sum of nothing is NULL."""
    return floats(found[name].cast(pa.float64(), safe=False).fill_null(0.0))


def _integers(values: pa.ChunkedArray) -> pd.Series[Any]:
    """As doubles, which is what NULLs would make them, long codes would run together."""
    is_unsigned = not pa.types.is_signed_integer(values.type) and values.null_count < len(values)
    is_unsigned = is_unsigned and pc.max(values).as_py() >= 2**63
    stored, nullable = (
        (pa.uint64(), pd.UInt64Dtype()) if is_unsigned else (pa.int64(), pd.Int64Dtype())
    )
    mapper = {stored: nullable}.get if values.null_count else None
    series: pd.Series[Any] = values.cast(stored).to_pandas(types_mapper=mapper)
    return series


def _integer(value: float) -> Sql:
    """Its type tells a column's value from the plan's own numbers, so that it can be masked."""
    return sa.literal_column(f"({int(value)})", sa.BigInteger)


def _names_in(expressions: Iterable[Sql]) -> set[str]:
    parts = (part for expression in expressions for part in iterate(expression))
    return {part.name for part in parts if isinstance(part, sa.ColumnClause)}
