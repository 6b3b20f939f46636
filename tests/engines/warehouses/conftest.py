import os
from importlib import import_module
from pathlib import Path

import pytest

from tests.engines.mysql import mysql_or_skip
from tests.engines.warehouses import real

EVERY = ["mysql", "mariadb", "snowflake", "bigquery", "sql_server", "redshift", "databricks"]


@pytest.fixture(scope="session")
def mysql(folder):
    with mysql_or_skip("mysql") as url:
        yield real.MySQL(folder, url)


@pytest.fixture(scope="session")
def mariadb(folder):
    with mysql_or_skip("mariadb") as url:
        # Under MySQL's name, as most people reach it.
        yield real.MySQL(folder, url.replace("mariadb+", "mysql+"))


@pytest.fixture(scope="session")
def snowflake(folder):
    pytest.importorskip("fakesnow")
    with real.running_snowflake(folder) as store:
        yield store


@pytest.fixture(scope="session")
def emulator(folder):
    pytest.importorskip("sqlalchemy_bigquery")
    if not (python := os.environ.get("FAIRDISC_BIGQUERY_PYTHON")):
        pytest.skip("FAIRDISC_BIGQUERY_PYTHON does not name a Python that has bqemulator")
    with real.running_bigquery(folder, Path(python)) as store:
        yield store


@pytest.fixture(scope="session")
def analyser():
    pytest.importorskip("zetasql")
    return import_module("tests.engines.warehouses.analyser").Analyser()


@pytest.fixture
def bigquery(emulator, analyser):
    """The emulator is lenient, so each statement must then satisfy Google's analyser too."""
    emulator.asked.clear()
    yield emulator
    for statement, parameters in emulator.asked:
        analyser.check(statement, parameters, emulator.schemas)


@pytest.fixture(scope="session")
def stand_ins():
    pytest.importorskip("sqlglot")
    return import_module("tests.engines.warehouses.stand_ins")


@pytest.fixture(scope="session")
def sql_server(folder, stand_ins):
    pytest.importorskip("pyodbc")
    return stand_ins.SqlServer(folder)


@pytest.fixture(scope="session")
def redshift(folder, stand_ins):
    pytest.importorskip("sqlalchemy_redshift")
    return stand_ins.Redshift(folder)


@pytest.fixture(scope="session")
def databricks(folder, stand_ins, request):
    pytest.importorskip("databricks.sqlalchemy")
    return stand_ins.Databricks(folder, request.getfixturevalue("spark").spark)


@pytest.fixture(params=EVERY)
def store(request):
    return request.getfixturevalue(request.param)
