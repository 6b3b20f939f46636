"""SageMaker Clarify's pre-training metrics, for a group a and a group d."""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import betainc, chdtrc

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of
from fairdisc_plugins.stats.distances import (
    euclidean,
    jensen_shannon,
    kullback_leibler,
    manhattan,
)
from fairdisc_plugins.tables import Counts

LabelMetric: TypeAlias = Literal["CI", "DPL", "KL", "JS", "LP", "TVD", "KS", "CDDL"]


def class_imbalance(a: Counts, d: Counts) -> Floats:
    """CI = (n_a - n_d) / (n_a + n_d)."""
    return ratio(a.weight - d.weight, a.weight + d.weight)


def difference_in_proportions(a: Counts, d: Counts) -> Floats:
    """DPL = q_a - q_d, where q is the share of favourable labels."""
    return a.shares[:, 1] - d.shares[:, 1]


def label_divergence(a: Counts, d: Counts) -> Floats:
    """KL = Σ P_a log(P_a / P_d). A label that d lacks counts as half a row, not as infinity."""
    half_row = ratio(0.5, d.sum(axis=1).effective)[:, None]
    stand_in = np.minimum(half_row, a.shares)
    return kullback_leibler(a.shares, shares_of(np.where(d.shares > 0, d.shares, stand_in)))


def label_jensen_shannon(a: Counts, d: Counts) -> Floats:
    """JS = (KL(P_a, P) + KL(P_d, P)) / 2, where P = (P_a + P_d) / 2."""
    return jensen_shannon(a.shares, d.shares)


def lp_norm(a: Counts, d: Counts) -> Floats:
    """LP = (Σ |P_a - P_d|²)^½."""
    return euclidean(a.shares, d.shares)


def total_variation(a: Counts, d: Counts) -> Floats:
    """TVD = ½ Σ |P_a - P_d|."""
    return manhattan(a.shares, d.shares) / 2


def kolmogorov_smirnov(a: Counts, d: Counts) -> Floats:
    """KS = max |P_a - P_d|, over the labels themselves and not their running totals."""
    return np.asarray(np.abs(a.shares - d.shares).max(axis=1))


def conditional_disparity(a: Counts, d: Counts) -> Floats:
    """CDDL = Σ n_i DD_i / n, from pairs x strata x (unfavourable, favourable).

    DD_i is d's share of stratum i's unfavourable labels less its share of the favourable ones. A
    stratum with only one outcome treats nobody differently, so there it is 0.
    """
    both = a.weight + d.weight
    shares = ratio(d.weight, both)
    disparity = (shares[..., 0] - shares[..., 1]) * (both > 0).all(axis=2)
    return np.asarray((shares_of(both.sum(axis=2)) * disparity).sum(axis=1))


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
