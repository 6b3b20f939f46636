"""Compare each subgroup's rate of the favourable outcome with that of the rest."""

from dataclasses import replace

import numpy as np

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.measures.outcomes._blanks import BlankCells
from fairdisc_plugins.measures.subgroups._counting import BLANK, Tallies
from fairdisc_plugins.measures.subgroups._space import Space
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.rates import lower_over_higher, rate_bounds
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Blanks, Comparisons, Description

_SURELY_LOST = 0.001


def compare_with_rest(space: Space, tallies: Tallies, is_covered: Flags) -> Comparisons:
    """A subgroup that a pass does not cover is, to the rule, a small group: it can fail, but it
    cannot stop a pass."""
    known, rates, shares = tallies.known, tallies.rates, tallies.shares

    def describe(place: int) -> Description:
        conditions = space.describe(tallies.subgroups[place])
        label, rows = " & ".join(x.words for x in conditions), known.rows[place, 0].sum()
        return Description(
            label,
            f"the ratio of the favourable rate {_where(space, tallies, place)} to that of the rest",
            f"{rates[place, 0]:.1%} of these {counted(rows, 'row')} get the favourable outcome, "
            f"against {rates[place, 1]:.1%} of the rest.",
            {
                "subgroup": label,
                "conditions": {x.column: x.value for x in conditions},
                "rows": round(rows),
                "share": float(shares[place, 0]),
                "rate": float(rates[place, 0]),
                "rest_rate": float(rates[place, 1]),
            },
        )

    return Comparisons(
        values=_ratio_to_rest(*rates.T),
        is_small=~is_covered,
        bounds=lambda places, levels: rate_bounds(
            _ratio_to_rest, _as_groups(known[places]), *_pairs(len(places)), levels
        ),
        p_values=lambda places: Contrast(known[places, 0], known[places, 1]).p_values(),
        describe=describe,
    )


def uneven_blanks(
    space: Space, tallies: Tallies, target: str, groups: ComparedGroups
) -> list[Blanks]:
    counts = _as_groups(tallies.counts)
    if not counts.rows[:, BLANK].any():
        return []
    known, shares = counts[:, :BLANK], tallies.counts.shares[..., BLANK]

    def value(own: Floats, rest: Floats, _: Ints) -> Floats:
        return _ratio_to_rest(*(ratio(x[:, 1], x.sum(axis=1)) for x in (own, rest)))

    def describe(place: int) -> str:
        return (
            f"{quoted(target)} is blank for {shares[place, 0]:.0%} of the rows "
            f"{_where(space, tallies, place)}, but for {shares[place, 1]:.0%} of the rest"
        )

    cells = BlankCells(target, known.sum(axis=1)[:, None], counts[:, BLANK:])
    found = cells.fill(groups, known.weight, _pairs(len(tallies)), value)
    return [replace(found, describe=describe)]


def has_rates(tallies: Tallies) -> Flags:
    """A rate of under five rows would tell of single people."""
    return np.asarray((tallies.known.rows.sum(axis=2) >= MIN_NAMED_ROWS).all(axis=1))


def without_rates(
    space: Space, tallies: Tallies, is_covered: Flags, target: str
) -> tuple[list[str], list[str]]:
    """A sentence if a pass would cover a subgroup that has no rate, and one if blanks that fall
    on a subgroup, unlike the rest, have left it none."""
    lost = np.flatnonzero(~has_rates(tallies))
    if not len(lost):
        return [], []
    by_blank = tallies.counts[lost].map(lambda x: x @ np.array([[1.0, 0], [1, 0], [0, 1]]))
    is_uneven = Contrast(by_blank[:, 0], by_blank[:, 1]).p_values() < _SURELY_LOST / len(tallies)

    def largest(chosen: Flags) -> list[str]:
        if not chosen.any():
            return []
        sides = (by_blank.rows[..., 0] >= MIN_NAMED_ROWS)[:, 0].astype(int)
        rows = by_blank.rows[np.arange(len(lost)), sides].sum(axis=1)
        k = int(np.argmax(rows * chosen))
        return [
            f"{quoted(target)} is blank for all or nearly all of the {counted(rows[k], 'row')} "
            f"{'other than those ' * sides[k]}{_where(space, tallies, lost[k])}, so they cannot "
            "be judged."
        ]

    return largest(is_covered[lost] & ~is_uneven), largest(is_uneven)


def _ratio_to_rest(own: Floats, rest: Floats) -> Floats:
    """At most one, as a subgroup that is better off is not what is sought."""
    return lower_over_higher(np.minimum(own, rest), rest)


def _where(space: Space, tallies: Tallies, place: int) -> str:
    return f"where {listing(x.words for x in space.describe(tallies.subgroups[place]))}"


def _as_groups(counts: Counts) -> Counts:
    """Each subgroup, and then its rest."""
    return counts.map(lambda values: values.reshape(-1, values.shape[-1]))


def _pairs(n_subgroups: int) -> tuple[Ints, Ints]:
    return 2 * np.arange(n_subgroups), 2 * np.arange(n_subgroups) + 1
