"""Plots of a discrepancy."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures import DiscrepancyResult, DriftResult
from fairdisc_plugins.report._explain import Pair, drivers, nearest_groups, worst_pair
from fairdisc_plugins.report._marks import (
    MOST_ROWS,
    bars,
    first_of,
    heat_table,
    legend,
    limit_line,
    row_axes,
    title,
)
from fairdisc_plugins.report._style import BLUE, GREY, INK, ORANGE, new_axes, short_labels

_MOST_WITH_INTERVALS, _MOST_WITH_VALUES = 8, 16


def heatmap(result: DiscrepancyResult, ax: Axes | None, significance: float = 0.05) -> Axes:
    """Each pair's discrepancy and interval. Pairs that chance explains are marked."""
    shown = _largest(result)
    matrix = result.matrix.iloc[shown, shown].mask(np.eye(len(shown), dtype=bool))
    low, high, p_value = (
        _square(result, name)[np.ix_(shown, shown)] for name in ("low", "high", "p_value")
    )
    is_chance, values = p_value > significance, matrix.to_numpy()

    def write(i: int, j: int) -> str:
        text = f"{values[i, j]:.2f}{' ?' * int(is_chance[i, j])}"
        interval = f"\n{low[i, j]:.2f} to {high[i, j]:.2f}"
        return text + interval * (len(shown) <= _MOST_WITH_INTERVALS)

    # A scale that ends at a tiny largest value would paint harmless gaps dark.
    span = (0.0, max(float(np.nanmax(values)), 0.3))
    if len(shown) <= _MOST_WITH_VALUES:
        cell = (0.88, 0.46) if len(shown) <= _MOST_WITH_INTERVALS else (0.5, 0.3)
        ax = heat_table(matrix, ax, write, cell=cell, span=span)
        key = "Ranges are 95% intervals. " * (len(shown) <= _MOST_WITH_INTERVALS)
        key += "? marks a gap that may be chance." * bool(is_chance.any())
    else:
        ax = heat_table(matrix, ax, None, cell=(0.17, 0.17), span=span)
        rows, columns = np.nonzero(is_chance)
        ax.scatter(columns, rows, s=7, color=INK, edgecolors="white", linewidths=0.4)
        key = "A dot marks a gap that may be chance."
    title(ax, f"Discrepancy over the classes, by {_named(result, shown)}", key)
    return ax


def pairs(result: DiscrepancyResult, ax: Axes | None, most: int = 12) -> Axes:
    """The furthest pairs, with their 95% intervals."""
    top = result.pairs.head(most)
    first, second = ([short_labels([x], 20)[0] for x in top[side]] for side in top.columns[:2])
    names = [f"{a} / {b}" for a, b in zip(first, second, strict=True)]
    ax = bars(top["value"].set_axis(names), ax, ends=(top["low"], top["high"]))
    title(ax, "The pairs furthest apart", "Discrepancy, with its 95% interval")
    return ax


def group_map(result: DiscrepancyResult, ax: Axes | None) -> Axes:
    """The groups' class shares on two principal axes, with an arrow to each one's nearest."""
    shown = _largest(result)
    shares = result.proportions.to_numpy()[shown]
    left, spread, _ = np.linalg.svd(shares - shares.mean(axis=0), full_matrices=False)
    points = np.pad(left * spread, [(0, 0), (0, 1)])[:, :2]
    points *= np.where(points[0] > 0, -1, 1)
    explained = np.append(spread**2, 0) / max((spread**2).sum(), 1e-300)
    nearest = nearest_groups(result.matrix.iloc[shown, shown])

    names = short_labels(result.matrix.index[shown], 26)
    ax = new_axes(6.2 + 0.075 * max(map(len, names)), max(3.6, 0.9 + 0.155 * len(shown)), ax)
    arrow = {"arrowstyle": "->", "color": GREY, "linestyle": "--", "shrinkA": 8, "shrinkB": 8}
    for k, (point, other) in enumerate(zip(points, nearest, strict=True)):
        ax.annotate("", tuple(points[other]), tuple(point), arrowprops=arrow)
        ax.text(point[0], point[1], str(k + 1), ha="center", va="center", size=7, zorder=4)
    ax.scatter(
        points[:, 0], points[:, 1], s=190, color="#dcecf7", edgecolors=BLUE, alpha=0.85, zorder=3
    )
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.12)
    key = "\n".join(f"{k + 1}  {name} → {nearest[k] + 1}" for k, name in enumerate(names))
    ax.text(1.03, 1, f"Group → its nearest\n{key}", transform=ax.transAxes, va="top", size=8)
    ax.set_ylabel(f"Second axis ({explained[1]:.0%})")
    title(
        ax, f"Map of {_named(result, shown)}", f"First axis ({explained[0]:.0%} of the variation)"
    )
    return ax


def classes(result: DiscrepancyResult, ax: Axes | None) -> Axes:
    """Each group's share in each class."""
    shown = _largest(result)
    ax = _share_table(result.proportions.iloc[shown], ax)
    title(ax, f"Share in each class, by {_named(result, shown)}", "Class")
    return ax


def profiles(result: DiscrepancyResult | LatentClassModel, ax: Axes | None, most: int = 24) -> Axes:
    """The levels that most set the classes apart, and how common each is in each class."""
    model = _model(result)
    table = model.profiles_.drop(list(model.mixture_.indicators.numbers), level="indicator")
    if table.empty:
        means = model.profiles_.iloc[: 2 * most : 2].droplevel("level")
        scaled = means.sub(means.min(axis=1), axis=0).div(
            np.ptp(means.to_numpy(), axis=1) + 1e-300, axis=0
        )
        ax = heat_table(scaled, ax, lambda i, j: f"{means.to_numpy()[i, j]:.3g}", cell=(0.62, 0.26))
        title(ax, "The mean of each indicator in each class", "Class")
        return ax
    table = table.iloc[np.sort(np.argsort(-np.ptp(table.to_numpy(), axis=1), kind="stable")[:most])]
    ax = _share_table(table.set_axis([f"{name}: {level}" for name, level in table.index]), ax)
    title(ax, "What the classes are made of", "Class")
    return ax


def indicators(result: DiscrepancyResult, ax: Axes | None, threshold: float | None = None) -> Axes:
    """Each indicator's own largest discrepancy."""
    top = result.indicators.head(20)
    if top.empty:
        raise DefinitionError("This plot needs per_indicator=True.")
    ax = bars(top, ax, flagged=None if threshold is None else top > threshold)
    if threshold is not None:
        limit_line(ax, threshold, f"Threshold {threshold:g}")
    part = first_of(len(top), len(result.indicators), "columns")
    title(ax, f"Each indicator alone{part}", "Largest discrepancy between two groups")
    return ax


def pair_drivers(result: DiscrepancyResult, ax: Axes | None, pair: Pair | None = None) -> Axes:
    """Where two groups, by default the worst pair, differ most."""
    pair = pair or worst_pair(result)
    found = drivers(result, pair).head(10)
    ax = row_axes(found["indicator"] + ": " + found["level"], ax)
    places = np.arange(len(found))
    ax.hlines(places, found["share_a"], found["share_b"], color=GREY, linewidth=2)
    marks = [
        ax.scatter(found[side], places, s=45, color=color, marker=marker, zorder=3, clip_on=False)
        for side, color, marker in (("share_a", BLUE, "o"), ("share_b", ORANGE, "D"))
    ]
    legend(ax, marks, short_labels(pair, 24))
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    title(ax, "Where the two groups differ most", "Share of the group")
    return ax


def class_count(result: DiscrepancyResult | LatentClassModel, ax: Axes | None) -> Axes:
    """The criterion at each class count and, for a result, the discrepancy there."""
    model = _model(result)
    column, label = {
        "elbow": ("held_out_log_likelihood", "Held-out log-likelihood (higher is better)"),
        "aic": ("aic", "AIC (lower is better)"),
    }.get(str(model.n_components), ("bic", "BIC (lower is better)"))
    curves = {label: model.selection_[column]}
    if isinstance(result, DiscrepancyResult):
        curves["Largest discrepancy"] = result.by_class_count
    ax = new_axes(7.4, 2.7, ax)
    panels = [ax.inset_axes((0.58 * k, 0, 0.42, 1)) for k in range(2)] if len(curves) > 1 else [ax]
    ax.axison = len(curves) == 1
    for panel, (name, curve) in zip(panels, curves.items(), strict=True):
        panel.plot(curve.index, curve, marker="o", markersize=4, color=BLUE)
        panel.axvline(model.n_components_, color=INK, linestyle="--", linewidth=1)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.set_xlabel("Classes")
        panel.set_title(name, weight="normal", size=9)
        panel.ticklabel_format(axis="y", style="plain", useOffset=False)
    if len(panels) > 1:
        panels[1].set_ylim(0, max(1.15 * curves["Largest discrepancy"].max(), 0.1))
    title(ax, f"The number of classes: {model.n_components_} chosen")
    return ax


def drift(result: DriftResult, ax: Axes | None) -> Axes:
    """Each pair's rise since the baseline."""
    shown = _largest(result.now)
    rises = result.matrix.iloc[shown, shown].mask(np.eye(len(shown), dtype=bool))
    end, is_small = max(float(rises.abs().max().max()), 0.1), len(shown) <= _MOST_WITH_VALUES
    write = (lambda i, j: f"{rises.to_numpy()[i, j]:+.2f}") if is_small else None
    ax = heat_table(
        rises, ax, write, cell=(0.5, 0.3) if is_small else (0.17, 0.17), span=(-end, end)
    )
    title(ax, f"Rise in discrepancy by {_named(result.now, shown)}")
    return ax


def _share_table(shares: pd.DataFrame, ax: Axes | None) -> Axes:
    values = shares.to_numpy()
    return heat_table(shares, ax, lambda i, j: f"{values[i, j]:.0%}", span=(0, values.max()))


def _model(result: Any) -> LatentClassModel:
    model = getattr(result, "model", result)
    if not isinstance(model, LatentClassModel):
        raise DefinitionError("This plot needs a LatentClassModel.")
    return model


def _largest(result: DiscrepancyResult) -> Ints:
    """The groups to draw: the worst pair, and then the largest."""
    sizes = result.sizes.to_numpy().copy()
    if len(sizes) > MOST_ROWS:
        sizes[result.groups.index.get_indexer(pd.Index(worst_pair(result)))] = np.inf
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_ROWS])


def _named(result: DiscrepancyResult, shown: Ints) -> str:
    part = f" ({len(shown)} of {len(result.groups):,} groups)" * (len(shown) < len(result.groups))
    return f"{short_labels([result.groups.index.name])[0]}{part}"


def _square(result: DiscrepancyResult, column: str) -> Any:
    index, found = result.groups.index, result.pairs
    first, second = (index.get_indexer(pd.Index(found[side])) for side in ("group_a", "group_b"))
    square = np.zeros((len(index), len(index)))
    square[first, second] = square[second, first] = found[column]
    return square
