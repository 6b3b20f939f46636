"""What surrounds a drawing: its title, legend and limit."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from fairdisc_plugins.plots._style import INK, Plot, short_labels

MOST_ROWS = 40
LETTER = 0.075
"""The width of a letter, in inches."""
DASHED: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Above the axes, where it hides nothing."""
    ax.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.1)


def titled(ax: Axes, title: str, label: str = "") -> Axes:
    [line] = short_labels([title], 80)
    figure: Any = ax.figure
    if len(figure.axes) == 1:
        if isinstance(figure, Plot):
            figure.set_figwidth(max(figure.get_figwidth(), 0.09 * len(line)))
        figure.suptitle(line, x=0.01, ha="left", size=10, weight="bold")
    else:
        ax.set_title(line, pad=20 if ax.get_legend() else None)
    ax.set_xlabel(label)
    return ax


def first_of(shown: int, total: int, noun: str = "groups", which: str = "largest") -> str:
    """For a title, when there are too many to draw."""
    return f" (the {shown} {which} of {total:,} {noun})" if shown < total else ""
