"""Generated data in each engine, with the engine's own queries to compare against.

A seed of a million rows is drawn in NumPy. A longer table repeats its answers, and draws its
amounts and identifiers afresh, so that rows which hold those are all distinct.
"""

import shutil
import time
from contextlib import ExitStack
from tempfile import NamedTemporaryFile
from threading import Timer

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import sqlalchemy as sa

from benchmarks.workloads import draw_items
from fairdisc_plugins.tables import SqlSource
from tests.engines.mysql import running_mysql
from tests.engines.postgres import running_postgres
from tests.engines.stores import Database, copy_into, start_spark

PART_ROWS = 1_000_000
TEXT = [f"text{j}" for j in range(24)]
CODES = [f"code{j}" for j in range(20)]
AMOUNTS = [f"amount{j}" for j in range(5)]
SCANNED = [*TEXT, *CODES, *AMOUNTS, "id"]
FEW = [*TEXT[:3], *CODES[:3]]
"""With the group, these make some 16,000 distinct rows."""
WIDE = [*TEXT[:9], *CODES[:9], *AMOUNTS[:2]]
"""No two rows are alike on these."""


def write_parts(folder, n_rows):
    """Parquet files of a million rows each: a group, and the 50 columns that are scanned."""
    rng, size = np.random.default_rng(0), min(n_rows, PART_ROWS)
    classes = rng.integers(4, size=size)
    group = np.where(rng.random(size) < 0.3, classes, rng.integers(4, size=size))
    items = draw_items(rng, classes, rng.dirichlet(np.ones(4), (len(TEXT + CODES), 4))).to_numpy()
    labels = pa.array(["never", "rarely", "sometimes", "often"])
    seed = {"grp": pa.array(["north", "east", "south", "west"]).take(group)}
    for name, answers in zip(TEXT + CODES, items.T, strict=True):
        seed[name] = labels.take(answers) if name in TEXT else pa.array(answers.astype(np.int32))
    folder.mkdir(exist_ok=True)
    for part in range(n_rows // size):
        if (path := folder / f"{part:04}.parquet").exists():
            continue
        rng = np.random.default_rng([1, part])
        amounts = {name: rng.normal(classes * 0.5, 1.0) for name in AMOUNTS}
        serial = pa.array(np.arange(size) + part * size + 10**9).cast(pa.string())
        table = pa.table({**seed, **amounts, "id": serial})
        pyarrow.parquet.write_table(
            table,
            folder / "unfinished",
            row_group_size=125_000,
            use_dictionary=["grp", *TEXT, *CODES],
        )
        (folder / "unfinished").rename(path)


def group_by(columns):
    """The engine makes every group, and sends back one row."""
    names = ", ".join(columns)
    return f"SELECT max(n) FROM (SELECT {names}, count(*) AS n FROM {{}} GROUP BY {names}) AS cells"


def full_scan(columns):
    """Little more than reading every value. The filter defeats stored statistics."""
    values = (name if name in CODES + AMOUNTS else f"length({name})" for name in columns)
    return f"SELECT {', '.join(f'max({x})' for x in values)} FROM {{}} WHERE grp <> 'other'"


class DuckDB(ExitStack):
    n_rows = 100_000_000

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.connection = duckdb.connect(config={"temp_directory": str(folder / "spill")})
        self.connection.execute("SET enable_progress_bar = false")
        self.callback(shutil.rmtree, folder / "spill", ignore_errors=True)

    def files(self, n_rows):
        return [str(self.folder / f"{j:04}.parquet") for j in range(max(n_rows // PART_ROWS, 1))]

    def data(self, n_rows):
        return self.connection.read_parquet(self.files(n_rows))

    def run(self, query, n_rows):
        return self.data(n_rows).query("source", query.format("source")).fetchall()

    def time(self, query, n_rows, patience):
        """The seconds that a query takes, and whether it finished. DuckDB alone is stopped after
        `patience` seconds, as its GROUP BY of 100 million distinct rows outgrows memory."""
        timer, start = Timer(patience, self.connection.interrupt), time.perf_counter()
        timer.start()
        try:
            self.run(query, n_rows)
        except duckdb.InterruptException:
            return patience, False
        finally:
            timer.cancel()
        return time.perf_counter() - start, True


class Spark(DuckDB):
    n_rows = 10_000_000

    def __init__(self, folder):
        super().__init__(folder)
        settings = {"spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "8"}
        self.spark = start_spark("local[*]", folder / "spill", **settings)
        self.spark.sparkContext.setLogLevel("ERROR")
        self.callback(self.spark.stop)

    def data(self, n_rows):
        return self.spark.read.parquet(*self.files(n_rows))

    def run(self, query, n_rows):
        return self.spark.sql(query.format("{source}"), source=self.data(n_rows)).collect()


class Server(DuckDB):
    """With no URL, it starts a server of its own."""

    n_rows = 5_000_000

    def __init__(self, folder, url=None):
        super().__init__(folder)
        self.database = Database(folder, url or self.enter_context(self.running()))

    def data(self, n_rows):
        return SqlSource(self.database.engine, table=f"rows_{n_rows}")

    def run(self, query, n_rows):
        with self.database.engine.connect() as connection:
            return connection.execute(sa.text(query.format(f"rows_{n_rows}"))).all()


class PostgreSQL(Server):
    running = staticmethod(running_postgres)

    def load(self, n_rows, columns):
        """Every column, so that a scan passes over those that the job does not need."""
        name = f"rows_{n_rows}"
        self.database.write(pyarrow.parquet.read_schema(self.files(1)[0]).empty_table(), name)
        with self.database.engine.begin() as connection:
            for path in self.files(n_rows):
                for batch in pyarrow.parquet.ParquetFile(path).iter_batches():
                    copy_into(connection, name, batch)
        with self.database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.execute(sa.text(f"VACUUM ANALYZE {name}"))


class MySQL(Server):
    running = staticmethod(running_mysql)

    def load(self, n_rows, columns):
        """Only `columns`, as loading is slow. That leaves less to hide our own work behind."""
        types = dict.fromkeys(CODES, "INT") | dict.fromkeys(AMOUNTS, "DOUBLE")
        listed = ", ".join(f"{name} {types.get(name, 'VARCHAR(20)')}" for name in columns)
        loader = sa.create_engine(f"{self.database.url}?local_infile=1", poolclass=sa.NullPool)
        with loader.begin() as connection, NamedTemporaryFile(suffix=".csv") as file:
            connection.exec_driver_sql(f"CREATE TABLE rows_{n_rows} ({listed})")
            for path in self.files(n_rows):
                pyarrow.csv.write_csv(pyarrow.parquet.read_table(path, columns=columns), file.name)
                connection.exec_driver_sql(
                    f"LOAD DATA LOCAL INFILE '{file.name}' INTO TABLE rows_{n_rows} "
                    """FIELDS TERMINATED BY ',' ENCLOSED BY '"' IGNORE 1 LINES"""
                )
