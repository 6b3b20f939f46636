"""Snowflake."""

import re
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    NamedType,
    PatternDialect,
    Sql,
    Storage,
    whole,
    word,
)
from fairdisc_plugins.tables._faults import engine_errors
from fairdisc_plugins.tables._recording import record_sql
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._values import compiled

_NUMBER, _SCALE = 0, 5
_SHOW_ROW_LIMIT = "SHOW PARAMETERS LIKE 'ROWS_PER_RESULTSET'"
_STORAGE: dict[int, Storage] = {
    1: "float",
    # Text, VARIANT and times of day. Text too is cast, to be rid of its collation.
    **dict.fromkeys([2, 5, 12], "other"),
    **dict.fromkeys([3, 4, 8], "date"),
    **dict.fromkeys([6, 7], "instant"),
    13: "boolean",
}
"""By their places in the connector's `FIELD_TYPES`."""
_EPOCH = word("DATE '1970-01-01'")
_NAN = sa.cast(word("'NaN'"), sa.Double)


class Snowflake(PatternDialect):
    has_hash = True
    needs_join_order = False
    takes_column_names = True
    texts_at_once = 30

    def as_text(self, column: Sql) -> Sql:
        return func.collate(sa.cast(column, sa.String), word("''"))

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        moment = column if storage == "instant" else sa.cast(column, NamedType("TIMESTAMP_NTZ"))
        return func.date_part(word("epoch_microsecond"), moment)

    def without_nan(self, number: Sql) -> Sql:
        return func.nullif(number, _NAN)

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        return sa.case((number != _NAN, super().bin(number, edges)))

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        return func.mod(func.abs(func.hash(whole(seed), *values)), whole(DRAWS))

    def all_bits(self, bit: Sql) -> Sql:
        return func.bitor_agg(bit)

    def matches(self, text: Sql, pattern: str) -> Sql:
        # REGEXP_LIKE would match only the whole text.
        posix, flags = in_posix(pattern)
        return func.regexp_count(text, self.text(posix), whole(1), word(f"'{flags}'")) > whole(0)

    def extract(self, text: Sql, pattern: str) -> Sql:
        posix, flags = in_posix(pattern)
        # Every group captures in POSIX, so ours is found by counting them all.
        named = re.sub(r"(?<!\\)\((?![?\]])", "(?P<ours>", pattern, count=1).replace("(?:", "(")
        group = whole(compiled(named).groupindex["ours"])
        where = whole(1), whole(1), word(f"'{flags}e'"), group
        return self.null_if_empty(func.regexp_substr(text, self.text(posix), *where))

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.regexp_replace(text, self.text(pattern), self.text(new))

    def month_start(self, year: Sql, month: Sql) -> Sql:
        months = sa.cast((year - whole(1970)) * whole(12) + month - whole(1), sa.Integer)
        return func.datediff(word("day"), _EPOCH, func.dateadd(word("month"), months, _EPOCH))

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(text, "date")

    def _parse_double(self, text: Sql) -> Sql:
        # A branch of a CASE may be worked out for rows that do not take it.
        return func.try_to_double(text)

    def _written(self, value: float) -> str:
        # Without quotes it would be a decimal.
        return f"CAST('{float(value)!r}' AS DOUBLE)"


class SnowflakeEngine(DatabaseEngine):
    title = "Snowflake"
    dialect = Snowflake()

    def __init__(self, database: sa.Engine | sa.Connection, source: SqlSource) -> None:
        super().__init__(database, source)
        with engine_errors(self.title), self._connect() as connection:
            record_sql(_SHOW_ROW_LIMIT, connection.dialect)
            limits = [int(row[1]) for row in connection.exec_driver_sql(_SHOW_ROW_LIMIT)]
        if any(limits):
            raise DataError(
                "ROWS_PER_RESULTSET would cut answers short. Set it to 0 for this user or session."
            )

    def storage(self, position: int) -> Storage:
        if self._type_codes[position] == _NUMBER:
            return "integer" if self._described[position][_SCALE] == 0 else "decimal"
        return _STORAGE.get(self._type_codes[position], "nested")


def in_posix(pattern: str) -> tuple[str, str]:
    """The pattern with only POSIX's syntax, and its flags.

    >>> in_posix("(?i)^(?:a|b)$")
    ('^(a|b)$', 'i')
    """
    flags = re.match(r"\(\?([is])\)", pattern)
    return pattern[flags.end() if flags else 0 :].replace("(?:", "("), flags[1] if flags else "c"
