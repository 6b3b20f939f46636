"""What a column of many levels gives away alone, from its counts over every row."""

import numpy as np

from fairdisc_plugins._utils.arrays import ratio
from fairdisc_plugins.stats.auc import Auc, auc_of
from fairdisc_plugins.tables import Counts


def lookup_auc(own: Counts, rest: Counts) -> Auc:
    """The AUC of scoring each row by the group's share of the *other* rows at its level.

    What is left out is the mean weight of a row's whole cluster, so no one vouches for themselves.
    """
    total = own.weight + rest.weight
    prior, unit = own.weight.sum() / total.sum(), total.sum() / (own.rows + rest.rows).sum()
    scores = []
    for side in own, rest:
        left_out = np.minimum(ratio(side.weight_sq, side.weight), side.weight)
        members = own.weight - left_out * (side is own)
        scores.append(((members + prior * unit) / (total - left_out + unit)).round(9))
    return auc_of(scores, [own, rest])
