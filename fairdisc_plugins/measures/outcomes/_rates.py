"""Each group's rate of the favourable outcome, and the four-fifths rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.outcomes._blanks import BlankCells
from fairdisc_plugins.measures.outcomes._rate_comparisons import (
    compare_rates,
    groups_without_rate,
    without_rare_rates,
)
from fairdisc_plugins.roles import (
    ComparedGroups,
    GroupBins,
    Outcomes,
    binning_notes,
    choose_favorable,
    find_groups,
    read_outcomes,
)
from fairdisc_plugins.stats.rates import lower_over_higher, rate_ratio, rates_of
from fairdisc_plugins.tables import Counts, Groups, Table, WeightType, as_table, respelling_notes
from fairdisc_plugins.verdicts import Comparisons, Evidence, Judged, Rule, refuse_metric


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeRates(Judged, Plottable):
    groups: ComparedGroups
    outcomes: Outcomes
    counts: Counts
    """Groups x the target's codes."""
    notes: list[str]

    @cached_property
    def two_way(self) -> Counts:
        """Groups x (unfavourable, favourable)."""
        return without_rare_rates(self.outcomes.split(self.counts), self.groups)

    @cached_property
    def blanks(self) -> BlankCells:
        split = self.outcomes.split(self.counts, with_blanks=True)
        known = split[:, :2].sum(axis=1)[:, None]
        return BlankCells(self.outcomes.coding.column, known, split[:, 2:])

    @property
    def sizes(self) -> "pd.Series[float]":
        """Each group's rows that have an outcome."""
        return pd.Series(self.blanks.known.rows[:, 0], index=self.groups.index, name="rows")

    @property
    def rates(self) -> "pd.Series[float]":
        return pd.Series(rates_of(self.two_way), index=self.groups.index, name="rate")

    @property
    def ratio(self) -> float:
        """The lowest rate over the highest, also called disparate impact."""
        return rate_ratio(self.two_way)

    @property
    def default_rule(self) -> Rule:
        return Rule(0.8)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        ratios = compare_rates(
            self.groups,
            self.two_way,
            lambda a, b, _: lower_over_higher(a, b),
            name="ratio of favourable rates",
            measure="the ratio of the favourable rate of {} to that of {}".format,
            example="get the favourable outcome",
            blanks=[self.blanks],
        )
        return self.evidence_of(ratios, is_floor=True)

    def evidence_of(
        self, comparisons: Comparisons, unjudged: Sequence[str] = (), *, is_floor: bool = False
    ) -> Evidence:
        """Some comparisons of these outcomes, with whatever keeps a group from being judged."""
        self.outcomes.require_unfavorable()
        needs = f"with a value of {quoted(self.outcomes.coding.column)}"
        return Evidence(
            [comparisons],
            [self.groups],
            equal=float(is_floor),
            is_floor=is_floor,
            unjudged=[*groups_without_rate(self.groups, self.two_way, "rate", needs), *unjudged],
            faults=self.blanks.lost_groups(self.groups),
        )

    def __repr__(self) -> str:
        table = pd.concat([self.sizes, self.rates], axis=1).round(3).to_string(max_rows=40)
        return "\n".join([table, f"Lowest rate over highest: {self.ratio:.3f}", *self.notes])


def outcome_rates(
    data: Any,
    *,
    groups: Columns,
    target: str,
    favorable_label: Any = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> OutcomeRates:
    """How often each group has the favourable outcome, which is one label or several.

    Rows with no outcome are left out. The other arguments are as in `group_discrepancy`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 1]})
    >>> outcome_rates(frame, groups="g", target="y").ratio
    0.5
    """
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, [target] = table.resolve(groups), table.resolve(target)
    table = table.narrow(list(dict.fromkeys([*group_columns, target])))
    return count_outcomes(
        table, find_groups(table, group_columns, group_bins), target, favorable_label
    )


def count_outcomes(table: Table, found: Groups, target: str, favorable_label: Any) -> OutcomeRates:
    if target in found.columns:
        raise DefinitionError("The target cannot be a group column.")
    labels, notes = choose_favorable(table, target, favorable_label)
    outcomes = read_outcomes(table, target, labels)
    [counts] = table.crosstabs(found, [outcomes.coding])
    groups = ComparedGroups.of(found, counts.rows @ outcomes.is_known)
    notes = [*notes, *binning_notes(found), *groups.notes]
    notes += respelling_notes([*found.codings, outcomes.coding])
    if left_out := np.sum(counts.rows @ ~outcomes.is_known):
        notes.append(f"Left out for a missing {quoted(target)}: {counted(left_out, 'row')}.")
    return OutcomeRates(groups, outcomes, groups.merge(counts), notes)
