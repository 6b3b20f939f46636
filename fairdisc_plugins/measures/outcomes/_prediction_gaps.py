"""How a classifier's decisions and errors differ between groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Rule, Verdict
from fairdisc_plugins.roles import GroupBins, binning_notes, find_groups, read_outcomes
from fairdisc_plugins.stats.rates import pair_findings, rate_difference, rates_of
from fairdisc_plugins.tables import (
    Counts,
    Groups,
    WeightType,
    as_table,
    label_key,
    respelling_notes,
)

GapMetric: TypeAlias = Literal[
    "demographic_parity", "equal_opportunity", "false_positive_rate", "equalized_odds", "worst"
]

_SELECTION, _TPR, _FPR = "selection rate", "true positive rate", "false positive rate"
_RATES_OF: dict[GapMetric, list[str]] = {
    "demographic_parity": [_SELECTION],
    "equal_opportunity": [_TPR],
    "false_positive_rate": [_FPR],
    "equalized_odds": [_TPR, _FPR],
    "worst": [_SELECTION, _TPR, _FPR],
}


@dataclass(frozen=True, eq=False, repr=False)
class PredictionGaps(Plottable):
    """A gap is the largest group's rate less the smallest's. A group with no rows for a rate is
    left out of that gap, and a gap with fewer than two groups is NaN."""

    groups: Groups
    confusion: Counts
    """Groups x true outcome x prediction, with the favourable label second."""
    notes: list[str]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        weight = self.confusion.weight
        columns = {
            "rows": self.confusion.rows.sum(axis=(1, 2)),
            "accuracy": ratio(weight[:, 0, 0] + weight[:, 1, 1], weight.sum(axis=(1, 2)), np.nan),
            "selection_rate": self._rates(_SELECTION),
            "tpr": self._rates(_TPR),
            "tnr": 1 - self._rates(_FPR),
            "fpr": self._rates(_FPR),
        }
        return pd.DataFrame(columns, index=self.groups.index)

    @property
    def accuracy(self) -> float:
        overall = self.confusion.weight.sum(axis=0)
        return float(overall.trace() / overall.sum())

    @property
    def selection_rate(self) -> float:
        return float(self.confusion.weight[..., 1].sum() / self.confusion.weight.sum())

    @property
    def parity_difference(self) -> float:
        return self.gap("demographic_parity")

    @property
    def parity_ratio(self) -> float:
        """The smallest selection rate over the largest; NaN if nobody is selected."""
        rates = self._rates(_SELECTION)
        return float(ratio(np.nanmin(rates), np.nanmax(rates), np.nan))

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
        known = [rates[~np.isnan(rates)] for rates in map(self._rates, _RATES_OF[metric])]
        return float(np.max([np.ptp(rates) if len(rates) > 1 else np.nan for rates in known]))

    def summary(self) -> "pd.Series[float]":
        names = ["accuracy", "selection_rate", "parity_difference", "parity_ratio"]
        names += ["tpr_gap", "tnr_gap", "fpr_gap", "equalized_odds"]
        return pd.Series({name: getattr(self, name) for name in names}, dtype=float)

    def judge(
        self, metric: GapMetric, threshold: float, significance: float | None = 0.05
    ) -> Verdict:
        """The verdict of the prediction gate."""
        if np.isnan(self.gap(metric)):
            raise DataError(
                f"{metric} cannot be measured: fewer than two groups have rows with the true "
                "outcome that it needs."
            )
        tables = {name: self._tables[name] for name in _RATES_OF[metric]}
        return Rule(threshold, significance).judge(
            pair_findings(self.groups, tables, rate_difference),
            lambda found: (
                f"the gap in {found['measure']} between {quoted(found['group_a'])} and "
                f"{quoted(found['group_b'])} is {found['value']:.3f}"
            ),
            self.groups.counting(self.confusion.sum(axis=2).sum(axis=1)),
        )

    def __repr__(self) -> str:
        tables = [
            self.by_group.round(3).to_string(max_rows=40),
            self.summary().round(3).to_string(),
        ]
        return "\n".join([*tables, *self.notes])

    @cached_property
    def _tables(self) -> dict[str, Counts]:
        confusion = self.confusion
        return {_SELECTION: confusion.sum(axis=1), _TPR: confusion[:, 1], _FPR: confusion[:, 0]}

    def _rates(self, name: str) -> Floats:
        return rates_of(self._tables[name])


def prediction_gaps(
    data: Any,
    *,
    groups: Columns,
    target: str,
    prediction: str,
    favorable_label: Any = 1,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    group_bins: GroupBins = None,
) -> PredictionGaps:
    """Selection and error rates by group, and the gaps between any number of groups.

    `target` and `prediction` hold the same labels; `favorable_label` is one or several of them.
    Rows that lack either are left out. The other arguments are as in `group_discrepancy`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "p": [1, 1, 1, 0]})
    >>> prediction_gaps(frame, groups="g", target="y", prediction="p").parity_difference
    0.5
    """
    table = as_table(data, weights, weight_type)
    group_columns, [target], [prediction] = map(table.resolve, (groups, target, prediction))
    if target in group_columns or prediction in group_columns:
        raise DefinitionError("The target and the prediction cannot be group columns.")
    table = table.narrow(list(dict.fromkeys([*group_columns, target, prediction])))
    found = find_groups(table, group_columns, group_bins)
    truth = read_outcomes(table, target, favorable_label)
    decisions = read_outcomes(table, prediction, favorable_label, must_occur=False)
    known = set(map(label_key, truth.coding.levels))
    if not decisions.is_favorable.any() and not known >= set(
        map(label_key, decisions.coding.levels)
    ):
        raise DataError(
            f"{quoted(prediction)} holds {listing(decisions.coding.levels)}, but {quoted(target)} "
            f"holds {listing(truth.coding.levels)}. They must use the same labels."
        )

    joint = table.joint_counts(found, [truth.coding, decisions.coding])
    by_decision = decisions.split(joint).map(lambda values: values.swapaxes(1, 2))
    confusion = truth.split(by_decision).map(lambda values: values.swapaxes(1, 2))
    if np.count_nonzero(confusion.rows.sum(axis=(1, 2))) < 2:
        raise DataError("Fewer than two groups have rows with both a target and a prediction.")
    notes = [
        *binning_notes(found),
        *respelling_notes([*found.codings, truth.coding, decisions.coding]),
    ]
    if left_out := round(found.counts.rows.sum() - confusion.rows.sum()):
        notes.append(f"Left out for a missing target or prediction: {counted(left_out, 'row')}.")
    return PredictionGaps(found, confusion, notes)
