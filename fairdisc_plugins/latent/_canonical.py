"""Put cells, items and levels in an order that depends on the counts alone.

Random starts then meet the same arrays however the rows and columns are ordered and whatever the
labels are called, so the fit is the same.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Hashes, Ints, hash_numbers, scramble
from fairdisc_plugins._utils.compile import kernel
from fairdisc_plugins.latent._packing import Sample

_ROUNDS, _TURNS = 3, 8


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
    starts = np.cumsum(np.concatenate([[0], sample.n_levels + 1])).astype(np.intp)
    # Unsigned, as Numba would test a signed index for counting from the end.
    slots = sample.codes.T.astype(np.uint32, order="C")
    slots += starts[:-1, None].astype(np.uint32)
    number_colours = hash_numbers(sample.numbers)
    weight_colours = hash_numbers(sample.weights / sample.weights.sum())
    cell_colours = scramble(weight_colours + number_colours.sum(axis=1))
    is_gap = np.zeros(starts[-1], np.uint64)
    is_gap[starts[1:] - 1] = 1
    level_colours = is_gap
    for _ in range(_ROUNDS):
        sums = _sum_by_level(slots, starts[-1], cell_colours)
        level_colours = scramble(level_colours + sums.sum(axis=1))
        item_colours = np.add.reduceat(level_colours, starts[:-1])
        level_colours = scramble(level_colours + np.repeat(item_colours, sample.n_levels + 1))
        cell_colours = scramble(cell_colours + _sum_by_cell(slots, level_colours))

    items = np.argsort(item_colours, kind="stable")
    numbers = np.argsort(
        scramble(number_colours + cell_colours[:, None]).sum(axis=0), kind="stable"
    )
    owners = np.repeat(np.arange(len(items)), sample.n_levels + 1)
    ranks = np.argsort(np.lexsort([level_colours, is_gap, owners])) - starts[owners]
    # Symmetric cells share a colour, so their order comes from their new codes.
    renamed = ((np.argsort(items)[owners] << 32) + ranks).astype(np.uint64)
    placed = scramble(np.add(number_colours[:, numbers], np.arange(len(numbers), dtype=np.uint64)))
    content = _sum_by_cell(slots, scramble(renamed)) + placed.sum(axis=1)
    hashes = scramble(content)
    cells = np.argsort(hashes)
    recoded = _recode(slots, items, cells, ranks.astype(np.int16))
    level_ranks: list[Ints] = [ranks[start:end] for start, end in pairwise(starts.tolist())]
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
def _sum_by_level(slots: Ints, n_slots: int, colours: Hashes) -> Hashes:
    # Each addition to one sum must wait for the last, so the cells take turns among several.
    sums = np.zeros((n_slots, _TURNS), np.uint64)
    for item in range(slots.shape[0]):
        for cell in range(slots.shape[1]):
            sums[slots[item, cell], cell % _TURNS] += colours[cell]
    return sums


@kernel
def _sum_by_cell(slots: Ints, colours: Hashes) -> Hashes:
    sums = np.zeros(slots.shape[1], np.uint64)
    for item in range(slots.shape[0]):
        for cell in range(slots.shape[1]):
            sums[cell] += colours[slots[item, cell]]
    return sums


@kernel
def _recode(slots: Ints, items: Ints, cells: Ints, ranks: Ints) -> Ints:
    codes = np.empty(slots.shape, ranks.dtype)
    for place, item in enumerate(items):
        for cell in range(len(cells)):
            codes[place, cell] = ranks[slots[item, np.uint64(cells[cell])]]
    return codes
