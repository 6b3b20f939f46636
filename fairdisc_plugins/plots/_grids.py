"""Shaded tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins.plots._layout import LETTER, titled
from fairdisc_plugins.plots._style import GREY, INK, new_axes, short_labels


def heat_table(
    values: pd.DataFrame,
    ax: Axes | None,
    title: str,
    label: str = "",
    *,
    texts: pd.DataFrame | None,
    span: tuple[float, float] = (0.0, 1.0),
    dotted: Flags | None = None,
) -> Axes:
    """Cells are sized to hold their `texts`. Without those, a colour bar gives the scale."""
    rows, columns = short_labels(values.index, 36), short_labels(values.columns)
    cell = (0.17, 0.17)
    if texts is not None:
        cells = [text.split("\n") for text in texts.to_numpy()[values.notna().to_numpy()]]
        longest = max(len(line) for lines in cells for line in lines)
        cell = max(0.48, 0.12 + 0.064 * longest), 0.08 + 0.19 * max(map(len, cells))
    widest = LETTER * max(map(len, columns))
    is_turned = widest > cell[0] * 0.95
    width = LETTER * max(map(len, rows)) + cell[0] * len(columns) + (1.5 if texts is None else 0.7)
    height = cell[1] * len(rows) + 1.0 + (0.75 * widest if is_turned else 0)
    ax = new_axes(max(width, 5.4), height, ax)
    image = ax.imshow(
        values.to_numpy(float),
        cmap="Blues" if span[0] >= 0 else "PuOr_r",
        vmin=span[0],
        vmax=span[1],
        aspect="auto",
        interpolation="none",
    )
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), columns, **(turn if is_turned else {}))
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if dotted is not None:
        y, x = np.nonzero(dotted)
        ax.scatter(x, y, s=7, color=INK, edgecolors="white", linewidths=0.4)
    if texts is None:
        ax.figure.colorbar(image, ax=ax, shrink=0.5).outline.set_edgecolor(GREY)
        return titled(ax, title, label)
    for (i, j), value in np.ndenumerate(values.to_numpy(float)):
        if not np.isnan(value):
            color, text = "white" if abs(value) > 0.6 * span[1] else INK, str(texts.iloc[i, j])
            ax.text(j, i, text, ha="center", va="center", size=8, color=color, in_layout=False)
    return titled(ax, title, label)


def share_table(shares: pd.DataFrame, ax: Axes | None, title: str, label: str) -> Axes:
    texts, span = shares.map("{:.0%}".format), (0, shares.to_numpy().max())
    return heat_table(shares, ax, title, label, texts=texts, span=span)
