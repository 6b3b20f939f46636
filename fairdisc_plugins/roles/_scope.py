"""Decide the part that each column plays, and keep the reason for each choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import Columns, as_list
from fairdisc_plugins._utils.twins import twin_notes
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles._favorable import choose_favorable
from fairdisc_plugins.roles._groups import binning_notes, find_each_grouping
from fairdisc_plugins.roles._hints import likely_sensitive
from fairdisc_plugins.roles._identifiers import is_identifier
from fairdisc_plugins.roles._outcomes import read_both_outcomes
from fairdisc_plugins.tables import (
    MAX_COLUMNS,
    MAX_LEVELS,
    MIN_NAMED_ROWS,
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
_FROM_RANKING = 3
_MOST_RANKED_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Scope:
    sensitive: list[str]
    group_bins: dict[str, Any]
    """The edges at which each numeric sensitive column is cut, or None if the user forbade it."""
    target: str | None
    favorable: list[Label]
    outputs: list[str]
    """Amounts, predictions and scores, which are judged and so are not features."""
    shares: dict[str, dict[Label, float]]
    """By sensitive column, the share of each group that has a label and may be named."""
    features: list[str]
    """The other columns that are examined."""
    left_out: dict[str, str]
    """The columns that are not, each with the reason."""
    indicators: list[str]
    """Those that the user named."""
    lookalikes: list[str]
    """Features whose names or labels suggest that they are sensitive too."""
    assumptions: list[str]
    notes: list[str]

    def bins_of(self, *columns: str) -> dict[str, Any] | None:
        return {name: self.group_bins[name] for name in columns if name in self.group_bins} or None

    def besides(self, column: str) -> list[str]:
        """The columns that a scan for one sensitive column sets aside."""
        # A column that is constant today may not be tomorrow, so a gate must go on scanning it.
        unused = [name for name, why in self.left_out.items() if why not in (_EMPTY, _CONSTANT)]
        return [*(other for other in self.sensitive if other != column), *self.outputs, *unused]


def choose_scope(
    table: Table,
    *,
    sensitive: Columns | None = None,
    target: str | None = None,
    favorable_label: Any = None,
    indicators: Columns | None = None,
    ignore: Columns | None = None,
    group_bins: Mapping[str, Any] | None = None,
    outputs: Sequence[str] = (),
    unweighted: Table | None = None,
    rank: Callable[..., pd.DataFrame] | None = None,
) -> Scope:
    """Check what the user named, and fill in the rest. Every refusal comes before any long work.

    Weights that count rows make an identifier seem to repeat, so it is sought in `unweighted`.
    `rank` is `rank_sensitive_attributes`, for when no column is named or looks sensitive.
    """
    if len(table.columns) > MAX_COLUMNS:
        raise DataError(f"There are {len(table.columns):,} columns; the limit is {MAX_COLUMNS:,}.")
    named, targets, ignored = map(table.resolve, (sensitive, target, ignore))
    _check_roles(named, targets, [*ignored, *outputs], favorable_label)
    target = targets[0] if targets else None
    others = [name for name in table.columns if name not in {*named, *targets, *ignored, *outputs}]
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
    favorable = [] if target is None else _favorable(table, target, favorable_label)

    assumptions, lookalikes = [], likely_sensitive(usable)
    if not named:
        named, lookalikes, basis = lookalikes, [], "their names or labels"
        if not named and target is not None and usable and rank is not None:
            allowed = [*left_out, *outputs]
            ranking = rank(table, target=target, favorable_label=favorable, allowed=allowed)
            named = _best_ranked(table, ranking)
            basis = f"how they rank against {quoted(target)}, which is only a hint"
        if named:
            assumptions.append(
                f"No sensitive column was named, so {listing(named, 10)} "
                f"{'were' if len(named) > 1 else 'was'} chosen, going by {basis}."
            )
    if overlap := [column for column in table.resolve(indicators) if column in named]:
        raise DefinitionError(
            f"{listing(overlap)} is sensitive, so as an indicator it would make the groups differ "
            "by definition. Name the sensitive columns and the indicators apart."
        )
    cuts = _cuts(table, named, group_bins or {})
    groupings = find_each_grouping(table, named, cuts) if named else []
    cuts |= {c.column: list(c.edges) for g in groupings for c in g.codings if isinstance(c, Bins)}
    if target is not None and groupings and not as_list(favorable_label):
        favorable, guess = choose_favorable(table, target, None, groupings)
        assumptions += guess
    return Scope(
        sensitive=named,
        group_bins=cuts,
        target=target,
        favorable=favorable,
        outputs=list(outputs),
        shares={groups.columns[0]: _shares(groups) for groups in groupings},
        features=[p.column for p in usable if p.column not in named],
        left_out=left_out,
        indicators=table.resolve(indicators),
        lookalikes=lookalikes,
        assumptions=assumptions,
        notes=[note for groups in groupings for note in _describe(groups)],
    )


def _check_roles(
    sensitive: list[str], targets: list[str], others: list[str], favorable_label: Any
) -> None:
    if len(targets) > 1:
        raise DefinitionError(f"Name one target; got {listing(targets)}.")
    if as_list(favorable_label) and not targets:
        raise DefinitionError("A favourable label needs a target column.")
    if len(sensitive) > MAX_SENSITIVE:
        raise DefinitionError(f"The limit is {MAX_SENSITIVE} sensitive columns.")
    every = [*sensitive, *targets, *others]
    if twice := {name for name in every if every.count(name) > 1}:
        raise DefinitionError(
            f"{listing(sorted(twice))} can be only one of sensitive, the target, a model's "
            "output and ignored."
        )


def _why_unusable(profile: Profile, table: Table) -> str | None:
    if not profile.distinct:
        return _EMPTY
    if profile.distinct == 1 and len(table.groups([Categories.of(profile)])) == 1:
        return _CONSTANT
    # Text that repeats a little, as postcodes do, can still be a proxy.
    repeats = profile.is_complete and profile.distinct <= 0.9 * profile.rows
    if is_identifier(profile) and not (profile.kind == "category" and repeats):
        kind = "an identifier or free text" if profile.kind == "category" else "an identifier"
        return f"It looks like {kind}: {profile.distinct:,} values in {profile.rows:,.0f} rows."
    return None


def _favorable(table: Table, target: str, named: Any) -> list[Label]:
    """The labels in the data's spelling. Each must occur, as a slip would otherwise go unseen."""
    labels, _ = choose_favorable(table, target, named, either_will_do=True)
    outcomes = read_both_outcomes(table, target, labels)
    spelled = {label_key(level): level for level in outcomes.coding.labels}
    if strays := [label for label in labels if label_key(label) not in spelled]:
        raise DataError(
            f"The favourable label {listing(strays)} matches nothing in {quoted(target)}. Its "
            f"values are {outcomes.name()}."
        )
    return list(dict.fromkeys(spelled[label_key(label)] for label in labels))


def _best_ranked(table: Table, ranking: pd.DataFrame) -> list[str]:
    candidates = table.profiles(list(ranking.index[ranking["candidate"]]))
    fit = [p for p in candidates if p.kind != "category" or p.distinct <= _MOST_RANKED_GROUPS]
    return [profile.column for profile in fit[:_FROM_RANKING]]


def _cuts(table: Table, sensitive: list[str], bins: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(bins, Mapping):
        raise DefinitionError(
            f"{argument('group_bins')} must map each column to its quantile count or its edges."
        )
    cuts = {table.resolve(name)[0]: value for name, value in bins.items()}
    if strays := cuts.keys() - set(sensitive):
        raise DefinitionError(f"Bins are given for {listing(strays)}, which is not sensitive.")
    return cuts


def _shares(groups: Groups) -> dict[Label, float]:
    named = np.flatnonzero(~groups.is_missing & (groups.counts.rows >= MIN_NAMED_ROWS))
    shares = groups.counts[named].shares
    return {groups.labels[g]: float(share) for g, share in zip(named, shares, strict=True)}


def _describe(groups: Groups) -> list[str]:
    """How the groups were made, and any labels that may be one group spelled twice."""
    twins = twin_notes(groups.columns[0], groups.labels, groups.counts.rows)
    return binning_notes(groups) or twins
