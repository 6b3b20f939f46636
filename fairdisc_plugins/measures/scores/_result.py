"""Each group's scoring rate, mean score, AUC and calibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import counted, quoted, short
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.means._amounts import (
    blank_reach,
    figure,
    is_constant,
    swamped_groups,
    without_rare_groups,
)
from fairdisc_plugins.measures.means._comparisons import Pairs, compare_pairs
from fairdisc_plugins.measures.outcomes._blanks import BlankCells
from fairdisc_plugins.measures.outcomes._rate_comparisons import (
    compare_rates,
    groups_without_rate,
    ordered_pairs,
    without_rare_rates,
)
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.calibration import CalibrationGap, calibration_error
from fairdisc_plugins.stats.means import MeanGap, means_of
from fairdisc_plugins.stats.rates import lower_over_higher, rates_of
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Counts
from fairdisc_plugins.verdicts import Comparisons, Description, Evidence, Judged

ScoreMetric = Literal["scoring_rate", "mean", "auc", "calibration"]
JudgedMetric = Literal[ScoreMetric, "scoring_rate_ratio"]

NO_OUTCOME = 2
NEED_OUTCOMES = ("auc", "calibration")
_LEAST_MATCHED = 0.9
_FEW_ABOVE = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class ScoreGaps(Judged, Plottable):
    groups: ComparedGroups
    sums: Counts
    """Groups x tenths of the range from 0 to 1 x (unfavourable, favourable, no outcome) x the
    powers 0 to 4 of the score."""
    blank: Counts
    """Groups x the same outcomes: the rows that have no score."""
    halves: Counts
    """Groups x (at or below the median, above it)."""
    ordered: Counts
    """Groups x (misordered, well ordered). Their rate is the AUC, and has its variance."""
    auc_slack: Floats
    """How far each group's AUC may lie from the exact one, where it comes from bins."""
    not_chances: float
    """The rows whose score is not from 0 to 1."""
    score: str
    target: str | None
    reading_notes: list[str]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each group's `rows`; its `scoring_rate`, the share above the median of all rows, and the
        `impact_ratio` of that to the benchmark's; its `mean` and `auc`; and as `calibration`, its
        expected calibration error. What cannot be known is NaN."""
        rates, errors = rates_of(self._halves), calibration_error(self._with_outcome)
        is_benchmark = self.groups.is_benchmark
        best = np.nan_to_num(rates[is_benchmark] if is_benchmark.any() else rates).max()
        columns = {
            "rows": self.halves.rows.sum(axis=1),
            "scoring_rate": rates,
            "impact_ratio": ratio(rates, best, np.nan),
            "mean": means_of(self._totals),
            "auc": rates_of(self.ordered),
            "calibration": errors * (np.nan if self.not_chances else 1),
        }
        return pd.DataFrame(columns, index=self.groups.index)

    @property
    def notes(self) -> list[str]:
        notes, name = list(self.reading_notes), quoted(self.score)
        if n_rows := self.blank.rows.sum():
            notes.append(f"This leaves out {counted(n_rows, 'row')} with no {name}.")
        if self.target is not None and (n_rows := self.sums.rows[..., NO_OUTCOME, 0].sum()):
            notes.append(
                f"AUC and calibration leave out {counted(n_rows, 'row')} with no "
                f"{quoted(self.target)}."
            )
        if is_constant(self.sums):
            notes.append(f"{name} gives everyone the same score.")
        elif (above := self.halves.sum(axis=0).shares[1]) < _FEW_ABOVE:
            notes.append(f"Many scores equal the median, so only {above:.0%} lie above it.")
        if rates_of(self.ordered.sum(axis=0)[None])[0] < 0.45:
            notes.append(
                f"A higher {name} goes with the unfavourable outcome. If it is a risk, name the "
                "label that it predicts as the favourable one."
            )
        return notes

    def gap(self, metric: ScoreMetric) -> float:
        """The largest group's value less the smallest's. For calibration, the largest gap between
        two groups' outcomes at the same score. NaN unless two groups have a value."""
        values = self._known(metric)
        if metric == "calibration" and len(values) > 1:
            pairs = self._calibration_pairs(*np.triu_indices(len(self.groups), 1))
            return float(max(pairs.values[pairs.is_shown], default=np.nan))
        return float(np.ptp(values)) if len(values) > 1 else np.nan

    def ratio(self, metric: ScoreMetric) -> float:
        """The smallest group's value over the largest's. NaN if one is negative."""
        values = self._known(metric)
        is_known = len(values) > 1 and values.min() >= 0
        return float(ratio(values.min(), values.max(), np.nan)) if is_known else np.nan

    def summary(self) -> pd.DataFrame:
        """Each metric's `gap` and `ratio`."""
        rows = {metric: (self.gap(metric), self.ratio(metric)) for metric in get_args(ScoreMetric)}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["gap", "ratio"])

    def evidence(self, metric: JudgedMetric | None = None) -> Evidence:
        check_choice("metric", metric, JudgedMetric)
        if metric in NEED_OUTCOMES and self.target is None:
            raise DefinitionError(f"{metric} needs the true outcome, so name the target column.")
        if is_constant(self.sums):
            raise DataError(
                f"{quoted(self.score)} gives everyone the same score, so there is nothing to "
                "compare."
            )
        known, blank = self.sums[..., 0].sum(axis=1), self.blank
        blanks = [BlankCells(self.score, known.sum(axis=1)[:, None], blank.sum(axis=1)[:, None])]
        if metric in NEED_OUTCOMES:
            self._require_outcomes()
            with_outcome = known[:, :NO_OUTCOME].sum(axis=1)[:, None]
            blanks.append(BlankCells(str(self.target), with_outcome, known[:, NO_OUTCOME:]))
        found: Evidence = getattr(self, f"_{metric}_evidence")(blanks)
        needs = f"with a value of {quoted(self.score)}"
        return replace(
            found,
            unjudged=[
                *groups_without_rate(self.groups, self._halves, "score", needs),
                *found.unjudged,
            ],
            faults=[
                *(x for cells in blanks for x in cells.lost_groups(self.groups)),
                *found.faults,
            ],
        )

    def __repr__(self) -> str:
        tables = [self.by_group.dropna(axis=1, how="all"), self.summary().dropna(how="all")]
        return "\n".join([*(x.round(3).to_string(max_rows=40) for x in tables), *self.notes])

    @cached_property
    def _halves(self) -> Counts:
        return without_rare_rates(self.halves, self.groups)

    @cached_property
    def _totals(self) -> Counts:
        return without_rare_groups(self.sums.sum(axis=1).sum(axis=1), self.groups)

    @cached_property
    def _with_outcome(self) -> Counts:
        return without_rare_groups(self.sums[:, :, :NO_OUTCOME], self.groups)

    def _known(self, metric: ScoreMetric) -> Floats:
        check_choice("metric", metric, ScoreMetric)
        return self.by_group[metric].dropna().to_numpy()

    def _require_outcomes(self) -> None:
        n_no, n_yes, _ = self.sums.rows[..., 0].sum(axis=(0, 1))
        name = quoted(self.target)
        if not n_no + n_yes:
            raise DataError(f"No row that has a score has a value of {name}.")
        if not (n_no and n_yes):
            raise DataError(
                f"Every known outcome in {name} is {'favourable' if n_yes else 'unfavourable'}. If "
                "a blank means the other outcome, fill it in."
            )

    def _one_sided_groups(self, least: int, name: str) -> list[str]:
        """A sentence for each sizeable group that has under `least` rows of an outcome."""
        rows = self.sums.rows[:, :, :NO_OUTCOME, 0].sum(axis=1)
        few = "no row" if least == 1 else f"under {least} rows"
        return [
            f"{quoted(self.groups.labels[g])} has {few} whose true outcome is "
            f"{['unfavourable', 'favourable'][rows[g].argmin()]}, so its {name} is not known."
            for g in np.flatnonzero(~self.groups.is_small & (rows.min(axis=1) < least))
        ]

    def _compare_rates(
        self, counts: Counts, name: str, example: str, blanks: list[BlankCells], kind: str = "gap"
    ) -> Comparisons:
        return compare_rates(
            self.groups,
            counts,
            lambda a, b, _: lower_over_higher(a, b) if kind == "ratio" else np.abs(a - b),
            name=name,
            measure=f"the {kind} in {name} between {{}} and {{}}".format,
            example=example,
            blanks=blanks,
            is_two_way=True,
        )

    def _scoring_rate_evidence(self, blanks: list[BlankCells], kind: str = "gap") -> Evidence:
        if self.halves.rows[:, 1].sum() < MIN_NAMED_ROWS <= self.halves.rows.sum() / 10:
            raise DataError(
                f"Most rows tie at the top of {quoted(self.score)}, so hardly any lies above the "
                "median. Compare the mean instead."
            )
        rates = self._compare_rates(
            self._halves, "scoring rate", "score above the median", blanks, kind
        )
        return Evidence([rates], [self.groups], subject="group_a")

    def _scoring_rate_ratio_evidence(self, blanks: list[BlankCells]) -> Evidence:
        return replace(self._scoring_rate_evidence(blanks, "ratio"), equal=1.0, is_floor=True)

    def _auc_evidence(self, blanks: list[BlankCells]) -> Evidence:
        found = self._compare_rates(self.ordered, "AUC", "", blanks)
        aucs = dict(zip(self.groups.labels, rates_of(self.ordered), strict=True))
        slack = np.sort(self.auc_slack)[-2:].sum()

        def describe(place: int) -> Description:
            words = found.describe(place)
            a, b = words.names["group_a"], words.names["group_b"]
            return words._replace(
                example=f"A favourable case outscores an unfavourable one {aucs[a]:.1%} of the "
                f"time in {quoted(a)}, against {aucs[b]:.1%} in {quoted(b)}."
            )

        def bounds(places: Ints, levels: Floats) -> tuple[Floats, Floats]:
            low, high = found.bounds(places, levels)
            return (low - slack).clip(0), high + slack

        return Evidence(
            [replace(found, describe=describe, bounds=bounds)],
            [self.groups],
            unjudged=self._one_sided_groups(MIN_NAMED_ROWS, "AUC"),
        )

    def _mean_evidence(self, blanks: list[BlankCells]) -> Evidence:
        means = means_of(self._totals)
        standings = np.where(np.isnan(means), np.nan, means.argsort().argsort())
        sides = ordered_pairs(self.groups, standings)
        pairs = Pairs(self.groups, self._totals[:, None], MeanGap, *sides)
        describe = self._describer(
            pairs,
            "mean score",
            lambda a, b: (
                f"The mean score is {figure(means[a])} for {{}}, against "
                f"{figure(means[b])} for {{}}."
            ),
        )
        reach = blank_reach(self.sums) if self.not_chances else 1.0
        return Evidence(
            [compare_pairs(pairs, describe, blanks, reach, self.groups.is_sizeable)],
            [self.groups],
            faults=swamped_groups(self.groups, self._totals, "mean score")
            if self.not_chances
            else (),
        )

    def _calibration_pairs(self, first: Ints, second: Ints) -> Pairs:
        return Pairs(self.groups, self._with_outcome, CalibrationGap, first, second)

    def _calibration_evidence(self, blanks: list[BlankCells]) -> Evidence:
        if self.not_chances:
            raise DataError(
                f"Calibration needs chances from 0 to 1, and {quoted(self.score)} lies outside "
                f"that range in {counted(self.not_chances, 'row')}."
            )
        by_outcome = self._with_outcome.sum(axis=1)
        rates, means = rates_of(by_outcome[..., 0]), means_of(by_outcome.sum(axis=1))
        every_pair = self._calibration_pairs(*ordered_pairs(self.groups, 1 - np.abs(rates - means)))
        pairs = every_pair.chosen(every_pair.is_shown)
        describe = self._describer(
            pairs,
            "calibration",
            lambda a, b: (
                f"On average the score gives {{}} a chance of {means[a]:.1%}, and "
                f"{rates[a]:.1%} have the favourable outcome; for {{}} it is {means[b]:.1%}, and "
                f"{rates[b]:.1%} have it."
            ),
        )
        return Evidence(
            [compare_pairs(pairs, describe, blanks, 1.0, self.groups.is_sizeable)],
            [self.groups],
            unjudged=[
                *self._one_sided_groups(1, "calibration"),
                *every_pair.apart(_LEAST_MATCHED, "scores"),
            ],
        )

    def _describer(
        self, pairs: Pairs, name: str, example: Callable[[int, int], str]
    ) -> Callable[[int], Description]:
        def describe(place: int) -> Description:
            sides = int(pairs.first[place]), int(pairs.second[place])
            a, b = (self.groups.labels[g] for g in sides)
            return Description(
                f"{short(a, 30)} against {short(b, 30)}: {name}",
                f"the gap in {name} between {quoted(a)} and {quoted(b)}",
                example(*sides).format(quoted(a), quoted(b)),
                {"group_a": a, "group_b": b, "measure": name},
            )

        return describe
