"""Judge the latest batches together, in windows of several lengths.

A short window sees a gross fault at once, and a long one sees a slight gap in the end. Any window
can fail on any day, so all the windows of a year share that error rate. A pass is sought in one
window, the longest that holds no failure, and so needs only the promise of one look.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.verdicts import _sentences as say
from fairdisc_plugins.verdicts._assessment import Assessment
from fairdisc_plugins.verdicts._evidence import Evidence
from fairdisc_plugins.verdicts._rule import Rule
from fairdisc_plugins.verdicts._verdict import Verdict

WINDOWS = (1, 3, 9, 27, 81, 243)
CHECKS_A_YEAR = 365

_SECOND_CHANCE = 1 / 100
"""The part of the significance at which a short window may overrule a longer one."""
_GONE_AFTER = 27
"""A failing group that so many batches have not compared no longer blocks."""
_MOST_MATCHED = 2000

type EvidenceOf = Callable[[int, int], Evidence | None]
"""The evidence of a slice of the batches, newest first; None if they are too small to judge."""


class Pooled(NamedTuple):
    verdict: Verdict
    n_batches: int
    """How many of the latest batches it rests on."""


class _Window(NamedTuple):
    size: int
    found: Assessment


def judge_windows(
    rule: Rule,
    n_batches: int,
    evidence_of: EvidenceOf,
    checks_a_year: float = CHECKS_A_YEAR,
    failing: int = 0,
) -> Pooled | None:
    """None if even all the batches are too small to judge.

    If the last check failed, `failing` is how many batches there are from the first of those on.
    """
    assert rule.significance is not None
    yearly = replace(rule, looks=checks_a_year * len(WINDOWS))
    strict = replace(yearly, significance=rule.significance * _SECOND_CHANCE)
    seen: list[_Window] = []
    n_clean, fault, remark = 0, None, ""
    for size in sorted({min(size, n_batches) for size in WINDOWS}):
        evidence = None
        try:
            if (evidence := evidence_of(0, size)) is None:
                continue
            found = yearly.examine(evidence)
        except DataError as error:
            if seen and evidence is None:
                remark = f"The last {size:,} batches cannot be joined. {error}"
            else:
                fault = Pooled(Verdict("unchecked", np.nan, str(error)), size)
            break
        if found.fails.any():
            if not any(_is_mended(found, size, later, strict, evidence_of) for later in seen):
                return Pooled(_judged(yearly, found), size)
            remark = "Earlier batches failed, but the latest ones are clearly better."
        elif n_clean == len(seen):
            n_clean += 1
        seen.append(_Window(size, found))
    if failing and (held := _still_failing(rule, failing, seen, strict, evidence_of)):
        return held
    if not (clean := seen[:n_clean]):
        return fault

    chosen = clean[-1]
    if fault or chosen.found.is_undecided.any():
        passing = [x for x in clean if _passes_for(x, chosen, strict)]
        if fault and not passing:
            return fault
        chosen = [chosen, *passing][-1]
    plain = replace(rule, fail_when="beyond_chance")
    for window in clean:
        # What one check would have failed is never called a pass, however fair the past was.
        is_blank = window.size == 1 and window.found.rests_on_blanks().any()
        is_suspect = window.size <= chosen.size and plain.assess(window.found.evidence).fails.any()
        if is_blank or (is_suspect and (window is not chosen or window.found.is_small.any())):
            verdict = _judged(yearly, window.found)
            doubt = "Some groups may differ, but chance alone gives such gaps in a year of checks."
            is_told = verdict.outcome == "inconclusive"
            reason = verdict.reason if is_told else say.joined(doubt, verdict.reason)
            return Pooled(replace(verdict, outcome="inconclusive", reason=reason), window.size)
    verdict = _judged(yearly, chosen.found)
    return Pooled(replace(verdict, reason=say.joined(verdict.reason, remark)), chosen.size)


def _judged(yearly: Rule, found: Assessment) -> Verdict:
    verdict = yearly.conclude(found)
    allowance = "The test is set to keep false alarms rare over a year of checks."
    allowance *= verdict.outcome != "pass"
    return replace(verdict, reason=say.joined(verdict.reason, allowance))


def _still_failing(
    rule: Rule, size: int, seen: list[_Window], strict: Rule, evidence_of: EvidenceOf
) -> Pooled | None:
    """Once the alarm is raised, one look's evidence keeps it up, or it would flicker. This can
    lengthen a false alarm, but never raise one."""
    try:
        if (evidence := evidence_of(0, size)) is None:
            return None
        found = rule.examine(evidence)
    except DataError:
        return None
    if not found.fails.any() or any(
        _is_mended(found, size, later, strict, evidence_of, must_be_within=False)
        for later in seen
        if later.size < size
    ):
        return None
    return Pooled(rule.conclude(found), size)


def _passes_for(window: _Window, longest: _Window, strict: Rule) -> bool:
    """A group that is too small to stop a short window's pass must not slip through by it."""
    covers = (~window.found.is_small).sum() >= (~longest.found.is_small).sum()
    return bool(
        covers
        and not window.found.is_undecided.any()
        and not strict.assess(window.found.evidence).is_undecided.any()
    )


def _is_mended(
    found: Assessment,
    size: int,
    later: _Window,
    strict: Rule,
    evidence_of: EvidenceOf,
    must_be_within: bool = True,
) -> bool:
    """Whether, in the later batches, each failure is back within the threshold and is clearly
    better than it was before them."""
    if later.found.fails.any() or max(len(found.values), len(later.found.values)) > _MOST_MATCHED:
        return _passes_for(later, _Window(size, found), strict) and not later.found.fails.any()
    failed, now = (
        {_subject(found, int(k)) for k in np.flatnonzero(found.fails)},
        _places(later.found),
    )
    if failed - now.keys() and later.size < _GONE_AFTER:
        return False
    kept = [subject for subject in failed if subject in now]
    places = np.array([now[subject] for subject in kept], np.intp)
    if must_be_within and later.found.is_past(later.found.values[places]).any():
        return False
    try:
        earlier = evidence_of(later.size, size)
    except DataError:
        earlier = None
    before = strict.assess(earlier or found.evidence)
    then = _places(before)
    old = np.array([before.values[then[x]] if x in then else strict.threshold for x in kept])
    worst = strict.assess(later.found.evidence).worst_case(places)
    return bool((found.excess(worst) < np.maximum(found.excess(old), 0)).all())


def _places(found: Assessment) -> dict[Hashable, int]:
    """Where a subject has several comparisons, the worst stands for them."""
    return {_subject(found, k): int(k) for k in np.argsort(found.excess(found.values))}


def _subject(found: Assessment, number: int) -> Hashable:
    """Which group of a pair comes first differs between windows."""
    return frozenset(map(str, found.describe(number).names.values()))
