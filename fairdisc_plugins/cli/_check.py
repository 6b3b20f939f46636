"""`fairdisc check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.cli._sources import Source, reads_source
from fairdisc_plugins.cli._terminal import say
from fairdisc_plugins.errors import DefinitionError, FairdiscError

if TYPE_CHECKING:
    from fairdisc_plugins.expectations import SuiteResult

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
    from fairdisc_plugins.expectations import SuiteResult, load_suite, run_suite

    source.protect(junit)
    if junit and junit.resolve() == suite.resolve():
        raise DefinitionError("--junit would overwrite the suite. Choose another path.")
    try:
        loaded, parameters = load_suite(suite), dict(map(_read_parameter, param or []))
        result = run_suite(source.data(), loaded, parameters=parameters)
    except Exception as error:
        # Any fault must exit 2, and must replace the report that an earlier run may have left.
        known = isinstance(error, FairdiscError | OSError | ModuleNotFoundError)
        reason = str(error) if known else f"An unexpected {type(error).__name__} stopped the check."
        _write(SuiteResult.not_run(suite.stem, reason), as_json, junit)
        raise FairdiscError(reason) from error
    _write(result, as_json, junit)
    if not as_json:
        show_result(result)
    raise typer.Exit(_EXIT_CODES[result.status])


def show_result(result: "SuiteResult", *, with_advice: bool = True) -> None:
    for item in result.checks:
        color = "red" if item.blocks else "green" if item.status == "pass" else "yellow"
        say(item.heading, color=color, bold=item.blocks)
        advice = [f"Next: {item.advice}"] if item.advice and with_advice else []
        for line in filter(None, [item.reason, *item.details.get("notes", []), *advice]):
            say(line, indent=6)
    say(result.headline, color="red" if result.blocks else None, bold=True)


def _write(result: "SuiteResult", as_json: bool, junit: Path | None) -> None:
    if junit:
        write_text(junit, result.to_junit())
    if as_json:
        typer.echo(result.to_json())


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
