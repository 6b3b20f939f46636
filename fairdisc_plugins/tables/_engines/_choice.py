"""Choose the engine for a database."""

from fairdisc_plugins.tables._engines._database import DatabaseEngine, open_database
from fairdisc_plugins.tables._engines._duckdb import DuckDBEngine
from fairdisc_plugins.tables._engines._postgres import PostgresEngine
from fairdisc_plugins.tables._engines._sqlite import SQLiteEngine
from fairdisc_plugins.tables._source import SqlSource

BACKENDS: dict[str, type[DatabaseEngine]] = {
    "duckdb": DuckDBEngine,
    "postgresql": PostgresEngine,
    "sqlite": SQLiteEngine,
}


def database_engine(source: SqlSource) -> DatabaseEngine:
    database = open_database(source.database)
    return BACKENDS.get(database.dialect.name, DatabaseEngine)(database, source)
