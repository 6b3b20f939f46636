"""Keep the statements that engines are sent, without their values, for someone to review."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlalchemy import Dialect

_RECORDS: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


@contextmanager
def recorded_sql() -> Iterator[list[str]]:
    """Collect each statement that a database, DuckDB or Spark is sent inside the block.

    Labels and numbers that may come from the data are shown as `?`. The text of your own query,
    which may hold a password, is shown as `...`.

    Examples
    --------
    >>> import duckdb
    >>> from fairdisc_plugins import outcome_rates
    >>> people = duckdb.sql("SELECT i % 2 AS sex, i % 3 = 0 AS hired FROM range(600) AS t(i)")
    >>> with recorded_sql() as statements:
    ...     rates = outcome_rates(people, groups="sex", target="hired")
    >>> "GROUP BY" in statements[-1]
    True
    """
    statements: list[str] = []
    token = _RECORDS.set((*_RECORDS.get(), statements))
    try:
        yield statements
    finally:
        _RECORDS.reset(token)


def record_sql(statement: Any, dialect: Dialect) -> None:
    """Call it just before a statement is sent. Plain text is kept whole, so it must be our own."""
    if records := _RECORDS.get():
        from fairdisc_plugins.tables._engines._masking import without_values

        text = statement if isinstance(statement, str) else without_values(statement, dialect)
        for statements in records:
            statements.append(text)
