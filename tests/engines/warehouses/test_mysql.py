"""What is particular to MySQL and MariaDB, on real servers."""

import datetime as dt

import pytest

from fairdisc_plugins import outcome_rates
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import Categories, SqlSource, as_table
from fairdisc_plugins.tables._engines import _choice
from tests.engines.stores import new_name

pytestmark = pytest.mark.parametrize("store", ["mysql", "mariadb"], indirect=True)


def made(store, columns, rows):
    store.execute(f"CREATE TABLE {(name := new_name())} ({columns})")
    store.execute(f"INSERT INTO {name} VALUES {', '.join(f'({row})' for row in rows)}")
    return store.data(name)


def towns(store, kind):
    """Two towns whose names differ only by an accent. Taken as one, they would match the third."""
    rows = ["'Cote', 1", "'Côte', 0", "'Paris', 0", "'paris ', 1"] * 50
    return made(store, f"town {kind}, hired BOOLEAN", rows)


@pytest.mark.parametrize("kind", ["VARCHAR(9)", "TEXT CHARACTER SET latin1", "VARBINARY(9)"])
def test_a_collation_joins_no_groups(store, kind):
    rates = outcome_rates(towns(store, kind), groups="town", target="hired").rates
    assert {town.lower(): rate for town, rate in rates.items()} == {
        "cote": 1,
        "côte": 0,
        "paris": 0.5,
    }


def test_as_an_unknown_database_that_collation_is_refused(store, monkeypatch):
    monkeypatch.delitem(_choice.BACKENDS, "mysql")
    with pytest.raises(DataError, match="'town' has a collation that ignores accents"):
        outcome_rates(towns(store, "VARCHAR(9)"), groups="town", target="hired")


def test_a_connection_that_would_mangle_labels_is_refused(store):
    rows = made(store, "sex TEXT, hired BOOLEAN", ["'男', 1", "'女', 0"] * 50)
    assert outcome_rates(rows, groups="sex", target="hired").ratio == 0
    narrow = SqlSource(f"{store.url}?charset=latin1", table=rows.table)
    with pytest.raises(DataError, match="charset=utf8mb4"):
        outcome_rates(narrow, groups="sex", target="hired")


def test_a_session_that_would_cut_answers_short_is_refused(store):
    name = towns(store, "TEXT").table
    with store.engine.connect() as connection:
        connection.exec_driver_sql("SET sql_select_limit = 2")
        with pytest.raises(DataError, match="sql_select_limit"):
            as_table(SqlSource(connection, table=name))
        connection.invalidate()


def test_its_own_types(store):
    moment = dt.datetime(2020, 1, 1, 7, 0, 0, 1, dt.UTC).timestamp()
    types = {
        "SMALLINT": ("-3", -3),
        "MEDIUMINT UNSIGNED": ("7", 7),
        "DECIMAL(30, 3)": ("12.125", 12.125),
        "FLOAT": ("0.5", 0.5),
        "BIT(4)": ("b'101'", 5),
        "YEAR": ("2020", 2020),
        "DATE": ("'1969-12-31'", -86400),
        # The session is seven hours behind UTC.
        "TIMESTAMP(6)": ("'2020-01-01 00:00:00.000001'", moment),
        "TIME(1)": ("'-100:00:00.5'", -360000.5),
        "ENUM('up', 'down')": ("'down'", "down"),
        "SET('a', 'b')": ("'a,b'", "a,b"),
        "CHAR(5)": ("'ab'", "ab"),
        "JSON": ("'[1, 2]'", "[1, 2]"),
        "BINARY(2)": ("X'ff41'", "0xFF41"),
    }
    columns = ", ".join(f"x{j} {kind} NULL" for j, kind in enumerate(types))
    rows = [", ".join(x for x, _ in types.values()), ", ".join(["NULL"] * len(types))]
    table = as_table(made(store, columns, rows))
    found = [profile.values.tolist() for profile in table.profiles(table.columns)]
    assert dict(zip(types, found, strict=True)) == {k: [x] for k, (_, x) in types.items()}


def test_keys_of_bytes_stay_apart(store):
    rows = made(
        store, "id BINARY(2), sex TEXT", [f"X'ff{j % 50 + 128:x}', 'f'" for j in range(100)]
    )
    groups = as_table(rows, clusters="id").groups([Categories("sex", ("f",))])
    assert groups.counts.effective.tolist() == [50]


def test_infinity_as_text_is_not_zero(store):
    rows = made(store, "x TEXT", [*(f"'{j}.5'" for j in range(30)), "'inf'", "'-Infinity'"])
    [profile] = as_table(rows).profiles(["x"])
    assert profile.values[0] < -1e308 < 1e308 < profile.values[-1]


def test_a_url_needs_no_driver_and_a_query_runs_as_written(store):
    rows = made(store, "plan TEXT", [r"'50% \:off'", "CONCAT('%', '(x)s')", "'other'"])
    query = f"SELECT * FROM hr.{rows.table} WHERE plan IN ('50% :off', '%(x)s'); -- done"
    table = as_table(SqlSource(store.url.replace("+pymysql", ""), query=query))
    assert sorted(table.complete(["plan"]).profiles(["plan"])[0].values) == ["%(x)s", "50% :off"]
