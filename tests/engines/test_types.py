"""Each type and each awkward name means on every engine what it means in pandas."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import Bins, Categories, Scorer, SqlSource, as_table, choose_coding
from fairdisc_plugins.tables._remote import RemoteTable
from tests.engines.answers import arrays, assert_same, proxy_scores

N_ROWS = 600
TEXT = ["Ünï", "üNÏ\t", "a'b", 'c"d', "e\\", "${env:HOME}", "{x}", "50% :y ?", "", " ", None]


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)

    def pick(values, stored=None):
        return pa.array([values[j] for j in rng.integers(len(values), size=N_ROWS)], stored)

    start = dt.datetime(1969, 3, 1)
    moments = [start + dt.timedelta(days=9 * j, microseconds=999_999 - j) for j in range(60)]
    return pa.table(
        {
            "Group Name": pick(["a", "A ", "b", "c", None]),
            "te.xt": pick(TEXT),
            'say "hi"': pick([True, False, None]),
            "it's `50%` :x": pick([*range(-20, 20), None]),
            "select": pick([*rng.normal(size=60), np.nan, None, np.inf, -np.inf]),
            "c0": pick([0.1, 0.7, 1e-5, np.nan, None]),
            "w": pick([*(Decimal(j) / 100 for j in range(50)), None], pa.decimal128(12, 2)),
            "{day}": pick([*(x.date() for x in moments), dt.date(9999, 12, 31), None]),
            "Moment": pick([*moments, None]),
            "instant": pick([*(x.replace(tzinfo=dt.UTC) for x in moments), None]),
            "nothing": pick([None], pa.string()),
            "survey": pick([0.0, *rng.uniform(0.2, 3, 20)]),
            "copies": pick([0, 1, 2, 7]),
        }
    )


def every_answer(table):
    """What the table interface says, in a form that can be compared."""
    profiles = table.profiles(table.columns)
    by, *codings = [choose_coding(profile, 4) for profile in profiles]
    groups = table.groups([by])
    numbers = [p.column for p in profiles if not p.is_categorical]
    rng = np.random.default_rng(1)
    scorer = Scorer(
        rng.normal(size=3),
        tuple(codings),
        tuple(rng.normal(size=(coding.n_codes, 3)) for coding in codings),
        ("select",),
        rng.normal(size=(1, 3)),
        rng.uniform(0.5, 2, (1, 3)),
    )
    complete = table.complete([name for name in table.columns if name != "nothing"])
    return {
        "codings": [by, *codings],
        "profiles": [(p.is_categorical, p.distinct, float(p.rows)) for p in profiles],
        "groups": arrays(groups.counts),
        "crosstabs": [arrays(counts) for counts in table.crosstabs(groups, codings)],
        "moments": [[*arrays(m.counts), m.first, m.second] for m in table.moments(groups, numbers)],
        "hard": arrays(table.class_counts(groups, scorer)),
        "soft": arrays(table.class_counts(groups, scorer, soft=True)),
        "complete": arrays(complete.groups([by]).counts),
    }


@pytest.fixture
def no_joint_tallies(monkeypatch):
    """Send a short table down the paths that a long one takes."""
    monkeypatch.setattr(RemoteTable, "_seems_past", lambda *_: True)


@pytest.mark.parametrize("weights", [(), ("survey",), ("copies", "frequency")], ids=str)
def test_types_and_names(store, awkward, weights, no_joint_tallies):
    expected = every_answer(as_table(awkward.to_pandas(), *weights))
    assert_same(every_answer(as_table(store.open(awkward), *weights)), expected)


def test_types_and_names_in_one_tally(store, awkward):
    table = as_table(store.open(awkward), "survey")
    expected = every_answer(as_table(awkward.to_pandas(), "survey"))
    assert_same(every_answer(table.narrow(table.columns)), expected)


def test_duckdb_through_sqlalchemy(duckdb_url, awkward, no_joint_tallies):
    expected = every_answer(as_table(awkward.to_pandas()))
    assert_same(every_answer(as_table(duckdb_url.open(awkward))), expected)


def test_bins_hold_their_upper_edge_to_the_last_bit(store):
    edges = np.sort(np.random.default_rng(2).lognormal(0, 30, 40))
    frame = pd.DataFrame({"x": [*edges, *np.nextafter(edges, np.inf), np.nan]})
    groups = as_table(store.open(frame)).groups([Bins("x", tuple(edges))])
    assert groups.counts.rows.tolist() == [1, *[2] * 39, 1, 1]


def test_many_indicators_are_scored(sqlite, postgres, no_joint_tallies):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.integers(17, size=(200, 70))).add_prefix("q")
    codings = tuple(Categories(name, tuple(range(17))) for name in frame)
    tables = tuple(rng.normal(size=(19, 2)) for _ in codings)
    scorer = Scorer(np.zeros(2), codings, tables, (), np.empty((0, 2)), np.empty((0, 2)))
    expected, *found = (
        arrays(table.class_counts(table.groups([]), scorer))
        for table in map(as_table, (frame, sqlite.open(frame), postgres.open(frame)))
    )
    assert_same(found, [expected] * 2)


def test_blank_numbers_in_sqlite_are_missing(sqlite):
    sqlite.execute("CREATE TABLE blanks (x INTEGER)")
    sqlite.execute("INSERT INTO blanks VALUES (1), (2.5), (''), (NULL)")
    [profile] = as_table(sqlite.data("blanks")).profiles(["x"])
    assert (profile.kind, profile.values.tolist(), profile.rows) == ("number", [1, 2.5], 2)


def test_postgres_types_of_its_own(postgres):
    postgres.execute("CREATE TYPE mood AS ENUM ('up', 'down')")
    query = """
        SELECT 'up'::mood AS mood, 'ab'::char(5) AS padded, '{"a": 1}'::json AS record,
            interval '90 minutes' AS wait, 0.5::real AS single, 'NaN'::numeric AS nan; """
    table = as_table(SqlSource(postgres.url, query=query))
    values = [profile.values.tolist() for profile in table.profiles(table.columns)]
    assert values == [["up"], ["ab"], ['{"a": 1}'], [5400], [0.5], []]


def test_categories_lists_and_durations(spark):
    stored = pa.table(
        {
            "level": pa.array(["x", "y", "x"]).dictionary_encode(),
            "list": [[1], [1], [2]],
            "wait": [dt.timedelta(seconds=1.5)] * 3,
        }
    )
    for data in (
        duckdb.from_arrow(stored),
        pl.LazyFrame(stored),
        spark.spark.createDataFrame(stored.to_pylist()),
    ):
        level, listed, wait = as_table(data).profiles(stored.column_names)
        assert (sorted(level.values), sorted(listed.weights)) == (["x", "y"], [1, 2])
        assert wait.values.tolist() == [1.5]


def test_every_way_to_name_sql_rows(database, adult):
    frame = adult[["sex", "relationship", "age"]].iloc[:500]
    name, engine = database.put(frame), database.engine
    table = sa.table(name, *map(sa.column, frame))
    schema = "public" if engine.name == "postgresql" else "main"
    with engine.connect() as connection:
        sources = [
            SqlSource(engine, table=table),
            SqlSource(engine, table=name, schema=schema),
            SqlSource(engine, query=sa.select(table).where(table.c.age > 0)),
            SqlSource(connection, query=f"SELECT * FROM {name} WHERE sex NOT LIKE ' :x%' -- all"),
            SqlSource(database.url.replace("+psycopg2", ""), query=f"SELECT * FROM {name};"),
        ]
        for source in sources:
            assert_same(proxy_scores(source, sensitive="sex"), proxy_scores(frame, sensitive="sex"))
        assert not connection.in_transaction()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1.5, np.nan], "missing or infinite"),
        ([1.5, np.inf], "missing or infinite"),
        ([1.5, -1.0], "negative"),
        ([0.0, 0.0], "all zero"),
        ([1, 2], "ambiguous"),
        (["a", "b"], "must hold numbers"),
    ],
)
def test_bad_weights(store, weights, message):
    with pytest.raises(DataError, match=message):
        as_table(store.open(pa.table({"x": [1, 2], "n": weights})), "n")


values = st.one_of(st.none(), st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=3))


@given(st.lists(st.tuples(st.sampled_from("ab"), values), min_size=1, max_size=9))
def test_any_text_is_coded_as_in_pandas(rows):
    frame = pd.DataFrame(rows * 3, columns=["g", "x"]).astype("string")
    answers = []
    for table in map(as_table, (frame, duckdb.from_arrow(pa.table(frame)))):
        by, coding = map(Categories.of, table.profiles(["g", "x"]))
        answers.append([coding, arrays(table.crosstabs(table.groups([by]), [coding])[0])])
    assert_same(*answers)


@pytest.mark.parametrize("dates", [True, False])
def test_bins_of_dates_and_of_numbers_do_not_mix(relation, dates, no_joint_tallies):
    column = [45_000, 45_001] if dates else pd.to_datetime(["2020-01-01", "2021-01-01"])
    frame = pd.DataFrame({"x": column, "y": 1, "z": 1})
    codings = (Bins("x", (1.0,), dates), Categories("y", (1,)), Categories("z", (1,)))
    none = np.empty((0, 2))
    scorer = Scorer(np.zeros(2), codings, (np.zeros((4, 2)),) * 3, (), none, none)
    for table in map(as_table, (frame, relation.open(frame))):
        message = "must hold dates" if dates else "must hold numbers"
        with pytest.raises(DataError, match=message):
            table.groups(codings[:1])
        with pytest.raises(DataError, match=message):
            table.class_counts(table.groups([]), scorer)
