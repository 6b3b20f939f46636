"""Find the columns that give a target away."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles import is_identifier, read_both_outcomes
from fairdisc_plugins.stats.auc import Auc, auc_of, auc_p_values
from fairdisc_plugins.tables import Bins, Categories, Counts, Table

_LEAKING_AUC = 0.95
_SIGNIFICANCE = 0.01
_QUANTILES = 50


def target_leak_warnings(
    table: Table, target: str, favorable_label: Any, columns: Sequence[str]
) -> list[str]:
    """A warning for each of `columns` that alone predicts the target almost perfectly.

    Such a column is usually recorded after the outcome. A model that is trained on it looks
    accurate, and its gaps are only those of the labels.
    """
    outcomes = read_both_outcomes(table, target, favorable_label)
    groups = table.groups([outcomes.coding])
    codes = groups.codes[:, 0]
    sides = np.array([outcomes.is_favorable[codes], outcomes.is_unfavorable[codes]], float)
    codings = [
        Categories.of(p) if p.is_categorical else Bins.at_quantiles(p, _QUANTILES)
        for p in table.profiles(columns)
        if not is_identifier(p)
    ]
    warnings = []
    for coding, counts in zip(codings, table.crosstabs(groups, codings), strict=True):
        auc = _left_out_auc(Counts.of_rows(sides @ counts.rows))
        p_value = auc_p_values(np.array(auc.value), np.array(auc.size))
        if auc.value >= _LEAKING_AUC and p_value * len(codings) < _SIGNIFICANCE:
            warnings.append(
                f"{quoted(coding.column)} alone predicts {quoted(outcomes.coding.column)} almost "
                f"perfectly (AUC {auc.value:.2f}). If it is recorded after the outcome, leave it "
                "out, or every model will look better than it could be in use."
            )
    return warnings


def _left_out_auc(counts: Counts) -> Auc:
    """From (favourable, unfavourable) x levels. Each row is scored by the other rows of its level,
    as a column of many rare levels would otherwise seem to predict anything."""
    favorable, rows = counts.rows[0], counts.rows.sum(axis=0)
    prior = favorable.sum() / rows.sum()
    scores = [(favorable - own + prior) / np.maximum(rows, 1) for own in (1, 0)]
    auc = auc_of(scores, [counts[0], counts[1]])
    # Two rows of one level are a tie, which leaving each one out has turned into a loss.
    return auc._replace(value=auc.value + float(counts[0].shares @ counts[1].shares) / 2)
