"""The `fairdisc` command. Commands import what they need when run, so that `--help` is quick."""

import io
import re
import sys
import warnings
from typing import Annotated

import typer

from fairdisc_plugins.cli._audit import audit
from fairdisc_plugins.cli._check import check
from fairdisc_plugins.cli._compare import compare
from fairdisc_plugins.cli._debias import debias
from fairdisc_plugins.cli._demo import demo
from fairdisc_plugins.cli._init import init
from fairdisc_plugins.cli._terminal import say, tell
from fairdisc_plugins.errors import FairdiscError

__all__ = ["app", "main"]

COULD_NOT_RUN = 2
_FLAGS = {"group_bins": "--bins", "max_gap": "--max-gap"}

app = typer.Typer(
    help="Fairness gates and fixes for tabular data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(version("fairdisc-plugins"))
        raise typer.Exit


@app.callback()
def _shared_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(audit)
app.command()(check)
app.command()(debias)
app.command()(compare)
app.command()(init)
app.command()(demo)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            app(prog_name="fairdisc")
    except (FairdiscError, ModuleNotFoundError, OSError) as error:
        tell(f"Error: {_in_flags(str(error))}")
        sys.exit(COULD_NOT_RUN)
    except MemoryError:
        tell("Error: The data does not fit in memory. Load it into a database, and give its URL.")
        sys.exit(COULD_NOT_RUN)


def _in_flags(message: str) -> str:
    """The library's messages name its arguments, which a command takes as options."""
    if sys.argv[1:2] not in (["audit"], ["debias"], ["compare"]):
        return message
    message = re.sub(r"weight_type='(\w+)'", r"--weight-type \1", message)
    return re.sub(r"(?<![\w'])(group_bins|max_gap)\b", lambda found: _FLAGS[found[0]], message)
