"""`fairdisc debias --suite`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from fairdisc_plugins import files
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.cli._check import _read_parameters
from fairdisc_plugins.cli._options import read_labels
from fairdisc_plugins.cli._sources import Source, split_names
from fairdisc_plugins.cli._terminal import say, tell
from fairdisc_plugins.errors import DefinitionError

_COLORS = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow"}


def repair_to_suite(
    source: Source,
    suite: Path,
    outputs: tuple[Path, Path, Path],
    *,
    param: list[str],
    favorable: list[str] | None,
    names: Mapping[str, list[str] | None],
    **options: Any,
) -> None:
    """`outputs` are the data, the suite and the record. `names` holds lists of columns."""
    from fairdisc_plugins.gates import Suite
    from fairdisc_plugins.repair import UnreachableSuiteError, debias
    from fairdisc_plugins.tables import frame_table

    out, new_suite, record = outputs
    source.protect(*outputs)
    given, parameters = Suite.read(suite), _read_parameters(param)
    if any(path.exists() and path.samefile(suite) for path in outputs):
        raise DefinitionError(
            f"Writing {suite} would replace the given suite. Choose another path."
        )
    files.check_writable(out)
    sheet = source.contents()
    cells = files.cells_for(sheet, out)  # A value that the file cannot hold is refused early.
    options |= {name: split_names(typed, list(cells)) for name, typed in names.items()}
    labels = read_labels(favorable, frame_table(sheet.frame), options["target"])
    try:
        fixed = debias(
            sheet, given, parameters=parameters, favorable_label=labels or None, **options
        )
        fixed.save(*outputs, source=source)
    except UnreachableSuiteError as error:
        show_report(str(error))
        tell("Error: The suite could not be made to pass, so nothing was written.")
        raise typer.Exit(1) from None
    warn_of_formulas({name: x for name, x in cells.items() if name not in fixed.removed}, out)
    show_report(repr(fixed))
    say(
        f"\nWrote {counted(len(fixed.data), 'row')} to {out}, their suite to {new_suite}, and what "
        f"changed to {record}. To run the suite again:",
        bold=True,
    )
    reader = fixed.reader(out, source)
    flags = {"--decimal": [reader.decimal], "--date-format": [reader.date_format]}
    typed = [*flags.items(), ("--na", reader.na or ()), ("--text", reader.text or ())]
    words = [f"{flag}={value}" for flag, values in typed for value in values if value is not None]
    say(shlex.join(["fairdisc", "check", str(out), "--suite", str(new_suite), *words]), indent=2)


def show_report(text: str) -> None:
    for line in text.split("\n"):
        indent = 6 * (line.startswith(" " * 6) and not line.startswith(" " * 7))
        say(line[indent:], color=_COLORS.get(line.partition(" ")[0]), indent=indent)


def warn_of_formulas(cells: Mapping[str, Any], out: Path) -> None:
    if files.format_of(out) == "text" and (risky := files.formula_columns(cells)):
        tell(
            f"Note: A spreadsheet would read text in {listing(risky)} as formulas. To open the "
            "data in one, write .xlsx."
        )
