"""The verdict on columns that look sensitive but that nobody has declared."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.ranking._screen import MIN_RATIO, Screen
from fairdisc_plugins.roles import MIN_GROUP_ROWS
from fairdisc_plugins.tables import WeightType, as_table
from fairdisc_plugins.verdicts import (
    Assessment,
    Evidence,
    FailWhen,
    Finding,
    Judged,
    Rule,
    Verdict,
    refuse_metric,
    round_up,
)

_SURELY_UNEVEN, _FINDINGS_KEPT = 0.001, 10


@dataclass(frozen=True, eq=False, repr=False)
class UndeclaredResult(Judged):
    declared: list[str]
    top_n: int
    rule: Rule
    _screen: Screen

    @property
    def default_rule(self) -> Rule:
        return self.rule

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """As `rank_sensitive_attributes` gives it."""
        return self._screen.ranking(self._screen.assess(self.rule)).drop(columns="number")

    @property
    def notes(self) -> list[str]:
        n_blank = self._screen.outcomes.rows[2]
        note = f"The ranking leaves out {counted(n_blank, 'row')} with no outcome."
        return [*self._screen.limits.notes, *[note] * bool(n_blank)]

    def evidence(self, metric: Any = None) -> Evidence:
        refuse_metric(metric)
        return self._screen.evidence

    def judge(
        self,
        threshold: float | None = None,
        significance: float | EllipsisType | None = ...,
        *,
        metric: Any = None,
        fail_when: FailWhen | None = None,
    ) -> Verdict:
        """Fail if one of the `top_n` candidates is not declared, and observe how many are not.

        `threshold` is the ratio that makes a candidate. While candidates are fewer than `top_n`,
        any column could join them, so a pass needs bounds that rule out every undeclared one.
        """
        refuse_metric(metric)
        if threshold is not None:
            threshold = check_number("threshold", threshold, low=1)
        screen, rule = self._screen, self._rule_for(threshold, significance, fail_when)
        if screen.outcomes.rows[:2].min() < MIN_GROUP_ROWS:
            raise DataError(
                f"A verdict needs {MIN_GROUP_ROWS} rows of each outcome of {quoted(screen.target)}."
            )
        found = screen.assess(rule)
        ranking = screen.ranking(found)
        top = ranking[ranking["candidate"]].head(self.top_n)
        ranked = (
            f"among the {self.top_n} columns most likely to be sensitive for "
            f"{quoted(screen.target)}"
        )
        if len(failed := top.drop(index=self.declared, errors="ignore")):
            numbers = failed["number"].to_numpy()
            example = found.describe(numbers[0]).example
            reason = f"Undeclared columns are {ranked}: {listing(failed.index)}. {example}".strip()
            findings = found.findings(numbers[:_FINDINGS_KEPT])
            return Verdict("fail", len(failed), reason, findings, len(failed), 0, example)

        others = set(ranking.index[~ranking["candidate"]]) - set(self.declared)
        if nested := [column for column in screen.limits.nested if column in others]:
            raise DataError(" ".join(replace(screen.limits, nested=nested).faults))
        has_room, unjudged = len(top) < self.top_n, list(screen.limits.unjudged)
        if hidden := self._hidden_by_blanks(others, rule):
            unjudged.append(
                f"{quoted(screen.target)} is blank more often for some values of "
                f"{listing(hidden)}, and filling the blanks could change the verdict."
            )
            if has_room:
                raise DataError(unjudged[-1])
        scattered = {c.column for c in screen.columns if not c.is_seen} & others
        if has_room and (scattered := scattered - set(screen.limits.identifiers)):
            unjudged.append(
                f"Most rows lie in levels of {listing(sorted(scattered))} that have under "
                f"{MIN_GROUP_ROWS} rows, and are too small to judge."
            )
        if has_room and len(numbers := self._undecided(found, others)):
            return self._indecision(found, numbers, ranked, unjudged)
        if unjudged:
            rest = f"Of the rest, no undeclared column is {ranked}."
            return Verdict("inconclusive", 0, " ".join([*unjudged, rest]))
        return Verdict("pass", 0, f"No undeclared column is {ranked}.")

    def _undecided(self, found: Assessment, columns: set[str]) -> Ints:
        """For each column that may be a candidate, its likeliest level; the highest first."""
        places = [self._screen.places[column] for column in sorted(columns)]
        large = np.concatenate([np.empty(0, np.intp), *places])
        large, worst = large[~found.is_small[large]], np.ones(len(found.values))
        worst[large] = (
            found.values[large] if found.significance is None else found.worst_case(large)
        )
        values = np.where(found.is_past(worst), found.values, 0.0).round(9)
        numbers = np.array([k[values[k].argmax()] for k in places if values[k].any()], np.intp)
        return numbers[np.argsort(-values[numbers], kind="stable")]

    def _indecision(
        self, found: Assessment, numbers: Ints, ranked: str, unjudged: list[str]
    ) -> Verdict:
        findings: list[Finding] = [
            {**finding, "verdict": "inconclusive"}
            for finding in found.findings(numbers[:_FINDINGS_KEPT])
        ]
        names = listing(found.describe(number).names["column"] for number in numbers)
        example = found.describe(numbers[0]).example
        growth = found.undecided(numbers).growth_to_decide()
        rows = None if growth is None else round_up(growth * self._screen.outcomes.rows.sum())
        words = [f"There are too few rows to tell whether to count {names} {ranked}.", example]
        if rows is not None:
            words.append(f"A batch of about {counted(rows, 'row')} would decide it.")
        words += unjudged
        reason = " ".join(filter(None, words))
        return Verdict("inconclusive", 0, reason, findings, 0, len(numbers), example, rows)

    def _hidden_by_blanks(self, columns: set[str], rule: Rule) -> list[str]:
        """The columns on which blank outcomes surely fall unevenly, and could hide a candidate."""
        screen = self._screen
        if not screen.outcomes.rows[2]:
            return []
        by_blanks = replace(screen, columns=[column.by_blanks() for column in screen.columns])
        found = by_blanks.assess(Rule(1.0, _SURELY_UNEVEN))
        is_uneven = found.fails & ~found.is_small
        return [
            column.column
            for column, places in zip(screen.columns, screen.places.values(), strict=True)
            if column.column in columns
            and (column.ratios_if_filled()[is_uneven[places]] >= rule.threshold).any()
        ]


def find_undeclared(
    data: Any,
    *,
    target: str,
    declared: Columns,
    favorable_label: Any = None,
    top_n: int = 3,
    significance: float | None = 0.05,
    fail_when: FailWhen = "beyond_chance",
    weights: str | ArrayLike | None = None,
    weight_type: WeightType | None = None,
    clusters: str | None = None,
) -> UndeclaredResult:
    """Check that the `top_n` candidates of `rank_sensitive_attributes` are all `declared`.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> found = find_undeclared(
    ...     load_adult(), target="income", favorable_label=">50K", declared=["race", "sex"]
    ... )
    >>> found.judge().findings[0]["column"]
    'marital-status'
    """
    rule, top_n = Rule(MIN_RATIO, significance, fail_when), check_count("top_n", top_n)
    table = as_table(data, weights, weight_type, clusters=clusters)
    names = table.resolve(declared)
    return UndeclaredResult(names, top_n, rule, Screen.of(table, target, favorable_label))
