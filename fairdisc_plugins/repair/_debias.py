"""Repair data until a suite passes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins import files, gates
from fairdisc_plugins._utils.arguments import Columns, as_list, check_number
from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import Check, Judgement, Suite, SuiteResult, run_suite
from fairdisc_plugins.gates._conditions import as_pandas
from fairdisc_plugins.gates._run import named_apart
from fairdisc_plugins.preprocessing._raking import effective_rows
from fairdisc_plugins.repair._matching import changed_suite, changes_to_suite
from fairdisc_plugins.repair._price import Task, gap_warnings, model_effects
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._refusal import beyond_repair, out_of_reach
from fairdisc_plugins.repair._result import Debiased, require_pass
from fairdisc_plugins.repair._search import Search
from fairdisc_plugins.repair._trials import Trial
from fairdisc_plugins.tables import as_table

_MOSTLY_AWAY = 0.5


def debias(
    data: Any,
    suite: Any,
    *,
    parameters: Mapping[str, Any] | None = None,
    keep: Columns | None = None,
    predictions: Columns | None = None,
    min_effective_share: float = 0.5,
    blocking_only: bool = False,
    weight_column: str = "fairdisc_weight",
    target: str | None = None,
    favorable_label: Any = None,
    ignore: Columns | None = None,
) -> Debiased:
    """Remove columns and weight rows, as little as it can, until a suite's data gates pass.

    No threshold changes, no row is dropped, and no column that the suite names is removed. Gates on
    a model's outputs never get the weights. If the suite cannot be made to pass, it raises an
    `UnreachableSuiteError` that says what can be reached.

    Parameters
    ----------
    data, suite, parameters
        As in `run_suite`. Every row is loaded into memory.
    keep
        More columns never to remove.
    predictions
        Columns that hold a model's outputs, where neither the suite nor their names say so.
    min_effective_share
        The least share of the effective rows that the weights must leave.
    blocking_only
        Whether only the data gates of critical severity must pass.
    weight_column
        The name of the new weights.
    target, favorable_label, ignore
        For the model that prices the repair: what it predicts, by default the suite's target, and
        the columns that it does not use.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> gate = gates.ExpectOutcomeRatioToBeAbove(
    ...     group_columns="sex", target_column="income", favorable_label=">50K"
    ... )
    >>> fixed = debias(load_adult().head(3000), [gate])
    >>> fixed.before.status, fixed.after.status
    ('fail', 'pass')
    """
    least = check_number("min_effective_share", min_effective_share, 0, 1)
    given = Suite.of(suite)
    sheet = data if isinstance(data, files.Sheet) else None
    frame = sheet.frame if sheet else data
    as_table(frame)  # It says what is wrong with anything that is not data.
    problem = Problem(
        as_pandas(frame),
        given.filled(parameters),
        keep=[*as_list(keep), *as_list(target)],
        predictions=predictions,
        blocking_only=blocking_only,
        weight_column=weight_column,
    )
    before = _first_result(problem)
    task = Task.of(problem, target, favorable_label, ignore)

    search = Search(Trial.first(problem), least)
    if not search.counts(best := search.best()):
        raise out_of_reach(search, best, before)
    removed, factors = best.trial.removed, best.trial.factors
    weights = problem.weights(factors)
    fixed = problem.repaired(removed, weights)
    changes = changes_to_suite(problem, removed, list(weights), fixed)
    values = {**given.parameters, **(parameters or {})}
    matching = replace(changed_suite(given, changes), parameters=values)
    required = [own.place for own in problem.gates if own.is_required]
    judged = {run.own.place: run.judgement for run in best.trial.runs}
    after = require_pass(
        _result(fixed, matching.filled(None), judged), required, "the repaired data"
    )

    notes = list(_notes(problem, factors, after, required))
    model = pd.DataFrame(columns=["before", "after"])
    if task is None:
        notes.append(f"To see what this costs a model, name its {argument('target')}.")
    else:
        try:
            model = model_effects(problem, task, removed, factors)
            notes += [*gap_warnings(model), *task.notes]
        except DataError as error:
            notes.append(str(error))
    return Debiased(
        data=fixed,
        suite=matching,
        removed=list(removed),
        weight_columns=list(weights),
        effective_rows=(
            effective_rows(problem.base),
            effective_rows(next(iter(weights.values()), problem.base)),
        ),
        before=before,
        after=after,
        suite_changes=changes,
        model=model,
        model_target=task.in_words if task else None,
        notes=notes,
        _required=required,
        _sheet=sheet,
    )


def _result(frame: pd.DataFrame, suite: Suite, judged: Mapping[int, Judgement]) -> SuiteResult:
    """Run a suite, but for the gates that were judged on this frame with the same arguments."""
    checks = {
        place: Check.of_gate(gate, judged[place].to_dict())
        for place, gate in enumerate(suite.build())
        if place in judged and dict(gate) == dict(judged[place].gate)
    }
    if others := [place for place in range(len(suite.entries)) if place not in checks]:
        rest = replace(suite, entries=[suite.entries[place] for place in others])
        checks |= zip(others, run_suite(frame, rest).checks, strict=True)
    return SuiteResult(suite.name, named_apart([checks[k] for k in sorted(checks)], suite.entries))


def _first_result(problem: Problem) -> SuiteResult:
    """The suite on the data as given. It raises if something blocks that cannot be served."""
    judged = problem.unchecked | {own.place: own.before for own in problem.gates}
    result = _result(problem.frame, problem.suite, judged)
    if unchecked := [check for check in result.checks if check.status == "unchecked"]:
        raise DataError(
            f"The suite cannot be checked on this data. {unchecked[0].description} "
            f"{unchecked[0].reason}"
        )
    if blocking := {k: x for k, x in enumerate(result.checks) if x.blocks and k not in judged}:
        raise beyond_repair(problem, blocking)
    return result


def _notes(
    problem: Problem, factors: Floats | None, after: SuiteResult, required: list[int]
) -> Iterator[str]:
    if any(check.status != "pass" for k, check in enumerate(after.checks) if k not in required):
        yield "The checks that still do not pass were not repaired, and none of them blocks."
    if problem.sensitive:
        yield f"The suite needs {listing(problem.sensitive)}. Do not train on what is sensitive."
    if factors is None:
        return
    if any(hasattr(own.gate, "favorable_label") for own in problem.gates) or any(
        isinstance(own.gate, gates.ExpectMeanRatioToBeAbove) for own in problem.gates
    ):
        yield (
            "The weights balance outcomes for training. The real outcomes are as uneven as they "
            "were, so do not report the weighted ones as theirs."
        )
    if any(own.gate.weight_type == "frequency" for own in problem.gates):
        yield "The old weights counted rows. The new ones are sampling weights, with wider bounds."
    if len(problem.new_weights) > 1:
        yield "The gates had different weights, so each kind has its own column of new ones."
    if thinned := dict(_thinned_groups(problem, factors)):
        each = (f"{share:.0%} for {label}" for label, share in thinned.items())
        yield f"Some groups keep under half of their effective rows: {listing(each, quote=False)}."


def _thinned_groups(problem: Problem, factors: Floats) -> Iterator[tuple[str, float]]:
    for own in problem.gates:
        for groups in own.groupings:
            place = own.table.group_of_rows(groups)
            for g in np.flatnonzero(groups.is_sizeable):
                if (share := own.effective_share(factors, own.rows[place == g])) < _MOSTLY_AWAY:
                    yield quoted(groups.labels[g]), share
