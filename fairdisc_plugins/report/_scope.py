"""Decide the part that each column plays, and keep the reason for each choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairdisc_plugins._utils.arguments import Columns, as_list
from fairdisc_plugins._utils.twins import twin_notes
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import (
    MIN_GROUP_ROWS,
    binning_notes,
    find_groups,
    outcome_rates,
    rank_sensitive_attributes,
    read_outcomes,
)
from fairdisc_plugins.roles import holds_codes, likely_sensitive
from fairdisc_plugins.tables import (
    MAX_COLUMNS,
    MAX_LEVELS,
    Bins,
    Categories,
    Groups,
    Label,
    Profile,
    Table,
    label_key,
)

MAX_SENSITIVE = 20
_EMPTY, _CONSTANT = "It is empty.", "It has one value in every row."
_QUANTILES = 5
_FROM_RANKING = 3
_MOST_RANKED_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Scope:
    sensitive: list[str]
    group_bins: dict[str, list[float]]
    """The edges at which each numeric sensitive column is cut."""
    target: str | None
    favorable: list[Label]
    features: list[str]
    """The other columns that are examined."""
    left_out: dict[str, str]
    """The columns that are not, each with the reason."""
    lookalikes: list[str]
    """Features whose names or labels suggest that they are sensitive too."""
    assumptions: list[str]
    notes: list[str]

    def bins_of(self, column: str) -> dict[str, list[float]] | None:
        return {column: self.group_bins[column]} if column in self.group_bins else None

    def besides(self, column: str) -> list[str]:
        """The columns that a scan for one sensitive column sets aside."""
        # A column that is constant today may not be tomorrow, so a gate must go on scanning it.
        unused = [name for name, why in self.left_out.items() if why not in (_EMPTY, _CONSTANT)]
        return [*(other for other in self.sensitive if other != column), *unused]


def choose_scope(
    table: Table,
    *,
    sensitive: Columns | None = None,
    target: str | None = None,
    favorable_label: Any = None,
    ignore: Columns | None = None,
    group_bins: Mapping[str, Any] | None = None,
    unweighted: Table | None = None,
) -> Scope:
    """Check what the user named, and fill in the rest. Every refusal comes before any long work.

    Weights that count rows make an identifier seem to repeat, so it is sought in `unweighted`.
    """
    if len(table.columns) > MAX_COLUMNS:
        raise DataError(f"There are {len(table.columns):,} columns; the limit is {MAX_COLUMNS:,}.")
    named, targets, ignored = map(table.resolve, (sensitive, target, ignore))
    _check_roles(named, targets, ignored, favorable_label)
    target = targets[0] if targets else None
    others = [name for name in table.columns if name not in {*named, *targets, *ignored}]
    stored = unweighted or table
    profiles = stored.profiles(others)
    left_out = dict.fromkeys(ignored, "You asked to ignore it.")
    left_out |= {p.column: why for p in profiles if (why := _why_unusable(p, stored))}
    usable = [p for p in profiles if p.column not in left_out]
    if crowded := [p.column for p in usable if p.kind == "category" and p.distinct > MAX_LEVELS]:
        raise DataError(
            f"{listing(crowded)} has too many labels; the limit is {MAX_LEVELS:,}. Merge its "
            "labels, or ignore it."
        )
    choices = [] if target is None else _favorable_choices(table, target, favorable_label)

    assumptions, lookalikes = [], likely_sensitive(usable)
    if not named:
        named, lookalikes, basis = lookalikes, [], "their names or labels"
        if not named and target is not None and usable:
            named = _best_ranked(table, target, choices[0], left_out)
            basis = f"how they rank against {quoted(target)}, which is only a hint"
        if named:
            assumptions.append(
                f"No sensitive column was named, so {listing(named, 10)} "
                f"{'were' if len(named) > 1 else 'was'} chosen, going by {basis}."
            )
    groupings = _groupings(table, named, group_bins or {})
    edges = {c.column: list(c.edges) for g in groupings for c in g.codings if isinstance(c, Bins)}
    favorable = choices[0] if choices else []
    if target is not None and len(choices) > 1:
        favorable = min(choices, key=lambda c: _lowest_ratio(table, named, edges, target, c))
        assumptions.append(
            f"No favourable label was named, so {quoted(target)} = {listing(favorable)} is taken "
            "as favourable: of the two labels, it is the stricter test."
        )
    features = [p.column for p in usable if p.column not in named]
    notes = [note for groups in groupings for note in _describe(groups)]
    return Scope(
        named, edges, target, favorable, features, left_out, lookalikes, assumptions, notes
    )


def _check_roles(
    sensitive: list[str], targets: list[str], ignored: list[str], favorable_label: Any
) -> None:
    if len(targets) > 1:
        raise DefinitionError(f"Name one target; got {listing(targets)}.")
    if as_list(favorable_label) and not targets:
        raise DefinitionError("A favourable label needs a target column.")
    if len(sensitive) > MAX_SENSITIVE:
        raise DefinitionError(f"The limit is {MAX_SENSITIVE} sensitive columns.")
    every = [*sensitive, *targets, *ignored]
    if twice := {name for name in every if every.count(name) > 1}:
        raise DefinitionError(
            f"{listing(sorted(twice))} can be only one of sensitive, the target and ignored."
        )


def _why_unusable(profile: Profile, table: Table) -> str | None:
    if not profile.distinct:
        return _EMPTY
    if profile.distinct == 1 and len(table.groups([Categories.of(profile)])) == 1:
        return _CONSTANT
    # Text that repeats a little, as postcodes do, can still be a proxy.
    if profile.is_identifier and (profile.distinct > 0.9 * profile.rows or not profile.is_complete):
        kind = "an identifier or free text" if profile.kind == "category" else "an identifier"
        return f"It looks like {kind}: {profile.distinct:,} values in {profile.rows:,.0f} rows."
    return None


def _favorable_choices(table: Table, target: str, labels: Any) -> list[list[Label]]:
    """The user's labels, in the data's spelling; without any, each of two labels, rarer first."""
    [profile] = table.profiles([target])
    if not as_list(labels) and len(levels := Categories.of(profile).levels) == 2:
        read_outcomes(table, target, levels[0])
        order = np.argsort(table.groups([Categories.of(profile)]).counts.weight[:2], kind="stable")
        return [[levels[k]] for k in order]
    outcomes = read_outcomes(table, target, labels)
    spelled = {label_key(level): level for level in outcomes.coding.levels}
    if strays := [label for label in as_list(labels) if label_key(label) not in spelled]:
        raise DataError(
            f"The favourable label {listing(strays)} matches nothing in {quoted(target)}. Its "
            f"values are {listing(outcomes.coding.levels, 10)}."
        )
    outcomes.require_unfavorable()
    return [list(dict.fromkeys(spelled[label_key(label)] for label in as_list(labels)))]


def _lowest_ratio(
    table: Table, sensitive: list[str], edges: Mapping[str, Any], target: str, labels: list[Label]
) -> float:
    """Among well-measured groups, the lowest ratio of the labels' rates."""
    ratios = [1.0]
    for column in sensitive:
        found = outcome_rates(
            table,
            groups=column,
            target=target,
            favorable_label=labels,
            group_bins=edges.get(column),
        )
        rates = found.rates[found.sizes >= MIN_GROUP_ROWS]
        ratios += [rates.min() / rates.max()] if rates.max() > 0 else []
    return min(ratios)


def _best_ranked(
    table: Table, target: str, labels: list[Label], left_out: Mapping[str, str]
) -> list[str]:
    ranking = rank_sensitive_attributes(
        table, target=target, favorable_label=labels, allowed=list(left_out)
    )
    candidates = table.profiles(list(ranking.index[ranking["candidate"]]))
    fit = [p for p in candidates if p.kind != "category" or p.distinct <= _MOST_RANKED_GROUPS]
    return [profile.column for profile in fit[:_FROM_RANKING]]


def _groupings(table: Table, columns: Sequence[str], bins: Mapping[str, Any]) -> list[Groups]:
    if not isinstance(bins, Mapping):
        raise DefinitionError("group_bins must map each column to its quantile count or its edges.")
    cuts = {table.resolve(name)[0]: value for name, value in bins.items()}
    if strays := cuts.keys() - set(columns):
        raise DefinitionError(f"Bins are given for {listing(strays)}, which is not sensitive.")
    for profile in table.profiles(columns):
        is_codes = profile.is_whole and holds_codes(profile.column)
        if not (profile.is_categorical or profile.is_identifier or is_codes):
            cuts.setdefault(profile.column, _QUANTILES)
    return [find_groups(table, [column], cuts.get(column)) for column in columns]


def _describe(groups: Groups) -> list[str]:
    """How the groups were made, and any labels that may be one group spelled twice."""
    [coding] = groups.codings
    return binning_notes(groups) or twin_notes(coding.column, coding.labels)
