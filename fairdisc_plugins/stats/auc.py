"""The area under the ROC curve, with its bounds and its test against one half."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of
from fairdisc_plugins.stats.rates import wilson_interval
from fairdisc_plugins.tables import Counts


class Auc(NamedTuple):
    value: float
    size: float
    """n₁n₂ / (n₁ + n₂), from each side's effective rows. By Birnbaum and Klose's bound, no score
    has a variance over AUC (1 - AUC) / size.

    With no signal that is three times Mann and Whitney's variance, which cross-validation needs:
    each row also trains the models that score the others, so every pair of rows counts twice, and
    such a sum is skewed to the right.
    """


def auc_of(scores: Sequence[Floats], sides: Sequence[Counts]) -> Auc:
    """Each argument is for the group, then the rest. Ties count half."""
    # The group's scores are sorted too, as a search is then several times quicker.
    own, order = map(np.argsort, scores)
    below = np.append(0.0, np.cumsum(sides[1].shares[order]))
    left, right = (scores[1][order].searchsorted(scores[0][own], end) for end in ("left", "right"))
    value = (below[left] + below[right]) @ sides[0].shares[own] / 2
    return Auc(float(value), float(pair_size(*(side.sum() for side in sides))))


def mean_auc(folds: Sequence[Auc]) -> Auc:
    """Folds are scored apart, as their models' scores are not on one scale."""
    values, sizes = np.transpose(folds)
    return Auc(float(values.mean()), float(len(folds) ** 2 / (1 / sizes).sum()))


def best_aucs(own: Counts, rest: Counts) -> Floats:
    """From comparisons x levels, the AUC of the best order of the levels on these very rows."""
    p, q = own.shares, rest.shares
    order = np.argsort(ratio(p, p + q), axis=1)
    p, q = np.take_along_axis(p, order, 1), np.take_along_axis(q, order, 1)
    return np.asarray((p * (np.cumsum(shares_of(q), axis=1) - q / 2)).sum(axis=1))


def pair_size(own: Counts, rest: Counts) -> Floats:
    return ratio(own.effective * rest.effective, own.effective + rest.effective)


def auc_bounds(values: Floats, sizes: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Wilson's, each of which misses at most `levels` of the time."""
    low, high = wilson_interval(np.clip(values, 0, 1), sizes, -ndtri(levels))
    return np.nan_to_num(low, nan=0.0).clip(0, 1), np.nan_to_num(high, nan=1.0).clip(0, 1)


def auc_p_values(values: Floats, sizes: Floats) -> Floats:
    return np.asarray(ndtr((1 - 2 * values) * np.sqrt(sizes)))
