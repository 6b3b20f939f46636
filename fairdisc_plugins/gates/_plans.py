"""Which gates a history pools, what it counts for each, and what makes a gate the same gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins.gates._conditions import read_condition
from fairdisc_plugins.gates._discrepancy import ExpectMaxGroupDiscrepancyToBeBelow
from fairdisc_plugins.gates._gate import Gate
from fairdisc_plugins.gates._grouped import GroupsGate
from fairdisc_plugins.gates._means import ExpectMeanRatioToBeAbove
from fairdisc_plugins.gates._outcomes import OutcomeGate
from fairdisc_plugins.gates._shares import ExpectGroupSharesToMatch
from fairdisc_plugins.history import Plan, Subject
from fairdisc_plugins.measures.shares._expected import read_expected

_MEASURING = {"weight_column", "weight_type", "cluster_column", "row_condition"}
_JUDGING = {*Gate.__fields__, "threshold"} - _MEASURING


def subjects(suite: str, gates: Sequence[Gate]) -> list[Subject]:
    """Gates that differ only in how they judge, as a warning and a limit do, are numbered."""
    found, seen = [], Counter[str]()
    for gate in gates:
        subject = Subject(suite, gate.expectation_type, _arguments(gate))
        found.append(subject._replace(number=seen[subject.key]))
        seen[subject.key] += 1
    return found


def plan_of(gate: Gate) -> Plan | str:
    """What to count, or else why the gate is not pooled."""
    plan = _plan(gate) if isinstance(gate, GroupsGate) else None
    if plan is None:
        if isinstance(gate, ExpectMaxGroupDiscrepancyToBeBelow):
            return "its classes are fitted anew on each batch; a frozen model would be pooled"
        return "its measure needs more of a batch than the counts that a history keeps"
    if gate.cluster_column is not None:
        return "a history keeps no ids, and so cannot tell who comes again in another batch"
    if gate.significance is None:
        return "it has no significance to share among the checks of a year"
    return plan


def _plan(gate: GroupsGate) -> Plan | None:
    def names(*fields: str) -> list[Any]:
        return [x for field in fields for x in as_list(getattr(gate, field, None))]

    plan = Plan(
        list(dict.fromkeys(names("group_columns"))),
        gate.group_bins,
        list(dict.fromkeys(names("strata_columns"))),
        reference=getattr(gate, "reference_group", None),
        labels=[*names("favorable_label", "reference_group", "exclude_groups"), 0, 1],
    )
    compared = names("target_column", "prediction_column")
    if isinstance(gate, OutcomeGate):
        cutoff = getattr(gate, "cutoff", None)
        cutoffs = {} if cutoff is None else {compared.pop(): cutoff}
        return replace(plan, outcomes=compared, favorable=names("favorable_label"), cutoffs=cutoffs)
    if isinstance(gate, ExpectMeanRatioToBeAbove):
        return replace(plan, amounts=compared)
    if isinstance(gate, ExpectGroupSharesToMatch):
        due = read_expected(gate.expected)
        parts = [part for label in due.labels for part in str(label).split(" & ")]
        return replace(plan, shares_of=due.codings, labels=[*due.labels, *parts])
    if isinstance(gate, ExpectMaxGroupDiscrepancyToBeBelow) and (model := gate._frozen()):
        levels = [x for coding in model.mixture.scorer.codings for x in coding.labels]
        return replace(plan, model=model, soft=gate.assignment == "soft", labels=levels)
    return None


def _arguments(gate: Gate) -> dict[str, Any]:
    """The same for a gate and for its GX class, and for a name and a list of that one name."""
    own: Any = next(kind for kind in type(gate).__mro__ if "sentence" in vars(kind))
    found = {
        name: getattr(gate, name)
        for name in own.__fields__.keys() - _JUDGING
        if gate._is_given(name)
    }
    if "row_condition" in found:
        found["row_condition"] = read_condition(found["row_condition"])
    return {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in found.items()}
