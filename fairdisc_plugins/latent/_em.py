"""The EM kernel for p(c, q) = p(c) ∏ p(q_j | c), equation 1 of the discrepancy paper.

Classes are handled in bundles of `LANES`; the last bundle is padded with classes of size zero.
Work arrays are bundles x rows x lanes. `_packing` describes the data and the parameters.
"""

import math

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.compile import announced, kernel, step
from fairdisc_plugins.latent._lanes import LANES, lane_max, lane_sum, load, spread, store
from fairdisc_plugins.latent._packing import CHUNK, Packed
from fairdisc_plugins.latent._vector_math import exp_in_place, log_in_place

_LEAST_PROBABILITY = 1e-15
_UNROLL = 4
"""Cells in flight at once, which hides the latency of each one's chain of operations."""
_UNDERFLOW = 1e-250
_LOG_ZERO = -1e30


@step
def _aligned_zeros(n_bundles: int, n_rows: int) -> Floats:
    """A work array that starts on a cache line, so that no bundle straddles two."""
    size = n_bundles * n_rows * LANES
    room = np.zeros(size + LANES)
    skip = -np.int64(room.ctypes.data) % (LANES * room.itemsize) // room.itemsize
    return room[skip : skip + size].reshape((n_bundles, n_rows, LANES))


@step
def _class_terms(data: Packed, theta: Floats, in_logs: bool, terms: Floats, slopes: Floats) -> None:
    """Transpose the parameters into bundles, and expand the normal densities into polynomials."""
    first_mean, n_numbers = data.first_mean, data.n_numbers
    for k in range(terms.shape[0] * LANES):
        bundle, lane = k // LANES, k % LANES
        if k >= theta.shape[1]:
            for row in range(first_mean):
                terms[bundle, row, lane] = _LOG_ZERO if in_logs else 0.0
            continue
        for row in range(first_mean):
            terms[bundle, row, lane] = math.log(theta[row, k]) if in_logs else theta[row, k]
        for g in range(n_numbers):
            mean, variance = theta[first_mean + g, k], theta[first_mean + n_numbers + g, k]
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
def _multiply_blocks(levels: Ints, table: Floats, joint: Floats, evidence: Floats) -> None:
    """p(c, q) and p(q) for a chunk, as plain products."""
    for bundle in range(table.shape[0]):
        start = bundle * table.shape[1]
        for i in range(0, CHUNK, _UNROLL):
            a = b = c = d = spread(1.0)
            for block in range(levels.shape[1]):
                a = a * load(table, (start + levels[i, block]) * LANES)
                b = b * load(table, (start + levels[i + 1, block]) * LANES)
                c = c * load(table, (start + levels[i + 2, block]) * LANES)
                d = d * load(table, (start + levels[i + 3, block]) * LANES)
            _store_four(joint, (bundle * CHUNK + i) * LANES, a, b, c, d)
    _sum_classes(joint, evidence)


@step
def _add_blocks(levels: Ints, table: Floats, x: Floats, slopes: Floats, joint: Floats) -> None:
    """log p(c, q) for a chunk."""
    for bundle in range(table.shape[0]):
        start = bundle * table.shape[1]
        for i in range(0, CHUNK, _UNROLL):
            a = b = c = d = spread(0.0)
            for block in range(levels.shape[1]):
                a = a + load(table, (start + levels[i, block]) * LANES)
                b = b + load(table, (start + levels[i + 1, block]) * LANES)
                c = c + load(table, (start + levels[i + 2, block]) * LANES)
                d = d + load(table, (start + levels[i + 3, block]) * LANES)
            for f in range(x.shape[1]):
                slope = load(slopes, (bundle * x.shape[1] + f) * LANES)
                a = a + slope * spread(x[i, f])
                b = b + slope * spread(x[i + 1, f])
                c = c + slope * spread(x[i + 2, f])
                d = d + slope * spread(x[i + 3, f])
            _store_four(joint, (bundle * CHUNK + i) * LANES, a, b, c, d)


@step
def _store_four(array: Floats, start: int, a: float, b: float, c: float, d: float) -> None:
    store(array, start, a)
    store(array, start + LANES, b)
    store(array, start + 2 * LANES, c)
    store(array, start + 3 * LANES, d)


@step
def _sum_classes(joint: Floats, evidence: Floats) -> None:
    for i in range(CHUNK):
        evidence[i] = lane_sum(load(joint, i * LANES))
    for start in range(CHUNK * LANES, len(joint), CHUNK * LANES):
        for i in range(CHUNK):
            evidence[i] += lane_sum(load(joint, start + i * LANES))


@step
def _leave_logs(joint: Floats, peaks: Floats, evidence: Floats) -> None:
    """Exponentiate after taking out each cell's peak, so that nothing underflows."""
    for i in range(CHUNK):
        peaks[i] = _LOG_ZERO
    for start in range(0, len(joint), CHUNK * LANES):
        for i in range(CHUNK):
            peaks[i] = max(peaks[i], lane_max(load(joint, start + i * LANES)))
    for start in range(0, len(joint), CHUNK * LANES):
        for i in range(CHUNK):
            store(joint, start + i * LANES, load(joint, start + i * LANES) + spread(-peaks[i]))
    exp_in_place(joint)
    _sum_classes(joint, evidence)


@step
def _tally(
    levels: Ints, x: Floats, joint: Floats, scales: Floats, tallies: Floats, sums: Floats
) -> None:
    """Add each cell's weight, split over the classes, to its joint levels and its moments."""
    for bundle in range(tallies.shape[0]):
        start, cells = bundle * tallies.shape[1], bundle * CHUNK * LANES
        for i in range(0, CHUNK, _UNROLL):
            a = load(joint, cells + i * LANES) * spread(scales[i])
            b = load(joint, cells + (i + 1) * LANES) * spread(scales[i + 1])
            c = load(joint, cells + (i + 2) * LANES) * spread(scales[i + 2])
            d = load(joint, cells + (i + 3) * LANES) * spread(scales[i + 3])
            for block in range(levels.shape[1]):
                _add_at(tallies, (start + levels[i, block]) * LANES, a)
                _add_at(tallies, (start + levels[i + 1, block]) * LANES, b)
                _add_at(tallies, (start + levels[i + 2, block]) * LANES, c)
                _add_at(tallies, (start + levels[i + 3, block]) * LANES, d)
            for f in range(x.shape[1]):
                at = (bundle * x.shape[1] + f) * LANES
                total = load(sums, at) + a * spread(x[i, f]) + b * spread(x[i + 1, f])
                store(sums, at, total + c * spread(x[i + 2, f]) + d * spread(x[i + 3, f]))


@step
def _add_at(array: Floats, start: int, value: float) -> None:
    store(array, start, load(array, start) + value)


@step
def _expect(data: Packed, theta: Floats, in_logs: bool, totals: Floats, sums: Floats) -> float:
    """The E step. Returns the log-likelihood, or NaN if plain products underflowed."""
    n_bundles = totals.shape[0]
    table = _aligned_zeros(n_bundles, data.block_rows[-1])
    tallies = _aligned_zeros(n_bundles, data.block_rows[-1])
    slopes = _aligned_zeros(n_bundles, sums.shape[1])
    _class_terms(data, theta, in_logs, totals, slopes)
    _expand_blocks(data, totals, in_logs, table)
    sums.fill(0.0)

    joint = _aligned_zeros(n_bundles, CHUNK).reshape(-1)
    evidence, peaks, scales = np.zeros(CHUNK), np.zeros(CHUNK), np.zeros(CHUNK)
    log_likelihood = spread(0.0)
    for start in range(0, len(data.weights), CHUNK):
        levels, x = data.joint_levels[start : start + CHUNK], data.features[start : start + CHUNK]
        weights = data.weights[start : start + CHUNK]
        if in_logs:
            _add_blocks(levels, table, x, slopes, joint)
            _leave_logs(joint, peaks, evidence)
        else:
            _multiply_blocks(levels, table, joint, evidence)
        n_underflows = 0
        for i in range(CHUNK):
            n_underflows += evidence[i] < _UNDERFLOW
            scales[i] = weights[i] / evidence[i]
        if n_underflows:
            return math.nan
        _tally(levels, x, joint, scales, tallies, sums)
        log_in_place(evidence)
        for i in range(0, CHUNK, LANES):
            log_likelihood = log_likelihood + load(weights, i) * (
                load(evidence, i) + load(peaks, i)
            )
    _fold_blocks(data, tallies, totals)
    return lane_sum(log_likelihood)  # type: ignore[no-any-return]


@step
def _normalise(data: Packed, theta: Floats) -> None:
    """Make the sizes and each item's probabilities sum to one, and keep all off zero."""
    n_classes, total = theta.shape[1], 0.0
    for k in range(n_classes):
        total += theta[0, k]
    for k in range(n_classes):
        theta[0, k] = max(theta[0, k] / total, _LEAST_PROBABILITY)
        for item in range(len(data.item_slots)):
            first, end, answered = data.item_rows[item], data.item_ends[item], 0.0
            for row in range(first, end):
                theta[row, k] += 1e-100
                answered += theta[row, k]
            for row in range(first, end):
                theta[row, k] = max(theta[row, k] / answered, _LEAST_PROBABILITY)
        for g in range(data.n_numbers):
            row = data.first_mean + data.n_numbers + g
            theta[row, k] = max(theta[row, k], data.least_variances[g])


@step
def _em_step(data: Packed, theta: Floats, improved: Floats) -> float:
    """One E and M step from `theta` into `improved`. Returns the log-likelihood of `theta`."""
    first_mean, n_numbers = data.first_mean, data.n_numbers
    n_bundles = (theta.shape[1] + LANES - 1) // LANES
    totals = _aligned_zeros(n_bundles, first_mean)
    sums = _aligned_zeros(n_bundles, data.features.shape[1])
    # Products need no exp, and as no factor exceeds one they are exact unless p(q) underflows.
    for in_logs in (n_numbers > 0, True):
        log_likelihood = _expect(data, theta, in_logs, totals, sums)
        if not math.isnan(log_likelihood):
            break

    for k in range(theta.shape[1]):
        bundle, lane = k // LANES, k % LANES
        for row in range(first_mean):
            improved[row, k] = totals[bundle, row, lane]
        for g in range(n_numbers):
            absent = sums[bundle, 2 * n_numbers + g, lane] if data.has_gaps else 0.0
            present = max(improved[0, k] - absent, 1e-10 * improved[0, k] + 1e-100)
            mean = sums[bundle, g, lane] / present
            improved[first_mean + g, k] = mean
            mean_square = sums[bundle, n_numbers + g, lane] / present
            improved[first_mean + n_numbers + g, k] = mean_square - mean * mean
    _normalise(data, improved)
    return log_likelihood


@step
def _extrapolate(data: Packed, start: Floats, first: Floats, second: Floats, reach: float) -> float:
    """SQUAREM (Varadhan and Roland): overwrite `start` with θ + 2ar + a²v, and return a.

    r and v are the first and second differences along two EM steps, and a = |r| / |v|. All but
    the means move as square roots, which keeps them positive.
    """
    r, v = np.empty(start.shape), np.empty(start.shape)
    first_mean, r_norm, v_norm = data.first_mean, 0.0, 1e-300
    for row in range(len(start)):
        for k in range(start.shape[1]):
            a, b, c = start[row, k], first[row, k], second[row, k]
            if not first_mean <= row < first_mean + data.n_numbers:
                a, b, c = math.sqrt(a), math.sqrt(b), math.sqrt(c)
            start[row, k], r[row, k], v[row, k] = a, b - a, c - 2 * b + a
            r_norm += r[row, k] ** 2
            v_norm += v[row, k] ** 2
    length = min(max(math.sqrt(r_norm / v_norm), 1.0), reach)
    for row in range(len(start)):
        for k in range(start.shape[1]):
            moved = start[row, k] + 2 * length * r[row, k] + length * length * v[row, k]
            is_mean = first_mean <= row < first_mean + data.n_numbers
            start[row, k] = moved if is_mean else moved * moved
    _normalise(data, start)
    return length


@announced
@kernel
def climb(
    data: Packed, start: Floats, n_cycles: int, least_gain: float
) -> tuple[Floats, float, bool]:
    """Run up to `n_cycles` accelerated cycles of three EM steps each.

    Returns the parameters, a log-likelihood that they reach or exceed, and whether two cycles
    in a row gained less than `least_gain`. No cycle lowers the log-likelihood. With no cycles, it
    is the log-likelihood of `start`.
    """
    theta = start.copy()
    first, second, third = start.copy(), start.copy(), start.copy()
    reach, reached, n_flat = 4.0, -math.inf, 0
    if n_cycles == 0:
        reached = _em_step(data, theta, first)
    for _ in range(n_cycles):
        before = _em_step(data, theta, first)
        reached = _em_step(data, first, second)
        length = _extrapolate(data, theta, first, second, reach)
        leap = _em_step(data, theta, third)
        if leap >= reached:
            theta, third, reached = third, theta, leap
            reach = 4 * reach if length == reach else reach
        else:
            theta, second = second, theta
            reach = max(length / 4, 1.0)
        n_flat = n_flat + 1 if reached - before <= least_gain else 0
        if n_flat == 2:
            break
    return theta, reached, n_flat == 2
