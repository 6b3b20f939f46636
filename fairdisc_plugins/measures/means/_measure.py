"""Compare the mean of an amount, such as pay, a price or an error, between groups."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.wording import argument, counted, listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures.means._amounts import arranged, check_amounts, sum_amounts
from fairdisc_plugins.measures.means._result import MeanGaps
from fairdisc_plugins.roles import (
    ComparedGroups,
    GroupBins,
    GroupChoice,
    binning_notes,
    choose_strata,
    find_groups,
)
from fairdisc_plugins.tables import BLANK, KNOWN, WeightType, as_table, respelling_notes

_MOST_CELLS = 500_000


def mean_gaps(
    data: Any,
    *,
    groups: Columns,
    target: str,
    prediction: str | None = None,
    lower_is_better: bool | None = None,
    reference: Any = None,
    strata: Columns | None = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> MeanGaps:
    """Each group's mean of an amount, and its ratio to the best-off or the reference group.

    Parameters
    ----------
    target
        The amount, such as pay or a price. Rows that have none are left out.
    prediction
        A model's estimate of the target. The amount is then the absolute error.
    lower_is_better
        Whether the group with the higher mean is the worse off, as for a price. By default it is
        so only for an error.
    reference, strata, min_group_share, exclude_groups
        As in `outcome_rates`.
    groups, weights, weight_type, clusters, group_bins
        As in `group_discrepancy`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"g": list("aabb"), "pay": [40, 50, 45, 55]})
    >>> round(mean_gaps(frame, groups="g", target="pay").ratio, 3)
    0.9
    """
    choice = GroupChoice(reference, min_group_share, exclude_groups)
    check_direction(lower_is_better, prediction is not None)
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, within = table.resolve(groups), table.resolve(strata)
    amounts = [*table.resolve(target), *table.resolve(prediction)]
    if len(set(amounts) - set(group_columns)) != 1 + (prediction is not None):
        raise DefinitionError(
            "The target and the prediction must each be one column, and not a group column."
        )
    table = table.narrow(list(dict.fromkeys([*group_columns, *amounts, *within])))
    found = find_groups(table, group_columns, group_bins)
    check_amounts(table, amounts)
    codings, notes = choose_strata(table, within, [*group_columns, *amounts])

    cells, group, codes = sum_amounts(table, found, codings, amounts)
    distinct, stratum = np.unique(codes, axis=0, return_inverse=True)
    if len(found) * len(distinct) > _MOST_CELLS:
        raise DataError(
            f"{len(found):,} groups in {len(distinct):,} strata are too many; the limit of their "
            f"product is {_MOST_CELLS:,}."
        )
    sums = arranged(cells, (group, stratum.ravel()), (len(found), len(distinct)))
    compared = ComparedGroups.of(found, sums.rows[..., KNOWN, 0].sum(axis=1), choice)
    sums = compared.merge(sums)
    blank = sums[..., BLANK, 0].sum(axis=1)
    notes += [*binning_notes(found), *compared.notes, *respelling_notes([*found.codings, *codings])]
    if n_rows := blank.rows.sum():
        columns = listing(amounts, last="or")
        notes.append(f"This leaves out {counted(n_rows, 'row')} with no {columns}.")
    return MeanGaps(
        compared,
        sums[:, :, KNOWN],
        blank,
        [tuple(c.names[k] for c, k in zip(codings, row, strict=True)) for row in distinct],
        amounts[0],
        [*amounts, None][1],
        bool(lower_is_better) or prediction is not None,
        notes,
    )


def check_direction(lower_is_better: object, is_error: bool) -> None:
    name = argument("lower_is_better")
    if not isinstance(lower_is_better, bool | np.bool_ | None):
        raise DefinitionError(f"{name} must be true or false; got {lower_is_better!r}.")
    if is_error and lower_is_better is not None and not lower_is_better:
        raise DefinitionError(
            f"With a prediction the amount is its error, so {name} cannot be false."
        )
