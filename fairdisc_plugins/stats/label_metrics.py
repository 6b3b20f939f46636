"""SageMaker Clarify's pre-training metrics, for a group a and a group d."""

from typing import Literal

import numpy as np
from scipy.special import betainc, chdtrc

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of
from fairdisc_plugins.stats.distances import kullback_leibler
from fairdisc_plugins.tables import Counts

LabelMetric = Literal["CI", "DPL", "KL", "JS", "LP", "TVD", "KS", "CDDL"]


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
    both = a + d
    sizes = both.sum(axis=2)
    return ratio(_dot(sizes, _disparities(_share(d, both), both)), sizes.sum(axis=1))


def conditional_disparity_error(a: Counts, d: Counts) -> Floats:
    """The standard error of CDDL: that of each stratum's two shares, and of the strata's sizes.

    Each share is drawn towards d's share of its stratum by two rows, so that none seems certain.
    """
    both = a + d
    strata, n, own = both.sum(axis=2), _effective(both), _share(d.weight, both.weight)
    n_stratum, d_weight = _effective(strata), d.weight.sum(axis=2)
    overall = (_share(d_weight, strata.weight) * n_stratum + 0.5) / (n_stratum + 1)
    shares = (own * n + 2 * overall[..., None]) / (n + 2)
    others = 1 - shares
    squares = a.weight_sq * shares**2 + d.weight_sq * others**2
    # Σw² / (Σw)² is 1 / n.
    each = _share(np.maximum(shares * others * both.weight_sq, squares), both.weight**2).sum(axis=2)
    each *= (both.weight > 0).all(axis=2) & (a.weight.sum(axis=2) > 0) & (d_weight > 0)
    disparities, total = _disparities(own, both.weight), strata.weight.sum(axis=1)
    offsets = disparities - ratio(_dot(strata.weight, disparities), total)[:, None]
    variance = _dot(strata.weight**2, each) + _dot(strata.weight_sq, offsets**2)
    return ratio(np.sqrt(variance), total)


def by_outcome_in_memory(counts: Counts) -> Counts:
    """The same groups x strata x outcomes, laid out so that the functions here run several times
    faster: NumPy is slow along an axis of two neighbouring numbers."""
    return counts.map(lambda values: values.swapaxes(1, 2).copy().swapaxes(1, 2))


def _disparities(shares: Floats, both: Floats) -> Floats:
    return np.asarray((shares[..., 0] - shares[..., 1]) * (both > 0).all(axis=2))


def _share(part: Floats, whole: Floats) -> Floats:
    """As `ratio`, but quicker, where the part is 0 if the whole is."""
    return part / (whole + 1e-300)


def _effective(counts: Counts) -> Floats:
    weight = counts.weight
    return weight if weight is counts.weight_sq else weight * _share(weight, counts.weight_sq)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def equal_size_p_values(a: Counts, d: Counts) -> Floats:
    """The two-sided binomial test that a row is as likely to be of one group as of the other."""
    n = (a + d).effective
    fewer = n * ratio(np.minimum(a.weight, d.weight), a.weight + d.weight)
    return np.asarray(np.minimum(2 * betainc(n - fewer, fewer + 1, 0.5), 1.0))


def stratified_p_values(a: Counts, d: Counts) -> Floats:
    """The Cochran-Mantel-Haenszel test, with a Poisson tail so that tiny groups are safe."""
    first, second = (
        side.weight * _share(total.weight, total.weight_sq)[..., None]
        for side, total in ((a, a.sum(axis=2)), (d, d.sum(axis=2)))
    )
    outcomes, n_first = first + second, first.sum(axis=2)
    n = outcomes.sum(axis=2)
    excess = (first[..., 1] - _share(n_first * outcomes[..., 1], n)).sum(axis=1)
    spread = _share(n_first * (n - n_first) * outcomes.prod(axis=2), n**2 * np.maximum(n - 1, 1))
    gap, variance = np.maximum(np.abs(excess) - 0.5, 0), spread.sum(axis=1)
    deviance = 2 * ((variance + gap) * np.log1p(ratio(gap, variance)) - gap)
    return np.asarray(chdtrc(1, np.maximum(deviance, 0)))
