"""Charts on two numeric axes."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.ndimage import gaussian_filter

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.plots._chart import drawing
from fairdisc_plugins.plots._layout import DASHED, LETTER, legend, titled
from fairdisc_plugins.plots._style import BLUE, GREY, ORANGE, new_axes, short_labels

_SIDES: tuple[Any, ...] = ((BLUE, "dashed"), (ORANGE, "solid"))


@drawing
def neighbour_map(ax: Axes | None, points: pd.DataFrame, nearest: Ints, title: str) -> Axes:
    """Numbered points on the frame's two columns, with an arrow to each one's nearest."""
    names, xy = short_labels(points.index, 26), points.to_numpy()
    ax = new_axes(6.2 + LETTER * max(map(len, names)), max(3.6, 0.9 + 0.155 * len(xy)), ax)
    arrow = {"arrowstyle": "->", "color": GREY, "linestyle": "--", "shrinkA": 8, "shrinkB": 8}
    for k, (point, other) in enumerate(zip(xy, nearest, strict=True)):
        ax.annotate("", tuple(xy[other]), tuple(point), arrowprops=arrow)
        ax.text(point[0], point[1], str(k + 1), ha="center", va="center", size=7, zorder=4)
    ax.scatter(xy[:, 0], xy[:, 1], s=190, color="#dcecf7", edgecolors=BLUE, alpha=0.85, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.12)
    key = "\n".join(f"{k + 1}  {name} → {nearest[k] + 1}" for k, name in enumerate(names))
    ax.text(1.03, 1, f"Group → its nearest\n{key}", transform=ax.transAxes, va="top", size=8)
    ax.set_ylabel(points.columns[1])
    return titled(ax, title, points.columns[0])


@drawing
def curves(
    ax: Axes | None, lines: Mapping[str, pd.Series[float]], chosen: int, title: str, label: str
) -> Axes:
    """One or two panels over whole numbers. The second is a size, so its axis starts at zero."""
    ax = new_axes(7.4, 2.7, ax)
    panels = [ax.inset_axes((0.58 * k, 0, 0.42, 1)) for k in range(2)] if len(lines) > 1 else [ax]
    ax.axison = len(lines) == 1
    for panel, (name, line) in zip(panels, lines.items(), strict=True):
        panel.plot(line.index, line, marker="o", markersize=4, color=BLUE)
        panel.axvline(chosen, **DASHED)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.set_xlabel(label)
        panel.set_title(name, weight="normal", size=9)
        panel.ticklabel_format(axis="y", style="plain", useOffset=False)
        if panel is not panels[0]:
            panel.set_ylim(0, max(1.15 * line.max(), 0.1))
    return titled(ax, title, label)


@drawing
def contours(ax: Axes | None, views: Mapping[str, Any], sides: Sequence[str], title: str) -> Axes:
    """Two panels. Each view has `x_edges` and `y_edges`, and `shares` and `centres` by side."""
    ax = new_axes(7.4, 3.3, ax)
    ax.set_axis_off()
    for k, (name, view) in enumerate(views.items()):
        panel = ax.inset_axes((0.52 * k, 0, 0.48, 0.88), xticks=[], yticks=[])
        x, y = ((edges[1:] + edges[:-1]) / 2 for edges in (view.x_edges, view.y_edges))
        for shares, centre, (color, style) in zip(view.shares, view.centres, _SIDES, strict=True):
            density = gaussian_filter(shares, len(x) / 27, mode="constant").T
            if (levels := density.max() * np.array([0.1, 0.35, 0.7])).any():
                panel.contour(x, y, density, levels, colors=color, linestyles=style, linewidths=1.1)
            panel.scatter(
                centre[0], centre[1], color=color, marker="X", s=70, edgecolors="white", zorder=3
            )
        panel.set_title(name, weight="normal", size=9)
    legend(ax, [Line2D([], [], color=color, linestyle=style) for color, style in _SIDES], sides)
    return titled(ax, title)


@drawing
def lettered_points(
    ax: Axes | None, points: pd.DataFrame, lettered: pd.Index, floor: tuple[float, str], title: str
) -> Axes:
    """Shares on the frame's two columns, some with letters, over a named level."""
    ax, xy = new_axes(6.4, 3.4, ax), points.loc[lettered].to_numpy()
    ax.scatter(points.iloc[:, 0], points.iloc[:, 1], s=12, color=GREY)
    ax.scatter(xy[:, 0], xy[:, 1], s=190, color=BLUE, edgecolors="white")
    for letter, (x, y) in zip(ascii_uppercase, xy, strict=False):
        ax.text(x, y, letter, ha="center", va="center", color="white", weight="bold")
    legend(ax, [ax.axhline(floor[0], **DASHED)], [floor[1]])
    ax.margins(0.08)
    ax.set_xlim(left=min(ax.get_xlim()[0], 0))
    ax.set_ylabel(points.columns[1])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return titled(ax, title, points.columns[0])
