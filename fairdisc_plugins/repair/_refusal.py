"""Say why a suite cannot be made to pass, and what can be reached."""

import math
from collections.abc import Sequence

import pandas as pd
from scipy.optimize import brentq

from fairdisc_plugins._utils.wording import argument, listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import Check, SuiteResult
from fairdisc_plugins.repair._parts import judges_model
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._search import Candidate
from fairdisc_plugins.repair._trials import Trial, effective_share
from fairdisc_plugins.verdicts import STATUS_WORDS


class UnreachableSuiteError(DataError):
    """No removal and weighting that is allowed makes the suite pass.

    Attributes
    ----------
    gates
        A frame with a row for each expectation that is in the way: its `threshold`, its value
        `before`, the value that is `reachable`, the `bound` on that value, and its `status` there.
    effective_share_needed
        If every gate can pass with weights that leave too few effective rows, the share that
        they leave. Otherwise None.
    """

    def __init__(
        self,
        message: str,
        gates: pd.DataFrame | None = None,
        effective_share_needed: float | None = None,
    ) -> None:
        super().__init__(message)
        self.gates, self.effective_share_needed = gates, effective_share_needed


_COLUMNS = ["gate", "threshold", "before", "reachable", "bound", "status"]


def beyond_repair(problem: Problem, checks: dict[int, Check]) -> UnreachableSuiteError:
    """For the checks, by place, that block and that neither weights nor removal may serve."""
    lines, rows = ["Weights and removal cannot mend what blocks this suite."], []
    for place, check in checks.items():
        item = problem.items[place]
        advice = check.advice or "It is not a gate on fairness, so mend the data itself."
        if judges_model(item, problem.outputs):
            advice = (
                "It judges a model's outputs, which weights do not change. Debias with a suite "
                "of the data gates alone, train again, and run this gate on the new outputs."
            )
        lines += [check.heading, *(f"      {text}" for text in (check.reason, advice) if text)]
        value = check.observed_value
        rows.append(
            [check.description, getattr(item, "limit", None), value, value, None, check.status]
        )
    return UnreachableSuiteError("\n".join(lines), _table(rows))


def out_of_reach(
    attempt: Candidate, least_share: float, before: SuiteResult
) -> UnreachableSuiteError:
    trial, problem = attempt.trial, attempt.trial.problem
    needed = attempt.share if trial.passes else None
    if attempt.share < least_share:
        trial = _eased(trial, least_share)
    share = effective_share(problem, trial.factors)
    means = [f"{share:.0%} of the effective rows"]
    means += [f"without {listing(trial.removed)}"] * bool(trial.removed)
    lines = [
        f"No removal and weighting was found that passes the suite and keeps {least_share:.0%} of "
        f"the effective rows. This is what was reached with {', and '.join(means)}:"
    ]
    rows, runs = [], [run for run in trial.runs if not run.passes]
    for run in runs:
        verdict, check = run.judgement.verdict, before.checks[run.own.place]
        gate, status = run.own.gate, "inconclusive" if run.objection else verdict.outcome
        bound = (
            verdict.findings[0]["low" if gate.is_floor else "high"] if verdict.findings else None
        )
        first = run.own.before.verdict.observed
        rows.append([check.description, gate.limit, first, verdict.observed, bound, status])
        reached = f"{first:.3f} before, {verdict.observed:.3f} after. " * (status != "unchecked")
        lines.append(f"{STATUS_WORDS[status].upper()}  {check.description}")
        lines.append(f"      {reached}{run.objection or verdict.reason}")
    if needed is not None:
        allowed = math.floor(needed * 100) / 100
        lines.append(
            f"Every gate passes with {allowed:.0%} of the effective rows. To accept that, pass "
            f"{argument('min_effective_share')} as {allowed:g}."
        )
    in_the_way = [
        reading.names.get("column") or reading.names.get("indicator")
        for run in runs
        for reading in run.readings.values()
        if reading.is_open
    ]
    if kept := [name for name in dict.fromkeys(in_the_way) if name in problem.named]:
        lines.append(
            f"A column that the suite names is never removed. To let {listing(kept)} go, take "
            f"{'it' if len(kept) == 1 else 'them'} out of the suite."
        )
    if any(before.checks[run.own.place].severity != "critical" for run in trial.runs):
        lines.append(
            f"To leave the gates that only warn as they are, set {argument('blocking_only')}."
        )
    return UnreachableSuiteError("\n".join(lines), _table(rows), needed)


def does_not_pass(checks: Sequence[Check], where: str) -> UnreachableSuiteError:
    lines = [f"The suite does not pass on {where}."]
    for check in checks:
        lines += [check.heading, f"      {check.reason}"]
    rows = [[x.description, None, None, x.observed_value, None, x.status] for x in checks]
    return UnreachableSuiteError("\n".join(lines), _table(rows))


def _eased(trial: Trial, share: float) -> Trial:
    """The same weights, drawn towards one until they leave this share of the effective rows."""
    factors, problem = trial.factors, trial.problem
    assert factors is not None
    power = brentq(lambda x: effective_share(problem, factors**x) - share + 1e-9, 0, 1, xtol=1e-4)
    return trial.with_changes(trial.removed, factors**power)


def _table(rows: list[list[object]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_COLUMNS).set_index("gate")
