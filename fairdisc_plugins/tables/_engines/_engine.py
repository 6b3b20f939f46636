"""What an engine must do: describe its rows, and run a statement over them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect

from fairdisc_plugins.tables._engines._dialect import Dialect, Storage
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._recording import record_sql
from fairdisc_plugins.tables._table import check_distinct


class Engine(ABC):
    """Statements call the columns c0, c1 and so on, so that users' names stay out of them."""

    title: str
    dialect: Dialect

    def __init__(self, names: Sequence[str]) -> None:
        check_distinct(names)
        self.names = list(names)

    @abstractmethod
    def storage(self, position: int) -> Storage: ...

    def source(self, positions: Sequence[int]) -> sa.FromClause:
        """The rows, with at least these columns."""
        return sa.table("fairdisc_rows")

    def fetch(self, statement: sa.Select[Any]) -> pa.Table:
        with engine_errors(self.title):
            return self._run(statement)

    @abstractmethod
    def _run(self, statement: sa.Select[Any]) -> pa.Table: ...


def source_column(position: int) -> sa.ColumnClause[Any]:
    return sa.column(f"c{position}")


def as_sql(statement: sa.Select[Any]) -> str:
    """The text to send to an engine that has no SQLAlchemy connection."""
    dialect = DefaultDialect(supports_native_boolean=True)
    record_sql(statement, dialect)
    return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


def as_arrow(batches: Iterable[Sequence[Sequence[Any]]], names: Sequence[str]) -> pa.Table:
    """One table from batches of rows."""
    parts = [pa.table({name: [] for name in names})]
    for rows in filter(None, batches):
        parts.append(pa.table(list(map(_array, zip(*rows, strict=True))), names=names))
    return pa.concat_tables(parts, promote_options="permissive")


def _array(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except OverflowError:  # Unsigned integers.
        return pa.array(values, pa.decimal128(38, 0))
