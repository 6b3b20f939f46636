"""The EM kernel for p(c, q) = p(c) ∏ p(q_j | c), equation 1 of the discrepancy paper.

Classes are handled in bundles of `LANES`; the last bundle is padded with classes of size zero.
Inside `climb`, parameters and work arrays are bundles x rows x lanes. `_packing` describes the
data and the parameters' rows.
"""

import math
from typing import NamedTuple

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.compile import allocating_step, announced, kernel, step
from fairdisc_plugins.latent._lanes import (
    LANES,
    lane_max,
    lane_sum,
    larger,
    load,
    root,
    spread,
    store,
)
from fairdisc_plugins.latent._packing import Packed
from fairdisc_plugins.latent._vector_math import exp_in_place, log_in_place

_LEAST_PROBABILITY = 1e-15
_UNROLL = 4
"""Cells in flight at once, which hides the latency of each one's chain of operations."""
_UNDERFLOW = 1e-250
_LOG_ZERO = -1e30
_CHUNK = 256
"""Cells taken at a time, few enough to stay in the first-level cache."""
_MANY_BLOCKS, _BAND, _WIDE_CHUNK = 16, 6, 2048
"""The tables of many blocks outgrow the caches. Then it is a band of blocks that stays there,
while a longer chunk passes by."""
_STANDSTILL = 1e-4
"""A step that gains under this share of the tolerance needs no second look."""


class _Room(NamedTuple):
    """The work arrays of one climb."""

    n_classes: int
    chunk: int
    band: int
    table: Floats
    tallies: Floats
    terms: Floats
    slopes: Floats
    sums: Floats
    joint: Floats
    evidence: Floats
    peaks: Floats
    scales: Floats


@allocating_step
def _aligned_zeros(n_bundles: int, n_rows: int) -> Floats:
    """A work array that starts on a cache line, so that no bundle straddles two."""
    size = n_bundles * n_rows * LANES
    room = np.zeros(size + LANES)
    skip = -np.int64(room.ctypes.data) % (LANES * room.itemsize) // room.itemsize
    return room[skip : skip + size].reshape((n_bundles, n_rows, LANES))


@allocating_step
def _make_room(data: Packed, n_classes: int) -> _Room:
    n_bundles, (n_blocks, n_cells) = (n_classes + LANES - 1) // LANES, data.joint_levels.shape
    chunk, band = (_WIDE_CHUNK, _BAND) if n_blocks > _MANY_BLOCKS else (_CHUNK, n_blocks)
    chunk, n_features = min(chunk, n_cells), data.features.shape[1]
    return _Room(
        n_classes,
        chunk,
        band,
        _aligned_zeros(n_bundles, data.block_rows[-1]),
        _aligned_zeros(n_bundles, data.block_rows[-1]),
        _aligned_zeros(n_bundles, data.first_mean + 2 * data.n_numbers),
        _aligned_zeros(n_bundles, n_features),
        _aligned_zeros(n_bundles, n_features),
        _aligned_zeros(n_bundles, chunk).reshape(-1),
        np.zeros(chunk),
        np.zeros(chunk),
        np.zeros(chunk),
    )


@step
def _log_terms(data: Packed, theta: Floats, room: _Room) -> None:
    """Take the parameters' logs, and expand the normal densities into polynomials."""
    first_mean, n_numbers, terms, slopes = data.first_mean, data.n_numbers, room.terms, room.slopes
    for at in range(0, theta.size, LANES):
        store(terms, at, larger(load(theta, at), spread(_LEAST_PROBABILITY)))
    log_in_place(terms.reshape(-1))
    for k in range(len(terms) * LANES):
        bundle, lane = k // LANES, k % LANES
        if k >= room.n_classes:
            terms[bundle, 0, lane] = _LOG_ZERO
            continue
        for g in range(n_numbers):
            mean = theta[bundle, first_mean + g, lane]
            variance = theta[bundle, first_mean + n_numbers + g, lane]
            constant = -0.5 * (mean * mean / variance + math.log(2 * math.pi * variance))
            terms[bundle, 0, lane] += constant
            slopes[bundle, g, lane] = mean / variance
            slopes[bundle, n_numbers + g, lane] = -0.5 / variance
            if data.has_gaps:
                slopes[bundle, 2 * n_numbers + g, lane] = -constant


@step
def _expand_blocks(data: Packed, terms: Floats, in_logs: bool, table: Floats) -> None:
    """Fill in the probability, or its log, of every joint level of every block."""
    neutral = spread(0.0 if in_logs else 1.0)
    for bundle in range(table.shape[0]):
        source = bundle * terms.shape[1] * LANES
        for block in range(len(data.block_rows) - 1):
            start, size = (bundle * table.shape[1] + data.block_rows[block]) * LANES, LANES
            store(table, start, load(terms, source) if block == 0 else neutral)
            for item in range(data.block_items[block], data.block_items[block + 1]):
                for slot in range(data.item_slots[item] - 1, -1, -1):
                    row = data.item_rows[item] + slot
                    answered = row < data.item_ends[item]
                    term = load(terms, source + row * LANES) if answered else neutral
                    for at in range(start, start + size, LANES):
                        known = load(table, at)
                        store(table, at + slot * size, known + term if in_logs else known * term)
                size *= data.item_slots[item]


@step
def _fold_blocks(data: Packed, tallies: Floats, totals: Floats) -> None:
    """Sum the weight on joint levels down to each item's levels; the reverse of expanding."""
    for bundle in range(tallies.shape[0]):
        target = bundle * totals.shape[1] * LANES
        for block in range(len(data.block_rows) - 1):
            start = (bundle * tallies.shape[1] + data.block_rows[block]) * LANES
            size = (data.block_rows[block + 1] - data.block_rows[block]) * LANES
            for item in range(data.block_items[block + 1] - 1, data.block_items[block] - 1, -1):
                size //= data.item_slots[item]
                for slot in range(data.item_slots[item]):
                    total = spread(0.0)
                    for at in range(start, start + size, LANES):
                        tally = load(tallies, at + slot * size)
                        total = total + tally
                        if slot > 0:
                            store(tallies, at, load(tallies, at) + tally)
                    row = data.item_rows[item] + slot
                    if row < data.item_ends[item]:
                        store(totals, target + row * LANES, total)
            store(totals, target, load(tallies, start))


@step
def _multiply_blocks(data: Packed, first: int, n: int, table: Floats, joint: Floats) -> None:
    """p(c, q) for a chunk of `n` cells, as plain products."""
    for bundle in range(table.shape[0]):
        start = bundle * table.shape[1]
        for i in range(0, n, _UNROLL):
            a = b = c = d = spread(1.0)
            for block in range(len(data.joint_levels)):
                p, q, r, s = _four_places(data.joint_levels, block, first + i, start)
                a, b = a * load(table, p), b * load(table, q)
                c, d = c * load(table, r), d * load(table, s)
            _store_four(joint, (bundle * n + i) * LANES, a, b, c, d)


@step
def _add_blocks(data: Packed, first: int, n: int, room: _Room) -> None:
    """log p(c, q) for a chunk of `n` cells."""
    levels, x, table, joint = data.joint_levels, data.features[first:], room.table, room.joint
    for bundle in range(table.shape[0]):
        start = bundle * table.shape[1]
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
                    p, q, r, s = _four_places(levels, block, first + i, start)
                    a, b = a + load(table, p), b + load(table, q)
                    c, d = c + load(table, r), d + load(table, s)
                _store_four(joint, (bundle * n + i) * LANES, a, b, c, d)


@step
def _four_places(levels: Ints, block: int, cell: int, start: int) -> tuple[int, int, int, int]:
    """Where the joint levels of four cells are in a bundle's table."""
    # Unsigned, as Numba would test a signed index for counting from the end.
    j, i, one = np.uint64(block), np.uint64(cell), np.uint64(1)
    return (
        (start + levels[j, i]) * LANES,
        (start + levels[j, i + one]) * LANES,
        (start + levels[j, i + one + one]) * LANES,
        (start + levels[j, i + one + one + one]) * LANES,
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
        peaks[i] = _LOG_ZERO
    for start in range(0, len(joint), n * LANES):
        for i in range(n):
            peaks[i] = max(peaks[i], lane_max(load(joint, start + i * LANES)))
    for start in range(0, len(joint), n * LANES):
        for i in range(n):
            store(joint, start + i * LANES, load(joint, start + i * LANES) + spread(-peaks[i]))
    exp_in_place(joint)


@step
def _tally(data: Packed, first: int, n: int, room: _Room) -> None:
    """Add each cell's weight, split over the classes, to its joint levels and its moments."""
    levels, x, tallies, sums = data.joint_levels, data.features[first:], room.tallies, room.sums
    joint, scales = room.joint, room.scales
    for bundle in range(tallies.shape[0]):
        start = bundle * tallies.shape[1]
        for band in range(0, len(levels), room.band):
            for i in range(0, n, _UNROLL):
                a, b, c, d = _load_four(joint, (bundle * n + i) * LANES)
                a, b = a * spread(scales[i]), b * spread(scales[i + 1])
                c, d = c * spread(scales[i + 2]), d * spread(scales[i + 3])
                for block in range(band, min(band + room.band, len(levels))):
                    p, q, r, s = _four_places(levels, block, first + i, start)
                    store(tallies, p, load(tallies, p) + a)
                    store(tallies, q, load(tallies, q) + b)
                    store(tallies, r, load(tallies, r) + c)
                    store(tallies, s, load(tallies, s) + d)
                for f in range(x.shape[1] if band == 0 else 0):
                    at = (bundle * x.shape[1] + f) * LANES
                    total = load(sums, at) + a * spread(x[i, f]) + b * spread(x[i + 1, f])
                    store(sums, at, total + c * spread(x[i + 2, f]) + d * spread(x[i + 3, f]))


@step
def _expect(data: Packed, theta: Floats, in_logs: bool, room: _Room) -> float:
    """The E step. Returns the log-likelihood, or NaN if plain products underflowed."""
    if in_logs:
        _log_terms(data, theta, room)
    _expand_blocks(data, room.terms if in_logs else theta, in_logs, room.table)
    for totals in room.tallies, room.sums:
        for at in range(0, totals.size, LANES):
            store(totals, at, spread(0.0))

    log_likelihood, scales = spread(0.0), room.scales
    for first in range(0, len(data.weights), room.chunk):
        weights = data.weights[first : first + room.chunk]
        n = len(weights)
        joint, evidence = room.joint[: len(theta) * n * LANES], room.evidence[:n]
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
        _tally(data, first, n, room)
        log_in_place(evidence)
        for i in range(0, n, LANES):
            logs = load(evidence, i) + load(room.peaks, i) if in_logs else load(evidence, i)
            log_likelihood = log_likelihood + load(weights, i) * logs
    return lane_sum(log_likelihood)  # type: ignore[no-any-return]


@step
def _normalise(data: Packed, theta: Floats, n_classes: int) -> None:
    """Make the sizes and each item's probabilities sum to one, and keep all off zero."""
    total, least, trace = 0.0, spread(_LEAST_PROBABILITY), spread(1e-100)
    for k in range(n_classes):
        total += theta[k // LANES, 0, k % LANES]
    for k in range(len(theta) * LANES):
        share = max(theta[k // LANES, 0, k % LANES] / total, _LEAST_PROBABILITY)
        theta[k // LANES, 0, k % LANES] = share if k < n_classes else 0.0
    for start in range(0, theta.size, theta.shape[1] * LANES):
        for item in range(len(data.item_slots)):
            first, end = start + data.item_rows[item] * LANES, start + data.item_ends[item] * LANES
            answered = spread(0.0)
            for at in range(first, end, LANES):
                answered = answered + (load(theta, at) + trace)
            for at in range(first, end, LANES):
                store(theta, at, larger((load(theta, at) + trace) / answered, least))
        for g in range(data.n_numbers):
            at = start + (data.first_mean + data.n_numbers + g) * LANES
            store(theta, at, larger(load(theta, at), spread(data.least_variances[g])))


@step
def _em_step(data: Packed, theta: Floats, improved: Floats, room: _Room) -> float:
    """One E and M step from `theta` into `improved`. Returns the log-likelihood of `theta`."""
    first_mean, n_numbers, sums = data.first_mean, data.n_numbers, room.sums
    # Products need no exp, and as no factor exceeds one they are exact unless p(q) underflows.
    for in_logs in (n_numbers > 0 or len(data.joint_levels) > _MANY_BLOCKS, True):
        log_likelihood = _expect(data, theta, in_logs, room)
        if not math.isnan(log_likelihood):
            break

    _fold_blocks(data, room.tallies, improved)
    for k in range(room.n_classes):
        bundle, lane = k // LANES, k % LANES
        size = improved[bundle, 0, lane]
        for g in range(n_numbers):
            absent = sums[bundle, 2 * n_numbers + g, lane] if data.has_gaps else 0.0
            present = max(size - absent, 1e-10 * size + 1e-100)
            mean = sums[bundle, g, lane] / present
            improved[bundle, first_mean + g, lane] = mean
            mean_square = sums[bundle, n_numbers + g, lane] / present
            improved[bundle, first_mean + n_numbers + g, lane] = mean_square - mean * mean
    _normalise(data, improved, room.n_classes)
    return log_likelihood


@step
def _extrapolate(data: Packed, start: Floats, first: Floats, second: Floats, reach: float) -> float:
    """SQUAREM (Varadhan and Roland): overwrite `start` with θ + 2ar + a²v, and return a.

    r and v are the first and second differences along two EM steps, and a = |r| / |v|. All but
    the means move as square roots, which keeps them positive. `first` is overwritten too.
    """
    r_squares = v_squares = spread(0.0)
    for at in range(0, start.size, LANES):
        a, b, c = load(start, at), load(first, at), load(second, at)
        if not _is_mean(data, start, at):
            a, b, c = root(a), root(b), root(c)
        store(start, at, a)
        store(first, at, b - a)
        v = c - b - (b - a)
        r_squares, v_squares = r_squares + (b - a) * (b - a), v_squares + v * v
    length = min(max(math.sqrt(lane_sum(r_squares) / (lane_sum(v_squares) + 1e-300)), 1.0), reach)
    for at in range(0, start.size, LANES):
        a, r, c = load(start, at), load(first, at), load(second, at)
        is_mean = _is_mean(data, start, at)
        v = (c if is_mean else root(c)) - a - r - r
        moved = a + spread(2 * length) * r + spread(length * length) * v
        store(start, at, moved if is_mean else moved * moved)
    return length


@step
def _is_mean(data: Packed, theta: Floats, at: int) -> bool:
    n_numbers = data.n_numbers
    return n_numbers > 0 and 0 <= at // LANES % theta.shape[1] - data.first_mean < n_numbers


@allocating_step
def _bundled(data: Packed, start: Floats) -> Floats:
    """The padding is what an M step makes of a class with no weight, so that it never moves."""
    n_rows, n_classes = start.shape
    theta = _aligned_zeros((n_classes + LANES - 1) // LANES, n_rows)
    theta[0, 0, 0] = 1.0
    _normalise(data, theta, n_classes)
    for row in range(n_rows):
        for k in range(n_classes):
            theta[k // LANES, row, k % LANES] = start[row, k]
    return theta


@announced
@kernel
def climb(
    data: Packed, start: Floats, n_cycles: int, least_gain: float
) -> tuple[Floats, float, bool]:
    """Run up to `n_cycles` accelerated cycles of three EM steps each.

    Returns the parameters, a log-likelihood that they reach or exceed, and whether two cycles
    in a row gained less than `least_gain`, or one next to nothing. No cycle lowers the
    log-likelihood. With no cycles, it is the log-likelihood of `start`.
    """
    room, theta = _make_room(data, start.shape[1]), _bundled(data, start)
    shape = theta.shape[:2]
    first, second, third = _aligned_zeros(*shape), _aligned_zeros(*shape), _aligned_zeros(*shape)
    reach, reached, n_flat = 4.0, -math.inf, 0
    if n_cycles == 0:
        reached = _em_step(data, theta, first, room)
    for _ in range(n_cycles):
        before = _em_step(data, theta, first, room)
        reached = _em_step(data, first, second, room)
        if reached - before < _STANDSTILL * least_gain:
            theta, n_flat = second, 2
            break
        length = _extrapolate(data, theta, first, second, reach)
        _normalise(data, theta, room.n_classes)
        leap = _em_step(data, theta, third, room)
        if leap >= reached:
            theta, third, reached = third, theta, leap
            reach = 4 * reach if length == reach else reach
        else:
            theta, second = second, theta
            reach = max(length / 4, 1.0)
        n_flat = n_flat + 1 if reached - before <= least_gain else 0
        if n_flat == 2:
            break
    end = np.empty(start.shape)
    for row in range(len(end)):
        for k in range(room.n_classes):
            end[row, k] = theta[k // LANES, row, k % LANES]
    return end, reached, n_flat == 2
