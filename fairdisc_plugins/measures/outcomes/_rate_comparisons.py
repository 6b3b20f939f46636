"""Compare one rate, such as that of a favourable outcome, between groups."""

from collections.abc import Callable, Sequence

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import counted, listing, quoted, short
from fairdisc_plugins.measures.outcomes._blanks import BlankCells, blank_labels
from fairdisc_plugins.measures.outcomes._rate_pairs import RatePairs, matched_rates
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.stats.rates import RateFunction, rates_of
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Comparisons, Description

_NEARLY_ALL_OF_BEST, _NEARLY_ALL = 0.9, 0.8


def without_rare_rates(counts: Counts, groups: ComparedGroups) -> Counts:
    """Empty each group that has under five rows here, as its rate would tell of single people."""
    is_example = groups.counts.rows.sum() < MIN_GROUP_ROWS
    rows = counts.rows.reshape(len(groups), -1).sum(axis=1)
    kept = (rows >= MIN_NAMED_ROWS) | is_example
    return counts.map(lambda values: (values.T * kept).T)


def ordered_pairs(groups: ComparedGroups, rates: Floats) -> tuple[Ints, Ints]:
    """Each pair that has two rates, with the benchmark second: of two, the better off."""
    first, second = groups.pairs
    has_rates = ~np.isnan(rates[first] + rates[second])
    first, second = first[has_rates], second[has_rates]
    standing = np.where(groups.is_benchmark, rates.round(12), -1.0)
    swap = standing[first] > standing[second]
    return np.where(swap, second, first), np.where(swap, first, second)


def compare_rates(
    groups: ComparedGroups,
    counts: Counts,
    function: Callable[[Floats, Floats, Ints], Floats],
    *,
    name: str,
    measure: Callable[[str, str], str],
    example: str,
    blanks: Sequence[BlankCells] = (),
    of_no: bool = False,
    is_two_way: bool = False,
) -> Comparisons:
    """`counts` are groups x (no, yes), or by stratum too, where yes is the better. `function` takes
    two rates in either order, and the places of their pairs; `of_no` gives it the rates of no.

    `measure` names the comparison of two quoted groups. `example` goes on from "30% of 'a'". With
    `is_two_way`, a sizeable group that is better off than the reference counts too.
    """
    found = RatePairs(counts, *ordered_pairs(groups, standings(counts)))
    found = found[~np.isnan(found.rates[0])] if np.isnan(found.rates).any() else found
    first, pairs = found.first, (found.first, found.second)
    is_one_way = ~(groups.is_sizeable if is_two_way else groups.is_benchmark)[first]

    def at(places: Ints) -> RateFunction:
        def of_rates(a: Floats, b: Floats) -> Floats:
            # A group that is no benchmark can only be the one that is worse off.
            a = np.where(is_one_way[places], np.minimum(a, b), a)
            return function(1 - a, 1 - b, places) if of_no else function(a, b, places)

        return of_rates

    def value(a: Floats, b: Floats, places: Ints) -> Floats:
        return at(places)(*matched_rates(a, b))

    def describe(place: int) -> Description:
        labels, rates = [groups.labels[side[place]] for side in pairs], found.rates[:, place]
        if rates[0] > rates[1] and groups.is_benchmark[first[place]]:
            labels, rates = labels[::-1], rates[::-1]
        (a, b), (own, other) = labels, 1 - rates if of_no else rates
        lead, within = ("Within strata, ", " within strata") if found.has_strata else ("", "")
        if is_one_way[place] and found.rates[0, place] > found.rates[1, place]:
            within += f", with {quoted(a)} counted as no better off,"
        return Description(
            f"{short(a, 30)} against {short(b, 30)}: {name}",
            measure(quoted(a), quoted(b)) + within,
            f"{lead}{own:.1%} of {quoted(a)} {example}, against {other:.1%} of {quoted(b)}."
            + (_without_strata(found, place) if found.has_strata else ""),
            {"group_a": a, "group_b": b, "measure": name},
        )

    uneven = [x.fill(groups, counts.weight, pairs, value) for x in blanks if x.blank.rows.any()]
    return Comparisons(
        values=at(np.arange(len(first)))(*found.rates),
        is_small=groups.is_small[first],
        bounds=lambda places, levels: found.bounds(at(places), places, levels),
        p_values=found.p_values,
        describe=describe,
        blanks=[*uneven, *blank_labels(groups, counts, pairs, value)],
    )


def is_adverse_rare(groups: ComparedGroups, two_way: Counts) -> bool:
    """Two rates near 100% have a ratio near 1, however much more often one group loses out."""
    overall = rates_of(two_way.sum(axis=0)[None])[0]
    best = np.nan_to_num(rates_of(two_way)[groups.is_benchmark]).max(initial=0)
    return bool(best > _NEARLY_ALL_OF_BEST and overall > _NEARLY_ALL)


def standings(counts: Counts) -> Floats:
    """How well off each group is: its rate, less what its strata would lead one to expect."""
    if counts.rows.ndim == 2:
        return rates_of(counts)
    expected = counts.sum(axis=2).shares @ np.nan_to_num(rates_of(counts.sum(axis=0)))
    return rates_of(counts.sum(axis=1)) - expected + 1


def explained_share(found: RatePairs) -> Floats:
    """How much of each pair's raw gap is gone within strata."""
    raw = rates_of(found.counts.sum(axis=1))
    gaps = raw[found.second] - raw[found.first]
    return 1 - ratio((found.rates[1] - found.rates[0]) * np.sign(gaps), np.abs(gaps), np.nan)


def groups_without_counterparts(groups: ComparedGroups, counts: Counts) -> list[str]:
    """A sentence for each sizeable pair that meets in the strata of under half of either group."""
    if counts.rows.ndim == 2:
        return []
    first, second = ordered_pairs(groups, standings(counts))
    rows = counts.rows.sum(axis=2)
    shared = shares_of(rows) @ (rows > 0).T
    is_apart = np.minimum(shared[first, second], shared[second, first]) < 0.5
    return [
        f"{listing([groups.labels[first[k]], groups.labels[second[k]]])} have too few strata in "
        "common to be compared within them."
        for k in np.flatnonzero(is_apart & ~groups.is_small[first])[:100]
    ]


def strata_that_decide(counts: Counts, column: str) -> list[str]:
    """A sentence if the strata alone tell every answer, as a copy of the column would."""
    if counts.rows.ndim == 2:
        return []
    is_held = np.asarray(counts.rows.any(axis=0))
    is_decided = is_held.any(axis=0).all() and not is_held.all(axis=1).any()
    sentence = (
        f"The strata alone decide {quoted(column)}, so groups cannot differ within them. Leave "
        "out any stratum column that follows from it."
    )
    return [sentence] * bool(is_decided)


def _without_strata(found: RatePairs, place: int) -> str:
    one = RatePairs(found.counts, found.first[[place]], found.second[[place]])
    gap = np.ptp(rates_of(found.counts.sum(axis=1))[[one.first[0], one.second[0]]])
    [share] = explained_share(one)
    explained = "all" if share >= 0.995 else f"{share:.0%}" if share > 0.005 else "none"
    n_unmatched = one.unmatched_rows.sum()
    unmatched = f", and {counted(n_unmatched, 'row has', 'rows have')} no counterpart"
    return (
        f" The strata explain {explained} of a raw gap of {100 * gap:.1f} points"
        f"{unmatched * bool(n_unmatched)}."
    )


def groups_without_rate(groups: ComparedGroups, counts: Counts, rate: str, needs: str) -> list[str]:
    """A sentence for each sizeable group that has too few rows for this rate."""
    rows = counts.rows.reshape(len(groups), -1).sum(axis=1)
    return [
        f"{quoted(groups.labels[g])} has under {MIN_NAMED_ROWS} rows {needs}, so its {rate} is "
        "not known."
        for g in np.flatnonzero(~groups.is_small & (rows == 0))
    ]
