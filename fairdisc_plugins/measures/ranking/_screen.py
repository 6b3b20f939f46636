"""Screen columns for a level whose outcomes differ from the rest's, and rank them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.measures._scanned_levels import Scanned
from fairdisc_plugins.measures.ranking._levels import ColumnLevels
from fairdisc_plugins.roles import (
    Outcomes,
    ScanLimits,
    choose_favorable,
    columns_to_scan,
    read_both_outcomes,
)
from fairdisc_plugins.tables import Categories, Counts, Table, choose_coding
from fairdisc_plugins.verdicts import Assessment, Evidence, Rule

MIN_RATIO, N_BINS, MIN_LEVEL_ROWS = 1.2, 5, 10


@dataclass(frozen=True, eq=False)
class Screen:
    target: str
    outcomes: Counts
    """Unfavourable, favourable and blank."""
    columns: list[ColumnLevels]
    limits: ScanLimits

    @classmethod
    def of(
        cls,
        table: Table,
        target: str,
        favorable_label: Any,
        allowed: Columns | None = None,
        n_bins: int = N_BINS,
        min_level_rows: int = MIN_LEVEL_ROWS,
    ) -> Self:
        names = columns_to_scan(table, [*table.resolve(target), *table.resolve(allowed)])
        table.prepare(names, by=table.resolve(target))
        outcomes = read_target(table, target, favorable_label)
        target = outcomes.coding.column
        profiles = table.profiles(names)
        limits = ScanLimits.of(profiles)
        codings = [
            Categories(p.column) if p.column in limits.identifiers else choose_coding(p, n_bins)
            for p in profiles
        ]
        by_outcome = table.groups([outcomes.coding])
        kinds = outcomes.is_unfavorable, outcomes.is_favorable, ~outcomes.is_known
        sides = np.column_stack(kinds)[by_outcome.codes[:, 0]] + 0.0
        columns = [
            ColumnLevels.of(column, counts.map(lambda values: values.T @ sides), min_level_rows)
            for column, counts in zip(
                map(Scanned, profiles, codings, strict=True),
                table.crosstabs(by_outcome, codings),
                strict=True,
            )
        ]
        return cls(target, by_outcome.counts.map(lambda values: values @ sides), columns, limits)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence([column.comparisons for column in self.columns], [], 1.0, subject="column")

    @cached_property
    def places(self) -> dict[str, Ints]:
        """The numbers of each column's comparisons."""
        ends = np.cumsum([len(column.names) for column in self.columns])
        return {
            column.column: np.arange(end - len(column.names), end)
            for column, end in zip(self.columns, ends, strict=True)
        }

    def assess(self, rule: Rule) -> Assessment:
        """A ratio that equals the threshold reaches it."""
        return replace(rule, threshold=rule.threshold - 1e-9).assess(self.evidence)

    def ranking(self, found: Assessment) -> pd.DataFrame:
        """With the `number` of the comparison that is shown for each column, or -1."""
        p_values = found.p_values(np.arange(len(found.values)))
        # The surest level of those that differ enough, or else the one that differs most.
        chance = np.where(found.is_past(found.values), p_values, 2.0)
        keys = np.array([-found.values.round(6), np.log(chance + 1e-300).round(4), ~found.fails])
        records = []
        for column, places in zip(self.columns, self.places.values(), strict=True):
            shown: tuple[Any, ...] = False, None, 1.0, 1.0, -1
            if len(places):
                k = places[level := np.lexsort(keys[:, places])[0]]
                shown = found.fails[k], column.names[level], found.values[k], p_values[k], k
            alpha = column.stability * column.influence
            records.append((column.column, column.stability, column.influence, alpha, *shown))
        names = "column stability influence alpha candidate level ratio p_value number"
        ranking = pd.DataFrame(records, columns=names.split()).set_index("column")
        return ranking.sort_values(["candidate", "alpha", "column"], ascending=[False, False, True])


def read_target(table: Table, target: str, favorable_label: Any) -> Outcomes:
    names = table.resolve(target)
    labels = choose_favorable(table, names[0], favorable_label)[0] if names else []
    return read_both_outcomes(table, target, labels)
