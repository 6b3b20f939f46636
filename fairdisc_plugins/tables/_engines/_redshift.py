"""Redshift."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import DRAWS, Sql, Storage, whole, word
from fairdisc_plugins.tables._engines._portable import Portable
from fairdisc_plugins.tables._recording import record_sql

_SUPER, _BYTES, _TIME = 4000, 6551, 1083
_STORAGE: dict[int, Storage] = {
    16: "boolean",
    **dict.fromkeys([20, 21, 23], "integer"),
    **dict.fromkeys([700, 701], "float"),
    1700: "decimal",
    # Text too is cast, to be rid of its collation.
    **dict.fromkeys([18, 19, 25, 705, 1042, 1043], "other"),
    **dict.fromkeys([1082, 1114], "date"),
    1184: "instant",
    _TIME: "duration",
}
_TEXT = sa.VARCHAR(65535)
"""A plain cast would keep only 256 bytes."""


class Redshift(Portable):
    """Its regular expressions are left unused, as how they read other alphabets is not stated."""

    has_hash = True
    needs_join_order = False

    def text(self, value: str) -> Sql:
        """psycopg2 may write a backslash as E'\\\\', which is not among Redshift's literals."""
        first, *others = map(super().text, value.split("\\"))
        parts = (part for other in others for part in (func.chr(whole(92)), other))
        return reduce(lambda left, right: left.concat(right), parts, first)

    def as_text(self, column: Sql) -> Sql:
        return func.collate(sa.cast(column, _TEXT), word("'case_sensitive'"))

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        if storage == "duration":
            return func.datediff(word("microsecond"), sa.cast(word("'00:00:00'"), sa.Time), column)
        if storage == "instant":
            column = func.timezone(word("'UTC'"), column)
        return func.datediff(
            word("microsecond"), sa.cast(word("'1970-01-01'"), sa.TIMESTAMP), column
        )

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        """FNV takes any type but mixes poorly, and MD5 takes only text."""
        hashes = (sa.cast(func.fnv_hash(x), sa.VARCHAR(20)) for x in [whole(seed), *values])
        row = reduce(operator.add, (func.coalesce(x, word("'-'"), type_=sa.String) for x in hashes))
        start = func.substring(func.md5(row), whole(1), whole(8))
        return func.strtol(start, whole(16)) % whole(DRAWS)

    def _written(self, value: float) -> str:
        # Without quotes it would be a decimal, of at most 38 digits.
        return f"CAST('{float(value)!r}' AS {self.double_name})"


class RedshiftEngine(DatabaseEngine):
    title = "Redshift"
    dialect = Redshift()

    def storage(self, position: int) -> Storage:
        return _STORAGE.get(self._type_codes[position], "nested")

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        # A cast to text gives NULL for a record or a list, and fails on bytes that are not UTF-8.
        if self._type_codes[position] == _BYTES:
            return func.from_varbyte(column, word("'hex'"))
        return func.json_serialize(column) if self._type_codes[position] == _SUPER else column

    @contextmanager
    def _prepared(self, connection: sa.Connection) -> Iterator[None]:
        """Doubles would come back with 15 digits, and then match none of the stored values."""
        record_sql(setting := "SET extra_float_digits TO 2", connection.dialect)
        connection.exec_driver_sql(setting)
        yield
