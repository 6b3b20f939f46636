"""The `fairdisc` command. Commands import what they need when run, so that `--help` is quick."""

import sys

import typer

from fairdisc_plugins.cli._demo import demo
from fairdisc_plugins.errors import FairdiscError

__all__ = ["app", "main"]

COULD_NOT_RUN = 2

app = typer.Typer(
    help="Fairness gates and fixes for tabular data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
app.command()(demo)


def main() -> None:
    try:
        app()
    except (FairdiscError, ModuleNotFoundError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(COULD_NOT_RUN)
