"""Database URLs as sources."""

from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa

from fairdisc_plugins.cli._formats._sheet import Sheet
from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.errors import DataError, DefinitionError

_IN_FILES = ("sqlite", "duckdb")


def database_name(location: str) -> str:
    """The URL without its user, password and options, any of which may be secret."""
    url = _parse(location)
    return str(sa.URL.create(url.drivername, host=url.host, port=url.port, database=url.database))


def database_file(location: str) -> Path | None:
    url = _parse(location)
    return Path(url.database) if url.get_backend_name() in _IN_FILES and url.database else None


def open_database(source: Source) -> Any:
    """The rows as the measures take them, to be counted where they are."""
    from fairdisc_plugins.tables import SqlSource

    _require_file(source)
    if source.table is None:
        return SqlSource(source.location, query=source.query)
    schema, _, table = source.table.rpartition(".")
    return SqlSource(source.location, table=table, schema=schema or None)


def read_database(source: Source) -> Sheet:
    _require_file(source)
    url = _parse(source.location)
    try:
        # The transaction is never committed, so a query cannot change the data.
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            if source.query is not None:
                query = source.query.strip().rstrip(";").replace(":", r"\:")
                rows: Any = sa.text(f"(\n{query}\n) AS source")
            else:
                schema, _, table = str(source.table).rpartition(".")
                rows = sa.table(table, schema=schema or None)
            result = connection.execute(sa.select(sa.text("*")).select_from(rows))
            cells = pd.DataFrame(result.all(), columns=list(result.keys()), dtype=object)
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        cause = cause.replace(url.password, "***") if url.password else cause
        raise DataError(f"Cannot read {source.name}: {cause}") from None
    return Sheet(cells.infer_objects(), cells)


def _require_file(source: Source) -> None:
    # The driver would make an empty database there.
    if (file := database_file(source.location)) is not None and not file.exists():
        raise DataError(f"The database file {file} does not exist.")


def _parse(location: str) -> sa.URL:
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # An @ that is left over belongs to the password, whose tail would be shown as the host.
    if url is None or (url.host and "@" in f"{url.host}{url.database}"):
        raise DefinitionError(
            "The database URL is not of the form driver://user:password@host/database. In a "
            "password, write @ as %40."
        )
    if url.drivername in ("http", "https", "s3", "gs", "ftp", "file"):
        raise DefinitionError(f"{url.drivername}:// is not a database; give a local file's path.")
    return url
