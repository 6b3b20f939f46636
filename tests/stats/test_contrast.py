import itertools

import numpy as np
import pytest
from scipy import stats

from fairdisc_plugins.stats.association import Association
from fairdisc_plugins.stats.contrast import _deviance, _williams_mean
from fairdisc_plugins.tables import Counts


def contrast(first, second):
    return Association(*(Counts.of_rows(np.atleast_2d(side) + 0.0) for side in (first, second)))


@pytest.mark.parametrize(
    "table",
    [
        [[500, 300, 200], [450, 380, 170]],
        [[900, 1100], [1000, 1000]],
        [[300, 0, 700], [350, 0, 650]],
    ],
)
def test_large_tables_agree_with_scipy(table):
    observed = np.array(table)[:, np.any(table, axis=0)]
    # With two levels the continuity correction is half of Yates's.
    both = [stats.chi2_contingency(observed, x, "log-likelihood").pvalue for x in (True, False)]
    expected = stats.gmean(both)
    assert contrast(*table).p_values()[0] == pytest.approx(expected, rel=0.03)


def test_cramers_v_is_scipys_with_bergsmas_correction():
    table = np.array([[30, 10, 5, 9], [8, 20, 14, 11]])
    n, phi_squared = table.sum(), stats.contingency.association(table) ** 2
    expected = np.sqrt((phi_squared - 3 / (n - 1)) / (1 - 1 / (n - 1)))
    assert contrast(*table).plain().value[0] == pytest.approx(expected)


def test_balanced_v_is_scipys_for_sides_of_equal_weight():
    table = np.array([[3000, 1000, 500, 900], [80_000, 200_000, 140_000, 110_000]])
    expected = stats.contingency.association(table * table.sum(axis=1)[::-1, None] // 1000)
    assert contrast(*table).balanced().value[0] == pytest.approx(expected, rel=0.002)


def test_the_mean_under_chance_is_that_of_all_dealings():
    levels, n = np.array([0, 0, 0, 0, 0, 1, 1, 1, 2, 3]), 3
    sizes = np.bincount(levels)
    dealt = [np.bincount(pick, minlength=4) for pick in itertools.combinations(levels, n)]
    g = [stats.chi2_contingency([a, sizes - a], lambda_="log-likelihood").statistic for a in dealt]
    mean = contrast(dealt[0], sizes - dealt[0])._by_chance(_deviance, _williams_mean)
    assert mean[0] == pytest.approx(np.mean(g))


@pytest.mark.parametrize(
    ("sizes", "n"),
    [
        ([40, 40], 40),
        ([495, 5], 2),
        ([300, 150, 40, 8, 2], 1),
        ([300, 150, 40, 8, 2], 5),
        ([13] * 6, 39),
        ([4] * 25, 50),
        ([1] * 50 + [2] * 25, 50),
        ([5] * 200, 10),
    ],
)
def test_p_values_are_honest_in_the_tail(sizes, n):
    dealt = np.random.default_rng(0).multivariate_hypergeometric(sizes, n, 20_000)
    p_values = contrast(dealt, sizes - dealt).p_values()
    for level in (0.05, 0.002):
        assert np.sum(p_values <= level) <= stats.binom.ppf(0.999, len(dealt), 1.1 * level)


def test_a_small_group_that_clumps_in_a_sparse_table_is_found():
    first = np.zeros(5000)
    first[:10] = 4
    assert contrast(first, 5 - first).p_values()[0] < 1e-20


def test_scaling_sampling_weights_changes_nothing():
    rng = np.random.default_rng(1)
    rows = rng.integers(5, 50, (2, 1, 6)) + 0.0
    sides = [Counts(n, n * 1.5, n * rng.uniform(2.3, 4, n.shape)) for n in rows]
    plain, scaled = Association(*sides), Association(*(side.rescaled(1e-4) for side in sides))
    for method in ("p_values", "plain", "balanced"):
        assert np.ravel(getattr(scaled, method)()) == pytest.approx(
            np.ravel(getattr(plain, method)())
        )
