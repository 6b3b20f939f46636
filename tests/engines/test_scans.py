"""How often each gate reads the user's table, by the engines' own statistics and plans."""

import json

import duckdb
import great_expectations as gx
import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import expectations, gates, measures
from fairdisc_plugins.tables import MAX_CELLS, SqlSource, as_table
from fairdisc_plugins.tables._engines import Engine
from fairdisc_plugins.tables._engines._engine import as_sql
from fairdisc_plugins.tables._engines._postgres import PostgreSQL
from fairdisc_plugins.tables._remote import _table
from tests.engines.answers import assert_same

N_ROWS = 101_000
"""More than any look at the first rows reads."""
ANSWERS = [f"q{j}" for j in range(8)]
AMOUNTS = ["pay", "score", "weight"]
OUTCOME = {"target_column": "hired", "favorable_label": 1}


def gate(kind, **arguments):
    return lambda module, people: getattr(module, kind)(
        **{name: x(people) if callable(x) else x for name, x in arguments.items()}
    )


def baseline(people):
    return measures.Baseline.fit(
        people[:500], groups="race", indicators=ANSWERS[:2], n_components=2
    )


def discrepancy(group, indicators):
    return gate(
        "ExpectMaxGroupDiscrepancyToBeBelow",
        group_columns=group,
        indicator_columns=indicators,
        threshold=0.1,
    )


def ratio(**more):
    return gate("ExpectOutcomeRatioToBeAbove", group_columns=["race", "sex"], **OUTCOME, **more)


def proxies(sensitive):
    return gate("ExpectNoIndirectSensitiveAttributes", sensitive_columns=sensitive, threshold=0.2)


def prediction_gap(column, **more):
    arguments = {"group_columns": "race", "prediction_column": column, "threshold": 0.1}
    arguments["metric"] = "equalized_odds"
    return gate("ExpectPredictionGapToBeBelow", **arguments, **OUTCOME, **more)


def mean_ratio(column):
    return gate(
        "ExpectMeanRatioToBeAbove", group_columns="sex", target_column=column, threshold=0.9
    )


def score_gap(column):
    arguments = {"group_columns": "race", "score_column": column, "metric": "auc"}
    return gate("ExpectScoreGapToBeBelow", **arguments, threshold=0.05, **OUTCOME)


def subgroups(columns):
    return gate("ExpectNoDisadvantagedSubgroups", columns=columns, **OUTCOME)


ONE_SCAN = {
    "outcome ratio": ratio(),
    "label bias": gate(
        "ExpectLabelBiasToBeBelow", group_columns="sex", metric="DPL", threshold=0.1, **OUTCOME
    ),
    "prediction gap": prediction_gap("guess"),
    "mean ratio": mean_ratio("age"),
    "score gap": score_gap("age"),
    "subgroups": subgroups(["race", "sex", "age"]),
    "shares": gate("ExpectGroupSharesToMatch", group_columns="race", expected=baseline),
    "drift": gate("ExpectGroupDiscrepancyDriftToBeBelow", baseline=baseline, threshold=0.05),
    "discrepancy": discrepancy("race", ANSWERS[:3]),
}
UNDECLARED = gate("ExpectNoUndeclaredSensitiveAttributes", declared_columns="race", **OUTCOME)
LEAKAGE = gate("ExpectSensitiveLeakageToBeBelow", sensitive_columns="sex", threshold=0.7)
SCANS = {name: (make, 1) for name, make in ONE_SCAN.items()} | {
    "weights": (ratio(weight_column="weight"), 2),
    "clusters": (ratio(cluster_column="email"), 2),
    "cut-off on a score": (prediction_gap("score", cutoff=0.5), 3),
    "mean of pay": (mean_ratio("pay"), 3),
    "gap in a score": (score_gap("score"), 7),
    "subgroups by pay": (subgroups(["race", "sex", "pay"]), 4),
    "discrepancy in pay": (discrepancy("race", ["q0", "q1", "pay"]), 3),
    "discrepancy past the cap": (discrepancy("race", [*ANSWERS, "pay"]), 5),
    "proxies": (proxies(["race", "sex"]), 1, *AMOUNTS, "email"),
    "proxies among amounts": (proxies(["race", "sex"]), 4, "email"),
    "proxies and an identifier": (proxies("race"), 6),
    "undeclared": (UNDECLARED, 1, *AMOUNTS, "email"),
    "undeclared among amounts": (UNDECLARED, 3, "email"),
    "leakage": (LEAKAGE, 2, *AMOUNTS, "email"),
    "leakage among amounts": (LEAKAGE, 3, "email"),
}
"""Each gate, its scans as docs/engines.md states them, and any columns that its table lacks."""


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(4, size=N_ROWS) for name in ANSWERS}
    columns |= {name: rng.integers(2, size=N_ROWS) for name in ("hired", "guess")}
    columns |= {name: rng.uniform(0.1, 1, N_ROWS) for name in AMOUNTS}
    return pd.DataFrame(columns).assign(
        sex=rng.choice(["f", "m"], N_ROWS),
        race=rng.choice(list("abcd"), N_ROWS, p=[0.7, 0.2, 0.09, 0.01]),
        age=rng.integers(18, 80, N_ROWS),
        email=[f"person{j}@example.org" for j in range(N_ROWS)],
    )


@pytest.fixture(autouse=True)
def lowest_cap(monkeypatch):
    monkeypatch.setattr(_table, "_MOST_VALUES", MAX_CELLS)


@pytest.fixture
def portable(monkeypatch):
    """The plan that warehouses get."""
    monkeypatch.setattr(PostgreSQL, "counts_by_filter", False)


@pytest.fixture
def reads(postgres, people, monkeypatch):
    """PostgreSQL's own count of the table's scans, and of the reads that stopped early."""
    counts, fetch = {"scans": 0, "looks": 0}, Engine.fetch
    so_far = (
        "SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables "
        f"WHERE relname = '{postgres.put(people)}'"
    )

    def counted(engine, statement):
        with engine._connect() as connection:
            # The rows that other processes read would be counted only later.
            connection.exec_driver_sql("SET LOCAL max_parallel_workers_per_gather = 0")
            before = np.array(connection.exec_driver_sql(so_far).one())
            with monkeypatch.context() as patch:
                patch.setattr(engine, "_database", connection)
                found = fetch(engine, statement)
            begun, n_rows = np.array(connection.exec_driver_sql(so_far).one()) - before
        counts["scans"] += n_rows // N_ROWS
        counts["looks"] += begun - n_rows // N_ROWS
        return found

    monkeypatch.setattr(Engine, "fetch", counted)
    return counts


def test_every_gate_is_counted(people):
    counted = {type(make(gates, people)).__name__ for make, *_ in SCANS.values()}
    assert counted == {name for name in gates.__all__ if name.startswith("Expect")}


@pytest.mark.parametrize("name", SCANS)
def test_scans_of_each_gate(postgres, people, portable, reads, name):
    make, scans, *left_out = SCANS[name]
    columns = ", ".join(people.columns.drop(left_out))
    rows = SqlSource(postgres.engine, query=f"SELECT {columns} FROM {postgres.put(people)}")
    assert make(gates, people).run(rows).verdict.outcome != "unchecked"
    assert reads == {"scans": scans, "looks": 1}


def test_duckdb_counts_identifiers_without_storing_the_rows():
    """The identifiers take 300 MB, and nothing may spill to disk."""
    settings = {"memory_limit": "150MB", "temp_directory": "", "threads": 2}
    with duckdb.connect(config=settings) as connection:
        rows = connection.sql(
            "SELECT i % 2 AS sex, md5(i::text) || '@example.org' AS email FROM range(5000000) t(i)"
        )
        [email] = as_table(rows).profiles(["email"])
    assert email.distinct == pytest.approx(5_000_000, rel=0.02)


def test_postgresql_counts_columns_of_few_values_in_a_scan_of_their_own(postgres, people, reads):
    make, scans = SCANS["proxies and an identifier"]
    make(gates, people).run(postgres.open(people))
    assert reads == {"scans": scans + 1, "looks": 2}


def test_duckdb_reads_its_file_once_for_each_statement(relation, people, traffic):
    make, scans = SCANS["proxies and an identifier"]
    data = relation.open(people)
    make(gates, people).run(data)
    rows = data.project(", ".join(f"#{j + 1} AS c{j}" for j in range(people.shape[1])))
    plans = [rows.query("fairdisc_rows", f"EXPLAIN (FORMAT json) {as_sql(x)}") for x, _ in traffic]
    n_reads = [plan.fetchall()[0][1].count('"name": "PARQUET_SCAN"') for plan in plans]
    # After the look at the first rows. The count of all rows comes from the file's own notes.
    assert n_reads[1:] == [0, *[1] * (scans - 1)]


def test_a_suite_shares_one_scan(postgres, people, portable, reads):
    suite = [make(gates, people) for make in ONE_SCAN.values()]
    found = gates.run_suite(postgres.open(people), suite)
    assert reads == {"scans": 1, "looks": 1}
    assert_same(*(json.loads(x.to_json()) for x in (found, gates.run_suite(people, suite))))


def test_so_does_a_suite_in_great_expectations(postgres, people, portable, reads):
    suite = gx.ExpectationSuite("all", [make(expectations, people) for make in ONE_SCAN.values()])
    results = postgres.batch(postgres.put(people)).validate(suite).results
    assert [x.result["details"]["checked"] for x in results] == [True] * len(ONE_SCAN)
    assert reads == {"scans": 1, "looks": 1}


def test_gates_on_one_amount_share_its_sample(postgres, people, portable, reads):
    names = ["outcome ratio", "mean of pay", "discrepancy in pay"]
    gates.run_suite(postgres.open(people), [SCANS[name][0](gates, people) for name in names])
    assert reads == {"scans": 4, "looks": 1}


def test_one_gates_fault_stops_no_other_that_shares_its_scan(relation, people):
    data = relation.open(people).project("*, CAST(race AS INTEGER) AS broken")
    faulty = [mean_ratio("broken"), mean_ratio("absent"), mean_ratio("email")]
    suite = [make(gates, people) for make in (*faulty, ratio(), mean_ratio("age"))]
    statuses = [check.status for check in gates.run_suite(data, suite).checks]
    assert statuses == [*["unchecked"] * 3, "pass", "pass"]


def test_a_sample_sorts_only_what_it_picked(postgres, people, traffic):
    table = as_table(postgres.open(people), "weight", clusters="email")
    table.sample(["pay", "race"], 2000, 0)
    statement = traffic[-1][0].compile(postgres.engine, compile_kwargs={"literal_binds": True})
    with postgres.engine.connect() as connection:
        connection.exec_driver_sql("SET LOCAL enable_sort = off")
        explain = f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {statement}"
        nodes = [x["Plan"] for x in connection.exec_driver_sql(explain).scalar()]
    for node in nodes:
        nodes += node.get("Plans", [])
    sorts = [x["Actual Rows"] * x["Actual Loops"] for x in nodes if "Sort" in x["Node Type"]]
    assert 0 < max(sorts) < 3000
