"""Results as HTML. Jinja escapes every value, so nothing in a label can run."""

import math
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup, escape

from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.measures.means._amounts import figure
from fairdisc_plugins.plots import intervals_chart
from fairdisc_plugins.report._findings import TOPICS, Finding
from fairdisc_plugins.report._plots import any_chart
from fairdisc_plugins.roles import MOST_INDICATOR_LEVELS, MOST_INDICATORS
from fairdisc_plugins.verdicts import STATUS_WORDS

_COLORS = {"fail": "#a33c00", "inconclusive": "#6d5700", "pass": "#005a8c"}


def render(audit: Any) -> str:
    by_place = {(finding.sensitive, finding.check): finding for finding in audit.findings}
    return _templates().get_template("audit.html").render(audit=audit, finding_at=by_place)


def chart(result: Any, kind: str | None = None, **options: Any) -> Markup:
    return any_chart(result, kind, **options).to_html()


def verdict_chart(finding: Finding) -> Markup:
    """The comparisons behind a verdict, led by the one that its reason is about."""
    threshold = TOPICS[finding.check].threshold
    return intervals_chart(finding.verdict.findings, threshold, finding.gate.is_floor, _COLORS)


def _with_code(text: str) -> Markup:
    """For our own sentences, which put commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _or_dash(write: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: "\N{EN DASH}" if math.isnan(value) else write(value)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairdisc_plugins.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.globals.update(
        TOPICS=TOPICS,
        chart=chart,
        WORDS=STATUS_WORDS,
        VERSION=version("fairdisc-plugins"),
        verdict_chart=verdict_chart,
        counted=counted,
        listing=listing,
        MOST_INDICATORS=MOST_INDICATORS,
        MOST_INDICATOR_LEVELS=MOST_INDICATOR_LEVELS,
    )
    environment.filters.update(
        code=_with_code,
        percent=_or_dash("{:.1%}".format),
        whole=_or_dash("{:,.0f}".format),
        number=_or_dash("{:.2f}".format),
        ratio=_or_dash("{:.3f}".format),
        amount=_or_dash(figure),
        p_value=_or_dash(lambda p: "< 0.001" if p < 0.001 else f"{p:.2g}"),
    )
    return environment
