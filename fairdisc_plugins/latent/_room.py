"""The work arrays of the EM kernel, laid out to suit the processor's caches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.compile import allocating_step, step
from fairdisc_plugins.latent._lanes import LANES, spread, store
from fairdisc_plugins.latent._packing import Packed

type Singles = NDArray[Any]
"""Of single precision. The steps that take these are compiled for doubles too."""

_CHUNK = 256
"""Cells taken at a time, few enough to stay in the first-level cache."""
MANY_BLOCKS, _BAND, _WIDE_CHUNK = 16, 8, 4096
"""The tables of many blocks outgrow the caches. Then it is a band of blocks that stays there,
while a longer chunk passes by."""


class Room(NamedTuple):
    n_classes: int
    chunk: int
    band: int
    is_rough: bool
    table: Floats
    tallies: Floats
    rough_tallies: Singles
    """In single precision, which halves the cost of the kernel's dearest loop."""
    terms: Floats
    slopes: Floats
    sums: Floats
    joint: Floats
    rough_joint: Singles
    evidence: Floats
    peaks: Floats
    scales: Floats


@allocating_step
def aligned_zeros(n_bundles: int, n_rows: int) -> Floats:
    """A work array that starts on a cache line, so that no bundle straddles two."""
    size = n_bundles * n_rows * LANES
    room = np.zeros(size + LANES)
    skip = -np.int64(room.ctypes.data) % (LANES * room.itemsize) // room.itemsize
    return room[skip : skip + size].reshape((n_bundles, n_rows, LANES))


@allocating_step
def _single_zeros(n_bundles: int, n_rows: int) -> Singles:
    halves = aligned_zeros(n_bundles, (n_rows + 1) // 2).reshape(-1).view(np.float32)
    return halves[: n_bundles * n_rows * LANES].reshape((n_bundles, n_rows, LANES))


@allocating_step
def make_room(data: Packed, n_classes: int, is_rough: bool) -> Room:
    n_bundles, (n_blocks, n_cells) = (n_classes + LANES - 1) // LANES, data.joint_levels.shape
    chunk, band = (_WIDE_CHUNK, _BAND) if n_blocks > MANY_BLOCKS else (_CHUNK, n_blocks)
    chunk, n_features = min(chunk, n_cells), data.features.shape[1]
    return Room(
        n_classes,
        chunk,
        band,
        # A variance is a small difference of large sums, so numbers need every digit.
        is_rough and n_features == 0,
        aligned_zeros(n_bundles, data.block_rows[-1]),
        aligned_zeros(n_bundles, data.block_rows[-1]),
        _single_zeros(n_bundles, data.block_rows[-1]),
        aligned_zeros(n_bundles, data.first_mean + 2 * data.n_numbers),
        aligned_zeros(n_bundles, n_features),
        aligned_zeros(n_bundles, n_features),
        aligned_zeros(n_bundles, chunk).reshape(-1),
        _single_zeros(n_bundles, chunk).reshape(-1),
        np.zeros(chunk),
        np.zeros(chunk),
        np.zeros(chunk),
    )


@step
def clear(array: Floats) -> None:
    for at in range(0, array.size, LANES):
        store(array, at, spread(0.0))
