"""The few kinds of chart that the plots are made of."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from fairdisc_plugins.report._style import BLUE, GREY, INK, ORANGE, Plot, new_axes, short_labels

MOST_ROWS = 40
_LETTER = 0.075
"""The width of a letter, in inches."""


def row_axes(labels: Iterable[object], ax: Axes | None, longest: int = 44) -> Axes:
    """Axes with a row for each label, the first on top."""
    names = short_labels(labels, longest)
    ax = new_axes(
        max(3.4 + _LETTER * max(map(len, names), default=0), 5.4), 1.25 + 0.22 * len(names), ax
    )
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.grid(axis="x", color="#e8ebef")
    ax.set_axisbelow(True)
    return ax


def bars(
    values: "pd.Series[float]",
    ax: Axes | None,
    *,
    flagged: ArrayLike | None = None,
    form: str = "{:.2f}",
    ends: tuple[ArrayLike, ArrayLike] | None = None,
    start: float = 0.0,
) -> Axes:
    """A bar for each value, with its interval's `ends` if given. A flagged bar's number is bold."""
    ax, places = row_axes(values.index, ax), np.arange(len(values))
    flags = np.zeros(len(values), bool) if flagged is None else np.asarray(flagged)
    colors = [ORANGE if flag else BLUE for flag in flags]
    ax.barh(places, values - start, 0.66, left=start, color=colors)
    tips = values.to_numpy()
    if ends is not None:
        ax.hlines(places, *ends, color=INK, linewidth=1)
        tips = np.fmax(tips, ends[1])
    for place, value, tip, flag in zip(places, values, np.fmax(tips, start), flags, strict=True):
        ax.annotate(
            form.format(value),
            (tip, place),
            (4, 0),
            textcoords="offset points",
            va="center",
            weight="bold" if flag else "normal",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},
        )
    ax.margins(x=0.14)
    if "%" in form:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def limit_line(ax: Axes, value: float, label: str) -> None:
    line = ax.axvline(value, color=INK, linestyle="--", linewidth=1)
    legend(ax, [line], [label])


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Above the axes, where it hides nothing."""
    ax.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.1)


def title(ax: Axes, text: str, label: str | None = None) -> None:
    [line] = short_labels([text], 80)
    figure: Any = ax.figure
    if len(figure.axes) == 1:
        if isinstance(figure, Plot):
            figure.set_figwidth(max(figure.get_figwidth(), 0.09 * len(line)))
        figure.suptitle(line, x=0.01, ha="left", size=10, weight="bold")
    else:
        ax.set_title(line, pad=20 if ax.get_legend() else None)
    if label is not None:
        ax.set_xlabel(label)


def heat_table(
    values: pd.DataFrame,
    ax: Axes | None,
    write: Callable[[int, int], str] | None,
    *,
    cell: tuple[float, float] = (0.48, 0.26),
    span: tuple[float, float] = (0.0, 1.0),
) -> Axes:
    """A shaded grid. `write` gives each cell's text; without it, a colour bar gives the scale."""
    rows, columns = short_labels(values.index, 36), short_labels(values.columns)
    widest = _LETTER * max(map(len, columns))
    is_turned = widest > cell[0] * 0.95
    width = _LETTER * max(map(len, rows)) + cell[0] * len(columns) + (0.7 if write else 1.5)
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
    if write is None:
        ax.figure.colorbar(image, ax=ax, shrink=0.5).outline.set_edgecolor(GREY)
        return ax
    for (i, j), value in np.ndenumerate(values.to_numpy(float)):
        if not np.isnan(value):
            color = "white" if abs(value) > 0.6 * span[1] else INK
            ax.text(
                j, i, write(i, j), ha="center", va="center", size=8, color=color, in_layout=False
            )
    return ax


def first_of(shown: int, total: int, noun: str = "groups", which: str = "largest") -> str:
    """For a title, when there are too many to draw."""
    return f" (the {shown} {which} of {total:,} {noun})" if shown < total else ""
