"""Judge a batch together with those before it, and decide whether it counts for later ones."""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.history._plan import Plan
from fairdisc_plugins.history._pool import Pool, PooledTable
from fairdisc_plugins.history._tally import ROWS, Tally, without_rare_sums
from fairdisc_plugins.roles import MIN_GROUP_ROWS, GroupChoice
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Categories, Groups, Table
from fairdisc_plugins.verdicts import CHECKS_A_YEAR, WINDOWS, Evidence, Rule, Verdict, judge_windows

_NEVER_BY_CHANCE = 1e-6
_MOST_WITHHELD = 0.05
_MOST_SHARES = 8
OTHER_GROUPS = "(others)"


class Counted(NamedTuple):
    key: str
    tally: Tally
    table: Table | None = None
    """The batch's own rows, unless only its tally is at hand."""


class Past(NamedTuple):
    batches: Sequence[tuple[str, Tally]]
    """Those that count and that a window can reach, newest first."""
    checks_a_year: float = CHECKS_A_YEAR
    failing: Collection[str] = ()
    """If the newest of them failed, the batches that it failed on."""


class Assessed(NamedTuple):
    """A measure's result and evidence, as far as it got, and what stopped it."""

    result: Any = None
    evidence: Evidence | None = None
    error: DataError | None = None


@dataclass(frozen=True)
class Run:
    verdict: Verdict
    result: Any
    """The measure's result on the batches that the verdict rests on, if it has one."""
    keys: list[str]
    """Those batches, oldest first."""
    alone: Verdict | None
    tally: Tally | None
    """What to keep of the batch: nothing, if its data is at fault."""
    notes: Sequence[str] = ()


class Pooling:
    def __init__(
        self, plan: Plan, salt: str, rule: Rule, measure: Callable[[Table], Any], metric: Any
    ) -> None:
        self._plan, self._rule, self._measure, self._metric = plan, rule, measure, metric
        self._pool = Pool(plan, salt)

    def alone(self, batch: Counted) -> tuple[Assessed, Verdict]:
        own = self._assess(batch.table or self._pool.table([batch.tally]))
        try:
            if own.evidence is not None:
                return own, self._rule.judge(own.evidence)
        except DataError as error:
            own = own._replace(error=error)
        return own, Verdict("unchecked", math.nan, str(own.error))

    def judge(self, batch: Counted, past: Past) -> Run:
        kept = without_rare_sums(batch.tally)
        keys, tallies, notes = _joinable(batch, past.batches)
        own, alone = self.alone(batch)
        if (fault := self._fault(batch, own, tallies[1:])) is not None:
            return Run(Verdict("unchecked", math.nan, fault), None, [batch.key], None, None)

        @cache
        def window(start: int, stop: int) -> tuple[PooledTable, Assessed]:
            table = self._pool.table(tallies[start:stop])
            return table, own if stop == 1 else self._assess(table)

        def evidence_of(start: int, stop: int) -> Evidence | None:
            if stop == 1:
                return None if own.error else own.evidence
            table, found = window(start, stop)
            if self._is_small(table, found, is_last=stop == len(tallies)):
                return None
            if found.error:
                raise found.error
            return found.evidence

        failing = 1 + sum(key in past.failing for key in keys[1:]) if past.failing else 0
        pooled = judge_windows(self._rule, len(tallies), evidence_of, past.checks_a_year, failing)
        size = pooled.n_batches if pooled else len(tallies)
        table, found = window(0, size)
        if pooled:
            verdict = pooled.verdict
        elif size < WINDOWS[-1]:
            reason = "There are too few rows to judge yet. They count towards later verdicts."
            verdict = Verdict("inconclusive", math.nan, reason)
        else:
            verdict = Verdict("unchecked", math.nan, "There are still too few rows to judge.")
        withheld = sum(tally.withheld for tally in tallies[:size])
        if withheld:
            notes.append(
                f"This leaves out {counted(withheld, 'row')} from earlier, as a history keeps "
                f"no sum of under {MIN_NAMED_ROWS} amounts."
            )
        if table.is_rescaled:
            notes.append("The weights differ in scale, so each batch's were given a mean of 1.")
        if verdict.outcome == "pass" and size > 1:
            doubts = self._unjudged(batch, own)
            if withheld > _MOST_WITHHELD * table.groups([]).counts.rows[0]:
                doubts.append("Too many rows were left out of the earlier batches for a pass.")
            if doubts:
                reason = " ".join([verdict.reason, *doubts[:3]])
                verdict = replace(verdict, outcome="inconclusive", reason=reason)
        keys = keys[:size][::-1]
        verdict = replace(verdict, reason=f"{verdict.reason} {_rests_on(keys)}")
        result = found.result if pooled else None
        return Run(verdict, result, keys, None if own.error else alone, kept, notes)

    def shares(self, tally: Tally) -> tuple[float, dict[str, float]]:
        return group_sizes(self._groups(self._pool.table([tally])))

    def _assess(self, table: Table) -> Assessed:
        result = None
        try:
            result = self._measure(table)
            return Assessed(result, result.evidence(self._metric))
        except DataError as error:
            return Assessed(result, None, error)

    def _fault(self, batch: Counted, own: Assessed, earlier: Sequence[Tally]) -> str | None:
        """Why the batch cannot be checked, unless it can or is merely small."""
        is_slice_of_scores = batch.table is None and bool(self._plan.cutoffs)
        if own.error is None and not is_slice_of_scores:
            return None
        table = self._pool.table([batch.tally])
        if own.error is None:
            # A slice has no scores of its own in which to see that their scale has changed.
            lost = self._lost(batch.tally, earlier, list(self._plan.cutoffs))
            message = f"All of {listing(lost)} lies on one side of the cutoff, unlike earlier."
            return f"{message} Check its scale." if lost else None
        try:
            self._plan.read_outcomes(table)
        except DataError as error:
            return str(error)
        if not self._is_small(table, own, is_last=not earlier):
            return str(own.error)
        watched = [*self._plan.outcomes]
        n_rows = batch.tally.parts[ROWS].values[:, 0].sum()
        if n_rows >= 2 * MIN_GROUP_ROWS and self._plan.shares_of is None:
            watched += self._plan.groups
        if lost := self._lost(batch.tally, earlier, watched):
            return f"{own.error} A value of {listing(lost)} that earlier batches had is gone."
        return None

    def _is_small(self, table: PooledTable, found: Assessed, *, is_last: bool) -> bool:
        """Whether more rows like these could be judged. With no longer window to come, a group or
        an outcome that is wholly absent from many rows is not put down to chance."""
        plan, evidence = self._plan, found.evidence
        if plan.shares_of is not None:
            return found.result is not None and evidence is None
        if evidence is not None:
            if any(groups.is_sizeable.sum() < 2 for groups in evidence.groupings):
                # Among a few rows, the strata may tell every outcome by chance.
                is_tiny = table.groups([]).counts.rows[0] < 2 * MIN_GROUP_ROWS
                return not evidence.faults or bool(plan.strata and is_tiny)
            has_no_rates = all(part.is_small.all() for part in evidence.comparisons)
            return has_no_rates and not (evidence.faults or is_last)
        groups = self._groups(table)
        rows = groups.counts.rows[~groups.is_missing]
        if groups.counts.rows.sum() < 2 * MIN_GROUP_ROWS:
            return bool(rows.any())
        if (rows >= MIN_GROUP_ROWS).sum() < 2:
            return len(rows) > 1 or not is_last
        if plan.reference is not None:
            try:
                GroupChoice(plan.reference).find_reference(groups)
            except DataError:
                is_present = GroupChoice(exclude_groups=[plan.reference]).is_left_out(groups).any()
                return bool(is_present) or not is_last
        with suppress(DataError):
            return not is_last and any(x.is_constant for x in plan.read_outcomes(table).values())
        return False

    def _groups(self, table: PooledTable) -> Groups:
        profiles = table.profiles(self._plan.groups)
        return table.groups([table.bins.get(p.column) or Categories.of(p) for p in profiles])

    def _lost(self, tally: Tally, earlier: Sequence[Tally], columns: Sequence[str]) -> list[str]:
        """The columns that lack a value which chance would all but surely have put in."""
        if not (earlier := [x for x in earlier if x.parts[ROWS].cells]):
            return []
        now, then = self._pool.table([tally]), self._pool.table(earlier[: WINDOWS[3]])
        lost = []
        for name in columns:
            coding = then.bins.get(name) or Categories.of(*then.profiles([name]))
            old, new = (x.crosstabs(x.groups([]), [coding])[0].rows[0] for x in (then, now))
            # The earlier shares are themselves uncertain, so their low ends are taken.
            shares = np.maximum(old - 2 * np.sqrt(old), 0) / old.sum()
            is_gone = (new == 0) & ((1 - shares) ** new.sum() < _NEVER_BY_CHANCE)
            if is_gone[: coding.missing_code].any():
                lost.append(name)
        return lost

    def _unjudged(self, batch: Counted, own: Assessed) -> list[str]:
        """What the batch itself leaves unjudged for some reason besides its size."""
        if own.evidence is None or not own.evidence.unjudged:
            return []
        if self._plan.model is None:
            larger = self._assess(self._pool.table([batch.tally], times=MIN_NAMED_ROWS)).evidence
            if larger is not None and not larger.unjudged:
                return []
        return [f"In this batch: {sentence}" for sentence in own.evidence.unjudged]


def group_sizes(groups: Groups) -> tuple[float, dict[str, float]]:
    """A batch's rows, and the shares of its largest groups."""
    rows, shares = groups.counts.rows, groups.counts.shares
    named = [g for g in np.argsort(-shares, kind="stable") if rows[g] >= MIN_NAMED_ROWS]
    found = {str(groups.labels[g]): float(shares[g]) for g in named[:_MOST_SHARES]}
    if len(found) < len(groups):
        found[OTHER_GROUPS] = 1 - sum(found.values())
    return float(rows.sum()), found


def _joinable(
    batch: Counted, before: Sequence[tuple[str, Tally]]
) -> tuple[list[str], list[Tally], list[str]]:
    keys, tallies = [batch.key], [batch.tally]
    seen = {batch.tally.fingerprint}
    copies, recut = [], []
    for key, tally in before:
        if tally.bins != batch.tally.bins:
            recut.append(key)
        elif tally.fingerprint and tally.fingerprint in seen:
            copies.append(key)
        else:
            seen.add(tally.fingerprint)
            keys.append(key)
            tallies.append(tally)
    reasons = {"the same rows came again under a later key": copies, "other bins were used": recut}
    notes = [
        f"Some batches are left out, as {why}: {listing(x, 3)}." for why, x in reasons.items() if x
    ]
    return keys, tallies, notes


def _rests_on(keys: Sequence[str]) -> str:
    if len(keys) == 1:
        return f"This rests on the batch {quoted(keys[0])} alone."
    return f"This rests on {len(keys):,} batches, from {quoted(keys[0])} to {quoted(keys[-1])}."
