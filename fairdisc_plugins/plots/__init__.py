"""Drawings of plain frames. Each takes the caller's axes or None, and is called inside `styled`."""

from matplotlib.axes import Axes

from fairdisc_plugins.plots._grids import heat_table, share_table
from fairdisc_plugins.plots._layout import MOST_ROWS, first_of
from fairdisc_plugins.plots._planes import contours, curves, lettered_points, neighbour_map
from fairdisc_plugins.plots._rows import bars, dots, findings_chart
from fairdisc_plugins.plots._style import COLORS, new_axes, short_labels, styled, to_image, to_svg

__all__ = [
    "COLORS",
    "MOST_ROWS",
    "Axes",
    "bars",
    "contours",
    "curves",
    "dots",
    "findings_chart",
    "first_of",
    "heat_table",
    "lettered_points",
    "neighbour_map",
    "new_axes",
    "share_table",
    "short_labels",
    "styled",
    "to_image",
    "to_svg",
]
