"""Clusters, and weights of any size, count the same on every engine."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import Categories, Scorer, as_table, choose_coding
from fairdisc_plugins.tables._remote import RemoteTable
from tests.engines.answers import arrays, assert_same

SEX = Categories("sex", ("f", "m"))
WEIGHTS = [(), ("survey",), ("copies", "frequency")]


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    person = rng.integers(60, size=300)
    spellings = rng.choice(["secret-{}", " SECRET-{}", "secret\u200b-{}"], 300)
    is_known = rng.random(300) < 0.9
    names = [spelling.format(j) for spelling, j in zip(spellings, person, strict=True)]
    return pd.DataFrame(
        {
            "number": pd.Series(person + 2**60, dtype="Int64").where(is_known),
            "patient": np.where(is_known, names, rng.choice(["", "?", None], 300)),
            "sex": np.where(person % 2, "f", "m"),
            "dose": np.where(rng.random(300) < 0.8, rng.normal(size=300), np.nan),
            "survey": rng.choice([0, 0.5, 1.25, 3], 300),
            "copies": rng.integers(4, size=300),
        }
    )


def answers(table):
    groups, bins = table.groups([SEX]), choose_coding(table.profiles(["dose"])[0], 3)
    scorer = Scorer(np.zeros(2), (), (), ("dose",), np.array([[-1.0, 1]]), np.ones((1, 2)))
    sample = table.narrow(["sex", "dose"]).sample(["sex", "dose"], 100, 0)
    assert all(x.is_clustered for x in (table, sample, table.narrow(["sex"])))
    return {
        "groups": arrays(groups.counts),
        "crosstab": arrays(table.crosstabs(groups, [bins])[0]),
        "moments": arrays(table.moments(groups, ["dose"])[0].counts),
        "classes": arrays(table.class_counts(groups, scorer, soft=True)),
        "complete": arrays(table.complete(["dose"]).groups([SEX]).counts),
        "sample": [*arrays(sample.groups([SEX]).counts), np.sort(np.bincount(sample.clusters))],
    }


@pytest.mark.parametrize("weights", WEIGHTS, ids=str)
@pytest.mark.parametrize("column", ["number", "patient"])
def test_effective_rows_count_clusters(visits, weights, column):
    rows = visits.assign(w=visits[weights[0]] if weights else 1)
    if "frequency" in weights:
        rows = rows.loc[rows.index.repeat(rows["w"])].assign(w=1).reset_index()
    totals = rows.groupby(["sex", rows["number"].fillna(-1 - rows.index.to_series())])["w"].sum()
    expected = totals.groupby("sex").agg(lambda w: w.sum() ** 2 / (w**2).sum())
    table = as_table(visits, *weights, clusters=column)
    assert_same(table.groups([SEX]).counts.effective, expected.to_numpy())
    assert column not in table.columns


@pytest.mark.parametrize(
    ("weights", "column"),
    list(zip(WEIGHTS, ["patient", "number", "patient"], strict=True)),
    ids=str,
)
def test_engines_agree_on_clusters(store, visits, weights, column, traffic, monkeypatch):
    monkeypatch.setattr(RemoteTable, "_find", lambda *_: None)
    table = as_table(store.open(visits), *weights, clusters=column)
    assert_same(answers(table), answers(as_table(visits, *weights, clusters=column)))
    assert column not in table.columns
    fetched = str([found.to_pylist() for _, found in traffic]).lower()
    assert "secret" not in fetched
    assert str(2**60)[:12] not in fetched


def test_a_long_tables_sample_keeps_its_clusters(store):
    person = np.arange(60_000) // 3
    frame = pd.DataFrame({"id": person * 7 + 10**9, "twin": person, "sex": person % 2})
    for data in (frame, store.open(frame)):
        sample = as_table(data, clusters="id").sample(["twin", "sex"], 20_000, 0)
        pairs = pd.DataFrame({"cluster": sample.clusters, "twin": sample.column("twin").numbers})
        assert len(pairs.drop_duplicates()) == pairs["twin"].nunique() == sample.clusters.max() + 1
        sizes = np.bincount(sample.clusters)
        assert sample.counts.sum().effective == pytest.approx(sizes.sum() ** 2 / (sizes**2).sum())


def test_clusters_that_tell_nothing_are_refused(store):
    frame = pd.DataFrame({"one": ["a", "A ", None], "none": np.nan, "w": [0.5, 1, 2]})
    for data in (frame, store.open(frame)):
        for column in ("one", "none"):
            with pytest.raises(DataError, match="fewer than two values"):
                as_table(data, clusters=column)
        with pytest.raises(DefinitionError, match="both weights and clusters"):
            as_table(data, "w", clusters="W")


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e18, 1e300])
@pytest.mark.parametrize("clusters", [None, "number"])
def test_sampling_weights_mean_the_same_at_any_scale(store, visits, scale, clusters):
    def found(data):
        table = as_table(data, "survey", clusters=clusters)
        counts = table.groups([SEX]).counts
        [moments] = table.moments(table.groups([SEX]), ["dose"])
        return [counts.rows, counts.shares, counts.effective, moments.first / counts.weight]

    scaled = visits.assign(survey=visits["survey"] * scale)
    assert_same([found(scaled), found(store.open(scaled))], [found(visits)] * 2)


@pytest.mark.parametrize(
    ("weights", "kind", "message"),
    [([1e-200, 1.5], None, "times the size of others"), ([1e20, 2e20], "frequency", "too large")],
)
def test_weights_past_what_can_be_summed_are_refused(sqlite, weights, kind, message):
    frame = pd.DataFrame({"x": [1, 2], "w": weights})
    for data in (frame, sqlite.open(frame)):
        with pytest.raises(DataError, match=message):
            as_table(data, "w", kind)


def test_weights_stored_as_text(store):
    frame = pd.DataFrame({"sex": ["f", "m", "m"], "w": ["1,5", "0", "2,25"]})
    for data in (frame, store.open(frame)):
        assert as_table(data, "w").groups([SEX]).counts.weight.tolist() == [1.5, 2.25]
