"""Plots of proxies, leakage, outcomes and the sensitive ranking."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter

from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import (
    LabelBias,
    LeakageResult,
    OutcomeRates,
    PredictionGaps,
    Projection,
    ProxyResult,
    SvdResult,
    wilson_interval,
)
from fairdisc_plugins.report._marks import (
    MOST_ROWS,
    bars,
    first_of,
    legend,
    limit_line,
    row_axes,
    title,
)
from fairdisc_plugins.report._style import BLUE, COLORS, GREY, INK, ORANGE, new_axes, short_labels
from fairdisc_plugins.report._trade_off import TradeOff
from fairdisc_plugins.tables import resolve_name

_OUTCOMES: tuple[Any, ...] = (("Unfavourable", BLUE, "dashed"), ("Favourable", ORANGE, "solid"))


def proxies(result: ProxyResult, ax: Axes | None, most: int = 15) -> Axes:
    """The highest proxy scores."""
    top = result.scores.head(most)
    ax = bars(top, ax, flagged=top.index.isin(result.proxies))
    limit_line(ax, result.rule.threshold, f"Threshold {result.rule.threshold:g}")
    sensitive = listing((groups.columns[0] for groups in result.groupings), 3, quote=False)
    part = first_of(len(top), len(result.scores), "columns", "highest")
    title(ax, f"Proxies for {sensitive}{part}", "Proxy score (0 is unrelated, 1 is a copy)")
    return ax


def leakage(result: LeakageResult, ax: Axes | None, threshold: float | None = None) -> Axes:
    """How well each group can be predicted."""
    top = result.findings.head(20)
    names = [
        name if pd.isna(group) else f"{name}: {group}"
        for name, group in zip(top["sensitive"], top["group"], strict=True)
    ]
    flagged = None if threshold is None else (top["value"] > threshold) & (top["p_value"] <= 0.05)
    ends = (top["low"], top["high"])
    ax = bars(top["value"].set_axis(names), ax, flagged=flagged, ends=ends, start=0.5)
    if threshold is not None:
        limit_line(ax, threshold, f"Threshold {threshold:g}")
    ax.set_xlim(min(0.5, top["low"].min()), 1.06)
    part = first_of(len(top), len(result.findings), which="highest")
    label = "AUC (0.5 is guessing), with its 95% interval"
    title(ax, f"How well a group can be guessed{part}", label)
    return ax


def leakage_columns(result: LeakageResult, ax: Axes | None) -> Axes:
    """The columns that carry the leak."""
    if result.columns.empty:
        raise DataError("No column carries a leak, so there is nothing to draw.")
    ax = bars(result.columns.head(10), ax, form="{:.3f}")
    title(ax, "The columns that carry the leak", "AUC lost when the column is shuffled")
    return ax


def outcome_rates(result: OutcomeRates, ax: Axes | None, threshold: float = 0.8) -> Axes:
    """Each group's favourable rate, against a share of the best rate that is well measured."""
    low, high = wilson_interval(result.rates.to_numpy(), result.two_way.sum(axis=1).effective)
    table = pd.DataFrame({"rate": result.rates, "low": low, "high": high, "rows": result.sizes})
    table = table.dropna()
    best = table["rate"].iloc[table["low"].argmax()]
    top = table.nlargest(MOST_ROWS, "rows").sort_values("rate", ascending=False, kind="stable")
    flagged, ends = top["high"] < threshold * best, (top["low"], top["high"])
    ax = bars(top["rate"], ax, flagged=flagged, form="{:.1%}", ends=ends)
    limit_line(ax, threshold * best, f"{threshold:.0%} of {best:.1%}, the best well-measured rate")
    subject = f"{result.groups.index.name}{first_of(len(top), len(table))}"
    title(ax, f"Favourable outcomes by {subject}", "Share of the group, with its 95% interval")
    return ax


def prediction_gaps(result: PredictionGaps, ax: Axes | None) -> Axes:
    """Each group's selection and error rates."""
    top = result.by_group.nlargest(MOST_ROWS, "rows")
    ax = row_axes(top.index, ax)
    names = {"selection_rate": "Selected", "tpr": "True positives", "fpr": "False positives"}
    marks = [
        ax.scatter(top[name], range(len(top)), color=color, marker=marker, clip_on=False)
        for name, color, marker in zip(names, COLORS, "oDs", strict=False)
    ]
    legend(ax, marks, list(names.values()))
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    part = first_of(len(top), len(result.by_group))
    title(ax, f"Predictions by {result.groups.index.name}{part}", "Rate")
    return ax


def label_bias(result: LabelBias, ax: Axes | None) -> Axes:
    """Each metric's largest size."""
    ax = bars(result.summary().replace(np.inf, np.nan).dropna(), ax, form="{:.3f}")
    title(ax, "Label bias", "Largest finite size over the pairs of groups")
    return ax


def ranking(result: pd.DataFrame, ax: Axes | None, most: int = 12) -> Axes:
    """The candidates' α. That of other columns means nothing, as it grows with irrelevance."""
    if "alpha" not in result or "candidate" not in result:
        raise DefinitionError("The only frame that can be drawn is a sensitive ranking.")
    candidates = result.loc[result["candidate"], "alpha"]
    if candidates.empty:
        raise DataError("No column is a candidate, so there is nothing to draw.")
    ax = bars(candidates.head(most), ax, form="{:,.0f}")
    part = first_of(most, len(candidates), "candidates", "highest")
    title(ax, f"Sensitive ranking{part}", "α = stability x influence")
    return ax


def svd(result: SvdResult, ax: Axes | None, column: str | None = None) -> Axes:
    """The two outcomes with every column, and without one: by default the one that matters most."""
    name = resolve_name(result.changes.index[0] if column is None else column, list(result.without))
    ax = new_axes(7.4, 3.3, ax)
    ax.set_axis_off()
    views = {"All columns": result.original, f"Without {name}": result.without[name]}
    for k, (label, view) in enumerate(zip(short_labels(views), views.values(), strict=True)):
        panel = ax.inset_axes((0.52 * k, 0, 0.48, 0.88))
        _contours(view, panel)
        panel.set_title(f"{label}: separation {view.separation:.2f}", weight="normal", size=9)
    lines = [Line2D([], [], color=color, linestyle=style) for _, color, style in _OUTCOMES]
    legend(ax, lines, [label for label, _, _ in _OUTCOMES])
    title(ax, f"The outcomes of {result.target} on two singular vectors")
    return ax


def _contours(view: Projection, ax: Axes) -> None:
    x, y = ((edges[1:] + edges[:-1]) / 2 for edges in (view.x_edges, view.y_edges))
    for shares, centre, (_, color, style) in zip(view.shares, view.centres, _OUTCOMES, strict=True):
        density = gaussian_filter(shares, 1.5, mode="constant").T
        levels = density.max() * np.array([0.1, 0.35, 0.7])
        ax.contour(x, y, density, levels, colors=color, linestyles=style, linewidths=1.1)
        ax.scatter(
            centre[0], centre[1], color=color, marker="X", s=70, edgecolors="white", zorder=3
        )
    ax.set(xticks=[], yticks=[])


def trade_off(result: TradeOff, ax: Axes | None) -> Axes:
    """Each fix's accuracy against its gap. The letters are the rows of `choices`."""
    ax, tried, choices = new_axes(6.4, 3.4, ax), result.frontier, result.choices
    ax.scatter(tried["gap"], tried["accuracy"], s=12, color=GREY)
    ax.scatter(choices["gap"], choices["accuracy"], s=190, color=BLUE, edgecolors="white")
    for letter, gap, accuracy in zip("ABCDE", choices["gap"], choices["accuracy"], strict=False):
        ax.text(gap, accuracy, letter, ha="center", va="center", color="white", weight="bold")
    line = ax.axhline(result.majority, color=INK, linestyle="--", linewidth=1)
    legend(ax, [line], ["Always giving the commoner outcome"])
    ax.margins(0.08)
    ax.set_xlim(left=min(ax.get_xlim()[0], 0))
    ax.set_ylabel("Accuracy")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    title(
        ax, f"Accuracy against the gap by {result.sensitive}", "Gap in selection (less is fairer)"
    )
    return ax
