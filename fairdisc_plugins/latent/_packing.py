"""Lay cells out for the EM kernel.

Parameters are one array with a column for each class. Its rows are the class sizes, then each
item's level probabilities, then the numbers' means, then their variances.

Items are fused into blocks whose joint level is one code, so that a cell costs a few table
look-ups and not one for each item.
"""

from typing import NamedTuple

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, shares_of
from fairdisc_plugins.latent._lanes import LANES

_CODES_IN_A_LINE = 16
_LARGEST_BLOCK = 256
_LEAST_VARIANCE = 1e-6
_MANY_TIES = 0.05


class Sample(NamedTuple):
    """Weighted distinct rows. An item's code is a level or, one past the last, no answer."""

    codes: Ints
    n_levels: Ints
    numbers: Floats
    """Standardised; NaN is no answer."""
    weights: Floats

    def rows(self, index: Ints, weights: Floats) -> Sample:
        return Sample(self.codes[index], self.n_levels, self.numbers[index], weights)


class Packed(NamedTuple):
    joint_levels: Ints
    """Blocks x cells: where each one's row starts in a bundle's look-up table."""
    features: Floats
    """Cells x (x, x², and if any is missing, whether it is)."""
    weights: Floats
    item_rows: Ints
    """Where each item starts in the parameters. Items are listed block by block."""
    item_ends: Ints
    item_slots: Ints
    """An item's levels, and one more if some cell gives no answer."""
    block_items: Ints
    """Each block's first item, and last, the number of items."""
    block_rows: Ints
    """Where each block starts in the look-up table, and last, its length."""
    first_mean: int
    n_numbers: int
    has_gaps: bool
    least_variances: Floats


def item_bounds(n_levels: Ints) -> Ints:
    """Where each item starts in the parameters, and last, where the means start."""
    return np.cumsum(np.concatenate([[1], n_levels])).astype(np.intp)


def least_variances(sample: Sample) -> Floats:
    """A floor for each number's variance, as a class on one value would have infinite density.

    Rows that tie on one value, as at zero, would draw such a class. So where a share p of the
    weight ties, no deviation may be under p times the column's own. A class of those rows is then
    no denser than one normal curve over the whole column is at its peak. Where many rows tie, the
    tied value's probability (its density, times the step to the next value) cannot pass one either.
    """
    floors = np.full(sample.numbers.shape[1], _LEAST_VARIANCE)
    for j, column in enumerate(sample.numbers.T):
        present = ~np.isnan(column)
        values, index = np.unique(column[present], return_inverse=True)
        if len(values) < 2:
            continue
        shares = shares_of(np.bincount(index, sample.weights[present]) + 0.0)
        tied, distances = shares.max(), np.abs(values - values[shares.argmax()])
        others = np.argsort(distances)[1:]
        running = np.cumsum(shares[others])
        # A code such as 9999 inflates the deviation, and a floor from that would blur the rest.
        # So it is at most that of a normal curve which holds 95% of the other values.
        reach = distances[others[np.searchsorted(running, 0.95 * running[-1])]]
        deviation = min(1.0, reach / 1.96)
        step = distances[others[0]] if tied >= _MANY_TIES else 0.0
        floors[j] = max(floors[j], (tied * deviation) ** 2, step**2 / (2 * np.pi))
    return floors


def pack(sample: Sample, floors: Floats) -> Packed:
    n_cells = len(sample.weights)
    # The kernel takes whole vectors, and blocks an odd number of lines apart share a cache well.
    padding = (_CODES_IN_A_LINE - n_cells) % (2 * _CODES_IN_A_LINE)
    slots = (sample.n_levels + (sample.codes.max(axis=0) == sample.n_levels)).astype(np.intp)
    # A block's table is rebuilt on every pass, so it must stay small beside the data.
    blocks, sizes = _fuse(slots.tolist(), min(_LARGEST_BLOCK, max(16, n_cells // 8)))
    block_rows = np.cumsum([0, *sizes], dtype=np.intp)
    joint = np.empty((len(blocks), n_cells + padding), np.int32)
    for place, block in enumerate(blocks):
        level = np.zeros(n_cells, np.int32)
        for item in reversed(block):
            level *= int(slots[item])
            level += sample.codes[:, item]
        joint[place, :n_cells] = (level + int(block_rows[place])) * LANES
    # Padding repeats a real cell, with no weight, so it cannot underflow where no cell does.
    joint[:, n_cells:] = joint[:, :1]

    gaps = np.isnan(sample.numbers)
    values = np.where(gaps, 0.0, sample.numbers)
    features = np.hstack([values, values**2, *([gaps] if gaps.any() else [])])
    items = np.array([item for block in blocks for item in block], np.intp)
    bounds = item_bounds(sample.n_levels)
    return Packed(
        joint,
        np.ascontiguousarray(np.pad(features, [(0, padding), (0, 0)])),
        np.pad(sample.weights, (0, padding)),
        bounds[items],
        bounds[items + 1],
        slots[items],
        np.cumsum([0, *map(len, blocks)], dtype=np.intp),
        block_rows,
        int(bounds[-1]),
        sample.numbers.shape[1],
        bool(gaps.any()),
        floors,
    )


def _fuse(slots: list[int], largest: int) -> tuple[list[list[int]], list[int]]:
    """First fit, largest item first. There is always one block, to hold the class sizes."""
    blocks: list[list[int]] = [[]]
    sizes, first_open = [1], 0
    for item in sorted(range(len(slots)), key=slots.__getitem__, reverse=True):
        fits = (b for b in range(first_open, len(sizes)) if sizes[b] * slots[item] <= largest)
        place = next(fits, len(sizes)) if blocks[0] else 0
        if place == len(sizes):
            blocks.append([])
            sizes.append(1)
        blocks[place].append(item)
        sizes[place] *= slots[item]
        first_open += place == first_open and 2 * sizes[place] > largest
    return blocks, sizes
