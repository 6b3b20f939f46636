"""Label bias: eight ways in which a training label can differ between groups."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._released_rule import Rule, Verdict
from fairdisc_plugins.measures.discrepancy._pairs import pair_frame
from fairdisc_plugins.measures.outcomes._rates import OutcomeRates, outcome_rates
from fairdisc_plugins.roles import GroupBins
from fairdisc_plugins.stats import label_metrics as metrics
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.distances import pair_batches
from fairdisc_plugins.stats.label_metrics import LabelMetric
from fairdisc_plugins.tables import Counts, Table, WeightType, as_table, choose_coding

PairFunction: TypeAlias = Callable[[Counts, Counts], Floats]

MAX_STRATA = 10_000
_STRATUM_BINS = 5


def _same_shares(a: Counts, d: Counts) -> Floats:
    return Contrast(a, d).p_values()


class _Metric(NamedTuple):
    counts: Counts
    value: PairFunction
    p_value: PairFunction = _same_shares

    def over(self, function: PairFunction, first: Ints, second: Ints) -> Floats:
        batches = pair_batches(first, second, self.counts.rows[0].size)
        return np.concatenate([function(self.counts[a], self.counts[d]) for a, d in batches])


@dataclass(frozen=True, eq=False, repr=False)
class LabelBias(Plottable):
    outcome_rates: OutcomeRates
    by_stratum: Counts | None
    """Groups x strata x (unfavourable, favourable)."""

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every metric for every ordered pair (a, d). CDDL is there if strata were given."""
        first, second = self._pairs(with_missing=True)
        first, second = np.append(first, second), np.append(second, first)
        labels = np.array(self.outcome_rates.groups.labels, dtype=object)
        index = pd.MultiIndex.from_arrays([labels[first], labels[second]], names=["a", "d"])
        values = {name: m.over(m.value, first, second) for name, m in self._metrics.items()}
        return pd.DataFrame(values, index=index)

    def summary(self) -> "pd.Series[float]":
        """Each metric's largest size over the pairs."""
        return self.pairs.abs().max()

    def judge(
        self, metric: LabelMetric, threshold: float, significance: float | None = 0.05
    ) -> Verdict:
        """The verdict of the label bias gate, on each pair's larger direction."""
        check_choice("metric", metric, LabelMetric)
        if metric not in self._metrics:
            raise DefinitionError("CDDL compares groups within strata, so name the strata columns.")
        chosen, groups = self._metrics[metric], self.outcome_rates.labelled_groups
        if metric == "CDDL" and not (chosen.counts.rows.any(axis=2).sum(axis=0) > 1).any():
            raise DataError("No stratum holds two groups, so CDDL has nothing to compare.")
        # Having few rows with no group is a virtue, not an imbalance.
        first, second = self._pairs(with_missing=metric != "CI")
        both = chosen.over(chosen.value, first, second), chosen.over(chosen.value, second, first)
        p_values = np.minimum(chosen.over(chosen.p_value, first, second) * len(first), 1.0)
        values = np.abs(both).max(axis=0)
        return Rule(threshold, significance).judge(
            pair_frame(groups.labels, (first, second, {"value": values, "p_value": p_values})),
            lambda found: (
                f"the {metric} between {quoted(found['group_a'])} and {quoted(found['group_b'])} "
                f"is {found['value']:.3f}"
            ),
            groups,
        )

    def __repr__(self) -> str:
        return f"{self.outcome_rates!r}\nLargest label bias:\n{self.summary().round(3).to_string()}"

    @cached_property
    def _metrics(self) -> dict[LabelMetric, _Metric]:
        rates = self.outcome_rates
        labels = rates.counts[:, : rates.outcomes.coding.missing_code]
        table: dict[LabelMetric, _Metric] = {
            "CI": _Metric(labels.sum(axis=1), metrics.class_imbalance, metrics.equal_size_p_values),
            "DPL": _Metric(rates.two_way, metrics.difference_in_proportions),
            "KL": _Metric(labels, metrics.label_divergence),
            "JS": _Metric(labels, metrics.label_jensen_shannon),
            "LP": _Metric(labels, metrics.lp_norm),
            "TVD": _Metric(labels, metrics.total_variation),
            "KS": _Metric(labels, metrics.kolmogorov_smirnov),
        }
        if self.by_stratum is not None:
            table["CDDL"] = _Metric(
                self.by_stratum, metrics.conditional_disparity, metrics.stratified_p_values
            )
        return table

    def _pairs(self, *, with_missing: bool) -> tuple[Ints, Ints]:
        groups = self.outcome_rates.labelled_groups
        compared = np.flatnonzero((groups.counts.rows > 0) & (with_missing | ~groups.is_missing))
        if len(compared) < 2:
            raise DataError(f"{listing(groups.columns)} has only one group, missing values aside.")
        first, second = np.triu_indices(len(compared), 1)
        return compared[first], compared[second]


def label_bias(
    data: Any,
    *,
    groups: Columns,
    target: str,
    favorable_label: Any = 1,
    strata: Columns | None = None,
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    group_bins: GroupBins = None,
) -> LabelBias:
    """The pre-training metrics of SageMaker Clarify, for every two of any number of groups.

    They are CI, DPL, KL, JS, LP, TVD, KS and, within the intersections of the `strata` columns,
    CDDL. The other arguments are as in `outcome_rates`.

    Examples
    --------
    >>> frame = pd.DataFrame({"g": list("aaaabb"), "y": [1, 1, 1, 0, 1, 0]})
    >>> label_bias(frame, groups="g", target="y").pairs.loc[("a", "b"), ["CI", "DPL"]].tolist()
    [0.3333333333333333, 0.25]
    """
    table = as_table(data, weights, weight_type)
    compared, within = [*table.resolve(groups), *table.resolve(target)], table.resolve(strata)
    if set(within) & set(compared):
        raise DefinitionError("A stratum column cannot be the target or a group column.")
    table = table.narrow(list(dict.fromkeys([*compared, *within])))
    rates = outcome_rates(
        table, groups=groups, target=target, favorable_label=favorable_label, group_bins=group_bins
    )
    return LabelBias(rates, _count_strata(table, rates, within) if within else None)


def _count_strata(table: Table, rates: OutcomeRates, columns: list[str]) -> Counts:
    profiles = table.profiles(columns)
    codings = [choose_coding(profile, _STRATUM_BINS) for profile in profiles]
    too_many = math.prod(coding.n_codes for coding in codings) > MAX_STRATA
    if too_many or any(profile.is_identifier for profile in profiles):
        raise DataError(
            f"{listing(columns)} makes too many strata: they must hold several rows each, and the "
            f"limit is {MAX_STRATA:,}."
        )
    joint = rates.outcomes.split(
        table.joint_counts(rates.groups, [*codings, rates.outcomes.coding])
    )
    return joint.map(lambda values: values.reshape(len(rates.groups), -1, 2))
