"""The repair is about the least, by brute force and beside full raking."""

from itertools import combinations, product

import numpy as np
import pytest

from benchmarks.repair import FEATURES, GATES, effective, small_case
from fairdisc_plugins import debias, run_suite
from fairdisc_plugins import gates as fair
from fairdisc_plugins.preprocessing import LatentClassReweighing
from fairdisc_plugins.repair import UnreachableSuiteError
from fairdisc_plugins.tables import frame_table
from tests.repair.cases import RATIO, WEIGHT, staff


def test_no_pair_of_rates_on_a_grid_passes_with_many_more_effective_rows():
    data = staff()[["sex", "hired"]]
    is_man, is_hired = (data["sex"] == "M").to_numpy(), (data["hired"] == "yes").to_numpy()
    now = np.where(is_man, is_hired[is_man].mean(), is_hired[~is_man].mean())

    def weights(women, men):
        rate = np.where(is_man, men, women)
        return np.where(is_hired, rate / now, (1 - rate) / (1 - now))

    grid = np.linspace(now.min(), now.max(), 60)
    cheapest_first = sorted(product(grid, grid), key=lambda pair: -effective(weights(*pair)))
    best = next(
        weights(women, men)
        for women, men in cheapest_first
        if women / men > 0.8
        and RATIO.run(frame_table(data, weights(women, men))).verdict.outcome == "pass"
    )
    assert debias(data, [RATIO]).effective_rows[1] > effective(best) - 0.005 * len(data)


@pytest.mark.parametrize("seed", [0, 2, 4, 8, 11])
def test_no_other_set_of_columns_leaves_more_data(seed):
    data = small_case(seed)

    def left(columns, keep):
        try:
            fixed = debias(data[["g", *columns, "y"]], GATES, keep=keep)
        except UnreachableSuiteError:
            return 0
        return fixed.effective_rows[1] * (len(columns) - len(fixed.removed))

    every_set = [list(kept) for k in (1, 2, 3) for kept in combinations(FEATURES, k)]
    assert left(FEATURES, None) > 0.99 * max(left(kept, kept) for kept in every_set)


def test_full_raking_passes_too_but_costs_far_more(adult):
    data, indicators = adult[:8000], ["marital-status", "occupation", "hours-per-week"]
    gate = fair.ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns="sex", indicator_columns=indicators, n_components=3, threshold=0.1
    )
    data = data[["sex", *indicators]]
    fixed = debias(data, [gate])
    _, raked = LatentClassReweighing("sex", indicators=indicators).fit_transform(data)
    assert run_suite(data.assign(**{WEIGHT: raked}), fixed.suite).status == "pass"
    assert fixed.effective_rows[1] > 1.4 * effective(raked)
