"""Choose the engine for some data."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from narwhals import dependencies
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._frames import frame_table
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._table import Table, WeightType

if TYPE_CHECKING:
    from fairdisc_plugins.tables._engines import Engine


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
    if (engine := _open_engine(data)) is None:
        table = frame_table(data, weights, weight_type, whole)
        return table if clusters is None else table.clustered(clusters)
    if clusters is not None:
        raise DefinitionError("Clusters need a frame in memory.")
    if weights is not None and not isinstance(weights, str):
        raise DefinitionError(
            "Where the rows are not in memory, the weights must be a column name."
        )
    from fairdisc_plugins.tables._remote import RemoteTable

    return RemoteTable.open(engine, weights, weight_type, whole)


def column_names(data: Any) -> list[str]:
    """The names of the columns, without reading a row."""
    engine = _open_engine(data)
    return list(map(str, data.columns)) if engine is None else engine.names


def load_rows(source: SqlSource) -> pd.DataFrame:
    """Every row of a table or query, for work that must write them out again."""
    from fairdisc_plugins.tables._engines import DatabaseEngine

    return DatabaseEngine(source).load()


def _open_engine(data: Any) -> "Engine | None":
    if (name := _engine_name(data)) is None:
        return None
    # Imported here, so that in-memory work does not wait for SQLAlchemy and DuckDB to load.
    from fairdisc_plugins.tables import _engines

    engine: Engine = getattr(_engines, name)(data)
    return engine


def _engine_name(data: Any) -> str | None:
    if isinstance(data, SqlSource):
        return "DatabaseEngine"
    if dependencies.is_polars_lazyframe(data):
        return "PolarsEngine"
    if dependencies.is_duckdb_relation(data):
        return "RelationEngine"
    if dependencies.is_pyspark_dataframe(data) or dependencies.is_pyspark_connect_dataframe(data):
        return "SparkEngine"
    if type(data).__module__.startswith("sqlalchemy."):
        raise DefinitionError(
            "Pass a SQLAlchemy table or query with its database, as SqlSource(engine, table=...) "
            "or SqlSource(engine, query=...)."
        )
    return None
