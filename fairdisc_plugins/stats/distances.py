"""Distances between groups' shares. Each works along the last axis."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.special import rel_entr

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError

Distance: TypeAlias = Literal[
    "cosine", "euclidean", "manhattan", "kl", "jensen_shannon", "earth_movers"
]
Measure: TypeAlias = Callable[[Floats, Floats], Floats]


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
    scale = np.sqrt((p + q) / 2)
    return cosine(ratio(p, scale), ratio(q, scale))


def euclidean(p: Floats, q: Floats) -> Floats:
    return np.sqrt(_dot(p - q, p - q))


def manhattan(p: Floats, q: Floats) -> Floats:
    return np.asarray(np.abs(p - q).sum(axis=-1))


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
    size = max(1, 2**18 // width)
    for start in range(0, len(first), size):
        yield first[start : start + size], second[start : start + size]


def discrepancy_matrix(shares: Any, *, distance: Distance = "cosine") -> pd.DataFrame:
    """The distance between every two rows of a groups x categories table.

    Rows may be shares, percentages or counts. The groups are named by a pandas frame's index or,
    in any frame, by one leading text column. For `"kl"`, an entry is KL(row, column).

    Examples
    --------
    >>> discrepancy_matrix(pd.DataFrame([[3, 1], [1, 3]], index=["a", "b"])).round(2)
         a    b
    a  0.0  0.4
    b  0.4  0.0
    """
    check_choice("distance", distance, Distance)
    wrapped = nw.from_native(shares, eager_only=True, pass_through=True)
    frame = wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame) else pd.DataFrame(shares)
    if frame.shape[1] > 1 and pd.api.types.is_string_dtype(frame.iloc[:, 0]):
        frame = frame.set_index(frame.columns[0])
    try:
        amounts = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise DataError("The shares must be numbers.") from None
    if amounts.size == 0:
        raise DataError("The table of shares is empty.")
    sound = (np.isfinite(amounts) & (amounts >= 0)).all(axis=1) & amounts.any(axis=1)
    if not sound.all():
        raise DataError(
            f"The shares of {listing(frame.index[~sound])} are negative, missing or all zero."
        )
    rows = shares_of(amounts)
    matrix = np.array([DISTANCES[distance](row, rows) for row in rows])
    np.fill_diagonal(matrix, 0.0)
    return pd.DataFrame(matrix, index=frame.index, columns=frame.index)
