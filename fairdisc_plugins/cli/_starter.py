"""A first suite, from an audit."""

from typing import Any

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import (
    ExpectGroupDiscrepancyDriftToBeBelow,
    ExpectGroupSharesToMatch,
    Gate,
    Suite,
)
from fairdisc_plugins.report import Audit

DRIFT_THRESHOLD = 0.05
_NOTES = "A pass means that a batch is no worse than the audited data, not that it is fair."


def starter_suite_json(audit: Audit) -> str:
    """The audit's own gates, so that what failed there fails here.

    Each sensitive column's drift and group shares are also gated, against the audited data.
    """
    if not audit.gates:
        raise DataError("The audit checked nothing, so there is no suite. Name a sensitive column.")
    shared = audit.gates[0].dict(include={"weight_column", "weight_type", "cluster_column"})
    shared["notes"] = _NOTES
    drifts: list[Gate] = [
        ExpectGroupDiscrepancyDriftToBeBelow(baseline=result, threshold=DRIFT_THRESHOLD, **shared)
        for result in audit.discrepancy.values()
    ]
    shares = [
        ExpectGroupSharesToMatch(group_columns=column, **_expected(audit, column), **shared)
        for column, found in audit.scope.shares.items()
        if len(found) > 1
    ]
    return Suite.of([*audit.gates, *drifts, *shares]).to_json()


def _expected(audit: Audit, column: str) -> dict[str, Any]:
    """A baseline is better than plain shares, as the bounds then allow for its own noise."""
    if column in audit.discrepancy:
        return {"expected": audit.discrepancy[column]}
    bins = audit.scope.bins_of(column) if audit.scope.group_bins.get(column) else None
    return {"expected": audit.scope.shares[column], "group_bins": bins}
