"""BigQuery."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa
from sqlalchemy import func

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

_MAY_BE_NULL = 6
_STORAGE: dict[str, Storage] = {
    # Text too is cast, to be rid of its collation.
    **dict.fromkeys(["STRING", "BYTES", "TIME"], "other"),
    **dict.fromkeys(["BOOLEAN", "BOOL"], "boolean"),
    **dict.fromkeys(["INTEGER", "INT64"], "integer"),
    **dict.fromkeys(["FLOAT", "FLOAT64"], "float"),
    **dict.fromkeys(["NUMERIC", "BIGNUMERIC"], "decimal"),
    **dict.fromkeys(["DATE", "DATETIME"], "date"),
    "TIMESTAMP": "instant",
}
_AS_TEXT: dict[str, Callable[[Sql], Sql]] = {
    "BYTES": lambda x: func.coalesce(sa.try_cast(x, sa.String), func.to_base64(x)),
    "nested": lambda x: func.nullif(func.to_json_string(x), word("'null'")),
}


class BigQuery(PatternDialect):
    has_hash = True
    needs_join_order = False
    double_name = "FLOAT64"
    texts_at_once = 30

    def as_text(self, column: Sql) -> Sql:
        return func.collate(sa.cast(column, sa.String), word("''"))

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        # The function reads a date in UTC, where a cast would use the session's zone.
        moment = column if storage == "instant" else func.timestamp(column, word("'UTC'"))
        return func.unix_micros(moment)

    def without_nan(self, number: Sql) -> Sql:
        return sa.case((sa.not_(func.is_nan(number)), number))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        return sa.case((sa.not_(func.is_nan(number)), super().bin(number, edges)))

    def number_key(self, number: Sql) -> Sql:
        return sa.cast(self.without_nan(number), NamedType("BIGNUMERIC"))

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        row = func.to_json_string(func.struct(whole(seed), *values))
        return func.farm_fingerprint(row).op("&")(whole(DRAWS - 1))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return func.regexp_contains(text, _quoted(pattern))

    def extract(self, text: Sql, pattern: str) -> Sql:
        return self.null_if_empty(func.regexp_extract(text, _quoted(pattern)))

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.regexp_replace(text, _quoted(pattern), self.text(new))

    def composed(self, text: Sql) -> Sql:
        return func.normalize(text)

    def month_start(self, year: Sql, month: Sql) -> Sql:
        parts = sa.cast(year, sa.Integer), sa.cast(month, sa.Integer), whole(1)
        return func.unix_date(func.date(*parts))

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(sa.cast(text, NamedType("DATETIME")), "date")

    def _listed(self, rows: Sequence[Sequence[str]], names: Sequence[str]) -> str:
        """Hundreds of SELECTs in a union could make a statement too complex to plan."""
        structs = (
            f"STRUCT({', '.join(map('{} AS {}'.format, row, names, strict=True))})" for row in rows
        )
        return f"UNNEST([{', '.join(structs)}])"


class BigQueryEngine(DatabaseEngine):
    title = "BigQuery"
    dialect = BigQuery()

    def storage(self, position: int) -> Storage:
        found = _STORAGE.get(self._type_codes[position], "nested")
        return "nested" if found != "nested" and self._is_array(position) else found

    def _column(self, position: int) -> Sql:
        column = super()._column(position)
        kind = "nested" if self.storage(position) == "nested" else self._type_codes[position]
        return _AS_TEXT[kind](column) if kind in _AS_TEXT else column

    def _is_array(self, position: int) -> bool:
        """The driver gives an array its items' type, and says only that it is never NULL."""
        return (
            not self._described[position][_MAY_BE_NULL]
            and self._storage_of_values(position) == "nested"
        )


def _quoted(pattern: str) -> Sql:
    """A statement may have only 10,000 parameters, and patterns come by the thousand."""
    escapes = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r"}
    return word(f"'{pattern.translate(str.maketrans(escapes))}'")
