"""Rank columns by how much they look like sensitive attributes: the removal paper's α."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins.measures._released_rule import Rule
from fairdisc_plugins.measures.proxies._scores import halved
from fairdisc_plugins.roles import columns_to_scan, identifiers_among, read_both_outcomes
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.rates import rates_of
from fairdisc_plugins.tables import (
    Bins,
    Categories,
    Coding,
    Counts,
    WeightType,
    as_table,
    choose_coding,
)

MIN_RATIO = 1.2
RARE = "(rare levels)"


def rank_sensitive_attributes(
    data: Any,
    *,
    target: str,
    favorable_label: Any = 1,
    allowed: Columns | None = None,
    min_ratio: float = MIN_RATIO,
    significance: float | None = 0.05,
    n_bins: int = 5,
    min_level_rows: int = 10,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
) -> pd.DataFrame:
    """Score each column by α = stability x influence. The ranking is a hint for a person.

    α grows as a column becomes irrelevant, so the columns that pass a screen come first.

    Parameters
    ----------
    target, favorable_label
        The outcome, and its favourable label or labels. Rows that lack an outcome are left out.
    allowed
        Columns that are not ranked.
    min_ratio, significance
        A candidate has a level whose rate of either outcome differs from the rest's by this ratio
        and beyond chance; `significance=None` drops the latter.
    n_bins
        How many quantile bins a many-valued number is cut into.
    min_level_rows
        Smaller levels are pooled. If the pool is as small, it plays no part in stability.
    weights, weight_type
        As in `group_discrepancy`.

    Returns
    -------
    A frame by column, best first: `stability`, `influence`, `alpha`, `candidate`, and the screen's
    evidence: a `level`, its `ratio`, and a `p_value` that is adjusted for every level tested.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> ranking = rank_sensitive_attributes(load_adult(), target="income", favorable_label=">50K")
    >>> ranking.index[:3].tolist()
    ['race', 'marital-status', 'sex']
    """
    rule = Rule(check_number("min_ratio", min_ratio, low=1), significance)
    check_count("n_bins", n_bins, low=2)
    check_count("min_level_rows", min_level_rows)
    table = as_table(data, weights, weight_type)
    outcomes = read_both_outcomes(table, target, favorable_label)
    columns = columns_to_scan(table, [outcomes.coding.column, *table.resolve(allowed)])
    table.prepare(columns, by=[outcomes.coding.column])
    profiles = table.profiles(columns)
    identifiers = identifiers_among(profiles)
    codings = [
        Categories(p.column) if p.column in identifiers else choose_coding(p, n_bins)
        for p in profiles
    ]
    by_outcome = table.groups([outcomes.coding])
    codes = by_outcome.codes[:, 0]
    sides = np.column_stack([outcomes.is_unfavorable[codes], outcomes.is_favorable[codes]]) + 0.0
    scored = [
        _score(coding, counts.map(lambda values: values.T @ sides), min_level_rows, min_ratio)
        for coding, counts in zip(codings, table.crosstabs(by_outcome, codings), strict=True)
    ]
    ranking = pd.DataFrame(scored, index=pd.Index(columns, name="column"))
    # Each column has an equal part of the error rate, so a postcode does not blunt the others.
    ranking["p_value"] = np.minimum(ranking["p_value"] * len(ranking), 1.0)
    candidate = _reaches(ranking["ratio"], min_ratio) & ranking["level"].notna()
    if rule.significance is not None:
        candidate &= ranking["p_value"] <= rule.significance
    ranking.insert(2, "alpha", ranking["stability"] * ranking["influence"])
    ranking.insert(3, "candidate", candidate)
    return ranking.sort_values(["candidate", "alpha", "column"], ascending=[False, False, True])


def stability(levels: Counts) -> float:
    """ST = n / Σ(p_i - p)², equation 1, from levels x (unfavourable, favourable).

    The variance is taken as no less than sampling alone would give, which keeps ST finite.
    """
    n_levels = len(levels.rows)
    if n_levels < 2:
        return 0.0
    noise = levels.sum(axis=0).shares.prod() * np.mean(1 / levels.sum(axis=1).effective)
    return float(ratio(1.0, max(np.var(rates_of(levels)), noise * (1 - 1 / n_levels))))


def _rate_ratios(levels: Counts) -> Floats:
    """For each level and outcome, the larger of its rate and the rest's over the smaller.

    The smaller counts as at least half a row of its side, so a rate of zero is not infinite.
    """
    sides = levels, levels.rest()
    larger = np.maximum(sides[0].shares, sides[1].shares)
    own, rest = (np.maximum(s.shares, ratio(0.5, s.sum(axis=1).effective)[:, None]) for s in sides)
    smaller = np.where(sides[0].shares < sides[1].shares, own, rest)
    return np.maximum(ratio(larger, smaller, 1.0), 1.0)


def _reaches(ratios: Any, min_ratio: float) -> Any:
    return ratios >= min_ratio - 1e-12


def _score(coding: Coding, counts: Counts, min_rows: int, min_ratio: float) -> dict[str, Any]:
    is_common = counts.rows.sum(axis=1) >= min_rows
    levels = counts.map(lambda x: np.vstack([x[is_common], x[~is_common].sum(axis=0)]))
    names = [*(name for name, kept in zip(coding.names, is_common, strict=True) if kept), RARE]
    if not levels.rows[-1].any():
        levels = levels[:-1]
    if len(levels.rows) < 2:
        return {"stability": 0.0, "influence": 1.0, "level": None, "ratio": 1.0, "p_value": 1.0}

    ratios = _rate_ratios(levels)
    influence = ratios[levels.weight[: is_common.sum()].sum(axis=1).argmax(), 1]
    if isinstance(coding, Bins) and coding.edges:
        # Quantile bins are equally common, so a number's two sides are its halves.
        halves = halved(counts.map(np.transpose), coding).map(np.transpose)
        influence = _rate_ratios(halves)[0, 1]
    n_tests = len(ratios) if len(ratios) > 2 else 1
    p_values = Contrast(levels, levels.rest()).p_values()
    either = ratios.max(axis=1)
    # The surest level of those that differ enough, or else the one that differs most.
    doubt = np.where(_reaches(either, min_ratio), p_values, 2.0)
    shown = np.lexsort([-either.round(6), np.log(doubt + 1e-300).round(4)])[0]
    return {
        "stability": stability(levels[levels.rows.sum(axis=1) >= min_rows]),
        "influence": influence,
        "level": str(names[shown]),
        "ratio": either[shown],
        "p_value": p_values[shown] * n_tests,
    }
