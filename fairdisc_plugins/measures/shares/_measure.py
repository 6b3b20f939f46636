"""Compare each group's share of the rows with the share that is expected."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.wording import argument, counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures.shares._expected import Expected, group_key, read_expected
from fairdisc_plugins.measures.shares._result import GroupShares
from fairdisc_plugins.roles import GroupBins, binning_notes, find_groups
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Categories,
    Coding,
    Groups,
    Table,
    WeightType,
    as_table,
    respelling_notes,
)


def group_shares(
    data: Any,
    *,
    groups: Columns,
    expected: Any,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> GroupShares:
    """Each group's share of the rows that have a label, against the share that is expected.

    Parameters
    ----------
    expected
        Each group's share, by its label in any letter case; the shares add up to one. The label of
        an intersection is a tuple, or text such as `"Black & Female"`. Or a `Baseline` of the same
        group columns, whose own sampling noise then widens the bounds.
    groups, weights, weight_type, clusters, group_bins
        As in `group_discrepancy`, but numbers are cut only at the edges that `group_bins` or the
        baseline gives.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"g": list("abbb")})
    >>> group_shares(frame, groups="g", expected={"a": 0.5, "b": 0.5}).ratio
    0.5
    """
    due = read_expected(expected)
    table = as_table(data, weights, weight_type, clusters=clusters)
    columns = table.resolve(groups)
    if not columns:
        raise DefinitionError("Name at least one group column.")
    if due.codings:
        columns = _baseline_columns(table, columns, due, group_bins)
    table = table.narrow(columns)
    found = _find(table, columns, due, group_bins)

    place_of = {group_key(label): k for k, label in enumerate(due.labels)}
    n = len(place_of)
    places = np.array([place_of.get(group_key(label), n) for label in found.labels])
    places[found.is_missing] = n + 1
    rows, is_named = found.counts.rows, found.counts.rows >= MIN_NAMED_ROWS
    strangers = np.flatnonzero((places == n) & is_named)
    unexpected = {
        found.labels[g]: float(rows[g]) for g in sorted(strangers, key=lambda g: -rows[g])
    }
    counts = found.counts.gather(places, (n + 2,))
    if not counts.rows[:n].any():
        own = f"Its groups are {listing(unexpected, 10)}." if unexpected else "It names no group."
        raise DataError(
            f"{listing(columns)} holds none of the expected groups, {listing(due.labels)}. {own}"
        )
    notes = [*binning_notes(found), *respelling_notes(found.codings)]
    if n_rows := counts.rows[n]:
        among = f", in {listing(unexpected, 10)}" * bool(unexpected)
        notes.append(f"The total includes {counted(n_rows, 'row')} of unexpected groups{among}.")
    if n_rows := counts.rows[n + 1]:
        names = listing(columns, last="or")
        notes.append(f"This leaves out {counted(n_rows, 'row')} with no {names}.")
    return GroupShares(columns, due, counts, unexpected, notes)


def _baseline_columns(
    table: Table, columns: list[str], due: Expected, group_bins: GroupBins
) -> list[str]:
    """The same columns in the baseline's order, in which its intersections are named."""
    if group_bins is not None:
        raise DefinitionError(f"{argument('group_bins')} has no effect, as a baseline has its own.")
    theirs = [coding.column for coding in due.codings]
    if sorted(x.casefold() for x in theirs) != sorted(x.casefold() for x in columns):
        raise DefinitionError(
            f"The baseline's groups are those of {listing(theirs)}, not of {listing(columns)}."
        )
    return table.resolve(theirs)


def _find(table: Table, columns: Sequence[str], due: Expected, group_bins: GroupBins) -> Groups:
    """Unlike the other measures this takes a single group, as the others may have been lost."""
    if group_bins is not None:
        cuts = group_bins.values() if hasattr(group_bins, "values") else [group_bins]
        if any(isinstance(x, int) for x in cuts):
            raise DefinitionError(
                f"Quantiles always have equal shares, so give {argument('group_bins')} as edges."
            )
        return find_groups(table, columns, group_bins)
    codings: list[Coding] = []
    for profile, theirs in zip(
        table.profiles(columns), due.codings or [None] * len(columns), strict=True
    ):
        if isinstance(theirs, Bins):
            codings.append(replace(theirs, column=profile.column))
        elif profile.is_complete:
            codings.append(Categories.of(profile))
        else:
            raise DataError(
                f"{quoted(profile.column)} has {profile.distinct:,} values, too many to be groups."
            )
    return table.groups(codings)
