"""`fairdisc check`."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.wording import counted, quoted
from fairdisc_plugins.cli._running import error_message
from fairdisc_plugins.cli._sources import Source, reads_source
from fairdisc_plugins.cli._terminal import say, tell
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from fairdisc_plugins.gates import Suite, SuiteResult

_EXIT_CODES = {"pass": 0, "inconclusive": 0, "fail": 1, "unchecked": 2}


@reads_source
def check(
    source: Source,
    suite: Annotated[Path, typer.Option(help="The suite, in GX's JSON.", metavar="FILE")],
    param: Annotated[
        list[str] | None,
        typer.Option(help="A suite parameter; NAME=@FILE reads a file.", metavar="NAME=VALUE"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not the summary.")] = False,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML too.", metavar="FILE")] = None,
    history: Annotated[
        str | None,
        typer.Option(
            help="Keep counts here, and judge recent batches together.", metavar="FILE|URL"
        ),
    ] = None,
    batch: Annotated[
        str | None, typer.Option(help="This batch's key, such as its date.", metavar="KEY")
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Check each slice as a batch.", metavar="COLUMN")
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(
            help="Cuts dates: hour, day (the default), week, month, quarter or year.",
            metavar="NAME",
        ),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the SQL that is run, on standard error.")
    ] = False,
) -> None:
    """Run a suite on some data. Exits 0 for pass, 1 for fail and 2 for could not check."""
    from fairdisc_plugins.gates import Suite, SuiteResult, run_suite, run_suite_by
    from fairdisc_plugins.history import Store

    source.protect(junit)
    if junit and junit.resolve() == suite.resolve():
        raise DefinitionError("--junit would overwrite the suite. Choose another path.")
    if junit and history and (kept := Store(history).path) and junit.resolve() == kept.resolve():
        raise DefinitionError("--junit would overwrite the history. Choose another path.")
    try:
        if by is not None and batch is not None:
            raise DefinitionError("--batch has no effect with --by, whose values are the keys.")
        if by is None and period is not None:
            raise DefinitionError("--period has no effect without --by.")
        filled = Suite.read(suite).filled(_read_parameters(param or []))
        with _explained() if explain else nullcontext():
            data = _data(source, filled, by)
            if by is None:
                result = run_suite(data, filled, history=history, batch=batch)
            else:
                slices = run_suite_by(data, filled, by, period=cast(Any, period), history=history)
                result = SuiteResult.of_batches(slices)
    except Exception as error:
        # Any fault must replace the report that an earlier run may have left.
        _write(SuiteResult.not_run(suite.stem, error_message(error)), as_json, junit)
        raise
    _write(result, as_json, junit)
    if not as_json and by is None:
        show_result(result)
    elif not as_json:
        _show_slices(slices)
    raise typer.Exit(_EXIT_CODES[result.status])


def show_result(result: SuiteResult, *, with_advice: bool = True) -> None:
    for item in result.checks:
        color = "red" if item.blocks else "green" if item.status == "pass" else "yellow"
        say(item.heading, color=color, bold=item.blocks)
        advice = [f"Next: {item.advice}"] if item.advice and with_advice else []
        for line in filter(None, [item.reason, *item.notes, *advice]):
            say(line, indent=6)
    say(result.headline, color="red" if result.blocks else None, bold=True)


def _show_slices(results: dict[str, SuiteResult]) -> None:
    """A line for each batch, the reasons of the first that blocks, and the last in full."""
    from fairdisc_plugins.verdicts import STATUS_WORDS

    words = {key: STATUS_WORDS[result.status] for key, result in results.items()}
    for key, result in results.items():
        say(f"{key}  {words[key]}", color="red" if result.blocks else None)
    *_, last = results
    first = next((key for key, result in results.items() if result.blocks), last)
    for key in dict.fromkeys([first, last]):
        say(f"\n{'The last batch' if key == last else 'The first batch that blocks'}, {key}:")
        show_result(results[key], with_advice=key == first)
    tally = ", ".join(f"{n:,} {word}" for word, n in Counter(words.values()).items())
    say(f"\n{counted(len(results), 'batch', 'batches')}: {tally}.", bold=True)


@contextmanager
def _explained() -> Iterator[None]:
    """Show the statements even after a fault, which one of them may have caused."""
    from fairdisc_plugins.tables import recorded_sql

    with recorded_sql() as statements:
        try:
            yield
        finally:
            for number, statement in enumerate(statements, 1):
                for line in f"-- Statement {number} of {len(statements)}\n{statement};\n".split(
                    "\n"
                ):
                    tell(line)
            key = "Values are shown as ?, and a query's own text or a table of constants as ..."
            tell(f"-- {key if statements else 'No SQL was run on the data.'}")


def _data(source: Source, suite: Suite, by: str | None = None) -> Any:
    from fairdisc_plugins.gates import needed_columns

    # Gates type a file's text as they count it, but a condition or a built-in compares values.
    compares_values = any(e.kind is None or e.arguments.get("row_condition") for e in suite.entries)
    columns = needed_columns(suite)
    if columns is not None and by is not None:
        columns.append(by)
    if compares_values and (source.has_value_options or not source.is_database):
        return source.read(columns)
    return source.data(columns)


def _write(result: SuiteResult, as_json: bool, junit: Path | None) -> None:
    if junit:
        write_text(junit, result.to_junit())
    if as_json:
        typer.echo(result.to_json())


def _read_parameters(texts: list[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for name, value in map(_read_parameter, texts):
        if name in parameters:
            raise DefinitionError(f"--param gives {quoted(name)} twice.")
        parameters[name] = value
    return parameters


def _read_parameter(text: str) -> tuple[str, Any]:
    """
    >>> _read_parameter("limit=0.1"), _read_parameter("column=sex")
    (('limit', 0.1), ('column', 'sex'))
    """
    name, equals, value = text.partition("=")
    if not equals:
        raise DefinitionError(f"--param takes NAME=VALUE; got {quoted(text)}.")
    if value.startswith("@"):
        return name, Path(value[1:]).read_text(encoding="utf-8-sig")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
