"""The few expressions that each engine spells in its own way. The base class is standard SQL."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Floats

Sql: TypeAlias = sa.ColumnElement[Any]
Storage: TypeAlias = Literal[
    "text", "other", "boolean", "integer", "float", "decimal", "date", "instant", "duration"
]
"""How a column is stored. Unlike a date, an instant has a time zone. Other is read as text."""

DRAWS = 2**30
_GOLDEN_STEP = 663_608_943


def whole(number: int) -> Sql:
    return sa.literal_column(str(number) if number >= 0 else f"({number})", sa.Integer)


class Dialect:
    has_grouping_sets = False
    counts_by_filter = False
    """Whether a filtered sum for each value beats a GROUP BY of each column."""
    has_hash = False
    needs_join_order = True
    """Whether to fix the order by outer joins, lest small tables be multiplied together first."""
    double_name = "DOUBLE PRECISION"
    first_values_column = "column", 1
    """What the engine calls the first column of a VALUES list."""

    def number(self, value: float) -> Sql:
        """A double, to the last bit."""
        if math.isinf(value):
            return sa.cast(sa.literal_column("'Infinity'"), sa.Double) * whole(-1 + 2 * (value > 0))
        return sa.literal_column(f"({value:.17e})", sa.Double)

    def text(self, value: str) -> Sql:
        return sa.literal(value)

    def constants(self, table: Floats, name: str) -> sa.Subquery:
        """A small table: its row numbers as `name`, and its doubles as `name`_0 and so on."""
        rows = [[str(j), *(f"{x:.17e}" for x in row)] for j, row in enumerate(table.tolist())]
        # The first row sets the types.
        rows[0][1:] = [f"CAST({x} AS {self.double_name})" for x in rows[0][1:]]
        values = ", ".join(f"({', '.join(row)})" for row in rows)
        prefix, first = self.first_values_column
        labels = [name, *(f"{name}_{k}" for k in range(table.shape[1]))]
        columns: list[Sql] = [
            sa.column(f"{prefix}{j}").label(label) for j, label in enumerate(labels, first)
        ]
        return sa.select(*columns).select_from(sa.text(f"(VALUES {values}) AS listed")).subquery()

    def read(self, column: Sql, storage: Storage) -> Sql:
        """Text, a boolean, an integer or a double. Times are seconds, and dates count from 1970."""
        if storage == "other":
            return self.as_text(column)
        if storage in ("float", "decimal"):
            return sa.cast(column, sa.Double)
        if storage in ("date", "instant", "duration"):
            microseconds = sa.cast(self.microseconds(column, storage), sa.Double)
            return microseconds.op("/", precedence=8)(self.number(1e6))
        return column

    def as_text(self, column: Sql) -> Sql:
        return sa.cast(column, sa.Text)

    def in_byte_order(self, text: Sql) -> Sql:
        return text

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        return func.round(sa.extract("epoch", column) * whole(1_000_000))

    def without_nan(self, number: Sql) -> Sql:
        return number

    def is_finite(self, number: Sql) -> Sql:
        return func.abs(number) <= self.number(1e308)

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        """How many edges lie below the number. If it is missing: NULL, or one more than all."""
        below = [(number <= self.number(edge), whole(j)) for j, edge in enumerate(edges)]
        return sa.case(*below, (number.is_not(None), whole(len(edges))))

    def count_few_distinct(self, value: Sql) -> Sql:
        return func.count(value.distinct())

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        return func.greatest(*numbers)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        """A number below `DRAWS`, spread evenly, that follows from the values and not their order.

        Standard SQL has no hash, so this takes golden-ratio steps through the sorted rows.
        """
        position = func.dense_rank().over(order_by=values) + whole(seed % DRAWS)
        return position * whole(_GOLDEN_STEP) % whole(DRAWS)

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        """Keep the planner from copying these columns' expressions into each place of use."""
        return select


class SQLite(Dialect):
    def number(self, value: float) -> Sql:
        # SQLite can be a bit off when it parses a number.
        return sa.literal(float(value), sa.Double)

    def read(self, column: Sql, storage: Storage) -> Sql:
        # An imported CSV file has empty text where a number is missing.
        is_text = storage in ("text", "other")
        return super().read(column if is_text else func.nullif(column, ""), storage)

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        has_fraction = func.substr(column, 20, 1) == "."
        fraction = sa.case((has_fraction, sa.cast(func.substr(column, 20), sa.Double)), else_=0)
        # Without its fraction, which SQLite would round to the next second from .9995 up.
        zone = func.ltrim(func.substr(column, 20), ".0123456789")
        seconds = func.strftime("%s", func.substr(column, 1, 19).op("||")(zone))
        return sa.cast(seconds, sa.Integer) * 1_000_000 + func.round(fraction * 1_000_000)

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        # With one argument, max is the aggregate; and a function takes at most 127.
        if len(numbers) > 100:
            return func.max(self.greatest(numbers[:50]), self.greatest(numbers[50:]))
        return func.max(*numbers)

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        return select.offset(whole(0))


class _WithNaN(Dialect):
    """Engines in which NaN equals itself and is above every number. All of them can hash."""

    has_hash = True

    def without_nan(self, number: Sql) -> Sql:
        return sa.case((sa.not_(func.isnan(number)), number))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        return sa.case((sa.not_(func.isnan(number)), super().bin(number, edges)))


class PostgreSQL(_WithNaN):
    """Its GROUPING SETS are left unused: they run on one core, and sort once for each set."""

    counts_by_filter = True

    def without_nan(self, number: Sql) -> Sql:
        return func.nullif(number, sa.cast(sa.literal_column("'NaN'"), sa.Double))

    def in_byte_order(self, text: Sql) -> Sql:
        return sa.collate(text, "C")

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        return func.round(func.date_part("epoch", column) * self.number(1e6))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        starts = [*(repr(math.nextafter(edge, math.inf)) for edge in edges), "NaN"]
        array: Sql = sa.literal_column(f"CAST('{{{','.join(starts)}}}' AS float8[])")
        return func.width_bucket(sa.cast(number, sa.Double), array)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        hashed = func.hash_record_extended(func.row(*values), whole(seed))
        return func.hashint8(hashed).op("&")(whole(DRAWS - 1))

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        return select.offset(whole(0))


class DuckDB(_WithNaN):
    has_grouping_sets = True
    needs_join_order = False
    first_values_column = "col", 0

    def is_finite(self, number: Sql) -> Sql:
        # DuckDB can settle a comparison from a Parquet file's statistics, which leave NaN out.
        return func.isfinite(number)

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        return func.epoch_us(column)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        return func.hash(func.hash(whole(seed), *values)).op("&")(whole(DRAWS - 1))


class _SparkString(sa.types.UserDefinedType[str]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "STRING"


class Spark(_WithNaN):
    double_name = "DOUBLE"
    first_values_column = "col", 1

    def text(self, value: str) -> Sql:
        # In hexadecimal, as Spark expands backslashes, braces and ${variables} inside quotes.
        return self.as_text(sa.literal_column(f"X'{value.encode().hex()}'"))

    def as_text(self, column: Sql) -> Sql:
        return sa.cast(column, _SparkString())

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        if storage == "instant":
            return func.unix_micros(column)
        # Any other route would pass through the session's time zone.
        start: Sql = sa.literal_column("TIMESTAMP_NTZ '1970-01-01 00:00:00'")
        end = start + column if storage == "duration" else func.to_timestamp_ntz(column)
        return func.timestampdiff(sa.literal_column("MICROSECOND"), start, end)

    def count_few_distinct(self, value: Sql) -> Sql:
        # Spark would copy each row once for each count(DISTINCT).
        return func.size(func.collect_set(value))

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        return func.xxhash64(whole(seed), *values).op("&")(whole(DRAWS - 1))
