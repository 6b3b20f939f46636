"""Tables with too many distinct rows to hand over: close answers, few scans, little traffic."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from benchmarks.workloads import draw_items
from fairdisc_plugins import measures
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.tables import MAX_CELLS, Categories, as_table
from fairdisc_plugins.tables._remote import _table
from tests.engines.answers import assert_same, proxy_scores

N_ROWS = 80_000
INDICATORS = [*(f"q{j}" for j in range(10)), "amount"]
QUICK = {"n_components": 3, "n_init": 4}
COPIES = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60_000)})
COPIES.loc[COPIES.index % 20 == 0, "x"] = 0.0


@pytest.fixture(scope="module")
def long():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=N_ROWS)
    frame = draw_items(rng, classes, rng.dirichlet(np.full(5, 2.0), (10, 3)))
    group = np.where(rng.random(N_ROWS) < 0.3, classes, rng.integers(3, size=N_ROWS))
    frame["group"] = np.array(["a", "b", "c"])[group]
    frame.loc[rng.choice(N_ROWS, 200, replace=False), "group"] = "rare"
    frame["amount"] = np.where(rng.random(N_ROWS) < 0.1, np.nan, rng.normal(2 * classes))
    frame["email"] = [f"person{j}@example.org" for j in rng.permutation(N_ROWS)]
    frame["weight"] = rng.uniform(0.5, 2, N_ROWS)
    return frame


@pytest.fixture(autouse=True)
def lowest_cap(monkeypatch):
    """The cap of a wide table, as a narrow one would need twice the rows to pass its own."""
    monkeypatch.setattr(_table, "_MOST_VALUES", MAX_CELLS)


@pytest.fixture(scope="module")
def in_memory(long):
    return cache(lambda measure: measure(long))


def discrepancy(data):
    model = LatentClassModel(**QUICK)
    return measures.group_discrepancy(
        data, groups="group", indicators=INDICATORS, model=model, weights="weight"
    )


def proxies(data):
    return proxy_scores(data, sensitive="group", allowed="weight")


def leakage(data):
    """The mean of a few samples, as one sample's AUC varies by about 0.01."""
    arguments = {"sensitive": "q0", "allowed": ["weight", "email"]}
    return np.mean(
        [measures.sensitive_leakage(data, **arguments, random_state=j).auc for j in range(3)]
    )


def test_discrepancy(store, long, in_memory, traffic):
    found, expected = discrepancy(store.open(long)), in_memory(discrepancy)
    assert_same(found.matrix, expected.matrix, 0.01)
    assert_same(found.indicators.sort_index(), expected.indicators.sort_index(), 0.01)
    assert found.judge(0.1).outcome == expected.judge(0.1).outcome == "fail"
    assert any("on a sample" in note for note in found.notes)
    assert found.sizes.sum() == N_ROWS
    assert max(len(result) for _, result in traffic) < 1.05 * MAX_CELLS


def test_a_frozen_model_counts_every_row_as_pandas_does(store, long, in_memory):
    arguments = {"groups": "group", "model": in_memory(discrepancy).model}
    found, expected = (measures.group_discrepancy(x, **arguments) for x in (store.open(long), long))
    assert_same(found.proportions, expected.proportions)


def test_proxies(store, long, in_memory, traffic):
    found, expected = proxies(store.open(long)), in_memory(proxies)
    # Only in memory can the parts of an identifier be scored, here by chance.
    assert found["email"] <= expected["email"] < 0.05
    assert_same(found.drop("email"), expected.drop("email"), 0.01)
    assert not any("example.org" in str(result.to_pydict()) for _, result in traffic)


def test_leakage(relation, long, in_memory):
    assert leakage(relation.open(long)) == pytest.approx(in_memory(leakage), abs=0.02)


def test_a_sample_keeps_small_groups_whole(store, long):
    table = as_table(store.open(long))
    groups = table.groups([Categories.of(*table.profiles(["group"]))])
    sample = table.sample(["amount", "q0", "q1", "q2", "q3"], 3000, 0, groups)
    kept = sample.groups(groups.codings).counts
    assert kept.rows[groups.labels.index("rare")] == 200
    assert sample.n_rows == pytest.approx(3000, rel=0.1)
    np.testing.assert_allclose(kept.weight, groups.counts.weight)


def test_a_sample_follows_the_seed_and_not_the_row_order(store):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60_000)})

    def drawn(rows, seed):
        return as_table(store.open(rows)).sample(["x"], 500, seed).numbers(["x"]).tolist()

    assert drawn(frame, 1) == drawn(frame.iloc[::-1], 1) != drawn(frame, 2)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_common_row_keeps_its_share_of_a_sample(store, seed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.where(rng.random(60_000) < 0.4, 0.0, rng.normal(size=60_000))})
    sample = as_table(store.open(frame)).sample(["x"], 5000, seed)
    is_zero = sample.column("x").numbers == 0
    assert sample.counts.shares[is_zero].sum() == pytest.approx(0.4, abs=0.02)


def test_a_rare_row_with_many_copies_is_not_missed(store, traffic):
    """Its copies are too few for the sample to fall short by more than chance allows."""
    sample = as_table(store.open(COPIES)).sample(["x"], 2000, 0)
    is_copy = sample.column("x").numbers == 0
    assert sample.counts.shares[is_copy].sum() == pytest.approx(0.05, abs=0.003)
    assert " IN (" in str(traffic[-1][0]), "Only the copies' own bucket need be grouped."


def test_copies_that_give_a_group_away_fail_the_leakage_gate(relation):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": np.arange(60_000) % 2, "x": rng.normal(size=60_000)})
    frame.loc[(frame["sex"] == 1) & (frame.index < 6000), "x"] = 9.0
    for seed in range(3):
        options = {"sensitive": "sex", "max_rows": 2400, "random_state": seed}
        found = measures.sensitive_leakage(relation.open(frame), **options)
        assert found.auc == pytest.approx(0.55, abs=0.03)
        assert found.judge(0.535).outcome != "pass"


@pytest.mark.parametrize("kind", ["frequency", "sampling"])
def test_a_few_rows_of_great_weight_are_not_missed(relation, sqlite, kind):
    frame = COPIES.assign(x=np.arange(len(COPIES)), n=np.where(COPIES.index < 3, 10_000, 1))
    for store in (relation, sqlite):
        sample = as_table(store.open(frame), "n", kind).sample(["x"], 2000, 0)
        is_heavy = sample.column("x").numbers < 3
        assert sample.counts.shares[is_heavy].sum() == pytest.approx(1 / 3, abs=0.01)


def test_rows_that_differ_only_in_which_values_are_missing_are_drawn_apart(store):
    ticks = np.random.default_rng(0).random((60_000, 24)) < 0.5
    frame = pd.DataFrame(np.where(ticks, 1.0, np.nan)).add_prefix("q")
    sample = as_table(store.open(frame)).sample(list(frame), 2000, 0)
    n_ticks = np.isfinite(sample.numbers(list(frame))).sum(axis=1)
    assert sample.n_rows == pytest.approx(2000, rel=0.1)
    assert n_ticks.std() == pytest.approx(6**0.5, rel=0.1)


def test_first_rows_that_mislead_change_no_answer(relation):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"group": rng.integers(2, size=90_000)})
    is_late = frame.index >= 12_000
    frame["postcode"] = np.where(is_late, rng.integers(9000, size=90_000) * 2 + frame["group"], 0)
    frame["town"] = "t" + frame["postcode"].astype(str)
    frame["early"] = np.where(is_late, frame["group"], frame.index)
    frame["late"] = np.where(is_late, rng.normal(frame["group"]), np.nan)
    frame["key"] = np.where(is_late, "k" + frame.index.astype(str), "none")
    found, expected = (proxy_scores(x, sensitive="group") for x in (relation.open(frame), frame))
    assert_same(found.drop(["late", "key"]), expected.drop(["late", "key"]))
    assert_same(found, expected, 0.01)


def test_a_wide_table_takes_as_few_scans_as_a_narrow_one(store, traffic):
    wide = pd.DataFrame(np.random.default_rng(0).integers(4, size=(500, 61))).add_prefix("q")
    wide[wide.columns[::2]] = wide[wide.columns[::2]].astype(str) + "x"
    n_statements = []
    for frame in (wide.iloc[:, :4], wide):
        traffic.clear()
        assert_same(*(proxy_scores(x, sensitive="q0") for x in (store.open(frame), frame)))
        n_statements.append(len(traffic))
    assert n_statements[0] == n_statements[1] <= 7


@pytest.mark.parametrize("weights", [None, "weight"])
def test_values_that_the_first_rows_lack_are_counted(postgres, weights):
    rng, n_rows = np.random.default_rng(2), 12_000
    is_late = np.arange(n_rows) >= 11_000
    frame = pd.DataFrame({"group": rng.integers(2, size=n_rows), "weight": rng.random(n_rows)})
    frame["steady"] = rng.choice(np.array(["a", "b", " ", None]), n_rows)
    frame["level"] = np.where(is_late & (frame["group"] == 1), "new", frame["steady"])
    frame["gap"] = np.where(is_late & (frame["group"] == 0), np.nan, rng.integers(3, size=n_rows))
    frame["empty at first"] = np.where(is_late, frame["group"], np.nan)
    frame["amount"] = np.where(is_late, np.inf, rng.normal(frame["group"]).round(2))
    found, expected = (
        proxy_scores(x, sensitive="group", weights=weights) for x in (postgres.open(frame), frame)
    )
    assert_same(found, expected)
