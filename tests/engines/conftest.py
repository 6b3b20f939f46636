import os
import shutil

import pandas as pd
import pytest

from fairdisc_plugins.tables._engines import Engine
from tests.engines.postgres import postgres_url  # noqa: F401
from tests.engines.stores import Database, LazyFrames, Relations, SparkFrames, start_spark

DATABASES = ["sqlite", "duckdb_url", "postgres"]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("engines")


@pytest.fixture(scope="session")
def sqlite(folder):
    return Database(folder, f"sqlite:///{folder}/data.sqlite")


@pytest.fixture(scope="session")
def duckdb_url(folder):
    return Database(folder, f"duckdb:///{folder}/data.duckdb")


@pytest.fixture(scope="session")
def postgres(folder, postgres_url):  # noqa: F811
    return Database(folder, postgres_url)


@pytest.fixture(scope="session")
def relation(folder):
    return Relations(folder)


@pytest.fixture(scope="session")
def polars(folder):
    return LazyFrames(folder)


@pytest.fixture(scope="session")
def java():
    pytest.importorskip("pyspark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Java is not installed")


@pytest.fixture(scope="session")
def spark(folder, java):
    # A zone other than UTC shows any date that is read through it.
    session = start_spark("local[2]", folder, **{"spark.sql.session.timeZone": "America/Denver"})
    yield SparkFrames(folder, session)
    session.stop()


@pytest.fixture(params=["sqlite", "relation", "postgres", "polars", "spark"])
def store(request):
    """Each kind of data that a measure takes."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[*DATABASES, "spark"])
def gx_store(request):
    """Each engine that Great Expectations reaches."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=DATABASES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def nonvoters(data_dir):
    answers = ["Q2_1", "Q2_2", "Q3_1", "Q4_1", "Q5", "Q16", "Q22", "Q30"]
    others = ["ppage", "educ", "race", "gender", "income_cat", "voter_category", "weight"]
    frame = pd.read_csv(data_dir / "surveys" / "nonvoters.csv.gz")[["RespId", *answers, *others]]
    return frame.assign(guess=frame["voter_category"].where(frame["ppage"] < 60, "always"))


@pytest.fixture
def traffic(monkeypatch):
    """Each statement that is run, with what came back."""
    seen, fetch = [], Engine.fetch

    def record(engine, statement):
        seen.append((statement, fetch(engine, statement)))
        return seen[-1][1]

    monkeypatch.setattr(Engine, "fetch", record)
    return seen
