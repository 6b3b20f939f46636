"""Any database that SQLAlchemy can reach."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables._engines._dialects import (
    Dialect,
    DuckDB,
    PostgreSQL,
    Sql,
    SQLite,
    Storage,
    whole,
)
from fairdisc_plugins.tables._engines._duckdb import duckdb_storage
from fairdisc_plugins.tables._engines._engine import Engine, as_arrow, source_column
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._urls import connection_url, database_file

_ROWS_AT_ONCE = 10_000
"""Rows are converted a few at a time, as Python's objects take ten times the room."""
_KNOWN = {
    "sqlite": ("SQLite", SQLite()),
    "postgresql": ("PostgreSQL", PostgreSQL()),
    "duckdb": ("DuckDB", DuckDB()),
}
_POSTGRES_TYPES: dict[int, Storage] = {
    16: "boolean",
    **dict.fromkeys([20, 21, 23], "integer"),
    **dict.fromkeys([25, 1043], "text"),
    # PostgreSQL's numeric can be NaN, as its floats can.
    **dict.fromkeys([700, 701, 1700], "float"),
    **dict.fromkeys([1082, 1114], "date"),
    1184: "instant",
    1186: "duration",
}
_DBAPI_TYPES: dict[str, Storage] = {"NUMBER": "decimal", "DATETIME": "date"}


class DatabaseEngine(Engine):
    def __init__(self, source: SqlSource) -> None:
        self._database = _open_database(source.database)
        self._rows = _rows_of(source)
        backend, url = self._database.dialect.name, self._database.engine.url
        title, dialect = _KNOWN.get(backend, (backend, Dialect()))
        options = [value for values in url.normalized_query.values() for value in values]
        nothing = sa.select(sa.text("*")).select_from(self._rows).limit(whole(0))
        with (
            engine_errors(title, secrets=[url.password or "", *options]),
            self._connect() as connection,
            connection.execute(nothing) as result,
        ):
            self._type_codes: list[Any] = [column[1] for column in result.cursor.description]
            super().__init__(title, dialect, list(result.keys()))

    def storage(self, position: int) -> Storage:
        code = self._type_codes[position]
        if isinstance(self.dialect, SQLite):
            return self._sqlite_storage[position]
        if isinstance(self.dialect, DuckDB):
            return duckdb_storage(code)
        if isinstance(self.dialect, PostgreSQL):
            return _POSTGRES_TYPES.get(code, "other")
        driver = self._database.dialect.loaded_dbapi
        matches = (
            kind for name, kind in _DBAPI_TYPES.items() if code == getattr(driver, name, ...)
        )
        return next(matches, "text")

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        # Where SQLAlchemy folds the case of names, it alone knows which of them to quote.
        quote = None if getattr(self._database.dialect, "requires_name_normalize", 0) else True
        columns: list[Sql] = [
            sa.column(sa.quoted_name(self.names[j], quote)).label(source_column(j).name)
            for j in positions or [0]
        ]
        return sa.select(*columns).select_from(self._rows).subquery()

    def load(self) -> pd.DataFrame:
        """Every row, as the driver gives it. Nothing is committed, so no query changes the data."""
        with engine_errors(self.title), self._connect() as connection:
            rows = connection.execute(sa.select(sa.text("*")).select_from(self._rows)).all()
        return pd.DataFrame(rows, columns=self.names, dtype=object)

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        with self._connect() as connection, ExitStack() as stack:
            if isinstance(self.dialect, PostgreSQL):
                stack.enter_context(_planned_for_counting(connection))
            # No statement is run twice, and cached ones would only hold memory.
            result = connection.execute(statement, execution_options={"compiled_cache": None})
            return as_arrow(result.partitions(_ROWS_AT_ONCE), list(result.keys()))

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        """A connection, left in or out of a transaction as it was found."""
        if isinstance(self._database, sa.Engine):
            with self._database.connect() as connection:
                yield connection
            return
        was_idle = not self._database.in_transaction()
        try:
            yield self._database
        finally:
            if was_idle:
                self._database.rollback()

    @cached_property
    def _sqlite_storage(self) -> list[Storage]:
        """SQLite types each value and not each column, so one scan asks what they all are."""
        positions = range(len(self.names))
        found = [func.sum(_sqlite_kind(source_column(j)).distinct()) for j in positions]
        labelled = (kinds.label(f"k{j}") for j, kinds in enumerate(found))
        [row] = self.fetch(sa.select(*labelled).select_from(self.source(positions))).to_pylist()
        by_kinds: dict[int | None, Storage] = {
            None: "float",
            1: "integer",
            2: "float",
            3: "float",
            4: "date",
        }
        return [by_kinds.get(kinds, "other") for kinds in row.values()]


@contextmanager
def _planned_for_counting(connection: sa.Connection) -> Iterator[None]:
    """PostgreSQL expects far more groups than there are, and would sort, or spill to disk.
    Compiling hundreds of CASEs takes longer than it saves, and a sample is worth a parallel scan.
    Rolling back undoes the settings."""
    if getattr(connection.connection.dbapi_connection, "autocommit", False):
        yield
        return
    savepoint = connection.begin_nested()
    try:
        connection.exec_driver_sql(
            "SELECT set_config('jit', 'off', true), set_config('enable_sort', 'off', true), "
            "set_config('parallel_tuple_cost', '0.001', true), "
            "set_config('work_mem', greatest(setting::int, 32768)::text, true) "
            "FROM pg_settings WHERE name = 'work_mem'"
        )
        yield
    finally:
        savepoint.rollback()


def _sqlite_kind(value: Sql) -> Sql:
    """A bit each for integers, floats, ISO 8601 dates and anything else; NULL for a blank."""
    is_date = value.op("GLOB", is_comparison=True)("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*")
    return sa.case(
        (func.typeof(value) == "integer", 1),
        (func.typeof(value) == "real", 2),
        (is_date & func.julianday(value).is_not(None), 4),
        (value != "", 8),
    )


def _open_database(database: Any) -> sa.Engine | sa.Connection:
    if isinstance(database, sa.Engine | sa.Connection):
        return database
    url = connection_url(database)
    # The driver would create it.
    if (file := database_file(url)) and not file.exists():
        raise DataError(f"There is no database file {quoted(file, 200)}.")
    with engine_errors("SQLAlchemy", secrets=[url.password or ""]):
        return sa.create_engine(url, poolclass=sa.NullPool)


def _rows_of(source: SqlSource) -> sa.FromClause:
    if isinstance(source.table, str):
        return sa.table(source.table, schema=source.schema)
    rows = source.query if source.table is None else source.table
    if isinstance(rows, str):
        # The line break ends a closing comment, and a bare colon would name a parameter.
        rows = sa.text(rows.strip().rstrip(";").replace(":", r"\:") + "\n")
    if isinstance(rows, sa.TextClause):
        rows = rows.columns()
    if isinstance(rows, sa.SelectBase):
        return rows.subquery()
    if isinstance(rows, sa.FromClause):
        return rows
    raise DefinitionError(f"The rows must be a table or a query; got {type(rows).__name__}.")
