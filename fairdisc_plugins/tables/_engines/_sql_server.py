"""SQL Server 2019 and later, Azure SQL and Fabric."""

import datetime as dt
import operator
import re
import sys
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import DRAWS, Dialect, Sql, Storage, whole, word
from fairdisc_plugins.tables._engines._portable import Portable

_SCALE = 5
_STORAGE: dict[object, Storage] = {
    # Text too is cast, to be rid of its collation.
    **dict.fromkeys([str, UUID], "other"),
    # It stands too for each type that pyodbc does not know, such as SQL_VARIANT.
    bytearray: "nested",
    bool: "boolean",
    int: "integer",
    float: "float",
    Decimal: "decimal",
    **dict.fromkeys([dt.date, dt.datetime], "date"),
    dt.time: "duration",
}
"""pyodbc names a type by the class of its values."""
_TEXT = sa.NVARCHAR(4000)
_EXACT = "Latin1_General_100_BIN2_UTF8"
"""The default collation ignores case, and many ignore accents. Fabric has this one too."""


class SqlServer(Portable):
    has_hash = True
    needs_join_order = False
    takes_column_names = True
    # There is no NaN.
    without_nan, bin = Dialect.without_nan, Dialect.bin

    def number(self, value: float) -> Sql:
        # Nor is there infinity.
        return super().number(max(-sys.float_info.max, min(value, sys.float_info.max)))

    def text(self, value: str) -> Sql:
        """Never a parameter, as a statement may have only 2,100."""
        if re.fullmatch(r"[\w .~%@-]*", value, re.A):
            return word(f"N'{value}'")
        return sa.cast(word(f"0x{value.encode('utf-16-le').hex()}"), _TEXT)

    def as_text(self, column: Sql) -> Sql:
        return sa.collate(sa.cast(column, _TEXT), _EXACT)

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        if storage == "instant":
            column = func.switchoffset(column, word("'+00:00'"))
        start = word("'00:00'" if storage == "duration" else "'1970-01-01'")
        return func.datediff_big(word("microsecond"), start, column)

    def count(self, value: Sql | None = None) -> Sql:
        return func.count_big(word("*") if value is None else value)

    def rounded(self, number: Sql) -> Sql:
        return func.round(number, whole(0))

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        """GREATEST came only in 2022."""
        whens = [
            (sa.and_(*(number >= other for other in numbers[j + 1 :])), number)
            for j, number in enumerate(numbers[:-1])
        ]
        return sa.case(*whens, else_=numbers[-1])

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        # As text, a double would keep only six digits.
        parts = [sa.cast(value, sa.VARBINARY(8000)) for value in [whole(seed), *values]]
        row = reduce(operator.add, (func.coalesce(x, word("0xff"), type_=x.type) for x in parts))
        hashed = sa.cast(func.hashbytes(word("'SHA2_256'"), row), sa.BINARY(4))
        return sa.cast(hashed, sa.Integer).op("&")(whole(DRAWS - 1))


class SqlServerEngine(DatabaseEngine):
    title = "SQL Server"
    dialect = SqlServer()

    def storage(self, position: int) -> Storage:
        code = self._type_codes[position]
        if code is str and self._described[position][_SCALE]:
            # DATETIMEOFFSET, which pyodbc does not know. No text has digits after the point.
            return "instant"
        return _STORAGE.get(code) or self._storage_of_values(position)

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        if self._type_codes[position] is bytearray:
            # In hexadecimal. A cast would take the bytes for UTF-16.
            return func.convert(word("VARCHAR(8000)"), column, whole(1))
        return column
