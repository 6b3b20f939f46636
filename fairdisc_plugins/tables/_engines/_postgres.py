"""PostgreSQL."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    NanDialect,
    Sql,
    Storage,
    whole,
)
from fairdisc_plugins.tables._recording import record_sql
from fairdisc_plugins.tables._values import compiled

_STORAGE: dict[int, Storage] = {
    16: "boolean",
    **dict.fromkeys([20, 21, 23], "integer"),
    **dict.fromkeys([25, 1043], "text"),
    # PostgreSQL's numeric can be NaN, as its floats can.
    **dict.fromkeys([700, 701, 1700], "float"),
    **dict.fromkeys([1082, 1114], "date"),
    1184: "instant",
    1186: "duration",
}
_NESTED_CATEGORIES = "ACGPR"
"""Arrays, composites, shapes, records and ranges."""
_NESTED_NAMES = ["json", "jsonb", "hstore", "xml", "vector", "geometry", "geography"]
_BYTES = 17
_SETTINGS = (
    "SELECT set_config('jit', 'off', true), set_config('enable_sort', 'off', true), "
    "set_config('parallel_tuple_cost', '0.001', true), "
    "set_config('work_mem', greatest(setting::int, 32768)::text, true) "
    "FROM pg_settings WHERE name = 'work_mem'"
)


class PostgreSQL(NanDialect):
    """Its GROUPING SETS are left unused: they run on one core, and sort once for each set."""

    counts_by_filter = has_filter = True
    first_values_column = "column", 1

    def without_nan(self, number: Sql) -> Sql:
        return func.nullif(number, sa.cast(sa.literal_column("'NaN'"), sa.Double))

    def read(self, column: Sql, storage: Storage) -> Sql:
        # A column's own collation may call different labels equal. The database's never does.
        value = super().read(column, storage)
        return sa.collate(value, "default") if storage in ("text", "other") else value

    def in_byte_order(self, text: Sql) -> Sql:
        return sa.collate(text, "C")

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        return func.round(func.date_part("epoch", column) * self.number(1e6))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        starts = [*(repr(math.nextafter(edge, math.inf)) for edge in edges), "NaN"]
        array: Sql = sa.literal_column(f"CAST('{{{','.join(starts)}}}' AS float8[])")
        return func.width_bucket(sa.cast(number, sa.Double), array)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        hashed = func.hash_record_extended(func.row(*values), whole(seed))
        return func.hashint8(hashed).op("&")(whole(DRAWS - 1))

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        return select.offset(whole(0))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return text.op("~", is_comparison=True)(self.text(_in_ascii(pattern)))

    def fields(self, text: Sql, pattern: str) -> Callable[[str], Sql]:
        # One pattern serves all fields, as PostgreSQL keeps only 32 compiled.
        numbered = self.text(_in_ascii(re.sub(r"\?P<\w+>", "", pattern)))
        groups = func.regexp_match(text, numbered, type_=sa.ARRAY(sa.Text))
        return lambda name: groups[compiled(pattern).groupindex[name]]

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return super().replace(text, _in_ascii(pattern), new)

    def composed(self, text: Sql) -> Sql:
        is_unicode = func.getdatabaseencoding() == self.text("UTF8")
        return sa.case((is_unicode, func.normalize(text)), else_=text)


class PostgresEngine(DatabaseEngine):
    title = "PostgreSQL"
    dialect = PostgreSQL()

    def storage(self, position: int) -> Storage:
        code = self._type_codes[position]
        return _STORAGE.get(code) or ("nested" if code in self._nested_types else "other")

    @cached_property
    def _nested_types(self) -> set[int]:
        """Users and extensions make types of their own, so only the catalogue knows them all."""
        names = "oid", "typcategory", "typname"
        types = sa.table("pg_type", *(sa.column(name) for name in names), schema="pg_catalog")
        code, category, name = types.c
        is_nested = category.in_(list(_NESTED_CATEGORIES)) | name.in_(_NESTED_NAMES)
        codes = sa.select(code).select_from(types).where(code.in_(self._type_codes), is_nested)
        return set(self.fetch(codes)["oid"].to_pylist())

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        is_bytes = self._type_codes[position] == _BYTES
        return func.encode(column, sa.literal_column("'escape'")) if is_bytes else column

    @contextmanager
    def _prepared(self, connection: sa.Connection) -> Iterator[None]:
        """PostgreSQL expects far more groups than there are, and would sort, or spill to disk.
        Compiling hundreds of CASEs takes longer than it saves, and a sample is worth a parallel
        scan. Rolling back undoes the settings."""
        if getattr(connection.connection.dbapi_connection, "autocommit", False):
            yield
            return
        savepoint = connection.begin_nested()
        try:
            record_sql(_SETTINGS, connection.dialect)
            connection.exec_driver_sql(_SETTINGS)
            yield
        finally:
            savepoint.rollback()


def _in_ascii(pattern: str) -> str:
    """The database's encoding may lack some of the pattern's characters."""
    return "".join(x if x.isascii() else f"\\U{ord(x):08x}" for x in pattern)
