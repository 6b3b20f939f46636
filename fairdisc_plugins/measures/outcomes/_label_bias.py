"""Label bias: eight ways in which a training label can differ between groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_choice
from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.outcomes import _label_comparisons as compare
from fairdisc_plugins.measures.outcomes._rates import OutcomeRates, outcome_rates
from fairdisc_plugins.roles import GroupBins
from fairdisc_plugins.stats import label_metrics as metrics
from fairdisc_plugins.stats.distances import pair_batches
from fairdisc_plugins.stats.label_metrics import LabelMetric
from fairdisc_plugins.stats.rates import rates_of
from fairdisc_plugins.tables import Counts, WeightType, as_table
from fairdisc_plugins.verdicts import Evidence, Judged


@dataclass(frozen=True, eq=False, repr=False)
class LabelBias(Judged, Plottable):
    outcome_rates: OutcomeRates

    @property
    def by_stratum(self) -> Counts | None:
        return self.outcome_rates.by_stratum

    @property
    def notes(self) -> list[str]:
        return self.outcome_rates.notes

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every metric for every ordered pair (a, d). CDDL is there if strata were given."""
        rates = self.outcome_rates
        compared = np.flatnonzero(rates.two_way.rows.any(axis=1))
        if len(compared) < 2:
            raise DataError(
                f"Fewer than two groups of {listing(rates.groups.columns)} have labels."
            )
        first, second = (compared[side] for side in np.triu_indices(len(compared), 1))
        first, second = np.append(first, second), np.append(second, first)
        labels = np.array(rates.groups.labels, dtype=object)
        index = pd.MultiIndex.from_arrays([labels[first], labels[second]], names=["a", "d"])
        width = (self.by_stratum or rates.counts).rows[0].size
        parts = [pd.DataFrame(self._metrics(a, d)) for a, d in pair_batches(first, second, width)]
        return pd.concat(parts).set_axis(index)

    def summary(self) -> pd.Series[float]:
        """Each metric's largest size over the pairs."""
        return self.pairs.abs().max()

    def evidence(self, metric: LabelMetric | None = None) -> Evidence:
        """On each pair's larger direction."""
        check_choice("metric", metric, LabelMetric)
        rates = self.outcome_rates
        if metric == "CDDL":
            if self.by_stratum is None:
                raise DefinitionError("CDDL compares groups within strata, so name the strata.")
            if not (self.by_stratum.rows.any(axis=2).sum(axis=0) > 1).any():
                raise DataError("No stratum holds two groups, so CDDL has nothing to compare.")
            return rates.evidence_of(*compare.compare_within_strata(rates, self.by_stratum))
        if metric == "CI":
            # The groups that are too small to name are the most outnumbered of all.
            return rates.evidence_of(
                compare.compare_sizes(rates), rates.groups.notes * bool(rates.groups.n_unnamed)
            )
        if metric == "DPL":
            return rates.evidence_of(compare.compare_proportions(rates))
        return rates.evidence_of(compare.compare_distributions(rates, str(metric)))

    def __repr__(self) -> str:
        return f"{self.outcome_rates!r}\nLargest label bias:\n{self.summary().round(3).to_string()}"

    @cached_property
    def _strata(self) -> Counts | None:
        return self.by_stratum and metrics.by_outcome_in_memory(self.by_stratum)

    def _metrics(self, a: Ints, d: Ints) -> dict[str, Floats]:
        labels, rates = compare.by_label(self.outcome_rates), rates_of(self.outcome_rates.two_way)
        p, q, sizes = labels.shares[a], labels.shares[d], labels.sum(axis=1)
        found = {
            "CI": metrics.class_imbalance(sizes.weight[a], sizes.weight[d]),
            "DPL": rates[a] - rates[d],
            "KL": metrics.label_divergence(p, q, ratio(0.5, sizes.effective[d])),
            **{name: compare.DISTANCES[name](p, q) for name in ("JS", "LP", "TVD", "KS")},
        }
        if (strata := self._strata) is not None:
            found["CDDL"] = metrics.conditional_disparity(strata.weight[a], strata.weight[d])
        return found


def label_bias(
    data: Any,
    *,
    groups: Columns,
    target: str,
    favorable_label: Any = None,
    reference: Any = None,
    strata: Columns | None = None,
    min_group_share: float = 0.0,
    exclude_groups: Any = (),
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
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
    return LabelBias(
        outcome_rates(
            as_table(data, weights, weight_type, clusters=clusters),
            groups=groups,
            target=target,
            favorable_label=favorable_label,
            reference=reference,
            strata=strata,
            min_group_share=min_group_share,
            exclude_groups=exclude_groups,
            group_bins=group_bins,
        )
    )
