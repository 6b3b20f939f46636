"""Spark frames. Only SQL is sent, so executors need nothing from this package."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import pyarrow as pa
import sqlalchemy as sa
from narwhals.dependencies import is_pyspark_connect_dataframe
from sqlalchemy import func

from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    NamedType,
    NanDialect,
    Sql,
    Storage,
    whole,
)
from fairdisc_plugins.tables._engines._engine import (
    Engine,
    as_arrow,
    as_sql,
    source_column,
)
from fairdisc_plugins.tables._faults import engine_errors

_METHOD_LIMIT = "spark.sql.codegen.hugeMethodLimit"
_MARK = 1_234_567_891
_STORAGE: dict[str, Storage] = {
    "string": "text",
    "boolean": "boolean",
    **dict.fromkeys(["byte", "short", "integer", "long"], "integer"),
    **dict.fromkeys(["float", "double"], "float"),
    "decimal": "decimal",
    **dict.fromkeys(["date", "timestamp_ntz"], "date"),
    "timestamp": "instant",
    "daytimeinterval": "duration",
    **dict.fromkeys(["array", "map", "struct", "variant"], "nested"),
}


class Spark(NanDialect):
    double_name = "DOUBLE"
    has_try_cast = True
    first_values_column = "col", 1

    def text(self, value: str) -> Sql:
        # In hexadecimal, as Spark expands backslashes, braces and ${variables} inside quotes.
        return self.as_text(sa.literal_column(f"X'{value.encode().hex()}'"))

    def as_text(self, column: Sql) -> Sql:
        return sa.cast(column, NamedType("STRING"))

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
        # The hash skips a NULL, so without a mark between values (1, NULL) would be (NULL, 1).
        marked = (part for value in values for part in (value, whole(_MARK)))
        return func.xxhash64(whole(seed), *marked).op("&")(whole(DRAWS - 1))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return func.regexp_like(text, self.text(pattern))

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.regexp_replace(text, self.text(pattern), self.text(new))

    def _days(self, date: Sql) -> Sql:
        return func.unix_date(date)

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(text, "date")


class SparkEngine(Engine):
    title = "Spark"
    dialect = Spark()

    def __init__(self, frame: Any) -> None:
        with engine_errors(self.title, secrets=()):
            super().__init__(frame.columns)
            self._types = [field.dataType.typeName() for field in frame.schema]
            names = [source_column(j).name for j in range(len(self.names))]
            columns = map(_in_binary, names, frame.schema, strict=True)
            # Dropping a view drops any cache of the same plan. One more column makes this plan
            # differ from the user's.
            self._frame = frame.toDF(*names).selectExpr(*columns, "0 AS spare")
        self._view = f"fairdisc_{uuid4().hex}"

    def storage(self, position: int) -> Storage:
        return _STORAGE.get(self._types[position], "other")

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        return sa.table(self._view)

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        with self._in_small_methods(), self._as_view():
            result = self._frame.sparkSession.sql(as_sql(statement))
            if hasattr(result, "toArrow"):  # From Spark 4.
                return result.toArrow()
            return as_arrow([result.collect()], result.columns)

    @contextmanager
    def _as_view(self) -> Iterator[None]:
        """Spark Connect 3.5 cannot be handed a frame with a statement."""
        self._frame.createOrReplaceTempView(self._view)
        try:
            yield
        finally:
            self._frame.sparkSession.catalog.dropTempView(self._view)

    @contextmanager
    def _in_small_methods(self) -> Iterator[None]:
        """Spark would code many columns in one Java method, which the JVM only interprets if it
        is over 8,000 bytes. A user's own limit stands, and a Connect server may forbid ours."""
        settings = self._frame.sparkSession.conf
        if is_pyspark_connect_dataframe(self._frame) or settings.get(_METHOD_LIMIT, None):
            yield
            return
        settings.set(_METHOD_LIMIT, "8000")
        try:
            yield
        finally:
            settings.unset(_METHOD_LIMIT)


def _in_binary(name: str, field: Any) -> str:
    """A collation would merge labels that differ, and no pattern can be matched under one."""
    is_collated = getattr(field.dataType, "collation", "UTF8_BINARY") != "UTF8_BINARY"
    return f"{name} COLLATE UTF8_BINARY AS {name}" if is_collated else name
