"""A gate's result as HTML for Data Docs. GX escapes little, so all of it is escaped here."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from fairdisc_plugins.gates._gate import Gate, status_of
from fairdisc_plugins.plots import intervals_chart
from fairdisc_plugins.verdicts import STATUS_WORDS

_COLORS = {"pass": "#0b6e4f", "inconclusive": "#8a5a00", "fail": "#b3261e", "unchecked": "#b3261e"}


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("fairdisc_plugins.expectations", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("data_docs.html")


def observed_in_words(details: dict[str, Any], observed_value: float | None = None) -> str:
    status = STATUS_WORDS[status_of(details)].capitalize()
    return status if observed_value is None else f"{status}: {_figure(observed_value)}"


def explain(gate: Gate, details: dict[str, Any]) -> str:
    """The verdict in words, its findings as intervals, and what to do next."""
    status, threshold = status_of(details), gate.limit
    # Data Docs also draws old results again, whose findings have no label or bounds.
    drawn = [f for f in details.get("findings", []) if "label" in f and f["value"] is not None]
    chart = (
        threshold is not None
        and drawn
        and intervals_chart(drawn, threshold, gate.is_floor, _COLORS)
    )
    return _template().render(
        gate=gate,
        details=details,
        status=status,
        words=STATUS_WORDS,
        colors=_COLORS,
        threshold=threshold,
        intervals=chart,
        n_drawn=len(drawn),
        charts=_bar_charts(gate, details, threshold),
    )


def _figure(value: float) -> str:
    """As the reason writes it."""
    return f"{value:,}" if isinstance(value, int) else f"{round(value, 3) + 0.0:.3f}"


def _bar_charts(gate: Gate, details: Mapping[str, Any], threshold: float | None) -> list[Any]:
    charts = []
    for key, chart in gate.bar_charts.items():
        if values := {name: v for name, v in details.get(key, {}).items() if v is not None}:
            limit = threshold if chart.has_threshold else None
            # GX stores a result with its keys sorted as text.
            order = sorted(values, key=int if chart.is_numbered else lambda k: -values[k])
            bars, top = {k: values[k] for k in order}, max(*values.values(), limit or 0, 1e-9)
            charts.append({"title": chart.title, "bars": bars, "limit": limit, "top": top})
    return charts
