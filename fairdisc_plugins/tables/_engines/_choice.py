"""Choose the engine for a database."""

from fairdisc_plugins.tables._engines._bigquery import BigQueryEngine
from fairdisc_plugins.tables._engines._database import DatabaseEngine, open_database
from fairdisc_plugins.tables._engines._databricks import DatabricksEngine
from fairdisc_plugins.tables._engines._duckdb import DuckDBEngine
from fairdisc_plugins.tables._engines._mysql import MySQLEngine
from fairdisc_plugins.tables._engines._postgres import PostgresEngine
from fairdisc_plugins.tables._engines._redshift import RedshiftEngine
from fairdisc_plugins.tables._engines._snowflake import SnowflakeEngine
from fairdisc_plugins.tables._engines._sql_server import SqlServerEngine
from fairdisc_plugins.tables._engines._sqlite import SQLiteEngine
from fairdisc_plugins.tables._engines._unknown import UnknownEngine
from fairdisc_plugins.tables._source import SqlSource

BACKENDS: dict[str, type[DatabaseEngine]] = {
    "bigquery": BigQueryEngine,
    "databricks": DatabricksEngine,
    "duckdb": DuckDBEngine,
    "mariadb": MySQLEngine,
    "mssql": SqlServerEngine,
    "mysql": MySQLEngine,
    "postgresql": PostgresEngine,
    "redshift": RedshiftEngine,
    "snowflake": SnowflakeEngine,
    "sqlite": SQLiteEngine,
}


def database_engine(source: SqlSource) -> DatabaseEngine:
    database = open_database(source.database)
    return BACKENDS.get(database.dialect.name, UnknownEngine)(database, source)
