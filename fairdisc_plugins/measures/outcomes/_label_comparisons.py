"""Compare groups by each of the label bias metrics."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio, shares_of
from fairdisc_plugins._utils.wording import quoted, short
from fairdisc_plugins.measures.outcomes._blanks import Value, blank_labels
from fairdisc_plugins.measures.outcomes._rate_comparisons import (
    compare_rates,
    groups_without_counterparts,
    ordered_pairs,
)
from fairdisc_plugins.measures.outcomes._rates import OutcomeRates
from fairdisc_plugins.stats import distances
from fairdisc_plugins.stats import label_metrics as metrics
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.stats.rates import rate_limits, rates_of
from fairdisc_plugins.tables import Counts
from fairdisc_plugins.verdicts import Comparisons, Description

DISTANCES: dict[str, distances.Measure] = {
    "KL": distances.larger_kullback_leibler,
    "JS": distances.jensen_shannon,
    "LP": distances.euclidean,
    "TVD": distances.total_variation,
    "KS": distances.largest_difference,
}


def by_label(rates: OutcomeRates) -> Counts:
    """Groups x the known labels."""
    has_rate = rates.two_way.rows.any(axis=1, keepdims=True)
    return rates.counts[:, rates.outcomes.is_known].map(lambda values: values * has_rate)


def compare_proportions(rates: OutcomeRates) -> Comparisons:
    return _compare_rates(rates, "DPL", lambda a, b, _: np.abs(a - b))


def compare_distributions(rates: OutcomeRates, metric: str) -> Comparisons:
    labels, measure = by_label(rates), DISTANCES[metric]
    half_row = ratio(0.5, labels.sum(axis=1).effective)
    first, second = pairs = ordered_pairs(rates.groups, rates_of(rates.two_way))

    def distance(p: Floats, q: Floats, places: Ints) -> Floats:
        if metric != "KL":
            return measure(p, q)
        return np.maximum(
            metrics.label_divergence(p, q, half_row[second[places]]),
            metrics.label_divergence(q, p, half_row[first[places]]),
        )

    if labels.rows.shape[1] == 2:
        # Two labels are one rate, whose exact limits hold where outcomes are rare.
        def of_rates(a: Floats, b: Floats, places: Ints) -> Floats:
            p, q = (np.stack([1 - x, x], axis=-1) for x in np.broadcast_arrays(a, b))
            return distance(p, q, places)

        return _compare_rates(rates, metric, of_rates)

    table = PairwiseTable(labels, measure, smoothing=0.5 * (metric == "KL"))
    return _compare(
        rates,
        metric,
        labels,
        pairs,
        lambda a, b, k: distance(shares_of(a), shares_of(b), k),
        lambda values, k, levels: table.bounds(values, first[k], second[k], levels),
        lambda k: table.p_values(first[k], second[k]),
    )


def compare_sizes(rates: OutcomeRates) -> Comparisons:
    """Having few rows with no group is a virtue, not an imbalance."""
    groups, sizes = rates.groups, rates.blanks.known
    is_named = ~(groups.is_missing | groups.is_pool)
    kept = is_named[groups.pairs[0]] & is_named[groups.pairs[1]]
    first, second = (side[kept] for side in groups.pairs)

    def bounds(_: Floats, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        both = sizes.map(lambda x: np.hstack([x[first[places]], x[second[places]]]))
        low, high = (2 * share - 1 for share in rate_limits(both, levels))
        return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)

    return _compare(
        rates,
        "CI",
        sizes,
        (first, second),
        lambda a, d, _: np.abs(metrics.class_imbalance(a[:, 0], d[:, 0])),
        bounds,
        lambda k: metrics.equal_size_p_values(sizes[first[k], 0], sizes[second[k], 0]),
    )


def compare_within_strata(rates: OutcomeRates, strata: Counts) -> tuple[Comparisons, list[str]]:
    """CDDL, and a sentence for each sizeable pair that has too few strata in common."""
    groups, strata = rates.groups, metrics.by_outcome_in_memory(strata)
    first, second = pairs = ordered_pairs(groups, rates_of(rates.two_way))
    is_one_way = ~groups.is_sizeable[first]

    def value(a: Floats, d: Floats, places: Ints) -> Floats:
        signed = metrics.conditional_disparity(d, a)
        return np.where(is_one_way[places], np.maximum(signed, 0), np.abs(signed))

    def over(function: Callable[[Counts, Counts], Floats], places: Ints) -> Floats:
        batches = distances.pair_batches(first[places], second[places], strata.rows[0].size)
        return np.concatenate([function(strata[a], strata[d]) for a, d in batches])

    def bounds(values: Floats, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        radius = -ndtri(levels) * over(metrics.conditional_disparity_error, places)
        return np.maximum(values - radius, 0), np.minimum(values + radius, 1)

    found = _compare(
        rates, "CDDL", strata, pairs, value, bounds, lambda k: over(metrics.stratified_p_values, k)
    )
    return found, groups_without_counterparts(groups, strata)


def _compare_rates(
    rates: OutcomeRates, metric: str, function: Callable[..., Floats]
) -> Comparisons:
    return compare_rates(
        rates.groups,
        rates.two_way,
        function,
        name=metric,
        measure=f"the {metric} between {{}} and {{}}".format,
        example="get the favourable outcome",
        blanks=[rates.blanks],
        is_two_way=True,
    )


def _compare(
    rates: OutcomeRates,
    metric: str,
    counts: Counts,
    pairs: tuple[Ints, Ints],
    value: Value,
    bounds: Callable[[Floats, Ints, Floats], tuple[Floats, Floats]],
    p_values: Callable[[Ints], Floats],
) -> Comparisons:
    """`bounds` takes the values, their places and the levels."""
    groups, (first, second), weights = rates.groups, pairs, counts.weight
    every = np.arange(len(first))
    batches = distances.pair_batches(every, every, weights[0].size)
    parts = [value(weights[first[k]], weights[second[k]], k) for k, _ in batches]
    values = np.concatenate([np.empty(0), *parts])

    def describe(place: int) -> Description:
        a, b = (groups.labels[side[place]] for side in pairs)
        return Description(
            f"{short(a, 30)} against {short(b, 30)}: {metric}",
            f"the {metric} between {quoted(a)} and {quoted(b)}",
            "",
            {"group_a": a, "group_b": b, "measure": metric},
        )

    blanks = blank_labels(groups, counts, pairs, value)
    if rates.blanks.blank.rows.any():
        blanks.append(rates.blanks.fill(groups, weights, pairs, value))
    return Comparisons(
        values,
        groups.is_small[first] | groups.is_small[second],
        lambda places, levels: bounds(values[places], places, levels),
        p_values,
        describe,
        blanks=blanks,
    )
