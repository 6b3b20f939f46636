"""For each comparison that a gate makes, the rows on its two sides and the gap between them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins import gates
from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins.gates import Judgement
from fairdisc_plugins.measures._scanned_groups import SMALL_GROUPS
from fairdisc_plugins.measures.proxies._measure import SCAN_BINS
from fairdisc_plugins.measures.shares._expected import group_key
from fairdisc_plugins.preprocessing._raking import Margin
from fairdisc_plugins.repair._gaps import Gap, LevelGap, MeanGap, ShareGap
from fairdisc_plugins.repair._parts import SCANS, spelled
from fairdisc_plugins.repair._problem import DataGate, evidence_of
from fairdisc_plugins.repair._telling import telling_levels
from fairdisc_plugins.roles import ComparedGroups, choose_strata, find_groups, read_outcomes
from fairdisc_plugins.tables import (
    Bins,
    Categories,
    Coding,
    Label,
    Table,
    choose_coding,
    number_combinations,
)

_AMOUNT_LEVELS = 200
_NEAR_THE_LEAST_SHARE, _ABOVE_THE_LEAST_SHARE = 2.0, 1.02

Names = Mapping[str, Any]
Sides = tuple[Flags, Flags]


@dataclass(frozen=True, eq=False)
class Split:
    """Two sets of rows, each shared out among the same places."""

    places: Ints
    shape: tuple[int, ...]
    base: Floats
    gap: Gap
    basis: Hashable = None
    """What decided the places, where other weights may decide them otherwise."""

    def size(self, factors: Floats | None) -> float:
        weights = self.base if factors is None else self.base * factors
        table = np.bincount(self.places + 1, weights, 1 + int(np.prod(self.shape)))[1:] + 0.0
        return self.gap.size(table.reshape(self.shape))

    def margin(self, limit: float) -> Margin:
        aim = partial(self.gap.within, limit=limit)
        return Margin(self.places, self.shape, self.base, aim)


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits the rows as one run of a gate did."""

    own: DataGate
    now: Judgement
    measured: Table
    """The table of that run, with its weights."""
    outputs: list[str]
    factors: Floats | None = None

    def split(self, names: Names) -> Split | None:
        """For the comparison whose finding has these names; None if weights may not serve it."""
        gate = self.now.gate
        if isinstance(gate, SCANS):
            return self._of_scan(names)
        if isinstance(gate, gates.ExpectGroupSharesToMatch):
            return self._of_share(names["group"])
        if isinstance(gate, gates.ExpectNoDisadvantagedSubgroups):
            return self._of_subgroup(names["conditions"])
        [groups] = evidence_of(self.now).groupings
        sides = self._members(groups, names["group_a"]), self._members(groups, names["group_b"])
        if isinstance(gate, gates.ExpectMeanRatioToBeAbove):
            return self._of_amounts(sides, gate.target_column)
        if "indicator" in names:
            return self._of_indicator(sides, names["indicator"], names.get("n_classes"))
        return self._of_labels(sides)

    def totals(self, groups: ComparedGroups) -> Margin:
        """A margin that keeps each group's total weight as it is."""
        places, base = np.full(len(self.own.base), -1, np.int32), self.own.base
        places[self.own.rows] = self.own.table.group_of_rows(groups)
        totals = np.bincount(places + 1, base, len(groups) + 1)[1:] + 0.0
        return Margin(places, (len(groups),), base, lambda *_: totals)

    def least_shares(self, groups: ComparedGroups) -> list[Margin]:
        """Margins that keep each judged group from falling under the gate's `min_group_share`."""
        least = getattr(self.now.gate, "min_group_share", 0)
        base, margins = self.own.base[self.own.rows], []
        for label in groups.labels if least else []:
            members = self._members(groups, label)
            if (share := base[members].sum() / base.sum()) < _NEAR_THE_LEAST_SHARE * least:
                due = ShareGap(min(share, _ABOVE_THE_LEAST_SHARE * least))
                margins.append(self._split((members, ~members), 0, (1,), due).margin(0.0))
        return margins

    def _of_scan(self, names: Names) -> Split | None:
        [groups] = [x for x in self.now.result.groupings if x.columns == [names["sensitive"]]]
        place = self.own.table.group_of_rows(groups)
        is_large = np.append(groups.is_sizeable, False)[place]
        if names["group"] is None:
            members, is_large = place == 0, place >= 0
        elif names["group"] == SMALL_GROUPS:
            members = ~is_large
        else:
            members = self._members(groups, names["group"])
        sides = members, is_large & ~members
        if "column" not in names:
            return self._of_leak(sides)
        if names["column"] in self.outputs:
            return None
        [profile] = self.measured.profiles([names["column"]])
        return self._of_coding(sides, choose_coding(profile, SCAN_BINS))

    def _of_leak(self, sides: Sides) -> Split | None:
        gate: Any = self.now.gate
        aside = [gate.sensitive_columns, gate.target_column, gate.allowed_columns, self.outputs]
        columns = self.measured.columns
        columns = [x for x in columns if not any(x in spelled(names, columns) for names in aside)]
        weights = (self.own.base * (1 if self.factors is None else self.factors))[self.own.rows]
        if (levels := telling_levels(self.own.table, columns, sides, weights)) is None:
            return None
        return self._split(sides, levels, (int(levels.max()) + 1,), LevelGap(), self.now)

    def _of_share(self, label: Label) -> Split:
        result, table, gate = self.now.result, self.own.table, self.now.gate
        if (bins := getattr(gate, "group_bins")) is not None:  # noqa: B009
            found = find_groups(table, result.columns, bins)
        else:
            theirs = result.expected.codings or [None] * len(result.columns)
            found = table.groups(
                [
                    Bins.at(profile, x.edges) if isinstance(x, Bins) else Categories.of(profile)
                    for profile, x in zip(table.profiles(result.columns), theirs, strict=True)
                ]
            )
        place = table.group_of_rows(found)
        members = np.array([group_key(x) == group_key(label) for x in found.labels])[place]
        due = result.expected.shares[result.expected.labels.index(label)]
        return self._split((members, ~members & ~found.is_missing[place]), 0, (1,), ShareGap(due))

    def _of_subgroup(self, conditions: Mapping[str, Label]) -> Split:
        gate: Any = self.now.gate
        table, result = self.own.table, self.now.result
        members = np.ones(table.n_rows, bool)
        for column in result.space.columns:
            if (name := column.coding.column) in conditions:
                place = [x.value for x in column.conditions].index(conditions[name])
                members &= column.holds[place][self._codes(column.coding)]
        outcomes = read_outcomes(table, result.target, gate.favorable_label)
        codes = self._codes(outcomes.coding)
        values = np.where(outcomes.is_known, outcomes.is_favorable, np.nan)[codes]
        return self._of_values((members, ~members), values)

    def _of_labels(self, sides: Sides) -> Split:
        metric = getattr(self.now.gate, "metric", "DPL")
        outcomes = getattr(self.now.result, "outcome_rates", self.now.result).outcomes
        codes = self._codes(outcomes.coding)
        if metric in ("DPL", "CDDL"):
            values = np.where(outcomes.is_known, outcomes.is_favorable, np.nan)[codes]
            return self._of_values(sides, values)
        first, second = (side & outcomes.is_known[codes] for side in sides)
        if metric != "CI":
            return self._of_coding((first, second), outcomes.coding)
        base = self.own.base[self.own.rows]
        is_smaller = base[first].sum() < base[second].sum()
        return self._split(
            (first, second) if is_smaller else (second, first), 0, (1,), ShareGap(0.5)
        )

    def _of_amounts(self, sides: Sides, target: str) -> Split:
        [name] = self.own.table.resolve(target)
        return self._of_values(sides, self.own.table.column(name).numbers)

    def _of_values(self, sides: Sides, values: Floats) -> Split:
        within = self.measured.resolve(getattr(self.now.gate, "strata_columns", None))
        codings, _ = choose_strata(self.measured, within)
        coded = [(self._codes(coding), coding.n_codes) for coding in codings]
        stratum, is_known = number_combinations(coded, len(values)), np.isfinite(values)
        ranks = np.linspace(0, 1, _AMOUNT_LEVELS)
        edges = np.unique(np.quantile(values[is_known], ranks, method="lower"))
        shape = int(stratum.max()) + 1, len(edges) + 1
        levels = stratum * shape[1] + np.searchsorted(edges, values)
        places = self._split((sides[0] & is_known, sides[1] & is_known), levels, shape, LevelGap())
        own, base = places.places[self.own.rows] + 1, self.own.base[self.own.rows]
        sums, totals = (
            np.bincount(own, x, 1 + 2 * shape[0] * shape[1])[1:].reshape(places.shape)
            for x in (base * np.where(is_known, values, 0), base)
        )
        gap = MeanGap(ratio(sums, totals))
        return Split(places.places, places.shape, places.base, gap, tuple(codings))

    def _of_indicator(self, sides: Sides, indicator: str | None, n_classes: int | None) -> Split:
        result, table = getattr(self.now.result, "now", self.now.result), self.own.table
        if indicator is not None:
            [coding] = [x for x in result.level_counts if x.column == indicator]
            return self._of_coding(sides, coding)
        fitted = result.fitted
        is_chosen = n_classes in (None, fitted.n_classes)
        scorer = fitted.scorer_for(table) if is_chosen else fitted.candidates[n_classes].scorer
        batches = scorer.in_batches(table.codes(scorer.codings), table.numbers(scorer.numbers))
        classes = np.concatenate([scores.argmax(axis=1) for _, scores in batches])
        basis = int(pd.util.hash_array(classes * len(classes) + np.arange(len(classes))).sum())
        return self._split(sides, classes, (len(scorer.intercept),), LevelGap(), basis)

    def _of_coding(self, sides: Sides, coding: Coding) -> Split:
        return self._split(sides, self._codes(coding), (coding.n_codes,), LevelGap(), coding)

    def _split(
        self,
        sides: Sides,
        levels: Ints | int,
        shape: tuple[int, ...],
        gap: Gap,
        basis: Hashable = None,
    ) -> Split:
        places, own = np.full(len(self.own.base), -1, np.int32), np.asarray(levels, np.int32)
        places[self.own.rows] = np.select(sides, [own, own + int(np.prod(shape))], -1)
        return Split(places, (2, *shape), self.own.base, gap, basis)

    def _members(self, groups: ComparedGroups, label: Label) -> Flags:
        """The pool of rare groups is the rows that no named group holds."""
        place = groups.labels.index(label)
        found = self.own.table.group_of_rows(groups)
        return np.asarray(found == (-1 if groups.is_pool[place] else place))

    def _codes(self, coding: Coding) -> Ints:
        return self.own.table.codes([coding])[:, 0]
