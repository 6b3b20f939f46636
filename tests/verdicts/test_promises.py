"""Seeded parts of the simulations in benchmarks/trust, where each promise is hardest to keep."""

from collections import Counter

import pytest
from scipy.stats import binom

from benchmarks.trust import discrepancy, outcomes, power, scores
from benchmarks.trust.simulation import POSITIONS, Cell, simulate

CHOSEN = (*outcomes.SCENARIOS, *discrepancy.SCENARIOS, *scores.SCENARIOS[1::2])
QUICK = [s for s in CHOSEN if s.cost < 10]


def test_at_the_threshold_few_batches_pass_and_few_are_proven_to_fail():
    """Of all the batches, 6% would be too many; and of any scenario's 60, a fifth."""
    tallies = [
        simulate(Cell(s, 1, 1000), 30) + simulate(Cell(s, 1, 5000, is_weighted=True), 30)
        for s in QUICK
    ]
    for outcome in ("pass", "proven"):
        counts = [tally[outcome] for tally in tallies]
        assert max(counts) <= binom.ppf(0.9999, 60, 0.05)
        assert 0 < sum(counts) <= binom.ppf(0.99, 60 * len(QUICK), 0.05)


def test_small_equal_groups_seldom_fail():
    n_failed = sum(simulate(Cell(s, 0, 40, 7, is_weighted=True), 20)["fail"] for s in QUICK)
    assert n_failed <= 0.05 * 20 * len(QUICK)


def test_refitted_classes_at_the_threshold_seldom_pass():
    [scenario] = [s for s in discrepancy.SCENARIOS if s not in QUICK]
    assert simulate(Cell(scenario, 1, 1000), 30)["pass"] <= 2
    assert simulate(Cell(scenario, 2, 1000), 5)["fail"] == 5


@pytest.mark.parametrize("cell", power.EQUAL_GROUPS, ids=str)
def test_large_equal_groups_pass(cell):
    n = 60 // cell.scenario.cost
    assert simulate(cell, n)["pass"] >= 0.95 * n


@pytest.mark.parametrize("cell", power.FIRST_RELEASE, ids=str)
def test_real_gaps_fail_as_often_as_ever_and_hardly_ever_pass(cell):
    tally = simulate(cell, 150)
    assert power.keeps_power(tally["fail"], 150, power.FIRST_RELEASE[cell])
    assert tally["pass"] <= 2


def test_the_rows_that_are_said_to_be_needed_decide():
    cells = [Cell(outcomes.ratio(0.3), position, n) for position in POSITIONS for n in (200, 1000)]
    tally = sum((simulate(cell, 30, tries_rows_needed=True) for cell in cells), Counter())
    assert tally["decided"] >= 0.75 * tally["tried"] > 100
