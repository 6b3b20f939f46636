"""How a classifier's decisions and errors differ between groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.arrays import ratio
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
    binning_notes,
    choose_favorable,
    find_groups,
    read_decisions,
    read_outcomes,
)
from fairdisc_plugins.stats.rates import rate_gap, rate_ratio, rates_of
from fairdisc_plugins.tables import Counts, WeightType, as_table, respelling_notes
from fairdisc_plugins.verdicts import Evidence, Judged

GapMetric: TypeAlias = Literal[
    "demographic_parity", "equal_opportunity", "false_positive_rate", "equalized_odds", "worst"
]

_NO, _YES, _BLANK = range(3)


class _Rate(NamedTuple):
    name: str
    outcome: int | None
    """The true outcome of the rows that it is taken over, or None for all rows."""
    among: str


_SELECTION = _Rate("selection rate", None, "")
_TPR = _Rate("true positive rate", _YES, "whose true outcome is favourable")
_FPR = _Rate("false positive rate", _NO, "whose true outcome is unfavourable")
_RATES_OF: dict[GapMetric, list[_Rate]] = {
    "demographic_parity": [_SELECTION],
    "equal_opportunity": [_TPR],
    "false_positive_rate": [_FPR],
    "equalized_odds": [_TPR, _FPR],
    "worst": [_SELECTION, _TPR, _FPR],
}


@dataclass(frozen=True, eq=False, repr=False)
class PredictionGaps(Judged, Plottable):
    """A gap is the largest group's rate less the smallest's. A group with under five rows for a
    rate is left out of that gap, and a gap with fewer than two groups is NaN."""

    groups: ComparedGroups
    counts: Counts
    """Groups x true outcome x decision, each as unfavourable, favourable and blank."""
    target: str | None
    prediction: str
    notes: list[str]

    @cached_property
    def confusion(self) -> Counts:
        """The same for the rows that have both."""
        return without_rare_rates(self.counts[:, :_BLANK, :_BLANK], self.groups)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        weight = self.confusion.weight
        columns = {
            "rows": self.counts.rows[..., :_BLANK].sum(axis=(1, 2)),
            "accuracy": ratio(weight.trace(axis1=1, axis2=2), weight.sum(axis=(1, 2)), np.nan),
            "selection_rate": rates_of(self._table(_SELECTION)),
            "tpr": rates_of(self._table(_TPR)),
            "tnr": 1 - rates_of(self._table(_FPR)),
            "fpr": rates_of(self._table(_FPR)),
        }
        return pd.DataFrame(columns, index=self.groups.index)

    @property
    def accuracy(self) -> float:
        overall = self.confusion.weight.sum(axis=0)
        return float(ratio(overall.trace(), overall.sum(), np.nan))

    @property
    def selection_rate(self) -> float:
        return float(rates_of(self._table(_SELECTION).sum(axis=0)[None])[0])

    @property
    def parity_difference(self) -> float:
        return self.gap("demographic_parity")

    @property
    def parity_ratio(self) -> float:
        """The smallest selection rate over the largest; NaN if nobody is selected."""
        return rate_ratio(self._table(_SELECTION))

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
        check_choice("metric", metric, GapMetric)
        return float(np.max([rate_gap(self._table(rate)) for rate in _RATES_OF[metric]]))

    def summary(self) -> "pd.Series[float]":
        names = ["accuracy", "selection_rate", "parity_difference", "parity_ratio"]
        names += ["tpr_gap", "tnr_gap", "fpr_gap", "equalized_odds"]
        return pd.Series({name: getattr(self, name) for name in names}, dtype=float)

    def evidence(self, metric: GapMetric | None = None) -> Evidence:
        check_choice("metric", metric, GapMetric)
        assert metric is not None
        if self.target is None and metric != "demographic_parity":
            raise DefinitionError(f"{metric} needs the true outcome, so name the target column.")
        comparisons, unjudged, faults = [], [], self._constant_but_for_blanks()
        for rate in _RATES_OF[metric]:
            table, blanks = self._table(rate), self._blanks(rate)
            comparisons.append(
                compare_rates(
                    self.groups,
                    table,
                    lambda a, b, _: np.abs(a - b),
                    name=rate.name,
                    measure=f"the gap in {rate.name} between {{}} and {{}}".format,
                    example=f"{rate.among} get the favourable decision".strip(),
                    blanks=blanks,
                )
            )
            needs = rate.among or f"with a value of {quoted(self.prediction)}"
            unjudged += groups_without_rate(self.groups, table, rate.name, needs)
            faults += [fault for cells in blanks for fault in cells.lost_groups(self.groups)]
        return Evidence(
            comparisons, [self.groups], unjudged=unjudged, faults=[*dict.fromkeys(faults)]
        )

    def __repr__(self) -> str:
        tables = [
            self.by_group.round(3).to_string(max_rows=40),
            self.summary().round(3).to_string(),
        ]
        return "\n".join([*tables, *self.notes])

    def _table(self, rate: _Rate) -> Counts:
        counts = self.counts.sum(axis=1) if rate.outcome is None else self.counts[:, rate.outcome]
        return without_rare_rates(counts[:, :_BLANK], self.groups)

    def _blanks(self, rate: _Rate) -> list[BlankCells]:
        """An error rate is also bent by outcomes that are known only after one of the decisions."""
        counts = self.counts if rate.outcome is None else self.counts[:, [rate.outcome, _BLANK]]
        decided = counts.sum(axis=1)
        found = [
            BlankCells(
                self.prediction, decided[:, :_BLANK].sum(axis=1)[:, None], decided[:, _BLANK:]
            )
        ]
        if rate.outcome is not None:
            known, blank = self.counts[:, :_BLANK].sum(axis=1), self.counts[:, _BLANK]
            names = [f" with {x} decision" for x in ("an unfavourable", "the favourable")]
            found.append(BlankCells(str(self.target), known[:, :_BLANK], blank[:, :_BLANK], names))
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


def prediction_gaps(
    data: Any,
    *,
    groups: Columns,
    prediction: str,
    target: str | None = None,
    favorable_label: Any = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
    group_bins: GroupBins = None,
) -> PredictionGaps:
    """Selection and error rates by group, and the gaps between any number of groups.

    `target` and `prediction` hold the same labels; `favorable_label` is one or several of them.
    Selection rates use every row that has a prediction, and need no target. The other arguments
    are as in `group_discrepancy`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "p": [1, 1, 1, 0]})
    >>> prediction_gaps(frame, groups="g", target="y", prediction="p").parity_difference
    0.5
    """
    table = as_table(data, weights, weight_type, clusters=clusters)
    group_columns, targets, [prediction] = map(table.resolve, (groups, target, prediction))
    if {*targets, prediction} & set(group_columns):
        raise DefinitionError("The target and the prediction cannot be group columns.")
    table = table.narrow(list(dict.fromkeys([*group_columns, *targets, prediction])))
    found = find_groups(table, group_columns, group_bins)
    # Outcomes often arrive long after the decisions, so a batch may have none yet.
    known = [profile.column for profile in table.profiles(targets) if profile.distinct]
    labels, notes = choose_favorable(table, [*known, prediction][0], favorable_label)
    truth = read_outcomes(table, known[0], labels, must_occur=False) if known else None
    decisions = read_decisions(table, prediction, labels, truth)

    if truth is None:
        [by_code] = table.crosstabs(found, [decisions.coding])
        counts = decisions.split(by_code, with_blanks=True)
        counts = counts.map(lambda values: np.pad(values[:, None], [(0, 0), (_BLANK, 0), (0, 0)]))
    else:
        joint = table.joint_counts(found, [truth.coding, decisions.coding])
        counts = decisions.split(joint, with_blanks=True).map(lambda x: x.swapaxes(1, 2))
        counts = truth.split(counts, with_blanks=True).map(lambda x: x.swapaxes(1, 2))
    decided = counts.rows[..., :_BLANK]
    compared = ComparedGroups.of(found, decided.sum(axis=(1, 2)))
    notes = [*notes, *binning_notes(found), *compared.notes]
    notes += respelling_notes([*found.codings, *(x.coding for x in (truth, decisions) if x)])
    if n_rows := counts.rows[..., _BLANK].sum():
        notes.append(f"Left out for a missing {quoted(prediction)}: {counted(n_rows, 'row')}.")
    if targets and (n_rows := decided[:, _BLANK].sum()):
        notes.append(
            f"Left out of the error rates for a missing {quoted(targets[0])}: "
            f"{counted(n_rows, 'row')}."
        )
    if decisions.is_constant:
        notes.append(f"{quoted(prediction)} gives everyone the same decision.")
    return PredictionGaps(compared, compared.merge(counts), [*targets, None][0], prediction, notes)
