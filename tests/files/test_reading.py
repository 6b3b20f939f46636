import csv
import gzip
import sqlite3

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fairdisc_plugins import DataError, DefinitionError, FairdiscError, files
from fairdisc_plugins.files import Source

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


def frame_of(location, **options):
    return files.read(Source(location, **options)).frame


def with_pay(form, sep=","):
    pay = CLEAN["pay"].map(form, na_action="ignore")
    return CLEAN.assign(pay=pay).to_csv(index=False, sep=sep)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return frame_of(str(path), **options)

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
        (TEXT.replace(",25,,", ",25,about 9,"), "'pay' .*row 6"),
        (TEXT.replace("2024-01-20", "soon"), "'hired' .*row 20"),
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


def test_a_label_that_is_spelled_twice_is_pointed_out_and_named_unless_rare(tmp_path):
    def notes(n_rows):
        (tmp_path / "a.csv").write_text(TEXT.replace("Zürich", "Zürich.", n_rows))
        return " ".join(files.read(Source(str(tmp_path / "a.csv"))).notes)

    assert "'Zürich.' and 'Zürich' count as different" in notes(5)
    assert "'Zürich' and 1 rare spelling count as different" in notes(4)


def test_a_skipped_title_is_counted_and_not_quoted(tmp_path):
    (tmp_path / "a.csv").write_text("Ann Lee,51\n\n" + TEXT)
    notes = files.read(Source(str(tmp_path / "a.csv"))).notes
    assert notes == ["Skipped 1 line above line 3, as a title."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TEXT.replace(",25,,", ",25,Ann Lee,")),
        ("a.csv", TEXT.replace("2024-01-20", "Ann Lee")),
        ("a.csv", TEXT + "Ann Lee,3\n"),
        ("a.csv", TEXT + '1,2,3,4,"Ann Lee\n1,2,3,4,5\n'),
        ("a.jsonl", '{"a": 1}\n{"a": Ann Lee}'),
        ("a.jsonl", '{"a": {"Ann Lee": 1, "Ann Lee": 2}}'),
    ],
    ids=range(6),
)
def test_a_refusal_quotes_no_row(read, name, content):
    with pytest.raises(DataError) as caught:
        read(content, name)
    assert "Ann" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {"sheet": "2024"}),
        ("a.csv", {"table": "staff"}),
        ("a.parquet", {"skip": 0}),
        ("a.jsonl", {"header": False}),
        ("a.xlsx", {"encoding": "cp1252"}),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(name, options):
    with pytest.raises(DefinitionError, match=f"--{next(iter(options))} does not apply"):
        Source(name, **options)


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
        same(frame_of(str(path)))


def test_a_parquet_folder_keeps_its_partitions_and_late_columns(tmp_path):
    for sex, extra in [("F", {}), ("M", {"new": [7]})]:
        (tmp_path / f"sex={sex}").mkdir()
        pq.write_table(pa.table({"a": [1], **extra}), tmp_path / f"sex={sex}" / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    frame = frame_of(str(tmp_path))
    assert frame["sex"].tolist() == ["F", "M"]
    assert frame["new"].fillna(0).tolist() == [0, 7]


def test_the_sheet_is_chosen_only_if_one_holds_a_table(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Staff"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="2024", index=False)
    same(frame_of(str(path)))
    with pd.ExcelWriter(path, mode="a") as book:
        CLEAN.head(30).to_excel(book, sheet_name="Next", index=False)
    with pytest.raises(DataError, match="--sheet"):
        frame_of(str(path))
    assert len(frame_of(str(path), sheet="next")) == 30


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
        sheet = files.read(Source(str(path)))
    except FairdiscError:
        return
    assert {x: len(cells) for x, cells in sheet.cells.items()} == dict.fromkeys(
        sheet.frame, len(sheet.frame)
    )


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
    same(frame_of(str(data_dir / name)), expected)


@pytest.fixture
def database(tmp_path):
    with sqlite3.connect(tmp_path / "staff.db") as connection:
        CLEAN.drop(columns="hired").to_sql("the staff", connection, index=False)
    connection.close()
    return f"sqlite:///{tmp_path / 'staff.db'}"


def test_a_database_gives_a_table_or_a_query(database):
    same(frame_of(database, table="the staff"), CLEAN.drop(columns="hired"))
    query = """SELECT age FROM "the staff" WHERE id != ':x' AND age < 22; """
    assert frame_of(database, query=query)["age"].tolist() == [20, 21]
    with pytest.raises(DataError, match="no such table"):
        frame_of(database, table="other")
    with pytest.raises(DataError, match="syntax"):
        frame_of(database, query='DROP TABLE "the staff"')
    with pytest.raises(DefinitionError, match="--table or --query"):
        Source(database)


def test_a_mistyped_database_is_not_created(tmp_path):
    with pytest.raises(DataError, match="no database file"):
        frame_of(f"sqlite:///{tmp_path / 'typo.db'}", table="t")
    assert not list(tmp_path.iterdir())


def test_a_password_is_never_shown():
    source = Source("postgresql://ann:s3cret@db/hr?password=s3cret", table="staff")
    assert source.name == "staff in postgresql://db/hr"
    assert "s3cret" not in repr(source)
    with pytest.raises(DefinitionError) as caught:
        _ = Source("postgresql://ann:p@s3cret@db/hr", table="staff").name
    assert "s3cret" not in str(caught.value)
