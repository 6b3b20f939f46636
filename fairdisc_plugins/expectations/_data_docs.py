"""A gate's result as HTML for Data Docs. GX escapes little, so all of it is escaped here."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

STATUS_COLORS = {
    "Passed": "#0b6e4f",
    "Inconclusive": "#8a5a00",
    "Failed": "#b3261e",
    "Could not check": "#b3261e",
}

_ON_THE_THRESHOLD_SCALE = {"scores", "indicator_discrepancies", "indicator_rises", "by_class_count"}


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("fairdisc_plugins.expectations", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("data_docs.html")


def status_words(details: Mapping[str, Any]) -> str:
    if not details["checked"]:
        return "Could not check"
    return {"pass": "Passed", "fail": "Failed", "inconclusive": "Inconclusive"}[details["verdict"]]


def reason_alone(details: Mapping[str, Any]) -> str:
    """The reason without its opening word of status, for where that is shown beside it."""
    reason: str = details["reason"].removeprefix("Could not check. ").removeprefix("Inconclusive: ")
    return reason[:1].upper() + reason[1:]


def explain(gate: Any, details: Mapping[str, Any], threshold: object, *, blocked: bool) -> str:
    """The verdict in words, the evidence as pictures, and what to do next."""
    status = status_words(details)
    charts = []
    for key, title in gate.bar_charts.items():
        if values := {name: v for name, v in details.get(key, {}).items() if v is not None}:
            limit = (
                threshold
                if key in _ON_THE_THRESHOLD_SCALE and isinstance(threshold, int | float)
                else None
            )
            top = max(*values.values(), limit or 0, 1e-9)
            # GX stores a result with its keys sorted as text.
            order = sorted(values, key=int if key == "by_class_count" else lambda k: -values[k])
            bars = {name: values[name] for name in order}
            charts.append({"title": title, "bars": bars, "limit": limit, "top": top})
    return _template().render(
        gate=gate,
        details=details,
        status=status,
        reason=reason_alone(details),
        color=STATUS_COLORS[status],
        blocked=blocked,
        charts=charts,
        threshold=threshold if isinstance(threshold, int | float) else 1,
    )
