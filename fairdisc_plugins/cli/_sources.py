"""Where a command's data comes from, and the options that say how to read it."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairdisc_plugins import files
from fairdisc_plugins._utils.arguments import split_names as split_names
from fairdisc_plugins._utils.wording import arguments_as_flags
from fairdisc_plugins.cli._terminal import tell
from fairdisc_plugins.errors import DataError, DefinitionError

if TYPE_CHECKING:
    import pandas as pd


def _option(kind: Any, text: str, metavar: str | None = None, *names: str) -> Any:
    return Annotated[
        kind | None, typer.Option(*names, help=text, metavar=metavar, show_default=False)
    ]


_WHERE = "A CSV, TSV, Parquet, JSON Lines or Excel file, a Parquet folder, or a database URL."
_OPTIONS = {
    "location": Annotated[str, typer.Argument(metavar="SOURCE", help=_WHERE)],
    "table": _option(str, "The database table, or SCHEMA.TABLE.", "NAME"),
    "query": _option(str, "A SELECT to run, in place of --table.", "SQL"),
    "sheet": _option(str, "The Excel sheet.", "NAME"),
    "names": _option(str, "The columns' names, in order.", "A,B,..."),
    "header": _option(bool, "Whether the first row holds names.", None, "--header/--no-header"),
    "skip": _option(int, "Lines above the table.", "N"),
    "delimiter": _option(str, "The field separator, or 'tab'.", "CHAR"),
    "encoding": _option(str, "The text encoding, if not UTF-8.", "NAME"),
    "decimal": _option(str, "The decimal mark: '.' or ','.", "CHAR"),
    "date_format": _option(str, "Such as %d/%m/%Y.", "FORMAT"),
    "na": _option(list[str], "A value that means missing.", "VALUE"),
    "text": _option(list[str], "A column of codes, not numbers.", "COLUMN"),
}
# The options that the library knows by another name.
_LIBRARY_NAMES = {"bins": "group_bins", "favorable": "favorable_label"}


class Source(files.Source):
    """A source whose reader's notes are told on standard error."""

    def contents(self, columns: Iterable[str] | None = None) -> files.Sheet:
        """Every row, both as it is stored and as it is measured."""
        sheet = files.read(self, columns)
        _tell_notes(sheet.notes)
        return sheet

    def read(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """Every row, with numbers and dates as such. Only `columns` need be among them."""
        return self.contents(columns).frame

    def data(self, columns: Iterable[str] | None = None) -> Any:
        """What a measure takes: a frame, a DuckDB relation for a large file, or a `SqlSource`.

        `columns` are the only ones needed, in any letter case. The others may be left out.
        """
        data, notes = files.open_data(self, columns)
        _tell_notes(notes)
        return data

    def protect(self, *outputs: Path | None) -> None:
        """Refuse, before any work, outputs that cannot be written or would replace the input."""
        from fairdisc_plugins.tables import database_file

        origin = database_file(self.url) if self.is_database else self.path
        paths = [output.resolve() for output in outputs if output is not None]
        for path in paths:
            if origin is not None and origin.exists():
                is_same = path.exists() and path.samefile(origin)
                if is_same or path.is_relative_to(origin.resolve()):
                    raise DataError(f"Writing {path} would change the input. Choose another path.")
            if paths.count(path) > 1:
                raise DefinitionError(f"Two outputs would both be written to {path}.")
            if path.exists() and not path.is_file():
                raise DefinitionError(f"Cannot write {path}: it is not a file.")
            if not path.parent.is_dir():
                raise DefinitionError(f"Cannot write {path}: its folder does not exist.")


def reads_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command, whose first parameter is `source: Source`, SOURCE and the reading options."""
    location, *options = (
        parameter.replace(annotation=_OPTIONS[name])
        for name, parameter in inspect.signature(Source).parameters.items()
    )
    _, *own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (location, *own, *options)]
    flags = {
        _LIBRARY_NAMES.get(p.name, p.name): f"--{p.name.replace('_', '-')}"
        for p in (*own, *options)
    }

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        with arguments_as_flags(flags):
            command(Source(**{name: arguments.pop(name) for name in _OPTIONS}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {note}")
