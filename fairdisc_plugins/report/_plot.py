"""Choose the plot for a result."""

from collections.abc import Callable
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairdisc_plugins import measures
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.report import _discrepancy_plots as discrepancy
from fairdisc_plugins.report import _measure_plots as other
from fairdisc_plugins.report._style import styled
from fairdisc_plugins.report._trade_off import TradeOff

_PLOTS: dict[type, dict[str, Callable[..., Axes]]] = {
    measures.DiscrepancyResult: {
        "heatmap": discrepancy.heatmap,
        "pairs": discrepancy.pairs,
        "map": discrepancy.group_map,
        "classes": discrepancy.classes,
        "profiles": discrepancy.profiles,
        "indicators": discrepancy.indicators,
        "drivers": discrepancy.pair_drivers,
        "class_count": discrepancy.class_count,
    },
    LatentClassModel: {"profiles": discrepancy.profiles, "class_count": discrepancy.class_count},
    measures.DriftResult: {"heatmap": discrepancy.drift},
    measures.ProxyResult: {"scores": other.proxies},
    measures.LeakageResult: {"auc": other.leakage, "columns": other.leakage_columns},
    measures.OutcomeRates: {"rates": other.outcome_rates},
    measures.PredictionGaps: {"rates": other.prediction_gaps},
    measures.LabelBias: {"metrics": other.label_bias},
    measures.SvdResult: {"projection": other.svd},
    TradeOff: {"frontier": other.trade_off},
    pd.DataFrame: {"ranking": other.ranking},
}


def plots_of(result: object) -> dict[str, Callable[..., Axes]]:
    return next((plots for kind, plots in _PLOTS.items() if isinstance(result, kind)), {})


def plot(result: Any, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
    """Draw a result, on `ax` or on a new figure that pyplot does not hold.

    `kind` defaults to a result's first. A discrepancy has `"heatmap"`, `"pairs"`, `"map"`,
    `"classes"`, `"profiles"`, `"indicators"`, `"drivers"` and `"class_count"`; leakage has `"auc"`
    and `"columns"`. Past 40 groups, the largest are drawn and the title says so.
    """
    plots = plots_of(result)
    if not plots:
        raise DefinitionError(f"There is no plot of a {type(result).__name__}.")
    if kind is not None and kind not in plots:
        raise DefinitionError(f"The plots of this result are {listing(plots, 10)}; got {kind!r}.")
    with styled():
        return cast(Figure, plots[kind or next(iter(plots))](result, ax, **options).figure)
