"""`.plot()` for results, without loading a plotting library until it is called."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairdisc_plugins.plots import Chart

type Kinds = Mapping[str, Callable[..., "Chart"]]
"""A result's plots by name, the default first. Each takes the result, and its options."""


class Plottable:
    """A result whose plots are in `PLOTS`, in the `_plots.py` beside its class."""

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> "Figure":
        """Draw this result as a Matplotlib figure; see `fairdisc_plugins.report.plot`."""
        return chart_of(self, plots_of(self), kind, **options).to_figure(ax)

    def _repr_html_(self) -> str | None:
        """The first plot above the text. None leaves a notebook to show the text alone."""
        from markupsafe import escape

        from fairdisc_plugins.plots import to_image

        try:
            picture = to_image(self.plot())
        except DataError:
            return None
        text = "\n".join(map(printable, repr(self).split("\n")))
        return f"{picture}<pre>{escape(text)}</pre>"


def plots_of(result: Plottable) -> Kinds:
    own = next(c for c in type(result).__mro__ if c.__module__.startswith("fairdisc_plugins."))
    return cast(Kinds, import_module(".._plots", own.__module__).PLOTS[own])


def chart_of(result: Any, kinds: Kinds, kind: str | None, **options: Any) -> Chart:
    if kind is not None and kind not in kinds:
        raise DefinitionError(f"The plots of this result are {listing(kinds, 10)}; got {kind!r}.")
    return kinds[kind or next(iter(kinds))](result, **options)
