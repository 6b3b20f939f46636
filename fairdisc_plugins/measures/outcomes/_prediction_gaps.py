"""How a classifier's decisions and errors differ between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.arrays import ratio
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.outcomes._blanks import (
    BlankCells,
    blank_strata,
    groups_without_stratum,
)
from fairdisc_plugins.measures.outcomes._error_rates import (
    BLANK,
    NO,
    RATES,
    REFUSAL_RATE,
    YES,
    GapMetric,
    Rate,
    is_ratio,
    needs_target,
    rates_in,
)
from fairdisc_plugins.measures.outcomes._impact import impact_table
from fairdisc_plugins.measures.outcomes._rate_comparisons import (
    compare_rates,
    groups_without_counterparts,
    groups_without_rate,
    is_adverse_rare,
    strata_that_decide,
    without_rare_rates,
)
from fairdisc_plugins.roles import (
    ComparedGroups,
    GroupBins,
    GroupChoice,
    binning_notes,
    choose_favorable,
    choose_strata,
    decide_at,
    find_groups,
    read_decisions,
    read_outcomes,
)
from fairdisc_plugins.stats.rates import lower_over_higher, rate_gap, rate_ratio, rates_of
from fairdisc_plugins.tables import Counts, WeightType, as_table, respelling_notes
from fairdisc_plugins.verdicts import Evidence, Judged


@dataclass(frozen=True, eq=False, repr=False)
class PredictionGaps(Judged, Plottable):
    """A gap is the largest group's rate less the smallest's. A group with under five rows for a
    rate is left out of that gap, and a gap with fewer than two groups is NaN."""

    groups: ComparedGroups
    by_stratum: Counts
    """Groups x strata x true outcome x decision, each as unfavourable, favourable and blank."""
    target: str | None
    prediction: str
    notes: list[str]
    has_strata: bool = False
    compare_adverse: bool = True
    unjudged: Sequence[str] = ()

    @cached_property
    def counts(self) -> Counts:
        return self.by_stratum.sum(axis=1)

    @cached_property
    def confusion(self) -> Counts:
        """Groups x true outcome x decision, for the rows that have both."""
        return without_rare_rates(self.counts[:, :BLANK, :BLANK], self.groups)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        weight = self.confusion.weight
        columns = {
            "rows": self.counts.rows[..., :BLANK].sum(axis=(1, 2)),
            "accuracy": ratio(weight.trace(axis1=1, axis2=2), weight.sum(axis=(1, 2)), np.nan),
            **{name: rates_of(self._table(rate)) for name, rate in RATES.items()},
        }
        return pd.DataFrame(columns, index=self.groups.index)

    def against_benchmark(self, rate: str = "selection_rate") -> pd.DataFrame:
        """One of `by_group`'s rates, set out as `OutcomeRates.by_group` is: each group's ratio to
        the reference, or else to the highest, with its interval, and within any strata."""
        check_choice("rate", rate, Literal[tuple(RATES)])
        within = self._table(RATES[rate], by_stratum=True) if self.has_strata else None
        return impact_table(self.groups, self._table(RATES[rate]), within).drop(columns="favorable")

    @property
    def accuracy(self) -> float:
        overall = self.confusion.weight.sum(axis=0)
        return float(ratio(overall.trace(), overall.sum(), np.nan))

    @property
    def selection_rate(self) -> float:
        return float(rates_of(self._table(RATES["selection_rate"]).sum(axis=0)[None])[0])

    @property
    def parity_difference(self) -> float:
        return self.gap("demographic_parity")

    @property
    def parity_ratio(self) -> float:
        """The smallest selection rate over the largest; NaN if nobody is selected."""
        return rate_ratio(self._table(RATES["selection_rate"]))

    @property
    def tpr_gap(self) -> float:
        return self.gap("equal_opportunity")

    @property
    def fpr_gap(self) -> float:
        return self.gap("false_positive_rate")

    @property
    def tnr_gap(self) -> float:
        """TNR = 1 - FPR, so their gaps are the same."""
        return self.fpr_gap

    @property
    def equalized_odds(self) -> float:
        """The larger of the TPR and FPR gaps."""
        return self.gap("equalized_odds")

    def gap(self, metric: GapMetric) -> float:
        """Over all groups and rows. A ratio is the smallest rate over the largest."""
        check_choice("metric", metric, GapMetric)
        tables = [self._table(rate) for rate in rates_in(metric)]
        if is_ratio(metric):
            return float(np.min(list(map(rate_ratio, tables))))
        return float(np.max(list(map(rate_gap, tables))))

    def summary(self) -> pd.Series[float]:
        names = ["accuracy", "selection_rate", "parity_difference", "parity_ratio"]
        names += ["tpr_gap", "tnr_gap", "fpr_gap", "equalized_odds"]
        return pd.Series({name: getattr(self, name) for name in names}, dtype=float)

    def evidence(self, metric: GapMetric | None = None) -> Evidence:
        check_choice("metric", metric, GapMetric)
        assert metric is not None
        if self.target is None and needs_target(metric):
            raise DefinitionError(f"{metric} needs the true outcome, so name the target column.")
        comparisons, unjudged, faults = [], [*self.unjudged], self._constant_but_for_blanks()
        faults += strata_that_decide(
            self._table(RATES["selection_rate"], self.has_strata), self.prediction
        )
        kind = "ratio" if is_ratio(metric) else "gap"
        rates = rates_in(metric)
        if metric == "demographic_parity_ratio" and self.compare_adverse:
            rates += [REFUSAL_RATE] * is_adverse_rare(self.groups, self._table(rates[0]))
        for rate in rates:
            table, blanks = (
                self._table(rate._replace(of_no=False), self.has_strata),
                self._blanks(rate),
            )
            comparisons.append(
                compare_rates(
                    self.groups,
                    table,
                    lambda a, b, _: lower_over_higher(a, b) if kind == "ratio" else np.abs(a - b),
                    name=rate.name,
                    measure=f"the {kind} in {rate.name} between {{}} and {{}}".format,
                    example=f"{rate.among} {rate.event}".strip(),
                    blanks=blanks,
                    of_no=rate.of_no,
                    is_two_way=True,
                )
            )
            unjudged += groups_without_counterparts(self.groups, table)
            needs = rate.among or f"with a value of {quoted(self.prediction)}"
            unjudged += groups_without_rate(self.groups, table, rate.name, needs)
            faults += [fault for cells in blanks for fault in cells.lost_groups(self.groups)]
        return Evidence(
            comparisons,
            [self.groups],
            equal=float(kind == "ratio"),
            is_floor=kind == "ratio",
            subject="group_a",
            unjudged=[*dict.fromkeys(unjudged)],
            faults=[*dict.fromkeys(faults)],
        )

    def __repr__(self) -> str:
        tables = [
            self.by_group.round(3).to_string(max_rows=40),
            self.summary().round(3).to_string(),
        ]
        return "\n".join([*tables, *self.notes])

    def _table(self, rate: Rate, by_stratum: bool = False) -> Counts:
        """Groups, and perhaps strata, x (no, yes)."""
        counts = _facing(self.by_stratum if by_stratum else self.counts, rate)
        counts = counts.sum(axis=-2) if rate.given is None else counts[..., rate.given, :]
        return without_rare_rates(counts[..., [YES, NO] if rate.of_no else [NO, YES]], self.groups)

    def _blanks(self, rate: Rate) -> list[BlankCells]:
        """An error rate is also bent by outcomes that are known only after one of the decisions."""
        counts, columns = _facing(self.counts, rate), [self.prediction, str(self.target)]
        own, given = columns[:: -1 if rate.of_outcomes else 1]
        among = (counts if rate.given is None else counts[:, [rate.given, BLANK]]).sum(axis=1)
        found = [BlankCells(own, among[:, :BLANK].sum(axis=1)[:, None], among[:, BLANK:])]
        if rate.given is not None:
            known, blank = counts[:, :BLANK].sum(axis=1), counts[:, BLANK]
            noun = "outcome" if rate.of_outcomes else "decision"
            names = [f" with {kind} {noun}" for kind in ("an unfavourable", "the favourable")]
            found.append(BlankCells(given, known[:, :BLANK], blank[:, :BLANK], names))
        return found

    def _constant_but_for_blanks(self) -> list[str]:
        n_refused, n_selected, n_blank = self.counts.rows.sum(axis=(0, 1))
        if not n_blank or (n_refused and n_selected):
            return []
        return [
            f"Every known decision in {quoted(self.prediction)} is "
            f"{'favourable' if n_selected else 'unfavourable'}. If a blank means the other "
            "decision, fill it in."
        ]


def _facing(counts: Counts, rate: Rate) -> Counts:
    """With what the rate counts on the last axis."""
    return counts.map(lambda values: values.swapaxes(-1, -2)) if rate.of_outcomes else counts


def prediction_gaps(
    data: Any,
    *,
    groups: Columns,
    prediction: str,
    target: str | None = None,
    favorable_label: Any = None,
    cutoff: float | None = None,
    reference: Any = None,
    strata: Columns | None = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    compare_adverse: bool = True,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> PredictionGaps:
    """Selection and error rates by group, and the gaps between any number of groups.

    `target` and `prediction` hold the same labels; `favorable_label` is one or several of them.
    Selection rates use every row that has a prediction, and need no target. With `cutoff`, the
    prediction is a score, and one at or above it is the favourable decision. The other arguments
    are as in `outcome_rates`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "p": [1, 1, 1, 0]})
    >>> prediction_gaps(frame, groups="g", target="y", prediction="p").parity_difference
    0.5
    """
    choice = GroupChoice(reference, min_group_share, exclude_groups)
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, targets, [prediction] = map(table.resolve, (groups, target, prediction))
    if {*targets, prediction} & set(group_columns):
        raise DefinitionError("The target and the prediction cannot be group columns.")
    if cutoff is not None and not targets and favorable_label is not None:
        raise DefinitionError("With a cutoff and no target, favorable_label has no effect.")
    columns, within = [*group_columns, *targets, prediction], table.resolve(strata)
    table = table.narrow(list(dict.fromkeys([*columns, *within])))
    found = find_groups(table, group_columns, group_bins)
    codings, notes = choose_strata(table, within, columns)
    # Outcomes often arrive long after the decisions, so a batch may have none yet.
    known = [profile.column for profile in table.profiles(targets) if profile.distinct]
    labelled = [*known, *[prediction] * (cutoff is None)]
    labels = choose_favorable(table, labelled[0], favorable_label)[0] if labelled else []
    truth = read_outcomes(table, known[0], labels, must_occur=cutoff is not None) if known else None
    if cutoff is None:
        decisions = read_decisions(table, prediction, labels, truth)
    else:
        decisions = decide_at(table, prediction, cutoff)

    read = [x for x in (truth, decisions) if x]
    joint = table.joint_counts(found, [*codings, *(x.coding for x in read)])
    shape = (len(found), -1, truth.coding.n_codes if truth else 1, decisions.coding.n_codes)
    counts = decisions.split(joint.map(lambda x: x.reshape(shape)), with_blanks=True)
    counts = counts.map(lambda x: x.swapaxes(2, 3))
    counts = truth.split(counts, with_blanks=True) if truth else counts.map(lambda x: x * [0, 0, 1])
    counts = counts.map(lambda x: x.swapaxes(2, 3))
    compared = ComparedGroups.of(found, counts.rows[..., :BLANK].sum(axis=(1, 2, 3)), choice)
    counts = compared.merge(counts)
    notes += [*binning_notes(found), *compared.notes]
    notes += respelling_notes([*found.codings, *(x.coding for x in read)])
    if n_rows := counts.rows[..., BLANK].sum():
        notes.append(f"This leaves out {counted(n_rows, 'row')} with no {quoted(prediction)}.")
    if targets and (n_rows := counts.rows[..., BLANK, :BLANK].sum()):
        notes.append(
            f"The error rates leave out {counted(n_rows, 'row')} with no {quoted(targets[0])}."
        )
    if not counts.rows[..., :BLANK].sum(axis=(0, 1, 2)).all():
        notes.append(f"{quoted(prediction)} gives everyone the same decision.")
    unjudged = groups_without_stratum(
        compared, counts.sum(axis=3).sum(axis=2), blank_strata(codings)
    )
    return PredictionGaps(
        compared,
        counts,
        [*targets, None][0],
        prediction,
        notes,
        bool(within),
        compare_adverse,
        unjudged,
    )
