"""The gates on means, scores and shares decide clear cases. test_promises.py has the close ones."""

import pytest

from benchmarks.trust.scores import SCENARIOS
from benchmarks.trust.simulation import Cell, simulate


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_large_batches_are_decided(scenario):
    assert simulate(Cell(scenario, 0, 5000), 3)["pass"] == 3
    assert simulate(Cell(scenario, 2, 5000), 3)["fail"] == 3
