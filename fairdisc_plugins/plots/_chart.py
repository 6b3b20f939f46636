"""A chart whose content is settled, and which can go on Matplotlib's axes or in a page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, cast

from markupsafe import Markup
from matplotlib.figure import Figure

from fairdisc_plugins.plots._style import Axes, styled, to_image


@dataclass(frozen=True)
class Chart:
    draw: Callable[[Axes | None], Axes]
    """On the caller's axes, or on those of a new figure."""
    write: Callable[[], Markup] | None = None
    """As HTML, for a chart that is mostly words. Those can then wrap, be searched and be read
    aloud, and they take a small part of the time that Matplotlib does."""

    def to_figure(self, ax: Axes | None = None) -> Figure:
        with styled():
            return cast(Figure, self.draw(ax).figure)

    def to_html(self) -> Markup:
        return self.write() if self.write else to_image(self.to_figure())


def drawing[**Content](
    draw: Callable[Concatenate[Axes | None, Content], Axes],
) -> Callable[Content, Chart]:
    """Make a chart that is only ever a picture, from a function that takes the axes first."""

    @wraps(draw)
    def chart(*content: Content.args, **named: Content.kwargs) -> Chart:
        return Chart(lambda ax: draw(ax, *content, **named))

    return chart
