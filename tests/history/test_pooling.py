"""Pooled counts against the joined rows, and what is kept apart."""

import json
import sqlite3

import pandas as pd
import pytest

from fairdisc_plugins import LatentClassModel, read_history, run_suite
from fairdisc_plugins import gates as g
from fairdisc_plugins.report import history_page
from tests.history.batches import batch, fair, feed, people, ratio_gate, unfair

LABEL = {"group_columns": "g", "target_column": "y", "favorable_label": "yes"}
GAP = LABEL | {"threshold": 0.5, "metric": "equalized_odds"}
PAY = {"group_columns": "g", "target_column": "pay", "threshold": 0.3}
GATES = {
    "ratio": ratio_gate(threshold=0.3),
    "intersections": ratio_gate(threshold=0.3, group_columns=["g", "SEX"]),
    "strata": ratio_gate(threshold=0.3, strata_columns="job", reference_group="a"),
    "edges": ratio_gate(threshold=0.3, group_columns="age", group_bins=[30, 50]),
    "sampling": ratio_gate(threshold=0.3, weight_column="w"),
    "frequency": ratio_gate(threshold=0.3, weight_column="n", weight_type="frequency"),
    "excluded": ratio_gate(threshold=0.3, exclude_groups="c"),
    "label bias": g.ExpectLabelBiasToBeBelow(**LABEL, metric="TVD", threshold=0.5),
    "decisions": g.ExpectPredictionGapToBeBelow(**GAP, prediction_column="p"),
    "cutoff": g.ExpectPredictionGapToBeBelow(**GAP, prediction_column="score", cutoff=0.4),
    "means": g.ExpectMeanRatioToBeAbove(**PAY, weight_column="w", strata_columns="sex"),
    "errors": g.ExpectMeanRatioToBeAbove(**PAY, prediction_column="age"),
    "shares": g.ExpectGroupSharesToMatch(
        group_columns="g", expected={"a": 0.5, "b": 0.3, "c": 0.2}, threshold=0.3
    ),
}


def assert_as_joined(store, gate, frames, joined_gate=None):
    last = feed(store, frames, gate)[-1]
    [joined] = run_suite(pd.concat(frames), [joined_gate or gate]).checks
    assert (last.status, last.details["history"]["n_batches"]) == ("pass", len(frames)), last.reason
    assert last.observed_value == pytest.approx(joined.observed_value, abs=1e-9)
    side = "low" if gate.is_floor else "high"
    own, theirs = (check.details["findings"][0] for check in (last, joined))
    assert own[side] == pytest.approx(theirs[side], abs=1e-9)


@pytest.mark.parametrize("name", GATES)
def test_pooled_counts_give_the_value_of_the_joined_rows(store, name):
    assert_as_joined(store, GATES[name], [people(seed) for seed in range(4)])


@pytest.mark.parametrize(
    ("missing", "assignment"), [("level", "hard"), ("ignore", "soft"), ("drop", "hard")]
)
def test_discrepancy_under_a_frozen_model_is_pooled(store, missing, assignment):
    model = LatentClassModel(n_components=2, missing=missing, random_state=0)
    model.fit(people(9)[["job", "y", "p"]])
    gate = g.ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns="g", model=model, threshold=0.5, assignment=assignment
    )
    assert_as_joined(store, gate, [people(seed) for seed in range(4)])


@pytest.mark.parametrize("continuous", ["bins", "gaussian"])
def test_classes_over_many_valued_numbers_are_pooled(store, continuous):
    model = LatentClassModel(n_components=2, continuous=continuous, random_state=0)
    model.fit(people(9)[["job", "age", "pay"]])
    gate = g.ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns="g", model=model, threshold=0.5, per_indicator=False
    )
    assert_as_joined(store, gate, [people(seed) for seed in range(3)])


def test_quantile_bins_are_those_of_the_first_batch(store):
    frames = [people(seed) for seed in range(3)]
    feed(store, frames[:1], gate := ratio_gate(threshold=0.3, group_columns="age"))
    [(bins,)] = sqlite3.connect(store).execute("SELECT bins FROM fairdisc_series")
    edges = json.loads(bins)["age"]["edges"]
    fixed = ratio_gate(threshold=0.3, group_columns="age", group_bins=edges)
    assert len(edges) == 4
    assert_as_joined(store, gate, frames, fixed)


def test_bins_that_no_longer_fit_are_cut_anew(store):
    frames = [people(0), *(people(k).eval("age = age * 12") for k in (1, 2))]
    last = feed(store, frames, ratio_gate(threshold=0.3, group_columns="age"))[-1]
    assert last.details["history"]["first_batch"] == "1"
    assert "Some batches are left out, as other bins were used: '0'." in last.notes


def test_spellings_absent_groups_and_rare_labels_add_up(store):
    frames = [
        batch(a=(50, 100), b=(45, 100), c=(2, 4)),
        batch(A=(50, 100), c=(1, 4), b=(45, 100)).replace({"y": {"yes": "YES "}}),
        batch(a=(1, 3), d=(20, 40)),
        batch(a=(50, 100), b=(45, 100), c=(2, 4)),
    ]
    frames[0].loc[99, "y"] = "N/A"
    assert_as_joined(store, ratio_gate(threshold=0.3), frames)


def test_a_group_of_four_rows_a_day_comes_to_fail(store):
    checks = feed(store, [batch(a=(50, 100), b=(50, 100), few=(0, 4)) for _ in range(9)])
    assert "few" not in checks[0].reason
    assert checks[-1].status == "fail"
    assert "'few'" in checks[-1].reason


def test_nothing_holds_a_label_or_an_amount_of_under_five_rows(store):
    frames = [people(seed) for seed in range(3)]
    frames[1].loc[:1, ["g", "y", "job"]] = "Zoroastrian", "deceased", 987654
    frames[1].loc[:1, "pay"] = 0.0, 123456.0
    gates = [GATES[name] for name in ("ratio", "strata", "label bias", "means", "shares")]
    shown = [run_suite(x, gates, history=store, batch=k).to_json() for k, x in enumerate(frames)]
    found = read_history(store)
    shown += [found.to_json(), found.to_frame().to_csv(), history_page(found)]
    text = " ".join([*shown, store.read_bytes().decode("latin-1")]).lower()
    assert [x for x in ("zoroastrian", "deceased", "987654,", "987654}") if x in text] == []
    for (stored,) in sqlite3.connect(store).execute("SELECT tally FROM fairdisc_batches"):
        _, sums = json.loads(stored)["parts"].get("sums", ([], []))
        assert not any(0 < cell[0][0] < 5 for cell in sums)


def test_weights_on_another_scale_do_not_drown_the_other_batches(store):
    frames = [unfair().assign(w=0.5) for _ in range(9)]
    frames[4]["w"] = 50_000.5
    last = feed(store, frames, ratio_gate(weight_column="w"))[-1]
    assert last.status == "fail"
    assert any("differ in scale" in note for note in last.notes)


@pytest.mark.parametrize("reorder", [False, True])
def test_the_same_rows_under_many_keys_count_once(store, reorder):
    rows = unfair()
    checks = feed(store, [rows.sample(frac=1, random_state=k * reorder) for k in range(10)])
    assert {check.status for check in checks} == {"inconclusive"}
    assert "the same rows came again" in checks[-1].notes[-1]


@pytest.mark.parametrize(
    ("gate", "why"),
    [
        (ratio_gate(cluster_column="pay"), "who comes again"),
        (ratio_gate(significance=None), "no significance"),
        (
            g.ExpectScoreGapToBeBelow(
                group_columns="g", score_column="score", metric="scoring_rate", threshold=0.5
            ),
            "needs more",
        ),
        (
            g.ExpectMaxGroupDiscrepancyToBeBelow(
                group_columns="g", indicator_columns=["job", "p"], n_components=2, threshold=0.5
            ),
            "frozen model",
        ),
    ],
)
def test_other_gates_are_judged_alone_and_say_so(store, gate, why):
    last = feed(store, [people(0), people(1)], gate)[-1]
    [alone] = run_suite(people(1), [gate]).checks
    assert (last.status, last.reason) == (alone.status, alone.reason)
    assert why in last.notes[-1]
    assert read_history(store).to_frame()["value"].iloc[-1] == alone.observed_value


def test_a_threshold_keeps_the_series_and_a_column_does_not(store):
    feed(store, [fair(), fair()])
    [same] = feed(store, [fair()], ratio_gate(threshold=0.1, group_columns=["g"]), start=2)
    [other] = feed(store, [fair().assign(h=lambda x: x.g)], ratio_gate(group_columns="h"), start=3)
    assert [check.details["history"]["n_batches"] for check in (same, other)] == [3, 1]


def test_two_gates_alike_keep_their_own_verdicts(store):
    gates = [ratio_gate(threshold=0.3), ratio_gate(threshold=0.9, severity="warning")]
    for key in range(2):
        run_suite(batch(a=(500, 1000), b=(300, 1000)), gates, history=store, batch=key)
    found = [[x.status for x in trend.records.values()] for trend in read_history(store).trends]
    assert found == [["pass", "pass"], ["fail", "fail"]]
