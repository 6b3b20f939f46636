"""What `group_discrepancy` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Rule, Verdict
from fairdisc_plugins.measures.discrepancy._classes import Fitted
from fairdisc_plugins.measures.discrepancy._intervals import pair_intervals
from fairdisc_plugins.measures.discrepancy._pairs import (
    PairwiseTable,
    adjust_pairs,
    name_pair,
    pair_frame,
)
from fairdisc_plugins.stats.distances import (
    DISTANCES,
    Distance,
    discrepancy_matrix,
    larger_kullback_leibler,
    scaled_cosine,
)
from fairdisc_plugins.tables import Coding, Counts, Groups

Assignment: TypeAlias = Literal["hard", "soft"]


@dataclass(frozen=True, eq=False, repr=False)
class DiscrepancyResult(Plottable):
    """It holds counts by group, and no rows. Each view is worked out when first asked for."""

    groups: Groups
    class_counts: Counts
    class_names: list[int]
    level_counts: dict[Coding, Counts]
    distance: Distance
    assignment: Assignment
    fitted: Fitted
    other_counts: dict[int, Counts] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seed: int = 0

    @cached_property
    def model(self) -> Any:
        """The fitted model, which can be passed back as `model=`."""
        return self.fitted.as_model() if isinstance(self.fitted, LatentClasses) else self.fitted

    @cached_property
    def proportions(self) -> pd.DataFrame:
        """Groups x classes: each group's shares."""
        classes = pd.Index(self.class_names, name="class")
        return pd.DataFrame(self.class_counts.shares, index=self.groups.index, columns=classes)

    @cached_property
    def sizes(self) -> "pd.Series[float]":
        """Each group's rows."""
        return pd.Series(self.groups.counts.rows, index=self.groups.index, name="rows")

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Groups x groups: the discrepancy over the classes."""
        shares = pd.DataFrame(self._classes.shares, index=self.groups.index)
        return discrepancy_matrix(shares, distance=self.distance)

    @property
    def average(self) -> "pd.Series[float]":
        """The paper's AVG: each row's mean, the zero on the diagonal included."""
        return self.matrix.mean(axis=1).rename("average")

    @property
    def max(self) -> float:
        return float(self._class_values.max())

    @cached_property
    def indicators(self) -> "pd.Series[float]":
        """Each indicator's own largest discrepancy, largest first."""
        largest = {
            name: table.values(*self.pair_places).max() for name, table in self._levels.items()
        }
        series = pd.Series(largest, dtype=float, name="discrepancy").rename_axis("indicator")
        return series.sort_values(ascending=False, kind="stable")

    @property
    def value(self) -> float:
        """What the gate observes: the largest of `max` and `indicators`."""
        return float(max([self.max, *self.indicators]))

    @cached_property
    def by_class_count(self) -> "pd.Series[float]":
        """`max` at each class count that the fit tried."""
        largest = {len(self.class_names): self.max} | {
            size: self._compare_classes(counts).values(*self.pair_places).max()
            for size, counts in self.other_counts.items()
        }
        return pd.Series(largest, name="discrepancy").rename_axis("n_components").sort_index()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each pair, worst first: the value over the classes, its 95% interval, and a p-value
        that is adjusted for all the gate's comparisons."""
        values = self._class_values
        low, high = pair_intervals(self._classes, *self.pair_places, self.seed)
        p_values = self._adjust(self._classes.p_values(*self.pair_places), None)
        columns = {"value": values, "low": low, "high": high, "p_value": p_values}
        frame = pair_frame(self.groups.labels, (*self.pair_places, columns))
        return frame.sort_values("value", ascending=False, kind="stable", ignore_index=True)

    def judge(self, threshold: float, significance: float | None = 0.05) -> Verdict:
        """The verdict of the discrepancy gate."""
        rule = Rule(threshold, significance)
        findings = []
        for indicator, table in self.tables.items():
            values = table.values(*self.pair_places)
            wanted = rule.to_report(values)
            first, second = (side[wanted] for side in self.pair_places)
            past = rule.is_past(values.max())
            p_values = self._adjust(table.p_values(first, second), indicator) if past else np.nan
            columns = {"indicator": indicator, "value": values[wanted], "p_value": p_values}
            findings.append((first, second, columns))
        return rule.judge(
            pair_frame(self.groups.labels, *findings),
            lambda found: f"the discrepancy between {name_pair(found)} is {found['value']:.3f}",
            self.groups,
            subject="indicator",
        )

    def __repr__(self) -> str:
        lines = [
            f"Discrepancy by {self.groups.index.name} over {len(self.class_names)} classes: "
            f"{self.max:.3f} at most",
            self.matrix.assign(AVG=self.average).round(3).to_string(max_rows=20, max_cols=12),
        ]
        if len(self.indicators):
            worst = ", ".join(f"{k} {v:.3f}" for k, v in self.indicators.head(5).items())
            lines.append(f"On single indicators: {worst}")
        return "\n".join([*lines, *self.notes])

    @cached_property
    def pair_places(self) -> tuple[Ints, Ints]:
        """The first and the second group of every pair."""
        first, second = np.triu_indices(len(self.groups), 1)
        return first, second

    @cached_property
    def tables(self) -> dict[str | None, PairwiseTable]:
        """What is compared: the classes, under None, and each indicator."""
        return dict([(None, self._classes), *self._levels.items()])

    @cached_property
    def _classes(self) -> PairwiseTable:
        return self._compare_classes(self.class_counts)

    @cached_property
    def _class_values(self) -> Floats:
        return self._classes.values(*self.pair_places)

    @cached_property
    def _levels(self) -> dict[str, PairwiseTable]:
        levels = self.level_counts.items()
        return {coding.column: PairwiseTable(counts, scaled_cosine) for coding, counts in levels}

    def _compare_classes(self, counts: Counts) -> PairwiseTable:
        if self.distance == "kl":
            return PairwiseTable(counts, larger_kullback_leibler, smoothing=0.5)
        return PairwiseTable(counts, DISTANCES[self.distance])

    def _adjust(self, p_values: Floats, indicator: str | None) -> Floats:
        return adjust_pairs(p_values, len(self.pair_places[0]), indicator, len(self.level_counts))
