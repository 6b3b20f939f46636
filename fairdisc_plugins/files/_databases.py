"""Database URLs as sources."""

from pathlib import Path

import sqlalchemy as sa

from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.files._sheet import Sheet
from fairdisc_plugins.tables import SqlSource, database_file, load_rows, parse_url


def database_name(source: Source) -> str:
    """The URL without its user, password and options, any of which may be secret."""
    url = _url(source)
    return str(sa.URL.create(url.drivername, host=url.host, port=url.port, database=url.database))


def database_path(source: Source) -> Path | None:
    return database_file(_url(source))


def open_database(source: Source) -> SqlSource:
    """The rows as the measures take them, to be counted where they are."""
    if source.table is None:
        return SqlSource(_url(source), query=source.query)
    schema, _, table = source.table.rpartition(".")
    return SqlSource(_url(source), table=table, schema=schema or None)


def read_database(source: Source) -> Sheet:
    cells = load_rows(open_database(source))
    return Sheet(cells.infer_objects(), cells)


def _url(source: Source) -> sa.URL:
    url = parse_url(source.location)
    if url.drivername in ("http", "https", "s3", "gs", "ftp", "file"):
        raise DefinitionError(f"{url.drivername}:// is not a database; give a local file's path.")
    return url
