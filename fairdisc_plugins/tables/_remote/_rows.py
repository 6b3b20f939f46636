"""An engine's rows as SQL expressions, and what comes back as pandas columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.sql.visitors import iterate

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._engines import Dialect, Engine, Sql, Storage, source_column, whole
from fairdisc_plugins.tables._table import WeightSummary, WeightType

EMPTY = "The data is empty: it has no rows."
FIRST_ROWS = 10_000
"""How many rows are read to choose a plan."""
ANONYMOUS = "(value) "
"""How the stand-ins for an identifier's values begin."""
_END_OF_TIME = 1e12
"""Stands for an infinite date, in seconds."""


@dataclass(frozen=True, eq=False)
class Rows:
    engine: Engine
    weights: str | None = None
    weight_type: WeightType = "frequency"
    conditions: tuple[Sql, ...] = ()
    veils: dict[str, int | None] = field(default_factory=dict)
    """Text columns whose values must stay in the engine. A value that fills this many rows reads
    as its rank and any other as 0; with None, all read as 0."""

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    def weighted(
        self, name: str, weight_type: WeightType | None, whole_as: WeightType | None
    ) -> Self:
        """Check the weights, and leave out the rows that have none."""
        rows = replace(self, weights=name)
        weight = rows.select({"w": self.dialect.without_nan(rows.weight)}).subquery().c.w
        is_whole = sa.case((weight == func.round(weight), whole(1)), else_=whole(0))
        totals = [func.count() - func.count(weight), *(func.min(weight), func.max(weight))]
        n_missing, smallest, largest, all_whole = self.one_row([*totals, func.min(is_whole)])
        if not n_missing and np.isnan(smallest):
            raise DataError(EMPTY)
        summary = WeightSummary(
            int(n_missing), smallest, largest, all_whole == 1, all_whole == 1 and largest <= 1
        )
        rows = replace(rows, weight_type=summary.reading(quoted(name), weight_type, whole_as))
        return rows.where(rows.weight > whole(0)) if smallest == 0 else rows

    def where(self, *conditions: Sql) -> Self:
        return replace(self, conditions=(*self.conditions, *conditions), veils={})

    def storage(self, name: str) -> Storage:
        return self.engine.storage(self._positions[name])

    def is_text(self, name: str) -> bool:
        return self.storage(name) in ("text", "other")

    def is_numeric(self, name: str) -> bool:
        return not self.is_text(name) and self.storage(name) != "boolean"

    def stored(self, name: str) -> Sql:
        """A column as text, a boolean, an integer or a double, even if it is veiled."""
        return self.dialect.read(source_column(self._positions[name]), self.storage(name))

    def value(self, name: str) -> Sql:
        """A column as it may be fetched."""
        if name not in self.veils:
            return self.stored(name)
        rank = whole(0)
        if self.veils[name] is not None:
            rank = func.coalesce(sa.column(f"r{self._positions[name]}"), rank)
        return sa.case((func.trim(self.stored(name)) != self.dialect.text(""), rank))

    def number(self, name: str) -> Sql:
        """A column as a double, which may be NaN."""
        value = self.stored(name)
        if self.storage(name) == "boolean":
            value = sa.cast(value, sa.Integer)
        elif self.is_text(name):
            raise DataError(f"Column {quoted(name)} must hold numbers, not text.")
        return sa.cast(value, sa.Double) if self.storage(name) in ("boolean", "integer") else value

    def literal(self, name: str, value: Any) -> Sql:
        """One of a column's values, to compare with."""
        if self.is_text(name):
            return self.dialect.text(value) if isinstance(value, str) else whole(value)
        if self.storage(name) == "boolean":
            return sa.literal_column("TRUE" if value else "FALSE")
        is_exact = self.storage(name) == "integer" and (
            isinstance(value, int) or abs(value) < 2**53
        )
        return whole(int(value)) if is_exact else self.dialect.number(value)

    @property
    def weight(self) -> Sql:
        assert self.weights is not None
        return self.number(self.weights)

    def select(self, columns: Mapping[str, Sql]) -> sa.Select[Any]:
        """These expressions for each row, with its weight as `w` if it has one."""
        if self.weights is not None:
            columns = {"w": self.weight, **columns}
        used = _names_in([*columns.values(), *self.conditions])
        source = self.engine.source([j for j in self._positions.values() if f"c{j}" in used])
        for name in self.veils:
            if f"r{(j := self._positions[name])}" in used:
                ranks = self._ranks(name)
                source = source.outerjoin(ranks, ranks.c[f"t{j}"] == self._folded(name))
        labelled = (column.label(label) for label, column in columns.items())
        return sa.select(*labelled).select_from(source).where(*self.conditions)

    def totals(
        self, rows: sa.FromClause, share: Sql | None = None, tag: str = "", only: Sql | None = None
    ) -> list[Sql]:
        """The sums that `counts` reads: over each row's `share`, or the rows that meet `only`."""
        sums: dict[str, Any] = {"n": func.count() if share is None else func.sum(share)}
        if self.weights is not None:
            weight = rows.c.w if share is None else rows.c.w * share
            sums["sum_w"] = func.sum(weight)
            if self.weight_type == "sampling":
                sums["sum_ww"] = func.sum(weight * rows.c.w)
        if only is not None:
            sums = {name: total.filter(only) for name, total in sums.items()}
        return [sa.cast(total, sa.Double).label(name + tag) for name, total in sums.items()]

    def counts(self, found: pa.Table, tag: str = "") -> Counts:
        if self.weights is None:
            return Counts.of_rows(sums_in(found, f"n{tag}"))
        if self.weight_type == "frequency":
            return Counts.of_rows(sums_in(found, f"sum_w{tag}"))
        return Counts(*(sums_in(found, name + tag) for name in ("n", "sum_w", "sum_ww")))

    def one_row(self, totals: Sequence[Sql]) -> list[float]:
        labelled = (total.label(f"a{j}") for j, total in enumerate(totals))
        found = self.engine.fetch(sa.select(*labelled))
        return [float(floats(column)[0]) for column in found.columns]

    def count(self, most: int | None = None) -> int:
        """The rows as they are stored, whatever their weights."""
        rows = self.select({"one": whole(1)})
        rows = rows if most is None else rows.limit(whole(most))
        return int(self.one_row([func.count(rows.subquery().c.one)])[0])

    def series(self, name: str, values: pa.ChunkedArray) -> "pd.Series[Any]":
        """What `value` fetched, as pandas would hold it."""
        storage = self.storage(name)
        if name in self.veils:
            ranks = pd.Series(floats(values))
            return ranks.map(lambda rank: f"{ANONYMOUS}{rank:06.0f}", na_action="ignore")
        if storage in ("date", "instant"):
            seconds = np.clip(floats(values), -_END_OF_TIME, _END_OF_TIME)
            return pd.Series(np.round(seconds * 1e6).astype("datetime64[us]"))
        if self.is_numeric(name) and (storage != "integer" or values.null_count):
            return pd.Series(floats(values))
        series: pd.Series[Any] = values.to_pandas()
        return series

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.engine.names)}

    def _folded(self, name: str) -> Sql:
        return func.lower(func.trim(self.stored(name)))

    def _ranks(self, name: str) -> sa.Subquery:
        j, text = self._positions[name], func.trim(self.stored(name))
        rows = self.select({"folded": self._folded(name), "spelt": text}).subquery()
        rank = func.row_number().over(order_by=func.min(self.dialect.in_byte_order(rows.c.spelt)))
        ranks = sa.select(rows.c.folded.label(f"t{j}"), rank.label(f"r{j}"))
        is_common = func.count() >= whole(self.veils[name] or 1)
        return ranks.group_by(rows.c.folded).having(is_common).subquery()


def floats(values: pa.ChunkedArray) -> Floats:
    return np.array(values.cast(pa.float64(), safe=False).to_numpy(), np.float64)


def sums_in(found: pa.Table, name: str) -> Floats:
    """SQL's sum of nothing is NULL."""
    return floats(found[name].cast(pa.float64(), safe=False).fill_null(0.0))


def _names_in(expressions: Iterable[Sql]) -> set[str]:
    parts = (part for expression in expressions for part in iterate(expression))
    return {part.name for part in parts if isinstance(part, sa.ColumnClause)}
