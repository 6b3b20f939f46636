"""Intervals for the distance between two groups' class shares."""

import numpy as np

from fairdisc_plugins._arrays import Floats, Ints, shares_of
from fairdisc_plugins.measures._distances import Measure, pair_batches
from fairdisc_plugins.tables import Counts

_DRAWS = 400


def pair_intervals(
    counts: Counts, first: Ints, second: Ints, values: Floats, measure: Measure, seed: int
) -> tuple[Floats, Floats]:
    """95% intervals by the Bayesian bootstrap, with the classes held fixed.

    Noise can only add to a distance near zero, so percentile intervals there never reach the
    truth. These are symmetric about the value instead, on the scale of its square root.
    """
    effective = np.round(counts.shares * counts.sum(axis=1).effective[:, None], 6)
    # Drawing in order of the counts keeps the groups' names out of the result.
    order = np.lexsort(effective.T)
    # One row spread over the classes gives a group of one row its due doubt.
    shape = effective[order, None, :] + 1 / effective.shape[1]
    draws = np.empty((len(order), _DRAWS, effective.shape[1]))
    draws[order] = shares_of(np.random.default_rng(seed).standard_gamma(shape, draws.shape))
    roots, radii, done = np.sqrt(values), [], 0
    for left, right in pair_batches(first, second, draws[0].size):
        redrawn = np.sqrt(measure(draws[left], draws[right]))
        errors = np.abs(redrawn - roots[done : done + len(left), None])
        radii.append(np.sort(errors, axis=1)[:, round(0.95 * _DRAWS)])
        done += len(left)
    radius = np.concatenate(radii)
    ends = np.eye(effective.shape[1])[[0, -1]]
    return np.maximum(roots - radius, 0) ** 2, np.minimum((roots + radius) ** 2, measure(*ends))
