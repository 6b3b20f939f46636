"""Read the URL of a database."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from sqlalchemy import URL


def parse_url(location: "str | URL") -> "URL":
    import sqlalchemy as sa

    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise DefinitionError(
            "The database's URL is not of the form postgresql://user:password@host/name."
        ) from None
    # An @ that is left over belongs to the password, whose tail would be shown as the host.
    if url.host and "@" in f"{url.host}{url.database}":
        raise DefinitionError("In the database's URL, write an @ in the password as %40.")
    return url


def connection_url(location: "str | URL") -> "URL":
    """The URL, with whichever PostgreSQL driver is installed if it names none."""
    url = parse_url(location)
    if url.drivername not in ("postgres", "postgresql"):
        return url
    driver = "psycopg" if find_spec("psycopg") else import_extra("psycopg2", "postgres").__name__
    return url.set(drivername=f"postgresql+{driver}")


def database_file(url: "URL") -> Path | None:
    """Where an embedded database is kept."""
    name = url.database or ":memory:"
    is_file = url.get_backend_name() in ("sqlite", "duckdb")
    return Path(name) if is_file and not name.startswith((":", "file:", "md:")) else None
