"""The one GX metric: the batch, opened as a table.

GX computes a metric once for each set of arguments in a suite. The gates therefore get the same
table, and share the counts and fits that it remembers.
"""

from collections.abc import Callable
from typing import Any

from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.expectations._conditions import condition_columns
from fairdisc_plugins.tables import Table, as_table, check_names

TABLE_METRIC = "table.fairdisc_table"


def _opened(open_batch: Callable[[], Any], arguments: dict[str, Any]) -> Table | FairdiscError:
    """A fault is returned, as GX would retry a metric that raises and then hide the message."""
    try:
        return as_table(open_batch(), arguments["weight_column"], arguments["weight_type"])
    except FairdiscError as error:
        return error


class FairdiscTable(TableMetricProvider):
    metric_name = TABLE_METRIC
    value_keys = ("weight_column", "weight_type")

    @metric_value(engine=PandasExecutionEngine)
    def _pandas(
        cls,
        execution_engine: PandasExecutionEngine,
        metric_domain_kwargs: dict[str, Any],
        metric_value_kwargs: dict[str, Any],
        **_: Any,
    ) -> Table | FairdiscError:
        def open_batch() -> Any:
            whole = execution_engine.get_domain_records(
                {**metric_domain_kwargs, "row_condition": None}
            )
            check_names(
                condition_columns(metric_domain_kwargs.get("row_condition")),
                list(map(str, whole.columns)),
            )
            return execution_engine.get_domain_records(metric_domain_kwargs)

        return _opened(open_batch, metric_value_kwargs)
