"""`fairdisc check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.cli._running import error_message
from fairdisc_plugins.cli._sources import Source, reads_source
from fairdisc_plugins.cli._terminal import say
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
) -> None:
    """Run a suite on some data. Exits 0 for pass, 1 for fail and 2 for could not check."""
    from fairdisc_plugins.gates import Suite, SuiteResult, run_suite

    source.protect(junit)
    if junit and junit.resolve() == suite.resolve():
        raise DefinitionError("--junit would overwrite the suite. Choose another path.")
    try:
        filled = Suite.read(suite).filled(_read_parameters(param or []))
        result = run_suite(_data(source, filled), filled)
    except Exception as error:
        # Any fault must replace the report that an earlier run may have left.
        _write(SuiteResult.not_run(suite.stem, error_message(error)), as_json, junit)
        raise
    _write(result, as_json, junit)
    if not as_json:
        show_result(result)
    raise typer.Exit(_EXIT_CODES[result.status])


def show_result(result: "SuiteResult", *, with_advice: bool = True) -> None:
    for item in result.checks:
        color = "red" if item.blocks else "green" if item.status == "pass" else "yellow"
        say(item.heading, color=color, bold=item.blocks)
        advice = [f"Next: {item.advice}"] if item.advice and with_advice else []
        for line in filter(None, [item.reason, *item.notes, *advice]):
            say(line, indent=6)
    say(result.headline, color="red" if result.blocks else None, bold=True)


def _data(source: Source, suite: "Suite") -> Any:
    from fairdisc_plugins.gates import needed_columns

    # Gates type a file's text as they count it, but a condition or a built-in compares values.
    compares_values = any(e.kind is None or e.arguments.get("row_condition") for e in suite.entries)
    columns = needed_columns(suite)
    if compares_values and (source.has_value_options or not source.is_database):
        return source.read(columns)
    return source.data(columns)


def _write(result: "SuiteResult", as_json: bool, junit: Path | None) -> None:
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
