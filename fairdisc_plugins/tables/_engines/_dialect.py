"""The few expressions that each engine spells in its own way. `Dialect` is standard SQL."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins.tables._labels import INVISIBLE, SPACES
from fairdisc_plugins.tables._values import (
    BLANK,
    NO_VALUE,
    SERIAL,
    UNIT,
    UNITS,
    Case,
    Reading,
    capturing,
    form_of,
    parse,
)

type Sql = sa.ColumnElement[Any]
Storage = Literal[
    "text",
    "other",
    "nested",
    "boolean",
    "integer",
    "float",
    "decimal",
    "date",
    "instant",
    "duration",
]
"""How a column is stored. Unlike a date, an instant has a time zone. Other and nested
values are read as text."""

DRAWS = 2**30


def whole(number: int) -> Sql:
    return sa.literal_column(str(number) if number >= 0 else f"({number})", sa.Integer)


def word(text: str) -> Sql:
    """A word or a constant of our own, written as it is."""
    return sa.literal_column(text)


class NamedType(sa.types.UserDefinedType[Any]):
    """A type to cast to, for which SQLAlchemy has no name."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class Dialect(ABC):
    has_grouping_sets = False
    counts_by_filter = False
    """Whether a filtered sum for each value beats a GROUP BY of each column."""
    has_filter = False
    """Whether an aggregate takes a FILTER clause, which is quicker than a CASE."""
    has_hash = False
    needs_join_order = True
    """Whether to fix the order by outer joins, lest small tables be multiplied together first."""
    double_name = "DOUBLE PRECISION"
    first_values_column: tuple[str, int] | None = None
    """What the engine calls the first column of a VALUES list. None if it has no such list,
    or if the list `takes_column_names`."""
    takes_column_names = False
    texts_at_once = 200
    """How many columns' `form_totals` fit in one statement."""

    def number(self, value: float) -> Sql:
        """A double, to the last bit."""
        if math.isinf(value):
            return sa.cast(sa.literal_column("'Infinity'"), sa.Double) * whole(-1 + 2 * (value > 0))
        return sa.literal_column(f"({self._written(value)})", sa.Double)

    def text(self, value: str) -> Sql:
        return sa.literal(value)

    def constants(self, table: Floats, name: str) -> sa.Subquery:
        """A small table: its row numbers as `name`, and its doubles as `name`_0 and so on."""
        labels = [name, *(f"{name}_{k}" for k in range(table.shape[1]))]
        rows = [[str(j), *map(self._written, row)] for j, row in enumerate(table.tolist())]
        # The first row sets the types. As text, thousands of numbers compile far sooner.
        rows[0][1:] = [f"CAST({x} AS {self.double_name})" for x in rows[0][1:]]
        names = labels
        if self.first_values_column:
            prefix, first = self.first_values_column
            names = [f"{prefix}{j}" for j, _ in enumerate(labels, first)]
        columns: list[Sql] = [sa.column(x).label(y) for x, y in zip(names, labels, strict=True)]
        return sa.select(*columns).select_from(sa.text(self._listed(rows, labels))).subquery()

    def read(self, column: Sql, storage: Storage) -> Sql:
        """Text, a boolean, an integer or a double. Times are seconds, and dates count from 1970."""
        if storage in ("other", "nested"):
            return self.as_text(column)
        if storage in ("float", "decimal"):
            return sa.cast(column, sa.Double)
        if storage in ("date", "instant", "duration"):
            return self.seconds(sa.cast(self.microseconds(column, storage), sa.Double))
        return column

    def seconds(self, microseconds: Sql) -> Sql:
        return microseconds.op("/", precedence=8)(self.number(1e6))

    def as_text(self, column: Sql) -> Sql:
        return sa.cast(column, sa.Text)

    def in_byte_order(self, text: Sql) -> Sql:
        return text

    def microseconds(self, column: Sql, storage: Storage) -> Sql:
        return func.round(sa.extract("epoch", column) * whole(1_000_000))

    def without_nan(self, number: Sql) -> Sql:
        return number

    def is_finite(self, number: Sql) -> Sql:
        return func.abs(number) <= self.number(1e308)

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        """How many edges lie below the number. If it is missing: NULL, or one more than all."""
        below = [(number <= self.number(edge), whole(j)) for j, edge in enumerate(edges)]
        return sa.case(*below, (number.is_not(None), whole(len(edges))))

    def count(self, value: Sql | None = None) -> Sql:
        """Of all rows, or of those with a value. It may pass 2**31."""
        return func.count() if value is None else func.count(value)

    def rounded(self, number: Sql) -> Sql:
        return func.round(number)

    def number_key(self, number: Sql) -> Sql:
        """A double in a form that a window can be partitioned by. It is NULL for NaN."""
        return self.without_nan(number)

    def count_distinct(self, text: Sql) -> Sql:
        """Over the whole table, beside other aggregates. It may be NULL for none."""
        return self.count(text.distinct())

    def count_few_distinct(self, value: Sql) -> Sql:
        return func.count(value.distinct())

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        return func.greatest(*numbers)

    @abstractmethod
    def draw(self, values: Sequence[Sql], seed: int) -> Sql:
        """A number below `DRAWS`, spread evenly. With a hash, it follows from the values alone."""

    def computed_once(self, select: sa.Select[Any]) -> sa.Select[Any]:
        """Keep the planner from copying these columns' expressions into each place of use."""
        return select

    @abstractmethod
    def label_key(self, text: Sql) -> Sql:
        """Text that all spellings of one label share. It is NULL for a blank."""

    def is_filled(self, text: Sql) -> Sql:
        """False for a blank, and never NULL."""
        return self.label_key(text).is_not(None)

    @abstractmethod
    def cluster_key(self, text: Sql) -> Sql:
        """As `label_key`, and NULL too for a marker such as NA."""

    def null_if_empty(self, text: Sql) -> Sql:
        return func.nullif(text, self.text(""))

    def all_bits(self, bit: Sql) -> Sql:
        """An aggregate of powers of two."""
        return func.sum(bit.distinct())

    @abstractmethod
    def form(self, text: Sql, date_format: str | None, code: Callable[[int], int] = int) -> Sql:
        """The `code` of the text's `Form`."""

    def unit_bit(self, text: Sql) -> Sql:
        """The power of two for the place in `UNITS` of an amount's unit; else 0 or NULL."""
        return whole(0)

    @abstractmethod
    def serial(self, text: Sql) -> Sql:
        """Text of up to 15 digits as a number, and any other as -1."""

    def can_parse(self, reading: Reading) -> bool:
        return True

    @abstractmethod
    def parse(self, text: Sql, reading: Reading) -> Sql:
        """A column that has this reading, as a double. Dates and times are in seconds."""

    def _listed(self, rows: Sequence[Sequence[str]], names: Sequence[str]) -> str:
        """Rows of constants, to select from."""
        if self.first_values_column or self.takes_column_names:
            values = ", ".join(f"({', '.join(row)})" for row in rows)
            named = f" ({', '.join(names)})" if self.takes_column_names else ""
            return f"(VALUES {values}) AS listed{named}"
        first = list(map("{} AS {}".format, rows[0], names, strict=True))
        selects = (f"SELECT {', '.join(row)}" for row in [first, *rows[1:]])
        return f"({' UNION ALL '.join(selects)}) AS listed"

    def _written(self, value: float) -> str:
        return f"{value:.16e}"


class PatternDialect(Dialect):
    """Engines with regular expressions, which can read numbers and dates from text."""

    has_try_cast = False

    @abstractmethod
    def matches(self, text: Sql, pattern: str) -> Sql: ...

    def extract(self, text: Sql, pattern: str) -> Sql:
        """The pattern's one group, or NULL."""
        return self.null_if_empty(func.regexp_extract(text, self.text(pattern), whole(1)))

    def form(self, text: Sql, date_format: str | None, code: Callable[[int], int] = int) -> Sql:
        form: Sql = form_of(self, text, date_format, code)
        return form

    def unit_bit(self, text: Sql) -> Sql:
        bits = {unit: 1 << j for j, unit in enumerate(UNITS)}
        found = self.look_up(self.fields(text, UNIT)("unit"), bits)
        return sa.case((self.matches(text, capturing(UNIT)), found))

    def serial(self, text: Sql) -> Sql:
        return self.by_pattern(text, [(SERIAL, self.to_number)], -1)

    def parse(self, text: Sql, reading: Reading) -> Sql:
        number: Sql = sa.cast(parse(self, text, reading), sa.Double)
        if reading.holds != "numbers":
            return self.seconds(number)
        if self.has_try_cast and reading.decimal == ".":
            # Far quicker than a pattern. What else the cast would take is not in such a column.
            cast = func.try_cast(text.op("AS")(sa.literal_column("DOUBLE")))
            return func.coalesce(self.without_nan(cast), number)
        return number

    def month_start(self, year: Sql, month: Sql) -> Sql:
        parts = sa.cast(year, sa.Integer), sa.cast(month, sa.Integer), whole(1)
        return self._days(func.make_date(*parts))

    def replace(self, text: Sql, pattern: str, new: str) -> Sql:
        return func.regexp_replace(text, self.text(pattern), self.text(new), self.text("g"))

    def composed(self, text: Sql) -> Sql:
        """With accents joined to their letters, where the engine can."""
        return text

    def all_bits(self, bit: Sql) -> Sql:
        return func.bit_or(bit)

    def label_key(self, text: Sql) -> Sql:
        seen = self.replace(self.replace(text, f"[{INVISIBLE}]", ""), f"[{SPACES}]+", " ")
        return sa.case(
            (self.matches(text, "^[*-~]+$"), func.lower(text)),
            (self.is_filled(text), func.lower(func.trim(self.composed(seen)))),
        )

    def is_filled(self, text: Sql) -> Sql:
        return sa.and_(text.is_not(None), sa.not_(self.matches(text, BLANK)))

    def cluster_key(self, text: Sql) -> Sql:
        return sa.case((sa.not_(self.matches(text, NO_VALUE)), self.label_key(text)))

    def by_pattern(self, text: Sql, cases: Sequence[Case], otherwise: int | None = None) -> Sql:
        whens = [
            (self.matches(text, pattern), whole(then) if isinstance(then, int) else then(text))
            for pattern, then in cases
        ]
        return sa.case(*whens, else_=None if otherwise is None else whole(otherwise))

    def fields(self, text: Sql, pattern: str) -> Callable[[str], Sql]:
        return lambda name: self.extract(text, capturing(pattern, name))

    def to_number(self, text: Sql, otherwise: int | None = None) -> Sql:
        number = self._parse_double(text)
        return number if otherwise is None else func.coalesce(number, whole(otherwise))

    def look_up(self, text: Sql, numbers: Mapping[str, int]) -> Sql:
        whens = ((self.text(word), whole(number)) for word, number in numbers.items())
        return sa.case(*whens, value=func.lower(text), else_=whole(0))

    def iso_microseconds(self, text: Sql) -> Sql:
        return self.microseconds(sa.cast(text, sa.TIMESTAMP), "date")

    def _days(self, date: Sql) -> Sql:
        return date - sa.literal_column("DATE '1970-01-01'")

    def _parse_double(self, text: Sql) -> Sql:
        return sa.cast(text, sa.Double)


class NanDialect(PatternDialect):
    """Engines in which NaN equals itself and is above every number. All of them can hash."""

    has_hash = True

    def is_filled(self, text: Sql) -> Sql:
        # Text that starts with a digit or a letter is spared the pattern.
        is_plain = self.in_byte_order(text).between(self.text("0"), self.text("z"))
        return sa.case((is_plain, sa.true()), else_=super().is_filled(text))

    def without_nan(self, number: Sql) -> Sql:
        return sa.case((sa.not_(func.isnan(number)), number))

    def bin(self, number: Sql, edges: Sequence[float]) -> Sql:
        return sa.case((sa.not_(func.isnan(number)), super().bin(number, edges)))
