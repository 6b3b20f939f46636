"""Where a command's data comes from, and the options that say how to read it."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from fairdisc_plugins._utils.wording import arguments_as_flags
from fairdisc_plugins.cli._terminal import tell
from fairdisc_plugins.errors import DataError, DefinitionError

if TYPE_CHECKING:
    import pandas as pd

    from fairdisc_plugins.files import Sheet

_WHERE = "A CSV, TSV, Parquet, JSON Lines or Excel file, a Parquet folder, or a database URL."

# The options that the library knows by another name.
_LIBRARY_NAMES = {"bins": "group_bins", "favorable": "favorable_label"}


def _option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


@dataclass(frozen=True, repr=False)
class Source:
    """Each field is an argument or option of every command that `reads_source`."""

    location: Annotated[str, typer.Argument(metavar="SOURCE", help=_WHERE)]
    table: Annotated[str | None, _option("The database table, or SCHEMA.TABLE.", "NAME")] = None
    query: Annotated[str | None, _option("A SELECT to run, in place of --table.", "SQL")] = None
    sheet: Annotated[str | None, _option("The Excel sheet.", "NAME")] = None
    names: Annotated[str | None, _option("The columns' names, in order.", "A,B,...")] = None
    header: Annotated[
        bool | None, _option("Whether the first row holds names.", None, "--header/--no-header")
    ] = None
    skip: Annotated[int | None, _option("Lines above the table.", "N")] = None
    delimiter: Annotated[str | None, _option("The field separator, or 'tab'.", "CHAR")] = None
    encoding: Annotated[str, _option("The text encoding, if not UTF-8.", "NAME")] = "utf-8"
    decimal: Annotated[str | None, _option("The decimal mark: '.' or ','.", "CHAR")] = None
    date_format: Annotated[str | None, _option("Such as %d/%m/%Y.", "FORMAT")] = None
    na: Annotated[list[str] | None, _option("A value that means missing.", "VALUE")] = None
    text: Annotated[list[str] | None, _option("A column of codes, not numbers.", "COLUMN")] = None

    def __post_init__(self) -> None:
        if self.is_database and (self.table is None) == (self.query is None):
            raise DefinitionError("With a database URL, give either --table or --query.")
        if not self.is_database and (self.table or self.query):
            raise DefinitionError(
                "--table and --query need a database URL, such as sqlite:///people.db."
            )
        if self.decimal not in (None, ".", ","):
            raise DefinitionError("--decimal must be '.' or ','.")
        if (self.skip or 0) < 0:
            raise DefinitionError("--skip cannot be negative.")

    @property
    def is_database(self) -> bool:
        return "://" in self.location

    @property
    def path(self) -> Path:
        return Path(self.location).expanduser()

    @property
    def name(self) -> str:
        """For display. It never holds a password."""
        if not self.is_database:
            return self.path.name or self.location
        from fairdisc_plugins.files import database_name

        return f"{self.table or 'a query'} in {database_name(self)}"

    @functools.cached_property
    def contents(self) -> "Sheet":
        """Every row, in memory. What the reader had to decide is told on standard error."""
        from fairdisc_plugins.files import read

        sheet = read(self)
        for note in sheet.notes:
            tell(f"Note: {note}")
        return sheet

    def read(self) -> "pd.DataFrame":
        """Every row, with numbers and dates as such."""
        return self.contents.frame

    def data(self, columns: Iterable[str] | None = None) -> Any:
        """What a measure takes. The rows of a database, or of a large file, are not loaded.

        `columns` are the only ones needed, in any letter case. The others may be left out.
        """
        from fairdisc_plugins.files import is_large, open_database, open_large

        if self.is_database:
            return open_database(self)
        return open_large(self) if is_large(self) else self.read()

    def protect(self, *outputs: Path | None) -> None:
        """Refuse, before any work, outputs that cannot be written or would replace the input."""
        from fairdisc_plugins.files import database_path

        origin = database_path(self) if self.is_database else self.path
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
    hints = get_type_hints(Source, include_extras=True)
    location, *options = (
        parameter.replace(annotation=hints[name])
        for name, parameter in inspect.signature(Source).parameters.items()
    )
    _, *own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (location, *own, *options)]
    flags = {_LIBRARY_NAMES.get(p.name, p.name): f"--{p.name.replace('_', '-')}" for p in own}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        with arguments_as_flags(flags):
            command(Source(**{name: arguments.pop(name) for name in hints}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def split_names(typed: Iterable[str] | None, columns: Iterable[str] = ()) -> list[str]:
    """Read a repeatable option that also takes `a,b`. A column's own name is never split.

    >>> split_names(["sex, race", "pay, net"], columns=["Pay, net"])
    ['sex', 'race', 'pay, net']
    """
    whole = {column.casefold() for column in columns}
    parts = ([text] if text.casefold() in whole else text.split(",") for text in typed or ())
    return [name.strip() for names in parts for name in names if name.strip()]
