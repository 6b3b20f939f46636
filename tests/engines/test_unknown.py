"""A database that we do not know gives pandas' answer or none. It never sets an amount aside."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.gates import ExpectOutcomeRatioToBeAbove, run_suite
from fairdisc_plugins.tables import (
    SqlSource,
    TextData,
    ValueOptions,
    as_table,
)
from fairdisc_plugins.tables._engines import _choice, _database
from fairdisc_plugins.tables._engines._portable import Portable
from fairdisc_plugins.tables._remote import _table
from fairdisc_plugins.tables._values import Form, Reading, TextColumn
from tests.engines.answers import assert_same
from tests.engines.test_spellings import KEYS, PROXIES, is_set_aside, named
from tests.engines.test_text_values import TEXT, TYPED, answers
from tests.engines.test_types import awkward, every_answer, no_joint_tallies  # noqa: F401

FAIR = pd.DataFrame({"sex": ["f", "m"] * 200, "hired": [1, 1, 0, 0] * 100})
GATE = ExpectOutcomeRatioToBeAbove(group_columns="sex", target_column="hired", favorable_label=1)
MEMORY = sa.create_engine("sqlite://")


@pytest.fixture(autouse=True)
def known_to_nobody(monkeypatch):
    monkeypatch.setattr(_choice, "BACKENDS", {})


def test_types_nan_and_names(postgres, awkward, no_joint_tallies):  # noqa: F811
    expected = every_answer(as_table(awkward.to_pandas(), "survey"))
    assert_same(every_answer(as_table(postgres.open(awkward), "survey")), expected)


def test_plain_numbers_are_read_from_text(postgres):
    columns = ["plain", "ages"]
    found, expected = (answers(as_table(x), columns) for x in (postgres.open(TEXT), TYPED))
    assert_same(found, expected, 1e-13)


def test_amounts_that_repeat_are_counted_as_text_and_then_read(postgres):
    frame = pd.concat([TEXT[["sex", "dollars"]]] * 3)
    found, expected = (answers(as_table(x), ["dollars"]) for x in (postgres.open(frame), frame))
    assert_same(found, expected)


def test_a_sample_does_not_take_such_amounts_for_labels(postgres, monkeypatch):
    monkeypatch.setattr(_table, "MAX_CELLS", 100)
    table = as_table(postgres.open(pd.concat([TEXT[["dollars"]]] * 3)))
    with pytest.raises(DataError, match="Cast it in the query"):
        table.sample(["dollars"], 50, 0).profiles(["dollars"])


def test_no_spelling_is_set_aside_and_plain_keys_are(postgres):
    proxies = dict([*PROXIES.items()][::12] + [*PROXIES.items()][-5:])
    keys = ["{j:07d}", "C{r}", "EMP-{j:05d}", "u{x}@example.com", "customer_id", "uuid"]
    frame = pd.DataFrame(named(proxies | {x: KEYS[x] for x in keys}))
    table = as_table(postgres.open(frame))
    assert [x for x in frame if is_set_aside(table, x)] == list(frame)[len(proxies) :]


def test_dates_in_a_given_format_are_not_read_as_numbers(postgres):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=99).strftime("%d%m%Y")})
    table = as_table(TextData(postgres.open(frame), ValueOptions(date_format="%d%m%Y")))
    with pytest.raises(DataError, match="Cast it in the query"):
        table.profiles(["day"])


def check_forms(values):
    """Each value has the form and the number that patterns give, or is marked as unreadable."""
    dialect, text = Portable(), sa.column("x")
    plain = Reading("numbers", is_plain=True)
    select = sa.select(dialect.form(text, None), dialect.parse(text, plain))
    pd.DataFrame({"x": values}).to_sql("given", MEMORY, if_exists="replace")
    with MEMORY.connect() as connection:
        found = connection.execute(select.select_from(sa.table("given"))).all()
    column = TextColumn("x", pa.array(values))
    for value, (form, number), *expected in zip(
        values, found, column.forms(), column.numbers(plain), strict=True
    ):
        if form in (Form.WORDS, Form.OTHER):
            assert expected[0] in (Form.WORDS, Form.OTHER), value
        elif form != Form.UNREADABLE:
            assert form == expected[0], value
            assert form not in (Form.WHOLE, Form.POINT, Form.PADDED) or number == expected[1]


def test_forms_of_every_spelling():
    check_forms([x for column in (PROXIES | KEYS).values() for x in column[:4]])


PIECES = [*"0017-.,_ ew@Qx", "00", "12345", "2024", "usd", "Jan", "ca", "NA", "9" * 14, "\u0663"]


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=50))
def test_forms_of_any_text(values):
    check_forms(values)


def test_a_sample_needs_no_hash(postgres, monkeypatch):
    monkeypatch.setattr(_table, "MAX_CELLS", 100)
    frame = pd.DataFrame({"x": np.where(np.arange(6000) % 5 < 2, 0, np.arange(6000))})
    sample = as_table(postgres.open(frame)).sample(["x"], 1000, 0)
    x = sample.column("x").numbers
    assert sample.counts.shares[x == 0].sum() == pytest.approx(0.4, abs=0.03)
    assert x[x > 0].mean() == pytest.approx(3000, rel=0.03)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: round(x, 14) if isinstance(x, float) else x,
        lambda x: x.encode("ascii", "replace").decode() if isinstance(x, str) else x,
        lambda x: x if x is None else str(x),
    ],
    ids=["rounds", "loses letters", "gives only text"],
)
def test_a_driver_that_changes_values_gets_no_pass(sqlite, monkeypatch, change):
    assert not run_suite(sqlite.open(FAIR), [GATE]).checks[0].blocks
    as_arrow = _database.as_arrow

    def changed(batches, names):
        return as_arrow(([list(map(change, row)) for row in rows] for rows in batches), names)

    monkeypatch.setattr(_database, "as_arrow", changed)
    [check] = run_suite(sqlite.open(FAIR), [GATE]).checks
    assert check.blocks
    assert "cannot be trusted" in check.reason


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ("CAST(sex AS BLOB)", "has a type that cannot be read"),
        ("CASE WHEN hired THEN 1 ELSE sex END", "could not read the data"),
    ],
)
def test_a_type_that_it_cannot_name_gets_no_pass(sqlite, column, reason):
    rows = SqlSource(sqlite.engine, query=f"SELECT {column} AS sex, hired FROM {sqlite.put(FAIR)}")
    [check] = run_suite(rows, [GATE]).checks
    assert check.blocks
    assert reason in check.reason
