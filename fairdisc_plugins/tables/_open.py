"""Choose the engine for some data."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pandas as pd
from narwhals import dependencies
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._clusters import check_roles
from fairdisc_plugins.tables._frames import frame_table
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._table import Table
from fairdisc_plugins.tables._values import unwrap
from fairdisc_plugins.tables._weights import WeightType

if TYPE_CHECKING:
    from fairdisc_plugins.tables._engines import Engine

_ENGINES: list[tuple[Callable[[Any], bool], str, str]] = [
    (lambda data: isinstance(data, SqlSource), "_choice", "database_engine"),
    (dependencies.is_duckdb_relation, "_duckdb", "RelationEngine"),
    (dependencies.is_polars_lazyframe, "_polars", "PolarsEngine"),
    (dependencies.is_pyspark_dataframe, "_spark", "SparkEngine"),
    (dependencies.is_pyspark_connect_dataframe, "_spark", "SparkEngine"),
]


def as_table(
    data: Any,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    whole: WeightType | None = None,
    *,
    clusters: str | None = None,
) -> Table:
    """Open `data` for counting. A table is returned as it is, with what it remembers.

    Whole-number weights with no `weight_type` are refused as ambiguous, unless `whole` names one.
    `clusters` names a column whose values each stand for one person or household.
    """
    if weight_type is not None:
        check_choice("weight_type", weight_type, WeightType)
    if isinstance(data, Table):
        if weights is not None or clusters is not None:
            raise DefinitionError("A table takes its weights and clusters when it is opened.")
        return data
    rows, options = unwrap(data)
    if (engine := _open_engine(rows)) is None:
        table = frame_table(data, weights, weight_type, whole)
        if clusters is None:
            return table
        check_roles(
            table.resolve(clusters), table.resolve(weights if isinstance(weights, str) else None)
        )
        return table.clustered(clusters)
    if weights is not None and not isinstance(weights, str):
        raise DefinitionError(
            "Where the rows are not in memory, the weights must be a column name."
        )
    from fairdisc_plugins.tables._remote import RemoteTable

    return RemoteTable.open(engine, options, weights, weight_type, whole, clusters)


def column_names(data: Any) -> list[str]:
    """The names of the columns, without reading a row."""
    data, _ = unwrap(data)
    engine = _open_engine(data)
    return list(map(str, data.columns)) if engine is None else engine.names


def load_rows(source: SqlSource) -> pd.DataFrame:
    """Every row of a table or query, for work that must write them out again."""
    from fairdisc_plugins.tables._engines import database_engine

    return database_engine(source).load()


def _open_engine(data: Any) -> Engine | None:
    for is_its_data, module, opener in _ENGINES:
        if is_its_data(data):
            # Imported here, so that no work waits for an engine that it does not use.
            engine: Engine = getattr(import_module(f"{__package__}._engines.{module}"), opener)(
                data
            )
            return engine
    if type(data).__module__.startswith("sqlalchemy."):
        raise DefinitionError(
            "Pass a SQLAlchemy table or query with its database, as SqlSource(engine, table=...) "
            "or SqlSource(engine, query=...)."
        )
    return None
