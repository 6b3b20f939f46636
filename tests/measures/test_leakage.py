import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import sensitive_leakage
from fairdisc_plugins.stats.auc import auc_of
from fairdisc_plugins.tables import Counts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_auc_matches_scikit_learn(rng):
    y, scores, w = rng.random(500) < 0.3, rng.integers(9, size=500) + 0.0, rng.random(500)
    found = auc_of([scores[y], scores[~y]], [Counts.of_weights(w[side], False) for side in (y, ~y)])
    assert found.value == pytest.approx(roc_auc_score(y, scores, sample_weight=w))


def test_an_xor_pair_is_found_among_noise(rng):
    frame = pd.DataFrame(rng.normal(size=(2000, 40))).add_prefix("x")
    frame["a"], frame["b"] = rng.integers(2, size=(2, 2000))
    result = sensitive_leakage(frame.assign(s=frame["a"] ^ frame["b"]), sensitive="s")
    assert result.auc > 0.95
    assert set(result.columns.index[:2]) == {"a", "b"}
    assert result.judge(0.6).outcome == "fail"


def test_the_interval_holds_a_known_auc(rng):
    s = rng.integers(2, size=6000)
    result = sensitive_leakage(
        pd.DataFrame({"s": s, "x": s + rng.normal(size=6000)}), sensitive="s"
    )
    assert result.interval[0] < 0.7602 < result.interval[1] < result.interval[0] + 0.05


@pytest.mark.parametrize("as_type", [int, str])
@pytest.mark.parametrize("n_rows", [4000, 100_000])
def test_a_postcode_is_seen_only_if_it_leaks(rng, as_type, n_rows):
    code = rng.integers(n_rows // 8, size=n_rows)
    chance = rng.choice([0.1, 0.9], n_rows)[code]
    for p, outcome in [(chance, "fail"), (0.5, "pass")]:
        frame = pd.DataFrame({"postcode": code.astype(as_type), "s": rng.random(n_rows) < p})
        result = sensitive_leakage(frame, sensitive="s", max_rows=5000)
        assert result.judge(0.75 if outcome == "fail" else 0.65).outcome == outcome
        assert (result.auc < 0.55) == (outcome == "pass")


def test_false_alarms_stay_within_the_significance(rng):
    def fails():
        frame = pd.DataFrame(rng.integers([2, 2, 5, 40], size=(120, 4)), columns=list("sabc"))
        return sensitive_leakage(frame, sensitive="s").judge(0.5).outcome == "fail"

    assert sum(fails() for _ in range(60)) <= 5


def test_a_small_group_is_seen_and_tiny_ones_do_no_harm(rng):
    s = np.repeat(list("abcde"), [15000, 15000, 15, 2, 1])
    frame = pd.DataFrame({"s": s, "x": (s == "c") * 9 + rng.normal(size=len(s))})
    result = sensitive_leakage(frame.assign(t=rng.integers(2, size=len(s))), sensitive=["t", "s"])
    assert result.auc > 0.95
    assert "'s' = 'c'" in result.judge(0.7).reason


def test_a_small_batch_shows_its_leak(adult):
    assert sensitive_leakage(adult[:150], sensitive="sex").judge(0.7).outcome == "fail"
    with pytest.raises(DataError, match="two groups of at least 30"):
        sensitive_leakage(adult[:20], sensitive="sex").judge(0.7)


def test_order_and_frame_type_play_no_part(adult):
    rows = adult[:1500]
    expected = sensitive_leakage(rows, sensitive="sex").findings
    for other in rows.sample(frac=1, random_state=0).iloc[:, ::-1], pl.from_pandas(rows):
        pd.testing.assert_frame_equal(sensitive_leakage(other, sensitive="sex").findings, expected)


def test_weights(rng):
    cells = pd.DataFrame({"s": [0, 0, 1, 1], "x": [0, 1, 0, 1], "n": [900, 100, 100, 900]})
    rows = cells.loc[cells.index.repeat(cells["n"])]
    counted = sensitive_leakage(cells, sensitive="s", weights="n", weight_type="frequency")
    assert counted.auc == sensitive_leakage(rows, sensitive="s", allowed="n").auc
    assert counted.auc == pytest.approx(0.9, abs=0.001)
    balanced = sensitive_leakage(rows, sensitive="s", allowed="n", weights=1 / rows["n"])
    assert balanced.auc < 0.55
    assert balanced.judge(0.6).outcome == "pass"


def test_adult(adult):
    result = sensitive_leakage(adult, sensitive="sex", target="income")
    assert 0.92 < result.auc < 0.95
    assert result.columns.index[0] == "relationship"
    assert len(pickle.dumps(result)) < 10_000
    with pytest.raises(DefinitionError, match="is an AUC"):
        result.judge(0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_counted_rows_that_stand_for_many_people_are_sampled(seed):
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame({"s": np.arange(20_000) % 2, "x": rng.normal(size=20_000), "n": 1})
    cells.loc[1, ["x", "n"]] = 9.0, 10_000
    options = {"weights": "n", "weight_type": "frequency", "max_rows": 1000}
    result = sensitive_leakage(cells, sensitive="s", **options)
    # That row is half of its group, and can be told from all the others.
    assert result.auc == pytest.approx(0.75, abs=0.05)
    assert result.judge(0.65).outcome == "fail"
