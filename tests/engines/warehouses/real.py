"""Servers that a real driver reaches on loopback: MySQL, MariaDB, and two emulators."""

import io
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from fairdisc_plugins.tables import SqlSource
from tests.engines.stores import Database, new_context, sql_type


def finite(table):
    """With NULL for NaN and infinity."""
    for j, column in enumerate(table.columns):
        if pa.types.is_floating(column.type):
            known = pc.if_else(pc.is_finite(column), column, None)
            table = table.set_column(j, table.field(j), known)
    return table


class Warehouse(Database):
    def as_stored(self, table):
        """As near to the table as this engine can hold."""
        return table


class MySQL(Warehouse):
    def as_stored(self, table):
        schema = [x.with_type(pa.int8()) if x.type == pa.bool_() else x for x in table.schema]
        return finite(table).cast(pa.schema(schema))

    def source(self):
        return new_context().data_sources.add_sql("sql", connection_string=self.url)

    def write(self, table, name):
        made = sa.Table(name, sa.MetaData(), *map(self._column, table.schema))
        marks = ", ".join(["%s"] * len(table.columns))
        with self.engine.begin() as connection:
            made.create(connection)
            if len(table):
                rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
                connection.exec_driver_sql(f"INSERT INTO {name} VALUES ({marks})", list(rows))

    def _column(self, field):
        is_moment = pa.types.is_timestamp(field.type)
        return sa.Column(field.name, mysql.DATETIME(fsp=6) if is_moment else sql_type(field.type))


class Snowflake(Warehouse):
    """The connector and its dialect, talking to fakesnow's server."""

    def __init__(self, folder, port):
        self.arguments = {
            "host": "127.0.0.1",
            "port": port,
            "protocol": "http",
            # The connector would try again for ever when fakesnow cannot answer.
            "query_timeout": 60,
            "request_timeout": 60,
            "platform_detection_timeout_seconds": 0.0,
            "log_imported_packages_in_telemetry": False,
            "session_parameters": {
                "CLIENT_TELEMETRY_ENABLED": False,
                "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
            },
        }
        url = "snowflake://fake:snow@fake-snow/hr/public?warehouse=small&role=reader"
        super().__init__(folder, url, connect_args=self.arguments)
        self.execute("SELECT 1")

    def source(self):
        return new_context().data_sources.add_snowflake(
            "snow", connection_string=self.url, kwargs={"connect_args": self.arguments}
        )

    def write(self, table, name):
        """As Snowflake does, it keeps a name that needs no quotes in capitals."""
        places = [f"C{j}" for j in range(table.num_columns)]
        pyarrow.parquet.write_table(table.rename_columns(places), path := self.folder / name)
        names = (
            self.engine.dialect.denormalize_name(x).replace('"', '""') for x in table.column_names
        )
        columns = ", ".join(map('{} AS "{}"'.format, places, names, strict=True))
        # fakesnow hands a function that it does not know to DuckDB.
        statement = f"CREATE TABLE {name} AS SELECT {columns} FROM read_parquet('{path}')"
        with self.engine.begin() as connection:
            connection.connection.cursor().execute(statement)


@contextmanager
def running_snowflake(folder):
    os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
    import fakesnow

    with fakesnow.server() as reached:
        store = Snowflake(folder, reached["port"])
        yield store
        store.engine.dispose()


class BigQuery(Warehouse):
    """Google's client and the dialect, talking to bqemulator."""

    def __init__(self, folder, port):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        self.client = bigquery.Client(
            "test-project",
            AnonymousCredentials(),
            client_options={"api_endpoint": f"http://127.0.0.1:{port}"},
        )
        self.client.create_dataset("hr")
        self.schemas = {}
        self.asked = []
        # The storage client would go to Google's own address.
        self.arguments = {"client": self.client, "prefer_bqstorage_client": False}
        url = "bigquery://test-project/hr?user_supplied_client=True"
        super().__init__(folder, url, connect_args=self.arguments)

    def note(self, connection, cursor, statement, parameters, *_):
        if connection.dialect.name == "bigquery":
            self.asked.append((statement, parameters))

    def as_stored(self, table):
        return table.rename_columns([re.sub(r"\W", "_", name) for name in table.column_names])

    def data(self, name):
        return SqlSource(self.engine, table=name, schema="hr")

    def batch(self, name):
        source = new_context().data_sources.add_bigquery(
            "big", connection_string=self.url, kwargs={"connect_args": self.arguments}
        )
        asset = source.add_table_asset(name, table_name=name, schema_name="hr")
        return asset.add_batch_definition_whole_table("all").get_batch()

    def write(self, table, name):
        from google.cloud import bigquery

        self.schemas[name] = table.schema
        pyarrow.parquet.write_table(table, file := io.BytesIO())
        fields = [bigquery.SchemaField(x.name, bigquery_type(x.type)) for x in table.schema]
        self.client.create_table(bigquery.Table(f"test-project.hr.{name}", fields))
        how = bigquery.LoadJobConfig(source_format="PARQUET")
        self.client.load_table_from_file(file, f"hr.{name}", rewind=True, job_config=how).result()


def bigquery_type(stored):
    if pa.types.is_timestamp(stored):
        return "TIMESTAMP" if stored.tz else "DATETIME"
    types = {
        pa.types.is_boolean: "BOOL",
        pa.types.is_integer: "INT64",
        pa.types.is_floating: "FLOAT64",
        pa.types.is_decimal: "NUMERIC",
        pa.types.is_date: "DATE",
    }
    return next((found for is_so, found in types.items() if is_so(stored)), "STRING")


@contextmanager
def running_bigquery(folder, python):
    """The emulator would download any DuckDB extension that it lacks, so it is given the one that
    it needs, and is told to do without the others."""
    settings = {"HOME": str(folder), "PYTHONPATH": "", "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
    settings["BQEMU_LOG_LEVEL"] = "critical"
    [spatial] = python.parents[1].rglob("spatial.duckdb_extension")
    install = "import duckdb, sys; duckdb.install_extension(sys.argv[1])"
    subprocess.run([python, "-c", install, spatial], env=os.environ | settings, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [python.with_name("bqemulator"), "start", f"--rest-port={port}", "--grpc-port=0"]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            else:
                raise RuntimeError("The BigQuery emulator did not start.")
            store = BigQuery(folder, port)
            # On the class, as GX makes engines of its own.
            sa.event.listen(sa.Engine, "before_cursor_execute", store.note)
            yield store
            sa.event.remove(sa.Engine, "before_cursor_execute", store.note)
        finally:
            server.kill()
