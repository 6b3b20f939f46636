"""The statistics, each computed once on counts, and the verdict rule."""

from fairdisc_plugins.measures._discrepancy import Assignment, group_discrepancy
from fairdisc_plugins.measures._discrepancy_result import DiscrepancyResult
from fairdisc_plugins.measures._distances import Distance, discrepancy_matrix
from fairdisc_plugins.measures._grouping import GroupBins, find_each_grouping, find_groups
from fairdisc_plugins.measures._outcomes import Outcomes, read_outcomes
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._prediction_gaps import GapMetric, PredictionGaps, prediction_gaps
from fairdisc_plugins.measures._proxies import ProxyResult, find_proxies
from fairdisc_plugins.measures._proxy_scores import ProxyMethod
from fairdisc_plugins.measures._verdict import Rule, Verdict

__all__ = [
    "Assignment",
    "DiscrepancyResult",
    "Distance",
    "GapMetric",
    "GroupBins",
    "Outcomes",
    "Plottable",
    "PredictionGaps",
    "ProxyMethod",
    "ProxyResult",
    "Rule",
    "Verdict",
    "discrepancy_matrix",
    "find_each_grouping",
    "find_groups",
    "find_proxies",
    "group_discrepancy",
    "prediction_gaps",
    "read_outcomes",
]
