"""SQLite, which types each value and not each column, and borrows Python's patterns."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._engines._database import DatabaseEngine
from fairdisc_plugins.tables._engines._dialect import (
    DRAWS,
    PatternDialect,
    Sql,
    Storage,
    whole,
)
from fairdisc_plugins.tables._engines._engine import source_column
from fairdisc_plugins.tables._labels import clean_text, label_key
from fairdisc_plugins.tables._values import as_text, compiled

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "fairdisc_matches": lambda text, pattern: bool(compiled(pattern).search(text)),
    "fairdisc_extract": lambda text, pattern: (x := compiled(pattern).search(text)) and x[1],
    "fairdisc_replace": lambda text, pattern, new: compiled(pattern).sub(new, text),
    "fairdisc_double": float,
    "fairdisc_text": as_text,
    "fairdisc_draw": lambda *values: int.from_bytes(_digest(values)) % DRAWS,
    "fairdisc_key": lambda text: label_key(text) and clean_text(text).lower(),
}
_INTEGER, _FLOAT, _DATE, _OTHER = 1, 2, 4, 8
_STORAGE: dict[int | None, Storage] = {
    **dict.fromkeys([None, _FLOAT, _INTEGER + _FLOAT], "float"),
    _INTEGER: "integer",
    _DATE: "date",
}


class SQLite(PatternDialect):
    has_hash = True
    first_values_column = "column", 1

    def number(self, value: float) -> Sql:
        # SQLite can be a bit off when it parses a number.
        return sa.literal(float(value), sa.Double)

    def read(self, column: Sql, storage: Storage) -> Sql:
        # An imported CSV file has empty text where a number is missing.
        is_text = storage in ("text", "other")
        return super().read(column if is_text else func.nullif(column, ""), storage)

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        has_fraction = func.substr(column, 20, 1) == "."
        digits = sa.cast(func.substr(column, 20, len(".000001")), sa.Double)
        fraction = sa.case((has_fraction, digits), else_=0)
        # Without its fraction, which SQLite would round to the next second from .9995 up.
        zone = func.ltrim(func.substr(column, 20), ".0123456789")
        seconds = func.strftime("%s", func.substr(column, 1, 19).op("||")(zone))
        return sa.cast(seconds, sa.Integer) * 1_000_000 + func.round(fraction * 1_000_000)

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        # With one argument, max is the aggregate; and a function takes at most 127.
        if len(numbers) > 100:
            return func.max(self.greatest(numbers[:50]), self.greatest(numbers[50:]))
        return func.max(*numbers)

    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        drawn = whole(seed)
        for start in range(0, len(values), 100):
            drawn = func.fairdisc_draw(drawn, *values[start : start + 100], type_=sa.Integer)
        return drawn

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        return select.offset(whole(0))

    def as_text(self, column: Sql) -> Sql:
        # A cast would round a number to 15 digits, and take any bytes for UTF-8.
        is_text = func.typeof(column) == "text"
        return sa.case((is_text, column), else_=func.fairdisc_text(column))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return func.fairdisc_matches(text, pattern)

    def extract(self, text: Sql, pattern: str) -> Sql:
        return func.fairdisc_extract(text, pattern)

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.fairdisc_replace(text, pattern, new)

    def label_key(self, text: Sql) -> Sql:
        return func.fairdisc_key(text)

    def all_bits(self, bit: Sql) -> Sql:
        return func.sum(bit.distinct())

    def month_start(self, year: Sql, month: Sql) -> Sql:
        return func.julianday(func.printf("%04d-%02d-01", year, month)) - 2440587.5

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(text, "date")

    def _parse_double(self, text: Sql) -> Sql:
        return func.fairdisc_double(text)


class SQLiteEngine(DatabaseEngine):
    title = "SQLite"
    dialect = SQLite()

    def storage(self, position: int) -> Storage:
        return self._storage[position]

    @contextmanager
    def _prepared(self, connection: sa.Connection) -> Iterator[None]:
        # SQLite will not define a function again while one of the user's statements is open.
        if not connection.info.get(__name__):
            driver: Any = connection.connection.driver_connection
            for name, function in _FUNCTIONS.items():
                driver.create_function(name, -1, _passing_null(function), deterministic=True)
            connection.info[__name__] = True
        yield

    @cached_property
    def _storage(self) -> list[Storage]:
        """One scan asks what all the values are."""
        positions = range(len(self.names))
        kinds = (self.dialect.all_bits(_kind(source_column(j))).label(f"k{j}") for j in positions)
        [row] = self.fetch(sa.select(*kinds).select_from(self.source(positions))).to_pylist()
        return [_STORAGE.get(found, "other") for found in row.values()]


def _digest(values: tuple[Any, ...]) -> bytes:
    # Python's own hash of text differs from one process to the next.
    return hashlib.blake2b(repr(values).encode(), digest_size=4).digest()


def _passing_null(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda value, *others: None if value is None else function(value, *others)


def _kind(value: Sql) -> Sql:
    """NULL for a blank. SQLite has no type for dates, and keeps them as ISO 8601 text."""
    is_date = value.op("GLOB", is_comparison=True)("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*")
    return sa.case(
        (func.typeof(value) == "integer", _INTEGER),
        (func.typeof(value) == "real", _FLOAT),
        (is_date & func.julianday(value).is_not(None), _DATE),
        (value != "", _OTHER),
    )
