"""The statistics, each computed once on counts, and the verdict rule."""

from fairdisc_plugins.measures._baseline import Baseline
from fairdisc_plugins.measures._discrepancy import group_discrepancy
from fairdisc_plugins.measures._discrepancy_result import Assignment, DiscrepancyResult
from fairdisc_plugins.measures._distances import Distance, discrepancy_matrix
from fairdisc_plugins.measures._drift import discrepancy_drift
from fairdisc_plugins.measures._drift_result import DriftResult
from fairdisc_plugins.measures._grouping import GroupBins, binning_notes, find_groups
from fairdisc_plugins.measures._label_bias import LabelBias, label_bias
from fairdisc_plugins.measures._label_metrics import LabelMetric
from fairdisc_plugins.measures._leakage import LeakageResult, sensitive_leakage
from fairdisc_plugins.measures._outcome_rates import OutcomeRates, outcome_rates
from fairdisc_plugins.measures._outcomes import Outcomes, read_outcomes
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._prediction_gaps import GapMetric, PredictionGaps, prediction_gaps
from fairdisc_plugins.measures._proxies import ProxyResult, find_proxies
from fairdisc_plugins.measures._proxy_scores import ProxyMethod
from fairdisc_plugins.measures._ranking import rank_sensitive_attributes
from fairdisc_plugins.measures._rates import wilson_interval
from fairdisc_plugins.measures._svd import Projection, SvdResult, verify_with_svd
from fairdisc_plugins.measures._undeclared import judge_undeclared
from fairdisc_plugins.measures._verdict import MIN_GROUP_ROWS, Rule, Verdict

__all__ = [
    "MIN_GROUP_ROWS",
    "Assignment",
    "Baseline",
    "DiscrepancyResult",
    "Distance",
    "DriftResult",
    "GapMetric",
    "GroupBins",
    "LabelBias",
    "LabelMetric",
    "LeakageResult",
    "OutcomeRates",
    "Outcomes",
    "Plottable",
    "PredictionGaps",
    "Projection",
    "ProxyMethod",
    "ProxyResult",
    "Rule",
    "SvdResult",
    "Verdict",
    "binning_notes",
    "discrepancy_drift",
    "discrepancy_matrix",
    "find_groups",
    "find_proxies",
    "group_discrepancy",
    "judge_undeclared",
    "label_bias",
    "outcome_rates",
    "prediction_gaps",
    "rank_sensitive_attributes",
    "read_outcomes",
    "sensitive_leakage",
    "verify_with_svd",
    "wilson_interval",
]
