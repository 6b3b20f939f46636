"""Array types, and the array helpers that several packages share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: float = 0.0) -> Floats:
    """Divide, with `otherwise` wherever the divisor is not positive."""
    tops, bottoms = np.asarray(top), np.asarray(bottom)
    if (is_positive := bottoms > 0).all():
        return np.asarray(np.divide(tops, bottoms, dtype=np.float64))
    result = np.full(np.broadcast(tops, bottoms).shape, otherwise)
    np.divide(tops, bottoms, out=result, where=is_positive)
    return result


def shares_of(amounts: Floats) -> Floats:
    """Scale the last axis to sum to one."""
    return ratio(amounts, amounts.sum(axis=-1, keepdims=True))


def row_batches(n_rows: int, size: int = 16_384) -> Iterator[slice]:
    """A few rows at a time, which keeps the work in cache and its scratch memory flat."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


def scramble(values: NDArray[Any]) -> Hashes:
    """Hash unsigned 64-bit words, by the finaliser of SplitMix64."""
    mixed = values + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def hash_numbers(values: Floats) -> Hashes:
    """Hash numbers at single precision, so that the order in which they were summed is lost."""
    with np.errstate(over="ignore"):
        rounded = (values + 0.0).astype(np.float32)
    rounded[np.isnan(rounded)] = -np.pi
    return scramble(rounded.view(np.uint32).astype(np.uint64))
