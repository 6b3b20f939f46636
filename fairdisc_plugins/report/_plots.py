"""Draw any result, and the audit's own."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures._plottable import Plottable, chart_of, plots_of
from fairdisc_plugins.measures.discrepancy._plots import MODEL_PLOTS
from fairdisc_plugins.measures.ranking._plots import ranking
from fairdisc_plugins.plots import Axes, Chart, lettered_points
from fairdisc_plugins.report._trade_off import TradeOff


def plot(result: Any, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
    """Draw a result, on `ax` or on a new figure that pyplot does not hold.

    `kind` defaults to a result's first. A discrepancy has `"heatmap"`, `"pairs"`, `"map"`,
    `"classes"`, `"profiles"`, `"indicators"`, `"drivers"` and `"class_count"`; leakage has `"auc"`
    and `"columns"`. Past 40 groups, the largest are drawn and the title says so.
    """
    return any_chart(result, kind, **options).to_figure(ax)


def any_chart(result: Any, kind: str | None = None, **options: Any) -> Chart:
    if isinstance(result, Plottable):
        return chart_of(result, plots_of(result), kind, **options)
    if isinstance(result, LatentClassModel):
        return chart_of(getattr(result, "fitted_", None), MODEL_PLOTS, kind, **options)
    if isinstance(result, pd.DataFrame):
        return chart_of(result, {"ranking": ranking}, kind, **options)
    raise DefinitionError(f"There is no plot of a {type(result).__name__}.")


def frontier(result: TradeOff) -> Chart:
    """Each fix's accuracy against its gap. The letters are the rows of `choices`."""
    names = ["Gap in selection (less is fairer)", "Accuracy"]
    points = result.frontier[["gap", "accuracy"]].set_axis(names, axis=1)
    floor = result.majority, "Always giving the commoner outcome"
    title = f"Accuracy against the gap by {result.sensitive}"
    return lettered_points(points, result.choices.index, floor, title)


PLOTS = {TradeOff: {"frontier": frontier}}
