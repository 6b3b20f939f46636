"""A verdict's findings as HTML, for the audit and Data Docs alike. All text in it is escaped."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins.verdicts import STATUS_WORDS


def intervals_chart(
    findings: Sequence[Mapping[str, Any]],
    threshold: float,
    is_floor: bool,
    colors: Mapping[str, str],
) -> Markup:
    """Each finding's `value`, from `low` to `high`, against the threshold. The first stays first,
    and the others go by their `verdict`. An infinite end may be None, as JSON stores it."""
    order: list[str] = list(STATUS_WORDS)
    rows = [
        {"low": -math.inf, "high": math.inf} | {k: v for k, v in finding.items() if v is not None}
        for finding in findings
    ]
    rows[1:] = sorted(rows[1:], key=lambda row: order.index(str(row["verdict"])))
    marks = [row[key] for row in rows for key in ("low", "value", "high")]
    finite = [threshold, *filter(math.isfinite, marks)]
    margin = 0.08 * (max(finite) - min(finite)) or 0.1
    start, end = min(finite) - margin, max(finite) + margin

    def x(value: float) -> str:
        return f"{min(max((value - start) / (end - start), 0), 1):.2%}"

    page = _template().render(
        rows=rows, threshold=threshold, is_floor=is_floor, colors=colors, words=STATUS_WORDS, x=x
    )
    return Markup(page)


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("fairdisc_plugins.plots", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    environment.filters["figure"] = lambda v: f"{round(v, 3) + 0.0:.3f}".replace("inf", "∞")
    return environment.get_template("intervals.html")
