"""`fairdisc init`."""

from pathlib import Path
from typing import Annotated

import typer

from fairdisc_plugins.cli._terminal import say


def init(
    folder: Annotated[Path, typer.Argument(help="A GX project, or a folder in one.")] = Path(),
) -> None:
    """Guard a GX project against skipping an expectation in silence."""
    from fairdisc_plugins.expectations import find_project, install_guard

    done = "Added the guard to" if install_guard(folder) else "The guard is already in"
    say(f"{done} {find_project(folder)}")
