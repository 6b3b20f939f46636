"""A first suite, from an audit."""

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import ExpectGroupDiscrepancyDriftToBeBelow, Gate, Suite
from fairdisc_plugins.report import Audit

DRIFT_THRESHOLD = 0.05


def starter_suite_json(audit: Audit) -> str:
    """The audit's own gates, so that what failed there fails here.

    Each sensitive column also gets a drift gate, with the audited data as its baseline.
    """
    if not audit.gates:
        raise DataError("The audit checked nothing, so there is no suite. Name a sensitive column.")
    counting = audit.gates[0].dict(include={"weight_column", "weight_type", "cluster_column"})
    drifts: list[Gate] = [
        ExpectGroupDiscrepancyDriftToBeBelow(
            baseline=result,
            threshold=DRIFT_THRESHOLD,
            notes="A pass means no worse than the audited data; it does not mean fair.",
            **counting,
        )
        for result in audit.discrepancy.values()
    ]
    return Suite.of([*audit.gates, *drifts]).to_json()
