"""`.plot()` for results, without loading a plotting library until it is called."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kinds: TypeAlias = Mapping[str, Callable[..., Any]]
"""A result's plots by name, the default first. Each takes the result and axes, and returns axes."""


class Plottable:
    """A result whose plots are in `PLOTS`, in the `_plots.py` beside its class."""

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> "Figure":
        """Draw this result as a Matplotlib figure; see `fairdisc_plugins.report.plot`."""
        return draw(self, plots_of(self), kind, ax, **options)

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


def draw(result: Any, kinds: Kinds, kind: str | None, ax: Any, **options: Any) -> "Figure":
    from fairdisc_plugins.plots import styled

    if kind is not None and kind not in kinds:
        raise DefinitionError(f"The plots of this result are {listing(kinds, 10)}; got {kind!r}.")
    with styled():
        return cast("Figure", kinds[kind or next(iter(kinds))](result, ax, **options).figure)
