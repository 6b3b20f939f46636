"""Compare a model's scores between groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, as_list, check_number
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import argument, counted, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures.means._amounts import arranged, check_amounts, sum_amounts
from fairdisc_plugins.measures.scores._auc import count_auc
from fairdisc_plugins.measures.scores._result import NO_OUTCOME, ScoreGaps
from fairdisc_plugins.roles import (
    ComparedGroups,
    GroupBins,
    GroupChoice,
    binning_notes,
    choose_favorable,
    find_groups,
    read_outcomes,
)
from fairdisc_plugins.stats.calibration import N_BINS
from fairdisc_plugins.tables import (
    BLANK,
    KNOWN,
    Bins,
    Counts,
    Table,
    WeightType,
    as_table,
    respelling_notes,
)

_TENTHS = np.linspace(0, 1, N_BINS + 1)[1:-1]
_ROUNDING = 1e-6
"""How far past its range a score may lie, as a share of that range."""
_HALF = 0.5 * (1 - 1e-11)
"""Short of a half, so that an exact tie does not turn on the rounding of a sum."""


def score_gaps(
    data: Any,
    *,
    groups: Columns,
    score: str,
    target: str | None = None,
    favorable_label: Any = None,
    score_range: Sequence[float] | None = None,
    reference: Any = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> ScoreGaps:
    """Each group's scoring rate, mean score, AUC and calibration error, and the gaps between them.

    Parameters
    ----------
    score
        A number that is higher where the favourable outcome is likelier. For calibration it must
        be that chance, from 0 to 1.
    target, favorable_label
        The true outcome, which AUC and calibration need, and its favourable label or labels.
    score_range
        The lowest and the highest score that is allowed.
    reference, min_group_share, exclude_groups
        As in `outcome_rates`. The median is that of all rows, with the groups that are left out.
    groups, weights, weight_type, clusters, group_bins
        As in `group_discrepancy`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"g": list("aabb"), "s": [0.1, 0.4, 0.6, 0.9]})
    >>> score_gaps(frame, groups="g", score="s").by_group["scoring_rate"].tolist()
    [0.0, 1.0]
    """
    choice = GroupChoice(reference, min_group_share, exclude_groups)
    allowed = read_range(score_range)
    if target is None and as_list(favorable_label):
        raise DefinitionError(f"{argument('favorable_label')} has no effect without a target.")
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, scores, targets = map(table.resolve, (groups, score, target))
    if len({*scores, *targets} - set(group_columns)) != 1 + (target is not None):
        raise DefinitionError(
            "The score and the target must each be one column, and not a group column."
        )
    table, [score] = table.narrow([*group_columns, *scores, *targets]), scores
    found = find_groups(table, group_columns, group_bins)
    check_amounts(table, scores)
    truth, notes = None, list[str]()
    # Outcomes often arrive long after the scores, so a batch may have none yet.
    if targets and table.profiles(targets)[0].distinct:
        labels, notes = choose_favorable(table, targets[0], favorable_label)
        truth = read_outcomes(table, targets[0], labels)

    median, chances = _median(table, score), _widened((0, 1))
    limits = _widened(allowed) if allowed else (-np.inf, np.inf)
    bins = Bins.at(table.profiles(scores)[0], [*_TENTHS, median, *chances, *limits])
    codings = [bins, truth.coding] if truth else [bins]
    cells, group, codes = sum_amounts(table, found, codings, scores)
    top = np.array([*bins.edges, np.inf, np.inf])[codes[:, 0]]
    outside, not_chances = (
        float(cells.rows[(top <= low) | (top > high), KNOWN, 0].sum())
        for low, high in (limits, chances)
    )
    if allowed and outside:
        raise DataError(
            f"{quoted(score)} lies outside its range of {allowed[0]:g} to {allowed[1]:g} in "
            f"{counted(outside, 'row')}."
        )
    outcome = np.full(len(group), NO_OUTCOME)
    if truth:
        outcome = np.where(truth.is_known, truth.is_favorable, NO_OUTCOME)[codes[:, 1]]
    places = group, np.searchsorted(_TENTHS, top), outcome
    sums = arranged(cells, places, (len(found), N_BINS, NO_OUTCOME + 1))
    halves = arranged(cells[:, KNOWN, 0], (group, (top > median) + 0), (len(found), 2))

    compared = ComparedGroups.of(found, halves.rows.sum(axis=1), choice)
    sums = compared.merge(sums)
    notes += [*binning_notes(found), *compared.notes, *respelling_notes([*found.codings, *codings])]
    ordered = Counts.of_rows(np.zeros((len(compared), 2)))
    slack: Floats = np.zeros(len(compared))
    if truth:
        ordered, slack, more = count_auc(table, found, compared, truth, score)
        notes += more
    return ScoreGaps(
        compared,
        sums[..., KNOWN, :],
        sums[..., BLANK, 0].sum(axis=1),
        compared.merge(halves),
        ordered,
        slack,
        not_chances,
        score,
        [*targets, None][0],
        notes,
    )


def read_range(score_range: Any) -> tuple[float, float] | None:
    if score_range is None:
        return None
    ends = [check_number("score_range", end, -1e30, 1e30) for end in as_list(score_range)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise DefinitionError(
            f"{argument('score_range')} must be the lowest score and then the highest; got "
            f"{score_range!r}."
        )
    return ends[0], ends[1]


def _widened(ends: tuple[float, float]) -> tuple[float, float]:
    slack = _ROUNDING * (ends[1] - ends[0])
    return ends[0] - slack, ends[1] + slack


def _median(table: Table, score: str) -> float:
    """Of two middle scores the lower, which leaves the same rows above it as their mean does."""
    [profile] = table.profiles([score])
    if profile.kind == "category":
        everyone = table.groups([])
        table.power_sums(everyone, [score])  # It names any value that is not a number.
        cells = table.cells([], [score])
        assert cells is not None
        order = np.argsort(cells.numbers[:, 0])[: np.count_nonzero(~np.isnan(cells.numbers))]
        running = np.cumsum(cells.counts.weight[order])
        return float(cells.numbers[order[np.searchsorted(running, _HALF * running[-1])], 0])
    return table.quantile(score, _HALF)
