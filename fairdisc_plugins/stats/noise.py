"""What sampling does to a distance between two groups' shares.

Each distance is, or is the square of, the length of a vector. Noise lengthens that vector, so the
observed length lies below the true one no more often than one normal error would put it there,
and above it by no more than the noise's own length and such an error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins.stats import distances
from fairdisc_plugins.tables import Counts


class Noise(NamedTuple):
    """Of the length."""

    variance: Floats
    """In the direction where it is largest."""
    floor: Floats
    """The mean squared length where the groups do not differ."""


class Geometry(NamedTuple):
    noise: Callable[[Counts], Noise]
    """Each group's part. A pair's is the sum of its two groups'."""
    is_squared: bool
    is_euclidean: bool
    """If so, noise adds to the squared length, and otherwise at worst to the length itself."""


def length_bounds(
    length: Floats, noise: Noise, levels: Floats, *, is_euclidean: bool = True
) -> tuple[Floats, Floats]:
    """Bounds on the true length, each of which misses at most `levels` of the time."""
    error = -ndtri(levels) * np.sqrt(noise.variance)
    nearest = np.maximum(length - error, 0)
    low = less_noise(nearest, noise.floor) if is_euclidean else nearest - np.sqrt(noise.floor)
    return np.maximum(low, 0), length + error


def less_noise(length: Floats, floor: Floats) -> Floats:
    return np.sqrt(np.maximum(length**2 - floor, 0))


def level_variances(counts: Counts) -> Floats:
    """Σw² / (Σw)² at each level, which is p / n without weights."""
    return ratio(counts.weight_sq, counts.weight.sum(axis=1, keepdims=True) ** 2)


def _cosine(counts: Counts) -> Noise:
    """Δ = |u - v|² / 2 for the unit vectors of the shares. Noise along u does not move u."""
    variances, squares = level_variances(counts), counts.shares**2
    norm = squares.sum(axis=1)
    across = (variances * (1 - ratio(squares, norm[:, None]))).sum(axis=1)
    return Noise(ratio(variances.max(axis=1), 2 * norm), ratio(across, 2 * norm))


def _euclidean(counts: Counts) -> Noise:
    variances = level_variances(counts)
    most = np.minimum(variances.max(axis=1), variances.sum(axis=1) / 2)
    return Noise(most, _share_variances(counts).sum(axis=1))


def _manhattan(counts: Counts) -> Noise:
    floor = 2 / np.pi * np.sqrt(_share_variances(counts)).sum(axis=1) ** 2
    return Noise(level_variances(counts).sum(axis=1), floor)


def _half_manhattan(counts: Counts) -> Noise:
    return Noise(*(part / 4 for part in _manhattan(counts)))


def _earth_movers(counts: Counts) -> Noise:
    """No direction is noisier than the mean position. One more row, spread over the levels,
    allows for far ones that happened to be empty."""
    variances, places = level_variances(counts), np.arange(counts.rows.shape[1])
    each = variances.sum(axis=1, keepdims=True)
    offsets = places - (counts.shares @ places)[:, None]
    running = np.cumsum(counts.shares, axis=1).clip(0, 1)
    floor = 2 / np.pi * np.sqrt(running * (1 - running) * each).sum(axis=1) ** 2
    return Noise(((variances + each**2 / len(places)) * offsets**2).sum(axis=1), floor)


def _chi_squared(scale: float) -> Callable[[Counts], Noise]:
    """For a distance near `scale` x Σ (p - q)² / p, whose noise is the same in every direction
    unless heavy weights fall on some levels."""

    def noise(counts: Counts) -> Noise:
        at_level = level_variances(counts).sum(axis=1, keepdims=True) * heaviness(counts)
        # Williams's correction, for levels that hold few rows.
        excess = (1 - counts.shares) * (1 + 1 / (4 * np.maximum(counts.effective, 1)))
        floor = (at_level * excess * counts.rows.any(axis=0)).sum(axis=1)
        return Noise(scale * at_level.max(axis=1), scale * floor)

    return noise


def heaviness(counts: Counts) -> Floats:
    """Each level's typical weight over its group's, and at least one. A group may have drawn no
    row of a heavy level, so the other groups' rows count too."""
    if counts.weight is counts.weight_sq:
        return np.ones((1, 1))
    total = counts.sum(axis=1)[:, None]
    own = ratio(counts.weight_sq * total.weight, counts.weight * total.weight_sq, 1.0)
    excess, rows = (own - 1) * counts.rows, counts.rows
    pooled = excess.sum(axis=0) / (rows.sum(axis=0) + 1)
    return np.asarray(1 + np.maximum(excess / (rows + 1), pooled).clip(0))


def _share_variances(counts: Counts) -> Floats:
    variances, shares = level_variances(counts), counts.shares
    return np.asarray(
        variances * (1 - 2 * shares) + shares**2 * variances.sum(axis=1)[:, None]
    ).clip(0)


GEOMETRIES: dict[distances.Measure, Geometry] = {
    distances.cosine: Geometry(_cosine, True, True),
    # Δ = 2φ² / (1 + φ²), where φ² = Σ (p - q)² / 2(p + q) is the squared length.
    distances.scaled_cosine: Geometry(_chi_squared(1 / 4), True, True),
    distances.jensen_shannon: Geometry(_chi_squared(1 / 8), True, True),
    distances.larger_kullback_leibler: Geometry(_chi_squared(1 / 2), True, True),
    distances.euclidean: Geometry(_euclidean, False, True),
    distances.manhattan: Geometry(_manhattan, False, False),
    distances.total_variation: Geometry(_half_manhattan, False, False),
    distances.largest_difference: Geometry(_half_manhattan, False, False),
    distances.earth_movers: Geometry(_earth_movers, False, False),
}
