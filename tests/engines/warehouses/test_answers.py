"""Every gate and measure gives pandas' answer on each warehouse."""

from types import SimpleNamespace

import great_expectations as gx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairdisc_plugins import measures
from fairdisc_plugins.gates import run_suite
from fairdisc_plugins.tables import Bins, Categories, as_table
from fairdisc_plugins.tables._recording import recorded_sql
from fairdisc_plugins.tables._remote import RemoteTable, _sums, _table
from tests.engines.answers import arrays, assert_same
from tests.engines.stores import frame_batch
from tests.engines.test_clusters_and_weights import answers as clustered_answers
from tests.engines.test_clusters_and_weights import visits  # noqa: F401
from tests.engines.test_same_answers import GATES, MEASURES
from tests.engines.test_types import awkward, every_answer, no_joint_tallies  # noqa: F401
from tests.engines.warehouses.conftest import EVERY


@pytest.fixture(scope="module")
def study(adult):
    s = SimpleNamespace(sex="sex", age="age", group="race", target="income")
    s.indicators = ["workclass", "relationship", "hours"]
    frame = adult.iloc[:1500].rename(columns={"hours-per-week": "hours"})
    s.frame = frame[["sex", "age", "race", "income", *s.indicators]].assign(
        guess=frame["income"].where(frame["age"] < 50, ">50K"),
        weight=np.random.default_rng(0).integers(32, 128, len(frame)) / 64,
    )
    s.frame = s.frame.astype(dict.fromkeys(s.frame.select_dtypes("category"), "str"))
    s.weights, s.weight_column = {"weights": "weight"}, {"weight_column": "weight"}
    s.outcome = {"target": s.target, "favorable_label": ">50K", **s.weights}
    s.outcome_column = {"target_column": s.target, "favorable_label": ">50K", **s.weight_column}
    s.baseline = measures.Baseline.fit(
        s.frame.iloc[:700], groups=s.group, indicators=s.indicators, n_components=3, **s.weights
    )
    s.gates = [make(s).copy(update={"meta": {"name": name}}) for name, make in GATES.items()]
    s.results = results(frame_batch(s.frame), s)
    s.measured = {name: measure(s.frame, s) for name, measure in MEASURES.items()}
    return s


def results(batch, study):
    found = batch.validate(gx.ExpectationSuite("gates", [x.copy() for x in study.gates])).results
    return {x.expectation_config.meta["name"]: [x.success, x.result] for x in found}


@pytest.mark.parametrize("store", ["mysql", "mariadb", "snowflake", "bigquery"], indirect=True)
def test_every_gate_through_great_expectations(store, study):
    assert all(result["details"]["checked"] for _, result in study.results.values())
    assert_same(results(store.batch(store.put(study.frame)), study), study.results)


@pytest.mark.parametrize("store", ["sql_server", "redshift", "databricks"], indirect=True)
def test_every_gate(store, study):
    with recorded_sql() as statements:
        found = run_suite(store.open(study.frame), study.gates).checks
    for check, (success, result) in zip(found, map(study.results.get, GATES), strict=True):
        assert (not check.blocks, check.reason) == (success, result["details"]["reason"])
    assert statements
    assert not any("'" in statement for statement in statements)


def test_every_measure(store, study):
    # One table serves them all, as it does a suite, which saves most of the statements.
    table = as_table(store.open(study.frame), "weight")
    shared = SimpleNamespace(**vars(study) | {"weights": {}})
    shared.outcome = {"target": "income", "favorable_label": ">50K"}
    found = {name: measure(table, shared) for name, measure in MEASURES.items()}
    assert_same(found, study.measured)


def test_types_and_names(store, awkward, no_joint_tallies, monkeypatch):  # noqa: F811
    # The emulators take a minute to translate thousands of constants.
    monkeypatch.setattr(_sums, "_LOOKUP_ROWS", 16)
    table = store.as_stored(awkward)
    expected = every_answer(as_table(table.to_pandas(), "survey"))
    assert_same(every_answer(as_table(store.open(table), "survey")), expected)


def test_doubles_are_exact_and_integers_neither_overflow_nor_divide(store):
    edges = np.sort(np.random.default_rng(2).lognormal(0, 30, 20))
    amounts = [*edges, *np.nextafter(edges, np.inf), None]
    frame = pd.DataFrame({"x": amounts, "long": 2**62 + np.arange(41) % 2, "n": 2**30 + 1})
    table = as_table(store.open(frame), "n", "frequency")
    bins, ids = Bins("x", tuple(edges)), Categories("long", (2**62, 2**62 + 1))
    assert (table.groups([bins]).counts.rows / (2**30 + 1)).tolist() == [1, *[2] * 19, 1, 1]
    assert (table.groups([ids]).counts.rows / (2**30 + 1)).tolist() == [21, 20]
    found, expected = (
        x.power_sums(x.groups([]), ["long"]) for x in (table, as_table(frame, "n", "frequency"))
    )
    assert_same(arrays(found), arrays(expected))


@pytest.mark.parametrize(
    ("store", "column"),
    [*((name, "patient") for name in EVERY), ("bigquery", "double"), ("mysql", "number")],
    indirect=["store"],
)
def test_clusters(store, visits, column, traffic, monkeypatch):  # noqa: F811
    monkeypatch.setattr(RemoteTable, "_find", lambda *_: None)
    frame = visits.assign(double=(visits["number"] - 2**60).astype(float) / 3)
    found, expected = (as_table(x, "survey", clusters=column) for x in (store.open(frame), frame))
    assert_same(clustered_answers(found), clustered_answers(expected))
    assert "secret" not in str([rows.to_pylist() for _, rows in traffic]).lower()


@pytest.fixture(scope="module")
def long():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(6000) < 0.4, 0.0, 1.7e9 + rng.random(6000))
    group = np.where(np.arange(6000) < 40, "rare", rng.choice(["a", "b"], 6000))
    return pd.DataFrame({"x": x, "group": group, "w": rng.uniform(0.5, 2, 6000)}).assign(
        flag=x > 0, gap=np.where(x > 0, None, "none")
    )


def test_a_sample_is_fair_and_follows_the_seed_and_not_the_row_order(store, long, monkeypatch):
    monkeypatch.setattr(_table, "MAX_CELLS", 100)

    def drawn(frame, seed):
        table = as_table(store.open(frame), "w")
        groups = table.groups([Categories("group", ("a", "b", "rare"))])
        return table.sample(["x", "flag", "gap"], 1000, seed, groups), groups.codings

    sample, codings = drawn(long, 1)
    x = sample.column("x").numbers
    assert sample.groups(codings).counts.rows[2] == 40
    assert sample.n_rows == pytest.approx(1000, rel=0.15)
    assert sample.counts.shares[x == 0].sum() == pytest.approx(0.4, abs=0.05)
    assert stats.kstest(x[x > 0] - 1.7e9, "uniform").pvalue > 0.001
    again, other = (drawn(*y)[0].column("x").numbers for y in ((long[::-1], 1), (long, 2)))
    assert again.tolist() == x.tolist()
    assert len(np.intersect1d(other, x)) < 0.3 * np.sum(x > 0)
