"""Compare one rate, such as that of a favourable outcome, between groups."""

from collections.abc import Callable, Sequence

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import quoted, short
from fairdisc_plugins.measures.outcomes._blanks import BlankCells, blank_labels
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.rates import RateFunction, rate_bounds, rates_of
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Comparisons, Description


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
) -> Comparisons:
    """`counts` are groups x (no, yes), and `function` takes two rates in either order, and the
    places of their pairs.

    `measure` names the comparison of two quoted groups. `example` goes on from "30% of 'a'".
    """
    rates = rates_of(counts)
    first, second = pairs = ordered_pairs(groups, rates)
    is_one_way = ~groups.is_benchmark[first]

    def at(places: Ints) -> RateFunction:
        # A group that is no benchmark can only be the one that is worse off.
        return lambda a, b: function(np.where(is_one_way[places], np.minimum(a, b), a), b, places)

    def value(a: Floats, b: Floats, places: Ints) -> Floats:
        return at(places)(*(ratio(x[:, 1], x.sum(axis=1)) for x in (a, b)))

    def describe(place: int) -> Description:
        a, b = (groups.labels[side[place]] for side in pairs)
        return Description(
            f"{short(a, 30)} against {short(b, 30)}: {name}",
            measure(quoted(a), quoted(b)),
            f"{rates[first[place]]:.1%} of {quoted(a)} {example}, against "
            f"{rates[second[place]]:.1%} of {quoted(b)}.",
            {"group_a": a, "group_b": b, "measure": name},
        )

    uneven = [x.fill(groups, counts.weight, pairs, value) for x in blanks if x.blank.rows.any()]
    return Comparisons(
        values=at(np.arange(len(first)))(rates[first], rates[second]),
        is_small=groups.is_small[first],
        bounds=lambda k, levels: rate_bounds(at(k), counts, first[k], second[k], levels),
        p_values=lambda places: Contrast(counts[first[places]], counts[second[places]]).p_values(),
        describe=describe,
        blanks=[*uneven, *blank_labels(groups, counts, pairs, value)],
    )


def groups_without_rate(groups: ComparedGroups, counts: Counts, rate: str, needs: str) -> list[str]:
    """A sentence for each sizeable group that has too few rows for this rate."""
    rows = counts.rows.reshape(len(groups), -1).sum(axis=1)
    return [
        f"{quoted(groups.labels[g])} has under {MIN_NAMED_ROWS} rows {needs}, so its {rate} is "
        "not known."
        for g in np.flatnonzero(~groups.is_small & (rows == 0))
    ]
