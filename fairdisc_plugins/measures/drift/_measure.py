"""Score a batch with a baseline's frozen model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.latent import MAX_INDICATOR_LEVELS
from fairdisc_plugins.measures.discrepancy._classes import count_classes, unseen_notes
from fairdisc_plugins.measures.discrepancy._indicators import IndicatorRows
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.measures.drift._baseline import Baseline
from fairdisc_plugins.measures.drift._result import DriftResult
from fairdisc_plugins.roles import find_groups
from fairdisc_plugins.tables import Bins, Categories, Coding, Counts, Table, WeightType, as_table


def discrepancy_drift(
    data: Any,
    *,
    baseline: Baseline | DiscrepancyResult | str | Mapping[str, Any],
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
) -> DriftResult:
    """How far each pair's discrepancy has risen since a baseline. Nothing is refitted.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> adult, indicators = load_adult(), ["education", "occupation", "workclass"]
    >>> baseline = Baseline.fit(adult[:30000], groups="sex", indicators=indicators)
    >>> discrepancy_drift(adult[30000:], baseline=baseline).judge(threshold=0.05).outcome
    'pass'
    """
    baseline = Baseline.read(baseline)
    before, model, table = baseline.result, baseline.classes, as_table(data, weights, weight_type)
    group_columns, columns = table.resolve(before.groups.columns), table.resolve(model.columns)
    table = table.narrow([*group_columns, *columns])
    edges = {c.column: c.edges for c in before.groups.codings if isinstance(c, Bins)}
    rows = IndicatorRows.read(
        table, find_groups(table, group_columns, edges), columns, model.settings.missing
    )
    table, groups = rows.table, rows.groups

    widened = [_with_new_levels(table, *entry) for entry in before.level_counts.items()]
    codings = [coding for coding, _ in widened]
    classes = groups.merge(count_classes(model, table, rows.found, before.assignment == "soft"))
    now = replace(
        before,
        groups=groups,
        class_counts=classes[:, before.class_names],
        level_counts=rows.count_levels(codings).counts,
        other_counts=None,
        notes=unseen_notes(model, table, per_indicator=bool(codings)),
    )
    unseen = {
        new.column: list(new.labels[len(old.labels) :])
        for old, new in zip(before.level_counts, codings, strict=True)
        if len(new.labels) > len(old.labels)
    }
    return DriftResult(replace(before, level_counts=dict(widened)), now, unseen)


def _with_new_levels(table: Table, coding: Coding, counts: Counts) -> tuple[Coding, Counts]:
    """Give each level that the baseline lacks a code of its own. Lumped together, two new levels
    that each mark one group would hide the gap between them."""
    [column] = table.resolve(coding.column)
    if not isinstance(coding, Categories):
        return replace(coding, column=column), counts
    [profile] = table.profiles([column])
    if profile.distinct > 2 * MAX_INDICATOR_LEVELS:
        raise DataError(
            f"Indicator {quoted(column)} has {profile.distinct:,} levels, where the baseline has "
            f"{len(coding.levels):,}."
        )
    found = Categories.of(profile).levels
    codes = zip(found, coding.encode(found), strict=True)
    new = [level for level, code in codes if code == coding.unseen_code]
    widened = counts.map(
        lambda values: np.insert(values, [coding.missing_code] * len(new), 0, axis=1)
    )
    return Categories(column, (*coding.levels, *new)), widened
