"""What `group_discrepancy` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.discrepancy._classes import Fitted
from fairdisc_plugins.measures.discrepancy._comparisons import (
    ClassPairs,
    blanks_left_out,
    compare_levels,
)
from fairdisc_plugins.measures.discrepancy._matrix import discrepancy_matrix
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.distances import (
    DISTANCES,
    Distance,
    larger_kullback_leibler,
    scaled_cosine,
)
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.tables import Coding, Counts
from fairdisc_plugins.verdicts import (
    Comparisons,
    Evidence,
    Judged,
    adjusted_p_values,
    refuse_metric,
)

Assignment = Literal["hard", "soft"]


@dataclass(frozen=True, eq=False, repr=False)
class DiscrepancyResult(Judged, Plottable):
    """It holds counts by group, and no rows. Each view is worked out when first asked for."""

    groups: ComparedGroups
    class_counts: Counts
    class_names: list[int]
    level_counts: dict[Coding, Counts]
    """Its levels include rare ones, which must not be named."""
    distance: Distance
    assignment: Assignment
    fitted: Fitted
    other_counts: dict[int, Counts] | None = None
    """At the other class counts tried; None if the user fixed the model or the count."""
    refit_error: float = 0.0
    left_out: dict[str | None, Counts] = field(default_factory=dict)
    """Each group's rows that were left out for a blank: of an indicator, or under None, of any."""
    unjudged: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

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
    def sizes(self) -> pd.Series[float]:
        """Each group's rows."""
        return pd.Series(self.groups.counts.rows, index=self.groups.index, name="rows")

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """Groups x groups: the discrepancy over the classes."""
        shares = pd.DataFrame(self.class_table.shares, index=self.groups.index)
        return discrepancy_matrix(shares, distance=self.distance)

    @property
    def average(self) -> pd.Series[float]:
        """The paper's AVG: each row's mean, the zero on the diagonal included."""
        return self.matrix.mean(axis=1).rename("average")

    @property
    def max(self) -> float:
        return float(self._classes.observed[0].max())

    @cached_property
    def indicators(self) -> pd.Series[float]:
        """Each indicator's own largest discrepancy, largest first."""
        largest = {
            name: max(part.values.max(initial=0.0) for part in parts)
            for name, parts in self._levels.items()
        }
        series = pd.Series(largest, dtype=float, name="discrepancy").rename_axis("indicator")
        return series.sort_values(ascending=False, kind="stable")

    @property
    def class_value(self) -> float:
        """What the gate judges the classes by. It is `max` if the user fixed the model or the class
        count, and otherwise the largest over all the counts tried, less what noise adds."""
        return float(self._classes.values.max())

    @property
    def value(self) -> float:
        """The largest of `class_value` and `indicators`."""
        return float(max([self.class_value, *self.indicators]))

    @cached_property
    def by_class_count(self) -> pd.Series[float]:
        """`max` at each class count that the fit tried."""
        sizes = pd.Index(list(self._classes.tables), name="n_components")
        return pd.Series(self._classes.observed.max(axis=1), sizes, name="discrepancy").sort_index()

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each pair, worst first: its entry of `matrix` as `value`, its `class_value`, a 95%
        interval that holds both, and a p-value that is adjusted for all the gate's comparisons."""
        classes, labels = self._classes, np.array(self.groups.labels, dtype=object)
        values, places = classes.observed[0], np.arange(len(classes.values))
        low, high = classes.bounds(places, np.full(len(places), 0.025))
        columns = {
            "group_a": labels[classes.pairs[0]],
            "group_b": labels[classes.pairs[1]],
            "value": values,
            "class_value": classes.values,
            "low": np.minimum(low, values),
            "high": high,
            "p_value": adjusted_p_values(self.evidence()),
        }
        frame = pd.DataFrame(columns)
        return frame.sort_values("value", ascending=False, kind="stable", ignore_index=True)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        blanks = []
        if None in self.left_out:
            blanks = blanks_left_out(
                self.groups, self.class_table, self.left_out[None], "an indicator"
            )
        levels = [part for parts in self._levels.values() for part in parts]
        return Evidence(
            [self._classes.comparisons(blanks), *levels],
            [self.groups],
            subject="indicator",
            unjudged=self.unjudged,
            faults=self.faults,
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
    def class_table(self) -> PairwiseTable:
        return self._compare_classes(self.class_counts)

    @cached_property
    def _classes(self) -> ClassPairs:
        others = {
            k: self._compare_classes(counts) for k, counts in (self.other_counts or {}).items()
        }
        tables = {len(self.class_names): self.class_table} | others
        is_searched = self.other_counts is not None
        return ClassPairs(self.groups, tables, self.refit_error, is_searched, self._traits)

    @cached_property
    def _levels(self) -> dict[str, list[Comparisons]]:
        found = {}
        for coding, counts in self.level_counts.items():
            name, blanks = coding.column, []
            if blank := self.left_out.get(name, self.left_out.get(None)):
                subject = quoted(name) if name in self.left_out else "an indicator"
                table = PairwiseTable(counts, scaled_cosine)
                blanks = blanks_left_out(self.groups, table, blank, subject)
            found[name] = compare_levels(self.groups, coding, counts, blanks)
        return found

    def _compare_classes(self, counts: Counts) -> PairwiseTable:
        if self.distance == "kl":
            return PairwiseTable(counts, larger_kullback_leibler, smoothing=0.5)
        return PairwiseTable(counts, DISTANCES[self.distance])

    def _traits(self, size: int, place: int) -> str:
        if not isinstance(self.fitted, LatentClasses):
            return ""
        is_chosen = size == len(self.class_names)
        mixture = self.fitted.mixture if is_chosen else self.fitted.candidates[size]
        k = mixture.main_axis_order()[place] if self.distance == "earth_movers" else place
        return listing((trait.rpartition(" (")[0] for trait in mixture.describe(k, 2)), quote=False)
