"""Select the rows that meet a condition in GX's stored form, on any engine."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, cast

import narwhals as nw
import pandas as pd

from fairdisc_plugins._utils.wording import short
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.tables import SqlSource, check_names, column_names, engine_errors, load_rows

type Condition = Mapping[str, Any]

_JOINS = {"and": operator.and_, "or": operator.or_}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MEMBERSHIPS = ("IN", "NOT_IN")


def read_condition(condition: Any) -> Condition | None:
    """The stored form of a condition that is given so, or as one of GX's objects."""
    if condition is None:
        return None
    stored: Condition = condition.dict() if hasattr(condition, "dict") else condition
    if not _is_sound(stored):
        raise DefinitionError(
            f"row_condition must be a GX condition, or its stored form; got {short(condition)}."
        )
    return stored


def condition_columns(condition: Condition | None) -> list[str] | None:
    """The columns that it names, or None if it is text that only an engine can read."""
    match condition:
        case None:
            return []
        case {"type": "pass_through"}:
            return None
        case {"conditions": parts}:
            return [name for part in parts for name in condition_columns(part) or []]
    return [condition[side]["name"] for side in ("column", "other_column") if side in condition]


def condition_in_words(condition: Condition) -> str:
    match condition:
        case {"pass_through_filter": text}:
            return str(text)
        case {"type": join, "conditions": parts}:
            return "(" + f" {join.upper()} ".join(map(condition_in_words, parts)) + ")"
        case {"is_null": is_null}:
            test = "IS NULL" if is_null else "IS NOT NULL"
        case {"operator": sign, "other_column": other}:
            test = f"{sign} {other['name']}"
        case {"operator": "IN" | "NOT_IN" as sign, "parameter": values}:
            test = f"{sign} ({', '.join(map(str, values))})"
        case _:
            test = f"{condition['operator']} {condition['parameter']}"
    return f"{condition['column']['name']} {test}"


def rows_where(data: Any, condition: Condition | None) -> Any:
    """The rows that GX would select: by SQL's rules in a database or Spark, else by pandas'."""
    if condition is None:
        return data
    # SQLite would read a quoted name that is no column's as a constant.
    check_names(condition_columns(condition) or [], column_names(data))
    with engine_errors("The row condition"):
        if condition["type"] == "pass_through":
            return _query(data, condition["pass_through_filter"])
        if isinstance(data, SqlSource):
            return SqlSource(data.database, query=select_rows(data).where(_fold(condition, _sql)))
        frame = nw.from_native(data)
        return frame.filter(_fold(condition, lambda test: _expression(test, frame))).to_native()


def select_rows(source: SqlSource, columns: list[str] | None = None) -> Any:
    import sqlalchemy as sa

    wanted: list[Any] = list(map(sa.column, columns or [])) or [sa.text("*")]
    return sa.select(*wanted).select_from(source.rows())


def as_pandas(data: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """The rows in memory, with at least these columns."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, SqlSource):
        loaded = load_rows(SqlSource(data.database, query=select_rows(data, columns)))
        rows = loaded.to_numpy().tolist()
        return pd.DataFrame.from_records(rows, columns=loaded.columns, coerce_float=True)
    with engine_errors("The engine"):
        frame = nw.from_native(data)
        wanted = frame.select(columns) if columns else frame
        return cast(pd.DataFrame, wanted.lazy().collect().to_pandas())


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.")


def _is_sound(condition: Any) -> bool:
    match condition:
        case {"type": "and" | "or", "conditions": [*parts]}:
            return bool(parts) and all(_is_sound(p) and condition_columns(p) for p in parts)
        case {"type": "comparison", "column": {"name": str()}, "operator": sign, "parameter": x}:
            is_list = isinstance(x, list | tuple | set)
            return is_list if sign in _MEMBERSHIPS else sign in _COMPARISONS and x is not None
        case {
            "type": "column_comparison",
            "column": {"name": str()},
            "other_column": {"name": str()},
            "operator": sign,
        }:
            return sign in _COMPARISONS
        case {"type": "nullity", "column": {"name": str()}, "is_null": bool()}:
            return True
        case {"type": "pass_through", "pass_through_filter": str()}:
            return True
    return False


def _query(data: Any, text: str) -> Any:
    if isinstance(data, SqlSource):
        raise DefinitionError("A row condition in pandas or Spark text cannot run in a database.")
    return data.filter(text) if is_spark(data) else as_pandas(data).query(text)


def _fold(condition: Condition, build: Callable[[Condition], Any]) -> Any:
    if join := _JOINS.get(condition["type"]):
        return reduce(join, [_fold(part, build) for part in condition["conditions"]])
    return build(condition)


def _sql(test: Condition) -> Any:
    import sqlalchemy as sa

    column: Any = sa.column(test["column"]["name"])
    if test["type"] == "nullity":
        return column.is_(None) if test["is_null"] else column.is_not(None)
    if test["operator"] in _MEMBERSHIPS:
        return (column.in_ if test["operator"] == "IN" else column.not_in)(list(test["parameter"]))
    other = test.get("other_column")
    value = sa.column(other["name"]) if other else sa.literal(test["parameter"])
    return _COMPARISONS[test["operator"]](column, value)


def _expression(test: Condition, frame: Any) -> nw.Expr:
    schema, engine = frame.collect_schema(), frame.implementation

    def is_blank(name: str) -> nw.Expr:
        # To pandas NaN is a blank, and to Polars and DuckDB it is the largest number.
        has_nan = schema[name].is_float() and not engine.is_spark_like()
        return nw.col(name).is_null() | nw.col(name).is_nan() if has_nan else nw.col(name).is_null()

    name = test["column"]["name"]
    column, blank = nw.col(name), is_blank(name)
    if test["type"] == "nullity":
        return blank if test["is_null"] else ~blank.fill_null(False)
    sign = test["operator"]
    if other := test.get("other_column"):
        is_known = ~(blank | is_blank(other["name"]))
        met: nw.Expr = _COMPARISONS[sign](column, nw.col(other["name"])) & is_known
        return met
    if sign in _MEMBERSHIPS:
        met = column.is_in(list(test["parameter"]))
        met = met if sign == "IN" else ~met
    else:
        value = test["parameter"]
        # A stored suite holds a date as text.
        is_date = isinstance(value, str) and schema[name] in (nw.Date, nw.Datetime)
        met = _COMPARISONS[sign](column, pd.Timestamp(value).to_pydatetime() if is_date else value)
    if engine.is_spark_like():
        return met
    # A file must give the same rows whether pandas or DuckDB reads it.
    return met | blank if sign in ("!=", "NOT_IN") else met & ~blank
