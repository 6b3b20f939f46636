"""Score columns against the groups of one sensitive column."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import betainc

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.tables import (
    FEW_VALUES,
    MAX_LEVELS,
    Bins,
    Categories,
    Coding,
    Counts,
    Groups,
    Moments,
    Profile,
    Table,
)

ProxyMethod: TypeAlias = Literal["balanced", "cramers_v", "pearson"]

SCAN_BINS = 10


class Scores(NamedTuple):
    """One entry for each comparison made. The p-values are adjusted for nothing outside it."""

    values: Floats
    p_values: Floats


def score_against_groups(
    table: Table,
    groups: Groups,
    profiles: Sequence[Profile],
    codings: Sequence[Coding],
    method: ProxyMethod,
) -> list[Scores]:
    """Each column against each group's membership; with two groups, the second adds nothing."""
    measured = [profile for profile in profiles if not profile.is_categorical]
    maybe_codes = [Categories.of(profile) for profile in measured if may_be_codes(profile)]
    every = [*codings, *maybe_codes]
    crosstabs = dict(zip(every, table.crosstabs(groups, every), strict=True))
    names = [profile.column for profile in measured]
    moments = dict(zip(names, table.moments(groups, names), strict=True))
    by_value = {coding.column: crosstabs[coding] for coding in maybe_codes}

    scores = []
    for coding in progress(codings, "Scoring columns"):
        counts = crosstabs[coding]
        values, p_values = _score_levels(counts, method)
        if isinstance(coding, Bins):
            values = np.maximum(
                values, np.abs(_membership_correlation(moments[coding.column]))[: len(values)]
            )
            # A steady trend is found with fewer rows in two bins than in ten.
            tests = [p_values, _one_against_rest(halved(counts, coding)).p_values()]
            if coding.column in by_value:
                as_codes = _score_levels(by_value[coding.column], method)
                tell_more = (as_codes.values**2 > 2 * values**2) & (
                    as_codes.p_values < p_values / 1000
                )
                values = np.where(tell_more, as_codes.values, values)
                tests.append(as_codes.p_values)
            p_values = np.minimum(len(tests) * np.min(tests, axis=0), 1)
        elif (binned := _binned_text(counts, coding)) is not None:
            as_numbers = _score_levels(binned, method)
            values = np.maximum(values, as_numbers.values)
            p_values = np.minimum(2 * np.minimum(p_values, as_numbers.p_values), 1)
        scores.append(Scores(values, p_values))
    return scores


def score_by_pearson(
    table: Table, groups: Groups, profiles: Sequence[Profile], codings: Sequence[Coding]
) -> list[Scores]:
    """|ρ| = |cov(S, I)| / (σ_S σ_I), equation 3 of the removal paper, with its t-test.

    Numbers are taken as they are and labels by their sorted position. Missing values are left out.
    """
    position = _numeric_codes(groups.codings[0])[groups.codes[:, 0]]
    numeric = [profile.column for profile in profiles if profile.kind != "category"]
    labelled = [coding for coding in codings if coding.column not in numeric]
    moments = dict(zip(numeric, table.moments(groups, numeric), strict=True))
    for coding, counts in zip(labelled, table.crosstabs(groups, labelled), strict=True):
        known, codes = counts[:, : len(coding.labels)], np.arange(len(coding.labels))
        moments[coding.column] = Moments(
            known.sum(axis=1), known.weight @ codes, known.weight @ codes**2
        )

    scores, present = [], ~np.isnan(position)
    for coding in codings:
        found = moments[coding.column]
        counts, first, second = found.counts[present], found.first[present], found.second[present]
        s, total = position[present], counts.weight.sum()
        s = s - ratio(counts.weight @ s, total)
        spread = _spread(total, first.sum(), second.sum()) * (counts.weight @ s**2)
        rho = np.minimum(np.abs(ratio(first @ s, np.sqrt(spread))), 1.0)
        freedom = counts.sum().effective - 2
        p_value = betainc(freedom / 2, 0.5, 1 - rho**2) if freedom > 0 else 1.0
        scores.append(Scores(np.atleast_1d(rho), np.atleast_1d(p_value)))
    return scores


def _numeric_codes(coding: Coding) -> Floats:
    is_numeric = not any(isinstance(label, str) for label in coding.labels)
    return np.array([*(coding.labels if is_numeric else range(len(coding.labels))), np.nan], float)


def may_be_codes(profile: Profile) -> bool:
    """A postcode stored as a number has a signal that bins would blend away."""
    return (
        profile.is_complete
        and profile.is_whole
        and profile.distinct <= min(profile.rows / 2, MAX_LEVELS)
    )


def _binned_text(counts: Counts, coding: Coding) -> Counts | None:
    """One stray `?` turns a column of measurements into text, which would look like an identifier.

    If nearly all of many labels are numbers, this merges them into bins and the rest into one.
    """
    if len(coding.labels) <= FEW_VALUES:
        return None
    numbers = pd.to_numeric(np.array(coding.labels, dtype=object), errors="coerce").astype(float)
    known = np.flatnonzero(~np.isnan(numbers))
    if len(known) < 0.9 * len(numbers):
        return None
    known = known[np.argsort(numbers[known])]
    weights = counts.weight.sum(axis=0)[known]
    profile = Profile(
        coding.column, "number", numbers[known], weights, weights.sum(), len(known), weights
    )
    bins = Bins.at_quantiles(profile, SCAN_BINS)
    merged = bins.encode(np.append(numbers, [np.nan, np.nan]))
    places = np.add.outer(np.arange(len(counts.rows)) * bins.n_codes, merged)
    return counts.map(np.ravel).gather(places.ravel(), (len(counts.rows), bins.n_codes))


def _one_against_rest(counts: Counts) -> Contrast:
    compared = slice(1 if len(counts.rows) == 2 else None)
    return Contrast(counts[compared], counts.rest()[compared])


def _score_levels(counts: Counts, method: ProxyMethod) -> Scores:
    contrast = _one_against_rest(counts)
    values = contrast.cramers_v()
    if method == "balanced":
        values = np.maximum(values, contrast.balanced_v())
    return Scores(values, contrast.p_values())


def halved(counts: Counts, coding: Bins) -> Counts:
    """Merge the bins into those below and those above the edge nearest the median."""
    binned = counts[:, : coding.missing_code]
    cut = 1 + int(np.abs(np.cumsum(binned.sum(axis=0).shares) - 0.5).round(9).argmin())
    return binned.map(lambda x: np.column_stack([x[:, :cut].sum(axis=1), x[:, cut:].sum(axis=1)]))


def _spread(weight: float, first: float, second: float) -> float:
    """Σw(x - mean)², with what is only rounding taken as zero."""
    spread = second - float(ratio(first**2, weight))
    return spread if spread > 1e-12 * second else 0.0


def _membership_correlation(moments: Moments) -> Floats:
    """Pearson's ρ between the column and membership of each group."""
    weight, total = moments.counts.weight, moments.counts.weight.sum()
    share = ratio(weight, total)
    covariance = moments.first - share * moments.first.sum()
    spread = _spread(total, moments.first.sum(), moments.second.sum()) * weight * (1 - share)
    return np.clip(np.nan_to_num(ratio(covariance, np.sqrt(np.maximum(spread, 0)))), -1, 1)
