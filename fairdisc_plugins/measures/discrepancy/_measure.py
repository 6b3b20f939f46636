"""Group discrepancy: Algorithm 1 of the discrepancy paper, and a check of each indicator alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import Continuous, Criterion, LatentClasses, Missing
from fairdisc_plugins.measures.discrepancy._classes import (
    ClassModel,
    count_at_each_size,
    count_classes,
    unseen_notes,
)
from fairdisc_plugins.measures.discrepancy._result import Assignment, DiscrepancyResult
from fairdisc_plugins.roles import GroupBins, binning_notes, find_groups
from fairdisc_plugins.stats.distances import Distance
from fairdisc_plugins.tables import (
    Coding,
    Counts,
    Groups,
    Table,
    WeightType,
    as_table,
    respelling_notes,
)


def group_discrepancy(
    data: Any,
    *,
    groups: Columns,
    indicators: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    model: Any = None,
    n_components: int | Criterion | None = None,
    continuous: Continuous | None = None,
    missing: Missing | None = None,
    group_bins: GroupBins = None,
    distance: Distance = "cosine",
    assignment: Assignment = "hard",
    per_indicator: bool = True,
    random_state: int | np.random.RandomState | None = 0,
) -> DiscrepancyResult:
    """Measure how differently groups are spread over latent classes.

    Classes are fitted on the indicators alone, and each row goes to its likeliest class. The
    discrepancy of two groups is 1 - cosine between their class shares.

    Parameters
    ----------
    groups
        One column, or several for their intersections. Missing values form a named group.
    indicators
        The columns to fit on. By default, those of a fitted `model`, or else all the others.
    weights, weight_type
        A column's name or an array. Whole numbers need `weight_type`: `"frequency"` if each
        counts rows, or `"sampling"`.
    model
        A `LatentClassModel`, its JSON, or a scikit-learn style clusterer. A fitted one is used as
        it is; any other is copied and then fitted.
    n_components, continuous, missing
        As in `LatentClassModel`, whose defaults apply.
    group_bins
        Cuts a numeric group column: a number of quantiles, a list of edges, or either by column.
    distance
        How class shares are compared. `"kl"` adds half a row to each class, and
        `"earth_movers"` orders the classes along the main axis of their profiles.
    assignment
        `"soft"` shares each row among the classes by its probabilities.
    per_indicator
        Also compare each indicator alone, as classes cannot see one that is unrelated to the rest.
    random_state
        Seeds the default model, a clusterer that has no seed, and the intervals.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> indicators = ["education", "occupation", "marital-status", "hours-per-week"]
    >>> result = group_discrepancy(load_adult(), groups="sex", indicators=indicators)
    >>> result.judge(threshold=0.1).outcome
    'fail'
    """
    check_choice("distance", distance, Distance)
    check_choice("assignment", assignment, Assignment)
    chosen = ClassModel.of(
        model, random_state, n_components=n_components, continuous=continuous, missing=missing
    )
    table = as_table(data, weights, weight_type)
    group_columns = table.resolve(groups)
    columns = _indicator_columns(table, group_columns, indicators, chosen.columns)
    table = table.narrow([*group_columns, *columns])
    if chosen.settings.missing == "drop":
        table = table.complete(columns)
    found = find_groups(table, group_columns, group_bins)
    codings = chosen.level_codings(table, columns)
    levels = count_levels(table, found, codings, chosen.settings.missing)
    if not any(np.count_nonzero(counts.rows.sum(axis=0)) > 1 for counts in levels.values()):
        raise DataError(
            f"No indicator varies ({listing(columns)}), so there is nothing to compare."
        )

    fitted, soft = chosen.fit(table, columns), assignment == "soft"
    classes = count_classes(fitted, table, found, soft)
    if not per_indicator and classes.rows.shape[1] < 2:
        raise DataError(
            "The indicators support only one class, which cannot tell groups apart. Add "
            "indicators, or leave per_indicator on."
        )
    notes = [*binning_notes(found), *respelling_notes([*found.codings, *codings])]
    order, at_each_size = list(range(classes.rows.shape[1])), {}
    if isinstance(fitted, LatentClasses):
        notes += unseen_notes(fitted, table, per_indicator) if chosen.is_fitted else fitted.notes
        if ordered := distance == "earth_movers":
            order = fitted.mixture.main_axis_order()
        if not chosen.is_fitted:
            at_each_size = count_at_each_size(fitted, table, found, soft, ordered)
    return DiscrepancyResult(
        groups=found,
        class_counts=classes[:, order],
        class_names=order,
        level_counts=levels if per_indicator else {},
        other_counts=at_each_size,
        distance=distance,
        assignment=assignment,
        fitted=fitted,
        notes=list(dict.fromkeys(notes)),
        seed=as_seed(random_state),
    )


def count_levels(
    table: Table, groups: Groups, codings: Sequence[Coding], missing: Missing
) -> dict[Coding, Counts]:
    """For each indicator, groups x codes; without the missing values, unless they are a level."""
    levels = {}
    for coding, counts in zip(codings, table.crosstabs(groups, codings), strict=True):
        is_level = (np.arange(coding.n_codes) != coding.missing_code) | (missing == "level")
        levels[coding] = counts.map(partial(np.multiply, is_level))
    return levels


def _indicator_columns(
    table: Table, groups: list[str], named: Columns | None, fitted: list[str] | None
) -> list[str]:
    if named is None and fitted is None:
        columns = [column for column in table.columns if column not in groups]
    else:
        columns = table.resolve(fitted if named is None else named)
    if fitted is not None and set(table.resolve(fitted)) != set(columns):
        raise DefinitionError(
            f"The model was fitted on {listing(fitted)}, but the indicators are {listing(columns)}."
        )
    if overlap := [column for column in columns if column in groups]:
        raise DefinitionError(
            f"The group column {listing(overlap)} is among the indicators, which would make the "
            "groups differ by definition."
        )
    if not columns:
        raise DefinitionError("Name at least one indicator column.")
    return columns
