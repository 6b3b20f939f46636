"""Each group's rate of the favourable outcome, and the four-fifths rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns
from fairdisc_plugins._utils.arrays import ratio
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Finding, Rule, Verdict
from fairdisc_plugins.roles import GroupBins, Outcomes, binning_notes, find_groups, read_outcomes
from fairdisc_plugins.stats.rates import pair_findings, rate_ratio, rates_of
from fairdisc_plugins.tables import Counts, Groups, WeightType, as_table, respelling_notes


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeRates(Plottable):
    groups: Groups
    outcomes: Outcomes
    counts: Counts
    """Groups x the target's codes."""
    notes: list[str]

    @cached_property
    def two_way(self) -> Counts:
        """Groups x (unfavourable, favourable)."""
        return self.outcomes.split(self.counts)

    @property
    def labelled_groups(self) -> Groups:
        """The groups, sized by their rows that have an outcome."""
        return self.groups.counting(self.two_way.sum(axis=1))

    @property
    def sizes(self) -> "pd.Series[float]":
        return pd.Series(self.labelled_groups.counts.rows, index=self.groups.index, name="rows")

    @property
    def rates(self) -> "pd.Series[float]":
        return pd.Series(rates_of(self.two_way), index=self.groups.index, name="rate")

    @property
    def ratio(self) -> float:
        """The lowest rate over the highest, also called disparate impact."""
        return float(ratio(self.rates.min(), self.rates.max(), np.nan))

    def judge(self, threshold: float = 0.8, significance: float | None = 0.05) -> Verdict:
        """The verdict of the outcome ratio gate."""
        findings = pair_findings(self.groups, {"rate": self.two_way}, rate_ratio)
        rule = Rule(threshold, significance, is_floor=True)
        return rule.judge(findings, self._describe, self.labelled_groups)

    def __repr__(self) -> str:
        table = pd.concat([self.sizes, self.rates], axis=1).round(3).to_string(max_rows=40)
        return "\n".join([table, f"Lowest rate over highest: {self.ratio:.3f}", *self.notes])

    def _describe(self, found: Finding) -> str:
        rates = dict(zip(self.groups.labels, self.rates, strict=True))
        pair = sorted([found["group_a"], found["group_b"]], key=rates.__getitem__)
        low, high = (f"{quoted(group)} ({rates[group]:.1%})" for group in pair)
        return f"the ratio of favourable rates of {low} to {high} is {found['value']:.3f}"


def outcome_rates(
    data: Any,
    *,
    groups: Columns,
    target: str,
    favorable_label: Any = 1,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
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
    table = as_table(data, weights, weight_type)
    group_columns, [target] = table.resolve(groups), table.resolve(target)
    if target in group_columns:
        raise DefinitionError("The target cannot be a group column.")
    table = table.narrow([*group_columns, target])
    found = find_groups(table, group_columns, group_bins)
    outcomes = read_outcomes(table, target, favorable_label)
    [counts] = table.crosstabs(found, [outcomes.coding])
    if np.count_nonzero(outcomes.split(counts).rows.sum(axis=1)) < 2:
        raise DataError(f"Fewer than two groups have rows with a value of {quoted(target)}.")
    notes = [*binning_notes(found), *respelling_notes([*found.codings, outcomes.coding])]
    if left_out := counts.rows[:, outcomes.coding.missing_code].sum():
        notes.append(f"Left out for a missing {quoted(target)}: {counted(left_out, 'row')}.")
    return OutcomeRates(found, outcomes, counts, notes)
