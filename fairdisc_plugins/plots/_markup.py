"""What the charts that are plain HTML share. All text in them is escaped."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from fairdisc_plugins._utils.printable import printable


def render(template: str, **values: Any) -> Markup:
    return Markup(_templates().get_template(f"{template}.html").render(**values))


def scale(start: float, end: float) -> Callable[[float], str]:
    """From a value to its place along an axis, as a percentage."""
    return lambda value: f"{min(max((value - start) / ((end - start) or 1), 0), 1):.2%}"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("fairdisc_plugins.plots")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    environment.filters["figure"] = lambda v: f"{round(v, 3) + 0.0:.3f}".replace("inf", "∞")
    return environment
