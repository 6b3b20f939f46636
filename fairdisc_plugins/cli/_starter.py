"""A first suite, from an audit."""

import json
from typing import Any

from great_expectations import ExpectationSuite

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.expectations import (
    ExpectGroupDiscrepancyDriftToBeBelow,
    ExpectMaxGroupDiscrepancyToBeBelow,
    ExpectNoIndirectSensitiveAttributes,
    ExpectOutcomeRatioToBeAbove,
    ExpectSensitiveLeakageToBeBelow,
)
from fairdisc_plugins.report import CHECKS, Audit

DRIFT_THRESHOLD = 0.05


def starter_suite_json(audit: Audit) -> str:
    """The audit's own checks at its own thresholds, so that what failed there fails here.

    Each sensitive column also gets a drift gate, with the audited data as its baseline.
    """
    gates = [gate for column in audit.scope.sensitive for gate in _gates(audit, column)]
    if not gates:
        raise DataError("The audit checked nothing, so there is no suite. Name a sensitive column.")
    return json.dumps(ExpectationSuite("fairness", gates).to_json_dict(), indent=2) + "\n"


def _gates(audit: Audit, column: str) -> list[Any]:
    scope = audit.scope
    weights: dict[str, Any] = {"weight_column": audit.weights, "weight_type": audit.weight_type}
    grouped: dict[str, Any] = {"group_columns": column}
    scanned: dict[str, Any] = {
        "sensitive_columns": column,
        "target_column": scope.target,
        "allowed_columns": scope.besides(column) or None,
    }
    gates = []

    def add(kind: Any, check: str, **arguments: Any) -> None:
        threshold, bins = CHECKS[check].threshold, scope.bins_of(column)
        gates.append(kind(threshold=threshold, group_bins=bins, **weights, **arguments))

    if scope.target is not None:
        outcome = {"target_column": scope.target, "favorable_label": scope.favorable}
        add(ExpectOutcomeRatioToBeAbove, "outcomes", **grouped, **outcome)
    if audit.indicators:
        model = {"indicator_columns": audit.indicators, "random_state": audit.seed}
        add(ExpectMaxGroupDiscrepancyToBeBelow, "discrepancy", **grouped, **model)
    if scope.features:
        add(ExpectNoIndirectSensitiveAttributes, "proxies", **scanned)
        add(ExpectSensitiveLeakageToBeBelow, "leakage", **scanned, random_state=audit.seed)
    if column in audit.discrepancy:
        drift: dict[str, Any] = {
            "baseline": audit.discrepancy[column],
            "threshold": DRIFT_THRESHOLD,
            "notes": "A pass means no worse than the audited data; it does not mean fair.",
        }
        gates.append(ExpectGroupDiscrepancyDriftToBeBelow(**drift, **weights))
    return gates
