"""A gate sees the rows that it was asked about: by a condition, or by a query."""

import duckdb
import great_expectations as gx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from great_expectations.expectations.row_conditions import Column

from fairdisc_plugins import SqlSource, run_suite
from fairdisc_plugins import expectations as fair
from fairdisc_plugins.gates._conditions import as_pandas, read_condition, rows_where
from tests.expectations.gates import OUTCOME, validate

built_in = gx.expectations
ROWS = pd.DataFrame(
    {
        "id": range(6),
        "a b": [1.0, 2.0, np.nan, 4.0, 5.0, np.nan],
        "word": ["x", None, "it's", "x", "y", "z"],
        "day": pd.to_datetime(["2020-01-01", "2021-01-01", None, *["2022-01-01"] * 3]),
    }
)
NUMBER, WORD = Column("a b"), Column("word")
CONDITIONS = [
    *(NUMBER > 2, NUMBER <= 2, NUMBER != 2, NUMBER.is_null(), NUMBER.is_not_null()),
    *(WORD == "it's", WORD != "x", WORD.is_in(["x", "y"]), WORD.is_not_in(["x"]), WORD.is_null()),
    Column("day") >= "2021-06-01",
    (NUMBER > 1) & (WORD != "y"),
    ((NUMBER > 1) & (WORD == "x")) | WORD.is_null(),
]
if hasattr(built_in.row_conditions, "ColumnComparisonCondition"):
    CONDITIONS += [Column("id") < NUMBER, Column("id") != NUMBER]


def selected(data, condition):
    return sorted(as_pandas(rows_where(data, read_condition(condition)))["id"])


def ids_where(condition):
    """GX's own answer, as the values that an expectation finds."""
    return built_in.ExpectColumnValuesToBeNull(column="id", row_condition=condition)


@pytest.mark.parametrize("condition", CONDITIONS, ids=repr)
def test_a_condition_selects_what_gx_selects(condition, tmp_path):
    plain = ROWS.rename(columns={"a b": "number"})
    # Not every GX release can filter a pandas frame on a name with a space.
    renamed = type(condition).parse_raw(condition.json().replace("a b", "number"))
    expected = validate(plain, ids_where(renamed)).result["partial_unexpected_list"]
    with_nan = pl.from_pandas(ROWS, nan_to_null=False)
    for data in ROWS, ROWS.convert_dtypes(), with_nan, with_nan.lazy(), duckdb.from_df(ROWS):
        assert selected(data, condition) == expected

    engine = sa.create_engine(url := f"sqlite:///{tmp_path}/t.db")
    ROWS.to_sql("t", engine, index=False)
    asset = data_sources().add_sqlite("db", connection_string=url).add_table_asset("t", "t")
    found = asset.add_batch_definition_whole_table("all").get_batch().validate(ids_where(condition))
    assert selected(SqlSource(url, table="t"), condition) == found.result["partial_unexpected_list"]
    [loaded] = run_suite(SqlSource(engine, table="t"), [ids_where(condition)]).checks
    assert loaded.reason.startswith(f"{found.result['unexpected_count']} unexpected")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("text", "parser"), [("age < 40", "pandas"), ('col("age")<40', "great_expectations")]
)
def test_a_condition_in_text(text, parser, biased):
    gate = fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, row_condition=text, condition_parser=parser)
    [expected] = run_suite(biased[biased["age"] < 40], [type(gate)(**OUTCOME)]).checks
    stored = {"type": gate.expectation_type}
    stored["kwargs"] = OUTCOME | {"row_condition": text, "condition_parser": parser}
    for check in run_suite(biased, [gate, stored]).checks:
        assert check.details == expected.details == validate(biased, gate).result["details"]


def data_sources():
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    return context.data_sources


@pytest.fixture(params=["sqlite", "postgres"])
def plans(request, biased, tmp_path):
    """A database's URL, and the rows of its table `plans`."""
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/t.db" if is_sqlite else request.getfixturevalue("postgres_url")
    names = np.resize(["basic", "tier :gold", "50% off", "other", "a::b"], len(biased))
    rows = biased[["sex", "income"]].assign(id=range(len(biased)), plan=names)
    rows.to_sql("plans", sa.create_engine(url, poolclass=sa.NullPool), if_exists="replace")
    return url, rows


QUERIES = {
    "plan IN ('basic', 'tier :gold')": "plan in ('basic', 'tier :gold')",
    "plan IN ('50% off', 'a::b') -- note": "plan in ('50% off', 'a::b')",
    "id % 2 = 0 AND plan LIKE '%r%';": "id % 2 == 0 and plan.str.contains('r')",
}


@pytest.mark.parametrize("where", QUERIES)
def test_a_query_runs_as_written_for_gates_and_built_ins(plans, where):
    url, rows = plans
    wanted = rows.query(QUERIES[where])
    suite = [
        fair.ExpectOutcomeRatioToBeAbove(**OUTCOME),
        built_in.ExpectTableRowCountToEqual(value=len(wanted)),
        built_in.ExpectColumnValuesToBeInSet(column="plan", value_set=["50% off", "basic"]),
        built_in.ExpectColumnValuesToBeUnique(column="plan"),
    ]
    source = SqlSource(url, query=f"SELECT * FROM plans WHERE {where}")
    assert repr(run_suite(source, suite)) == repr(run_suite(wanted, suite))
    own_sql = built_in.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch}")
    assert run_suite(source, [own_sql]).checks[0].observed_value == len(wanted)


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning", "ignore:You are using a generic")
@pytest.mark.parametrize("escape", [":", r"\\:"], ids=["plain", "escaped_for_gx"])
@pytest.mark.parametrize("where", list(QUERIES)[:2])
def test_a_gate_runs_a_gx_query_asset_as_written(plans, where, escape):
    url, rows = plans
    query = f"SELECT * FROM plans WHERE {where.removesuffix(' -- note').replace(':', escape)}"
    asset = data_sources().add_sql("db", connection_string=url).add_query_asset("q", query=query)
    gate = fair.ExpectOutcomeRatioToBeAbove(**OUTCOME)
    found = asset.add_batch_definition_whole_table("all").get_batch().validate(gate)
    assert found.result == validate(rows.query(QUERIES[where]), gate).result
