"""A gate that could not look does not pass, and neither rows nor passwords get out."""

import sqlite3
import traceback
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from great_expectations.expectations import ExpectColumnValuesToNotBeNull
from great_expectations.expectations.row_conditions import Column

from fairdisc_plugins import measures
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.expectations import ExpectOutcomeRatioToBeAbove
from fairdisc_plugins.tables import Categories, SqlSource, as_table
from fairdisc_plugins.tables._engines import Engine
from tests.engines.answers import assert_same, proxy_scores
from tests.engines.postgres import PASSWORD
from tests.engines.stores import new_context

FAIR = pd.DataFrame({"sex": ["f", "m"] * 200, "hired": [1, 1, 0, 0] * 100, "year": 2020})
UNFAIR = FAIR.assign(hired=[0, 1] * 190 + [1] * 20)
NO_ROWS = FAIR.iloc[:0]


def gate(**changes):
    arguments = {"group_columns": "sex", "target_column": "hired", "favorable_label": 1}
    return ExpectOutcomeRatioToBeAbove(**arguments | changes)


def why_unchecked(result):
    assert result.success is False
    assert result.result["details"]["checked"] is False
    assert PASSWORD not in str(result.to_json_dict())
    return result.result["details"]["reason"]


def refusal(work, kind=DataError):
    """The whole of what a log would show."""
    with pytest.raises(kind) as caught:
        work()
    return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.parametrize(
    "changes",
    [
        {"group_columns": "No Such"},
        {"weight_column": "No Such"},
        {"row_condition": Column("No Such") != "x"},
        {"row_condition": (Column("year") > 0) & Column("No Such").is_not_null()},
        {"row_condition": Column("sex") != Column("No Such")},
    ],
)
def test_a_missing_column_is_not_a_constant(gx_store, changes):
    result = gx_store.batch(gx_store.put(FAIR)).validate(gate(**changes))
    assert "'No Such' is not in the data" in why_unchecked(result)


def test_an_empty_batch_does_not_pass(gx_store):
    batch = gx_store.batch(gx_store.put(FAIR))
    assert batch.validate(gate()).success
    assert "empty" in why_unchecked(batch.validate(gate(row_condition=Column("year") < 0)))


def test_an_empty_table_is_refused(store):
    assert "empty" in refusal(lambda: proxy_scores(store.open(NO_ROWS), sensitive="sex"))
    assert "empty" in refusal(lambda: as_table(store.open(NO_ROWS), "year"))


def test_a_query_asset(database):
    name = database.put(pd.concat([FAIR, UNFAIR.assign(year=2021)]))
    source = database.source()
    for year, is_fair in [(2020, True), (2021, False)]:
        asset = source.add_query_asset(str(year), f"SELECT * FROM {name} WHERE year = {year}")
        result = asset.add_batch_definition_whole_table("all").get_batch().validate(gate())
        assert (result.success, result.result["details"]["checked"]) == (is_fair, True)


@pytest.mark.parametrize("as_frame", [False, True])
def test_spark_does_not_judge_a_rewritten_file_on_its_old_rows(spark, tmp_path, as_frame):

    path, sources = tmp_path / "people.csv", new_context().data_sources
    if as_frame:
        asset = sources.add_spark("frames").add_dataframe_asset("people")
        definition = asset.add_batch_definition_whole_dataframe("all")
    else:
        FAIR.to_csv(path, index=False)
        files = sources.add_spark_filesystem("files", base_directory=tmp_path)
        asset = files.add_csv_asset("people", header=True)
        definition = asset.add_batch_definition_path("all", path=path.name)

    def batch(rows):
        rows.to_csv(path, index=False)
        frame = {"dataframe": spark.spark.read.csv(str(path), header=True)}
        return definition.get_batch(frame if as_frame else None)

    # Any expectation fills the cache.
    assert batch(FAIR).validate(ExpectColumnValuesToNotBeNull(column="hired")).success
    assert batch(UNFAIR).validate(gate()).result["observed_value"] == pytest.approx(0.05)
    assert batch(FAIR).validate(gate()).success


def test_a_measure_leaves_a_spark_cache_and_catalog_alone(spark):
    frame = spark.open(UNFAIR).cache()
    measures.outcome_rates(frame, groups="sex", target="hired")
    assert frame.storageLevel.useMemory
    assert spark.spark.catalog.listTables() == []


@pytest.mark.parametrize("own", [None, "12000"])
def test_a_measure_leaves_sparks_settings_as_they_were(spark, own):
    settings, name = spark.spark.conf, "spark.sql.codegen.hugeMethodLimit"
    if own:
        settings.set(name, own)
    try:
        measures.outcome_rates(spark.open(UNFAIR), groups="sex", target="hired")
        assert settings.get(name, None) == own
    finally:
        settings.unset(name)


@pytest.mark.parametrize("n_statements", [0, 1])
def test_a_lost_connection_is_not_a_pass(postgres, monkeypatch, n_statements):
    batch, fetch, seen = postgres.batch(postgres.put(FAIR)), Engine.fetch, []

    def cut_then_fetch(engine, statement):
        if len(seen) == n_statements:
            postgres.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
            )
            postgres.engine.dispose()
        seen.append(statement)
        return fetch(engine, statement)

    postgres.engine.dispose()
    monkeypatch.setattr(Engine, "fetch", cut_then_fetch)
    assert "connection to PostgreSQL was lost" in why_unchecked(batch.validate(gate()))


def test_a_dropped_table_is_not_a_pass(database):
    name = database.put(FAIR.copy())
    batch = database.batch(name)
    database.execute(f"DROP TABLE {name}")
    assert name in why_unchecked(batch.validate(gate()))


def test_no_error_holds_a_password(postgres):
    secret = "wrong-secret"
    for url in [
        postgres.url.replace(PASSWORD, secret),
        postgres.url.replace(PASSWORD, f"a@{secret}"),
        postgres.url.replace(PASSWORD, secret).replace("://", ":/"),
        postgres.url.replace(PASSWORD, secret).replace("psycopg2", "nodriver"),
        postgres.url.replace(f":{PASSWORD}", "") + f"?password={secret}",
    ]:
        source = SqlSource(url, table="people")
        shown = refusal(lambda source=source: as_table(source), (DataError, DefinitionError))
        assert secret not in shown + repr(source)


def test_no_error_holds_a_row(postgres, relation, spark):
    frame = FAIR.assign(hired=["1"] * 399 + ["Jo Private"])
    cast = "sex, CAST(hired AS INTEGER) AS hired"
    for data in [
        SqlSource(postgres.engine, query=f"SELECT {cast} FROM {postgres.put(frame)}"),
        relation.open(frame).project(cast),
        pl.LazyFrame(frame).cast({"hired": pl.Int64}),
        spark.open(frame).selectExpr("sex", "raise_error(concat(hired, ' Private')) AS hired"),
    ]:
        shown = refusal(
            lambda data=data: measures.outcome_rates(data, groups="sex", target="hired")
        )
        assert "could not read the data" in shown
        assert "Private" not in shown


def test_identifiers_stay_in_the_engine(store, traffic):
    rng = np.random.default_rng(0)
    frame = FAIR.assign(name=[f"Private {j}" for j in rng.permutation(400)])
    # Mostly free text, but one phrase gives a group away.
    frame["note"] = frame["name"].mask((frame["sex"] == "f") & (frame.index < 300), "Private leave")
    data = store.open(frame)
    for method in ("balanced", "pearson"):
        scores = [proxy_scores(x, sensitive="sex", method=method) for x in (data, frame)]
        # An engine gives only the order of an identifier's values, so its chance score differs.
        assert max(found["name"] for found in scores) < 0.2
        assert_same(*(found.drop("name") for found in scores))
    leakage = partial(measures.sensitive_leakage, sensitive="sex")
    assert leakage(data).judge(0.7).outcome == leakage(frame).judge(0.7).outcome == "fail"
    named = partial(measures.group_discrepancy, data, groups="sex", indicators=["name", "hired"])
    assert "identifier" in refusal(named)
    assert not any("Private" in str(result.to_pydict()) for _, result in traffic)


def test_a_new_group_between_two_scans_is_refused(sqlite):
    name = sqlite.put(FAIR.copy())
    table = as_table(sqlite.data(name))
    groups = table.groups([Categories.of(*table.profiles(["sex"]))])
    sqlite.execute(f"INSERT INTO {name} VALUES ('x', 1, 2020)")
    assert "changed" in refusal(lambda: table.crosstabs(groups, [Categories("hired", (0, 1))]))


def test_read_only_databases_are_enough(sqlite, postgres, tmp_path):
    with duckdb.connect(path := tmp_path / "people.duckdb") as writer:
        writer.from_df(UNFAIR).create("people")
    locked = {"options": "-c default_transaction_read_only=on"}
    name = sqlite.put(UNFAIR)
    file = f"file:{sqlite.engine.url.database}?mode=ro"
    with duckdb.connect(path, read_only=True) as reader:
        for data in [
            reader.table("people"),
            SqlSource(
                sa.create_engine(postgres.url, connect_args=locked), table=postgres.put(UNFAIR)
            ),
            SqlSource(
                sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(file, uri=True)),
                table=name,
            ),
        ]:
            assert measures.find_proxies(data, sensitive="sex").proxies == ["hired"]
        assert reader.sql("SHOW TABLES").fetchall() == [("people",)]


@pytest.mark.parametrize("backend", ["sqlite", "duckdb"])
def test_a_mistyped_path_makes_no_file(tmp_path, backend):
    source = SqlSource(f"{backend}:///{tmp_path}/typo.db", table="people")
    assert "no database file" in refusal(lambda: as_table(source))
    assert not list(tmp_path.iterdir())


def test_arguments_that_cannot_work(sqlite):
    name = sqlite.put(FAIR)
    for work, message in [
        (lambda: SqlSource(sqlite.url), "either a table or a query"),
        (lambda: SqlSource(sqlite.url, query="SELECT 1", schema="main"), "schema"),
        (lambda: as_table(sa.table(name)), "SqlSource"),
        (lambda: as_table(sqlite.data(name), np.ones(400)), "must be a column name"),
    ]:
        assert message in refusal(work, DefinitionError)


def test_a_table_of_counts_holds_no_identifiers(relation):
    frame = pd.DataFrame({"town": [f"town {j}" for j in range(30)], "hired": [0, 1] * 15, "n": 50})
    arguments = {"groups": "town", "target": "hired", "weights": "n", "weight_type": "frequency"}
    rates = [measures.outcome_rates(x, **arguments).rates for x in (relation.open(frame), frame)]
    assert_same(*rates)


def test_rare_free_text_in_a_long_table_stays_in_the_engine(traffic):
    rows = duckdb.sql(
        "SELECT i % 2 AS sex, CASE WHEN i % 400001 = 0 THEN 'Private ' || i END AS note "
        "FROM range(5000000) AS numbers(i)"
    )
    [profile] = as_table(rows).profiles(["note"])
    assert (profile.rows, profile.distinct) == (13, 13)
    assert not any("Private" in str(result.to_pydict()) for _, result in traffic)
