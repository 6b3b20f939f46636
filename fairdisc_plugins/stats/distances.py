"""Distances between groups' shares. Each works along the last axis."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from scipy.special import rel_entr

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio

Distance = Literal["cosine", "euclidean", "manhattan", "kl", "jensen_shannon", "earth_movers"]
type Measure = Callable[[Floats, Floats], Floats]


def _dot(p: Floats, q: Floats) -> Floats:
    return np.asarray(np.einsum("...k,...k->...", p, q))


def cosine(p: Floats, q: Floats) -> Floats:
    """Δ = 1 - p·q / (|p| |q|), line 11 of the discrepancy paper's Algorithm 1."""
    return np.clip(1 - ratio(_dot(p, q), np.sqrt(_dot(p, p) * _dot(q, q)), 1.0), 0.0, 1.0)


def scaled_cosine(p: Floats, q: Floats) -> Floats:
    """Δ after dividing each level by the root of the pair's mean share, so rare levels count.

    >>> float(scaled_cosine(np.array([0.02, 0.98]), np.array([0.2, 0.8])).round(3))
    0.153
    """
    part = p / np.maximum(p + q, np.finfo(float).tiny)
    lengths = np.sqrt(_dot(p, part) * _dot(q, 1 - part))
    return np.clip(1 - ratio(_dot(q, part), lengths, 1.0), 0.0, 1.0)


def euclidean(p: Floats, q: Floats) -> Floats:
    return np.sqrt(_dot(p - q, p - q))


def manhattan(p: Floats, q: Floats) -> Floats:
    return np.asarray(np.abs(p - q).sum(axis=-1))


def total_variation(p: Floats, q: Floats) -> Floats:
    return manhattan(p, q) / 2


def largest_difference(p: Floats, q: Floats) -> Floats:
    return np.asarray(np.abs(p - q).max(axis=-1))


def kullback_leibler(p: Floats, q: Floats) -> Floats:
    """Σ p log(p / q), in nats."""
    return np.asarray(np.maximum(rel_entr(p, q).sum(axis=-1), 0.0))


def larger_kullback_leibler(p: Floats, q: Floats) -> Floats:
    """KL in whichever direction is larger, as a pair has no direction."""
    return np.maximum(kullback_leibler(p, q), kullback_leibler(q, p))


def jensen_shannon(p: Floats, q: Floats) -> Floats:
    """The divergence, in nats: the mean of KL(p, m) and KL(q, m), with m = (p + q) / 2."""
    return (kullback_leibler(p, (p + q) / 2) + kullback_leibler(q, (p + q) / 2)) / 2


def earth_movers(p: Floats, q: Floats) -> Floats:
    """Σ |P - Q| over the running totals: categories lie in their order, one step apart."""
    return np.asarray(np.abs(np.cumsum(p - q, axis=-1)).sum(axis=-1))


DISTANCES: dict[Distance, Measure] = {
    "cosine": cosine,
    "euclidean": euclidean,
    "manhattan": manhattan,
    "kl": kullback_leibler,
    "jensen_shannon": jensen_shannon,
    "earth_movers": earth_movers,
}


def pair_batches(first: Ints, second: Ints, width: int) -> Iterator[tuple[Ints, Ints]]:
    """Pairs in batches of bounded memory, where each pair needs `width` numbers."""
    size = max(1, 2**16 // width)
    for start in range(0, len(first), size):
        yield first[start : start + size], second[start : start + size]
