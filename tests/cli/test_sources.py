import csv
import gc
import gzip
import sqlite3
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fairdisc_plugins import DataError, DefinitionError, FairdiscError
from fairdisc_plugins.cli._sources import Source
from fairdisc_plugins.cli._terminal import say
from fairdisc_plugins.files import _large, _text, cells_for, write_frame
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.tables import SqlSource

N = 60
CLEAN = pd.DataFrame(
    {
        "id": [f"{k:04d}" for k in range(N)],
        "region": ["None", "NA", "Zürich"] * (N // 3),
        "age": np.arange(20, 20 + N),
        "pay": np.where(np.arange(N) == 5, np.nan, 900.25 + 37 * np.arange(N)),
        "hired": pd.date_range("2024-01-01", periods=N),
    }
)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def same(found, expected=CLEAN):
    assert_frame_equal(found, expected, check_dtype=False)
    assert [t.kind for t in found.dtypes] == [t.kind for t in expected.dtypes]


def with_pay(form, sep=","):
    pay = CLEAN["pay"].map(form, na_action="ignore")
    return CLEAN.assign(pay=pay).to_csv(index=False, sep=sep)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Source(str(path), **options).read()

    return read


SPELLINGS = {
    "plain": TEXT,
    "bom": "\ufeff" + TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 7),
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "comma and space": TEXT.replace(",", ", "),
    "quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "title": "|Staff list\n\n" + TEXT,
    "padded title": "Staff list,,,,\n,,,,\n" + TEXT,
    "group names": "Who,,What,,\n" + TEXT,
    "units": f"{HEADER}\n,,(years),(EUR),\n{BODY}",
    "empty rows": f"{HEADER}\n,,,,\n  \n{BODY},,,,\n\n",
    "empty column": TEXT.replace("\n", ",\n"),
    "combining accents": TEXT.replace("ü", "u\u0308"),
    "marker for missing": TEXT.replace(",25,,", ",25,?,"),
    "decimal comma": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands": with_pay("{:,.2f}".format),
    "currency": with_pay("${:,.2f}".format),
    "thousands points": with_pay(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."), ";"),
    **{
        form: CLEAN.to_csv(index=False, date_format=form)
        for form in ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"]
    },
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_frame(read, spelling):
    same(read(SPELLINGS[spelling]))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TEXT.encode("cp1252"), {"encoding": "cp1252"}),
        (TEXT.encode("utf-16"), {"encoding": "utf-16"}),
        (BODY, {"names": HEADER}),
        (TEXT.upper().partition("\n")[0] + "\n" + BODY, {"names": HEADER}),
        ("a,b,c,d,e\n" + TEXT, {"skip": 1}),
        (TEXT.replace(",", "^"), {"delimiter": "^"}),
        (TEXT.replace(",25,,", ",25,-99,"), {"na": ["-99"]}),
        (CLEAN.to_csv(index=False, date_format="%Y%m%d"), {"date_format": "%Y%m%d"}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_flags_say_what_cannot_be_known(read, content, options):
    same(read(content, **options))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        (HEADER, "no rows"),
        (TEXT.encode("cp1252"), "--encoding"),
        (TEXT.encode("utf-16"), "--encoding"),
        (TEXT.encode("utf-16-le"), "--encoding"),
        (TEXT + "0061,NA,3\n", "Line 62 .* 3 cells"),
        (TEXT + "0061,NA,3,4,2024-01-01,6\n", "Line 62 .* 6 cells"),
        (TEXT.replace("0030,", '"0030,'), "Line 32|quote"),
        (TEXT.replace("2024-01-20", '"2024-01-20'), "quote"),
        (TEXT + "Total,,99,1000,\n", "row of totals"),
        (TEXT.replace(",25,,", ",25,about 9,"), "'pay' .* 'about 9' .*row 6"),
        (TEXT.replace("2024-01-20", "soon"), "'hired' .* 'soon' .*row 20"),
        (TEXT.replace("age", "pay"), "more than one column named 'pay'"),
        ("a;b\nx;1,234\ny;2,500\n", "--decimal"),
        ("a,b\nx,01/02/2024\ny,03/04/2024\n", "--date-format"),
        (",".join(f"c{j}" for j in range(5001)) + "\n" + "1," * 5000 + "1\n", "limit is 5,000"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_refusal_names_its_cause(read, content, cause):
    with pytest.raises(DataError, match=cause):
        read(content)


def test_an_ambiguity_goes_the_way_that_the_flag_says(read):
    numbers, dates = "a;b\nx;1,234\ny;2,500\n", "a,b\nx,01/02/2024\ny,03/04/2024\n"
    assert read(numbers, decimal=",")["b"].tolist() == [1.234, 2.5]
    assert read(numbers, decimal=".")["b"].tolist() == [1234, 2500]
    assert read(dates, date_format="%d/%m/%Y")["b"].dt.month.tolist() == [2, 4]
    assert read(dates, date_format="%m/%d/%Y")["b"].dt.month.tolist() == [1, 3]


def test_a_label_that_is_spelled_twice_is_pointed_out(read, capsys):
    read(TEXT.replace("Zürich", "Zürich.", 1))
    assert "'Zürich.' and 'Zürich' count as different" in capsys.readouterr().err


def test_labels_and_codes_stay_text(read):
    frame = read(
        "kids,zip,phone,code\nNone,01234,+4412345678,7\n1,90210,+4412345679,8\n", text=["CODE"]
    )
    assert frame.to_numpy().tolist() == [
        ["None", "01234", "+4412345678", "7"],
        ["1", "90210", "+4412345679", "8"],
    ]


@pytest.mark.parametrize(
    ("content", "columns", "n_rows"),
    [
        ("sex,2019,2020\n" + "F,1,2\nM,3,4\n" * 5, ["sex", "2019", "2020"], 10),
        ("0,1\n" + "1,0\n0,1\n" * 5, ["0", "1"], 10),
        (",sex\n" + "".join(f"{k},F\n" for k in range(5)), ["column1", "sex"], 5),
        ("F,yes\nM,no\n" * 5, ["column1", "column2"], 10),
        ("F,,,1\n" + "F,a,b,1\nM,c,d,2\n" * 5, ["column1", "column2", "column3", "column4"], 11),
        ("F,,\n" + "F,a,b\nM,c,d\n" * 5, ["column1", "column2", "column3"], 11),
        ("sex\nF\nM\nF\nM\n", ["sex"], 4),
    ],
)
def test_the_header_is_told_from_the_data(read, content, columns, n_rows):
    frame = read(content)
    assert (list(frame.columns), len(frame)) == (columns, n_rows)


def test_a_late_quote_and_a_late_label_are_read(read):
    frame = read("a,b\n" + "x,1\ny,2\n" * 600_000 + '"p, q",many\n')
    assert frame.iloc[-1].tolist() == ["p, q", "many"]


def test_every_format_gives_the_same_frame(tmp_path):
    folder = tmp_path / "a [b]"
    folder.mkdir()
    (folder / "data.CSV.gz").write_bytes(gzip.compress(TEXT.encode()))
    CLEAN.to_parquet(folder / "data.parquet")
    CLEAN.to_excel(folder / "data.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.to_json(folder / "data.jsonl", orient="records", lines=True, date_format="iso")
    CLEAN.to_json(folder / "data.json", orient="records", date_format="iso")
    for path in folder.iterdir():
        same(Source(str(path)).read())


def test_a_parquet_folder_keeps_its_partitions_and_late_columns(tmp_path):
    for sex, extra in [("F", {}), ("M", {"new": [7]})]:
        (tmp_path / f"sex={sex}").mkdir()
        pq.write_table(pa.table({"a": [1], **extra}), tmp_path / f"sex={sex}" / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    frame = Source(str(tmp_path)).read()
    assert frame["sex"].tolist() == ["F", "M"]
    assert frame["new"].fillna(0).tolist() == [0, 7]


def test_the_sheet_is_chosen_only_if_one_holds_a_table(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Staff"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="2024", index=False)
    same(Source(str(path)).read())
    with pd.ExcelWriter(path, mode="a") as book:
        CLEAN.head(30).to_excel(book, sheet_name="Next", index=False)
    with pytest.raises(DataError, match="--sheet"):
        Source(str(path)).read()
    assert len(Source(str(path), sheet="next").read()) == 30


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.jsonl", "a.csv.gz", "a.zip", "a.db"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(DataError, match=name):
        read(b"PK not what it claims to be", name)


def test_a_truncated_archive_is_refused(read):
    with pytest.raises(DataError, match="Cannot read"):
        read(gzip.compress(TEXT.encode())[:-40], "a.csv.gz")


@given(st.text(alphabet='ab1,;"\n\r .-\t\0', max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        sheet = Source(str(path)).contents
    except FairdiscError:
        return
    assert sheet.frame.shape == sheet.cells.shape


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adult/adult.data", {"header": None, "skipinitialspace": True}),
        ("adult/adult.test", {"header": None, "skipinitialspace": True, "skiprows": 1}),
        ("census/lsoa.csv.gz", {}),
        ("compas/compas.csv", {}),
        ("lca/carcinoma.csv", {}),
        ("lca/gss82.csv", {}),
        ("lca/values.csv", {}),
        ("surveys/bank-marketing.csv.gz", {"sep": ";"}),
        ("surveys/nonvoters.csv.gz", {}),
    ],
)
def test_public_files_need_no_flags(data_dir, name, options):
    expected = pd.read_csv(data_dir / name, **options)
    if "header" in options:
        expected.columns = [f"column{j + 1}" for j in expected.columns]
    same(Source(str(data_dir / name)).read(), expected)


@pytest.mark.parametrize("name", ["big [1].csv", "big [1].parquet"])
def test_a_large_file_gives_the_same_answer_from_disk(tmp_path, monkeypatch, adult, name):
    monkeypatch.setattr(_large, "LARGE_BYTES", 1000)
    monkeypatch.setattr(_large, "PART_BYTES", 50_000)
    monkeypatch.setattr(_text, "_BLOCK_BYTES", 50_000)
    frame = adult.head(3000).assign(
        late_number=[None] * 2000 + list(np.arange(1000) % 97 / 2),
        late_label=[str(k % 3) for k in range(2999)] + ["none of these"],
    )
    write_frame(frame, tmp_path / name)
    source = Source(str(tmp_path / name))
    data = source.data()
    assert isinstance(data, SqlSource)
    found, expected = (find_proxies(x, sensitive="sex").scores for x in (data, source.read()))
    assert found.to_dict() == pytest.approx(expected.to_dict())
    folder = Path(data.database.removeprefix("duckdb:///")).parent
    del data
    gc.collect()
    assert not folder.exists()


@pytest.fixture
def database(tmp_path):
    with sqlite3.connect(tmp_path / "staff.db") as connection:
        CLEAN.drop(columns="hired").to_sql("the staff", connection, index=False)
    connection.close()
    return f"sqlite:///{tmp_path / 'staff.db'}"


def test_a_database_gives_a_table_or_a_query(database):
    same(Source(database, table="the staff").read(), CLEAN.drop(columns="hired"))
    query = """SELECT age FROM "the staff" WHERE id != ':x' AND age < 22; """
    assert Source(database, query=query).read()["age"].tolist() == [20, 21]
    with pytest.raises(DataError, match="no such table"):
        Source(database, table="other").read()
    with pytest.raises(DataError, match="syntax"):
        Source(database, query='DROP TABLE "the staff"').read()
    with pytest.raises(DefinitionError, match="--table or --query"):
        Source(database)


def test_a_mistyped_database_is_not_created(tmp_path):
    with pytest.raises(DataError, match="no database file"):
        Source(f"sqlite:///{tmp_path / 'typo.db'}", table="t").read()
    assert not list(tmp_path.iterdir())


def test_a_password_is_never_shown():
    source = Source("postgresql://ann:s3cret@db/hr?password=s3cret", table="staff")
    assert source.name == "staff in postgresql://db/hr"
    assert "s3cret" not in repr(source)
    with pytest.raises(DefinitionError) as caught:
        _ = Source("postgresql://ann:p@s3cret@db/hr", table="staff").name
    assert "s3cret" not in str(caught.value)


def test_the_terminal_gets_text_not_commands(capsys):
    say("[red]\x1b]0;title\x07\u202e")
    assert capsys.readouterr().out == "[red]\\x1b]0;title\\x07\\u202e\n"


AWKWARD = ["=1+1", "007", 'a "b", c', "two\nlines", " padded ", "None", "1.50", "é"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_written_values_come_back_as_they_were(tmp_path, name):
    frame = pd.DataFrame({"=name": AWKWARD, "n": range(len(AWKWARD))})
    write_frame(frame, tmp_path / name)
    assert Source(str(tmp_path / name)).contents.cells["=name"].tolist() == AWKWARD


def test_a_carriage_return_in_a_value_is_quoted(tmp_path):
    write_frame(pd.DataFrame({"a": ["x\ry", "z"], "b": [1, 2]}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["a"].tolist() == ["x\ry", "z"]


def test_a_workbook_holds_no_formula_and_loses_no_digit(tmp_path):
    write_frame(pd.DataFrame({"=a": ["=1+1", "#N/A"], "b": [2**60, 3]}), tmp_path / "a.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [[(cell.value, cell.data_type) for cell in row] for row in rows] == [
        [("=a", "s"), ("b", "s")],
        [("=1+1", "s"), (str(2**60), "s")],
        [("#N/A", "s"), (3, "n")],
    ]


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table({"id": [2**60 + 1, None], "pay": [Decimal("1.50"), None], "tags": [[1], []]})
    pq.write_table(table, tmp_path / "in.parquet")
    sheet = Source(str(tmp_path / "in.parquet")).contents
    write_frame(cells_for(sheet, Path("out.parquet")), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(tmp_path / "in.parquet"))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(DataError, match="control characters"):
        write_frame(pd.DataFrame({"a": ["fine", "\x01"]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
