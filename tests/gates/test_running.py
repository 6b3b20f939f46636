"""`run_suite`: the same results as GX gives, on every kind of data, under names of their own."""

import json
import xml.etree.ElementTree as ET
from contextlib import contextmanager

import duckdb
import great_expectations as gx
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from great_expectations.expectations.row_conditions import Column

from fairdisc_plugins import Baseline, DefinitionError, SqlSource, gates, run_suite
from fairdisc_plugins import expectations as fair
from tests.expectations.gates import GATES, INDICATORS, OUTCOME, fair_rows, validate

built_in = gx.expectations
Ratio = gates.ExpectOutcomeRatioToBeAbove


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_both_routes_give_the_same_result(gate, arguments, biased):
    own = arguments[gate] | {"weight_column": "w", "row_condition": Column("age") > 20}
    for rows in biased, fair_rows().head(400), biased.drop(columns=["sex", "income"]):
        by_gx = validate(rows, gate(**own))
        [check] = run_suite(rows, [getattr(gates, gate.__name__)(**own)]).checks
        assert {"observed_value": check.observed_value, "details": check.details} == by_gx.result
        assert check.blocks is not by_gx.success


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_a_gate_needs_no_more_than_the_columns_that_it_names(gate, arguments, biased):
    suite = [gate(**arguments[gate], weight_column="w", row_condition=Column("race") != "Other")]
    columns = gates.needed_columns(gates.Suite.of(suite))
    assert (columns is None) == gate.reads_every_column
    if columns:
        assert len(columns) < 8
        assert run_suite(biased[columns], suite) == run_suite(biased, suite)


@contextmanager
def held_in(kind, frame, request):
    if kind == "spark":
        yield request.getfixturevalue("spark").spark.createDataFrame(frame)
    elif kind == "connection":
        with sa.create_engine("sqlite://").connect() as connection:
            frame.to_sql("stored", connection, index=False)
            connection.exec_driver_sql("CREATE TEMP TABLE people AS SELECT * FROM stored")
            yield SqlSource(connection, table="people")
    elif kind in ("engine", "url"):
        url = f"sqlite:///{request.getfixturevalue('tmp_path')}/people.db"
        frame.to_sql("people", engine := sa.create_engine(url), index=False)
        yield SqlSource(engine if kind == "engine" else url, query="SELECT * FROM people;")
    else:
        polars = pl.from_pandas(frame)
        yield {"polars": polars, "lazy": polars.lazy(), "relation": duckdb.from_df(frame)}[kind]


@pytest.mark.parametrize(
    "kind", ["polars", "lazy", "relation", "url", "engine", "connection", "spark"]
)
def test_gates_and_built_ins_run_on_every_kind_of_data(kind, biased, request):
    older = (Column("age") > 30) & Column("race").is_not_in(["Other"])
    suite = [
        Ratio(**OUTCOME),
        Ratio(**OUTCOME, row_condition=older),
        built_in.ExpectColumnValuesToBeBetween(column="age", max_value=60, row_condition=older),
        built_in.ExpectColumnMeanToBeBetween(column="age", min_value=30),
        built_in.ExpectColumnMinToBeBetween(column="age", min_value=18),
        built_in.ExpectTableRowCountToEqual(value=len(biased)),
        built_in.ExpectColumnToExist(column="absent"),
    ]
    expected = run_suite(biased, suite)
    assert [c.status for c in expected.checks] == [*["fail"] * 3, "pass", "fail", "pass", "fail"]
    with held_in(kind, biased, request) as data:
        assert repr(run_suite(data, suite)) == repr(expected)
        whole = built_in.ExpectTableColumnCountToEqual(value=biased.shape[1])
        assert run_suite(data, [whole, *suite[2:]]).checks[0].status == "pass"


def test_a_built_in_shows_no_value_that_few_rows_hold():
    rows = pd.DataFrame({"pay": [100] * 5 + [200] * 5 + [987_654], "boss": [0] * 10 + [1]})
    one = {"column": "pay", "row_condition": Column("boss") == 1, "max_value": 10}
    suite = [
        built_in.ExpectColumnMaxToBeBetween(column="pay", max_value=10),
        built_in.ExpectColumnMeanToBeBetween(**one),
        built_in.ExpectColumnSumToBeBetween(**one),
        built_in.ExpectColumnMedianToBeBetween(**one),
        built_in.ExpectColumnDistinctValuesToBeInSet(column="pay", value_set=[100]),
        built_in.ExpectColumnValuesToBeBetween(column="pay", max_value=10),
        built_in.ExpectColumnMinToBeBetween(column="pay", max_value=10),
        built_in.ExpectColumnUniqueValueCountToBeBetween(column="pay", max_value=1),
    ]
    result = run_suite(rows, suite)
    assert {check.status for check in result.checks} == {"fail"}
    assert "987" not in result.to_json() + result.to_junit() + repr(result)
    assert [check.observed_value for check in result.checks[-2:]] == [100, 3]


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.__name__)
def test_a_gate_names_no_value_that_few_rows_hold(gate, arguments, biased):
    rows = biased.astype(dict.fromkeys(["sex", "occupation"], str))
    rows.loc[:1, "sex"], rows.loc[2:4, "occupation"] = "Jo Private", "Private eye of Jo"
    result = run_suite(rows, [gate(**arguments[gate])])
    assert result.status == "fail"
    assert "Jo" not in result.to_json() + result.to_junit()


def test_each_check_has_a_name_of_its_own(biased):
    def discrepancy(*columns):
        return gates.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="sex", indicator_columns=columns, threshold=0.1, n_components=2
        )

    def drift(groups, rows):
        baseline = Baseline.fit(rows, groups=groups, indicators=INDICATORS[:2], n_components=2)
        return gates.ExpectGroupDiscrepancyDriftToBeBelow(baseline=baseline, threshold=0.1)

    suite = [discrepancy("age", "race"), discrepancy("age", "education")]
    suite += [drift("race", biased), drift("sex", biased), drift("sex", biased[:2000])]
    suite += [Ratio(**OUTCOME)] * 3 + [built_in.ExpectColumnToExist(column="sex")] * 2
    result = run_suite(biased, suite)
    names = [case.get("name") for case in ET.fromstring(result.to_junit()).iter("testcase")]
    assert names == [check.description for check in result.checks]
    assert len(set(names)) == len(suite)
    assert names[1].endswith("(indicator_columns=['age', 'education'])")
    assert names[2].startswith("No two groups of 'race', compared on 'age' and 'education', may")


def test_junit_carries_the_notes(biased):
    result = run_suite(biased, [Ratio(**OUTCOME | {"group_columns": "age"}, group_bins=[40])])
    [note] = result.checks[0].notes
    assert "is cut into" in note
    assert note in ET.fromstring(result.to_junit()).findtext("testcase/system-out")


def test_parameters(biased):
    def status(parameter, **values):
        return run_suite(biased, [Ratio(**OUTCOME, threshold=parameter)], parameters=values).status

    assert [status({"$PARAMETER": "x"}, x=x) for x in (0.2, 0.9)] == ["pass", "fail"]
    assert [status({"$PARAMETER": "x / 2"}, x=x) for x in (0.5, 1.8)] == ["pass", "fail"]
    assert status({"$PARAMETER": "x", "$PARAMETER.x": 0.2}) == "pass"
    for parameter in "x", "x / 2":
        with pytest.raises(DefinitionError, match="needs a value"):
            status({"$PARAMETER": parameter})
    with pytest.raises(DefinitionError, match="no parameter 'y'; it has 'x'"):
        status({"$PARAMETER": "x"}, x=0.2, y=0.9)
    assert (
        Ratio(**OUTCOME, threshold={"$PARAMETER": "x"}).run(biased).verdict.outcome == "unchecked"
    )


def test_a_users_own_gx_class_keeps_its_defaults_and_its_logic(biased):
    class ExpectOurRatio(fair.ExpectOutcomeRatioToBeAbove):
        threshold: float = 0.2

        def _validate(self, *args, **kwargs):
            found = super()._validate(*args, **kwargs)
            found["result"]["details"]["ours"] = True
            return found

    [check] = json.loads(run_suite(biased, [ExpectOurRatio(**OUTCOME)]).to_json())["checks"]
    assert (check["status"], check["details"]["ours"]) == ("pass", True)
