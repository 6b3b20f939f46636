"""Charts with a row for each label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from fairdisc_plugins.plots._layout import DASHED, LETTER, legend, titled
from fairdisc_plugins.plots._style import BLUE, COLORS, GREY, INK, ORANGE, new_axes, short_labels

_LOOKS = {"fail": (ORANGE, "X"), "inconclusive": ("#8a6d00", "D"), "pass": (BLUE, "o")}


def bars(
    values: "pd.Series[float]",
    ax: Axes | None,
    title: str,
    label: str,
    *,
    form: str = "{:.2f}",
    ends: pd.DataFrame | None = None,
    limit: float | None = None,
    limit_name: str | None = None,
    flagged: ArrayLike = False,
    start: float = 0.0,
) -> Axes:
    """A bar for each value, with the `low` and `high` of `ends`. A flagged bar's number is bold."""
    ax, places = _row_axes(values.index, ax), np.arange(len(values))
    flags, tips = np.broadcast_to(flagged, len(values)), values.to_numpy()
    ax.barh(places, values - start, 0.66, left=start, color=np.where(flags, ORANGE, BLUE).tolist())
    if ends is not None:
        ax.hlines(places, ends["low"], ends["high"], color=INK, linewidth=1)
        tips = np.fmax(tips, ends["high"])
    _write_values(ax, map(form.format, values), np.fmax(tips, start), flags)
    if "%" in form:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if limit is not None:
        legend(ax, [ax.axvline(limit, **DASHED)], [limit_name or f"Threshold {limit:g}"])
    return titled(ax, title, label)


def findings_chart(
    findings: Sequence[Mapping[str, Any]], threshold: float, ax: Axes | None, title: str, label: str
) -> Axes:
    """Each finding's `value`, from `low` to `high`, against the threshold, by its `verdict`."""
    table = pd.DataFrame(findings)
    ax = _row_axes(table["label"], ax, longest=90, width=4.6)
    marks: dict[str, Any] = {f"Threshold {threshold:g}": ax.axvline(threshold, **DASHED)}
    for verdict, (color, marker) in _LOOKS.items():
        if len(rows := table[table["verdict"] == verdict]):
            ax.hlines(rows.index, rows["low"], rows["high"], color=color, linewidth=2)
            marks[verdict] = ax.scatter(rows["value"], rows.index, color=color, marker=marker)
    tips = table["high"].where(np.isfinite(table["high"]), table["value"])
    _write_values(ax, map("{:.3f}".format, table["value"]), tips, table["verdict"] == "fail")
    ax.set_xlim(left=max(ax.get_xlim()[0], min(table["low"].min(), 0) - 0.02))
    legend(ax, list(marks.values()), list(marks))
    return titled(ax, title, label)


def dots(shares: pd.DataFrame, ax: Axes | None, title: str, label: str) -> Axes:
    """A mark for each column's share in each row. Two columns are joined by a line."""
    ax, places = _row_axes(shares.index, ax), np.arange(len(shares))
    if shares.shape[1] == 2:
        ax.hlines(places, *shares.to_numpy().T, color=GREY, linewidth=2)
    marks = [
        ax.scatter(values, places, s=45, color=color, marker=marker, zorder=3, clip_on=False)
        for values, color, marker in zip(shares.to_numpy().T, COLORS, "oDs", strict=False)
    ]
    legend(ax, marks, short_labels(shares.columns, 24))
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return titled(ax, title, label)


def _row_axes(
    labels: Iterable[object], ax: Axes | None, longest: int = 44, width: float = 3.4
) -> Axes:
    """Axes with a row for each label, the first on top."""
    names = short_labels(labels, longest)
    width += LETTER * max(map(len, names), default=0)
    if ax is None:
        ax = new_axes(max(width, 5.4), 1.25 + 0.22 * len(names))
        # Left to place the axes' labels, Matplotlib would measure every tick's text twice more.
        below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-0.28)
        ax.xaxis.set_label_coords(0.5, 0, below)
        ax.yaxis.set_label_coords(0, 0.5)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.grid(axis="x", color="#e8ebef")
    ax.set_axisbelow(True)
    ax.set_yticks(range(len(names)), names)
    return ax


def _write_values(
    ax: Axes, texts: Iterable[str], tips: Iterable[float], are_bold: Iterable[Any]
) -> None:
    for place, (text, tip, is_bold) in enumerate(zip(texts, tips, are_bold, strict=True)):
        ax.annotate(
            text,
            (tip, place),
            (6, 0),
            textcoords="offset points",
            va="center",
            weight="bold" if is_bold else "normal",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},
        )
    ax.margins(x=0.16)
