"""Shaded tables."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_hex

from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins.plots._chart import Chart
from fairdisc_plugins.plots._layout import LETTER, titled
from fairdisc_plugins.plots._markup import render
from fairdisc_plugins.plots._style import GREY, INK, new_axes, short_labels


def heat_table(
    values: pd.DataFrame,
    title: str,
    label: str = "",
    *,
    texts: pd.DataFrame | None,
    span: tuple[float, float] = (0.0, 1.0),
    dotted: Flags | None = None,
) -> Chart:
    """Cells are sized to hold their `texts`. Without those, a colour bar gives the scale."""
    rows, columns = short_labels(values.index, 36), short_labels(values.columns)
    numbers = values.to_numpy(float)
    words = None if texts is None else np.where(np.isnan(numbers), "", texts.to_numpy())
    shades, norm = mpl.colormaps["Blues" if span[0] >= 0 else "PuOr_r"], Normalize(*span)
    inks = np.where(np.abs(numbers) > 0.6 * span[1], "white", INK)

    def draw(ax: Axes | None) -> Axes:
        ax = _grid_axes(rows, columns, None if words is None else words.ravel().tolist(), ax)
        image = ax.imshow(numbers, shades, norm, aspect="auto", interpolation="none")
        if dotted is not None:
            y, x = np.nonzero(dotted)
            ax.scatter(x, y, s=7, color=INK, edgecolors="white", linewidths=0.4)
        if words is None:
            ax.figure.colorbar(image, ax=ax, shrink=0.5).outline.set_edgecolor(GREY)
        else:
            look: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "in_layout": False}
            for i, j in np.argwhere(words != ""):
                ax.text(j, i, words[i, j], color=inks[i, j], **look)
        return titled(ax, title, label)

    def write() -> Markup:
        assert words is not None
        fills = [[to_hex(shade, keep_alpha=True) for shade in row] for row in shades(norm(numbers))]
        cells = zip(rows, map(zip, words, fills, inks, strict=True), strict=True)
        return render("grid", title=title, label=label, columns=columns, rows=cells)

    return Chart(draw, None if words is None else write)


def share_table(shares: pd.DataFrame, title: str, label: str) -> Chart:
    texts, span = shares.map("{:.0%}".format), (0, shares.to_numpy().max())
    return heat_table(shares, title, label, texts=texts, span=span)


def _grid_axes(
    rows: list[str], columns: list[str], texts: list[str] | None, ax: Axes | None
) -> Axes:
    cell = (0.17, 0.17)
    if texts is not None:
        cells = [text.split("\n") for text in texts]
        longest = max(len(line) for lines in cells for line in lines)
        cell = max(0.48, 0.12 + 0.064 * longest), 0.08 + 0.19 * max(map(len, cells))
    widest = LETTER * max(map(len, columns))
    is_turned = widest > cell[0] * 0.95
    width = LETTER * max(map(len, rows)) + cell[0] * len(columns) + (1.5 if texts is None else 0.7)
    height = cell[1] * len(rows) + 1.0 + (0.75 * widest if is_turned else 0)
    ax = new_axes(max(width, 5.4), height, ax)
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), columns, **(turn if is_turned else {}))
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
