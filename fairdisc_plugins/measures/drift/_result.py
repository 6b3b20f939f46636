"""What `discrepancy_drift` returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import counted
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.measures.drift._groups import MatchedGroups
from fairdisc_plugins.measures.drift._indicators import IndicatorDrift, blanks_of
from fairdisc_plugins.measures.drift._rise import Rises
from fairdisc_plugins.tables import Counts, Label
from fairdisc_plugins.verdicts import Evidence, Judged, Verdict, refuse_metric

_AMPLE_BASELINE = 10
"""A baseline with this many times a batch's rows adds next to nothing to its bounds."""


@dataclass(frozen=True, eq=False, repr=False)
class DriftResult(Judged, Plottable):
    """A rise is the batch's discrepancy less the baseline's."""

    before: DiscrepancyResult
    now: DiscrepancyResult
    groups: MatchedGroups
    levels: list[IndicatorDrift]
    dropped: tuple[Counts, Counts] | None
    """Each group's rows that were dropped for a blank, in the baseline and in the batch."""
    faults: list[str]
    unjudged: list[str]
    notes: list[str]

    @property
    def new_groups(self) -> list[Label]:
        return self.groups.new

    @property
    def vanished_groups(self) -> list[Label]:
        return self.groups.vanished

    @property
    def unseen_levels(self) -> dict[str, list[Label]]:
        """Each indicator's levels that the baseline does not name, if five rows have them."""
        return {x.finer.column: x.unseen_levels for x in self.levels if x.unseen_levels}

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Groups x groups: the rise over the classes. A fall is negative."""
        rises, index = np.zeros((len(self.now.groups),) * 2), self.now.groups.index
        first, second = self._classes.pairs
        rises[first, second] = rises[second, first] = self._classes.values
        return pd.DataFrame(rises, index=index, columns=index)

    @cached_property
    def indicators(self) -> pd.Series[float]:
        """Each indicator's own largest rise, less what noise adds to either side, largest first."""
        largest = {
            x.finer.column: max((p.values.max() for p in x.comparisons if len(p.values)), default=0)
            for x in self.levels
        }
        series = pd.Series(largest, dtype=float, name="rise")
        return series.sort_values(ascending=False, kind="stable")

    @property
    def value(self) -> float:
        """The largest rise of all."""
        return float(max([*self._classes.values, *self.indicators], default=0.0))

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        blanks = blanks_of(self._classes, *self.dropped, "an indicator") if self.dropped else []
        classes = self._classes.comparisons(None, lambda _: "One kind of row makes up", blanks)
        return Evidence(
            [classes, *(part for x in self.levels for part in x.comparisons)],
            [self.now.groups],
            subject="indicator",
            unjudged=self.unjudged,
            faults=self.faults,
        )

    def judge(self, *arguments: Any, **options: Any) -> Verdict:
        """As any result is judged. More rows in the batch do not lessen the baseline's noise, so
        an inconclusive verdict also says how large a baseline its figure needs."""
        verdict = super().judge(*arguments, **options)
        before, now = (side.groups.counts.rows.sum() for side in (self.before, self.now))
        if verdict.rows_needed is None or before >= _AMPLE_BASELINE * verdict.rows_needed:
            return verdict
        needed = verdict.rows_needed * min(before / now, _AMPLE_BASELINE)
        advice = (
            f"The baseline's noise counts too: it has {counted(before, 'row')}, and would need "
            f"about {float(f'{needed:.2g}'):,.0f}."
        )
        return replace(verdict, reason=f"{verdict.reason} {advice}")

    def __repr__(self) -> str:
        table = self.matrix.round(3).to_string(max_rows=20, max_cols=12)
        lines = [f"Largest rise in discrepancy: {self.value:.3f}", table]
        return "\n".join([*lines, *self.faults, *self.unjudged, *self.notes])

    @cached_property
    def _classes(self) -> Rises:
        return Rises(self.groups, self.before.class_table, self.now.class_table)
