"""Run the data gates on a candidate repair, and read how far each comparison is from passing."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairdisc_plugins import gates
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.gates import Batch, Judgement
from fairdisc_plugins.repair._margins import Splitter
from fairdisc_plugins.repair._matching import weighted_arguments
from fairdisc_plugins.repair._parts import SCANS
from fairdisc_plugins.repair._problem import DataGate, Problem, evidence_of
from fairdisc_plugins.tables import Label
from fairdisc_plugins.verdicts import Assessment, Rule

_MOST_READ = 1000
_NAMING = ("indicator", "column", "sensitive", "group", "subgroup")


class Reading(NamedTuple):
    """One comparison. Its numbers are lengths from equality, which weights shrink in proportion."""

    names: Mapping[str, Any]
    value: float
    bound: float
    limit: float
    is_open: bool
    """Whether it keeps the repair from counting."""

    def shrinkage(self, spare: float) -> float:
        """What to multiply the gap by, for its bound to lie this share of the limit inside it."""
        room = self.limit * (1 - spare) - (self.bound - self.value)
        wanted = max(room, 0.0) / max(self.value, 1e-9)
        return min(wanted, 1 - spare) if self.is_open else wanted


@dataclass(frozen=True, eq=False)
class Run:
    """One data gate on one candidate."""

    own: DataGate
    judgement: Judgement
    splitter: Splitter
    first: Run | None = None
    """The same gate on the data as it was given."""
    by_counts: Judgement | None = None
    """The same run with weights that count rows, if the gate's own did."""

    @cached_property
    def passes(self) -> bool:
        return self.judgement.verdict.outcome == "pass" and not self.objection

    @cached_property
    def objection(self) -> str:
        """Why a pass would not count: because the weights have put something out of sight."""
        if self.first is None or self.judgement.verdict.outcome != "pass":
            return ""
        outputs = [name for name in self.first.open_columns if name in self.splitter.outputs]
        if outputs := [name for name in outputs if name in self.splitter.measured.columns]:
            return f"It passes only by weighting {listing(outputs)}, which a model gave."
        if lost := [label for label in self.first.judged if label not in self.judged]:
            names = listing(label for _, label in lost)
            counts = " Give the data a row for each person." * (self.by_counts is not None)
            return f"With the weights, it would no longer judge {names}.{counts}"
        if self.by_counts is not None and self.by_counts.verdict.outcome != "pass":
            return f"With weights that count rows, it does not. {self.by_counts.verdict.reason}"
        if any(reading.is_open for reading in self.readings.values()):
            return "A group that failed is still past the threshold, and is too small to show it."
        return ""

    @cached_property
    def judged(self) -> list[tuple[int, Label]]:
        """The groups that can stop a pass. A search's ranges are not groups."""
        if isinstance(self.judgement.gate, gates.ExpectNoDisadvantagedSubgroups):
            return []
        return [
            (k, label)
            for k, groups in enumerate(evidence_of(self.judgement).groupings)
            for label, is_small in zip(groups.labels, groups.is_small, strict=True)
            if not is_small
        ]

    @property
    def open_columns(self) -> list[str]:
        """The indicators or scanned columns that keep it from passing, worst first."""
        names = (reading.names for reading in self.readings.values() if reading.is_open)
        return list(filter(None, dict.fromkeys(x.get("column", x.get("indicator")) for x in names)))

    @property
    def is_blind(self) -> bool:
        """Whether there is a part that it cannot judge, which no weights can change."""
        is_checked = self.judgement.verdict.outcome != "unchecked"
        return not is_checked or bool(self._assessed[0].evidence.unjudged)

    @property
    def worst_bound(self) -> float:
        """The strictest threshold that the bounds would let it pass at."""
        if self.judgement.verdict.outcome == "unchecked":
            return np.nan
        found, bounds = self._assessed
        counted = bounds[~found.is_small | found.fails]
        return float(counted.min() if found.evidence.is_floor else counted.max())

    @cached_property
    def _assessed(self) -> tuple[Assessment, Floats]:
        """Each comparison, and its bound. A small group is held to its value alone."""
        gate: Any = self.judgement.gate
        rule = Rule(gate.threshold, gate.significance, gate.fail_when)
        found = rule.assess(evidence_of(self.judgement))
        bounds, large = found.values.copy(), np.flatnonzero(~found.is_small)
        if gate.significance is not None:
            bounds[large] = found.worst_case(large)
        return found, bounds

    @cached_property
    def readings(self) -> dict[Hashable, Reading]:
        """The comparisons that are nearest to the threshold or furthest past it, worst first."""
        gate: Any = self.judgement.gate
        if self.judgement.verdict.outcome == "unchecked":
            return {}
        found, bounds = self._assessed
        evidence, large = found.evidence, np.flatnonzero(~found.is_small)
        is_open = found.is_past(bounds) | found.is_undecided
        # A small group stops a pass only by failing, which wider bounds alone could prevent.
        were_open = {k for k, x in self.first.readings.items() if x.is_open} if self.first else {}
        is_search = isinstance(gate, gates.ExpectNoDisadvantagedSubgroups)
        small = np.flatnonzero(found.is_small & is_open & (True if were_open else found.fails))
        small = small[:0] if is_search and gate.significance is None else small
        worst = large[np.argsort(-found.excess(bounds[large]), kind="stable")[:_MOST_READ]]

        is_square = isinstance(gate, gates.ExpectMaxGroupDiscrepancyToBeBelow)
        is_square |= getattr(gate, "metric", None) in ("KL", "JS")

        def length(value: float) -> float:
            past = (value - evidence.equal) * (-1 if evidence.is_floor else 1)
            return float(np.sqrt(max(past, 0)) if is_square else past)

        readings: dict[Hashable, Reading] = {}
        for k in [*worst, *small]:
            names = found.describe(k).names
            pair = frozenset(names[side] for side in ("group_a", "group_b") if side in names)
            key = (self.own.place, pair, *map(names.get, _NAMING))
            if not found.is_small[k] or found.fails[k] or key in were_open:
                value, bound, limit = map(length, (found.values[k], bounds[k], gate.threshold))
                readings.setdefault(key, Reading(names, value, bound, limit, bool(is_open[k])))
        return readings


@dataclass(frozen=True, eq=False)
class Trial:
    problem: Problem
    removed: tuple[str, ...]
    factors: Floats | None
    runs: list[Run]
    """One for each data gate that must pass."""

    @classmethod
    def first(cls, problem: Problem) -> Trial:
        batch = Batch(problem.frame)
        runs = [
            Run(own, own.before, Splitter(own, own.before, own.gate.open(batch), problem.outputs))
            for own in problem.gates
            if own.is_required
        ]
        return cls(problem, (), None, runs)

    @property
    def passes(self) -> bool:
        return all(run.passes for run in self.runs)

    def with_changes(self, removed: tuple[str, ...], factors: Floats | None) -> Trial:
        """Only a scan sees a column that it does not name, so only new weights run the others."""
        problem, runs = self.problem, []
        batch = Batch(problem.repaired(removed, problem.weights(factors)))
        for run in self.runs:
            own, is_scan = run.own, isinstance(run.own.gate, SCANS)
            if factors is self.factors and not (is_scan and removed != self.removed):
                runs.append(run)
                continue
            gate, by_counts = own.gate, None
            if factors is not None:
                gate = gate.copy(update=weighted_arguments(problem, own))
                if own.gate.weight_type == "frequency":
                    by_counts = gate.copy(update={"weight_type": "frequency"}).run(batch)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                judgement = gate.run(batch)  # Most trials are thrown away, and so are their fits.
            splitter = Splitter(own, judgement, gate.open(batch), problem.outputs, factors)
            runs.append(Run(own, judgement, splitter, run.first or run, by_counts))
        return Trial(problem, removed, factors, runs)


def effective_share(problem: Problem, factors: Floats | None) -> float:
    """What the factors leave of the effective rows, in the gate where they leave least."""
    return 1.0 if factors is None else min(own.effective_share(factors) for own in problem.gates)
