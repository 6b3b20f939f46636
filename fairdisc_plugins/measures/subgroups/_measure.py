"""Search conjunctions of column values for people who fare worse than the rest."""

from typing import Any

from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, as_list, check_number
from fairdisc_plugins._utils.wording import argument, counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures.subgroups._conditions import range_notes, read_columns
from fairdisc_plugins.measures.subgroups._counting import count_subgroups
from fairdisc_plugins.measures.subgroups._result import SubgroupSearch
from fairdisc_plugins.measures.subgroups._space import Space
from fairdisc_plugins.roles import MIN_GROUP_ROWS, GroupBins, choose_favorable, read_outcomes
from fairdisc_plugins.tables import WeightType, as_table, respelling_notes

MOST_COLUMNS = 20
MOST_SUBGROUPS = 2_000_000


def find_subgroups(
    data: Any,
    *,
    columns: Columns,
    target: str,
    favorable_label: Any = None,
    min_share: float = 0.05,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> SubgroupSearch:
    """Compare each subgroup that up to three of `columns` define with the rest of the rows.

    Any subgroup of 30 rows can fail. A pass vouches for those that hold `min_share` of the rows
    and leave as many, as the bounds of smaller ones are too wide. Numbers are cut into five
    ranges, or by `group_bins`. The other arguments are as in `outcome_rates`.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"a": list("xxyy") * 200, "b": list("uvuv") * 200})
    >>> frame["hired"] = (frame.a == "x") == (frame.b == "u")
    >>> search = find_subgroups(frame, columns=["a", "b"], target="hired")
    >>> search.judge(0.8).subgroups.index.tolist()
    ['a = x & b = v', 'a = y & b = u']
    """
    columns = as_list(columns)
    check_columns(columns)
    check_min_share(min_share)
    table = as_table(data, weights, weight_type, clusters=clusters)
    names, [target] = table.resolve(columns), table.resolve(target)
    if target in names:
        raise DefinitionError("The target cannot be one of the columns that are searched.")
    table = table.narrow([*names, target])
    labels, notes = choose_favorable(table, target, favorable_label)
    outcomes = read_outcomes(table, target, labels)
    outcomes.require_unfavorable()
    space = Space(read_columns(table, names, group_bins, min_share))
    if space.size > MOST_SUBGROUPS:
        widest = max(space.columns, key=lambda column: len(column.conditions))
        raise DataError(
            f"These columns make {space.size:,} subgroups; the limit is {MOST_SUBGROUPS:,}. Search "
            f"fewer columns, merge levels, or cut numbers with {argument('group_bins')}. "
            f"{quoted(widest.coding.column)} has the most values or ranges: "
            f"{len(widest.conditions):,}."
        )
    if not space.size:
        raise DataError(
            f"No value of {listing(names, last='or')} has {MIN_GROUP_ROWS} rows, so there is no "
            "subgroup to judge."
        )
    tallies, cells = count_subgroups(table, space, outcomes)

    notes = [*notes, *range_notes(space.columns)]
    notes += respelling_notes([*(column.coding for column in space.columns), outcomes.coding])
    n_known = float(outcomes.rows @ outcomes.is_known)
    if left_out := round(space.columns[0].groups.counts.rows.sum() - n_known):
        notes.append(f"This leaves out {counted(left_out, 'row')} with no {quoted(target)}.")
    if cells.is_sample:
        notes.append(
            "Every figure counts all the rows, but the choice of which failing subgroups to name "
            "is made on a sample."
        )
    return SubgroupSearch(space, target, tallies, cells, min_share, notes)


def check_min_share(min_share: float) -> None:
    check_number("min_share", min_share, 0, 0.25)


def check_columns(columns: Columns) -> None:
    if not 0 < (n_columns := len(as_list(columns))) <= MOST_COLUMNS:
        raise DefinitionError(
            f"Name from 1 to {MOST_COLUMNS} columns to search; got {n_columns:,}."
        )
