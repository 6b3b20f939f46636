"""Run a suite, with no GX project. GX is imported only for expectations of its own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairdisc_plugins._utils.wording import argument, short
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates._arguments import digest
from fairdisc_plugins.gates._batch import Batch
from fairdisc_plugins.gates._gate import GATES, Gate
from fairdisc_plugins.gates._plans import subjects
from fairdisc_plugins.gates._recorded import run_alone, run_recorded
from fairdisc_plugins.gates._results import Check, SuiteResult
from fairdisc_plugins.gates._suite import Entry, Suite, through_gx
from fairdisc_plugins.history import batch_key

_LONGEST_ARGUMENT = 200


def run_suite(
    data: Any,
    suite: Any,
    *,
    parameters: Mapping[str, Any] | None = None,
    history: Any = None,
    batch: Any = None,
) -> SuiteResult:
    """Run a suite on any data that a measure takes.

    Parameters
    ----------
    suite
        The path of a suite file, a GX suite, or a list of gates and GX expectations.
    parameters
        The values of the suite's parameters.
    history, batch
        A SQLite file or a SQLAlchemy URL in which each gate keeps its counts and verdicts, and the
        key of this batch: a date, a number or text. Gates then judge the latest batches together.
        A key that comes again replaces its batch.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> from fairdisc_plugins.gates import ExpectOutcomeRatioToBeAbove
    >>> outcome = {"target_column": "income", "favorable_label": ">50K"}
    >>> gate = ExpectOutcomeRatioToBeAbove(group_columns="sex", **outcome)
    >>> run_suite(load_adult(), [gate]).status
    'fail'
    """
    if (history is None) != (batch is None):
        raise DefinitionError(
            f"Give {argument('history')} and {argument('batch')} together. The key is what keeps "
            "a retry from counting twice."
        )
    key, filled = "" if batch is None else batch_key(batch), Suite.of(suite).filled(parameters)
    expectations, rows = filled.build(), Batch(data)
    # Opening the data first names a missing table or an empty batch, which built-ins would pass.
    rows.table()
    gates = {i: item for i, item in enumerate(expectations) if runs_here(item)}
    for_gx = {i: item for i, item in enumerate(expectations) if i not in gates}
    checks = through_gx().run(data, for_gx) if for_gx else {}
    own = list(gates.values())
    rows.count_together(own)
    if history is None:
        results = [run_alone(gate, rows) for gate in own]
    else:
        results = run_recorded(own, subjects(filled.name, own), rows, history, key)
    checks |= {i: Check.of_gate(gates[i], result) for i, result in zip(gates, results, strict=True)}
    return SuiteResult(
        filled.name, named_apart([checks[i] for i in sorted(checks)], filled.entries)
    )


def needed_columns(suite: Suite) -> list[str] | None:
    """The only columns that a suite with no open parameters reads, or None if it may read any."""
    needs = [
        item.needed_columns() if runs_here(item) else through_gx().needed_columns(item)
        for item in suite.build()
    ]
    if None in needs:
        return None
    return list(dict.fromkeys(column for need in needs for column in need or [])) or None


def runs_here(item: Any) -> bool:
    """A user's own GX class may change how a gate validates, so it is left to GX."""
    is_users = hasattr(item, "configuration") and item.expectation_type not in GATES
    return isinstance(item, Gate) and not is_users


def named_apart(checks: Sequence[Check], entries: Sequence[Entry]) -> list[Check]:
    """CI and orchestrators keep one result for each name, so checks that read alike also show the
    arguments in which they differ and, failing that, a number."""
    alike: dict[str, list[dict[str, Any]]] = {}
    given = [e.arguments | {"severity": c.severity} for c, e in zip(checks, entries, strict=True)]
    for check, arguments in zip(checks, given, strict=True):
        alike.setdefault(check.description, []).append(arguments)
    named: list[Check] = []
    taken = Counter[str]()
    for check, own in zip(checks, given, strict=True):
        others = alike[check.description]
        differing = [k for k in sorted(own) if any(x.get(k, ...) != own[k] for x in others)]
        shown = ", ".join(f"{name}={_shown(name, own[name])}" for name in differing)
        name = f"{check.description} ({shown})" if shown else check.description
        while taken[name]:
            taken[name] += 1
            name = f"{name} ({taken[name]})"
        taken[name] += 1
        named.append(replace(check, description=name))
    return named


def _shown(name: str, value: Any) -> str:
    if isinstance(value, str) and len(value) > _LONGEST_ARGUMENT:
        [value] = digest(name, value).values()
    return short(repr(value), _LONGEST_ARGUMENT)
