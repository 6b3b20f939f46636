"""Rank columns by how much they look like sensitive attributes: the removal paper's α."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins.measures.ranking._screen import MIN_LEVEL_ROWS, MIN_RATIO, N_BINS, Screen
from fairdisc_plugins.tables import WeightType, as_table
from fairdisc_plugins.verdicts import Rule


def rank_sensitive_attributes(
    data: Any,
    *,
    target: str,
    favorable_label: Any = None,
    allowed: Columns | None = None,
    min_ratio: float = MIN_RATIO,
    significance: float | None = 0.05,
    n_bins: int = N_BINS,
    min_level_rows: int = MIN_LEVEL_ROWS,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
) -> pd.DataFrame:
    """Score each column by α = stability x influence. The ranking is a hint for a person.

    α grows as a column becomes irrelevant, so the columns that pass a screen come first.

    Parameters
    ----------
    target, favorable_label
        The outcome, and its favourable label or labels: by default 1 or True, of two such labels.
        Rows that lack an outcome are left out.
    allowed
        Columns that are not ranked.
    min_ratio, significance
        A candidate has a level whose rate of either outcome differs from the rest's by this ratio
        and beyond chance; `significance=None` drops the latter.
    n_bins
        How many quantile bins a many-valued number is cut into.
    min_level_rows
        Smaller levels are pooled. If the pool is as small, it plays no part in stability.
    weights, weight_type, clusters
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
    table = as_table(data, weights, weight_type, clusters=clusters)
    screen = Screen.of(table, target, favorable_label, allowed, n_bins, min_level_rows)
    return screen.ranking(screen.assess(rule)).drop(columns="number")
