"""What each verdict means, shown on the outcome ratio."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError, DefinitionError, outcome_rates


def rates(**chosen_of_all):
    rows = [(g, int(i < k)) for g, (k, n) in chosen_of_all.items() for i in range(n)]
    frame = pd.DataFrame(rows, columns=["g", "y"]).replace({"g": {"blank": None}})
    return outcome_rates(frame, groups="g", target="y")


@pytest.mark.parametrize(
    ("chosen", "usual", "proven", "threshold_alone"),
    [
        (490, "pass", "pass", "pass"),
        (410, "inconclusive", "inconclusive", "pass"),
        (390, "fail", "inconclusive", "fail"),
        (330, "fail", "fail", "fail"),
    ],
)
def test_each_rule_on_either_side_of_the_threshold(chosen, usual, proven, threshold_alone):
    result = rates(a=(500, 1000), b=(chosen, 1000))
    assert result.judge().outcome == usual
    assert result.judge(fail_when="proven").outcome == proven
    assert result.judge(significance=None).outcome == threshold_alone


def test_equal_rates_in_a_small_batch_are_no_proof():
    verdict = rates(a=(12, 40), b=(12, 40)).judge()
    assert (verdict.outcome, verdict.observed) == ("inconclusive", 1.0)
    assert f"about {verdict.rows_needed:,} rows" in verdict.reason
    assert all(words in verdict.reason for words in ("'a'", "'b'", "either side", "alike"))


def test_a_failure_is_led_by_the_strongest_evidence_and_tells_one_story():
    verdict = rates(a=(2500, 5000), sure=(1250, 5000), lowest=(7, 35)).judge()
    first = verdict.findings[0]
    assert (first["group_a"], first["value"], verdict.observed) == ("sure", 0.5, 0.5)
    assert f"is 0.500 (interval {first['low']:.3f} to {first['high']:.3f})" in verdict.reason
    assert "These fail too: 'lowest'" in verdict.reason


def test_small_groups_change_nothing_for_the_large_ones():
    large = {"a": (300, 1000), "b": (88, 400), "c": (85, 300), "d": (60, 200)}
    small = {f"s{k}": (3, 11) for k in range(20)}
    alone, beside = rates(**large).judge(), rates(**large, **small).judge()
    assert alone.outcome == beside.outcome == "fail"
    assert alone.findings[0] == beside.findings[0]


@pytest.mark.parametrize(("small", "outcome"), [((4, 12), "pass"), ((0, 25), "fail")])
def test_a_small_group_is_named_and_can_fail_but_does_not_stop_a_pass(small, outcome):
    verdict = rates(a=(1000, 2000), b=(1000, 2000), c=small).judge()
    assert verdict.outcome == outcome
    assert "'c'" in verdict.reason


@pytest.mark.parametrize("other", [{"c": (29, 29)}, {"blank": (50, 100)}])
@pytest.mark.parametrize("significance", [0.05, None])
def test_neither_a_small_nor_an_unnamed_group_is_the_benchmark(other, significance):
    result = rates(a=(800, 4000), b=(800, 4000), **other)
    assert result.judge(significance=significance).outcome == "pass"


def test_rows_with_no_label_can_fail_or_keep_a_pass_from_being_proven():
    assert rates(a=(800, 2000), b=(800, 2000), blank=(20, 200)).judge().outcome == "fail"
    verdict = rates(a=(400, 2000), b=(400, 2000), blank=(400, 400)).judge()
    assert (verdict.outcome, verdict.rows_needed) == ("inconclusive", None)
    assert "400 rows have no 'g'" in verdict.reason
    assert rates(a=(400, 2000), b=(280, 2000), blank=(400, 400)).judge().outcome == "fail"


def test_a_batch_that_lies_mostly_in_small_groups_does_not_pass():
    small = {f"s{k}": (22, 29) for k in range(40)}
    assert rates(a=(300, 400), b=(300, 400)).judge().outcome == "pass"
    assert rates(a=(300, 400), b=(300, 400), **small).judge().outcome == "inconclusive"


def test_groups_of_under_five_are_not_named_but_are_judged_together():
    rare = {f"needle{k}": (0, 3) for k in range(20)}
    result = rates(a=(1000, 2000), b=(1000, 2000), **rare)
    verdict = result.judge()
    assert (verdict.outcome, verdict.findings[0]["group_a"]) == ("fail", "(rare groups)")
    assert "needle" not in repr(result) + repr(verdict)
    alone = rates(a=(1000, 2000), b=(1000, 2000), needle=(1, 1))
    assert alone.rates.to_dict() == {"a": 0.5, "b": 0.5}
    with pytest.raises(DataError, match="only one group besides 1 group of under 5 rows"):
        rates(a=(1000, 2000), needle=(1, 1))


def test_repeated_people_count_once():
    rng = np.random.default_rng(0)
    outcomes = {None: [], "person": []}
    for _ in range(40):
        people = pd.DataFrame({"g": np.arange(80) % 2, "y": rng.random(80) < 0.4})
        visits = people.loc[people.index.repeat(rng.integers(10, 40, 80))].reset_index(
            names="person"
        )
        for clusters, found in outcomes.items():
            found.append(
                outcome_rates(visits, groups="g", target="y", clusters=clusters).judge().outcome
            )
    assert outcomes[None].count("fail") > 12
    assert outcomes["person"].count("fail") <= 4
    assert "pass" not in outcomes["person"]


@pytest.mark.parametrize(
    "options",
    [{"metric": "DPL"}, {"fail_when": "sure"}, {"fail_when": "proven", "significance": None}],
)
def test_an_argument_that_cannot_apply_is_refused(options):
    with pytest.raises(DefinitionError, match=next(iter(options))):
        rates(a=(50, 100), b=(50, 100)).judge(**options)
