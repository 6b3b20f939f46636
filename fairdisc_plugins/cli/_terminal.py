"""Print to a terminal. Users' text stays text: nothing in it is read as markup or as a command."""

import shutil
import sys
import textwrap

import typer

from fairdisc_plugins._utils.printable import printable


def say(text: str = "", *, color: str | None = None, bold: bool = False, indent: int = 0) -> None:
    """Print to standard output. In a terminal, long lines wrap between words."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for line in map(printable, text.split("\n")):
        parts = [line]
        if len(line) + indent > width:
            parts = textwrap.wrap(line, max(width - indent, 20), break_on_hyphens=False)
        for part in parts:
            typer.secho(" " * indent + part, fg=color, bold=bold or None)


def tell(text: str) -> None:
    """Print one line to standard error, which leaves standard output to the result."""
    typer.echo(printable(" ".join(text.splitlines())), err=True)
