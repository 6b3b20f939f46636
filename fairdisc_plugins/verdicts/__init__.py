"""The one rule that turns a measure's evidence into a verdict."""

from fairdisc_plugins.verdicts._assessment import Assessment
from fairdisc_plugins.verdicts._error_rate import adjusted_p_values
from fairdisc_plugins.verdicts._evidence import Blanks, Comparisons, Description, Evidence
from fairdisc_plugins.verdicts._rows_needed import round_up
from fairdisc_plugins.verdicts._rule import FailWhen, Judged, Rule, refuse_metric
from fairdisc_plugins.verdicts._verdict import STATUS_WORDS, Finding, Status, Verdict

__all__ = [
    "STATUS_WORDS",
    "Assessment",
    "Blanks",
    "Comparisons",
    "Description",
    "Evidence",
    "FailWhen",
    "Finding",
    "Judged",
    "Rule",
    "Status",
    "Verdict",
    "adjusted_p_values",
    "refuse_metric",
    "round_up",
]
