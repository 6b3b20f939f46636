"""The statistics, each computed once on counts, and the verdict rule."""

from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures._target_leaks import target_leak_warnings
from fairdisc_plugins.measures.discrepancy._matrix import discrepancy_matrix
from fairdisc_plugins.measures.discrepancy._measure import group_discrepancy
from fairdisc_plugins.measures.discrepancy._result import Assignment, DiscrepancyResult
from fairdisc_plugins.measures.drift._baseline import Baseline
from fairdisc_plugins.measures.drift._measure import discrepancy_drift
from fairdisc_plugins.measures.drift._result import DriftResult
from fairdisc_plugins.measures.leakage._measure import sensitive_leakage
from fairdisc_plugins.measures.leakage._result import LeakageResult
from fairdisc_plugins.measures.means._measure import mean_gaps
from fairdisc_plugins.measures.means._result import MeanGaps
from fairdisc_plugins.measures.outcomes._error_rates import GapMetric
from fairdisc_plugins.measures.outcomes._label_bias import LabelBias, label_bias
from fairdisc_plugins.measures.outcomes._prediction_gaps import (
    PredictionGaps,
    prediction_gaps,
)
from fairdisc_plugins.measures.outcomes._rates import OutcomeRates, outcome_rates
from fairdisc_plugins.measures.proxies._measure import ProxyResult, find_proxies
from fairdisc_plugins.measures.proxies._scores import ProxyMethod
from fairdisc_plugins.measures.ranking._measure import rank_sensitive_attributes
from fairdisc_plugins.measures.ranking._svd import Projection, SvdResult, verify_with_svd
from fairdisc_plugins.measures.ranking._undeclared import (
    UndeclaredResult,
    find_undeclared,
)
from fairdisc_plugins.measures.scores._measure import score_gaps
from fairdisc_plugins.measures.scores._result import ScoreGaps, ScoreMetric
from fairdisc_plugins.measures.shares._measure import group_shares
from fairdisc_plugins.measures.shares._result import GroupShares
from fairdisc_plugins.measures.subgroups._measure import find_subgroups
from fairdisc_plugins.measures.subgroups._result import SubgroupSearch, SubgroupVerdict
from fairdisc_plugins.roles import (
    MIN_GROUP_ROWS,
    GroupBins,
    Outcomes,
    binning_notes,
    find_groups,
    read_outcomes,
)
from fairdisc_plugins.stats.distances import Distance
from fairdisc_plugins.stats.label_metrics import LabelMetric
from fairdisc_plugins.stats.rates import wilson_interval
from fairdisc_plugins.verdicts import Rule, Verdict

__all__ = [
    "MIN_GROUP_ROWS",
    "Assignment",
    "Baseline",
    "DiscrepancyResult",
    "Distance",
    "DriftResult",
    "GapMetric",
    "GroupBins",
    "GroupShares",
    "LabelBias",
    "LabelMetric",
    "LeakageResult",
    "MeanGaps",
    "OutcomeRates",
    "Outcomes",
    "Plottable",
    "PredictionGaps",
    "Projection",
    "ProxyMethod",
    "ProxyResult",
    "Rule",
    "ScoreGaps",
    "ScoreMetric",
    "SubgroupSearch",
    "SubgroupVerdict",
    "SvdResult",
    "UndeclaredResult",
    "Verdict",
    "binning_notes",
    "discrepancy_drift",
    "discrepancy_matrix",
    "find_groups",
    "find_proxies",
    "find_subgroups",
    "find_undeclared",
    "group_discrepancy",
    "group_shares",
    "label_bias",
    "mean_gaps",
    "outcome_rates",
    "prediction_gaps",
    "rank_sensitive_attributes",
    "read_outcomes",
    "score_gaps",
    "sensitive_leakage",
    "target_leak_warnings",
    "verify_with_svd",
    "wilson_interval",
]
