"""Charts with a row for each label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from fairdisc_plugins.plots._chart import Chart, drawing
from fairdisc_plugins.plots._layout import DASHED, LETTER, legend, titled
from fairdisc_plugins.plots._markup import render, scale
from fairdisc_plugins.plots._style import BLUE, COLORS, GREY, INK, ORANGE, new_axes, short_labels

_LONGEST = 44
_MARKS = {"o": "\N{BLACK CIRCLE}", "D": "\N{BLACK DIAMOND}", "s": "\N{BLACK SQUARE}"}
_LOOKS = {"fail": (ORANGE, "X"), "inconclusive": ("#8a6d00", "D"), "pass": (BLUE, "o")}


def bars(
    values: pd.Series[float],
    title: str,
    label: str,
    *,
    form: str = "{:.2f}",
    ends: pd.DataFrame | None = None,
    limit: float | None = None,
    limit_name: str | None = None,
    flagged: ArrayLike = False,
    start: float = 0.0,
) -> Chart:
    """A bar for each value, with the `low` and `high` of `ends`. A flagged bar's number is bold."""
    flags, texts = np.broadcast_to(flagged, len(values)), list(map(form.format, values))
    colors = np.where(flags, ORANGE, BLUE).tolist()
    lines = np.full((len(values), 2), np.nan) if ends is None else ends[["low", "high"]].to_numpy()
    limits = [] if limit is None else [(limit, limit_name or f"Threshold {limit:g}")]

    def draw(ax: Axes | None) -> Axes:
        ax, places = _row_axes(values.index, ax), np.arange(len(values))
        ax.barh(places, values - start, 0.66, left=start, color=colors)
        if ends is not None:
            ax.hlines(places, *lines.T, color=INK, linewidth=1)
        _write_values(ax, texts, np.fmax(np.fmax(values.to_numpy(), lines[:, 1]), start), flags)
        if "%" in form:
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        for place, name in limits:
            legend(ax, [ax.axvline(place, **DASHED)], [name])
        return titled(ax, title, label)

    def write() -> Markup:
        shown = np.array([start, *values, *lines.ravel(), *(place for place, _ in limits)])
        least, most = np.quantile(shown[np.isfinite(shown)], [0, 1])
        x = scale(least, most)
        rows = [
            {
                "name": name,
                "bar": (x(min(value, start)), x(least + abs(value - start))),
                "line": () if np.isnan(line).any() else list(map(x, line)),
                "color": colors[k],
                "text": texts[k],
                "is_bold": flags[k],
            }
            for k, (name, value, line) in enumerate(
                zip(_names(values.index), values, lines, strict=True)
            )
        ]
        look = {"key": [("\N{BROKEN BAR}", INK, name) for _, name in limits], "line_color": INK}
        place = None if limit is None else x(limit)
        return render("rows", title=title, label=label, rows=rows, limit=place, **look)

    return Chart(draw, write)


@drawing
def findings_chart(
    ax: Axes | None, findings: Sequence[Mapping[str, Any]], threshold: float, title: str, label: str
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


def dots(shares: pd.DataFrame, title: str, label: str) -> Chart:
    """A mark for each column's share in each row. Two columns are joined by a line."""
    values, is_joined = shares.to_numpy(), shares.shape[1] == 2
    series = list(zip(short_labels(shares.columns, 24), COLORS, _MARKS, strict=False))

    def draw(ax: Axes | None) -> Axes:
        ax, places = _row_axes(shares.index, ax), np.arange(len(shares))
        if is_joined:
            ax.hlines(places, *values.T, color=GREY, linewidth=2)
        marks = [
            ax.scatter(column, places, s=45, color=color, marker=marker, zorder=3, clip_on=False)
            for column, (_, color, marker) in zip(values.T, series, strict=True)
        ]
        legend(ax, marks, [name for name, _, _ in series])
        ax.set_xlim(left=0)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        return titled(ax, title, label)

    def write() -> Markup:
        x = scale(0, np.nanmax(values, initial=0))
        key = [(_MARKS[marker], color, name) for name, color, marker in series]
        rows = []
        for name, row in zip(_names(shares.index), values, strict=True):
            known = [(*key[k][:2], row[k]) for k in np.flatnonzero(~np.isnan(row))]
            marks = [(sign, color, x(share)) for sign, color, share in known]
            line = [place for *_, place in marks] * (is_joined and len(marks) == 2)
            text = " and ".join("none" if np.isnan(share) else f"{share:.0%}" for share in row)
            rows.append({"name": name, "marks": marks, "line": line, "text": text})
        return render("rows", title=title, label=label, rows=rows, key=key, line_color=GREY)

    return Chart(draw, write)


def _names(labels: Iterable[object]) -> list[str]:
    return short_labels(labels, _LONGEST)


def _row_axes(
    labels: Iterable[object], ax: Axes | None, longest: int = _LONGEST, width: float = 3.4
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
