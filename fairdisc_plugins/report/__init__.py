"""The audit with its HTML page, and `plot` for any result."""

from fairdisc_plugins.report._audit import audit
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import Finding
from fairdisc_plugins.report._history import history_page
from fairdisc_plugins.report._plots import plot

__all__ = [
    "Audit",
    "Finding",
    "audit",
    "history_page",
    "plot",
]
