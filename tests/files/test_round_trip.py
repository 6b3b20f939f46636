"""Every value survives a copy from any format to any other, or the copy is refused.

Inputs are written, and outputs read, without the code under test.
"""

import csv
import datetime as dt
import gzip
import json
import math
import random
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from fairdisc_plugins import DataError, files
from tests.engines.postgres import postgres_url as postgres_url

RANDOM = random.Random(0)
FLOATS = [RANDOM.random() * 10 ** RANDOM.randint(-300, 300) for _ in range(5)]
NOON = dt.datetime(2024, 1, 31, 12)
NANOS = [pd.Timestamp(NOON) + pd.Timedelta(k) for k in (1, 2, 999)]
TEXTS = {
    "awkward": [
        "=1+1",
        'a "b", c;\t',
        "two\nlines",
        "x\r\ny\rz",
        " padded ",
        "é",
        "_x000D_",
        "\x01",
    ],
    "prices": ["$12", "€12", "£12"],
    "one unit": ["$12", "$13"],
    "versions": ["1.1", "1.10", "2"],
    "codes": ["007", "7", "+7"],
    "markers": ["1", "NA", "?", "-", None],
    "long digits": ["12345678901234567890123", "12345678901234567890124", "1e400"],
    "long fractions": ["0.12345678901234567890123", "0.5"],
    "spelled numbers": ["1.50", "2", "-3e2", None],
    "spelled dates": ["31/01/2024", "13/02/2024"],
}
NUMBERS = {"floats": [*FLOATS, 0.1 + 0.2, 1e20, 5e-324], "whole": [2**53 + 1, -(2**63), 3, None]}
TIMES = {
    "durations": [dt.timedelta(days=400, milliseconds=7), dt.timedelta(seconds=-5), None],
    "times": [dt.time(1, 2, 3, 4000), dt.time(0)],
    "moments": [NOON, NOON.replace(hour=0), None],
}
NESTED = {
    "lists": [[RANDOM.random() for _ in range(1200)], [], None],
    "records": [{"a": 1, "b": ["x"]}, {"a": None, "b": []}],
}
TYPED = {
    **TEXTS,
    **NUMBERS,
    **TIMES,
    **NESTED,
    "not a number": [math.nan, None, math.inf, -math.inf, 1.5],
    "empty text": ["", None, " ", "a"],
    "booleans": [True, False, None],
    "bytes": [b"\x00\xff", b"abc", None],
    "decimals": [Decimal("12345678901234567890.12"), Decimal("1.10")],
    "microseconds": [NOON.replace(microsecond=1), dt.datetime(1, 1, 1), dt.datetime.max],
    "short durations": [dt.timedelta(microseconds=1), dt.timedelta(microseconds=2)],
    "old days": [dt.date(1850, 1, 1), dt.date(2024, 2, 29)],
    "zoned": [NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=2)))],
    "nanoseconds": NANOS,
}
MIXED = {"mixed": [1, "a", 2.5, None], "twins": [1, "1"]}
COLUMNS = {
    "csv": TEXTS,
    "tsv": TEXTS,
    "parquet": {
        **TYPED,
        "zoned nanoseconds": [x.tz_localize("Asia/Kolkata") for x in NANOS],
        "nanosecond durations": [pd.Timedelta(1), pd.Timedelta(2)],
    },
    "duckdb": TYPED,
    "jsonl": {
        **TEXTS,
        **NUMBERS,
        **NESTED,
        **MIXED,
        "huge": [10**30, 10**30 + 1, 1],
        "huge among floats": [2**53 + 1, 0.5],
        "flags among numbers": [1.5, True],
        "uneven records": [{"a": 1}, {"b": 2}],
        "empty records": [{}, None],
        "uneven lists": [[1, "a"], [[2]]],
    },
    "xlsx": {
        **{name: values for name, values in TEXTS.items() if name != "awkward"},
        **TIMES,
        **MIXED,
        "large": [1e20, 1.5e300, 123456789012345, 2.0**60],
        "errors": ["#DIV/0!", "#N/A", 1, None],
        "times among numbers": [NOON, 3, dt.time(1), True],
    },
    "db": {**TEXTS, **NUMBERS, **MIXED, "bytes among text": [b"a", "a"]},
}
REFUSED = {
    ("twins", "csv"),
    ("twins", "tsv.gz"),
    ("twins", "parquet"),
    ("empty text", "xlsx"),
}


def arrow(values):
    is_fine = isinstance(values[0], pd.Timestamp | pd.Timedelta)
    return pa.array(pd.Series(values)) if is_fine else pa.array(values)


def save(columns, path):
    kind, rows = path.suffix[1:], list(zip(*columns.values(), strict=True))
    if kind in ("csv", "tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows([columns, *rows])
    elif kind == "jsonl":
        path.write_text("\n".join(json.dumps(dict(zip(columns, x, strict=True))) for x in rows))
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [list(columns), *rows]:
            book.active.append(row)
        book.save(path)
    elif kind == "db":
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(f"CREATE TABLE t ({', '.join(map(json.dumps, columns))})")
            connection.executemany(f"INSERT INTO t VALUES ({','.join('?' * len(columns))})", rows)
        return files.Source(f"sqlite:///{path}", table="t")
    else:
        table = pa.table({name: arrow(values) for name, values in columns.items()})
        if kind == "duckdb":
            with duckdb.connect(path) as connection:
                connection.from_arrow(table).create("t")
            return files.Source(f"duckdb:///{path}", table="t")
        pq.write_table(table, path)
    return files.Source(str(path))


def load(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".jsonl":
        rows = [
            json.loads(x, parse_float=Decimal, parse_constant=pytest.fail)
            for x in path.read_text().splitlines()
        ]
        return {name: [row[name] for row in rows] for name in rows[0]}
    if path.suffix == ".xlsx":
        with CalamineWorkbook.from_path(path) as book:
            sheet = book.get_sheet_by_name("data", load_merged_cells=False)
            names, *rows = sheet.to_python(empty_as_none=True)
        return dict(zip(names, zip(*rows, strict=True), strict=True))
    separator = "," if path.suffix == ".csv" else "\t"
    rows = duckdb.read_csv(
        path, sep=separator, header=True, all_varchar=True, allow_quoted_nulls=False
    )
    return pa.table(rows).to_pydict()


def survives(was, now):
    """Whether `now` is the value, or text from which Python's own parsers recover it."""
    if was is None or now is None:
        return was is now
    if isinstance(was, str):
        return was == now or (not isinstance(now, str | bool) and Decimal(was) == Decimal(str(now)))
    if isinstance(was, list | dict):
        now = json.loads(now) if isinstance(now, str) else now
        keys = list(was) if isinstance(was, dict) else range(len(was))
        return len(was) == len(now) and all(survives(was[key], now[key]) for key in keys)
    if isinstance(was, bool):
        return str(was) == str(now)
    if isinstance(was, bytes):
        return was == (bytes.fromhex(now[2:]) if isinstance(now, str) else now)
    if isinstance(was, float):
        return was == float(now) or (math.isnan(was) and math.isnan(float(now)))
    if isinstance(was, int | Decimal):
        return was == Decimal(str(now) if isinstance(was, Decimal) else now)
    if isinstance(was, dt.timedelta):
        return was == pd.Timedelta(now)
    if isinstance(was, dt.time):
        return was == dt.time.fromisoformat(str(now))
    if isinstance(was, pd.Timestamp):
        return was == pd.Timestamp(now)
    return dt.datetime.fromisoformat(str(was)) == dt.datetime.fromisoformat(str(now))


def copy(source, path):
    sheet = files.read(source)
    files.write_frame(pd.DataFrame(), path, files.cells_for(sheet, path), sheet)
    return load(path)


@pytest.mark.parametrize("target", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("origin", COLUMNS)
def test_every_value_survives_or_the_copy_is_refused(tmp_path, origin, target):
    shuffle = random.Random(f"{origin} {target}").sample
    columns = {name: shuffle((x * 8)[:8], 8) for name, x in COLUMNS[origin].items()}
    row, out = {"row": [f"r{k}" for k in range(8)]}, tmp_path / f"out.{target}"
    for name in [name for name in columns if (name, target) in REFUSED]:
        source = save(row | {name: columns.pop(name)}, tmp_path / f"{name}.{origin}")
        with pytest.raises(DataError, match=f"column '{name}', data rows"):
            copy(source, out)
        assert not out.exists()
    written = copy(save(row | columns, tmp_path / f"in.{origin}"), out)
    assert list(written) == [*row, *columns]
    for name, values in columns.items():
        pairs = list(zip(values, written[name], strict=True))
        assert all(survives(*pair) for pair in pairs), (name, pairs)
        assert len(set(map(repr, written[name]))) == len(set(map(repr, values))), name


def test_types_are_kept_where_the_format_has_them(tmp_path):
    columns = {name: (x * 8)[:8] for name, x in COLUMNS["parquet"].items()}
    copy(save(columns, tmp_path / "in.parquet"), tmp_path / "out.parquet")
    assert pq.read_schema(tmp_path / "out.parquet") == pq.read_schema(tmp_path / "in.parquet")
    columns = {name: (COLUMNS["xlsx"][name] * 4)[:4] for name in ["large", "durations", "times"]}
    written = copy(save(columns, tmp_path / "in.xlsx"), tmp_path / "out.xlsx")
    assert {name: list(values) for name, values in written.items()} == columns


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,50", "", "2"], [1.5, None, 2.0]),
        (["1", "", "2"], [1, None, 2]),
        (["1.000,5", "2,5", "3"], ["1.000,5", "2,5", "3"]),
    ],
)
def test_plain_numbers_in_csv_become_numbers(tmp_path, cells, expected):
    rows = [f"{k},5;{cells[k % 3]}\n" for k in range(30)]
    (tmp_path / "in.csv").write_text("rate;pay\n" + "".join(rows))
    written = copy(files.Source(str(tmp_path / "in.csv")), tmp_path / "out.parquet")
    assert repr(written["pay"][:3]) == repr(expected)


def test_times_that_python_cannot_hold_are_spelled_out_or_refused(tmp_path):
    fine = pa.array([1], pa.time64("ns"))
    pq.write_table(
        pa.table({"t": fine, "d": pa.array([3_000_000], pa.date32())}), tmp_path / "a.pq"
    )
    written = copy(files.Source(str(tmp_path / "a.pq")), tmp_path / "out.jsonl")
    assert written == {"t": ["00:00:00.000000001"], "d": ["10183-09-21"]}
    pq.write_table(pa.table({"t": pa.ListArray.from_arrays([0, 1], fine)}), tmp_path / "a.pq")
    with pytest.raises(DataError, match=r"Only \.parquet"):
        copy(files.Source(str(tmp_path / "a.pq")), tmp_path / "out.csv")


@pytest.mark.parametrize("backend", ["duckdb", "postgresql"])
def test_a_database_keeps_what_its_driver_would_change(tmp_path, request, backend):
    url = (
        request.getfixturevalue("postgres_url") if backend == "postgresql" else "duckdb:///:memory:"
    )
    columns = {
        "months": ("INTERVAL '1 year'", "1 year"),
        "days": ("INTERVAL '30 days'", dt.timedelta(days=30)),
        "never": ("DATE 'infinity'", "infinity"),
        "last day": ("DATE '9999-12-31'", dt.date.max),
        "zoned time": ("TIMETZ '01:00:00+02'", "01:00:00+02:00"),
        "amount": ("CAST('12345678901234567890.12' AS NUMERIC(30, 2))", TYPED["decimals"][0]),
        "bytes": ("CAST('abc' AS BYTEA)", b"abc"),
        "list": ("ARRAY[1, NULL]", [1, None]),
    }
    query = "SELECT " + ", ".join(f'{sql} AS "{name}"' for name, (sql, _) in columns.items())
    written = copy(files.Source(url, query=f"{query} -- all"), tmp_path / "out.parquet")
    assert written == {name: [value] for name, (_, value) in columns.items()}


def test_json_keeps_digits_that_a_float_cannot(tmp_path):
    text = '{"a": 0.12345678901234567890123}\n{"a": 1E+400}\n'
    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    copy(files.Source(str(tmp_path / "in.jsonl.gz")), tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == text


def test_a_partition_keeps_its_leading_zeros(tmp_path):
    for code in ["007", "7"]:
        (folder := tmp_path / "in" / "year=2024" / f"zip={code}").mkdir(parents=True)
        pq.write_table(pa.table({"a": [1]}), folder / "0.parquet")
    written = copy(files.Source(str(tmp_path / "in")), tmp_path / "out.parquet")
    assert written == {"a": [1, 1], "year": [2024, 2024], "zip": ["007", "7"]}


def test_a_workbook_holds_no_formula_and_shows_every_digit(tmp_path):
    files.write_frame(pd.DataFrame({"=a": ["=1+1", "#N/A"], "b": [2**60, 3]}), tmp_path / "a.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [[(cell.value, cell.data_type) for cell in row] for row in rows] == [
        [("=a", "s"), ("b", "s")],
        [("=1+1", "s"), (str(2**60), "s")],
        [("#N/A", "s"), (3, "n")],
    ]


def test_a_refused_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(DataError, match="data row 2 is too long") as caught:
        files.write_frame(pd.DataFrame({"a": ["fine", "Ann " * 9000]}), path)
    assert "Ann" not in str(caught.value)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
