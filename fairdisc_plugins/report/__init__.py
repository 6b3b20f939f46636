"""Plots, and the audit with its HTML page."""

from fairdisc_plugins.report._audit import audit
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import CHECKS, Finding
from fairdisc_plugins.report._indicators import check_indicators, default_indicators
from fairdisc_plugins.report._page import notebook_html
from fairdisc_plugins.report._plot import plot
from fairdisc_plugins.report._scope import Scope, choose_scope
from fairdisc_plugins.report._style import COLORS, new_axes, short_labels, styled, to_svg

__all__ = [
    "CHECKS",
    "COLORS",
    "Audit",
    "Finding",
    "Scope",
    "audit",
    "check_indicators",
    "choose_scope",
    "default_indicators",
    "new_axes",
    "notebook_html",
    "plot",
    "short_labels",
    "styled",
    "to_svg",
]
