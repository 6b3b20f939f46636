import json
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.scenarios import EVEN, population, shares_apart
from benchmarks.trust import drift as simulated
from benchmarks.trust.simulation import Cell, simulate
from fairdisc_plugins import (
    Baseline,
    DataError,
    DefinitionError,
    discrepancy_drift,
    group_discrepancy,
)
from tests.measures.staff import INDICATORS, staff, untidy_staff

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
    pd.testing.assert_frame_equal(drift.matrix, now.matrix - before.matrix)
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


def test_format_version_2_keeps_opening():
    """The file was written from the untidy staff, and must never be rewritten."""
    drift = discrepancy_drift(untidy_staff(), baseline=(STORED / "baseline-v2.json").read_text())
    assert drift.value == pytest.approx(0, abs=1e-12)


# Bounds


def test_at_the_threshold_few_batches_pass_and_few_are_proven_to_fail():
    tallies = [simulate(Cell(s, 1, 5000), 15) for s in simulated.SCENARIOS]
    total = sum(tallies, Counter())
    assert total["unchecked"] == 0
    for outcome in ("pass", "proven"):
        assert 0 < total[outcome] <= binom.ppf(0.99, 15 * len(tallies), 0.05)


def test_a_small_batch_does_not_look_drifted():
    cell, rng = (
        Cell(simulated.indicator("twelve levels", 1.5, 50), 0, 100),
        np.random.default_rng(0),
    )
    results = [cell.scenario.measure(rng, cell) for _ in range(60)]
    assert np.mean([r.now.indicators["x"] - r.before.indicators["x"] for r in results]) > 0.06
    assert abs(np.mean([r.indicators["x"] for r in results])) < 0.03
    assert sum(r.judge(0.02).outcome == "fail" for r in results) <= 3


def test_a_noisy_baseline_does_not_hide_a_rise():
    scenario = simulated.indicator("twelve levels", 0, size=0.01)
    assert simulate(Cell(scenario, 1.1, 5000), 40)["pass"] == 0


@pytest.mark.parametrize("own_gap", simulated.OWN_GAPS)
def test_large_batches_are_decided(own_gap):
    for scenario in simulated.indicator("a common flag", own_gap), simulated.classes("kl", own_gap):
        assert simulate(Cell(scenario, 0, 5000), 8)["pass"] == 8
        assert simulate(Cell(scenario, 2, 1500), 8)["fail"] == 8


def test_bounds_hold_far_in_the_tails():
    cell, rng = Cell(simulated.classes("cosine", 1.5), 1, 400), np.random.default_rng(0)
    for _ in range(60):
        [pairs] = cell.scenario.measure(rng, cell).evidence().comparisons
        (low, least), (high, most) = pairs.bounds(np.zeros(2, int), np.array([1e-4, 1e-12]))
        assert least < low < cell.truth < high < most


@cache
def staff_baseline(**options):
    options = {"groups": "sex", "indicators": INDICATORS, "n_components": 2} | options
    return Baseline.fit(staff(0), **options).to_json()


def judged(batch, baseline=None, **options):
    """The outcome and the reason."""
    try:
        verdict = discrepancy_drift(batch, baseline=baseline or staff_baseline(**options)).judge(
            0.05
        )
    except DataError as error:
        return "unchecked", str(error)
    return verdict.outcome, verdict.reason


def test_repeated_people_count_once():
    def width(frame, **options):
        drift = discrepancy_drift(frame, baseline=staff_baseline(), **options)
        return drift.evidence().comparisons[0].bounds(np.zeros(1, int), np.array([0.05]))[1][0]

    people = staff(1, 200).reset_index(names="person")
    visits = pd.concat([people] * 20)
    assert width(visits, clusters="person") == pytest.approx(width(people), rel=0.01)
    assert width(visits) < 0.7 * width(people)


def test_an_undecided_verdict_says_when_the_baseline_is_too_small():
    small = Baseline.fit(staff(0, 300, gap=1), groups="sex", n_components=2)
    outcome, reason = judged(staff(1, 20_000, gap=1), small)
    assert outcome == "inconclusive"
    assert "The baseline's noise counts too: it has 300 rows" in reason


# What drift cannot see

WAYS = [
    {},
    {"per_indicator": False},
    {"continuous": "gaussian"},
    {"continuous": "gaussian", "per_indicator": False},
    {"missing": "ignore"},
]
BREAKAGES = {
    "numbers gone null": lambda f: f.assign(tenure=np.nan),
    "labels gone null": lambda f: f.assign(job=None),
    "constant numbers": lambda f: f.assign(tenure=10.7),
    "constant labels": lambda f: f.assign(job="a"),
    "recoded": lambda f: f.assign(job="job " + f["job"]),
    "out of range": lambda f: f.assign(tenure=f["tenure"] + 100),
    "smaller units": lambda f: f.assign(tenure=f["tenure"] / 12),
    "wider spread": lambda f: f.assign(tenure=(f["tenure"] - 10.7) * 100),
    "narrower spread": lambda f: f.assign(tenure=(f["tenure"] - 10.7) / 100 + 10.7),
}
SHIFTS = {
    "none": lambda f: f,
    "everyone a year on": lambda f: f.assign(tenure=f["tenure"] + 1),
    "a few blanks": lambda f: f.assign(job=f["job"].mask(f.index % 8 == 0)),
    "a new level": lambda f: f.assign(job=f["job"].mask(f.index % 8 == 0, "e")),
    "a level gone": lambda f: f[f["site"] != "z"],
    "fewer women": lambda f: f[(f["sex"] == "M") | (f.index % 3 == 0)],
    "numbers as text": lambda f: f.astype({"tenure": str}),
}


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_a_broken_indicator_blocks_and_is_named(options):
    for name, change in BREAKAGES.items():
        outcome, reason = judged(change(staff(1)), **options)
        assert outcome == "unchecked", name
        assert "The indicator 'tenure'" in reason or "The indicator 'job'" in reason


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_a_harmless_shift_passes_and_a_tiny_batch_does_not_block(options):
    for name, change in SHIFTS.items():
        assert judged(change(staff(1)), **options)[0] == "pass", name
    assert {judged(staff(k, 90), **options)[0] for k in range(5)} <= {"pass", "inconclusive"}


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_blanks_never_hide_a_rise(options):
    batch = staff(1, gap=2)
    assert judged(batch, **options)[0] == "fail"
    for is_blank in batch.index % 10 > 0, batch.index % 10 > 5, batch["sex"] == "M":
        assert judged(batch.assign(tenure=batch["tenure"].mask(is_blank)), **options)[0] != "pass"


def test_dropping_one_groups_blanks_does_not_hide_a_rise():
    batch = staff(1)
    blanked = batch.assign(job=batch["job"].mask((batch["sex"] == "M") & (batch.index % 3 == 0)))
    assert judged(blanked, missing="drop")[0] == "unchecked"
    as_ever = Baseline.fit(blanked, groups="sex", n_components=2, missing="drop").to_json()
    assert judged(blanked, as_ever)[0] != "unchecked"


@pytest.mark.parametrize("continuous", ["bins", "gaussian"])
def test_a_mostly_zero_column_is_not_taken_for_a_broken_one(adult, continuous):
    indicators = ["age", "capital-gain", "capital-loss", "native-country"]
    options = {"indicators": indicators, "continuous": continuous, "n_components": 3}
    baseline = Baseline.fit(adult[:5000], groups="sex", per_indicator=False, **options)
    for start, size in (5000, 40), (6000, 60), (7000, 100), (8000, 10_000):
        drift = discrepancy_drift(adult[start : start + size], baseline=baseline)
        assert drift.faults == []
    # The census's top code takes one of the three Gaussian classes to itself.
    assert ["is 99999 in" in text for text in drift.unjudged] == [True] * (continuous == "gaussian")


def test_a_gap_inside_a_bin_does_not_pass():
    batch = staff(1)
    is_raised = (batch["sex"] == "M") & (batch["tenure"] > 12)
    outcome, reason = judged(batch.assign(tenure=batch["tenure"] + 20 * is_raised))
    assert outcome == "inconclusive"
    assert "inside the baseline's bins of 'tenure'" in reason


def test_a_group_blocks_only_if_the_batch_should_hold_it():
    def with_others(frame, n):
        return frame.assign(sex=frame["sex"].mask(frame.index < n, "X"))

    baseline = Baseline.fit(with_others(staff(0, 6000), 60), groups="sex", n_components=2)
    for n_rows, n_others, outcome in [
        (300, 0, "pass"),
        (1000, 7, "pass"),
        (6000, 0, "unchecked"),
        (20_000, 20, "unchecked"),
        (8000, 29, "inconclusive"),
    ]:
        found, reason = judged(with_others(staff(1, n_rows), n_others), baseline)
        assert found == outcome or (n_rows, found) == (300, "inconclusive")
        assert ("The group 'X'" in reason) == (outcome != "pass")


def test_a_tiny_groups_noise_does_not_excuse_a_new_group():
    old = staff(0)
    old.loc[old["tenure"].nlargest(6).index, "sex"] = "few"
    batch = staff(1, gap=1.5).assign(sex=lambda f: f["sex"].replace("M", "new"))
    baseline = Baseline.fit(old, groups="sex", n_components=2)
    outcome, reason = judged(pd.concat([staff(2), batch[batch["sex"] == "new"]]), baseline)
    assert outcome == "fail"
    assert "measured from the baseline's 'F' and 'M'" in reason


def test_a_group_column_is_cut_only_as_the_baselines_was():
    def with_ages(frame):
        return frame.assign(age=20 + frame.index % 25)

    options = {"groups": "age", "indicators": INDICATORS, "n_components": 2}
    for bins in None, 3:
        baseline = Baseline.fit(with_ages(staff(0)), group_bins=bins, **options)
        drift = discrepancy_drift(with_ages(staff(1, 300)), baseline=baseline.to_json())
        assert drift.now.groups.labels == baseline.result.groups.labels
    in_months = with_ages(staff(1)).assign(age=lambda f: f["age"] * 12)
    assert judged(in_months, baseline)[0] == "unchecked"


# No one person


def test_a_baseline_holds_no_rare_label_or_value():
    frame = untidy_staff().assign(pay=lambda f: f["tenure"] * 1234.567)
    stored = Baseline.fit(frame, groups=["sex", "pay"], group_bins=2, n_components=2).to_json()
    assert "@example.org" not in stored
    document = json.loads(stored)
    codings = [*document["group_columns"], *document["indicators"]]
    edges = [edge for coding in codings for edge in coding.get("edges", [])]
    assert len(edges) == 5
    assert not np.isin(edges, frame[["tenure", "pay"]]).any()
    assert np.sum(document["class_counts"]["rows"], axis=1).min() >= 5


@pytest.mark.parametrize("name", ["baseline-v1-untidy.json", "baseline-v2.json"])
def test_a_check_prints_no_rare_label(name):
    """The version 1 file was written by the first release, and holds such labels."""
    stored = (STORED / name).read_text()
    assert ("@example.org" in stored) == ("v1" in name)
    batch = staff(1, gap=1)
    batch.loc[:2, "sex"] = ["ada@example.org", "cy@example.org", "di@example.org"]
    batch.loc[10:99, "job"] = [f"kin{i // 2}@example.org" for i in range(90)]
    drift = discrepancy_drift(batch, baseline=stored)
    assert drift.judge(0.05).outcome == "fail"
    shown = [drift, drift.judge(0.05), drift.unseen_levels, drift.new_groups, drift.vanished_groups]
    assert "@example.org" not in repr(shown)


def test_version_1_labels_that_now_count_as_one_are_merged():
    baseline = Baseline.from_json((STORED / "baseline-v1-untidy.json").read_text())
    assert baseline.result.sizes.to_dict() == {
        sex: untidy_staff()["sex"].str.startswith(sex).sum() for sex in "FM"
    }
    assert discrepancy_drift(untidy_staff(), baseline=baseline).value == pytest.approx(0, abs=1e-9)
    assert judged(staff(1), baseline.to_json())[0] == "pass"


def with_teams(frame, size, n_teams, are_mixed=False):
    """The first rows lie in teams of one size, and of one sex unless they are mixed."""
    number = frame.groupby("sex").cumcount() if not are_mixed else frame.index.to_series()
    team = (number // size).astype(str) + ("" if are_mixed else frame["sex"])
    return frame.assign(job=frame["job"].mask(number < size * n_teams // (2 - are_mixed), team))


def test_pooled_levels_raise_no_false_alarm_once_they_are_common():
    baseline = Baseline.fit(with_teams(staff(0), 3, 100), groups="sex", n_components=2)
    assert judged(with_teams(staff(1, 30_000), 30, 100), baseline)[0] == "inconclusive"
    assert judged(with_teams(staff(1, 30_000), 30, 100, are_mixed=True), baseline)[0] == "pass"


def test_pooled_levels_hide_no_gap():
    outcome, reason = judged(with_teams(staff(1), 4, 150))
    assert outcome == "inconclusive"
    assert "among the rare levels of 'job'" in reason
    baseline = Baseline.fit(with_teams(staff(0), 3, 20), groups="sex", n_components=2)
    assert judged(with_teams(staff(1), 300, 2), baseline)[0] == "fail"


def test_a_small_baselines_noise_does_not_excuse_a_rise():
    cell = Cell(simulated.classes("manhattan", own_gap=0, size=0.1), 1, 1000)
    assert simulate(cell, 300)["pass"] <= 24  # 5%, and 2.4 standard errors
