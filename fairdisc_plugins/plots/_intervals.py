"""A verdict's findings as HTML, for the audit and Data Docs alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from fairdisc_plugins.plots._markup import render, scale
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
    x = scale(min(finite) - margin, max(finite) + margin)
    look = {"is_floor": is_floor, "colors": colors, "words": STATUS_WORDS}
    return render("intervals", rows=rows, threshold=threshold, x=x, **look)
