"""The subgroups that were searched, and the verdict on them."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import EllipsisType
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Flags
from fairdisc_plugins._utils.wording import argument, counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures._plottable import Plottable
from fairdisc_plugins.measures.subgroups._comparisons import (
    compare_with_rest,
    has_rates,
    uneven_blanks,
    without_rates,
)
from fairdisc_plugins.measures.subgroups._counting import OutcomeCells, Tallies
from fairdisc_plugins.measures.subgroups._explaining import explain
from fairdisc_plugins.measures.subgroups._space import Space
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.verdicts import (
    Assessment,
    Evidence,
    FailWhen,
    Judged,
    Rule,
    Verdict,
    refuse_metric,
)

_SHOWN = ["rows", "share", "rate", "rest_rate", "value", "low", "high", "p_value", "conditions"]


@dataclass(frozen=True)
class SubgroupVerdict(Verdict):
    """On a failure, the findings and `n_failed` are of the subgroups that explain it."""

    n_searched: int = 0
    n_covered: int = 0
    """The subgroups that a pass vouches for."""
    n_unnamed: int = 0
    """The other subgroups that fail."""

    @property
    def subgroups(self) -> pd.DataFrame:
        """The few that explain a failure, worst first. It is empty for any other verdict."""
        failed = [finding for finding in self.findings if finding["verdict"] == "fail"]
        table = pd.DataFrame(failed, columns=["subgroup", *_SHOWN]).set_index("subgroup")
        return table.rename(columns={"value": "ratio"})


@dataclass(frozen=True, eq=False, repr=False)
class SubgroupSearch(Judged, Plottable):
    space: Space
    target: str
    tallies: Tallies
    cells: OutcomeCells
    min_share: float
    notes: list[str]

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """The few that explain a failure of the four-fifths rule, worst first."""
        return self.judge().subgroups

    @cached_property
    def searched(self) -> pd.DataFrame:
        """Every subgroup that was compared, with no allowance for chance."""
        [found] = self.evidence().comparisons
        table = pd.DataFrame([found.describe(k).names for k in range(len(found.values))])
        return table.assign(ratio=found.values, is_covered=~found.is_small).set_index("subgroup")

    @property
    def default_rule(self) -> Rule:
        return Rule(0.8)

    def evidence(self, metric: None = None) -> Evidence:
        refuse_metric(metric)
        return self._evidence

    def judge(
        self,
        threshold: float | None = None,
        significance: float | EllipsisType | None = ...,
        *,
        metric: Any = None,
        fail_when: FailWhen | None = None,
    ) -> SubgroupVerdict:
        """As for any gate. With `significance=None` only the subgroups that a pass covers are
        judged, as chance alone puts some of the smaller ones past any threshold."""
        rule = self._rule_for(threshold, significance, fail_when)
        if rule.significance is None and not (is_covered := self._covers(self.tallies)).all():
            covered = replace(self, tallies=self.tallies[is_covered])
            return covered.judge(rule.threshold, None, metric=metric)
        evidence = self.evidence(metric)
        found = rule.assess(evidence)
        is_named = np.zeros(len(found.fails), bool)
        if found.fails.any():
            is_named[explain(self.space, self._rated, self.cells, found.fails, rule.threshold)] = 1
            evidence = replace(evidence, subject="subgroup")
            is_aside = ~is_named
        else:
            is_aside = found.is_small & ~self._hidden(rule, found)
        verdict = _TellingRule(**vars(rule), fails=is_named, is_aside=is_aside).judge(evidence)
        n_unnamed = int(found.fails.sum()) - verdict.n_failed
        reason = f"{verdict.reason} {self._reach(verdict, found, n_unnamed)}"
        return SubgroupVerdict(
            **vars(replace(verdict, reason=reason)),
            n_searched=len(found.values),
            n_covered=int(np.count_nonzero(~found.is_small)),
            n_unnamed=n_unnamed,
        )

    def __repr__(self) -> str:
        try:
            verdict = self.judge()
        except DataError as error:
            return "\n".join([f"Could not check. {error}", *self.notes])
        table = verdict.subgroups.drop(columns="conditions").round(3)
        lines = [table.to_string()] * bool(len(table))
        return "\n".join([*lines, f"{verdict.outcome.capitalize()}. {verdict.reason}", *self.notes])

    @cached_property
    def _rated(self) -> Tallies:
        return self.tallies[has_rates(self.tallies)]

    def _covers(self, tallies: Tallies) -> Flags:
        return np.asarray(tallies.shares.min(axis=1) >= self.min_share - 1e-12)

    @cached_property
    def _evidence(self) -> Evidence:
        unjudged, faults = without_rates(
            self.space, self.tallies, self._covers(self.tallies), self.target
        )
        groupings, thin = [], []
        for column in self.space.columns:
            is_large = column.groups.counts.rows >= MIN_GROUP_ROWS
            if (is_large & ~column.groups.is_missing).sum() > 1:
                groupings.append(ComparedGroups.of(column.groups))
            elif is_large.sum() < 2:
                thin.append(column.coding.column)
        if thin:
            unjudged.append(
                f"{listing(thin)} {'has' if len(thin) == 1 else 'have'} no two values of "
                f"{MIN_GROUP_ROWS} rows, so no gap between their values can be judged."
            )
        is_covered = self._covers(self._rated)
        if not is_covered.any():
            nothing = (
                f"No subgroup with known outcomes {self._size_in_words}. Check a larger batch, or "
                f"lower {argument('min_share')}."
            )
            raise DataError(" ".join([*faults, *unjudged, nothing]))
        groupings = groupings or [ComparedGroups.of(self.space.columns[0].groups)]
        comparisons = replace(
            compare_with_rest(self.space, self._rated, is_covered),
            blanks=uneven_blanks(self.space, self._rated, self.target, groupings[0]),
        )
        return Evidence([comparisons], groupings, 1.0, True, unjudged=unjudged, faults=faults)

    def _hidden(self, rule: Rule, found: Assessment) -> Flags:
        """The subgroups, of any size, whose failure turns on blanks that fall unevenly."""
        hidden = found.rests_on_blanks(surely=True)
        if hidden.any():
            as_refusals = np.array([[1.0, 0, 0], [0, 1, 0], [1, 0, 0]])
            filled = replace(self._rated, counts=self._rated.counts.map(lambda x: x @ as_refusals))
            either = (
                replace(
                    found.evidence, comparisons=[compare_with_rest(self.space, x, ~found.is_small)]
                )
                for x in (self._rated, filled)
            )
            hidden &= np.any([rule.assess(evidence).fails for evidence in either], axis=0)
        return hidden

    @property
    def _size_in_words(self) -> str:
        counts = self.space.columns[0].groups.counts
        whole = "the rows" if np.allclose(counts.rows, counts.weight) else "the weight"
        return (
            f"holds at least {100 * self.min_share:g}% of {whole} and {MIN_GROUP_ROWS} rows, and "
            "leaves as much to compare with"
        )

    def _reach(self, verdict: Verdict, found: Assessment, n_unnamed: int) -> str:
        """What was searched, and what the verdict vouches for."""
        names = [column.coding.column for column in self.space.columns]
        of = quoted(names[0]) if len(names) == 1 else f"{len(names)} columns"
        searched = f"{counted(len(found.values), 'subgroup')} of {of}"
        if verdict.outcome == "fail":
            others = f", and {n_unnamed:,} more of them {'fails' if n_unnamed == 1 else 'fail'}"
            return f"The search compared {searched}{others * bool(n_unnamed)}."
        words = [
            f"The search compared {searched}. A pass covers each that {self._size_in_words}: "
            f"{np.count_nonzero(~found.is_small):,} here."
        ]
        if found.is_small.any():
            words.append("None of the others fails, but they are too small to vouch for.")
        if verdict.n_inconclusive and not found.evidence.unjudged:
            # Testing from the largest down, until one is undecided, spends no more error rate.
            sizes = self._rated.shares.min(axis=1)
            cleared = math.floor(100 * sizes[found.is_undecided].max() + 1e-9) + 1
            if cleared <= min(25, 100 * sizes.max()):
                words.append(f"Those of at least {cleared}% are all within the threshold.")
        return " ".join(words)


@dataclass(frozen=True, eq=False)
class _Told(Assessment):
    """Error rates are still shared among all the subgroups, but only some are told of."""

    named: Flags
    is_aside: Flags

    @cached_property
    def fails(self) -> Flags:
        return self.named

    @cached_property
    def is_small(self) -> Flags:
        return self.is_aside


@dataclass(frozen=True, eq=False)
class _TellingRule(Rule):
    fails: Flags = field(kw_only=True)
    is_aside: Flags = field(kw_only=True)

    def assess(self, evidence: Evidence) -> Assessment:
        is_proven = self.fail_when == "proven"
        return _Told(
            evidence, self.threshold, self.significance, is_proven, self.fails, self.is_aside
        )
