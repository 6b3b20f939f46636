"""The one rule that turns a measure's evidence into a verdict."""

from fairdisc_plugins.verdicts._assessment import Assessment
from fairdisc_plugins.verdicts._error_rate import adjusted_p_values
from fairdisc_plugins.verdicts._evidence import Blanks, Comparisons, Description, Evidence
from fairdisc_plugins.verdicts._rows_needed import round_up
from fairdisc_plugins.verdicts._rule import FailWhen, Judged, Rule, refuse_metric
from fairdisc_plugins.verdicts._verdict import STATUS_WORDS, Finding, Status, Verdict
from fairdisc_plugins.verdicts._windows import CHECKS_A_YEAR, WINDOWS, Pooled, judge_windows

__all__ = [
    "CHECKS_A_YEAR",
    "STATUS_WORDS",
    "WINDOWS",
    "Assessment",
    "Blanks",
    "Comparisons",
    "Description",
    "Evidence",
    "FailWhen",
    "Finding",
    "Judged",
    "Pooled",
    "Rule",
    "Status",
    "Verdict",
    "adjusted_p_values",
    "judge_windows",
    "refuse_metric",
    "round_up",
]
