"""Plots of means."""

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.means._result import MeanGaps
from fairdisc_plugins.plots import MOST_ROWS, Chart, bars, first_of


def mean_ratios(result: MeanGaps, threshold: float | None = None) -> Chart:
    """Each group's ratio to the benchmark, within any strata."""
    table = result.by_group[result.by_group["ratio"].lt(float("inf"))]
    if table.empty:
        raise DataError("No group has a ratio to draw.")
    top = table.nlargest(MOST_ROWS, "rows").sort_values("ratio", ascending=False, kind="stable")
    within = " within strata" * result.has_strata
    return bars(
        top["ratio"],
        f"The {result.name} by {result.groups.index.name}{first_of(len(top), len(table))}",
        f"Ratio{within}, with its 95% interval; under 1 is worse off",
        form="{:.3f}",
        ends=top[["low", "high"]].clip(upper=2 * top["ratio"].max()),
        limit=threshold,
        flagged=top["high"] < (threshold or 0),
    )


PLOTS = {MeanGaps: {"ratios": mean_ratios}}
