"""The bounds, against SciPy's limits and against thousands of draws at a known truth."""

import numpy as np
import pytest
from scipy import optimize, stats

from fairdisc_plugins.stats import distances
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.stats.rates import lower_over_higher, rate_bounds, rate_limits
from fairdisc_plugins.tables import Counts

N_DRAWS = 8000
FIRST = np.arange(N_DRAWS)
SECOND = FIRST + N_DRAWS


def drawn(p, q, sizes, heavy=1.0):
    """Rows of the last level weigh `heavy`, and are that much rarer."""
    rng, weights = np.random.default_rng(0), np.append(np.ones(len(p) - 1), heavy)
    chances = [np.divide(x, weights) / np.divide(x, weights).sum() for x in (p, q)]
    rows = np.vstack([rng.multinomial(n, x, N_DRAWS) for n, x in zip(sizes, chances, strict=True)])
    return Counts(rows + 0.0, rows * weights, rows * weights**2)


def is_rare(misses, level):
    return misses.sum() <= stats.binom.ppf(0.999, N_DRAWS, 1.1 * level)


@pytest.mark.parametrize(("k", "n"), [(0, 40), (3, 40), (40, 40), (700, 2000)])
def test_a_rates_limits_are_clopper_and_pearsons(k, n):
    found = rate_limits(Counts.of_rows(np.array([[n - k, k]], float)), 0.025)
    assert np.ravel(found) == pytest.approx(tuple(stats.binomtest(k, n).proportion_ci()))


def test_a_gaps_bounds_square_and_add_the_two_rates_limits():
    (low_a, high_a), (low_b, high_b) = (
        stats.binomtest(*x).proportion_ci() for x in [(56, 70), (28, 80)]
    )
    counts, gap = Counts.of_rows(np.array([[14.0, 56], [52, 28]])), 0.8 - 0.35
    found = rate_bounds(lambda a, b: abs(a - b), counts, FIRST[:1], FIRST[1:2], np.array([0.025]))
    down, up = np.hypot(0.8 - low_a, high_b - 0.35), np.hypot(high_a - 0.8, 0.35 - low_b)
    assert np.ravel(found) == pytest.approx([gap - down, gap + up], abs=0.001)


@pytest.mark.parametrize("heavy", [1.0, 4.0])
@pytest.mark.parametrize("sizes", [(40, 40), (40, 3000), (3000, 3000)])
@pytest.mark.parametrize("rate", [0.05, 0.5, 0.97])
def test_a_ratios_bounds_hold_into_the_far_tail(rate, sizes, heavy):
    counts = drawn([1 - 0.8 * rate, 0.8 * rate], [1 - rate, rate], sizes, heavy)
    for level in (0.05, 0.001):
        low, high = rate_bounds(lower_over_higher, counts, FIRST, SECOND, np.full(N_DRAWS, level))
        assert is_rare(low > 0.8, level)
        assert is_rare(high < 0.8, level)


@pytest.mark.parametrize("sizes", [(40, 1000), (200, 200), (5000, 5000)])
@pytest.mark.parametrize(
    ("usual", "lean"),
    [([0.5, 0.5], [1, -1]), ([0.5, 0.25, 0.1, 0.07, 0.05, 0.03], [-1, 0, 0, 0, 0, 1])],
)
@pytest.mark.parametrize(
    ("measure", "truth"),
    [
        (distances.cosine, 0.1),
        (distances.scaled_cosine, 0.1),
        (distances.jensen_shannon, 0.02),
        (distances.larger_kullback_leibler, 0.1),
        (distances.euclidean, 0.15),
        (distances.manhattan, 0.2),
        (distances.largest_difference, 0.1),
        (distances.earth_movers, 0.3),
    ],
)
def test_a_distances_bounds_hold_into_the_far_tail(measure, truth, usual, lean, sizes):
    def shares(tilt):
        both = usual * np.exp(np.outer([tilt, -tilt], lean))
        return both / both.sum(axis=1, keepdims=True)

    counts = drawn(*shares(optimize.brentq(lambda x: measure(*shares(x)) - truth, 0, 4)), sizes)
    table = PairwiseTable(counts, measure, 0.5 * (measure is distances.larger_kullback_leibler))
    values = table.values(FIRST, SECOND)
    low, high = table.bounds(values, FIRST, SECOND, np.full(N_DRAWS, 0.05))
    assert is_rare(high < truth, 0.05)
    assert is_rare(low > truth, 0.05)
    assert is_rare(table.bounds(values, FIRST, SECOND, np.full(N_DRAWS, 0.001))[0] > truth, 0.001)
    if sizes[0] == 5000:
        assert np.mean(high - low) < 2.5 * np.ptp(np.quantile(values, [0.05, 0.95]))


def test_the_noise_that_is_taken_off_is_what_equal_groups_show():
    table = PairwiseTable(drawn([0.1] * 10, [0.1] * 10, (150, 300)), distances.cosine)
    floor = table.noise(FIRST, SECOND).floor
    assert floor.mean() == pytest.approx(table.values(FIRST, SECOND).mean(), rel=0.05)


@pytest.mark.parametrize("sizes", [(30, 30), (60, 60), (30, 1000), (500, 500)])
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_two_equal_rates_differ_by_the_test_at_most_as_often_as_stated(rate, sizes):
    a, b = (x.ravel() + 0.0 for x in np.meshgrid(*(np.arange(n + 1) for n in sizes)))
    chances = stats.binom.pmf(a, sizes[0], rate) * stats.binom.pmf(b, sizes[1], rate)
    sides = [
        Counts.of_rows(np.c_[n - k, k][chances > 1e-9]) for n, k in zip(sizes, (a, b), strict=True)
    ]
    assert chances[chances > 1e-9] @ (Contrast(*sides).p_values() <= 0.048) <= 0.05
