"""Sums of the powers of a number, from which its mean, spread and tails follow."""

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.tables._counts import Counts

KNOWN, BLANK, INFINITE = range(3)
N_STATES, N_POWERS = 3, 5
SMALLEST, LARGEST = 1e-30, 1e30
"""Past these a number counts as zero or as infinite, as PostgreSQL raises where a power is out of
range."""


def sum_powers(counts: Counts, group: Ints, n_groups: int, columns: list[Floats]) -> Counts:
    """`Table.power_sums` of rows in memory."""
    state = np.full(len(group), KNOWN)
    for values in columns:
        state[np.abs(values) > LARGEST] = INFINITE
    for values in columns:
        state[np.isnan(values) & (state == KNOWN)] = BLANK
    first, *others = (np.where(state == KNOWN, values, 0.0) for values in columns)
    amount = np.abs(first - others[0]) if others else first
    amount[np.abs(amount) < SMALLEST] = 0.0
    cell = group * N_STATES + state

    def sums(terms: Floats) -> Floats:
        found = np.empty((n_groups * N_STATES, N_POWERS))
        for power in range(N_POWERS):
            terms = terms * amount if power else terms
            found[:, power] = np.bincount(cell, terms, len(found))
        return found.reshape(n_groups, N_STATES, N_POWERS)

    return counts.map(sums)
