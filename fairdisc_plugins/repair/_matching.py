"""The suite that matches repaired data. Each change keeps an expectation's meaning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fairdisc_plugins import gates
from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins.gates import Suite
from fairdisc_plugins.repair._parts import SCANS
from fairdisc_plugins.repair._problem import DataGate, Problem
from fairdisc_plugins.tables import Bins

Changes = dict[str, Any]
"""The arguments of one expectation that get new values."""


def weighted_arguments(problem: Problem, own: DataGate) -> Changes:
    """For a data gate, once there are new weights."""
    gate, new = own.gate, problem.new_weights[own.own_weights]
    changes: Changes = {"weight_column": new, "weight_type": "sampling"} | _fixed_groups(own)
    if isinstance(gate, SCANS):
        # A scan skips only the weights that it uses, and never scanned any of these.
        others = [own.own_weights, *problem.new_weights.values()]
        if unscanned := [name for name in others if name not in (None, new)]:
            changes["allowed_columns"] = [*as_list(gate.allowed_columns), *unscanned]
    return changes


def changes_to_suite(
    problem: Problem, removed: Sequence[str], added: list[str], data: pd.DataFrame
) -> dict[int, Changes]:
    """By place in the suite. `data` is the repaired data, and `added` its columns of weights."""
    found = {x.place: weighted_arguments(problem, x) for x in problem.gates if added}
    for place, (entry, item) in enumerate(zip(problem.suite.entries, problem.items, strict=True)):
        if isinstance(item, gates.ExpectNoUndeclaredSensitiveAttributes) and added:
            found[place] = _declaring(item, added, data)
        elif place not in found:
            found[place] = _of_columns(entry.stored["type"], entry.arguments, removed, added)
    return {place: changes for place, changes in sorted(found.items()) if changes}


def changed_suite(suite: Suite, changes: dict[int, Changes]) -> Suite:
    entries = [
        replace(entry, stored={**entry.stored, "kwargs": entry.arguments | changes.get(place, {})})
        for place, entry in enumerate(suite.entries)
    ]
    return replace(suite, entries=entries)


def _fixed_groups(own: DataGate) -> Changes:
    """Quantiles move with the weights, so groups that were cut at them keep their edges."""
    gate = own.gate
    if isinstance(gate, gates.ExpectNoDisadvantagedSubgroups):
        # Edges would end the search of a column's common values, so such a column is left alone.
        columns = own.before.result.space.columns
        codings = [x.coding for x in columns if x.coding == x.groups.codings[0]]
    elif "group_bins" in gate.__fields__:
        codings = [coding for groups in own.groupings for coding in groups.codings]
    else:
        return {}
    edges = {x.column: list(x.edges) if isinstance(x, Bins) else None for x in codings}
    given = getattr(gate, "group_bins")  # noqa: B009
    cuts = [given.get(name) if isinstance(given, dict) else given for name in edges if edges[name]]
    return {} if all(isinstance(x, list) for x in cuts) else {"group_bins": edges}


def _declaring(
    gate: gates.ExpectNoUndeclaredSensitiveAttributes, added: list[str], data: pd.DataFrame
) -> Changes:
    """The weights are no candidate, and must not take the place of one."""
    changes: Changes = {"declared_columns": [*as_list(gate.declared_columns), *added]}
    if (result := gate.copy(update=changes).run(data).result) is not None:
        ranked = result.ranking.index[result.ranking["candidate"]]
        ahead = (~ranked.isin(added)).cumsum() < gate.top_n
        if n_taken := int((ranked.isin(added) & ahead).sum()):
            changes["top_n"] = gate.top_n + n_taken
    return changes


def _of_columns(kind: str, given: Changes, removed: Sequence[str], added: list[str]) -> Changes:
    """For GX's expectations of which columns there are, or how many."""
    if kind.startswith("expect_table_column_count_") and (more := len(added) - len(removed)):
        counts = ("value", "min_value", "max_value")
        return {k: given[k] + more for k in counts if given.get(k) is not None}
    if kind.startswith("expect_table_columns_to_match_") and added:
        lists = ("column_list", "column_set")
        return {k: [*given[k], *added] for k in lists if given.get(k) is not None}
    return {}
