import os
from pathlib import Path

import pytest

from tests.engines.mysql import mysql_or_skip
from tests.engines.warehouses import real

SERVED = ["mysql", "mariadb", "snowflake", "bigquery"]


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
def bigquery(folder):
    pytest.importorskip("sqlalchemy_bigquery")
    if not (python := os.environ.get("FAIRDISC_BIGQUERY_PYTHON")):
        pytest.skip("FAIRDISC_BIGQUERY_PYTHON does not name a Python that has bqemulator")
    with real.running_bigquery(folder, Path(python)) as store:
        yield store


@pytest.fixture(params=SERVED)
def store(request):
    return request.getfixturevalue(request.param)
