"""Which gates an audit runs, and with which arguments."""

from collections.abc import Iterator
from typing import Any

from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates import Gate, audit_gate
from fairdisc_plugins.report._audit_result import Audit
from fairdisc_plugins.report._findings import TOPICS


def plan(check: str, audit: Audit) -> Iterator[tuple[str, Gate]]:
    """A check's gate for each way of forming groups that it takes, with the name of that way."""
    shared = _shared_arguments(audit)
    for name, own in _group_arguments(audit):
        if gate := audit_gate(TOPICS[check], **shared, **own):
            yield name, gate


def refuse_unused(audit: Audit) -> None:
    """Refuse a choice that no check would heed."""
    comparing, judged = audit.comparing, "a target, a prediction or a score"
    if comparing.references and audit.outputs.amount and audit.outputs.lower_is_better is None:
        raise DefinitionError(
            "Against a reference, only a group that is worse off fails. Say which way that is, "
            f"with {argument('lower_is_better')} or its opposite."
        )
    taken = {name for check in TOPICS for _, gate in plan(check, audit) for name in gate.__fields__}
    for name, value, field, needs in [
        ("reference", comparing.references, "reference_group", judged),
        ("min_group_share", comparing.min_group_share, "min_group_share", judged),
        ("exclude_groups", comparing.excluded, "exclude_groups", judged),
        ("intersections", comparing.pairs, "reference_group", judged),
        ("strata", comparing.strata, "strata_columns", "a target or a prediction"),
        ("subgroups", comparing.subgroups, "columns", "labels in a target or a prediction"),
    ]:
        if value and field not in taken:
            raise DefinitionError(
                f"{argument(name)} has no effect without a sensitive column and {needs}."
            )


def _shared_arguments(audit: Audit) -> dict[str, Any]:
    scope, outputs, comparing = audit.scope, audit.outputs, audit.comparing
    return {
        "target_column": scope.target,
        "favorable_label": scope.favorable or outputs.favorable,
        "amount_column": outputs.amount,
        "estimate_column": outputs.estimate,
        "lower_is_better": outputs.lower_is_better or None,
        "prediction_column": outputs.prediction,
        "decision_column": outputs.decision,
        "cutoff": outputs.cutoff,
        "score_column": outputs.score,
        "chance_column": outputs.score if outputs.is_chance else None,
        "strata_columns": comparing.strata,
        "min_group_share": comparing.min_group_share,
        "exclude_groups": comparing.excluded,
        "random_state": audit.seed,
        "weight_column": audit.weights,
        "weight_type": audit.weight_type,
        "cluster_column": audit.clusters,
    }


def _group_arguments(audit: Audit) -> Iterator[tuple[str, dict[str, Any]]]:
    scope, comparing = audit.scope, audit.comparing
    for column in scope.sensitive:
        alone = {
            "group_columns": column,
            "reference_group": comparing.references.get(column),
            "sensitive_columns": column if scope.features else None,
            "indicator_columns": audit.indicators,
            "allowed_columns": scope.besides(column),
        }
        yield column, alone | {"group_bins": scope.bins_of(column)}
    for name, pair in comparing.pairs.items():
        labels = [comparing.references.get(column) for column in pair]
        both = {"group_columns": pair, "reference_group": None if None in labels else labels}
        yield name, both | {"group_bins": scope.bins_of(*pair)}
    if searched := comparing.searched:
        yield ", ".join(searched), {"columns": searched, "group_bins": scope.bins_of(*searched)}
