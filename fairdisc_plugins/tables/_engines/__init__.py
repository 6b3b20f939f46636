"""One file for each engine, with its types, its SQL and how it runs a statement."""

from fairdisc_plugins.tables._engines._choice import database_engine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    Dialect,
    PatternDialect,
    Sql,
    Storage,
    whole,
)
from fairdisc_plugins.tables._engines._engine import Engine, source_column

__all__ = [
    "DRAWS",
    "Dialect",
    "Engine",
    "PatternDialect",
    "Sql",
    "Storage",
    "database_engine",
    "source_column",
    "whole",
]
