"""`.plot()` for results, without loading a plotting library until it is called."""

from importlib import import_module
from typing import Any


class Plottable:
    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw this result as a Matplotlib figure; see `fairdisc_plugins.report.plot`."""
        return import_module("fairdisc_plugins.report").plot(self, *args, **options)

    def _repr_html_(self) -> Any:
        return import_module("fairdisc_plugins.report").notebook_html(self)
