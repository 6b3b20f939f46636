"""Score a batch with a baseline's frozen model."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.measures.discrepancy._blank_codes import find_blank_codes
from fairdisc_plugins.measures.discrepancy._classes import count_classes
from fairdisc_plugins.measures.discrepancy._frozen import find_blind_spots, notes_on_unseen
from fairdisc_plugins.measures.discrepancy._indicators import IndicatorRows
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.measures.drift._baseline import Baseline
from fairdisc_plugins.measures.drift._groups import MatchedGroups
from fairdisc_plugins.measures.drift._indicators import IndicatorDrift, finer_coding
from fairdisc_plugins.measures.drift._result import DriftResult
from fairdisc_plugins.roles import find_groups
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, WeightType, as_table


def discrepancy_drift(
    data: Any,
    *,
    baseline: Baseline | DiscrepancyResult | str | Mapping[str, Any],
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
) -> DriftResult:
    """How far each pair's discrepancy has risen since a baseline. Nothing is refitted.

    `weights`, `weight_type` and `clusters` are the batch's, as in `group_discrepancy`.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> adult, indicators = load_adult(), ["education", "occupation", "workclass"]
    >>> baseline = Baseline.fit(adult[:30000], groups="sex", indicators=indicators)
    >>> discrepancy_drift(adult[30000:], baseline=baseline).judge(threshold=0.05).outcome
    'pass'
    """
    baseline = Baseline.read(baseline)
    before, model = baseline.result, baseline.classes
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, columns = table.resolve(before.groups.columns), table.resolve(model.columns)
    table = table.narrow([*group_columns, *columns])
    # None keeps a column uncut that the baseline left so, whatever this batch's size would choose.
    cuts = {c.column: c.edges if isinstance(c, Bins) else None for c in before.groups.codings}
    rows = IndicatorRows.read(
        table, find_groups(table, group_columns, cuts), columns, model.settings.missing
    )
    table, groups = rows.table, MatchedGroups(before.groups, rows.groups)

    profiles = table.profiles(table.resolve([coding.column for coding in before.level_counts]))
    found = rows.count_levels(list(map(finer_coding, before.level_counts, profiles, strict=True)))
    dropped = None
    if None in found.left_out:
        nobody = before.groups.counts.map(np.zeros_like)
        dropped = before.left_out.get(None, nobody), found.left_out[None]
    levels, filled = [], {}
    for (coding, old), (finer, new) in zip(
        before.level_counts.items(), found.counts.items(), strict=True
    ):
        blank = before.groups.counts - old.sum(axis=1) + old[:, coding.missing_code]
        filled[coding.column] = 1 - blank.weight.sum() / before.groups.counts.weight.sum()
        left_out = (blank, found.left_out[finer.column]) if finer.column in found.left_out else None
        levels.append(IndicatorDrift(groups, coding, old, finer, new, left_out or dropped))

    classes = count_classes(model, table, rows.found, before.assignment == "soft")
    gone, blind = groups.blind_spots(), find_blind_spots(model, rows, bool(levels), filled)
    notes = [*groups.notes, *rows.groups.notes, *found.notes]
    notes += notes_on_unseen(model, rows)
    notes += [
        f"{quoted(x.finer.column)} has new values: {listing(x.unseen_levels, 3)}."
        for x in levels
        if x.unseen_levels
    ]
    now = DiscrepancyResult(
        groups=rows.groups,
        class_counts=rows.groups.merge(classes)[:, before.class_names],
        class_names=before.class_names,
        level_counts=dict(x.named for x in levels),
        distance=before.distance,
        assignment=before.assignment,
        fitted=model,
        left_out=found.left_out,
    )
    faults = [*gone.faults, *blind.faults, *_groups_gone_blank(levels)]
    coded = find_blank_codes(table, columns, model, bool(levels))
    unjudged = [*gone.unjudged, *coded, *blind.unjudged]
    return DriftResult(before, now, groups, levels, dropped, faults, unjudged, notes)


def _groups_gone_blank(levels: list[IndicatorDrift]) -> Iterator[str]:
    """Where blanks are ignored, a group that has nothing else drops out of the comparison."""
    for x in levels:
        groups = x.groups
        was_filled = np.append(x.before.rows.sum(axis=1) / groups.before.counts.rows, 1.0)
        is_due = was_filled[groups.places] * groups.now.counts.rows >= 3 * MIN_NAMED_ROWS
        is_lost = ~groups.now.is_small & is_due & (x.now.rows.sum(axis=1) < MIN_NAMED_ROWS)
        if is_lost.any():
            lost = listing(groups.now.labels[g] for g in np.flatnonzero(is_lost))
            yield f"The indicator {quoted(x.finer.column)} is blank for nearly all of {lost}."
