"""MySQL 8 and MariaDB."""

import math
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    PatternDialect,
    Sql,
    Storage,
    whole,
    word,
)
from fairdisc_plugins.tables._source import SqlSource
from fairdisc_plugins.tables._values import compiled

_BIT = 16
_STORAGE: dict[int, Storage] = {
    # BOOLEAN is TINYINT, and 13 is YEAR.
    **dict.fromkeys([1, 2, 3, 8, 9, 13, _BIT], "integer"),
    **dict.fromkeys([4, 5], "float"),
    **dict.fromkeys([0, 246], "decimal"),
    **dict.fromkeys([10, 12, 14], "date"),
    7: "instant",
    11: "duration",
    # Text too is cast, to be rid of its collation.
    **dict.fromkeys([6, 15, 245, *range(247, 255)], "other"),
}
"""By the numbers of MySQL's protocol, which every driver passes on."""
_EPOCH = word("'1970-01-01'")


class MySQL(PatternDialect):
    has_hash = counts_by_filter = True
    double_name = "DOUBLE"
    texts_at_once = 50
    exact_collation = "utf8mb4_0900_bin"
    """The default ignores case and accents, and `utf8mb4_bin` trailing spaces."""
    first_group = "$1"

    def number(self, value: float) -> Sql:
        # There is no infinity.
        return super().number(max(-sys.float_info.max, min(value, sys.float_info.max)))

    def as_text(self, column: Sql) -> Sql:
        return sa.collate(
            sa.cast(column, sa.CHAR), sa.quoted_name(self.exact_collation, quote=False)
        )

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        if storage == "instant":
            # Any other route passes through the session's zone. Zero stands for no date.
            return func.nullif(func.unix_timestamp(column), whole(0)) * whole(10**6)
        if storage == "duration":
            column = func.addtime(sa.cast(_EPOCH, sa.DateTime), column)
        return func.timestampdiff(word("MICROSECOND"), _EPOCH, column)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        """One CRC is linear, so like rows would be drawn together. That of its digits is not."""
        texts = (func.ifnull(value, word("''")) for value in values)
        return func.crc32(func.crc32(func.concat_ws(word("','"), whole(seed), *texts))) % whole(
            DRAWS
        )

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        return select.limit(2**62)

    def matches(self, text: Sql, pattern: str) -> Sql:
        return text.regexp_match(self._pattern(pattern))

    def extract(self, text: Sql, pattern: str) -> Sql:
        """No function gives a group, so the whole text is replaced by it."""
        around = f"(?i)^(?s:.*?)(?:{pattern.removeprefix('(?i)')})(?s:.*)$"
        found = self.null_if_empty(self.replace(text, around, self.first_group))
        return sa.case((self.matches(text, pattern), found))

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.regexp_replace(text, self._pattern(pattern), self.text(new))

    def month_start(self, year: Sql, month: Sql) -> Sql:
        return func.datediff(func.concat_ws(word("'-'"), year, month, whole(1)), _EPOCH)

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(text, "date")

    def _parse_double(self, text: Sql) -> Sql:
        # A cast would read infinity as 0.
        ends = {"-inf%": -math.inf, "%inf%": math.inf}
        whens = ((func.lower(text).like(word(f"'{x}'")), self.number(y)) for x, y in ends.items())
        return sa.case(*whens, else_=sa.cast(text, sa.Double))

    def _pattern(self, pattern: str) -> Sql:
        ended = compiled(pattern).pattern.replace(r"\Z", r"\z")
        return self.text(re.sub("[^ -~]", lambda found: f"\\x{{{ord(found[0]):x}}}", ended))


class MariaDB(MySQL):
    exact_collation = "utf8mb4_nopad_bin"
    first_group = r"\1"


class MySQLEngine(DatabaseEngine):
    title = "MySQL"

    def __init__(self, database: sa.Engine | sa.Connection, source: SqlSource) -> None:
        super().__init__(database, source)
        self.dialect = MariaDB() if getattr(database.dialect, "is_mariadb", False) else MySQL()
        self._check_session()

    def storage(self, position: int) -> Storage:
        return _STORAGE.get(self._type_codes[position], "nested")

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        if self._type_codes[position] == _BIT:
            return column + whole(0)
        if position not in self._binary:
            return column
        # Bytes that are not UTF-8 would all become NULL, or question marks.
        text, digits = sa.cast(column, sa.CHAR), func.hex(column)
        return sa.case((func.hex(text) == digits, text), else_=func.concat(word("'0x'"), digits))

    @cached_property
    def _binary(self) -> set[int]:
        """The columns of bytes, which the protocol does not tell from text."""
        texts = [j for j in range(len(self.names)) if self.storage(j) in ("other", "nested")]
        sets = [func.charset(func.max(DatabaseEngine._column(self, j))) for j in texts]
        found = self._ask(sets) if sets else []
        return {j for j, name in zip(texts, found, strict=True) if name == "binary"}

    def _check_session(self) -> None:
        settings = "character_set_connection", "character_set_results", "sql_select_limit"
        _, *sets, most_rows = self._ask([func.count(), *(word(f"CONCAT(@@{x})") for x in settings)])
        if sets != ["utf8mb4"] * 2:
            raise DataError(
                "The connection's character set would turn some labels into question marks. Add "
                "charset=utf8mb4 to the database's URL."
            )
        if int(most_rows) < 2**31:
            raise DataError("sql_select_limit would cut answers short. Set it to DEFAULT.")
