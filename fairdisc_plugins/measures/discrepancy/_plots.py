"""Plots of a discrepancy, and of the classes behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins import plots
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._result import DiscrepancyResult
from fairdisc_plugins.plots import MOST_ROWS, Chart, short_labels
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Label

_MOST_WITH_INTERVALS, MOST_WITH_VALUES = 8, 16
_BY_CLASS = "Each column is a class."


def heatmap(result: DiscrepancyResult, significance: float = 0.05) -> Chart:
    """Each pair's discrepancy and interval. Pairs that chance explains are marked."""
    shown = groups_to_draw(result)
    matrix = result.matrix.iloc[shown, shown].mask(np.eye(len(shown), dtype=bool))
    low, high, p_value = (_square(result, name, shown) for name in ("low", "high", "p_value"))
    title = f"Discrepancy over the classes, by {name_groups(result, shown)}"
    # A scale that ends at a tiny largest value would paint harmless gaps dark.
    span, is_chance = (0.0, max(float(np.nanmax(matrix)), 0.3)), p_value > significance
    if len(shown) > MOST_WITH_VALUES:
        key = "A dot marks a gap that may be chance."
        return plots.heat_table(matrix, title, key, texts=None, span=span, dotted=is_chance)
    texts = matrix.map("{:.2f}".format) + np.where(is_chance, " ?", "")
    key = "? marks a gap that may be chance." * bool(is_chance.any())
    if len(shown) <= _MOST_WITH_INTERVALS:
        texts += np.where(np.isnan(low), "", np.vectorize("\n{:.2f} to {:.2f}".format)(low, high))
        key = f"Ranges are 95% intervals. {key}"
    return plots.heat_table(matrix, title, key, texts=texts, span=span)


def pairs(result: DiscrepancyResult, most: int = 12) -> Chart:
    """The furthest pairs, with their 95% intervals."""
    top = result.pairs.head(most)
    names = [" / ".join(short_labels(pair, 20)) for pair in top[["group_a", "group_b"]].to_numpy()]
    label = "Discrepancy, with its 95% interval"
    return plots.bars(top["value"].set_axis(names), "The pairs furthest apart", label, ends=top)


def group_map(result: DiscrepancyResult) -> Chart:
    """The groups' class shares on two principal axes, with an arrow to each one's nearest."""
    shown = groups_to_draw(result)
    shares = result.proportions.to_numpy()[shown]
    left, spread, _ = np.linalg.svd(shares - shares.mean(axis=0), full_matrices=False)
    xy = np.pad(left * spread, [(0, 0), (0, 1)])[:, :2]
    first, second = np.append(spread**2, 0)[:2] / max((spread**2).sum(), 1e-300)
    axes = [f"First axis ({first:.0%} of the variation)", f"Second axis ({second:.0%})"]
    points = pd.DataFrame(xy * np.where(xy[0] > 0, -1, 1), result.matrix.index[shown], axes)
    apart = result.matrix.to_numpy()[np.ix_(shown, shown)] + np.diag(np.full(len(shown), np.inf))
    title = f"Map of {name_groups(result, shown)}"
    return plots.neighbour_map(points, apart.argmin(axis=1), title)


def classes(result: DiscrepancyResult) -> Chart:
    """Each group's share in each class."""
    shown = groups_to_draw(result)
    title = f"Share in each class, by {name_groups(result, shown)}"
    return plots.share_table(result.proportions.iloc[shown], title, _BY_CLASS)


def profiles(result: Any, most: int = 24) -> Chart:
    """The levels that most set the classes apart, and how common each is in each class."""
    fitted = _classes_of(result)
    table = fitted.profiles.drop(list(fitted.mixture.indicators.numbers), level="indicator")
    if table.empty:
        means = fitted.profiles.iloc[: 2 * most : 2].droplevel("level")
        scaled = means.sub(means.min(axis=1), axis=0)
        scaled = scaled.div(scaled.max(axis=1) + 1e-300, axis=0)
        title = "The mean of each indicator in each class"
        return plots.heat_table(scaled, title, _BY_CLASS, texts=means.map("{:.3g}".format))
    table = table.iloc[np.sort(np.argsort(-np.ptp(table.to_numpy(), axis=1), kind="stable")[:most])]
    table = table.set_axis([f"{name}: {level}" for name, level in table.index])
    return plots.share_table(table, "What the classes are made of", _BY_CLASS)


def indicators(result: DiscrepancyResult, threshold: float | None = None) -> Chart:
    """Each indicator's own largest discrepancy."""
    if (top := result.indicators.head(20)).empty:
        raise DefinitionError("This plot needs per_indicator=True.")
    title = f"Each indicator alone{plots.first_of(len(top), len(result.indicators), 'columns')}"
    label, flagged = "Largest discrepancy between two groups", top > (threshold or np.inf)
    return plots.bars(top, title, label, limit=threshold, flagged=flagged)


def drivers(result: DiscrepancyResult, pair: Sequence[Label] | None = None) -> Chart:
    """For each indicator, the level whose share differs most between two groups."""
    if not result.level_counts:
        raise DefinitionError("This plot needs per_indicator=True.")
    pair, labels = pair or _worst_pair(result), result.groups.labels
    if len(pair) != 2 or any(label not in labels for label in pair):
        raise DefinitionError(f"pair must be two of {listing(labels, 10)}.")
    found = {}
    for coding, counts in result.level_counts.items():
        shares = counts[[labels.index(label) for label in pair]].shares
        gaps = np.abs(shares[0] - shares[1]).round(12)
        if (is_named := counts.rows.sum(axis=0) >= MIN_NAMED_ROWS).any():
            code = np.where(is_named, gaps, -1).argmax()
            found[f"{coding.column}: {coding.names[code]}"] = shares[:, code]
    table = pd.DataFrame(found, index=list(pair)).T
    top = table.iloc[np.argsort(-np.ptp(table.to_numpy(), axis=1), kind="stable")[:10]]
    return plots.dots(top, "Where the two groups differ most", "Share of the group")


def class_count(result: Any) -> Chart:
    """The criterion at each class count and, for a result, the discrepancy there."""
    fitted = _classes_of(result)
    column, label = {
        "elbow": ("held_out_log_likelihood", "Held-out log-likelihood (higher is better)"),
        "aic": ("aic", "AIC (lower is better)"),
    }.get(str(fitted.settings.n_components), ("bic", "BIC (lower is better)"))
    lines = {label: fitted.selection[column]}
    if isinstance(result, DiscrepancyResult):
        lines["Largest discrepancy"] = result.by_class_count
    title = f"The number of classes: {fitted.n_classes} chosen"
    return plots.curves(lines, fitted.n_classes, title, "Classes")


def groups_to_draw(result: DiscrepancyResult) -> Ints:
    """The worst pair, and then the largest groups."""
    sizes = result.sizes.to_numpy().copy()
    if len(sizes) > MOST_ROWS:
        sizes[result.groups.index.get_indexer(pd.Index(_worst_pair(result)))] = np.inf
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_ROWS])


def name_groups(result: DiscrepancyResult, shown: Ints) -> str:
    part = f" ({len(shown)} of {len(result.groups):,} groups)" * (len(shown) < len(result.groups))
    return f"{short_labels([result.groups.index.name])[0]}{part}"


def _worst_pair(result: DiscrepancyResult) -> list[Label]:
    """The pair that is most surely far apart."""
    return list(result.pairs.nlargest(1, "low")[["group_a", "group_b"]].iloc[0])


def _classes_of(result: Any) -> LatentClasses:
    fitted = getattr(result, "fitted", result)
    if not isinstance(fitted, LatentClasses):
        raise DefinitionError("This plot needs a fitted LatentClassModel.")
    return fitted


def _square(result: DiscrepancyResult, column: str, shown: Ints) -> Any:
    index, found = result.groups.index, result.pairs
    first, second = (index.get_indexer(pd.Index(found[side])) for side in ("group_a", "group_b"))
    square = np.full((len(index), len(index)), np.nan)
    square[first, second] = square[second, first] = found[column]
    return square[np.ix_(shown, shown)]


MODEL_PLOTS = {"profiles": profiles, "class_count": class_count}
PLOTS = {
    DiscrepancyResult: {
        "heatmap": heatmap,
        "pairs": pairs,
        "map": group_map,
        "classes": classes,
        "indicators": indicators,
        "drivers": drivers,
        **MODEL_PLOTS,
    }
}
