"""Each gate, once, and the running of suites. Nothing here needs Great Expectations."""

from fairdisc_plugins.gates._audit import audit_gate, audit_topics
from fairdisc_plugins.gates._backfill import run_suite_by
from fairdisc_plugins.gates._batch import Batch
from fairdisc_plugins.gates._discrepancy import ExpectMaxGroupDiscrepancyToBeBelow
from fairdisc_plugins.gates._drift import ExpectGroupDiscrepancyDriftToBeBelow
from fairdisc_plugins.gates._gate import GATES, Gate, Judgement, ThresholdGate, Topic
from fairdisc_plugins.gates._means import ExpectMeanRatioToBeAbove
from fairdisc_plugins.gates._outcomes import (
    ExpectLabelBiasToBeBelow,
    ExpectOutcomeRatioToBeAbove,
    ExpectPredictionGapToBeBelow,
)
from fairdisc_plugins.gates._results import Check, SuiteResult
from fairdisc_plugins.gates._run import needed_columns, run_suite
from fairdisc_plugins.gates._scans import (
    ExpectNoIndirectSensitiveAttributes,
    ExpectNoUndeclaredSensitiveAttributes,
    ExpectSensitiveLeakageToBeBelow,
)
from fairdisc_plugins.gates._scores import ExpectScoreGapToBeBelow
from fairdisc_plugins.gates._shares import ExpectGroupSharesToMatch
from fairdisc_plugins.gates._subgroups import ExpectNoDisadvantagedSubgroups
from fairdisc_plugins.gates._suite import Suite

__all__ = [
    "GATES",
    "Batch",
    "Check",
    "ExpectGroupDiscrepancyDriftToBeBelow",
    "ExpectGroupSharesToMatch",
    "ExpectLabelBiasToBeBelow",
    "ExpectMaxGroupDiscrepancyToBeBelow",
    "ExpectMeanRatioToBeAbove",
    "ExpectNoDisadvantagedSubgroups",
    "ExpectNoIndirectSensitiveAttributes",
    "ExpectNoUndeclaredSensitiveAttributes",
    "ExpectOutcomeRatioToBeAbove",
    "ExpectPredictionGapToBeBelow",
    "ExpectScoreGapToBeBelow",
    "ExpectSensitiveLeakageToBeBelow",
    "Gate",
    "Judgement",
    "Suite",
    "SuiteResult",
    "ThresholdGate",
    "Topic",
    "audit_gate",
    "audit_topics",
    "needed_columns",
    "run_suite",
    "run_suite_by",
]
