"""One pass over the cells: each one's chance under each class, and its weight shared among them.

Nearly all of a fit's time is spent here.
"""

import math

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.compile import step
from fairdisc_plugins.latent._lanes import LANES, lane_max, lane_sum, load, or_zero, spread, store
from fairdisc_plugins.latent._packing import Packed
from fairdisc_plugins.latent._room import Room, clear
from fairdisc_plugins.latent._vector_math import exp_in_place, log_in_place

LOG_ZERO = -1e30
_UNDERFLOW, _SINGLE_UNDERFLOW = 1e-250, 1e-35
_UNROLL = 4
"""Cells in flight at once, which hides the latency of each one's chain of operations."""


@step
def sweep(data: Packed, in_logs: bool, room: Room) -> float:
    """From the room's table and slopes, fill in its tallies and sums.

    Returns the log-likelihood, or NaN if plain products underflowed.
    """
    clear(room.sums)
    if room.is_rough:
        clear(room.rough_tallies)
    else:
        clear(room.tallies)

    log_likelihood, scales = spread(0.0), room.scales
    for first in range(0, len(data.weights), room.chunk):
        weights = data.weights[first : first + room.chunk]
        n = len(weights)
        joint, evidence = room.joint[: len(room.table) * n * LANES], room.evidence[:n]
        if in_logs:
            _add_blocks(data, first, n, room)
            _leave_logs(joint, room.peaks[:n])
        else:
            _multiply_blocks(data, first, n, room.table, joint)
        _sum_classes(joint, evidence)
        n_underflows = 0
        for i in range(n):
            n_underflows += evidence[i] < _UNDERFLOW
            scales[i] = weights[i] / evidence[i]
        if n_underflows:
            return math.nan
        if room.is_rough:
            _share(joint, scales[:n], _SINGLE_UNDERFLOW, room.rough_joint)
            _tally(data.joint_levels, first, n, room.band, room.rough_joint, room.rough_tallies)
        else:
            _share(joint, scales[:n], 0.0, joint)
            _tally(data.joint_levels, first, n, room.band, joint, room.tallies)
            _sum_moments(data.features[first:], n, joint, room.sums)
        log_in_place(evidence)
        for i in range(0, n, LANES):
            logs = load(evidence, i) + load(room.peaks, i) if in_logs else load(evidence, i)
            log_likelihood = log_likelihood + load(weights, i) * logs

    for at in range(0, room.tallies.size if room.is_rough else 0, LANES):
        store(room.tallies, at, load(room.rough_tallies, at))
    return lane_sum(log_likelihood)  # type: ignore[no-any-return]


@step
def _multiply_blocks(data: Packed, first: int, n: int, tables: Floats, joint: Floats) -> None:
    """p(c, q) for a chunk of `n` cells, as plain products."""
    for bundle, table in enumerate(tables):
        for i in range(0, n, _UNROLL):
            a = b = c = d = spread(1.0)
            for block in range(len(data.joint_levels)):
                p, q, r, s = _four_places(data.joint_levels, block, first + i)
                a, b = a * load(table, p), b * load(table, q)
                c, d = c * load(table, r), d * load(table, s)
            _store_four(joint, (bundle * n + i) * LANES, a, b, c, d)


@step
def _add_blocks(data: Packed, first: int, n: int, room: Room) -> None:
    """log p(c, q) for a chunk of `n` cells."""
    levels, x, joint = data.joint_levels, data.features[first:], room.joint
    for bundle, table in enumerate(room.table):
        for i in range(0, n, _UNROLL):
            a = b = c = d = spread(0.0)
            for f in range(x.shape[1]):
                slope = load(room.slopes, (bundle * x.shape[1] + f) * LANES)
                a, b = a + slope * spread(x[i, f]), b + slope * spread(x[i + 1, f])
                c, d = c + slope * spread(x[i + 2, f]), d + slope * spread(x[i + 3, f])
            _store_four(joint, (bundle * n + i) * LANES, a, b, c, d)
        for band in range(0, len(levels), room.band):
            for i in range(0, n, _UNROLL):
                a, b, c, d = _load_four(joint, (bundle * n + i) * LANES)
                for block in range(band, min(band + room.band, len(levels))):
                    p, q, r, s = _four_places(levels, block, first + i)
                    a, b = a + load(table, p), b + load(table, q)
                    c, d = c + load(table, r), d + load(table, s)
                _store_four(joint, (bundle * n + i) * LANES, a, b, c, d)


@step
def _sum_classes(joint: Floats, evidence: Floats) -> None:
    n = len(evidence)
    for i in range(n):
        total = load(joint, i * LANES)
        for start in range(n * LANES, len(joint), n * LANES):
            total = total + load(joint, start + i * LANES)
        evidence[i] = lane_sum(total)


@step
def _leave_logs(joint: Floats, peaks: Floats) -> None:
    """Exponentiate after taking out each cell's peak, so that nothing underflows."""
    n = len(peaks)
    for i in range(n):
        peaks[i] = LOG_ZERO
    for start in range(0, len(joint), n * LANES):
        for i in range(n):
            peaks[i] = max(peaks[i], lane_max(load(joint, start + i * LANES)))
    for start in range(0, len(joint), n * LANES):
        for i in range(n):
            store(joint, start + i * LANES, load(joint, start + i * LANES) + spread(-peaks[i]))
    exp_in_place(joint)


@step
def _share(joint: Floats, scales: Floats, least: float, shares: Floats) -> None:
    """Split each cell's weight over the classes. Shares under `least` become zero, as processors
    are slow on numbers that have all but underflowed."""
    for start in range(0, len(joint), len(scales) * LANES):
        for i in range(len(scales)):
            at = start + i * LANES
            store(shares, at, or_zero(load(joint, at) * spread(scales[i]), spread(least)))


@step
def _tally(levels: Ints, first: int, n: int, band: int, shares: Floats, tallies: Floats) -> None:
    """Add each cell's shares to its joint level in every block."""
    for bundle, tally in enumerate(tallies):
        for start in range(0, len(levels), band):
            for i in range(0, n, _UNROLL):
                a, b, c, d = _load_four(shares, (bundle * n + i) * LANES)
                for block in range(start, min(start + band, len(levels))):
                    p, q, r, s = _four_places(levels, block, first + i)
                    store(tally, p, load(tally, p) + a)
                    store(tally, q, load(tally, q) + b)
                    store(tally, r, load(tally, r) + c)
                    store(tally, s, load(tally, s) + d)


@step
def _sum_moments(x: Floats, n: int, shares: Floats, sums: Floats) -> None:
    for bundle in range(len(sums) if x.shape[1] else 0):
        for i in range(0, n, _UNROLL):
            a, b, c, d = _load_four(shares, (bundle * n + i) * LANES)
            for f in range(x.shape[1]):
                at = (bundle * x.shape[1] + f) * LANES
                total = load(sums, at) + a * spread(x[i, f]) + b * spread(x[i + 1, f])
                store(sums, at, total + c * spread(x[i + 2, f]) + d * spread(x[i + 3, f]))


@step
def _four_places(levels: Ints, block: int, cell: int) -> tuple[int, int, int, int]:
    """Where the joint levels of four cells are in a bundle's table."""
    # Unsigned, as Numba would test a signed index for counting from the end.
    j, i, one = np.uint64(block), np.uint64(cell), np.uint64(1)
    return (
        levels[j, i],
        levels[j, i + one],
        levels[j, i + one + one],
        levels[j, i + one + one + one],
    )


@step
def _load_four(array: Floats, start: int) -> tuple[float, float, float, float]:
    a, b = load(array, start), load(array, start + LANES)
    return a, b, load(array, start + 2 * LANES), load(array, start + 3 * LANES)


@step
def _store_four(array: Floats, start: int, a: float, b: float, c: float, d: float) -> None:
    store(array, start, a)
    store(array, start + LANES, b)
    store(array, start + 2 * LANES, c)
    store(array, start + 3 * LANES, d)
