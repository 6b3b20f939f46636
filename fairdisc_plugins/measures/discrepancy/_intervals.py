"""How far sampling could move the distance between two groups."""

import numpy as np
from scipy.special import ndtr

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins.measures.discrepancy._pairs import PairwiseTable
from fairdisc_plugins.stats.distances import pair_batches

_INTERVAL_DRAWS, _RESAMPLES = 400, 100


def _effective_counts(table: PairwiseTable) -> Floats:
    return np.round(table.counts.shares * table.counts.sum(axis=1).effective[:, None], 6)


def _plausible_shares(counts: Floats, n_draws: int, rng: np.random.Generator) -> Floats:
    """Groups x draws x levels, by the Bayesian bootstrap.

    One more row, spread over the levels, gives a group of one row its due doubt.
    """
    shape = counts[:, None, :] + 1 / counts.shape[1]
    return shares_of(rng.standard_gamma(shape, (len(counts), n_draws, counts.shape[1])))


def pair_intervals(
    table: PairwiseTable, first: Ints, second: Ints, seed: int
) -> tuple[Floats, Floats]:
    """95% intervals, with the classes held fixed.

    Noise can only add to a distance near zero, so percentile intervals there never reach the
    truth. These are symmetric about the value on the scale of its square root, and the lower end
    allows for that bias, and is zero where the pair's own test finds no difference.
    """
    counts = _effective_counts(table) + table.smoothing
    # Drawing in order of the counts keeps the groups' names out of the result.
    order = np.lexsort(counts.T)
    draws = _plausible_shares(counts[order], _INTERVAL_DRAWS, np.random.default_rng(seed))
    draws = draws[np.argsort(order)]
    lows, highs = [], []
    for left, right in pair_batches(first, second, draws[0].size):
        roots = np.sqrt(table.values(left, right))
        errors = np.sqrt(table.measure(draws[left], draws[right])) - roots[:, None]
        radius = np.sort(np.abs(errors), axis=1)[:, round(0.95 * _INTERVAL_DRAWS)]
        lows.append(np.maximum(roots - radius - errors.mean(axis=1).clip(0), 0) ** 2)
        highs.append((roots + radius) ** 2)
    farthest = table.measure(*np.eye(counts.shape[1])[[0, -1]])
    differs = table.p_values(first, second) <= 0.05
    return np.concatenate(lows) * differs, np.minimum(np.concatenate(highs), farthest)


def resampling_p_values(
    old: PairwiseTable, old_pairs: tuple[Ints, Ints], new: PairwiseTable, pairs: tuple[Ints, Ints]
) -> Floats:
    """The chance that groups of the new sizes, drawn from the old shares, lie as far apart.

    The tail is that of a normal curve through the resampled distances' square roots.
    """
    counts, rng = _effective_counts(old), np.random.default_rng(0)
    sizes = np.rint(new.counts.sum(axis=1).effective).astype(np.int64)
    observed, p_values = np.sqrt(new.values(*pairs)), []
    places = np.arange(len(observed))
    for batch, _ in pair_batches(places, places, _RESAMPLES * counts.shape[1]):
        sides = []
        for source, side in zip(old_pairs, pairs, strict=True):
            shares = _plausible_shares(counts[source[batch]], _RESAMPLES, rng)
            sides.append(
                shares_of(rng.multinomial(sizes[side[batch], None], shares) + new.smoothing)
            )
        roots = np.sqrt(new.measure(*sides))
        p_values.append(ndtr(ratio(roots.mean(axis=1) - observed[batch], roots.std(axis=1) + 1e-9)))
    return np.concatenate(p_values)
