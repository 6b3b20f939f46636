"""Plots of outcomes and predictions."""

import numpy as np
import pandas as pd

from fairdisc_plugins.measures.outcomes._label_bias import LabelBias
from fairdisc_plugins.measures.outcomes._prediction_gaps import PredictionGaps
from fairdisc_plugins.measures.outcomes._rates import OutcomeRates
from fairdisc_plugins.plots import MOST_ROWS, Chart, bars, dots, first_of
from fairdisc_plugins.stats.rates import rate_limits

_RATE_NAMES = {"selection_rate": "Selected", "tpr": "True positives", "fpr": "False positives"}


def outcome_rates(result: OutcomeRates, threshold: float = 0.8) -> Chart:
    """Each group's favourable rate, against a share of the best rate that is well measured."""
    low, high = rate_limits(result.two_way, 0.025)
    table = pd.DataFrame({"rate": result.rates, "low": low, "high": high, "rows": result.sizes})
    best = table["rate"].iloc[np.lexsort([low, result.groups.is_benchmark])[-1]]
    table = table.dropna()
    top = table.nlargest(MOST_ROWS, "rows").sort_values("rate", ascending=False, kind="stable")
    return bars(
        top["rate"],
        f"Favourable outcomes by {result.groups.index.name}{first_of(len(top), len(table))}",
        "Share of the group, with its 95% interval",
        form="{:.1%}",
        ends=top,
        limit=threshold * best,
        limit_name=f"{threshold:.0%} of {best:.1%}, the best well-measured rate",
        flagged=top["high"] < threshold * best,
    )


def prediction_rates(result: PredictionGaps) -> Chart:
    """Each group's selection and error rates."""
    top = result.by_group.nlargest(MOST_ROWS, "rows")[[*_RATE_NAMES]].dropna(axis=1, how="all")
    title = f"Predictions by {result.groups.index.name}{first_of(len(top), len(result.by_group))}"
    return dots(top.rename(columns=_RATE_NAMES), title, "Rate")


def label_metrics(result: LabelBias) -> Chart:
    """Each metric's largest size."""
    sizes = result.summary().replace(np.inf, np.nan).dropna()
    label = "Largest finite size over the pairs of groups"
    return bars(sizes, "Label bias", label, form="{:.3f}")


PLOTS = {
    OutcomeRates: {"rates": outcome_rates},
    PredictionGaps: {"rates": prediction_rates},
    LabelBias: {"metrics": label_metrics},
}
