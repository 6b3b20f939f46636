"""How far sampling could move the distance between two groups."""

import numpy as np

from fairdisc_plugins._arrays import Floats, Ints, shares_of
from fairdisc_plugins.measures._distances import pair_batches
from fairdisc_plugins.measures._pairs import PairwiseTable

_MOST_DRAWS, _FEWEST_DRAWS, _MOST_NUMBERS = 400, 40, 20_000_000


def root_radii(table: PairwiseTable, first: Ints, second: Ints, seed: int = 0) -> Floats:
    """The 95th percentile of the error in each distance's root, by the Bayesian bootstrap."""
    counts = table.counts
    effective = np.round(counts.shares * counts.sum(axis=1).effective[:, None], 6)
    n_draws = int(np.clip(_MOST_NUMBERS // effective.size, _FEWEST_DRAWS, _MOST_DRAWS))
    # Drawing in order of the counts keeps the groups' names out of the result.
    order = np.lexsort(effective.T)
    # One row spread over the levels gives a group of one row its due doubt.
    shape = effective[order, None, :] + max(table.smoothing, 1 / effective.shape[1])
    draws = np.empty((len(order), n_draws, effective.shape[1]))
    draws[order] = shares_of(np.random.default_rng(seed).standard_gamma(shape, draws.shape))
    radii = []
    for left, right in pair_batches(first, second, draws[0].size):
        redrawn = np.sqrt(table.measure(draws[left], draws[right]))
        errors = np.abs(redrawn - np.sqrt(table.values(left, right))[:, None])
        radii.append(np.sort(errors, axis=1)[:, round(0.95 * n_draws)])
    return np.concatenate(radii)


def pair_intervals(
    table: PairwiseTable, first: Ints, second: Ints, seed: int
) -> tuple[Floats, Floats]:
    """95% intervals, with the classes held fixed.

    Noise can only add to a distance near zero, so percentile intervals there never reach the
    truth. These are symmetric about the value instead, on the scale of its square root.
    """
    roots, radii = np.sqrt(table.values(first, second)), root_radii(table, first, second, seed)
    farthest = table.measure(*np.eye(table.shares.shape[1])[[0, -1]])
    return np.maximum(roots - radii, 0) ** 2, np.minimum((roots + radii) ** 2, farthest)
