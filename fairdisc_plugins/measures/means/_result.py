"""Each group's mean of an amount, and its ratio to the benchmark's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted, short
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.means._amounts import (
    blank_reach,
    figure,
    is_constant,
    swamped_groups,
    without_rare_groups,
)
from fairdisc_plugins.measures.means._comparisons import Pairs, compare_pairs
from fairdisc_plugins.measures.outcomes._blanks import BlankCells, groups_without_stratum
from fairdisc_plugins.measures.outcomes._rate_comparisons import groups_without_rate, ordered_pairs
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.means import MeanLogRatio, means_of
from fairdisc_plugins.tables import MISSING, Counts, Label
from fairdisc_plugins.verdicts import Description, Evidence, Judged, refuse_metric

_LEAST_MATCHED = 0.5


class _LowerIsBetter(MeanLogRatio):
    def __init__(self, first: Counts, second: Counts) -> None:
        super().__init__(second, first)


@dataclass(frozen=True, eq=False, repr=False)
class MeanGaps(Judged, Plottable):
    """A ratio under one always means that the group is worse off: where lower is better, it is the
    benchmark's mean over the group's."""

    groups: ComparedGroups
    sums: Counts
    """Groups x strata x the powers 0 to 4 of the amount."""
    blank: Counts
    """Each group's rows that have no amount."""
    strata: list[tuple[Label, ...]]
    """Each stratum's label in each of its columns. Without strata there is one, with no label."""
    target: str
    prediction: str | None
    lower_is_better: bool
    notes: list[str]

    @property
    def name(self) -> str:
        """What is averaged, in words."""
        if self.prediction is None:
            return f"mean {quoted(self.target)}"
        return f"mean absolute error of {quoted(self.prediction)}"

    @property
    def has_strata(self) -> bool:
        return self.strata != [()]

    @property
    def means(self) -> pd.Series[float]:
        return pd.Series(means_of(self._totals), index=self.groups.index, name="mean")

    @property
    def benchmark(self) -> Label:
        """The reference group, or else the best-off group that is large enough to be one."""
        return self.groups.labels[self._benchmark]

    @property
    def ratio(self) -> float:
        """The lowest ratio in `by_group`."""
        return float(self.by_group["ratio"].min())

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each group's `rows` and `mean`; its `ratio` to the benchmark, with a 95% interval from
        `low` to `high`; and a `p_value` for that one comparison. With strata those are within them,
        beside the `raw_ratio`, the share of the raw gap that is `explained` and the
        `unmatched_rows`, which have no counterpart in the benchmark."""
        everyone = np.arange(len(self.groups))
        pairs = self._pairs(everyone, np.full(len(everyone), self._benchmark))
        high, low = np.exp(-pairs.bounds(everyone, np.full(len(everyone), 0.025)))
        found = np.array([np.exp(-pairs.values), low, high, pairs.p_values(everyone)])
        found[:, self._benchmark] = 1.0
        means = means_of(self._totals)
        found[:, ~(pairs.is_shown & (means >= 0) & (means[self._benchmark] > 0))] = np.nan
        found[found > 1e50] = np.inf
        columns = {"rows": self.sums.rows[..., 0].sum(axis=1), "mean": means}
        columns |= dict(zip(["ratio", "low", "high", "p_value"], found, strict=True))
        if self.has_strata:
            raw = self._raw_ratios(pairs.first, pairs.second)
            columns |= {
                "raw_ratio": raw,
                "explained": _explained(raw, found[0]),
                "unmatched_rows": (pairs.rows - pairs.matched_rows)[0],
            }
        return pd.DataFrame(columns, index=self.groups.index)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        if is_constant(self.sums):
            amount = quoted(self.target) if self.prediction is None else "the error"
            raise DataError(f"Every row has one value of {amount}, so there is nothing to compare.")
        every_pair = self._pairs(*ordered_pairs(self.groups, self._standings))
        pairs, totals = every_pair.chosen(every_pair.is_shown), self._totals
        columns = (
            self.target if self.prediction is None else f"{self.target}' or '{self.prediction}"
        )
        blanks = BlankCells(columns, self.sums[..., 0].sum(axis=1)[:, None], self.blank[:, None])
        means = self._matched_means(pairs)
        comparisons = compare_pairs(
            pairs,
            lambda place: self._describe(pairs, means, place),
            [blanks],
            blank_reach(self.sums),
            self.groups.is_benchmark,
            as_ratio=True,
        )
        needs = f"with a value of {quoted(columns)}"
        return Evidence(
            [comparisons],
            [self.groups],
            equal=1.0,
            is_floor=True,
            subject="group_a",
            unjudged=[
                *groups_without_rate(self.groups, totals[:, 0], "mean", needs),
                *every_pair.apart(_LEAST_MATCHED, "strata"),
                *self._without_stratum(),
            ],
            faults=[
                *blanks.lost_groups(self.groups),
                *self._without_ratio(pairs, means),
                *swamped_groups(self.groups, totals, self.name),
            ],
        )

    def __repr__(self) -> str:
        table = self.by_group.round(3).to_string(max_rows=40)
        benchmark = quoted(self.benchmark)
        return "\n".join([table, f"A ratio under 1 is worse off than {benchmark}.", *self.notes])

    @cached_property
    def _shown(self) -> Counts:
        return without_rare_groups(self.sums, self.groups)

    @cached_property
    def _totals(self) -> Counts:
        return self._shown.sum(axis=1)

    @cached_property
    def _standings(self) -> Floats:
        """From 1 up, by how far each group's mean is better than its strata would lead one to
        expect. NaN where it has none."""
        expected = self._shown[..., 0].shares @ np.nan_to_num(means_of(self._shown.sum(axis=0)))
        excess = (means_of(self._totals) - expected) * (-1 if self.lower_is_better else 1)
        return np.asarray(2 + excess / (np.abs([expected, np.nan_to_num(excess)]).max() or 1))

    @cached_property
    def _benchmark(self) -> int:
        standings, groups = np.nan_to_num(self._standings.round(12)), self.groups
        return int(np.argmax(standings + 4 * groups.is_benchmark + 2 * ~groups.is_missing))

    def _pairs(self, first: Ints, second: Ints) -> Pairs:
        gap_of = _LowerIsBetter if self.lower_is_better else MeanLogRatio
        return Pairs(self.groups, self._shown, gap_of, first, second)

    def _raw_ratios(self, first: Ints, second: Ints) -> Floats:
        means = means_of(self._totals)[[first, second]]
        top, bottom = means[::-1] if self.lower_is_better else means
        return ratio(top, bottom, np.nan)

    def _matched_means(self, pairs: Pairs) -> Floats:
        """The first group's means within strata, and the second's."""

        def read(gap: MeanLogRatio, _: slice) -> Floats:
            return np.array([gap.first.value, gap.second.value])

        means = pairs.read(np.arange(len(pairs.first)), read)  # type: ignore[arg-type]
        return means[::-1] if self.lower_is_better else means

    def _without_ratio(self, pairs: Pairs, means: Floats) -> list[str]:
        places = np.array([pairs.first, pairs.second])[:, ~pairs.is_thin]
        is_low = means_of(self._totals) <= 0
        is_low[places[means[:, ~pairs.is_thin] <= 0]] = True
        named = [self.groups.labels[g] for g in np.flatnonzero(is_low & ~self.groups.is_small)]
        sentence = (
            f"The {self.name} of {listing(named)} is zero or less, and a ratio needs means above "
            "zero."
        )
        return [sentence] if named else []

    def _without_stratum(self) -> list[str]:
        is_blank = np.array([MISSING in labels for labels in self.strata])
        return groups_without_stratum(self.groups, self.sums[..., 0], is_blank)

    def _describe(self, pairs: Pairs, means: Floats, place: int) -> Description:
        if pairs.values[place] < 0 and self.groups.is_benchmark[pairs.first[place]]:
            pairs = self._pairs(pairs.second[[place]], pairs.first[[place]])
            means, place = self._matched_means(pairs), 0
        a, b = (self.groups.labels[side[place]] for side in (pairs.first, pairs.second))
        top, bottom = (b, a) if self.lower_is_better else (a, b)
        own, other = map(figure, means[:, place])
        example = f"{self.name} is {own} for {quoted(a)}, against {other} for {quoted(b)}."
        return Description(
            f"{short(a, 30)} against {short(b, 30)}",
            f"the ratio of the {self.name} of {quoted(top)} to that of {quoted(bottom)}"
            + " within strata" * self.has_strata,
            f"Within strata, the {example} {self._without_strata(pairs, place)}"
            if self.has_strata
            else f"The {example}",
            {"group_a": a, "group_b": b},
        )

    def _without_strata(self, pairs: Pairs, place: int) -> str:
        raw = self._raw_ratios(pairs.first[[place]], pairs.second[[place]])
        [share] = _explained(raw, np.exp(-pairs.values[place]))
        part = "all" if share >= 1 else f"{share:.0%}" if share > 0 else "none"
        n_rows = (pairs.rows[:, place] - pairs.matched_rows[:, place]).sum()
        unmatched = f" {counted(n_rows, 'row has', 'rows have')} no counterpart." * bool(n_rows)
        return (
            f"The raw ratio is {raw[0]:.3f}, and the strata explain {part} of that gap.{unmatched}"
        )


def _explained(raw: Floats, within: Floats) -> Floats:
    gap = 1 - raw
    return 1 - ratio((1 - within) * np.sign(gap), np.abs(gap).round(12), np.nan)
