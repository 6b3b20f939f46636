"""What differs between engines: their types, a few SQL functions, and how a statement is run."""

from fairdisc_plugins.tables._engines._dialects import DRAWS, Dialect, Sql, Storage, whole
from fairdisc_plugins.tables._engines._duckdb import PolarsEngine, RelationEngine
from fairdisc_plugins.tables._engines._engine import Engine, source_column
from fairdisc_plugins.tables._engines._spark import SparkEngine
from fairdisc_plugins.tables._engines._sqlalchemy import DatabaseEngine

__all__ = [
    "DRAWS",
    "DatabaseEngine",
    "Dialect",
    "Engine",
    "PolarsEngine",
    "RelationEngine",
    "SparkEngine",
    "Sql",
    "Storage",
    "source_column",
    "whole",
]
