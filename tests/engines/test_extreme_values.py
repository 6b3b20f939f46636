"""Timestamps, decimals, nested values and numbers at the ends of their types."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairdisc_plugins import mean_gaps, outcome_rates
from fairdisc_plugins.gates import ExpectNoIndirectSensitiveAttributes
from fairdisc_plugins.tables import Bins, Categories, Scorer, SqlSource, as_table
from tests.engines.answers import arrays, assert_same, proxy_scores
from tests.engines.test_types import no_joint_tallies  # noqa: F401

N_ROWS = 240
SEX = np.resize(["f", "m"], N_ROWS)
PLACE = np.arange(N_ROWS) // 4 + 30 * (SEX == "m")
"""Some ninety values, which tell of the group."""
PROXIES = ExpectNoIndirectSensitiveAttributes(sensitive_columns="sex", threshold=0.2)


def beside_sex(**columns):
    """Each column is a function of `PLACE`, and a type. The last row is missing."""
    made = {
        name: pa.array([*map(value, PLACE[:-1].tolist()), None], stored)
        for name, (value, stored) in columns.items()
    }
    return pa.table({"sex": SEX, **made})


def in_pandas(table):
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def answers(data):
    table = as_table(data)
    table.prepare(table.columns, by=["sex"])
    profiles = table.profiles(table.columns[1:])
    exact = {p.column: (p.kind, list(map(repr, p.values.tolist()))) for p in profiles}
    return [exact, proxy_scores(table, sensitive="sex")]


def test_timestamps_of_every_unit_and_zone(relation, polars, duckdb_url):
    def moment(j):
        """On both sides of 1970, and off the microsecond."""
        return (j - 45) * 86_400 * 10**9 + 999_999_501 + j

    table = beside_sex(
        zoned=(moment, pa.timestamp("ns", "Europe/Paris")),
        naive=(moment, pa.timestamp("ns")),
        millis=(lambda j: moment(j) // 10**6, pa.timestamp("ms", "America/Denver")),
        seconds=(lambda j: moment(j) // 10**9, pa.timestamp("s")),
    )
    expected = answers(in_pandas(table))
    for data in (relation.connection.from_arrow(table), relation.open(table), polars.open(table)):
        assert_same(answers(data), expected)
    assert_same(answers(duckdb_url.open(table)), expected)


@pytest.mark.parametrize("zone", ["Z", "+00:00", "-05:30", "+0100", " UTC", ""])
def test_sqlite_text_with_nanoseconds_and_zones(sqlite, zone):
    texts = [f"{1925 + j}-03-01 23:59:59.9999995{j:02}{zone}" for j in PLACE]
    frame = pd.DataFrame({"sex": SEX, "moment": texts})
    expected = answers(frame.assign(moment=pd.to_datetime(texts, utc=True)))
    assert_same(answers(sqlite.open(frame)), expected)


def test_zoned_timestamps_across_a_change_of_the_clocks(store):
    start = dt.datetime(2021, 11, 7, 6, tzinfo=dt.UTC)
    table = beside_sex(
        moment=(lambda j: start + dt.timedelta(minutes=3 * j), pa.timestamp("us", "America/Denver"))
    )
    assert_same(answers(store.open(table)), answers(in_pandas(table)))


def test_decimals_are_the_nearest_doubles(relation, polars, spark, postgres):
    table = beside_sex(
        fine=(lambda j: Decimal(j) / 10 + Decimal("0.07"), pa.decimal128(38, 18)),
        finest=(lambda j: Decimal(f"0.{j:03}{'7' * 25}"), pa.decimal128(38, 37)),
        vast=(lambda j: Decimal(f"{j + 1}{'3' * 25}"), pa.decimal128(38, 0)),
        long=(lambda j: Decimal(f"{j + 1}12345678901.23457"), pa.decimal128(18, 5)),
    )
    texts = table.cast(pa.schema({name: pa.string() for name in table.column_names}))
    casts = ", ".join(f"{name}::numeric AS {name}" for name in table.column_names[1:])
    query = f"SELECT sex, {casts} FROM {postgres.put(texts)}"
    expected = answers(in_pandas(table))
    for data in [*(x.open(table) for x in (relation, polars, spark))]:
        assert_same(answers(data), expected)
    assert_same(answers(SqlSource(postgres.engine, query=query)), expected)


def test_integers_at_their_limits(store):
    table = beside_sex(
        wide=(lambda j: [-(2**63), 2**63 - 1][j % 2] if j % 9 < 2 else j << 56, pa.int64()),
        tiny=(lambda j: [-128, 127][j % 2] if j % 9 < 2 else j, pa.int8()),
        codes=(lambda j: [-(2**63), 0, 2**63 - 1][j // 30], pa.int64()),
    )
    data, frame = store.open(table), in_pandas(table)
    assert_same(answers(data), answers(frame))
    means = (mean_gaps(x, groups="sex", target="tiny").by_group for x in (data, frame))
    assert_same(*means)


def test_groups_that_only_long_integers_tell_apart(store):
    table = beside_sex(code=(lambda j: 2**60 + j // 30, pa.int64()))
    for data in (in_pandas(table), store.open(table)):
        opened = as_table(data)
        groups = opened.groups([Categories("code", tuple(2**60 + j for j in range(3)))])
        assert groups.counts.rows.tolist() == [60, 120, 59, 1]


def test_so_can_unsigned_ones(relation, polars, duckdb_url):
    table = beside_sex(code=(lambda j: 2**64 - 1 - j // 30, pa.uint64()), n=(lambda j: -j, None))
    for store in (relation, polars, duckdb_url):
        scores = proxy_scores(store.open(table), sensitive="sex")
        assert_same(
            scores, proxy_scores(table.to_pandas(types_mapper=pd.ArrowDtype), sensitive="sex")
        )
        rates = outcome_rates(store.open(table), groups="code", target="sex", favorable_label="f")
        assert sorted(rates.by_group["rows"]) == [59, 60, 120]


def test_squares_too_small_for_a_double(store, no_joint_tallies):  # noqa: F811
    chances = np.where(PLACE % 3, 1e-200 * PLACE, PLACE / 100)
    frame = pd.DataFrame({"sex": SEX, "x": chances, "y": 1, "w": 0.3})
    means, variances = np.array([[0.0, 0.7]]), np.full((1, 2), 0.1)
    scorer = Scorer(np.zeros(2), (Bins("y", ()),), (np.zeros((3, 2)),), ("x",), means, variances)

    def sums(data):
        table = as_table(data, "w")
        groups = table.groups([Categories("sex", ("f", "m"))])
        [moments] = table.moments(groups, ["x"])
        return [moments.first, moments.second, arrays(table.class_counts(groups, scorer))]

    assert_same(sums(store.open(frame)), sums(frame))


def test_squares_too_large_for_a_double_hide_no_proxy(store):
    frame = pd.DataFrame({"sex": SEX, "x": np.where(PLACE == 7, 1e200, PLACE)})
    assert PROXIES.run(store.open(frame)).verdict.outcome in ("fail", "unchecked")


NESTED = {
    "list": lambda j: [j, 1],
    "record": lambda j: {"a": j, "b": "x"},
    "deep": lambda j: [{"a": [f"v{j}"]}],
}


@pytest.mark.parametrize("engine", ["relation", "polars", "spark"])
def test_nested_columns_are_labels_if_few_and_never_pass_unjudged(engine, request):
    store = request.getfixturevalue(engine)
    few = beside_sex(**{k: (lambda j, f=f: f(j // 30), None) for k, f in NESTED.items()})
    assert_same(*(proxy_scores(x, sensitive="sex") for x in (store.open(few), few.to_pandas())))
    many = pa.table({"sex": SEX, **{k: list(map(f, range(N_ROWS))) for k, f in NESTED.items()}})
    found, expected = (PROXIES.run(x).verdict for x in (store.open(many), many.to_pandas()))
    assert found.outcome == expected.outcome == "unchecked"
    assert expected.reason.startswith(found.reason)


@pytest.mark.parametrize(
    "value",
    [
        "ARRAY[i, 1]",
        "ARRAY[DATE '2020-01-01' + i]",
        "ARRAY[md5(i::text)::uuid]",
        "to_jsonb(ARRAY['v' || i])",
        "json_build_object('pay', i)",
        "(i, 'x')::pair",
        "int4range(i, i + 5)",
        "point(i, 1)",
    ],
)
def test_postgres_nested_types_never_pass_as_identifiers(postgres, value):
    postgres.execute("DROP TYPE IF EXISTS pair; CREATE TYPE pair AS (a int, b text)")
    query = f"SELECT i % 2 AS sex, {value} AS x FROM generate_series(0, 399) AS i"
    verdict = PROXIES.run(SqlSource(postgres.engine, query=query)).verdict
    assert verdict.outcome == "unchecked"
    assert "'x'" in verdict.reason


def test_a_collation_merges_no_labels(relation, postgres, sqlite, spark):
    frame = pd.DataFrame({"x": ["Cote", "Côte", "Côte", "cote", "Cote"]})
    postgres.execute(
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    sources = [
        relation.open(frame).project("x COLLATE NOCASE.NOACCENT AS x"),
        SqlSource(postgres.engine, query=f"SELECT x COLLATE loose FROM {postgres.put(frame)}"),
        SqlSource(sqlite.engine, query=f"SELECT x COLLATE NOCASE AS x FROM {sqlite.put(frame)}"),
    ]
    if spark.spark.version >= "4":
        sources.append(spark.open(frame).selectExpr("x COLLATE UNICODE_CI_AI AS x"))
    for data in sources:
        [profile] = as_table(data).profiles(["x"])
        assert dict(zip(profile.values, profile.weights, strict=True)) == {
            "Cote": 2,
            "Côte": 2,
            "cote": 1,
        }
