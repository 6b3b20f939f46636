"""Group discrepancy: Algorithm 1 of the discrepancy paper, and a check of each indicator alone."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import Continuous, Criterion, LatentClasses, Missing
from fairdisc_plugins.measures.discrepancy._blank_codes import find_blank_codes
from fairdisc_plugins.measures.discrepancy._classes import (
    ClassModel,
    Fitted,
    count_at_each_size,
    count_classes,
)
from fairdisc_plugins.measures.discrepancy._frozen import (
    BlindSpots,
    find_blind_spots,
    notes_on_unseen,
)
from fairdisc_plugins.measures.discrepancy._indicators import IndicatorRows
from fairdisc_plugins.measures.discrepancy._result import Assignment, DiscrepancyResult
from fairdisc_plugins.roles import GroupBins, binning_notes, find_groups, without_identifiers
from fairdisc_plugins.stats.distances import Distance
from fairdisc_plugins.tables import (
    MAX_CELLS,
    Counts,
    Table,
    WeightType,
    as_table,
    respelling_notes,
)

_REFIT_SCALE = 0.25
"""`benchmarks.trust.refits` shows that the bounds then hold on public data."""


def group_discrepancy(
    data: Any,
    *,
    groups: Columns,
    indicators: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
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
    clusters
        A column whose rows are not independent where they share a value, such as a patient's
        number. Tests and bounds then count its values and not the rows.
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
        Seeds the default model, and a clusterer that has no seed.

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
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns = table.resolve(groups)
    columns, notes = _indicator_columns(table, group_columns, indicators, chosen.columns)
    table = table.narrow([*group_columns, *columns])
    rows = IndicatorRows.read(
        table, find_groups(table, group_columns, group_bins), columns, chosen.settings.missing
    )
    table, found, compared = rows.table, rows.found, rows.groups
    levels = rows.count_levels(chosen.level_codings(table, columns))
    if not any(np.count_nonzero(counts.rows.sum(axis=0)) > 1 for counts in levels.counts.values()):
        raise DataError(
            f"No indicator varies ({listing(columns)}), so there is nothing to compare."
        )

    fitted, soft = chosen.fit(table, columns), assignment == "soft"
    classes = compared.merge(count_classes(fitted, table, found, soft))
    if not per_indicator and classes.rows.shape[1] < 2:
        raise DataError(
            "The indicators support only one class, which cannot tell groups apart. Add "
            "indicators, or leave per_indicator on."
        )
    notes += [*binning_notes(found), *compared.notes, *levels.notes]
    notes += respelling_notes([*found.codings, *levels.counts])
    order, others = list(range(classes.rows.shape[1])), None
    if isinstance(fitted, LatentClasses):
        notes += notes_on_unseen(fitted, rows) if chosen.is_fitted else fitted.notes
        if ordered := distance == "earth_movers":
            order = fitted.mixture.main_axis_order()
        if not chosen.is_fitted and isinstance(chosen.settings.n_components, str):
            at_each_size = count_at_each_size(fitted, table, found, soft, ordered)
            others = {size: compared.merge(counts) for size, counts in at_each_size.items()}
    blind = (
        find_blind_spots(fitted, rows, per_indicator) if chosen.is_fitted else BlindSpots([], [])
    )
    # Each indicator alone is compared on this batch's own levels, whatever the classes can read.
    hidden = blind.faults if per_indicator else levels.hidden_from_classes
    coded = find_blank_codes(table, columns, fitted, per_indicator)
    return DiscrepancyResult(
        groups=compared,
        class_counts=classes[:, order],
        class_names=order,
        level_counts=levels.counts if per_indicator else {},
        distance=distance,
        assignment=assignment,
        fitted=fitted,
        other_counts=others,
        refit_error=0.0 if chosen.is_fitted else _refit_error(levels.counts.values(), fitted),
        left_out=levels.left_out,
        unjudged=[*levels.unjudged, *hidden, *coded, *blind.unjudged],
        faults=list(dict.fromkeys([*levels.faults, *([] if per_indicator else blind.faults)])),
        notes=list(dict.fromkeys(notes)),
    )


def _refit_error(levels: Collection[Counts], fitted: Fitted) -> float:
    """Another batch gives other classes, which move a gap in proportion to its size.

    Real data holds no exact number of classes, so a fit with k parameters settles only as the
    fourth root of k / n. Here k is that of one class.
    """
    n_parameters = sum(np.count_nonzero(counts.rows.sum(axis=0)[1:]) for counts in levels) + 1
    n_rows = max(float(counts.sum().effective) for counts in levels)
    is_sampled = isinstance(fitted, LatentClasses) and fitted.sampled
    n_fitted = min(n_rows, MAX_CELLS if is_sampled else np.inf)
    return float(_REFIT_SCALE * (n_parameters / n_fitted) ** 0.25)


def _indicator_columns(
    table: Table, groups: list[str], named: Columns | None, fitted: list[str] | None
) -> tuple[list[str], list[str]]:
    notes: list[str] = []
    if named is None and fitted is None:
        columns, notes = without_identifiers(table, [x for x in table.columns if x not in groups])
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
    return columns, notes
