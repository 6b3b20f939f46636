"""Check how a user wants an audit's groups to be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from fairdisc_plugins._utils.arguments import Columns, as_list
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles._compared_groups import ComparedGroups, GroupChoice
from fairdisc_plugins.roles._groups import find_groups
from fairdisc_plugins.roles._identifiers import is_identifier
from fairdisc_plugins.roles._naming import list_groups
from fairdisc_plugins.roles._scope import Scope
from fairdisc_plugins.roles._strata import choose_strata
from fairdisc_plugins.tables import MISSING, Groups, Label, Table

_MOST_CROSSED = 6


@dataclass(frozen=True)
class Comparing:
    references: dict[str, Label]
    """By sensitive column."""
    strata: list[str]
    min_group_share: float
    excluded: list[Label | None]
    pairs: dict[str, list[str]]
    """The columns of each intersection, by its name."""
    subgroups: list[str]
    """The columns that the user added to the search."""
    searched: list[str]


def choose_comparing(
    table: Table,
    scope: Scope,
    *,
    reference: Any,
    strata: Columns | None,
    min_group_share: float,
    exclude_groups: Any,
    intersections: bool,
    subgroups: Columns | None,
) -> Comparing:
    """Every label must occur, as a slip would otherwise go unseen."""
    groupings = {name: find_groups(table, [name], scope.bins_of(name)) for name in scope.sensitive}
    judged = [*as_list(scope.target), *scope.outputs]
    within, added = table.resolve(strata), table.resolve(subgroups)
    choose_strata(table, within, [*scope.sensitive, *judged])
    if both := [name for name in [*added, *scope.indicators] if name in scope.outputs]:
        raise DefinitionError(f"{listing(both)} is judged, so it cannot describe the rows too.")
    if unfit := [p.column for p in table.profiles(added) if p.column in judged or is_identifier(p)]:
        raise DefinitionError(f"The target or an identifier defines no subgroup: {listing(unfit)}.")
    excluded = [None if label in (None, MISSING) else label for label in as_list(exclude_groups)]
    for label in excluded:
        if label is not None:
            _columns_with(label, groupings, "exclude_groups")
    references = _references(table, reference, groupings)
    for name, groups in groupings.items():
        choice = GroupChoice(references.get(name), min_group_share, excluded)
        if name in references:  # It must be sizeable, and not left out.
            ComparedGroups.of(groups, choice=choice)
    # The search takes no strata, so unasked it would fail the very gaps that they explain.
    is_searched = scope.sensitive and (added or (len(scope.sensitive) > 1 and not within))
    return Comparing(
        references=references,
        strata=within,
        min_group_share=min_group_share,
        excluded=excluded,
        pairs=_pairs(scope.sensitive) if intersections else {},
        subgroups=added,
        searched=list(dict.fromkeys([*scope.sensitive, *added])) if is_searched else [],
    )


def _columns_with(label: Any, groupings: Mapping[str, Groups], name: str) -> list[str]:
    alone = GroupChoice(exclude_groups=[label])
    if found := [column for column, groups in groupings.items() if alone.is_left_out(groups).any()]:
        return found
    known = [
        f"{quoted(column)} has {list_groups(groups.labels, groups.counts.rows, 8)}"
        for column, groups in groupings.items()
    ]
    raise DataError(
        f"{quoted(label)} in {argument(name)} is not a group: "
        f"{'; '.join(known) or 'there is no sensitive column'}."
    )


def _references(table: Table, given: Any, groupings: Mapping[str, Groups]) -> dict[str, Label]:
    chosen: list[tuple[str, Label]] = []
    for item in [given] if isinstance(given, Mapping) else as_list(given):
        if isinstance(item, Mapping):
            chosen += [(table.resolve(column)[0], label) for column, label in item.items()]
        elif len(found := _columns_with(item, groupings, "reference")) == 1:
            chosen.append((found[0], item))
        else:
            raise DefinitionError(
                f"The reference {quoted(item)} is a group of {listing(found)}, so name its column."
            )
    references = dict(chosen)
    if strays := references.keys() - groupings.keys():
        raise DefinitionError(
            f"A reference is given for {listing(strays)}, which is not sensitive."
        )
    if len(references) < len(chosen):
        raise DefinitionError("A sensitive column can have only one reference group.")
    return references


def _pairs(sensitive: Sequence[str]) -> dict[str, list[str]]:
    if not 2 <= len(sensitive) <= _MOST_CROSSED:
        raise DefinitionError(
            f"{argument('intersections')} takes from 2 to {_MOST_CROSSED} sensitive columns; there "
            f"{'is' if len(sensitive) == 1 else 'are'} {len(sensitive)}."
        )
    pairs = {" & ".join(pair): list(pair) for pair in combinations(sensitive, 2)}
    if same := pairs.keys() & set(sensitive):
        raise DefinitionError(
            f"{listing(same)} is both a column and an intersection. Name it once."
        )
    return pairs
