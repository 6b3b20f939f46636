import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.scenarios import EVEN, population, shares_apart
from fairdisc_plugins import (
    Baseline,
    DataError,
    DefinitionError,
    discrepancy_drift,
    group_discrepancy,
)

STORED = Path(__file__).parents[1] / "stored"


def draw(seed, sizes=(800, 800, 800), shares=None):
    return population(np.random.default_rng(seed), sizes, shares)


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(draw(0), groups="group").to_json()


def test_the_baselines_own_data_has_not_drifted(baseline):
    assert discrepancy_drift(draw(0), baseline=baseline).value == pytest.approx(0, abs=1e-12)


def test_a_rise_is_the_frozen_models_value_less_the_baselines(baseline):
    batch, before = draw(1, shares=[*shares_apart(0.3), EVEN]), Baseline.from_json(baseline).result
    now = group_discrepancy(batch, groups="group", model=before.model)
    drift = discrepancy_drift(batch, baseline=baseline)
    # What noise adds at 800 rows a group is under 0.01.
    pd.testing.assert_frame_equal(drift.matrix, now.matrix - before.matrix, atol=0.01)
    verdict = drift.judge(0.1)
    assert (verdict.outcome, verdict.observed) == ("fail", drift.value)
    assert "'g0' and 'g1'" in verdict.reason


def test_an_old_gap_or_a_closing_one_is_not_drift():
    apart, sizes = [*shares_apart(0.4), EVEN], [4000] * 3
    baseline = Baseline.fit(draw(0, sizes, apart), groups="group", n_components=6)
    for batch in draw(1, sizes, apart), draw(2):
        assert discrepancy_drift(batch, baseline=baseline).judge(0.1).outcome == "pass"


def test_a_shift_in_a_large_group_does_not_convict_a_tiny_one():
    baseline = Baseline.fit(draw(0, [2000, 2000, 20]), groups="group", n_components=6)
    shifted = [shares_apart(0.05)[0]] * 3
    for seed in range(10):
        drift = discrepancy_drift(draw(seed, [5000, 5000, 6], shifted), baseline=baseline)
        assert drift.judge(0.1).outcome == "pass"


def test_new_and_vanished_groups_are_named(baseline):
    drift = discrepancy_drift(draw(1).replace({"g2": "fresh", "g0": "G0 "}), baseline=baseline)
    assert (drift.new_groups, drift.vanished_groups) == (["fresh"], ["g2"])
    assert "New groups: 'fresh'." in drift.notes
    with pytest.raises(DataError, match="'g2' is gone"):
        drift.judge(0.1)


def test_a_new_group_passes_only_if_it_is_like_the_rest(baseline):
    for shares, outcome in (EVEN, "pass"), (np.eye(6)[0], "fail"):
        batch = draw(1, [800] * 4, [EVEN, EVEN, EVEN, shares])
        assert discrepancy_drift(batch, baseline=baseline).judge(0.1).outcome == outcome


def test_groups_that_are_all_new_cannot_be_checked(baseline):
    with pytest.raises(DataError, match="these are new: 'x' and 'y'"):
        discrepancy_drift(draw(1).replace({"g0": "x", "g1": "y"}), baseline=baseline).judge(0.1)


def test_unseen_levels_are_named_and_cannot_hide_a_gap(baseline):
    batch = draw(1).assign(q0=lambda f: ("only " + f["group"]).where(f.index % 3 == 0, f["q0"]))
    drift = discrepancy_drift(batch, baseline=baseline)
    assert drift.unseen_levels == {"q0": ["only g0", "only g1", "only g2"]}
    assert drift.judge(0.3).outcome == "fail"
    assert "on 'q0'" in drift.judge(0.3).reason


def test_bins_weights_and_options_are_frozen(adult):
    frame = adult.assign(w=adult["fnlwgt"] / 7)
    options = {
        "groups": ["age", "sex"],
        "indicators": ["hours-per-week", "education", "capital-gain"],
    }
    options |= {"group_bins": 3, "weights": "w", "distance": "earth_movers", "assignment": "soft"}
    stored = Baseline.fit(frame[:20000], n_components=3, **options).to_json()
    assert Baseline.from_json(stored).to_json() == stored
    assert discrepancy_drift(frame[:20000], baseline=stored, weights="w").value == pytest.approx(
        0, abs=1e-9
    )
    older = discrepancy_drift(frame[frame["age"] > 25], baseline=stored, weights="w")
    assert older.new_groups == older.vanished_groups == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(version=9), "version 9, which is newer"),
        (lambda d: d["model"].update(version=9), "newer"),
        (lambda d: d.update(d["model"]), "Expected a baseline"),
        (lambda d: d.pop("class_counts"), "no 'class_counts'"),
        (lambda d: d["class_counts"]["rows"].pop(), "wrong shape"),
        (lambda d: d["class_counts"]["rows"][0].__setitem__(0, -1), "negative"),
        (lambda d: d["group_codes"].append([0]), "groups are wrong"),
        (lambda d: d["indicators"].pop(), "indicators are not the model's"),
    ],
)
def test_a_damaged_baseline_names_the_cause(baseline, damage, cause):
    document = json.loads(baseline)
    damage(document)
    with pytest.raises(DefinitionError, match=cause):
        Baseline.from_json(json.dumps(document))


def test_format_version_1_keeps_opening(adult):
    """The file was written from the first 5,000 rows, and must never be rewritten."""
    drift = discrepancy_drift(adult[:5000], baseline=(STORED / "baseline-v1.json").read_text())
    assert drift.value == pytest.approx(0, abs=1e-12)
    assert drift.now.value > 0.3
