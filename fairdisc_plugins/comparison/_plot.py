"""The plot of accuracy against a gap."""

from itertools import cycle, product
from typing import Any, cast

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairdisc_plugins.plots import COLORS, new_axes, short_labels, styled

# Seven colours and eight shapes: no two of the first 56 methods look alike.
_COLORS, _SHAPES = COLORS[:7], "osD^vPX<"


def trade_off(
    summary: pd.DataFrame, gap: str, axis: str, majority: str, models: list[str], ax: Axes | None
) -> Figure:
    methods = [method for method in summary.index.unique("method") if method != majority]
    looks = zip(methods, short_labels(methods), cycle(_COLORS), cycle(_SHAPES))
    with styled():
        axes = [ax] if ax is not None else _panels(len(models), len(methods))
        handles = {}
        for (method, label, color, shape), (model, panel) in product(
            looks, zip(models, axes, strict=True)
        ):
            row: Any = summary.loc[(method, model)]
            if row["splits"]:
                needs = bool(row["needs_sensitive"])
                handles[label + " *" * needs] = _point(panel, row, gap, color, shape, needs)
        for model, panel in zip(models, axes, strict=True):
            floor = cast(float, summary["accuracy"][majority, model])
            handles["majority class"] = panel.axhline(floor, color="grey", ls="--", lw=1)
            panel.set(title=short_labels([model])[0], xlabel=axis)
        axes[0].set_ylabel("Held-out accuracy")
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


def _point(ax: Axes, row: Any, gap: str, color: str, shape: str, is_hollow: bool) -> Any:
    x, y = row[gap], row["accuracy"]
    faint: dict[str, Any] = {"color": color, "linewidth": 0.8, "alpha": 0.4}
    # As plain artists, intervals leave the limits alone: one wide one would squeeze every point.
    ax.add_artist(Line2D([row[f"{gap}_low"], row[f"{gap}_high"]], [y, y], **faint))
    ax.add_artist(Line2D([x, x], [row["accuracy_low"], row["accuracy_high"]], **faint))
    fill = "none" if is_hollow else color
    return ax.plot(x, y, shape, color=color, markerfacecolor=fill, zorder=3)[0]
