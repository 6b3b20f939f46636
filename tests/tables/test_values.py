"""The rule for reading text, in memory."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import Bins, ValueOptions, frame_table, read_columns

AMOUNTS = np.random.default_rng(0).normal(500, 200, 300).round(2)


def read(values, **options):
    columns = {"x": pa.array(values, pa.string())}
    return read_columns(columns, ValueOptions(all_text=True, **options))[0]["x"].to_pylist()


def column(values):
    return frame_table(pd.DataFrame({"x": values})).column("x")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("$31,250.50", 31250.5),
        ("1.234,5", 1234.5),
        ("1 234,5 kr", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("12%", 12),
        ("(12.00)", -12),
        ("$(12.00)", -12),
        ("12.50-", -12.5),
        ("\u22123", -3),
        ("USD 4.5", 4.5),
        ("1,5E-03", 0.0015),
        ("-inf", -np.inf),
    ],
)
def test_amounts(text, number):
    assert read([text, "NA", "7"]) == [number, None, 7]


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=5, unique=True))
def test_any_float_survives(numbers):
    assert read(list(map(repr, numbers))) == numbers


@given(st.datetimes(dt.datetime(1000, 1, 1), dt.datetime(2200, 1, 1)))
def test_any_moment_survives(moment):
    moment = moment.replace(microsecond=0)
    assert read([moment.isoformat()]) == [moment]
    for form in ("%d/%m/%Y %I:%M:%S %p", "%Y%m%d%H%M%S", "%a (%d %B %Y) %H.%M.%S"):
        assert read([moment.strftime(form)], date_format=form) == [moment]


@pytest.mark.parametrize("form", ["%Q", "%d/%m", "%Y %y", "%Y%"])
def test_a_bad_date_format_is_refused(form):
    with pytest.raises(DefinitionError, match="not valid"):
        ValueOptions(date_format=form)


def test_other_columns_settle_the_decimal_mark():
    columns = {"a": pa.array(["1,234"] * 30), "b": pa.array([f"{j},5" for j in range(30)])}
    found, mark = read_columns(columns, ValueOptions(all_text=True))
    assert (found["a"][0].as_py(), mark) == (1.234, ",")


def test_a_stray_is_named_only_if_five_rows_hold_it():
    with pytest.raises(DataError, match=r"also 'refused' .*--na 'refused'") as caught:
        read([*map(str, range(30)), "Ann Lee", *["refused"] * 5])
    assert "Ann" not in str(caught.value)


@pytest.mark.parametrize(
    "values",
    [
        [*AMOUNTS.tolist(), "?"],
        [*map(Decimal, map(str, AMOUNTS[:9])), *AMOUNTS[9:99], *map(str, AMOUNTS[99:]), None],
        pd.Categorical([*AMOUNTS, None]),
        pd.Categorical([*map(str, AMOUNTS), "NA"]),
        pd.array([*map(str, AMOUNTS), None], pd.ArrowDtype(pa.string())),
    ],
    ids=["marker", "mixed", "categorical", "categorical text", "arrow"],
)
def test_every_way_that_pandas_holds_numbers(values):
    found = column(values)
    assert found.kind == "number"
    np.testing.assert_array_equal(found.numbers, [*AMOUNTS, np.nan])


def test_a_frame_can_name_its_columns_of_labels():
    frame = pd.DataFrame({"x": map(str, range(50)), "y": map(str, range(50))})
    frame.attrs["text_columns"] = ["x"]
    assert [p.kind for p in frame_table(frame[5:]).profiles(["x", "y"])] == ["category", "number"]


def test_some_rows_are_read_as_all_are():
    table = frame_table(pd.DataFrame({"x": ["1.234", *(f"{j},5" for j in range(30))]}))
    part = table.take(np.array([0])).column("x")
    assert (part.kind, part.numbers.tolist()) == ("number", [1234])


def test_numbers_that_repeat_among_words_are_labels():
    ages = [*map(str, range(18, 90)), "90+"] * 5
    profile = column(ages).profile(None)
    assert (profile.kind, profile.distinct, profile.is_identifier) == ("category", 73, False)


def test_few_labels_give_numbers_where_a_model_needs_them():
    assert column(["$1.50", "?", "$3"]).encode(Bins("x", (2.0,))).tolist() == [0, 2, 1]
    assert column(["1 Jan 1960", "1 Jan 1980"]).encode(Bins("x", (0.0,), True)).tolist() == [0, 1]
    with pytest.raises(DataError, match="must hold dates"):
        column(["soon"]).encode(Bins("x", (0.0,), True))
