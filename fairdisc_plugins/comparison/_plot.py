"""The plot of accuracy or AUC against a gap."""

from itertools import cycle, product
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairdisc_plugins.comparison._result import HEADINGS, MAJORITY, Comparison
from fairdisc_plugins.plots import COLORS, new_axes, short_labels, styled

# Seven colours and eight shapes: no two of the first 56 methods look alike.
_COLORS, _SHAPES = COLORS[:7], "osD^vPX<"
_RING: dict[str, Any] = {"s": 190, "facecolors": "none", "edgecolors": "black", "linestyles": ":"}


def trade_off(
    result: Comparison, gap: str, score: str, models: list[str], ax: Axes | None
) -> Figure:
    summary = result.summary
    methods = [method for method in summary.index.unique("method") if method != MAJORITY]
    looks = zip(methods, short_labels(methods), cycle(_COLORS), cycle(_SHAPES))
    with styled():
        axes = [ax] if ax is not None else _panels(len(models), len(methods))
        handles: dict[str, Any] = {}
        rings = None
        for (method, label, color, shape), (model, panel) in product(
            looks, zip(models, axes, strict=True)
        ):
            row: Any = summary.loc[(method, model)]
            needs = bool(pd.notna(row["needs_sensitive"]) and row["needs_sensitive"])
            style = {"color": color, "marker": shape, "markerfacecolor": "none" if needs else color}
            points = _frontier(result, method, model)
            if len(points):
                line = panel.plot(points[gap], points[score], **style, markersize=3.5, linewidth=1)
                handles[label + " *" * needs] = line[0]
            if row["splits"] and (pd.isna(row["error"]) or result.frontier_runs is None):
                handles[label + " *" * needs] = _point(panel, row, gap, score, style)
            every = pd.concat([points, summary.loc[[(method, model)]]])
            if len(one_sided := every.dropna(subset="approves")):
                rings = panel.scatter(one_sided[gap], one_sided[score], **_RING)
        for model, panel in zip(models, axes, strict=True):
            floor = cast(float, summary[score][MAJORITY, model])
            name = "majority class" if result.selection_rate is None else "selection by lot"
            handles[name] = panel.axhline(floor, color="grey", ls="--", lw=1)
            axis = f"{HEADINGS[gap]} ({'higher' if gap == 'dp_ratio' else 'lower'} is fairer)"
            panel.set(title=short_labels([model])[0], xlabel=axis)
        if rings is not None:
            handles["approves nearly everyone\nor nearly no one"] = rings
        axes[0].set_ylabel(f"{HEADINGS[score]} on held-out rows")
        marked = any(label.endswith(" *") for label in handles)
        axes[-1].legend(
            handles.values(),
            handles,
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            title="* needs the sensitive column" if marked else None,
            alignment="left",
        )
        return cast(Figure, axes[0].figure)


def _panels(n_models: int, n_methods: int) -> list[Axes]:
    figure = new_axes(2.4 + 3.9 * n_models, max(4.2, 1 + 0.2 * n_methods)).figure
    figure.clear()
    return list(figure.subplots(1, n_models, sharex=True, sharey=True, squeeze=False)[0])


def _frontier(result: Comparison, method: str, model: str) -> pd.DataFrame:
    """The settings that ran on every split. A mean over only the easier splits would flatter."""
    if result.frontier_runs is None:
        return result.summary.iloc[:0]
    rows = result.frontier.query("method == @method and model == @model and setting != ''")
    return rows[rows["error"].isna()]


def _point(ax: Axes, row: Any, gap: str, score: str, style: dict[str, Any]) -> Line2D:
    x, y = row[gap], row[score]
    faint: dict[str, Any] = {"color": style["color"], "linewidth": 0.8, "alpha": 0.3}
    # As plain artists, intervals leave the limits alone: one wide one would squeeze every point.
    ax.add_artist(Line2D([row[f"{gap}_low"], row[f"{gap}_high"]], [y, y], **faint))
    ax.add_artist(Line2D([x, x], [row[f"{score}_low"], row[f"{score}_high"]], **faint))
    return ax.plot(x, y, **style, markersize=7, linestyle="none", zorder=3)[0]
