"""The one GX metric: the batch, opened as a table.

GX computes a metric once for each set of arguments in a suite. The gates therefore get the same
table, and share the counts and fits that it remembers.
"""

from collections.abc import Callable
from typing import Any

from great_expectations.execution_engine.execution_engine import ExecutionEngine
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.execution_engine.sparkdf_execution_engine import SparkDFExecutionEngine
from great_expectations.execution_engine.sqlalchemy_execution_engine import (
    SqlAlchemyExecutionEngine,
)
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations._conditions import condition_columns
from fairdisc_plugins.tables import (
    SqlSource,
    Table,
    as_table,
    check_names,
    column_names,
    engine_errors,
)

TABLE_METRIC = "table.fairdisc_table"


def _opened(
    as_data: Callable[[Any], Any],
    execution_engine: ExecutionEngine[Any],
    metric_domain_kwargs: dict[str, Any],
    metric_value_kwargs: dict[str, Any],
    **_: Any,
) -> Table | FairdiscError:
    """A fault is returned, as GX would retry a metric that raises and then hide the message."""
    try:
        with engine_errors("Great Expectations", secrets=()):
            whole = {**metric_domain_kwargs, "row_condition": None}
            data = as_data(execution_engine.get_domain_records(whole))
            if condition := metric_domain_kwargs.get("row_condition"):
                # SQLite would read a quoted name that is no column's as a constant.
                check_names(condition_columns(condition), column_names(data))
                data = as_data(execution_engine.get_domain_records(metric_domain_kwargs))
        options = metric_value_kwargs
        return as_table(data, options["weight_column"], options["weight_type"])
    except FairdiscError as error:
        return error


def _drop_stale_rows(engine: SparkDFExecutionEngine) -> None:
    """GX persists each batch and never lets go, and Spark finds cached rows by their path. A file
    that was rewritten since an earlier validation would be judged on its old rows."""
    if engine._persist:
        engine.dataframe.unpersist(blocking=True)
    spec = engine.batch_manager.active_batch_spec
    if spec and (path := spec.get("path")):
        engine.spark.catalog.refreshByPath(str(path))


class FairdiscTable(TableMetricProvider):
    metric_name = TABLE_METRIC
    value_keys = ("weight_column", "weight_type")

    @metric_value(engine=PandasExecutionEngine)
    def _pandas(cls, **arguments: Any) -> Table | FairdiscError:
        return _opened(lambda frame: frame, **arguments)

    @metric_value(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, **arguments: Any) -> Table | FairdiscError:
        database = arguments["execution_engine"].engine
        return _opened(lambda rows: SqlSource(database, query=rows), **arguments)

    @metric_value(engine=SparkDFExecutionEngine)
    def _spark(cls, **arguments: Any) -> Table | FairdiscError:
        def fresh(frame: Any) -> Any:
            _drop_stale_rows(arguments["execution_engine"])
            return frame

        return _opened(fresh, **arguments)
