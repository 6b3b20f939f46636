"""Letter case, catalogues, and the types that each warehouse has of its own."""

import pandas as pd
import pytest
import sqlalchemy as sa

from fairdisc_plugins import outcome_rates
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import ExpectNoIndirectSensitiveAttributes, run_suite
from fairdisc_plugins.tables import SqlSource, as_table
from fairdisc_plugins.tables._engines import _redshift, _snowflake

UNFAIR = pd.DataFrame({"sex": ["f", "m"] * 100, "hired": [0, 1] * 90 + [1] * 20})


def values(store, query):
    table = as_table(SqlSource(store.engine, query=query))
    return {x.column.lower(): x.values.tolist() for x in table.profiles(table.columns)}


@pytest.mark.parametrize("name", ["sex", "SEX"])
def test_snowflakes_capitals_answer_to_either_case(snowflake, name):
    rows = SqlSource(snowflake.engine, table=snowflake.put(UNFAIR), schema="hr.public")
    assert outcome_rates(rows, groups=name, target="Hired").ratio == pytest.approx(0.1)


def test_a_snowflake_session_that_would_cut_answers_short_is_refused(snowflake):
    """fakesnow has no such parameter, so it is made to answer in the documented form."""
    name, limit = snowflake.put(UNFAIR), 0

    def answer(connection, cursor, statement, parameters, *_):
        is_asked = "ROWS_PER_RESULTSET" in statement
        return f"SELECT 'ROWS_PER_RESULTSET', '{limit}', '0'" if is_asked else statement, parameters

    with snowflake.engine.connect() as connection:
        sa.event.listen(connection, "before_cursor_execute", answer, retval=True)
        assert as_table(SqlSource(connection, table=name)).columns == ["sex", "hired"]
        limit = 1000
        with pytest.raises(DataError, match="ROWS_PER_RESULTSET"):
            as_table(SqlSource(connection, table=name))


@pytest.mark.parametrize(
    ("store", "written"),
    [
        ("sql_server", "main.[Our People].staff"),
        ("redshift", 'main."Our People".staff'),
        ("databricks", "main.`Our People`.staff"),
        ("snowflake", 'main."Our People".staff'),
    ],
    indirect=["store"],
)
def test_a_schema_may_name_its_catalogue(store, written):
    rows = SqlSource(store.engine, table="staff", schema="main.Our People").rows()
    assert str(sa.select(sa.text("*")).select_from(rows).compile(store.engine)).endswith(written)


def test_snowflakes_own_types(snowflake):
    found = values(
        snowflake,
        """SELECT 7::NUMBER(38, 0) AS whole, 1.25::NUMBER(9, 2) AS part, 'NaN'::FLOAT AS nan,
        '2020-01-01 02:00:00 +02:00'::TIMESTAMP_TZ AS zoned, '09:30:00'::TIME AS clock""",
    )
    zoned = pd.Timestamp("2020-01-01").timestamp()
    assert found == {
        "whole": [7],
        "part": [1.25],
        "nan": [],
        "zoned": [zoned],
        "clock": ["09:30:00"],
    }


def test_bigquerys_own_types(bigquery):
    found = values(
        bigquery,
        f"""SELECT TRUE AS flag, NUMERIC '1.25' AS part, CAST('ab' AS BYTES) AS raw,
        TIME '09:30:00' AS clock, [1, 2] AS list, STRUCT(1 AS a) AS record,
        IF(FALSE, STRUCT(1 AS a), NULL) AS absent FROM hr.{bigquery.put(UNFAIR)}""",
    )
    texts = {"raw": ["ab"], "clock": ["09:30:00"], "list": ["[1,2]"], "record": ['{"a":1}']}
    assert found == {"flag": [True], "part": [1.25], "absent": [], **texts}


def test_databricks_own_types(databricks):
    databricks.spark.sql(
        """CREATE TEMPORARY VIEW own AS SELECT INTERVAL 90 MINUTES AS wait, map('a', 1) AS record,
        TIMESTAMP_NTZ '1970-01-02' AS plain, town COLLATE UNICODE_CI_AI AS town
        FROM VALUES ('Cote'), ('Côte') AS towns (town)"""
    )
    found = values(databricks, "SELECT * FROM own")
    assert sorted(found.pop("town")) == ["Cote", "Côte"]
    assert found == {"wait": [5400], "plain": [86400], "record": ["{a -> 1}"]}


@pytest.mark.parametrize(
    ("store", "nested"),
    [
        ("bigquery", "[pay]"),
        ("bigquery", "STRUCT(pay)"),
        ("snowflake", "OBJECT_CONSTRUCT('pay', pay)"),
    ],
    indirect=["store"],
)
def test_a_nested_proxy_is_not_passed(store, nested):
    name = store.put(UNFAIR.assign(pay=[j + 1000 * (j % 2) for j in range(200)]))
    schema = "hr.public" if store.engine.name == "snowflake" else "hr"
    rows = SqlSource(store.engine, query=f"SELECT sex, {nested} AS x FROM {schema}.{name}")
    gate = ExpectNoIndirectSensitiveAttributes(sensitive_columns="sex", threshold=0.2)
    [check] = run_suite(rows, [gate]).checks
    assert check.blocks
    assert "lists or records" in " ".join([check.reason, *check.notes])


def test_googles_analyser_refuses_what_bigquery_would(analyser, bigquery):
    name = bigquery.put(UNFAIR)
    for wrong in ("COUNT(*) OVER (PARTITION BY hired / 2)", "CAST(hired AS DOUBLE)", "sex + 1"):
        with pytest.raises(Exception, match="INVALID_ARGUMENT"):
            analyser.check(f"SELECT {wrong} FROM hr.{name}", {}, bigquery.schemas)


def test_type_codes_are_the_drivers_own():
    def named(module, codes, storage):
        return {codes[code] for code, found in module._STORAGE.items() if found == storage}

    snowflake = pytest.importorskip("snowflake.connector.constants").FIELD_ID_TO_NAME
    assert snowflake[_snowflake._NUMBER] == "FIXED"
    assert named(_snowflake, snowflake, "other") == {"TEXT", "VARIANT", "TIME"}
    assert named(_snowflake, snowflake, "date") == {"DATE", "TIMESTAMP", "TIMESTAMP_NTZ"}
    assert named(_snowflake, snowflake, "instant") == {"TIMESTAMP_LTZ", "TIMESTAMP_TZ"}
    oids = pytest.importorskip("redshift_connector.utils.oids").RedshiftOID
    assert [_redshift._SUPER, _redshift._BYTES] == [oids.SUPER, oids.VARBYTE]
    kinds = {
        **dict.fromkeys(["SMALLINT", "INTEGER", "BIGINT"], "integer"),
        **dict.fromkeys(["BPCHAR", "VARCHAR", "TEXT"], "other"),
        **{"REAL": "float", "NUMERIC": "decimal", "TIME": "duration", "TIMESTAMPTZ": "instant"},
    }
    assert {name: _redshift._STORAGE[oids[name]] for name in kinds} == kinds
