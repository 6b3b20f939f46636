"""DuckDB relations, and Polars lazy frames, whose batches stream through DuckDB."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from fairdisc_plugins.tables._engines._dialects import DuckDB, Storage
from fairdisc_plugins.tables._engines._engine import Engine, as_sql, source_column
from fairdisc_plugins.tables._faults import engine_errors

_STORAGE: dict[str, Storage] = {
    "VARCHAR": "text",
    "BOOLEAN": "boolean",
    "U?(TINY|SMALL)INT|U?INTEGER|BIGINT": "integer",
    "FLOAT|DOUBLE": "float",
    r"DECIMAL\(\d+, ?\d+\)|UBIGINT|U?HUGEINT": "decimal",
    "DATE|TIMESTAMP(_[MN]?S)?": "date",
    "TIMESTAMP(TZ_NS| WITH TIME ZONE)": "instant",
    "INTERVAL": "duration",
}
_COSTLY_TO_REPEAT = re.compile(
    "csv|json|xlsx|arrow|join|cross|group.by|window|order.by|top.n|sample|postgres|mysql|sqlite",
    re.I,
)


def duckdb_storage(column_type: object) -> Storage:
    name = str(column_type)
    return next((found for key, found in _STORAGE.items() if re.fullmatch(key, name)), "other")


class RelationEngine(Engine):
    def __init__(self, relation: duckdb.DuckDBPyRelation) -> None:
        with engine_errors("DuckDB", secrets=()):
            super().__init__("DuckDB", DuckDB(), relation.columns)
            self._types = relation.types
            renamed = (f"#{j + 1} AS {source_column(j)}" for j in range(len(self.names)))
            self._relation = relation.project(", ".join(renamed))

            self.reads_columns_apart = not _COSTLY_TO_REPEAT.search(relation.explain())

    def storage(self, position: int) -> Storage:
        return duckdb_storage(self._types[position])

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        return pa.table(self._relation.query("fairdisc_rows", as_sql(statement)))


class PolarsEngine(Engine):
    """Each statement runs the frame's plan anew, on the columns that it needs."""

    def __init__(self, frame: Any) -> None:
        import polars as pl

        with engine_errors("Polars", secrets=()):
            super().__init__("Polars", DuckDB(), frame.collect_schema().names())
            self._frame = frame.select(
                pl.nth(j).alias(source_column(j).name) for j in range(len(self.names))
            ).with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
            self._database = duckdb.connect()
            self._types = self._database.from_arrow(self._no_rows(self._frame)).types
        self._serial = count()

    def storage(self, position: int) -> Storage:
        return duckdb_storage(self._types[position])

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        # A stream can be read only once, so each use has a name of its own.
        return sa.table(f"stream_{next(self._serial)}", *map(source_column, positions or [0]))

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        with self._database.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            for source in {x for x in iterate(statement) if isinstance(x, sa.TableClause)}:
                cursor.register(source.name, self._stream(self._frame.select(source.c.keys())))
            return pa.table(cursor.sql(as_sql(statement)))

    def _stream(self, frame: Any) -> pa.RecordBatchReader:
        parts = (part.to_arrow() for part in frame.collect_batches(lazy=True))
        batches = (batch for part in parts for batch in part.to_batches())
        return pa.RecordBatchReader.from_batches(self._no_rows(frame).schema, batches)

    @staticmethod
    def _no_rows(frame: Any) -> pa.Table:
        return frame.clear().collect().to_arrow()
