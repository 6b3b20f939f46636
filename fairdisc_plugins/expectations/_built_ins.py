"""Run the expectations of a suite that are not gates, and report them without their rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import great_expectations as gx

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.wording import counted, short
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.expectations._engines import validating
from fairdisc_plugins.expectations._suites import build, evaluate
from fairdisc_plugins.gates import Check, Gate
from fairdisc_plugins.gates._conditions import condition_columns, read_condition
from fairdisc_plugins.gates._details import plain
from fairdisc_plugins.gates._results import unexpected_error
from fairdisc_plugins.tables import MIN_NAMED_ROWS, check_names, column_names, engine_errors
from fairdisc_plugins.verdicts import Status

__all__ = ["build", "evaluate", "needed_columns", "run"]

_MISSING_COLUMN = re.compile(r'Error: The column ".*" in BatchData does not exist\.')
_FIRST_ERROR = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b", re.MULTILINE)
_OBSERVES_A_COUNT = re.compile("_count_|_proportion_|unexpected_rows")
_OBSERVES_A_VALUE = re.compile("expect_column_(max|min|median)_to_be_between")
_OBSERVES_A_SUMMARY = re.compile("expect_column_(mean|sum|stdev|kl_divergence)_to_be_")


def run(data: Any, expectations: Mapping[int, Any]) -> dict[int, Check]:
    available, checks = column_names(data), {}
    for place, expectation in expectations.items():
        try:
            # SQLite would read a quoted name that is no column's as a constant.
            check_names(_in_condition(expectation) or [], available)
        except DataError as error:
            checks[place] = _check(expectation, "unchecked", str(error))
    if not (sound := {place: e for place, e in expectations.items() if place not in checks}):
        return checks
    needs = list(map(needed_columns, sound.values()))
    named = {name.casefold() for need in needs for name in need or []}
    columns = [name for name in available if name.casefold() in named] or available[:1]
    with (
        engine_errors("Great Expectations"),
        validating(data, None if None in needs else columns) as validate,
    ):
        for place, result in zip(sound, validate(list(sound.values())), strict=True):
            checks[place] = _report(sound[place], result, validate)
    return checks


def needed_columns(expectation: Any) -> list[str] | None:
    """The only columns that an expectation reads, or None if it may read any."""
    arguments, in_condition = dict(expectation), _in_condition(expectation)
    is_built_in = type(expectation).__module__.startswith("great_expectations.")
    if not is_built_in or in_condition is None or arguments.get("column_index") is not None:
        return None
    keys = ("column", "column_A", "column_B", "column_list")
    named = [name for key in keys for name in as_list(arguments.get(key))]
    # An expectation that compares the table's columns with a list needs them all.
    kind = expectation.expectation_type
    is_enough = "table_row_count" in kind or (named and "table" not in kind)
    return [*named, *in_condition] if is_enough else None


def _in_condition(expectation: Any) -> list[str] | None:
    return condition_columns(read_condition(getattr(expectation, "row_condition", None)))


def _report(expectation: Any, result: Any, validate: Callable[[Sequence[Any]], Any]) -> Check:
    if error := _error_of(result):
        return _check(expectation, "unchecked", error)
    found = result.result
    if isinstance(expectation, Gate):
        return Check.of_gate(expectation, found)
    status: Status = "pass" if result.success is True else "fail"
    if found.get("unexpected_count") is not None:
        count = counted(found["unexpected_count"], "unexpected value")
        return _check(expectation, status, f"{count}.")
    if not isinstance(observed := plain(found.get("observed_value")), Real):
        return _check(expectation, status, "")
    if _may_show(expectation, observed, validate):
        return _check(expectation, status, f"The observed value is {observed:g}.", observed)
    reason = f"The observed value is left out, as under {MIN_NAMED_ROWS} rows may hold it."
    return _check(expectation, status, reason)


def _may_show(expectation: Any, observed: Any, validate: Callable[[Sequence[Any]], Any]) -> bool:
    """A maximum is some row's own value, and so is the mean of one row, so GX is asked how many
    rows stand behind it. What an unknown expectation observes could be anything."""
    kind = expectation.expectation_type
    rows: Any = {name: getattr(expectation, name, None) for name in ("column", "row_condition")}
    if _OBSERVES_A_VALUE.match(kind):
        counter: Any = gx.expectations.ExpectColumnValuesToNotBeInSet(**rows, value_set=[observed])
    elif _OBSERVES_A_SUMMARY.match(kind):
        counter = gx.expectations.ExpectColumnValuesToBeNull(**rows)
    else:
        return bool(_OBSERVES_A_COUNT.search(kind))
    [result] = validate([counter])
    return bool((result.result.get("unexpected_count") or 0) >= MIN_NAMED_ROWS)


def _check(expectation: Any, status: Status, reason: str, observed: Any = None) -> Check:
    given = expectation.configuration.kwargs.items()
    arguments = ", ".join(f"{name}={short(value)}" for name, value in given if name != "batch_id")
    kind, severity = expectation.expectation_type, expectation.severity.value
    description = expectation.description or f"{kind}({arguments})"
    blocks = Check.would_block(status, severity, is_accepted=status == "pass")
    return Check(kind, description, status, severity, blocks, reason, observed)


def _error_of(result: Any) -> str | None:
    """GX files an error under one key of its own, or under each metric that raised."""
    info = result.exception_info or {}
    for entry in [info] if "raised_exception" in info else info.values():
        if not entry["raised_exception"]:
            continue
        if _MISSING_COLUMN.fullmatch(entry["exception_message"]):
            return short(entry["exception_message"], 300)
        kind = _FIRST_ERROR.search(entry["exception_traceback"] or "")
        left_out = unexpected_error(kind[1] if kind else "an error")
        return f"{left_out} Run the expectation in Great Expectations to see it."
    return None
