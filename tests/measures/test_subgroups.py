"""The search for disadvantaged subgroups."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks import subgroups as on_adult
from benchmarks.trust.simulation import Cell, simulate
from benchmarks.trust.subgroups import SCENARIOS
from fairdisc_plugins import DataError, DefinitionError, find_subgroups, run_suite
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.gates import ExpectNoDisadvantagedSubgroups

COLUMNS = ["a", "b", "c", "d"]


def people(rates=lambda f: 0.5, n=20_000, seed=0, **more):
    """Columns of 2, 3, 4 and 5 levels, and outcomes at the given rates."""
    rng = np.random.default_rng(seed)
    levels = {name: [f"{name}{k}" for k in range(2 + j)] for j, name in enumerate(COLUMNS)}
    frame = pd.DataFrame({name: rng.choice(x, n) for name, x in levels.items()})
    frame = frame.assign(**{name: draw(rng, n) for name, draw in more.items()})
    return frame.assign(y=(rng.random(n) < rates(frame)).astype(float))


def where(frame, *levels):
    return np.all([frame[level[0]] == level for level in levels], axis=0)


def search(frame, columns=COLUMNS, **options):
    return find_subgroups(frame, columns=columns, target="y", favorable_label=1, **options)


def named(frame, columns=COLUMNS, **options):
    return search(frame, columns, **options).subgroups.index.tolist()


@pytest.fixture(scope="module")
def adult_rows():
    return on_adult.adult_rows()


@pytest.mark.parametrize("weights", [None, "w"])
def test_counts_are_those_of_a_search_by_brute_force(weights):
    frame = load_adult().head(2500)
    columns = ["workclass", "marital-status", "relationship", "sex"]
    frame["workclass"] = frame["workclass"].replace("?", None)
    frame["w"] = np.random.default_rng(0).uniform(0.2, 3, len(frame)) if weights else 1.0
    frame["y"] = (frame["income"] == ">50K").astype(float).mask(frame.index % 50 == 0)
    labels, is_known = frame[columns].fillna("(missing)"), frame["y"].notna().to_numpy()
    y, w, expected = frame["y"].to_numpy(), frame["w"].to_numpy(), {}
    for chosen in (list(x) for k in (1, 2, 3) for x in combinations(columns, k)):
        for rows in labels.groupby(chosen).indices.values():
            inside = np.isin(np.arange(len(frame)), rows)
            if 30 <= inside.sum() <= len(frame) - 30:
                rates = [
                    np.average(y[x & is_known], weights=w[x & is_known]) for x in (inside, ~inside)
                ]
                expected[inside.tobytes()] = [
                    (inside & is_known).sum(),
                    w[inside].sum() / w.sum(),
                    *rates,
                ]

    found = search(frame, columns, weights=weights).searched
    rows = [on_adult.rows_of(labels, conditions).tobytes() for conditions in found["conditions"]]
    assert set(rows) == set(expected)
    assert len(expected) > 100
    np.testing.assert_allclose(
        found[["rows", "share", "rate", "rest_rate"]], [expected[x] for x in rows], atol=1e-12
    )


def test_every_run_of_ranges_holds_the_rows_that_it_says():
    frame = people(n=3000, x=lambda rng, n: rng.integers(100, size=n))
    found = search(frame, ["x"], group_bins=[20, 50, 70]).searched["rows"]
    x = frame["x"]
    expected = {f"x <= {k}": (x <= k).sum() for k in (20, 50, 70)}
    expected |= {f"x > {k}": (x > k).sum() for k in (20, 50, 70)}
    expected |= {
        f"x in ({a}, {b}]": x.between(a + 1, b).sum() for a, b in combinations((20, 50, 70), 2)
    }
    assert found.to_dict() == expected


@pytest.mark.parametrize("levels", [["b1"], ["a0", "c2"], ["a1", "b0", "d3"]])
@pytest.mark.parametrize("factor", [0, 0.5])
def test_one_subgroup_is_named_once_and_at_its_own_depth(levels, factor):
    for seed in range(4):
        frame = people(lambda f: np.where(where(f, *levels), 0.5 * factor, 0.5), seed=seed)
        assert named(frame) == [" & ".join(f"{x[0]} = {x}" for x in levels)]


def test_separate_subgroups_are_each_named_worst_first():
    frame = people(lambda f: 0.6 * 0.7 ** where(f, "d0") * 0.2 ** where(f, "a1", "b1", "c1"))
    verdict = search(frame).judge(0.8)
    assert verdict.subgroups.index.tolist() == ["a = a1 & b = b1 & c = c1", "d = d0"]
    assert verdict.observed == verdict.subgroups["ratio"].iloc[0] == pytest.approx(0.2, abs=0.05)
    assert "where 'a = a1', 'b = b1' and 'c = c1'" in verdict.reason
    assert (verdict.n_failed, verdict.n_unnamed > 10) == (2, True)


def test_two_columns_that_multiply_are_not_named_as_a_combination():
    frame = people(lambda f: 0.95 * 0.6 ** where(f, "a0") * 0.6 ** where(f, "b0"), n=60_000)
    assert sorted(named(frame)) == ["a = a0", "b = b0"]


def test_two_mild_gaps_that_add_up_are_named_together():
    frame = people(lambda f: 0.7 * 0.84 ** where(f, "c0") * 0.84 ** where(f, "d0"), n=100_000)
    assert named(frame) == ["c = c0 & d = d0"]


def test_a_range_a_code_and_a_missing_value_can_each_define_a_subgroup():
    draws = {"age": lambda r, n: r.integers(18, 68, n), "job": lambda r, n: r.integers(40, size=n)}
    columns = ["a", "age", "job"]
    older = people(lambda f: 0.5 - 0.3 * (where(f, "a0") & (f["age"] > 47)), **draws)
    assert named(older, columns) == ["a = a0 & age > 47"]
    assert named(people(lambda f: 0.5 - 0.3 * (f["job"] == 17), **draws), columns) == ["job = 17"]
    frame = people(lambda f: 0.5 - 0.3 * where(f, "a0", "b2")).replace({"b": {"b2": None}})
    assert named(frame) == ["a = a0 & b is missing"]


def test_a_subgroup_planted_in_adult_is_named_and_shuffled_outcomes_pass(adult_rows):
    rng = np.random.default_rng(0)
    planted = on_adult.plant(adult_rows, 20, rng, is_real=False)
    assert planted["named"] >= 18
    assert planted["listed"] <= 22
    shuffled = on_adult.shuffle(adult_rows, 40, rng)
    assert shuffled["fail"] <= 2
    assert shuffled["pass"] >= 34


@pytest.mark.parametrize(
    "planted",
    [
        {"age": "(33.0, 41.0]", "occupation": "Craft-repair", "hours-per-week": "(34, 40]"},
        # Most of it lies in a combination that fails on the real incomes too.
        {
            "age": "(51.0, 90.0]",
            "marital-status": "Married-civ-spouse",
            "hours-per-week": "(0, 34]",
        },
    ],
)
def test_strong_single_columns_do_not_bury_a_combination(adult_rows, planted):
    is_lost = on_adult.rows_of(adult_rows, planted) & (adult_rows.index % 2 == 0)
    found = on_adult.judge(adult_rows, adult_rows["y"] * ~is_lost).subgroups["conditions"].tolist()
    assert planted in found
    assert {"marital-status": "Never-married"} in found
    assert len(found) <= 10


def test_a_pass_says_what_it_covers_and_a_small_batch_how_far_it_got():
    verdict = search(people()).judge(0.8)
    assert (verdict.outcome, len(verdict.subgroups)) == ("pass", 0)
    assert "at least 5% of the rows" in verdict.reason
    assert 0 < verdict.n_covered < verdict.n_searched

    few = people(n=2500)
    reason = (verdict := search(few).judge(0.8)).reason
    assert verdict.outcome == "inconclusive"
    cleared = int(reason.split("Those of at least ")[1].split("%")[0])
    assert search(few, min_share=cleared / 100).judge().outcome == "pass"
    assert search(few, min_share=(cleared - 1) / 100).judge().outcome == "inconclusive"


def test_the_threshold_alone_judges_only_the_covered_subgroups():
    found = search(people(lambda f: 0.5 - 0.3 * where(f, "b0", "c0", "d0")))
    assert (found.judge(0.8).outcome, found.judge(0.8, None).outcome) == ("fail", "pass")
    assert found.judge(0.95, None).outcome == "fail"


def test_a_proven_failure_needs_its_whole_interval_past_the_threshold():
    found = search(people(lambda f: 0.5 - 0.125 * where(f, "a0", "b0")))
    assert found.judge(0.8).outcome == "fail"
    assert found.judge(0.8, fail_when="proven").outcome == "inconclusive"
    assert found.judge(0.9, fail_when="proven").subgroups["high"].max() < 0.9


def test_the_promises_hold_at_the_threshold_and_at_equality():
    at_threshold, equal = Counter(), Counter()
    for scenario in SCENARIOS:
        for is_weighted in False, True:
            at_threshold += simulate(Cell(scenario, 1, 20_000, 2, is_weighted), 30)
            equal += simulate(Cell(scenario, 0, 200, 7, is_weighted), 15)
    assert max(at_threshold["pass"], at_threshold["proven"]) <= binom.ppf(0.99, 240, 0.05)
    assert equal["fail"] <= 6
    assert at_threshold["unchecked"] == equal["unchecked"] == 0


def test_frequency_weights_are_repeated_rows():
    frame = people(lambda f: 0.5 - 0.3 * where(f, "a0", "b1", "c1"))
    counted = frame.value_counts().reset_index()
    found = search(counted, weights="count", weight_type="frequency")
    pd.testing.assert_frame_equal(found.subgroups, search(frame).subgroups)


def test_weights_can_reveal_a_subgroup():
    frame = people()
    frame["w"] = np.where(where(frame, "a0", "b1") & (frame["y"] == 0), 2.5, 1.0)
    assert (named(frame), named(frame, weights="w")) == ([], ["a = a0 & b = b1"])


def test_copies_of_people_raise_no_false_alarm():
    frame = people(n=1000)
    copies = frame.assign(person=frame.index).loc[frame.index.repeat(12)]
    assert search(copies).judge().outcome == "fail"
    assert search(copies, clusters="person").judge().outcome == "inconclusive"


@pytest.mark.parametrize("levels", [["a0", "b0"], ["b0", "c0", "d0"]], ids=["covered", "small"])
@pytest.mark.parametrize("lost", ["refusals", "all"])
def test_blanks_that_could_hide_a_subgroup_block(levels, lost):
    frame = people(lambda f: 0.5 - 0.3 * where(f, *levels))
    is_lost = (frame["y"] == 0) & (frame.index % 4 > 0) if lost == "refusals" else True
    frame["y"] = frame["y"].mask(where(frame, *levels) & is_lost)
    with pytest.raises(
        DataError, match=f"'y' is blank for .* where '{levels[0][0]} = {levels[0]}'"
    ):
        search(frame).judge()


def test_even_blanks_are_left_out_with_a_note():
    frame = people(n=30_000)
    found = search(frame.assign(y=frame["y"].mask(frame.index % 5 == 0)))
    assert found.judge().outcome == "pass"
    assert "This leaves out 6,000 rows with no 'y'." in found.notes


def test_a_covered_subgroup_with_too_few_outcomes_stops_a_pass():
    frame = people(n=2000)
    verdict = search(frame.assign(y=frame["y"].where(frame.index < 60))).judge(0.0)
    assert verdict.outcome == "inconclusive"
    assert "cannot be judged" in verdict.reason


def test_a_column_of_tiny_groups_stops_a_pass():
    frame = people(
        town=lambda rng, n: np.where(np.arange(n) < 600, np.arange(n) // 6, -1).astype(str)
    )
    frame["town"] = "t" + frame["town"]
    verdict = search(frame, ["a", "town"]).judge()
    assert verdict.outcome == "inconclusive"
    assert "'town' has no two values of 30 rows" in verdict.reason


def test_no_rare_value_is_written():
    frame = people(lambda f: 0.5 - 0.3 * where(f, "a0", "b1"))
    frame.loc[:3, ["c", "y"]] = "Jo Private", 0
    gate = ExpectNoDisadvantagedSubgroups(columns=COLUMNS, target_column="y", favorable_label=1)
    result, found = run_suite(frame, [gate]), search(frame)
    assert result.status == "fail"
    assert "Jo" not in result.to_json() + repr(found) + found.searched.to_csv()


@pytest.mark.parametrize(
    ("change", "columns", "error", "words"),
    [
        (lambda f: f.assign(x=f.index), ["a", "x"], DataError, "identifier"),
        (lambda f: f.assign(x="id" + f.index.astype(str)), ["a", "x"], DataError, "identifier"),
        (lambda f: f.assign(x=None), ["a", "x"], DataError, "only one group"),
        (lambda f: f.assign(x=np.nan), ["a", "x"], DataError, "only one group"),
        (lambda f: f.assign(y=1), ["a"], DataError, "Every known outcome"),
        (lambda f: f.head(25), ["a"], DataError, "30 rows"),
        (lambda f: f, ["a", "y"], DefinitionError, "target cannot be"),
        (lambda f: f, [], DefinitionError, "from 1 to 20 columns"),
        (lambda f: f, list(range(21)), DefinitionError, "from 1 to 20 columns"),
        (
            lambda f: f.assign(**{x: "k" + (f.index % 140).astype(str) for x in "abc"}),
            ["a", "b", "c"],
            DataError,
            "the limit is 2,000,000",
        ),
    ],
)
def test_what_cannot_be_searched_is_refused(change, columns, error, words):
    with pytest.raises(error, match=words):
        search(change(people(n=5000)), columns).judge()


def test_a_column_of_too_many_codes_or_ranges_is_refused():
    frame = people(x=lambda rng, n: np.arange(n) % 600)
    with pytest.raises(DataError, match="600 values to search; the limit is 500"):
        search(frame, ["x"], min_share=0)
    with pytest.raises(DataError, match="30 ranges; the limit is 20"):
        search(frame, ["x"], group_bins=30)


def test_the_plot_shows_the_named_subgroups():
    figure = search(people(lambda f: 0.5 - 0.3 * where(f, "a0", "b1"))).plot()
    assert [x.get_text() for x in figure.axes[0].get_yticklabels()] == ["a = a0 & b = b1"]
