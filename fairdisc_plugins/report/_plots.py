"""Draw any result, and the audit's own."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures._plottable import Plottable, draw
from fairdisc_plugins.measures.discrepancy._plots import MODEL_PLOTS
from fairdisc_plugins.measures.ranking._plots import ranking
from fairdisc_plugins.plots import Axes, lettered_points
from fairdisc_plugins.report._trade_off import TradeOff


def plot(result: Any, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
    """Draw a result, on `ax` or on a new figure that pyplot does not hold.

    `kind` defaults to a result's first. A discrepancy has `"heatmap"`, `"pairs"`, `"map"`,
    `"classes"`, `"profiles"`, `"indicators"`, `"drivers"` and `"class_count"`; leakage has `"auc"`
    and `"columns"`. Past 40 groups, the largest are drawn and the title says so.
    """
    if isinstance(result, Plottable):
        return result.plot(kind, ax=ax, **options)
    if isinstance(result, LatentClassModel):
        return draw(getattr(result, "fitted_", None), MODEL_PLOTS, kind, ax, **options)
    if isinstance(result, pd.DataFrame):
        return draw(result, {"ranking": ranking}, kind, ax, **options)
    raise DefinitionError(f"There is no plot of a {type(result).__name__}.")


def frontier(result: TradeOff, ax: Axes | None) -> Axes:
    """Each fix's accuracy against its gap. The letters are the rows of `choices`."""
    names = ["Gap in selection (less is fairer)", "Accuracy"]
    points = result.frontier[["gap", "accuracy"]].set_axis(names, axis=1)
    floor = result.majority, "Always giving the commoner outcome"
    title = f"Accuracy against the gap by {result.sensitive}"
    return lettered_points(points, result.choices.index, floor, ax, title)


PLOTS = {TradeOff: {"frontier": frontier}}
