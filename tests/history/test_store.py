"""The store, on SQLite and on a real PostgreSQL."""

import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
import sqlalchemy as sa

from fairdisc_plugins import DataError, read_history, run_suite
from tests.history.batches import fair, feed, ratio_gate, unfair

ROOT = Path(__file__).parents[2]
KILLED = """
import os, signal, sys
from fairdisc_plugins.history._store import Row, Store

def rows(series):
    # More than SQLite keeps in memory, so that the file itself is half written.
    yield from (Row(series, str(key), "{}", "x" * 2_000_000) for key in range(4))
    os.kill(os.getpid(), signal.SIGKILL)

with Store(sys.argv[1]) as store:
    store.put(rows(store.records()[0][0]))
"""


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, store):
    if request.param == "sqlite":
        return str(store)
    url = request.getfixturevalue("postgres_url")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        tables = "fairdisc_schema, fairdisc_series, fairdisc_batches"
        connection.execute(sa.text(f"DROP TABLE IF EXISTS {tables}"))
    return url


def test_parallel_first_runs_lose_nothing(location):
    keys, start = [0, 1, 2, 3, 4, 5, 5, 5], Barrier(8)

    def run(key, frame):
        start.wait()
        return run_suite(frame, [ratio_gate()], history=location, batch=key).checks[0]

    with ThreadPoolExecutor(8) as threads:
        checks = list(threads.map(run, keys, [fair() for _ in keys]))
    assert [check.reason for check in checks if check.status == "unchecked"] == []
    [last] = feed(location, [fair()], start=6)
    assert last.details["history"]["n_batches"] == 7
    assert {x["rows"] for x in last.details["impact_ratios"]} == {700}


def test_a_writer_that_is_killed_changes_nothing(location):
    feed(location, [fair(), fair()])
    before = read_history(location).to_json()
    done = subprocess.run([sys.executable, "-c", KILLED, location], cwd=ROOT)
    assert done.returncode == -signal.SIGKILL
    assert read_history(location).to_json() == before
    assert feed(location, [fair()], start=2)[0].details["history"]["n_batches"] == 3


def test_a_key_stays_text(location):
    key = "x'); DROP TABLE fairdisc_batches; -- :name %s"
    run_suite(fair(), [ratio_gate()], history=location, batch=key)
    assert read_history(location).to_frame()["batch"].tolist() == [key]


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@{}/db", "postgresql://me@{}/db?password=hunter2"]
)
def test_an_unreachable_store_could_not_check_and_keeps_its_password(url):
    pytest.importorskip("psycopg2")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = url.format(f"127.0.0.1:{closed.getsockname()[1]}")
        result = run_suite(fair(), [ratio_gate(severity="info")], history=url, batch=1)
    assert (result.status, result.blocks) == ("unchecked", True)
    assert "could not be opened" in result.checks[0].reason
    assert "hunter2" not in result.to_json()


def test_a_file_that_is_no_store_is_left_as_it_is(store):
    store.write_text(text := "g,y\n" * 500)
    assert feed(store, [fair()])[0].status == "unchecked"
    assert store.read_text() == text


def test_reading_makes_no_file(store):
    with pytest.raises(DataError, match="does not exist"):
        read_history(store)
    assert not store.exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE fairdisc_schema SET version = 2", "Upgrade"),
        ("UPDATE fairdisc_batches SET tally = '{'", "damaged"),
    ],
)
def test_a_newer_or_damaged_store_blocks(store, change, words):
    feed(store, [fair()])
    with sqlite3.connect(store) as connection:
        connection.execute(change)
    [check] = feed(f"sqlite:///{store}", [fair()], start=1)
    assert check.status == "unchecked"
    assert words in check.reason


def test_a_version_1_store_goes_on(store):
    """It holds eight batches like `unfair`, under the keys 0 to 7."""
    shutil.copy(ROOT / "tests/stored/history-v1.db", store)
    [check] = feed(store, [unfair()], start=8)
    assert (check.status, check.details["history"]["n_batches"]) == ("fail", 9)
    assert check.observed_value == pytest.approx(0.6)
    assert len(read_history(store).to_frame()) == 9
