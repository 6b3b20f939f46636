"""Any database that SQLAlchemy can reach. Each kind says how its driver names the types."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines._dialect import Sql, Storage, whole
from fairdisc_plugins.tables._engines._engine import Engine, as_arrow, source_column
from fairdisc_plugins.tables._engines._queries import queries_as_written
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._recording import record_sql
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._urls import connection_url, database_file, secrets_in

_ROWS_AT_ONCE = 10_000
"""Rows are converted a few at a time, as Python's objects take ten times the room."""
_VALUE_TYPES: dict[Storage, Callable[[Any], bool]] = {
    "boolean": pa.types.is_boolean,
    "integer": pa.types.is_integer,
    "float": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "other": lambda kind: kind in (pa.string(), pa.null()) or pa.types.is_time(kind),
    "duration": pa.types.is_duration,
    "instant": lambda kind: pa.types.is_timestamp(kind) and kind.tz is not None,
    "date": pa.types.is_temporal,
    "nested": pa.types.is_nested,
}


class DatabaseEngine(Engine):
    def __init__(self, database: sa.Engine | sa.Connection, source: SqlSource) -> None:
        self._database = database
        self._rows = source.rows()
        self._found: dict[int, Storage] = {}
        nothing = sa.select(sa.text("*")).select_from(self._rows).limit(0)
        with (
            engine_errors(self.title, secrets_in(database.engine.url)),
            self._connect() as connection,
            self._execute(connection, nothing) as result,
        ):
            self._described: list[Any] = list(result.cursor.description)
            self._type_codes = [column[1] for column in self._described]
            # SQLAlchemy shows names that need no quotes in lower case, so two can become one.
            shown = list(map(str, result.keys()))
            is_clear = len(set(shown)) == len(shown)
            super().__init__(shown if is_clear else [column[0] for column in self._described])

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        columns = (self._column(j).label(source_column(j).name) for j in positions or [0])
        return sa.select(*columns).select_from(self._rows).subquery()

    def load(self) -> pd.DataFrame:
        """Every row, as the driver gives it. Nothing is committed, so no query changes the data."""
        with engine_errors(self.title), self._connect() as connection:
            rows = self._execute(connection, sa.select(sa.text("*")).select_from(self._rows)).all()
        return pd.DataFrame(rows, columns=self.names, dtype=object)

    def _column(self, position: int) -> Sql:
        return sa.column(sa.quoted_name(self._described[position][0], quote=True))

    def _ask(self, questions: Sequence[Sql]) -> list[Any]:
        """Aggregates over none of the rows. They cost no scan, and have their columns' types."""
        labelled = (question.label(f"a{j}") for j, question in enumerate(questions))
        statement = sa.select(*labelled).select_from(self._rows).where(whole(1) == whole(0))
        return [column[0].as_py() for column in self.fetch(statement).columns]

    def _storage_of_values(self, position: int) -> Storage:
        """For a type that the driver does not name."""
        if position not in self._found:
            self._found[position] = self._look_at_values(position)
        return self._found[position]

    def _look_at_values(self, position: int) -> Storage:
        column = DatabaseEngine._column(self, position)
        values = sa.select(column.label("x")).select_from(self._rows).where(column.is_not(None))
        [kind] = self.fetch(values.limit(100)).schema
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
            # Some databases give names back in capitals.
            names = statement.selected_columns.keys()
            if len(result.keys()) != len(names):
                raise DataError(
                    f"{self.title} did not answer with the columns that were asked for."
                )
            return as_arrow(result.partitions(_ROWS_AT_ONCE), names)

    def _execute(
        self, connection: sa.Connection, statement: sa.Select[Any]
    ) -> sa.CursorResult[Any]:
        record_sql(statement, connection.dialect)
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
    with engine_errors("SQLAlchemy", secrets_in(url)):
        return sa.create_engine(url, poolclass=sa.NullPool)
