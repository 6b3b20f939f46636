"""`fairdisc history`."""

from pathlib import Path
from typing import Annotated

import typer

from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins.cli._terminal import say, tell
from fairdisc_plugins.errors import DefinitionError


def history(
    location: Annotated[
        str, typer.Argument(metavar="HISTORY", help="The SQLite file, or the database's URL.")
    ],
    out: Annotated[Path | None, typer.Option(help="Write the page here.", metavar="FILE")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not the summary.")] = False,
) -> None:
    """Show each gate's values and verdicts over time."""
    from fairdisc_plugins.history import Store, read_history

    if out and (kept := Store(location).path) and out.resolve() == kept.resolve():
        raise DefinitionError("--out would overwrite the history. Choose another path.")
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise DefinitionError("--out writes a page, so its name must end in .html.")
    found = read_history(location)
    if out:
        from fairdisc_plugins.report import history_page

        write_text(out, history_page(found))
        tell(f"Wrote {out}.")
    if as_json:
        typer.echo(found.to_json())
    else:
        say(repr(found))
