"""The `fairdisc` command. Commands import what they need when run, so that `--help` is quick."""

from typing import Annotated

import typer

from fairdisc_plugins.cli._audit import audit
from fairdisc_plugins.cli._check import check
from fairdisc_plugins.cli._compare import compare
from fairdisc_plugins.cli._debias import debias
from fairdisc_plugins.cli._demo import demo
from fairdisc_plugins.cli._history import history
from fairdisc_plugins.cli._init import init
from fairdisc_plugins.cli._running import Commands, run
from fairdisc_plugins.cli._terminal import say
from fairdisc_plugins.cli._warm import warm

__all__ = ["app", "main"]

app = typer.Typer(
    cls=Commands,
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
app.command()(history)
app.command()(debias)
app.command()(compare)
app.command()(init)
app.command()(demo)
app.command(short_help="Compile the numeric code ahead of time.")(warm)


def main() -> None:
    run(app)
