"""Put a frame into each engine, and reach it directly or through Great Expectations."""

import io
from itertools import count

import duckdb
import great_expectations as gx
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import sqlalchemy as sa

from fairdisc_plugins.tables import SqlSource

_serial = count()


def new_name():
    return f"t{next(_serial)}"


def as_arrow(frame):
    if isinstance(frame, pa.Table):
        return frame
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def new_context():
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    return context


def frame_batch(frame):
    asset = new_context().data_sources.add_pandas("frames").add_dataframe_asset("frame")
    return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})


def start_spark(master, folder, **settings):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(master)
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder),
    }
    return builder.config(map=defaults | settings).getOrCreate()


class Store:
    """`put` stores a frame and gives its name, which `data` and `batch` take."""

    def __init__(self, folder):
        self.folder = folder
        self._kept = {}

    def put(self, frame):
        if id(frame) not in self._kept:
            self.write(as_arrow(frame), name := new_name())
            self._kept[id(frame)] = frame, name
        return self._kept[id(frame)][1]

    def open(self, frame):
        return self.data(self.put(frame))

    def path(self, name):
        return str(self.folder / f"{name}.parquet")

    def write(self, table, name):
        pyarrow.parquet.write_table(table, self.path(name))


class Relations(Store):
    def __init__(self, folder):
        super().__init__(folder)
        self.connection = duckdb.connect()
        self.connection.execute("SET TimeZone = 'Asia/Tokyo'")

    def data(self, name):
        return self.connection.read_parquet(self.path(name))


class LazyFrames(Store):
    def data(self, name):
        return pl.scan_parquet(self.path(name))


class SparkFrames(Store):
    def __init__(self, folder, spark):
        super().__init__(folder)
        self.spark = spark

    def data(self, name):
        return self.spark.read.parquet(self.path(name))

    def batch(self, name):
        asset = new_context().data_sources.add_spark("spark").add_dataframe_asset(name)
        whole = asset.add_batch_definition_whole_dataframe("all")
        return whole.get_batch({"dataframe": self.data(name)})


class Database(Store):
    def __init__(self, folder, url, **options):
        super().__init__(folder)
        self.url = url
        self.engine = sa.create_engine(url, **options)

    def data(self, name):
        return SqlSource(self.engine, table=name)

    def source(self):
        sources = new_context().data_sources
        add = {"sqlite": sources.add_sqlite, "postgresql": sources.add_postgres}
        return add.get(self.engine.name, sources.add_sql)("sql", connection_string=self.url)

    def batch(self, name):
        asset = self.source().add_table_asset(name, table_name=name)
        return asset.add_batch_definition_whole_table("all").get_batch()

    def execute(self, text):
        with self.engine.begin() as connection:
            connection.execute(sa.text(text))

    def write(self, table, name):
        if self.engine.name == "duckdb":
            super().write(table, name)
            return self.execute(f"CREATE TABLE {name} AS FROM '{self.path(name)}'")
        columns = [
            sa.Column(field.name, sql_type(field.type), quote=True) for field in table.schema
        ]
        made = sa.Table(name, sa.MetaData(), *columns)
        with self.engine.begin() as connection:
            made.create(connection)
            if self.engine.name == "postgresql":
                copy_into(connection, name, table)
            elif len(table):
                insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})"
                rows = zip(*map(_for_sqlite, table.columns), strict=True)
                connection.exec_driver_sql(insert, list(rows))
        return None


def _for_sqlite(column):
    is_plain = not (pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type))
    return (column if is_plain else column.cast(pa.string())).to_pylist()


def copy_into(connection, name, table):
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text)
    text.seek(0)
    connection.connection.cursor().copy_expert(f"COPY {name} FROM STDIN CSV HEADER", text)


def sql_type(stored):
    if pa.types.is_timestamp(stored):
        return sa.DateTime(timezone=stored.tz is not None)
    types = {
        pa.types.is_boolean: sa.Boolean,
        pa.types.is_integer: sa.BigInteger,
        pa.types.is_floating: sa.Double,
        pa.types.is_decimal: sa.Numeric(12, 2),
        pa.types.is_date: sa.Date,
    }
    return next((found for is_so, found in types.items() if is_so(stored)), sa.Text)
