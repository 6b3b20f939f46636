"""Any database that SQLAlchemy can reach. One with no file of its own gets standard SQL."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines._dialect import Dialect, Sql, Storage, whole
from fairdisc_plugins.tables._engines._engine import Engine, as_arrow, source_column
from fairdisc_plugins.tables._engines._queries import queries_as_written
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._urls import connection_url, database_file

_ROWS_AT_ONCE = 10_000
"""Rows are converted a few at a time, as Python's objects take ten times the room."""
_DBAPI_TYPES: dict[str, Storage] = {"STRING": "text", "NUMBER": "decimal", "DATETIME": "date"}
_VALUE_TYPES: dict[Storage, Callable[[Any], bool]] = {
    "text": pa.types.is_string,
    "boolean": pa.types.is_boolean,
    "integer": pa.types.is_integer,
    "float": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "other": lambda kind: pa.types.is_time(kind) or pa.types.is_null(kind),
    "duration": pa.types.is_duration,
    "date": pa.types.is_temporal,
    "nested": pa.types.is_nested,
}


class DatabaseEngine(Engine):
    title = "SQLAlchemy"
    dialect: Dialect = Dialect()

    def __init__(self, database: sa.Engine | sa.Connection, source: SqlSource) -> None:
        self._database = database
        self._rows = source.rows()
        self._found: dict[int, Storage] = {}
        url = database.engine.url
        options = [value for values in url.normalized_query.values() for value in values]
        nothing = sa.select(sa.text("*")).select_from(self._rows).limit(whole(0))
        with (
            engine_errors(self.title, secrets=[url.password or "", *options]),
            self._connect() as connection,
            self._execute(connection, nothing) as result,
        ):
            self._type_codes: list[Any] = [column[1] for column in result.cursor.description]
            super().__init__(list(result.keys()))

    def storage(self, position: int) -> Storage:
        if position not in self._found:
            code, driver = self._type_codes[position], self._database.dialect.loaded_dbapi
            named = [kind for x, kind in _DBAPI_TYPES.items() if code == getattr(driver, x, ...)]
            self._found[position] = named[0] if named else self._storage_of_values(position)
        return self._found[position]

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        columns = (self._column(j).label(source_column(j).name) for j in positions or [0])
        return sa.select(*columns).select_from(self._rows).subquery()

    def load(self) -> pd.DataFrame:
        """Every row, as the driver gives it. Nothing is committed, so no query changes the data."""
        with engine_errors(self.title), self._connect() as connection:
            rows = self._execute(connection, sa.select(sa.text("*")).select_from(self._rows)).all()
        return pd.DataFrame(rows, columns=self.names, dtype=object)

    def _column(self, position: int) -> Sql:
        # Where SQLAlchemy folds the case of names, it alone knows which of them to quote.
        quote = None if getattr(self._database.dialect, "requires_name_normalize", 0) else True
        return sa.column(sa.quoted_name(self.names[position], quote))

    def _storage_of_values(self, position: int) -> Storage:
        """For a type that the driver does not name."""
        [column] = self.source([position]).c
        [kind] = self.fetch(sa.select(column).where(column.is_not(None)).limit(whole(100))).schema
        for storage, is_so in _VALUE_TYPES.items():
            if is_so(kind.type):
                return storage
        raise DataError(
            f"Column {quoted(self.names[position])} has a type that cannot be read. Cast it to a "
            "number, a date or text in the query, or leave it out."
        )

    def _run(self, statement: sa.Select[Any]) -> pa.Table:
        with self._connect() as connection, self._prepared(connection):
            result = self._execute(connection, statement)
            return as_arrow(result.partitions(_ROWS_AT_ONCE), list(result.keys()))

    def _execute(
        self, connection: sa.Connection, statement: sa.Select[Any]
    ) -> sa.CursorResult[Any]:
        with queries_as_written(connection):
            # No statement is run twice, and cached ones would only hold memory.
            return connection.execute(statement, execution_options={"compiled_cache": None})

    @contextmanager
    def _prepared(self, connection: sa.Connection) -> Iterator[None]:
        """Set a connection up for one statement."""
        yield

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


def open_database(database: Any) -> sa.Engine | sa.Connection:
    if isinstance(database, sa.Engine | sa.Connection):
        return database
    url = connection_url(database)
    # The driver would create it.
    if (file := database_file(url)) and not file.exists():
        raise DataError(f"There is no database file {quoted(file, 200)}.")
    with engine_errors("SQLAlchemy", secrets=[url.password or ""]):
        return sa.create_engine(url, poolclass=sa.NullPool)
