"""Find what a column of text holds, while its values stay in the engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._engines import Dialect, PatternDialect, Sql
from fairdisc_plugins.tables._profile import FEW_VALUES
from fairdisc_plugins.tables._values import (
    MISSING_FORMS,
    NESTED,
    NOT_VALUES,
    NUMBER_FORMS,
    UNITS,
    Form,
    Reading,
    ValueOptions,
    choose_reading,
)

if TYPE_CHECKING:
    from fairdisc_plugins.tables._remote._rows import EngineRows

_MANY = 100
"""With more distinct values than this, it matters only which forms occur, unless some are stray."""
_WORDS = MISSING_FORMS | {Form.CODE, Form.WORDS, Form.OTHER}
_PLAIN = {*NUMBER_FORMS, Form.PADDED}


def cannot_parse(name: str) -> DataError:
    return DataError(
        f"Column {quoted(name)} may hold amounts or dates as text, which cannot be read in this "
        "database. Cast it in the query, or leave it out."
    )


def form_totals(dialect: Dialect, text: Sql, options: ValueOptions) -> list[Sql]:
    """Two aggregates, with a bit for each form and unit that occurs. Any scan can take them."""
    bits = dialect.form(text, options.date_format, lambda form: 1 << form), dialect.unit_bit(text)
    return [dialect.all_bits(sa.case((text.is_not(None), bit))) for bit in bits]


def serial_ends(dialect: Dialect, text: Sql) -> list[Sql]:
    """Two aggregates: the least and the greatest whole number. Any other text counts as -1."""
    ids = sa.case((dialect.null_if_empty(text).is_not(None), dialect.serial(text)))
    return [func.min(ids), func.max(ids)]


def forms_in(bits: float) -> set[Form]:
    """From the first of `form_totals`."""
    return {form for form in Form if int(bits) >> form & 1}


def are_only_words(totals: Sequence[float]) -> bool:
    """Whether `form_totals` saw values, and none that is anything like a number or a date."""
    forms = forms_in(totals[0])
    return bool(forms - MISSING_FORMS) and forms <= _WORDS


def read_in_engine(
    rows: EngineRows,
    name: str,
    totals: Sequence[float] | None = None,
    distinct: int = 0,
    options: ValueOptions | None = None,
) -> Reading:
    """`totals` are the column's `form_totals`, and `distinct` its values, if a scan has them."""
    options = options or rows.options
    if name in options.text:
        return Reading()
    if rows.storage(name) == "nested":
        return NESTED
    source = rows.plain({"x": rows.stored(name)}).subquery()
    if totals is None:
        totals = rows.one_row(form_totals(rows.dialect, source.c.x, options))
    form_bits, unit_bits = (int(total) if total == total else 0 for total in totals)
    forms = forms_in(form_bits)
    if Form.GIVEN_DATE in forms and forms & {*NUMBER_FORMS}:
        # Some amounts look like 20240131 by chance.
        return read_in_engine(rows, name, None, distinct, replace(options, date_format=None))
    if forms <= _WORDS:
        return choose_reading(name, dict.fromkeys(forms, distinct), (), options)
    units = [unit for j, unit in enumerate(UNITS) if unit_bits >> j & 1]
    found = dict.fromkeys(forms, _MANY)
    is_settled = distinct > _MANY and not forms & NOT_VALUES
    if is_settled:
        is_settled = (
            choose_reading(name, found, units, replace(options, all_text=False)).holds != "text"
        )
    if not is_settled:
        found = _count_forms(rows, source.c.x, options)
    reading = choose_reading(name, found, units, options)
    if isinstance(rows.dialect, PatternDialect):
        return reading
    # What this engine could not tell apart might be numbers, so it must not be taken for labels.
    if reading.refusal and Form.UNREADABLE in forms:
        if sum(found.values()) > FEW_VALUES:
            raise cannot_parse(name)
        return Reading(refusal=str(cannot_parse(name)))
    return replace(reading, is_plain=reading.decimal == ".") if forms & _PLAIN else reading


def _count_forms(rows: EngineRows, text: Sql, options: ValueOptions) -> dict[Form, int]:
    values = sa.select(text.label("x")).where(text.is_not(None)).distinct().subquery()
    each = sa.select(rows.dialect.form(values.c.x, options.date_format).label("f")).subquery()
    columns: list[Sql] = [each.c.f, rows.dialect.count().label("n")]
    counted = rows.engine.fetch(sa.select(*columns).group_by(each.c.f))
    return {Form(row["f"]): row["n"] for row in counted.to_pylist()}
