"""What a leakage scan found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_number
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._scanned_groups import group_in_words
from fairdisc_plugins.measures.leakage._ceilings import Ceilings
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.auc import Auc, auc_bounds, auc_p_values
from fairdisc_plugins.tables import Label
from fairdisc_plugins.verdicts import (
    Comparisons,
    Description,
    Evidence,
    Judged,
    Rule,
    Verdict,
    adjusted_p_values,
    refuse_metric,
)


class Leak(NamedTuple):
    """One group against the rest."""

    sensitive: str
    group: Label | None
    sides: tuple[str, str]
    rows: float
    is_small: bool
    auc: Auc
    n_tried: int
    """The AUC is the highest of this many."""
    ceilings: Ceilings


@dataclass(frozen=True, eq=False, repr=False)
class LeakageResult(Plottable, Judged):
    columns: pd.Series[float]
    """The columns that carry the leak which `auc` reports, by the AUC lost when each is shuffled.
    It is empty if chance explains that leak."""
    groupings: list[ComparedGroups]
    notes: list[str]
    _leaks: list[Leak]
    _unjudged: list[str]
    _faults: list[str]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """For each sensitive column and group, worst first: its `rows`, the AUC as `value`, a 95%
        interval from `low` to `high`, and a `p_value` that is adjusted for all the findings."""
        evidence, leaks = self.evidence(), self._leaks
        low, high = self._bounds(np.arange(len(leaks)), np.full(len(leaks), 0.025))
        names = [(leak.sensitive, leak.group) for leak in leaks]
        return pd.DataFrame(names, columns=["sensitive", "group"], dtype=object).assign(
            rows=[leak.rows for leak in leaks],
            value=evidence.comparisons[0].values,
            low=low,
            high=high,
            p_value=adjusted_p_values(evidence),
        )

    @cached_property
    def headline(self) -> int:
        """The finding with the highest AUC. A small group counts only if it is beyond chance."""
        is_small = np.array([leak.is_small for leak in self._leaks])
        return int(np.argmax(~is_small | (self.findings["p_value"] <= 0.05)))

    @property
    def auc(self) -> float:
        return float(self.findings["value"][self.headline])

    @property
    def interval(self) -> tuple[float, float]:
        found = self.findings
        return float(found["low"][self.headline]), float(found["high"][self.headline])

    @property
    def p_value(self) -> float:
        return float(self.findings["p_value"][self.headline])

    def evidence(self, metric: Any = None) -> Evidence:
        refuse_metric(metric)
        values, sizes, n_tried = np.transpose([(*x.auc, x.n_tried) for x in self._leaks])
        comparisons = Comparisons(
            values.round(12),
            np.array([leak.is_small for leak in self._leaks]),
            self._bounds,
            np.minimum(auc_p_values(values, sizes) * n_tried, 1).take,
            self._describe,
        )
        return Evidence(
            [comparisons],
            self.groupings,
            equal=0.5,
            subject="sensitive",
            unjudged=self._unjudged,
            faults=self._faults,
        )

    def _verdict(self, rule: Rule, metric: Any) -> Verdict:
        if check_number("threshold", rule.threshold, 0, 1) < 0.5:
            raise DefinitionError(
                f"threshold is an AUC, which is 0.5 when nothing leaks; got {rule.threshold!r}."
            )
        return super()._verdict(rule, metric)

    def __repr__(self) -> str:
        (low, high), leak = self.interval, self._leaks[self.headline]
        subject = group_in_words(leak.sensitive, leak.group)
        lines = [f"Leakage of {subject}: AUC {self.auc:.3f} ({low:.3f} to {high:.3f})"]
        if len(self.columns):
            carriers = ", ".join(f"{k} {v:.3f}" for k, v in self.columns.head(8).items())
            lines.append(f"AUC lost without each column: {carriers}")
        if len(self.findings) > 1:
            lines.append(self.findings.round(3).to_string(index=False, max_rows=20))
        return "\n".join([*lines, *self.notes])

    def _bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        """Below, what was reached is proof. Above, the bound also covers the ceilings."""
        leaks = [self._leaks[place] for place in places]
        values, sizes, n_tried = np.transpose([(*x.auc, x.n_tried) for x in leaks])
        ceilings = [x.ceilings.upper(level) for x, level in zip(leaks, levels, strict=True)]
        low, _ = auc_bounds(values, sizes, levels / n_tried)
        return low, np.maximum(auc_bounds(values, sizes, levels)[1], ceilings)

    def _describe(self, place: int) -> Description:
        leak, source = self._leaks[place], ""
        if len(self.columns) and place == self.headline:
            main = self.columns.index[self.columns >= self.columns.max() / 5]
            source = f", mostly from {listing(main[:3])}"
        own, rest = leak.sides
        return Description(
            leak.sensitive if leak.group is None else f"{leak.sensitive} = {leak.group}",
            f"the AUC of predicting {group_in_words(leak.sensitive, leak.group)}",
            f"Shown one row from {own} and one from {rest}, a model tells which is which "
            f"{leak.auc.value:.0%} of the time{source}.",
            {"sensitive": leak.sensitive, "group": leak.group},
        )
