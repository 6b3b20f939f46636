"""Means and scores that have too many values to fetch, with the values that trouble an engine."""

import numpy as np
import pytest

from benchmarks.scores import scored_people
from fairdisc_plugins import DataError, mean_gaps, score_gaps
from tests.engines.answers import assert_same


@pytest.fixture(scope="module")
def scored():
    rng, frame = np.random.default_rng(1), scored_people(n := 210_000)
    frame["score"] = frame["score"].mask(frame.index % 50 == 0)
    frame.loc[1:3, "score"] = [1e-200, 0.0, 1.0]
    return frame.assign(
        w=rng.uniform(0.5, 2, n),
        home=rng.integers(n // 2, size=n),
        level=rng.integers(4, size=n),
        guess=rng.random(n),
        wild=np.where(frame.index == 7, -np.inf, rng.random(n)),
    )


def test_scores(store, scored):
    options = {"groups": "group", "score": "score", "target": "y", "weights": "w"}
    found, expected = (score_gaps(data, **options) for data in (store.open(scored), scored))
    assert_same(found.by_group.drop(columns="auc"), expected.by_group.drop(columns="auc"))
    errors = (found.by_group["auc"] - expected.by_group["auc"]).abs()
    assert (errors <= found.auc_slack).all()
    assert errors.max() < 2e-4 < found.auc_slack.max() < 0.002
    assert "256 bins" in found.notes[0]


def test_errors(store, scored):
    scored = scored.head(30_000)
    options = {"groups": "group", "target": "score", "prediction": "guess", "strata": "level"}
    found, expected = (
        mean_gaps(data, **options, weights="w", clusters="home")
        for data in (store.open(scored), scored)
    )
    assert_same([found.by_group, found.notes], [expected.by_group, expected.notes])
    with pytest.raises(DataError, match=r"infinite.* in 1 row"):
        mean_gaps(store.open(scored), groups="group", target="wild")
