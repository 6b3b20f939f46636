"""Plots, and the audit with its HTML page."""

from fairdisc_plugins.report._audit import audit
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import CHECKS, Finding
from fairdisc_plugins.report._indicators import check_indicators, default_indicators
from fairdisc_plugins.report._plots import plot
from fairdisc_plugins.report._scope import Scope, choose_scope

__all__ = [
    "CHECKS",
    "Audit",
    "Finding",
    "Scope",
    "audit",
    "check_indicators",
    "choose_scope",
    "default_indicators",
    "plot",
]
