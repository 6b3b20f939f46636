"""The search for subgroups counts every row, even where the distinct rows are too many to fetch."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import find_subgroups
from fairdisc_plugins.tables import MAX_CELLS
from fairdisc_plugins.tables._remote import _table
from tests.engines.answers import assert_same

N_ROWS = 70_000


@pytest.fixture(autouse=True)
def lowest_cap(monkeypatch):
    monkeypatch.setattr(_table, "_MOST_VALUES", MAX_CELLS)


def test_past_the_cap_counts_are_exact(store, traffic):
    compare_with_pandas(store, traffic)


def test_so_they_are_with_weights_and_clusters(relation, traffic):
    compare_with_pandas(relation, traffic, weights="w", clusters="person")


def compare_with_pandas(store, traffic, **options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(7, size=(N_ROWS, 5))).add_prefix("q")
    frame["amount"] = np.where(rng.random(N_ROWS) < 0.1, np.nan, rng.normal(size=N_ROWS).round(2))
    columns = list(frame)
    rates = np.where((frame["q0"] == 1) & (frame["q4"] == 2) & (frame["amount"] > 0), 0.1, 0.6)
    frame["y"] = np.where(rng.random(N_ROWS) < 0.02, np.nan, rng.random(N_ROWS) < rates)
    frame = frame.assign(w=rng.uniform(0.5, 2, N_ROWS), person=frame.index // 2)
    arguments = {"columns": columns, "target": "y", "group_bins": [-1, 0, 0.5, 1], **options}
    found, expected = (find_subgroups(x, **arguments) for x in (store.open(frame), frame))

    assert any("on a sample" in note for note in found.notes)
    assert found.subgroups.index.tolist() == ["q0 = 1 & q4 = 2 & amount > 0"]
    assert_same(found.judge().findings, expected.judge().findings)
    np.testing.assert_array_equal(found.tallies.subgroups, expected.tallies.subgroups)
    for name in "rows", "weight", "weight_sq":
        np.testing.assert_allclose(*(getattr(x.tallies.counts, name) for x in (found, expected)))
    assert len(traffic) < 30
