"""Put cells, items and levels in an order that depends on the counts alone.

Random starts then meet the same arrays however the rows and columns are ordered and whatever the
labels are called, so the fit is the same.
"""

from dataclasses import dataclass

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Hashes, Ints, hash_numbers, scramble
from fairdisc_plugins._utils.compile import kernel
from fairdisc_plugins.latent._packing import Sample

_ROUNDS = 3


@dataclass(frozen=True)
class Arrangement:
    sample: Sample
    cells: Ints
    """For each cell, its place in the input; likewise the items and the numbers."""
    items: Ints
    numbers: Ints
    level_ranks: list[Ints]
    """For each input item, the new code of each of its codes."""
    hashes: Hashes
    """One for each cell, ascending."""


def arrange(sample: Sample) -> Arrangement:
    """Colour refinement: cells and levels hash each other until unlike ones differ.

    What still ties is symmetric in the data, and keeps its input order.
    """
    codes = np.ascontiguousarray(sample.codes.T, np.int32)
    starts = np.cumsum(np.concatenate([[0], sample.n_levels + 1])).astype(np.intp)
    number_colours = hash_numbers(sample.numbers)
    weight_colours = hash_numbers(sample.weights / sample.weights.sum())
    cell_colours = scramble(weight_colours + number_colours.sum(axis=1))
    is_gap = np.zeros(starts[-1], np.uint64)
    is_gap[starts[1:] - 1] = 1
    level_colours = is_gap
    for _ in range(_ROUNDS):
        level_colours = scramble(level_colours + _sum_by_level(codes, starts, cell_colours))
        item_colours = np.add.reduceat(level_colours, starts[:-1])
        level_colours = scramble(level_colours + np.repeat(item_colours, sample.n_levels + 1))
        cell_colours = scramble(cell_colours + _sum_by_cell(codes, starts, level_colours))

    items = np.argsort(item_colours, kind="stable")
    numbers = np.argsort(
        scramble(number_colours + cell_colours[:, None]).sum(axis=0), kind="stable"
    )
    level_ranks = [
        np.append(np.argsort(np.argsort(level_colours[start : start + n], kind="stable")), n)
        for start, n in zip(starts[:-1], sample.n_levels, strict=True)
    ]
    # Symmetric cells share a colour, so their order comes from their new codes.
    item_ranks = np.repeat(np.argsort(items), sample.n_levels + 1)
    slots = (item_ranks << 32) + np.concatenate([np.zeros(0, np.intp), *level_ranks])
    placed = scramble(np.add(number_colours[:, numbers], np.arange(len(numbers), dtype=np.uint64)))
    content = _sum_by_cell(codes, starts, scramble(slots.astype(np.uint64))) + placed.sum(axis=1)
    hashes = scramble(content)
    cells = np.argsort(hashes)
    recoded = np.empty(codes.shape, sample.codes.dtype)
    for place, item in enumerate(items):
        recoded[place] = level_ranks[item].astype(recoded.dtype).take(codes[item]).take(cells)
    arranged = Sample(
        recoded.T, sample.n_levels[items], sample.numbers[cells][:, numbers], sample.weights[cells]
    )
    return Arrangement(arranged, cells, items, numbers, level_ranks, hashes[cells])


def uniforms(hashes: Hashes, seed: int) -> Floats:
    """A number in (0, 1] for each cell, fixed by its content and the seed."""
    salted = scramble(hashes + scramble(np.array([seed], np.uint64)))
    return np.asarray(((salted >> np.uint64(11)) + 1.0) / 2.0**53)


def thin(sample: Sample, draws: Floats, size: int) -> tuple[Ints, Sample]:
    """Priority sampling (Duffield, Lund and Thorup): `size` cells with unbiased weights."""
    priorities = sample.weights / draws
    bar = np.partition(priorities, -size - 1)[-size - 1]
    kept = np.flatnonzero(priorities > bar)
    weights = np.maximum(sample.weights[kept], bar)
    return kept, sample.rows(kept, weights * (sample.weights.sum() / weights.sum()))


@kernel
def _sum_by_level(codes: Ints, starts: Ints, colours: Hashes) -> Hashes:
    sums = np.zeros(starts[-1], np.uint64)
    # A few items at a time, as each addition to one level must wait for the last.
    for first in range(0, codes.shape[0], 8):
        for cell in range(codes.shape[1]):
            for item in range(first, min(first + 8, codes.shape[0])):
                sums[starts[item] + codes[item, cell]] += colours[cell]
    return sums


@kernel
def _sum_by_cell(codes: Ints, starts: Ints, colours: Hashes) -> Hashes:
    sums = np.zeros(codes.shape[1], np.uint64)
    for item in range(codes.shape[0]):
        for cell in range(codes.shape[1]):
            sums[cell] += colours[starts[item] + codes[item, cell]]
    return sums
