"""Numbers and dates that are stored as text read as the values they spell, on every engine."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables import (
    Categories,
    SqlSource,
    TextData,
    ValueOptions,
    as_table,
    choose_coding,
)
from fairdisc_plugins.tables._remote import RemoteTable, _profiling
from tests.engines.answers import arrays, assert_same, proxy_scores

N_ROWS = 200
RNG = np.random.default_rng(0)
PAY = RNG.normal(2e4, 3e4, N_ROWS).round(2)
MOMENTS = pd.Timestamp("1975-01-01") + pd.to_timedelta(RNG.integers(1.5e9, size=N_ROWS), unit="s")
EXACT = MOMENTS + pd.to_timedelta(RNG.integers(1000, size=N_ROWS), unit="ms")
SEX = np.where(PAY > 2e4, "m", "f")


def seconds(moments):
    return (moments - pd.Timestamp(0)).as_unit("us").asi8 / 1e6


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


SPELT = {
    "plain": ([f"{x}" for x in PAY], PAY),
    "padded": ([f"\u200b {x}\n" for x in PAY], PAY),
    "science": ([f"{x:.10E}" for x in PAY], PAY),
    "dollars": ([f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})" for x in PAY], PAY),
    "euros": ([f"{european(x)}\u00a0€" for x in PAY], PAY),
    "percent": ([f"{x}%" for x in PAY], PAY),
    "ages": ([f"{x:.0f}" for x in PAY % 40 // 1], PAY % 40 // 1),
    "iso": (EXACT.strftime("%Y-%m-%dT%H:%M:%S.%f"), seconds(EXACT)),
    "zoned": (EXACT.strftime("%Y-%m-%d %H:%M:%S.%f-03:30"), seconds(EXACT) + 3.5 * 3600),
    "american": (MOMENTS.strftime("%m/%d/%Y %I:%M:%S %p"), seconds(MOMENTS)),
    "german": (MOMENTS.strftime("%d.%m.%Y"), seconds(MOMENTS.normalize())),
    "named": (MOMENTS.strftime("%d-%b-%y"), seconds(MOMENTS.normalize())),
    "long": (MOMENTS.strftime("%B %d, %Y"), seconds(MOMENTS.normalize())),
    "clock": (MOMENTS.strftime("%H:%M:%S"), seconds(MOMENTS) % 86400),
}
MARKERS = ["?", "NA", "", None, " n/a ", "None", "nan", "-", ".", "--"]
TEXT = pd.DataFrame(
    {"sex": [*SEX, *("fm" * 5)], **{name: [*text, *MARKERS] for name, (text, _) in SPELT.items()}}
)
TYPED = pd.DataFrame(
    {"sex": TEXT["sex"], **{name: pd.Series(numbers) for name, (_, numbers) in SPELT.items()}}
)
DATES = ["iso", "zoned", "american", "german", "named", "long"]
TYPED[DATES] = (TYPED[DATES] * 1e6).round().apply(pd.to_datetime, unit="us")


@pytest.fixture(params=["frame", "sqlite", "relation", "postgres", "polars", "spark"])
def place(request):
    """Puts a frame where it is to be counted."""
    return (
        (lambda x: x) if request.param == "frame" else request.getfixturevalue(request.param).open
    )


def answers(table, columns):
    sex, *profiles = table.profiles(["sex", *columns])
    groups = table.groups([Categories.of(sex)])
    codings = [choose_coding(profile, 4) for profile in profiles]
    return {
        "profiles": {p.column: (p.kind, p.values, p.weights) for p in profiles},
        "codings": codings,
        "crosstabs": [arrays(counts) for counts in table.crosstabs(groups, codings)],
        "moments": [m.first for m in table.moments(groups, columns)],
        "complete": table.complete(columns[:2]).groups(groups.codings).counts.rows,
    }


def test_text_reads_as_the_values_that_it_spells(place, request):
    # Spark takes seconds to compile each form, so it gets one of each kind.
    columns = ["dollars", "zoned"] if "spark" in request.node.name else list(SPELT)
    assert_same(answers(as_table(place(TEXT)), columns), answers(as_table(TYPED), columns), 1e-13)


@pytest.mark.parametrize("stray", [False, True])
def test_one_stray_is_seen_however_few_values_are_counted(relation, monkeypatch, stray):
    monkeypatch.setattr(_profiling, "_VALUES_COUNTED", 100)
    values = [f"{j}.5" for j in range(5000)] + ["oops"] * stray
    table = as_table(relation.open(pd.DataFrame({"x": values})))
    if stray:
        with pytest.raises(DataError, match="1 other value"):
            table.profiles(["x"])
    else:
        assert table.profiles(["x"])[0].kind == "number"


def test_a_repeated_number_is_parsed_in_the_engine_too(store, monkeypatch):
    """Without a tally to answer from, bins, moments and samples parse each row."""
    table = as_table(store.open(TEXT))
    sex, ages = table.profiles(["sex", "ages"])
    groups, bins = table.groups([Categories.of(sex)]), choose_coding(ages, 4)
    monkeypatch.setattr(RemoteTable, "_find", lambda *_: None)
    [counts], [moments] = table.crosstabs(groups, [bins]), table.moments(groups, ["ages"])
    typed = as_table(TYPED)
    assert_same(arrays(counts), arrays(typed.crosstabs(groups, [bins])[0]))
    assert_same(moments.first, typed.moments(groups, ["ages"])[0].first)


def test_a_proxy_stored_as_text_is_found(place):
    text, typed = (frame[["sex", "dollars"]] for frame in (TEXT, TYPED))
    assert_same(proxy_scores(place(text), sensitive="sex"), proxy_scores(typed, sensitive="sex"))


def test_codes_identifiers_and_few_labels_stay_text(place, request):
    serial = np.arange(N_ROWS)
    frame = pd.DataFrame(
        {
            "zip": [f"{j * 401:05d}" for j in serial],
            "serial": [f"{100_000 + 2 * j}" for j in serial],
            "card": [f"{4 * 10**15 + j}" for j in serial],
            "phone": [f"+44 123 456 {j:03d}" for j in serial],
            "dashes": [f"555-123-{j:04d}" for j in serial],
            "hex": [f"{x:08x}" for x in np.random.default_rng(1).integers(2**32, size=N_ROWS)],
            "note": [f"{j} High Street" for j in serial],
            "version": [f"1.{j // 20}.{j % 20}" for j in serial],
            "money": ["$12", "€12"] * 100,
            "section": ["1.1", "1.10"] * 100,
            "answer": ["1", "2", "NA", "2"] * 50,
        }
    )
    if "spark" in request.node.name:  # It takes seconds to plan the ranking of each identifier.
        frame = frame.drop(columns=["card", "phone", "dashes", "hex", "note", "version"])
    profiles = as_table(place(frame)).profiles(list(frame))
    assert {profile.kind for profile in profiles} == {"category"}
    assert [p.column for p in profiles if p.is_identifier] == list(frame)[:-3]
    levels = [Categories.of(profile).levels for profile in profiles[-3:]]
    assert levels == [("$12", "€12"), ("1.1", "1.10"), ("1", "2")]


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ([*map(str, PAY[1:]), "ask Ann Lee"], "numbers, but also 1 other value"),
        ([*map(str, PAY[40:]), *(f"Ann {j}" for j in range(40))], "also 40 other values"),
        ([*(f"{abs(x):.0f}" for x in PAY[1:]), "1" * 16], "numbers, but also 1 other value"),
        ([f"{'$€'[j % 2]}{x}" for j, x in enumerate(PAY)], "more than one unit"),
        ([f"{abs(x):,.0f}" for x in PAY], "decimals or thousands"),
        ([f"{j % 12 + 1}/{j % 11 + 1}/{1800 + j}" for j in range(N_ROWS)], "day or the month"),
        ([*MOMENTS[1:].strftime("%d/%m/%Y"), "30/02/2020"], "dates, but also 1 other value"),
        ([*map(str, PAY), *["withheld"] * 400], "numbers, but also"),
        ([f"{x / 1000:.3f}k" for x in PAY], "a form that cannot be read"),
        ([moment.ctime() for moment in MOMENTS], "a form that cannot be read"),
        ([str(moment - MOMENTS[0]) for moment in MOMENTS], "a form that cannot be read"),
    ],
    ids=["stray", "strays", "code", "units", "comma", "order", "day", "word", "k", "ctime", "span"],
)
def test_what_cannot_be_read_is_not_an_identifier(place, values, fault):
    with pytest.raises(DataError, match=fault) as caught:
        as_table(place(pd.DataFrame({"x": values}))).profiles(["x"])
    assert "Ann" not in str(caught.value)


def test_long_numbers_that_are_not_serial_are_numbers(place):
    frame = pd.DataFrame(
        {
            "rank": np.arange(N_ROWS) + 1,
            "spread": np.abs(PAY * 100).round() + 100_000,
            "ties": np.arange(N_ROWS) * 3 // 4 + 100_000,
        }
    )
    profiles = as_table(place(frame.astype(int).astype(str))).profiles(list(frame))
    assert [profile.kind for profile in profiles] == ["number"] * 3


def test_levels_that_were_stored_as_text_still_match(place):
    frame = pd.DataFrame({"x": [*(f"{j}.50" for j in range(30)), "NA", ""] * 3})
    stored = Categories("x", ("1.50", "NA", 2.5))
    groups = as_table(place(frame)).groups([stored])
    assert dict(zip(groups.labels, groups.counts.rows, strict=True)) == {
        **dict.fromkeys(["1.50", "NA", 2.5, "(missing)"], 3),
        "(unseen)": 84,
    }


def test_options_reach_the_engine(place):
    frame = pd.DataFrame(
        {
            "few": ["1", "2", "unknown", "1.0"] * 50,
            "kept": np.arange(N_ROWS) % 2,
            "coded": [-99, 5] * 100,
            "weight": [f"{j + 1},000" for j in range(N_ROWS)],
            "day": pd.date_range("2020-01-01", periods=N_ROWS).strftime("%Y%m%d"),
        }
    )
    options = ValueOptions(
        decimal=",", date_format="%Y%m%d", missing=("unknown", "-99"), text=("kept",), all_text=True
    )
    profiles = as_table(TextData(place(frame), options)).profiles(list(frame))
    assert [(p.kind, p.rows, min(p.values), p.distinct) for p in profiles] == [
        ("number", 150, 1, 2),
        ("category", 200, "0", 2),
        ("number", 100, 5, 1),
        ("number", 200, 1, 200),
        ("date", 200, dt.datetime(2020, 1, 1, tzinfo=dt.UTC).timestamp(), 200),
    ]


def test_reading_text_adds_no_scan(relation, traffic):
    frame = pd.DataFrame({"sex": SEX, "age": PAY % 40 // 1, "id": [f"k{j}" for j in range(N_ROWS)]})
    counts = []
    for stored in (frame, frame.astype(str)):
        traffic.clear()
        table = as_table(relation.open(stored))
        assert table.narrow(["sex", "age"]).profiles(["age"])[0].kind == "number"
        assert table.profiles(["id"])[0].is_identifier
        counts.append(len(traffic))
    assert counts[0] == counts[1]


def test_past_the_cap_a_sample_is_read_as_the_whole_is(relation):
    rng = np.random.default_rng(2)
    typed = pd.DataFrame({"x": rng.normal(5e4, 1e4, 70_000).round(2), "y": np.arange(70_000) % 30})
    text = pd.DataFrame({"x": typed["x"].map("${:,.2f}".format), "y": typed["y"].astype(str)})
    sample = as_table(relation.open(text)).sample(["x", "y"], 10, 0)
    assert [sample.column(name).kind for name in text] == ["number"] * 2
    assert np.isin(sample.column("x").numbers, typed["x"]).all()


def test_times_bytes_and_nested_values(place, request):
    stored = pa.table(
        {
            "time": [moment.time() for moment in MOMENTS],
            "bytes": [str(x).encode() for x in PAY],
            "list": [[x] for x in PAY],
        }
    )
    engine = request.node.callspec.params["place"]
    if engine in ("sqlite", "postgres"):
        bytes_of = "CAST(plain AS BLOB)" if engine == "sqlite" else "convert_to(plain, 'UTF8')"
        time_of = "time(clock)" if engine == "sqlite" else "clock::time"
        source = place(TEXT[:N_ROWS])
        query = f"SELECT {time_of} AS time, {bytes_of} AS bytes FROM {source.table}"
        data = SqlSource(source.database, query=query)
    else:
        # Spark has no type for a time of day.
        data = place(stored.drop_columns("time") if engine == "spark" else stored)
    table = as_table(data)
    for name, expected in [("time", SPELT["clock"][1]), ("bytes", PAY)]:
        if name in table.columns:
            assert_same(table.profiles([name])[0].values, np.unique(expected))
    if "list" in table.columns:
        assert [p.is_nested for p in table.profiles(["list", "bytes"])] == [True, False]


def test_lists_and_records_written_as_text(place):
    frame = pd.DataFrame(
        {
            "list": [f"[{x}, 1]" for x in PAY],
            "record": [f'{{"pay": {x}}}' for x in PAY],
            "key": [f"{{{j}-ab}}" for j in range(N_ROWS)],
        }
    )
    profiles = as_table(place(frame)).profiles(list(frame))
    assert [profile.is_nested for profile in profiles] == [True, True, False]


def test_zoned_nanoseconds_in_duckdb():
    rows = duckdb.sql("SELECT '2020-01-01 02:00:00.000001+02'::TIMESTAMPTZ_NS AS x")
    [profile] = as_table(rows).profiles(["x"])
    assert (profile.kind, profile.values.tolist()) == ("date", [1577836800.000001])
