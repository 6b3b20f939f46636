"""The EM kernel for p(c, q) = p(c) ∏ p(q_j | c), equation 1 of the discrepancy paper.

Classes are handled in bundles of `LANES`; the last bundle is padded with classes of size zero.
Inside `climb`, parameters and work arrays are bundles x rows x lanes. `_packing` describes the
data and the parameters' rows.
"""

import math

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.compile import announced, kernel, step
from fairdisc_plugins.latent._lanes import LANES, lane_sum, larger, load, root, spread, store
from fairdisc_plugins.latent._packing import Packed
from fairdisc_plugins.latent._room import MANY_BLOCKS, Room, aligned_zeros, clear, make_room
from fairdisc_plugins.latent._sweep import LOG_ZERO, sweep
from fairdisc_plugins.latent._vector_math import log_in_place

_LEAST_PROBABILITY = 1e-15
_STANDSTILL = 1e-4
"""A step that gains under this share of the tolerance needs no second look."""


@step
def _log_terms(data: Packed, theta: Floats, room: Room) -> None:
    """Take the parameters' logs, and expand the normal densities into polynomials."""
    first_mean, n_numbers, terms, slopes = data.first_mean, data.n_numbers, room.terms, room.slopes
    for at in range(0, theta.size, LANES):
        store(terms, at, larger(load(theta, at), spread(_LEAST_PROBABILITY)))
    log_in_place(terms.reshape(-1))
    for k in range(len(terms) * LANES):
        bundle, lane = k // LANES, k % LANES
        if k >= room.n_classes:
            terms[bundle, 0, lane] = LOG_ZERO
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
def _expect(data: Packed, theta: Floats, in_logs: bool, room: Room) -> float:
    """The E step. Returns the log-likelihood, or NaN if plain products underflowed."""
    if in_logs:
        _log_terms(data, theta, room)
    _expand_blocks(data, room.terms if in_logs else theta, in_logs, room.table)
    return sweep(data, in_logs, room)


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
def _em_step(data: Packed, theta: Floats, improved: Floats, room: Room) -> float:
    """One E and M step from `theta` into `improved`. Returns the log-likelihood of `theta`."""
    first_mean, n_numbers, sums = data.first_mean, data.n_numbers, room.sums
    # Products need no exp, and as no factor exceeds one they are exact unless p(q) underflows.
    for in_logs in (n_numbers > 0 or len(data.joint_levels) > MANY_BLOCKS, True):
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


@step
def _bundle(data: Packed, start: Floats, theta: Floats) -> None:
    """The padding is what an M step makes of a class with no weight, so that it never moves."""
    clear(theta)
    theta[0, 0, 0] = 1.0
    _normalise(data, theta, start.shape[1])
    for row in range(len(start)):
        for k in range(start.shape[1]):
            theta[k // LANES, row, k % LANES] = start[row, k]


@announced
@kernel
def climb(
    data: Packed, starts: Floats, n_cycles: int, least_gain: float, is_rough: bool
) -> tuple[Floats, Floats, Flags]:
    """From each start, run up to `n_cycles` accelerated cycles of three EM steps each.

    Returns the parameters, a log-likelihood that they reach or exceed, and whether two cycles
    in a row gained less than `least_gain`, or one next to nothing. No cycle lowers the
    log-likelihood. With no cycles, it is the log-likelihood of the start. A rough climb sums
    its M steps in single precision; its log-likelihoods are exact all the same.
    """
    n_starts, n_rows, n_classes = starts.shape
    room, ends = make_room(data, n_classes, is_rough), np.empty(starts.shape)
    log_likelihoods, have_converged = np.zeros(n_starts), np.empty(n_starts, np.bool_)
    shape = len(room.table), n_rows
    theta, first = aligned_zeros(*shape), aligned_zeros(*shape)
    second, third = aligned_zeros(*shape), aligned_zeros(*shape)
    for place in range(n_starts):
        _bundle(data, starts[place], theta)
        reach, reached, n_flat = 4.0, -math.inf, 0
        if n_cycles == 0:
            reached = _em_step(data, theta, first, room)
        for _ in range(n_cycles):
            before = _em_step(data, theta, first, room)
            reached = _em_step(data, first, second, room)
            if reached - before < _STANDSTILL * least_gain:
                theta, second, n_flat = second, theta, 2
                break
            length = _extrapolate(data, theta, first, second, reach)
            _normalise(data, theta, n_classes)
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
        log_likelihoods[place], have_converged[place] = reached, n_flat == 2
        for row in range(n_rows):
            for k in range(n_classes):
                ends[place, row, k] = theta[k // LANES, row, k % LANES]
    return ends, log_likelihoods, have_converged
