"""Polars lazy frames, whose batches stream through DuckDB."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from fairdisc_plugins.tables._engines._dialect import (
    Storage,
)
from fairdisc_plugins.tables._engines._duckdb import DuckDB, duckdb_storage
from fairdisc_plugins.tables._engines._engine import Engine, as_sql, source_column
from fairdisc_plugins.tables._faults import engine_errors


class PolarsEngine(Engine):
    """Each statement runs the frame's plan anew, on the columns that it needs."""

    title = "Polars"
    dialect = DuckDB()

    def __init__(self, frame: Any) -> None:
        with engine_errors(self.title, secrets=()):
            super().__init__(frame.collect_schema().names())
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
