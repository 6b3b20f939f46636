"""Say why a suite cannot be made to pass, and what can be reached."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from fairdisc_plugins._utils.wording import argument, listing
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import Check, SuiteResult
from fairdisc_plugins.repair._parts import judges_model
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._search import Candidate, Search
from fairdisc_plugins.repair._trials import Run
from fairdisc_plugins.tables import Label
from fairdisc_plugins.verdicts import STATUS_WORDS


class UnreachableSuiteError(DataError):
    """No removal and weighting that is allowed makes the suite pass.

    Attributes
    ----------
    gates
        A frame with a row for each expectation that is in the way: its `threshold`, its value
        `before`, the value that is `reachable`, the worst `bound` and the `status` there.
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


_INDENT = " " * 6
_SIDES = ("group", "group_a", "group_b", "subgroup")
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
        lines += [check.heading, *(f"{_INDENT}{text}" for text in (check.reason, advice) if text)]
        value = check.observed_value
        rows.append(
            [check.description, getattr(item, "limit", None), value, value, None, check.status]
        )
    return UnreachableSuiteError("\n".join(lines), _table(rows))


def out_of_reach(search: Search, attempt: Candidate, before: SuiteResult) -> UnreachableSuiteError:
    """`attempt` is the search's try at every gate."""
    problem, first, least = search.problem, search.first, search.least_share
    lines = [
        f"No removal and weighting was found that passes the suite and keeps {least:.0%} of the "
        "effective rows. These gates are in the way:"
    ]
    runs, rest = _in_the_way(search, attempt)
    rows = []
    for run in runs:
        verdict, name = run.judgement.verdict, before.checks[run.own.place].description
        status = "inconclusive" if run.objection else verdict.outcome
        value, bound = run.own.before.verdict.observed, run.worst_bound
        rows.append([name, run.own.gate.limit, value, verdict.observed, bound, status])
        lines.append(f"{STATUS_WORDS[status].upper()}  {name}")
        if status != "unchecked":
            lines.append(
                f"{_INDENT}It was {value:.3f}. It reaches {verdict.observed:.3f}, and its bounds "
                f"reach {bound:.3f}."
            )
        lines.append(f"{_INDENT}{run.objection or verdict.reason}")
    if rest is not None:
        others = "other data gate" + "s" * (len(rest.trial.runs) > 1)
        lost = f", and without {listing(rest.trial.removed)}" * bool(rest.trial.removed)
        lines.append(f"The {others} can pass with {rest.share:.0%} of the effective rows{lost}.")
    needed = attempt.share if attempt.trial.passes else None
    if needed is not None:
        allowed = math.floor(needed * 100) / 100
        lines.append(
            f"Every gate can pass with {allowed:.0%} of the effective rows. To accept that, give "
            f"{allowed:g} as {argument('min_effective_share')}."
        )
    lines += _advice(problem, runs)
    if any(before.checks[run.own.place].severity != "critical" for run in runs or first.runs):
        lines.append(f"To leave gates that only warn as they are, set {argument('blocking_only')}.")
    return UnreachableSuiteError("\n".join(lines), _table(rows), needed)


def _in_the_way(search: Search, attempt: Candidate) -> tuple[list[Run], Candidate | None]:
    """The gates that cannot pass even alone, at their best, and a repair for all the others.
    If the others cannot pass together either, those of them that then fall short are added."""
    runs: list[Run] = []
    others: list[Run] = []
    if attempt.trial.passes:  # It leaves too few effective rows, and no gate is beyond weights.
        return [run for run in search.eased(attempt).trial.runs if not run.passes], None
    for run in search.first.runs:
        alone = attempt if len(search.first.runs) == 1 else search.of([run]).best()
        if search.counts(alone):
            others.append(run)
        else:
            tried = [*search.eased(alone).trial.runs, run]
            runs.append(min(tried, key=_distance_from_passing))
    if not others:
        return runs, None
    rest = search.of(others).best() if runs else attempt
    if search.counts(rest):
        return runs, rest
    return [*runs, *(x for x in search.eased(rest).trial.runs if not x.passes)], None


def _distance_from_passing(run: Run) -> tuple[int, float]:
    rank = list(STATUS_WORDS).index(run.judgement.verdict.outcome)
    return -rank, -run.worst_bound if run.own.gate.is_floor else run.worst_bound


def _advice(problem: Problem, runs: Sequence[Run]) -> Iterator[str]:
    if thin := dict.fromkeys(label for run in runs for label in _thin_groups(run)):
        yield (
            f"No weights can make up for too few rows of {listing(thin)}: the bounds would be too "
            "wide even with no gap. Collect more, merge groups, or leave those rows out."
        )
    columns = dict.fromkeys(
        name for run in runs if not _thin_groups(run) for name in run.open_columns
    )
    if outputs := [name for name in columns if name in problem.outputs]:
        yield f"To keep a model's outputs from a scan, add {listing(outputs)} to allowed_columns."
    if kept := [name for name in columns if name in problem.named and name not in outputs]:
        yield (
            f"A column that the suite names is never removed. To let {listing(kept)} go, take "
            f"{'it' if len(kept) == 1 else 'them'} out of the suite."
        )


def _thin_groups(run: Run) -> list[Label]:
    """The smaller side of each comparison whose bounds alone are too wide to pass."""
    groupings = run.own.groupings
    rows = {x: n for own in groupings for x, n in zip(own.labels, own.counts.rows, strict=True)}
    thin = []
    for reading in run.readings.values():
        if reading.is_open and reading.bound - reading.value > reading.limit:
            sides = [x for key in _SIDES if (x := reading.names.get(key)) is not None]
            thin.append(min(sides or rows, key=lambda label: rows.get(label, 0)))
    return thin


def does_not_pass(checks: Sequence[Check], where: str) -> UnreachableSuiteError:
    lines = [f"The suite does not pass on {where}."]
    for check in checks:
        lines += [check.heading, f"{_INDENT}{check.reason}"]
    rows = [[x.description, None, None, x.observed_value, None, x.status] for x in checks]
    return UnreachableSuiteError("\n".join(lines), _table(rows))


def _table(rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_COLUMNS).set_index("gate")
