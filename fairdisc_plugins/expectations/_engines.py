"""Hand GX any data that a measure takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.gates._conditions import (
    as_pandas,
    is_spark,
    read_condition,
    rows_where,
    select_rows,
)
from fairdisc_plugins.tables import SqlSource, connection_url
from fairdisc_plugins.tables._recording import record_sql

_ROWS = "fairdisc_batch_rows"


@contextmanager
def validating(data: Any, columns: list[str] | None) -> Iterator[Callable[[Sequence[Any]], Any]]:
    """A function from expectations to their results. Where GX cannot reach the rows, `columns`
    are loaded."""
    if is_spark(data):
        spark = inside.SparkDFExecutionEngine(spark=data.sparkSession, persist=False)
        yield partial(inside.validate, spark, data)
    elif _can_connect(data):
        url = connection_url(data.database).render_as_string(hide_password=False)
        database = inside.SqlAlchemyExecutionEngine(connection_string=url)
        try:
            _put_rows_in_last(database.engine, data)
            sa.event.listen(database.engine, "before_execute", _record)
            yield partial(inside.validate, database, f"SELECT * FROM {_ROWS}")
        finally:
            database.close()
    elif isinstance(data, SqlSource):
        yield partial(_validate_loaded, data, columns, {})
    else:
        yield partial(inside.validate, inside.PandasExecutionEngine(), as_pandas(data, columns))


def _record(connection: sa.Connection, statement: Any, *_: Any) -> None:
    record_sql(statement, connection.dialect)


def _validate_loaded(
    source: SqlSource, columns: list[str] | None, frames: dict[str, Any], expectations: Any
) -> list[Any]:
    """The database applies each row condition, as pandas would treat blanks in another way."""
    results = []
    for expectation in expectations:
        condition = read_condition(getattr(expectation, "row_condition", None))
        if (key := repr(condition)) not in frames:
            frames[key] = as_pandas(rows_where(source, condition), columns)
        whole = expectation.copy(update={"row_condition": None}) if condition else expectation
        results += inside.validate(inside.PandasExecutionEngine(), frames[key], [whole])
    return results


def _can_connect(data: Any) -> bool:
    """GX opens connections of its own, which would not see an open one's temporary tables or
    uncommitted rows, and its statements fail on DuckDB."""
    return (
        isinstance(data, SqlSource)
        and isinstance(data.database, str | sa.URL)
        and isinstance(data.query if data.table is None else data.table, str)
        and connection_url(data.database).get_backend_name() != "duckdb"
    )


def _put_rows_in_last(engine: sa.Engine, source: SqlSource) -> None:
    """GX compiles a query's text several times, which turns `:word` into NULL and may double `%`.
    So it gets a made-up table's name, and the query takes its place on the way to the driver."""
    rows = f"({select_rows(source).compile(engine)}) {_ROWS}"

    @sa.event.listens_for(engine, "before_cursor_execute", retval=True)
    def replace(_: Any, __: Any, statement: str, parameters: Any, *___: Any) -> tuple[str, Any]:
        return statement.replace(_ROWS, rows), parameters
