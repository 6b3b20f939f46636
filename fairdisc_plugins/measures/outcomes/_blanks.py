"""Whether blanks fall evenly and, where they do not, what they could hide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Coding, Counts
from fairdisc_plugins.verdicts import Blanks

type Value = Callable[[Floats, Floats, Ints], Floats]
"""A comparison's value, from its two groups' weights (pairs x ... x labels) and its places."""

_WORTH_FILLING, _UNEVEN_STRATA = 0.5, 0.02
_STEPS = (0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True, eq=False)
class BlankCells:
    """Groups x cells: the rows with and without a value in one column."""

    column: str
    known: Counts
    blank: Counts
    cell_names: Sequence[str] = ("",)
    """With one cell, a blank row could have any label. With several, it has its cell's."""

    def lost_groups(self, groups: ComparedGroups) -> list[str]:
        """A sentence for each sizeable group that is all but wholly blank, unlike the others."""
        known, blank = self.known.sum(axis=1), self.blank.sum(axis=1)
        both = known[:, None].beside(blank[:, None])
        is_lost = ~groups.is_small & (known.rows < MIN_NAMED_ROWS) & (blank.rows > 0)
        if is_lost.any():
            is_lost &= Contrast(both, both.rest()).p_values() < 0.001
        return [
            f"{quoted(self.column)} is blank for {'nearly ' * bool(known.rows[g])}all of the "
            f"{counted(blank.rows[g] + known.rows[g], 'row')} of {quoted(groups.labels[g])}, so "
            "that group cannot be judged."
            for g in np.flatnonzero(is_lost)
        ]

    def fill(
        self, groups: ComparedGroups, weights: Floats, pairs: tuple[Ints, Ints], value: Value
    ) -> Blanks:
        """Blanks that all of a pair's cells have alike are taken to be random. Those beyond that
        share are given each label in turn."""
        known, blank = (x[pairs[0]].beside(x[pairs[1]]) for x in (self.known, self.blank))
        totals = known + blank
        shares = np.where(totals.rows >= MIN_NAMED_ROWS, ratio(blank.weight, totals.weight), np.nan)
        # A small cell has few blanks by luck, and would make all the others look uneven.
        fewest = np.nan_to_num(shares + ratio(1.0, totals.effective, 1.0), nan=1.0).min(axis=1)
        excess = np.nan_to_num(shares - fewest[:, None]).clip(0) * totals.weight
        p_values = Contrast(known, blank).p_values()
        places, n_labels = np.flatnonzero(p_values < _WORTH_FILLING), weights.shape[-1]
        sides = [weights[side[places]] for side in pairs]
        extras = [np.broadcast_to(x[places], (len(places), n_labels)) for x in np.hsplit(excess, 2)]
        found = [
            value(_add(sides[0], extras[0] * step, k), _add(sides[1], extras[1] * step, ~k), places)
            for k in range(n_labels)
            for step in _STEPS
        ]

        def describe(place: int) -> str:
            most, least = (
                self._name_cell(groups, pairs, place, int(pick(shares[place])), shares)
                for pick in (np.nanargmax, np.nanargmin)
            )
            return f"{quoted(self.column)} is blank for {most}, but for {least}"

        return Blanks(
            places, np.min(found, axis=0), np.max(found, axis=0), p_values[places], describe
        )

    def _name_cell(
        self, groups: ComparedGroups, pairs: tuple[Ints, Ints], place: int, k: int, shares: Floats
    ) -> str:
        side, cell = divmod(k, len(self.cell_names))
        group = quoted(groups.labels[pairs[side][place]])
        return f"{shares[place, k]:.0%} of {group}{self.cell_names[cell]}"


def blank_labels(
    groups: ComparedGroups, counts: Counts, pairs: tuple[Ints, Ints], value: Value
) -> list[Blanks]:
    """Rows with no group label, if they fare unlike the rest, could all belong to one group."""
    unnamed: Flags = groups.is_missing
    places = np.flatnonzero(~unnamed[pairs[0]] & ~unnamed[pairs[1]])
    if not counts.rows[unnamed].any() or not len(places):
        return []
    by_label = counts.map(lambda x: x.reshape(len(x), -1, x.shape[-1]).sum(axis=1))
    blank, named = (by_label[side].sum(axis=0)[None] for side in (unnamed, ~unnamed))
    extra, (a, b) = counts.weight[unnamed].sum(axis=0), (counts.weight[g[places]] for g in pairs)
    found = value(a + extra, b, places), value(a, b + extra, places)
    clause = (
        f"{counted(blank.rows.sum(), 'row')} have no {listing(groups.columns, last='or')} and fare "
        "unlike the others"
    )
    p_values = np.repeat(Contrast(blank, named).p_values(), len(places))
    return [
        Blanks(places, np.minimum(*found), np.maximum(*found), p_values, lambda _: clause, False)
    ]


def groups_without_stratum(groups: ComparedGroups, counts: Counts, is_blank: Flags) -> list[str]:
    """A blank stratum is a stratum, so a group's own blanks would find few counterparts and drop
    out of the comparison, however they fare. `counts` are groups x strata."""
    sides = counts.map(lambda values: values @ np.column_stack([~is_blank, is_blank]))
    own, rest = sides.shares[:, 1], sides.rest().shares[:, 1]
    is_uneven = ~groups.is_small & (own > rest + _UNEVEN_STRATA)
    if is_uneven.any():
        is_uneven &= Contrast(sides, sides.rest()).p_values() < 0.001
    return [
        f"A stratum column is blank for {own[g]:.0%} of {quoted(groups.labels[g])}, but for "
        f"{rest[g]:.0%} of the others, so those rows cannot be compared with their like."
        for g in np.flatnonzero(is_uneven)
    ]


def blank_strata(codings: Sequence[Coding]) -> Flags:
    """For each combination of the codings' codes, in order, whether one of them is blank."""
    is_blank = np.zeros(1, bool)
    for coding in codings:
        is_missing = np.arange(coding.n_codes) == coding.missing_code
        is_blank = np.logical_or.outer(is_blank, is_missing).ravel()
    return is_blank


def _add(weights: Floats, extra: Floats, label: int) -> Floats:
    """Add to one label, spreading the extra weight over any strata as the group is spread."""
    filled = weights.copy()
    spread = shares_of(weights.sum(axis=-1)) if weights.ndim > 2 else 1.0
    filled[..., label] += (np.transpose(spread) * extra[:, label]).T
    return filled
