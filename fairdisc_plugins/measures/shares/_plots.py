"""Plots of shares."""

from fairdisc_plugins.measures.shares._result import GroupShares
from fairdisc_plugins.plots import MOST_ROWS, Chart, dots, first_of


def shares(result: GroupShares) -> Chart:
    """Each group's share beside its expected share, the furthest short first."""
    table = result.by_group
    top = table.sort_values("ratio", kind="stable").head(MOST_ROWS)[["share", "expected"]]
    title = f"Shares by {table.index.name}{first_of(len(top), len(table))}"
    return dots(top.set_axis(["This batch", "Expected"], axis=1), title, "Share of the rows")


PLOTS = {GroupShares: {"shares": shares}}
