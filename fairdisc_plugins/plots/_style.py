"""One look for every plot. No meaning rests on hue alone, and labels are never read as markup."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes as Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from fairdisc_plugins._utils.printable import printable

BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#9aa3ad", "#1c2430"
COLORS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442")
"""Okabe and Ito's palette, whose colours stay apart in each kind of colour blindness."""

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


class Plot(Figure):
    """A figure that a notebook shows, though pyplot, with its global state, never sees it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


@contextmanager
def styled() -> Iterator[None]:
    """Build a whole figure inside this."""
    with mpl.rc_context(_SETTINGS):
        yield


def new_axes(width: float, height: float, ax: Axes | None = None) -> Axes:
    """The caller's axes, or those of a new figure of this size in inches."""
    return ax or Plot(figsize=(width, height), layout="constrained").add_subplot()


def short_labels(labels: Iterable[object], longest: int = 30) -> list[str]:
    """Cut the middle from long labels, and number any that then look alike.

    >>> short_labels(["abcdefgh", "abcXefgh", "z"], longest=5)
    ['ab…gh [1]', 'ab…gh [2]', 'z']
    """
    half = (longest - 1) // 2
    cut = [t if len(t) <= longest else f"{t[:half]}…{t[-half:]}" for t in map(printable, labels)]
    counts = Counter(cut)
    return [text if counts[text] == 1 else f"{text} [{k}]" for k, text in enumerate(cut, 1)]


def to_svg(figure: Figure) -> str:
    """The same figure always gives the same text. Letters are left for the viewer to draw."""
    buffer = io.StringIO()
    settings: dict[Any, Any] = _SETTINGS | {"svg.fonttype": "none", "svg.hashsalt": "fairdisc"}
    canvas, dpi = figure.canvas, figure.dpi
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        # `savefig` would draw it twice, the first time only to lay it out.
        svg_canvas: Any = FigureCanvasSVG(figure)
        svg_canvas.print_svg(buffer, metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    figure.set_canvas(canvas)
    figure.set_dpi(dpi)
    return buffer.getvalue()


def to_image(figure: Figure) -> Markup:
    """For a page. Nothing in an image can run, whatever its labels hold."""
    encoded = base64.b64encode(to_svg(figure).encode()).decode()
    label = figure.get_suptitle() or figure.axes[0].get_title("left")
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(label, encoded)
