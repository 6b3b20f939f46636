from ._chart import Chart
from ._grids import heat_table, share_table
from ._intervals import intervals_chart
from ._layout import MOST_ROWS, first_of
from ._planes import contours, curves, lettered_points, neighbour_map
from ._rows import bars, dots, findings_chart
from ._style import COLORS, Axes, new_axes, short_labels, styled, to_image, to_svg

__all__ = [
    "COLORS",
    "MOST_ROWS",
    "Axes",
    "Chart",
    "bars",
    "contours",
    "curves",
    "dots",
    "findings_chart",
    "first_of",
    "heat_table",
    "intervals_chart",
    "lettered_points",
    "neighbour_map",
    "new_axes",
    "share_table",
    "short_labels",
    "styled",
    "to_image",
    "to_svg",
]
