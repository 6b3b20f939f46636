"""What to count of a batch, so that a gate's measure can run on the sum of many batches."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._frozen import usual_ranges
from fairdisc_plugins.roles import (
    GroupBins,
    Outcomes,
    choose_strata,
    decide_at,
    find_groups,
    read_outcomes,
)
from fairdisc_plugins.tables import Bins, Categories, Coding, Profile, Table

_DEVIATIONS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
_ROWS_TO_RECUT = 100
_MOST_LABELS = 10_000


@dataclass(frozen=True, eq=False)
class Plan:
    """The groups are counted jointly with the strata and the outcomes, but with only one of a
    model's indicators at a time, as all of them together would tell the rows apart."""

    groups: Sequence[str]
    group_bins: GroupBins = None
    strata: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    favorable: Sequence[Any] = ()
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    amounts: Sequence[str] = ()
    model: LatentClasses | None = None
    soft: bool = False
    reference: Any = None
    labels: Sequence[Any] = ()
    """Those that the gate itself names, and so knows however few rows have them."""
    shares_of: Sequence[Coding] | None = None
    """For a measure of the groups' shares, which takes even one group: any codings that it has."""

    @property
    def joint_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.groups, *self.strata, *self.outcomes, *self.cutoffs]))

    @property
    def indicators(self) -> list[str]:
        return self.model.columns if self.model else []

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.joint_columns, *self.amounts, *self.indicators]))

    def codings(self, table: Table, usual: Mapping[str, Bins]) -> dict[str, Coding]:
        """By the plan's own names. Bins must be the same from batch to batch, so the `usual` ones
        are kept while they fit."""
        found: dict[str, Coding] = {}
        for name, own in zip([*self.groups, *self.strata], self._chosen(table), strict=True):
            [profile] = table.profiles([own.column])
            is_kept = name in usual and _still_fit(usual[name], own, profile)
            found[name] = replace(usual[name], column=own.column) if is_kept else own
        for name in self.outcomes:
            found[name] = Categories.of(*table.profiles(table.resolve(name)))
        for name, cutoff in self.cutoffs.items():
            found[name] = decide_at(table, table.resolve(name)[0], cutoff).coding
        if self.model:
            scorer = self.model.scorer_for(table)
            fixed = {coding.column: coding for coding in scorer.codings if isinstance(coding, Bins)}
            for column, centre, spread in zip(
                scorer.numbers, *usual_ranges(self.model), strict=True
            ):
                edges = [centre + k * spread for k in _DEVIATIONS]
                fixed[column] = Bins.at(table.profiles([column])[0], edges)
            for name, column in zip(self.indicators, table.resolve(self.indicators), strict=True):
                found[name] = fixed.get(column) or _labelled(*table.profiles([column]))
        return found

    def read_outcomes(self, table: Table) -> dict[str, Outcomes]:
        """It raises only for faults that the size of a batch cannot excuse."""
        profiles = {name: table.profiles(table.resolve(name))[0] for name in self.outcomes}
        return {
            name: read_outcomes(table, profile.column, self.favorable, must_occur=False)
            for name, profile in profiles.items()
            if profile.distinct
        }

    def _chosen(self, table: Table) -> list[Coding]:
        """The measure's own codings or, where a batch is too small for it to choose, its labels."""
        groups, strata = (
            [table.resolve(name)[0] for name in names] for names in (self.groups, self.strata)
        )
        if self.shares_of is not None and self.group_bins is None:
            bins = {x.column.casefold(): x for x in self.shares_of if isinstance(x, Bins)}
            return [
                replace(bins[key], column=p.column)
                if (key := p.column.casefold()) in bins
                else _labelled(p)
                for p in table.profiles(groups)
            ]
        group_codings: Sequence[Coding] = []
        strata_codings: Sequence[Coding] = []
        with suppress(DataError):
            group_codings = find_groups(table, groups, self.group_bins).codings
        with suppress(DataError):
            strata_codings = choose_strata(table, strata)[0]
        return [
            *(group_codings or map(_labelled, table.profiles(groups))),
            *(strata_codings or map(_labelled, table.profiles(strata))),
        ]


def _labelled(profile: Profile) -> Categories:
    if not profile.is_complete or profile.distinct > _MOST_LABELS:
        raise DataError(f"Column {profile.column!r} has too many values to be kept in a history.")
    return Categories.of(profile)


def _still_fit(usual: Bins, own: Coding, profile: Profile) -> bool:
    """Bins that have come to put most rows together would hide the gaps among them."""
    if profile.kind == "category":
        return not profile.distinct
    if usual.dates != (profile.kind == "date"):
        return False
    if profile.rows < _ROWS_TO_RECUT or not isinstance(own, Bins):
        return True
    old, new = (np.bincount(x.encode(profile.values), profile.weights).max() for x in (usual, own))
    return bool(old <= (profile.weights.sum() + new) / 2)
