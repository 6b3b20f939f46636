"""SageMaker Clarify's pre-training metrics, for a group a and a group d."""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import betainc, chdtrc

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of
from fairdisc_plugins.stats.distances import kullback_leibler
from fairdisc_plugins.tables import Counts

LabelMetric: TypeAlias = Literal["CI", "DPL", "KL", "JS", "LP", "TVD", "KS", "CDDL"]


def class_imbalance(a: Floats, d: Floats) -> Floats:
    """CI = (n_a - n_d) / (n_a + n_d), from each group's weight."""
    return ratio(a - d, a + d)


def label_divergence(p: Floats, q: Floats, half_row: Floats) -> Floats:
    """KL = Σ P_a log(P_a / P_d). A label that d lacks counts as half a row, not as infinity."""
    return kullback_leibler(p, shares_of(np.where(q > 0, q, np.minimum(half_row[..., None], p))))


def conditional_disparity(a: Floats, d: Floats) -> Floats:
    """CDDL = Σ n_i DD_i / n, from weights by pairs x strata x (unfavourable, favourable).

    DD_i is d's share of stratum i's unfavourable labels less its share of the favourable ones. A
    stratum with only one outcome treats nobody differently, so there it is 0.
    """
    return np.asarray((shares_of((a + d).sum(axis=2)) * _disparities(a, d)).sum(axis=1))


def conditional_disparity_error(a: Counts, d: Counts) -> Floats:
    """The standard error of CDDL: that of each stratum's two shares, and of the strata's sizes.

    Each share is drawn towards d's share of its stratum by two rows, so that none seems certain.
    """
    both = a + d
    n, strata = both.effective, both.sum(axis=2)
    overall = (ratio(d.weight.sum(axis=2), strata.weight) * strata.effective + 0.5) / (
        strata.effective + 1
    )
    shares = (ratio(d.weight, both.weight) * n + 2 * overall[..., None]) / (n + 2)
    squares = a.weight_sq * shares**2 + d.weight_sq * (1 - shares) ** 2
    each = np.maximum(ratio(shares * (1 - shares), n), ratio(squares, both.weight**2))
    counts = (both.weight > 0).all(axis=2) & (a.weight.any(axis=2) & d.weight.any(axis=2))
    within = (strata.shares**2 * each.sum(axis=2) * counts).sum(axis=1)
    disparities = _disparities(a.weight, d.weight)
    offsets = disparities - (strata.shares * disparities).sum(axis=1, keepdims=True)
    between = ratio((strata.weight_sq * offsets**2).sum(axis=1), strata.weight.sum(axis=1) ** 2)
    return np.asarray(np.sqrt(within + between))


def _disparities(a: Floats, d: Floats) -> Floats:
    shares = ratio(d, a + d)
    return np.asarray((shares[..., 0] - shares[..., 1]) * (a + d > 0).all(axis=2))


def equal_size_p_values(a: Counts, d: Counts) -> Floats:
    """The two-sided binomial test that a row is as likely to be of one group as of the other."""
    n = (a + d).effective
    fewer = n * ratio(np.minimum(a.weight, d.weight), a.weight + d.weight)
    return np.asarray(np.minimum(2 * betainc(n - fewer, fewer + 1, 0.5), 1.0))


def stratified_p_values(a: Counts, d: Counts) -> Floats:
    """The Cochran-Mantel-Haenszel test, with a Poisson tail so that tiny groups are safe."""
    first, second = (side.shares * side.sum(axis=2).effective[..., None] for side in (a, d))
    outcomes, n_first = first + second, first.sum(axis=2)
    n = outcomes.sum(axis=2)
    excess = (first[..., 1] - ratio(n_first * outcomes[..., 1], n)).sum(axis=1)
    spread = ratio(n_first * (n - n_first) * outcomes.prod(axis=2), n**2 * np.maximum(n - 1, 1))
    gap, variance = np.maximum(np.abs(excess) - 0.5, 0), spread.sum(axis=1)
    deviance = 2 * ((variance + gap) * np.log1p(ratio(gap, variance)) - gap)
    return np.asarray(chdtrc(1, np.maximum(deviance, 0)))
