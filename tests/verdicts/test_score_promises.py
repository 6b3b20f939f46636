"""Seeded parts of benchmarks/trust for the gates on means, scores and shares."""

import pytest
from scipy.stats import binom

from benchmarks.trust.scores import SCENARIOS
from benchmarks.trust.simulation import Cell, simulate


def test_at_the_threshold_few_batches_pass_and_few_are_proven_to_fail():
    tallies = [
        simulate(Cell(s, 1, 1000), 20) + simulate(Cell(s, 1, 3000, is_weighted=True), 20)
        for s in SCENARIOS
    ]
    for outcome in ("pass", "proven"):
        counts = [tally[outcome] for tally in tallies]
        assert max(counts) <= binom.ppf(0.9999, 40, 0.05)
        assert 0 < sum(counts) <= binom.ppf(0.99, 40 * len(SCENARIOS), 0.05)


def test_small_equal_groups_seldom_fail():
    n_failed = sum(simulate(Cell(s, 0, 40, 7, is_weighted=True), 10)["fail"] for s in SCENARIOS)
    assert n_failed <= 0.05 * 10 * len(SCENARIOS)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_large_batches_are_decided(scenario):
    assert simulate(Cell(scenario, 0, 5000), 3)["pass"] == 3
    assert simulate(Cell(scenario, 2, 5000), 3)["fail"] == 3
