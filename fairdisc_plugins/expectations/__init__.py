"""The gates, as Great Expectations classes. Importing this package registers them."""

from fairdisc_plugins.expectations._discrepancy import ExpectMaxGroupDiscrepancyToBeBelow
from fairdisc_plugins.expectations._drift import ExpectGroupDiscrepancyDriftToBeBelow
from fairdisc_plugins.expectations._guard import add_hooks, find_project, install_guard
from fairdisc_plugins.expectations._outcomes import (
    ExpectLabelBiasToBeBelow,
    ExpectOutcomeRatioToBeAbove,
    ExpectPredictionGapToBeBelow,
)
from fairdisc_plugins.expectations._proxies import (
    ExpectNoIndirectSensitiveAttributes,
    ExpectNoUndeclaredSensitiveAttributes,
    ExpectSensitiveLeakageToBeBelow,
)
from fairdisc_plugins.expectations._suites import load_suite, run_suite
from fairdisc_plugins.expectations._summary import Check, SuiteResult

__all__ = [
    "Check",
    "ExpectGroupDiscrepancyDriftToBeBelow",
    "ExpectLabelBiasToBeBelow",
    "ExpectMaxGroupDiscrepancyToBeBelow",
    "ExpectNoIndirectSensitiveAttributes",
    "ExpectNoUndeclaredSensitiveAttributes",
    "ExpectOutcomeRatioToBeAbove",
    "ExpectPredictionGapToBeBelow",
    "ExpectSensitiveLeakageToBeBelow",
    "SuiteResult",
    "find_project",
    "install_guard",
    "load_suite",
    "run_suite",
]

add_hooks()
