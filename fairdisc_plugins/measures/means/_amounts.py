"""Read a column of amounts or scores, and sum its powers by group."""

from collections.abc import Sequence

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.stats.means import central_sums
from fairdisc_plugins.tables import (
    BLANK,
    INFINITE,
    MIN_NAMED_ROWS,
    Coding,
    Counts,
    Groups,
    Table,
)


def check_amounts(table: Table, columns: Sequence[str]) -> None:
    for profile in table.profiles(columns):
        if not profile.distinct:
            raise DataError(f"Column {quoted(profile.column)} has no values.")
        if profile.kind == "date":
            raise DataError(f"Column {quoted(profile.column)} must hold numbers, not dates.")


def sum_amounts(
    table: Table, found: Groups, codings: Sequence[Coding], columns: Sequence[str]
) -> tuple[Counts, Ints, Ints]:
    """Cells x (known, blank) x powers; each cell's group; and its codes in `codings`."""
    cells = table.groups([*found.codings, *codings]) if codings else found
    sums = table.power_sums(cells, columns)
    if n_rows := sums.rows[:, INFINITE, 0].sum():
        raise DataError(
            f"{listing(columns, last='or')} is infinite, or too large to be real, in "
            f"{counted(n_rows, 'row')}. Mend those values, or make them blank."
        )
    group_codes, codes = np.hsplit(cells.codes, [len(found.codings)])
    return sums[:, : BLANK + 1], found.locate(group_codes), codes


def arranged(sums: Counts, places: tuple[Ints, ...], shape: tuple[int, ...]) -> Counts:
    """Add each cell's sums into its place in arrays that begin with `shape`."""

    def arrange(values: Floats) -> Floats:
        totals = np.zeros((*shape, *values.shape[1:]))
        np.add.at(totals, places, values)
        return totals

    return sums.map(arrange)


def without_rare_groups(sums: Counts, groups: ComparedGroups) -> Counts:
    """Empty each group that has under five rows here, as its mean would tell of single people."""
    rows = sums.rows[..., 0].reshape(len(groups), -1).sum(axis=1)
    kept = (rows >= MIN_NAMED_ROWS) | (groups.counts.rows.sum() < MIN_GROUP_ROWS)
    return sums.map(lambda values: (values.T * kept).T)


def is_constant(sums: Counts) -> bool:
    """Whether the amounts differ by no more than the rounding of their sums."""
    overall = _overall(sums)
    return bool(central_sums(overall)[0] <= 1e-11 * overall[2])


def blank_reach(sums: Counts) -> float:
    """How far from its group's mean a blank is taken to be able to lie: four standard deviations,
    or from nothing to double if that is further."""
    overall = _overall(sums)
    spread = np.sqrt(central_sums(overall)[0] / overall[0])
    return float(max(4 * spread, abs(overall[1] / overall[0])))


def figure(value: float) -> str:
    """
    >>> figure(52_310.4), figure(0.123456)
    ('52,310', '0.1235')
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def swamped_groups(groups: ComparedGroups, totals: Counts, name: str) -> list[str]:
    """A sentence for each large group in which one or two values, such as a code for "unknown",
    hold nearly all of the spread and move the mean. They would widen the bounds past any use, and
    an inconclusive gate does not block."""
    second, third, fourth = central_sums(totals.weight)
    own, far = totals[:, 0], ratio(third, second)
    # The third moment squared is the second times the fourth only if one value has all the spread.
    n_far = ratio(second * own.rows, far**2 * own.weight, np.inf)
    is_swamped = (own.rows >= 100) & (n_far < 2.5) & (third**2 > 0.99 * second * fourth)
    is_swamped &= ratio(second, np.abs(far)) > 0.05 * np.abs(totals.weight[:, 1])
    return [
        f"The {name} of {quoted(groups.labels[g])} rests on one or two extreme values. Mend them "
        "if they are errors or codes, and cap them if they are real."
        for g in np.flatnonzero(is_swamped)
    ]


def _overall(sums: Counts) -> Floats:
    return np.asarray(sums.weight.reshape(-1, sums.weight.shape[-1]).sum(axis=0))
