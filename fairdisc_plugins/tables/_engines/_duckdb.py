"""DuckDB, as a relation or through SQLAlchemy."""

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    NamedType,
    NanDialect,
    Sql,
    Storage,
    whole,
)
from fairdisc_plugins.tables._engines._engine import Engine, as_sql, source_column
from fairdisc_plugins.tables._faults import engine_errors

_STORAGE: dict[str, Storage] = {
    "VARCHAR": "text",
    "BOOLEAN": "boolean",
    "U?(TINY|SMALL)INT|U?INTEGER|U?BIGINT": "integer",
    "FLOAT|DOUBLE": "float",
    r"DECIMAL\(\d+, ?\d+\)|U?HUGEINT": "decimal",
    "DATE|TIMESTAMP(_[MN]?S)?": "date",
    "TIMESTAMP(TZ_NS| WITH TIME ZONE)": "instant",
    "INTERVAL": "duration",
    r"(?s)(STRUCT|MAP|TUPLE|UNION)\(.*|.*\]|JSON|VARIANT|GEOMETRY.*": "nested",
}


def duckdb_storage(column_type: object) -> Storage:
    name = str(column_type)
    return next((found for key, found in _STORAGE.items() if re.fullmatch(key, name)), "other")


class DuckDB(NanDialect):
    has_grouping_sets = True
    has_try_cast = True
    needs_join_order = False
    first_values_column = "col", 0

    def is_finite(self, number: Sql) -> Sql:
        # DuckDB can settle a comparison from a Parquet file's statistics, which leave NaN out.
        return func.isfinite(number)

    def read(self, column: Sql, storage: Storage) -> Sql:
        value = super().read(column, storage)
        return sa.collate(value, "C") if storage in ("text", "other") else value

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        if storage == "duration":
            return func.epoch_us(column)
        # No function takes a zoned timestamp in nanoseconds, and the cast may round them up.
        rounded = sa.cast(column, NamedType("TIMESTAMPTZ" if storage == "instant" else "TIMESTAMP"))
        return func.epoch_us(rounded) - sa.cast(rounded > column, sa.Integer)

    def count_distinct(self, text: Sql) -> Sql:
        # For count(DISTINCT) beside other aggregates, DuckDB 2 stores every row and reads it twice.
        return func.cardinality(func.histogram(text))

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        return func.hash(func.hash(whole(seed), *values)).op("&")(whole(DRAWS - 1))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return func.regexp_matches(text, self.text(pattern))

    def composed(self, text: Sql) -> Sql:
        return func.nfc_normalize(text)


class DuckDBEngine(DatabaseEngine):
    title = "DuckDB"
    dialect = DuckDB()

    def storage(self, position: int) -> Storage:
        return duckdb_storage(self._type_codes[position])


class RelationEngine(Engine):
    title = "DuckDB"
    dialect = DuckDB()

    def __init__(self, relation: Any) -> None:
        with engine_errors(self.title, secrets=()):
            super().__init__(relation.columns)
            self._types = relation.types
            renamed = (f"#{j + 1} AS {source_column(j)}" for j in range(len(self.names)))
            self._relation = relation.project(", ".join(renamed))

    def storage(self, position: int) -> Storage:
        return duckdb_storage(self._types[position])

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        return pa.table(self._relation.query("fairdisc_rows", as_sql(statement)))
