"""Name a table or a query in a SQL database."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine, FromClause, SelectBase, TextClause


@dataclass(frozen=True, eq=False, repr=False)
class SqlSource:
    """A table or a query that any measure takes as its data. Its rows stay in the database.

    Parameters
    ----------
    database
        A SQLAlchemy URL, engine or connection.
    table, schema
        The name of a table or view, or a SQLAlchemy `Table`.
    query
        In place of `table`, the text of one `SELECT`, or a SQLAlchemy `Select`.

    Examples
    --------
    >>> SqlSource("postgresql://etl:secret@warehouse/hr", table="people")
    SqlSource(table='people')
    """

    database: "str | URL | Engine | Connection"
    _: KW_ONLY
    table: "str | FromClause | None" = None
    schema: str | None = None
    query: "str | SelectBase | TextClause | None" = None

    def __post_init__(self) -> None:
        if (self.table is None) == (self.query is None):
            raise DefinitionError("Give either a table or a query.")
        if self.schema is not None and not isinstance(self.table, str):
            raise DefinitionError("A schema goes only with a table's name.")

    def rows(self) -> "FromClause":
        """The table or query, to select from with SQLAlchemy."""
        from fairdisc_plugins.tables._engines._queries import rows_of

        return rows_of(self)

    def __repr__(self) -> str:
        # A URL or a query can hold a password.
        if self.table is None:
            return "SqlSource(query=...)"
        return f"SqlSource(table={getattr(self.table, 'name', self.table)!r})"
