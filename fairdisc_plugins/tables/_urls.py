"""Read the URL of a database."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from sqlalchemy import URL

_DRIVERS = {"postgresql": ("psycopg", "psycopg2"), "mysql": ("MySQLdb", "pymysql")}
"""For a URL that names no driver: the one to use if it is installed, and the one in our extra."""
_DRIVERS["mariadb"] = _DRIVERS["mysql"]
_EXTRAS = {"postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_PLUGINS = {
    "bigquery": ("sqlalchemy_bigquery", "bigquery"),
    "databricks": ("databricks.sqlalchemy", "databricks"),
    "mssql": ("pyodbc", "sql-server"),
    "redshift": ("sqlalchemy_redshift", "redshift"),
    "snowflake": ("snowflake.sqlalchemy", "snowflake"),
}
"""The module that each of these needs, and the extra that has it."""


def parse_url(location: str | URL) -> URL:
    import sqlalchemy as sa

    try:
        url = sa.make_url(location)
    except sa.exc.ArgumentError, ValueError:
        raise DefinitionError(
            "The database's URL is not of the form postgresql://user:password@host/name."
        ) from None
    # An @ that is left over belongs to the password, whose tail would be shown as the host.
    if url.host and "@" in f"{url.host}{url.database}":
        raise DefinitionError("In the database's URL, write an @ in the password as %40.")
    return url


def connection_url(location: str | URL) -> URL:
    """The URL, with whichever driver is installed if it names none."""
    url = parse_url(location)
    name = "postgresql" if url.drivername == "postgres" else url.drivername
    if name in _PLUGINS:
        import_extra(*_PLUGINS[name])
    if name not in _DRIVERS:
        return url
    first, ours = _DRIVERS[name]
    driver = first if find_spec(first) else import_extra(ours, _EXTRAS[name]).__name__
    return url.set(drivername=f"{name}+{driver.lower()}")


def secrets_in(url: URL) -> list[str]:
    """A key or a token may be among the options."""
    return [url.password or "", *(x for values in url.normalized_query.values() for x in values)]


def database_file(url: URL) -> Path | None:
    """Where an embedded database is kept."""
    name = url.database or ":memory:"
    is_file = url.get_backend_name() in ("sqlite", "duckdb")
    return Path(name) if is_file and not name.startswith((":", "file:", "md:")) else None
