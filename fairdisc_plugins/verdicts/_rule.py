"""The one rule by which every gate turns evidence into a verdict."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType
from typing import Any, Literal

import numpy as np

from fairdisc_plugins._utils.arguments import check_choice, check_number
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.verdicts import _sentences as say
from fairdisc_plugins.verdicts._assessment import Assessment
from fairdisc_plugins.verdicts._evidence import Evidence
from fairdisc_plugins.verdicts._rows_needed import round_up
from fairdisc_plugins.verdicts._verdict import Finding, Verdict

FailWhen = Literal["beyond_chance", "proven"]

_FINDINGS_KEPT, _MOST_NAMED = 10, 200


@dataclass(frozen=True)
class Rule:
    """A gate passes if the bounds put every finding within the threshold.

    It fails if a finding is past the threshold and beyond chance or, with `fail_when="proven"`,
    if its whole interval is past. Anything else is inconclusive. With `significance=None` the
    threshold decides alone.
    """

    threshold: float
    significance: float | None = 0.05
    fail_when: FailWhen = "beyond_chance"
    looks: float = 1.0
    """How many verdicts share the error rate of failing. A pass is a promise about one alone."""

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold)
        check_choice("fail_when", self.fail_when, FailWhen)
        if self.significance is None:
            if self.fail_when == "proven":
                raise DefinitionError("fail_when='proven' needs a significance.")
        elif check_number("significance", self.significance, 0, 1) == 0:
            raise DefinitionError("significance must be above 0, or no finding could ever fail.")

    def assess(self, evidence: Evidence) -> Assessment:
        """Each comparison's standing, for a measure that lists its own failures."""
        needs_proof = self.fail_when == "proven"
        return Assessment(
            evidence, self.threshold, self.significance, needs_proof, looks=self.looks
        )

    def judge(self, evidence: Evidence) -> Verdict:
        """Raises a `DataError` if the data cannot answer for a part that matters."""
        return self.conclude(self.examine(evidence))

    def examine(self, evidence: Evidence) -> Assessment:
        """As `judge`, but without the words."""
        faults = list(evidence.faults)
        thin = [groups for groups in evidence.groupings if groups.is_sizeable.sum() < 2]
        if thin or all(part.is_small.all() for part in evidence.comparisons):
            faults = [*faults, *map(say.too_few_groups, thin)] or list(evidence.unjudged)
            raise DataError(say.first_few(faults) or "There was nothing to compare.")
        found = self.assess(evidence)
        if np.isnan(found.values).any():
            raise DataError(say.first_few(faults) or "A comparison could not be computed.")
        hidden = found.rests_on_blanks(surely=True) & ~found.is_small
        if hidden.any() and not found.fails.any():
            clause = found.describe_blanks(int(hidden.argmax()))
            faults.append(say.sentence(f"{clause}, and filling them could change the verdict"))
        if faults:
            verdict = self.conclude(found)
            failure = f"The rest of the data fails the gate. {verdict.reason}"
            raise DataError(say.joined(say.first_few(faults), failure * bool(verdict.n_failed)))
        return found

    def conclude(self, found: Assessment) -> Verdict:
        """The verdict on what `examine` found."""
        evidence = found.evidence
        failed: Ints = np.flatnonzero(found.fails)
        strength = found.values[failed] if self.significance is None else found.best_case(failed)
        failed = _worst_first(found, failed, found.excess(strength))
        undecided, passed = (
            _worst_first(found, chosen, found.excess(found.values[chosen]))
            for chosen in (
                np.flatnonzero(found.is_undecided),
                np.flatnonzero(~(found.fails | found.is_undecided | found.is_small)),
            )
        )
        kept = np.concatenate([failed, undecided, passed])[:_FINDINGS_KEPT]
        findings = found.findings(kept)
        first, lead = findings[0], found.describe(kept[0])
        clause = say.measured(lead.measure, first)
        verdict = Verdict(
            "pass", first["value"], "", findings, len(failed), len(undecided), lead.example
        )
        unjudged = [
            *evidence.unjudged,
            *(say.mostly_small(g) for g in evidence.groupings if g.is_mostly_small),
        ]
        if len(failed):
            words = [self._failure(clause, first, evidence), lead.example]
            words.append(_others(found, failed, "These fail too", "fail"))
            return replace(verdict, outcome="fail", reason=say.joined(*words))
        if len(undecided):
            if found.rests_on_blanks()[kept[0]]:
                rows, advice = None, say.sentence(found.describe_blanks(kept[0]))
            else:
                rows, advice = _rows_needed(found, undecided[:_MOST_NAMED])
            words = [self._indecision(clause, first, found), lead.example]
            words += [_others(found, undecided, "These are undecided too", "are undecided"), advice]
            verdict = replace(verdict, outcome="inconclusive", rows_needed=rows)
            words.append(say.first_few(unjudged))
        else:
            within = "at or above" if evidence.is_floor else "within"
            words = [
                say.first_few(unjudged),
                f"{'For the rest, at' if unjudged else 'At'} worst, {clause}, {within} "
                f"{self._limit}.",
            ]
            verdict = replace(verdict, outcome="inconclusive" if unjudged else "pass")
        return replace(verdict, reason=say.joined(*words, say.small_groups(evidence.groupings)))

    @property
    def _limit(self) -> str:
        return f"the threshold of {self.threshold:g}"

    def _failure(self, clause: str, first: Finding, evidence: Evidence) -> str:
        past = f"{'below' if evidence.is_floor else 'above'} {self._limit}"
        if self.fail_when == "proven":
            return say.sentence(f"{clause}, and the whole interval is {past}")
        chance = f" and beyond chance ({say.p_value(first['p_value'])})"
        return say.sentence(f"{clause}, {past}{chance * (self.significance is not None)}")

    def _indecision(self, clause: str, first: Finding, found: Assessment) -> str:
        is_by_chance = found.is_past(first["value"]) and first["p_value"] > (self.significance or 1)
        if is_by_chance:
            side, chance = "below" if found.evidence.is_floor else "above", first["p_value"]
            return say.sentence(
                f"{clause}, {side} {self._limit}, but chance could explain it "
                f"({say.p_value(chance)})"
            )
        return say.sentence(f"{clause}, so it may lie on either side of {self._limit}")


class Judged(ABC):
    """A result that a gate rests on."""

    @abstractmethod
    def evidence(self, metric: Any = None) -> Evidence:
        """The comparisons, with their tests and bounds."""

    @property
    def default_rule(self) -> Rule | None:
        return None

    def judge(
        self,
        threshold: float | None = None,
        significance: float | EllipsisType | None = ...,
        *,
        metric: Any = None,
        fail_when: FailWhen | None = None,
    ) -> Verdict:
        """The gate's verdict, or a `DataError` if the data cannot answer.

        The arguments are the gate's. `metric` is for the results that hold several.
        """
        return self._verdict(self._rule_for(threshold, significance, fail_when), metric)

    def _verdict(self, rule: Rule, metric: Any) -> Verdict:
        return rule.judge(self.evidence(metric))

    def _rule_for(
        self,
        threshold: float | None,
        significance: float | EllipsisType | None,
        fail_when: FailWhen | None,
    ) -> Rule:
        """What the caller leaves out stays as the result's own rule has it."""
        if (rule := self.default_rule) is None:
            if threshold is None:
                raise DefinitionError("Give a threshold.")
            rule = Rule(threshold)
        return Rule(
            rule.threshold if threshold is None else threshold,
            rule.significance if significance is ... else significance,
            fail_when or rule.fail_when,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached views, some of which hold functions."""
        kind = type(self)
        return {
            k: v
            for k, v in vars(self).items()
            if not isinstance(getattr(kind, k, None), cached_property)
        }


def refuse_metric(metric: object) -> None:
    """For the `evidence` of a result that has only one measure."""
    if metric is not None:
        raise DefinitionError(
            f"This result has only one measure, so it takes no metric={metric!r}."
        )


def _rows_needed(found: Assessment, chosen: Ints) -> tuple[int | None, str]:
    undecided = found.undecided(chosen)
    n_rows = max(groups.counts.rows.sum() for groups in found.evidence.groupings)
    growth, if_alike = undecided.growth_to_decide(), undecided.growth_to_clear()
    rows = None if growth is None else round_up(growth * n_rows)
    # Groups that are known to differ cannot turn out to be alike.
    may_be_alike = (found.p_values(chosen) > (found.significance or 0)).all()
    fewer = round_up(if_alike * n_rows) if may_be_alike and if_alike < (growth or 1e4) / 2 else None
    return rows, say.rows_needed(rows, fewer, bool(undecided.refit_error.any()))


def _worst_first(found: Assessment, chosen: Ints, excess: Any) -> Ints:
    """Values that differ only by rounding keep their order, so that all engines agree."""
    return chosen[np.lexsort([-found.excess(found.values[chosen]).round(9), -excess.round(9)])]


def _others(found: Assessment, chosen: Ints, heading: str, verb: str) -> str:
    """Name the other columns or groups that have the first finding's verdict."""
    if len(chosen) == 1:
        return ""
    first, *others = (found.describe(number).names for number in chosen[:_MOST_NAMED])
    subject, groups = found.evidence.subject, ["group", "group_a", "group_b"]
    kinds = [[subject]] if subject else []
    # The groups' sizes are what leaves a comparison undecided, so those are named too.
    if not subject or (subject not in groups and not found.fails.any()):
        kinds.append(groups)
    lists = []
    for keys in kinds:
        told = [first.get(key) for key in keys]
        names = [x for entry in others for key in keys if (x := entry.get(key)) is not None]
        new = list(dict.fromkeys(name for name in names if name not in told))
        lists.append(listing(new if len(chosen) <= _MOST_NAMED else new[:5]))
    if any(lists) and len(chosen) <= _MOST_NAMED:
        return f"{heading}: {'; '.join(filter(None, lists))}."
    among = f", among them those of {'; '.join(filter(None, lists))}" * any(lists)
    return f"In all, {len(chosen):,} comparisons {verb}{among}."
