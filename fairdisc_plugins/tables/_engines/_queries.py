"""Put a user's query inside our statements, and have it reach the database as it is written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables._source import SqlSource

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`"""
    r"|(?P<tag>\$\w*\$).*?(?P=tag)|\w+|\S",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(r"(?<=%)(?=\([^)]+\)s)|(?<=__\[)(?=POSTCOMPILE_)")
"""A place inside what SQLAlchemy would take for a parameter of its own, even once compiled."""
_BREAK = "\0"


class _WrittenQuery(sa.TextClause):
    """Text in which a colon names no parameter."""

    inherit_cache = True

    def __init__(self, query: str) -> None:
        super().__init__("")
        self.text = query


@compiles(_WrittenQuery)
def _compile(query: _WrittenQuery, compiler: Any, **_: Any) -> str:
    # The line break ends a closing comment.
    return f"{compiler.post_process_text(_PLACEHOLDER.sub(_BREAK, query.text))}\n"


class _NamedTable(sa.TableClause):
    """A table whose schema may begin with a catalogue, as in `main.hr`."""

    inherit_cache = True


@compiles(_NamedTable, "databricks", "redshift")
def _quote_each_part(table: _NamedTable, compiler: Any, **options: Any) -> str:
    """These dialects would quote the whole of such a schema as one name."""
    parts = [*(table.schema.split(".") if table.schema else ()), table.name]
    return ".".join(map(compiler.preparer.quote, parts))


@contextmanager
def queries_as_written(connection: sa.Connection) -> Iterator[None]:
    """Take out the breaks that hid placeholders from SQLAlchemy, just before the driver's turn."""

    def mend(statement: str, parameters: Any, **_: Any) -> tuple[str, Any]:
        return statement.replace(_BREAK, ""), parameters

    sa.event.listen(connection, "before_cursor_execute", mend, retval=True, named=True)
    try:
        yield
    finally:
        sa.event.remove(connection, "before_cursor_execute", mend)


def rows_of(source: SqlSource) -> sa.FromClause:
    if isinstance(source.table, str):
        return _NamedTable(source.table, schema=source.schema)
    rows = source.query if source.table is None else source.table
    if isinstance(rows, str):
        rows = _WrittenQuery(_without_semicolon(rows))
    if isinstance(rows, sa.TextClause):
        rows = rows.columns()
    if isinstance(rows, sa.SelectBase):
        return rows.subquery()
    if isinstance(rows, sa.FromClause):
        return rows
    raise DefinitionError(f"The rows must be a table or a query; got {type(rows).__name__}.")


def _without_semicolon(query: str) -> str:
    """A query that can stand in brackets, if a line break follows it.

    >>> _without_semicolon("SELECT ';' AS x; -- done;")
    "SELECT ';' AS x"
    """
    tokens = [token for token in _TOKEN.finditer(query) if not token["comment"]]
    end = len(query)
    while tokens and tokens[-1][0] == ";":
        end = tokens.pop().start()
    return query[:end]
