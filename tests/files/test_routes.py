"""A file gives the same answer whole or narrow, and in memory or in DuckDB."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fairdisc_plugins import DataError, files
from fairdisc_plugins.files import Source, _large, _text
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.tables import as_table, column_names
from tests.cli.running import fairdisc
from tests.files.test_reading import SPELLINGS, TEXT


@pytest.fixture(params=["in memory", "in DuckDB", "on disk"])
def opened(request, tmp_path, monkeypatch):
    monkeypatch.setattr(_text, "_BLOCK_BYTES", 20_000)
    if request.param != "in memory":
        monkeypatch.setattr(_large, "MOST_CELLS" if request.param == "on disk" else "MOST_ROWS", 10)

    def opened(content, columns, name="a [1].csv", **options):
        if isinstance(content, str):
            (tmp_path / name).write_bytes(content.encode())
        else:
            files.write_frame(content, tmp_path / name)
        source = Source(str(tmp_path / name), **options)
        data, _ = files.open_data(source, columns)
        assert isinstance(data, pd.DataFrame) == (request.param == "in memory")
        return data, source

    return opened


def profile(data, name):
    [found] = as_table(data).profiles([name])
    labels = [x.strip() if isinstance(x, str) else x for x in found.values.tolist()]
    return found.kind, found.distinct, dict(zip(labels, found.value_rows.tolist(), strict=True))


@pytest.mark.parametrize(
    "spelling",
    ["comma and space", "units", "empty rows", "empty column", "thousands points", "%d/%m/%Y"],
)
def test_a_file_as_people_save_it_gives_the_same_counts(opened, spelling):
    data, source = opened(SPELLINGS[spelling], None)
    whole = files.read(source).frame
    assert column_names(data) == list(whole)
    for name in ["region", "pay", "hired"]:
        assert profile(data, name) == profile(whole, name)


@pytest.mark.parametrize("name", ["big [1].csv", "big [1].csv.gz", "big [1].parquet"])
def test_late_values_give_the_same_scores(opened, adult, name):
    frame = adult.head(3000).assign(
        late_number=[None] * 2000 + list(np.arange(1000) % 97 / 2),
        late_label=[str(k % 3) for k in range(2999)] + ["none of these"],
    )
    needed = ["sex", "late_number", "late_label", "relationship", "age"]
    data, source = opened(frame, map(str.upper, needed), name)
    assert sorted(column_names(data)) == sorted(needed)
    whole = files.read(source).frame[needed]
    found, expected = (find_proxies(x, sensitive="sex").scores for x in (data, whole))
    assert found.to_dict() == pytest.approx(expected.to_dict())


def test_a_row_that_is_blank_only_in_the_needed_columns_is_counted(opened):
    rows = "1,2,3,4,F,6\n" * 3000 + ",,,4,,\n" * 7 + ",,,,,\n" * 5 + "1,2,3,4,M,6\n" * 3000
    data, _ = opened("a,b,c,d,sex,f\n" + rows, ["sex"])
    assert as_table(data).sample(["sex"], 10_000, 0).n_rows == 6007


def test_a_column_that_is_not_needed_settles_the_decimal_mark(opened):
    rows = [f"{k + 1}.500;{k},5;x\n" for k in range(30)]
    data, _ = opened("pay;rate;c\n" + "".join(rows), ["pay"])
    assert min(profile(data, "pay")[2]) == 1500


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_options_hold_on_every_route(opened, name):
    frame = pd.DataFrame({"zip": np.arange(600) % 30 + 100, "pay": [-99, *range(599)]})
    data, _ = opened(frame, ["zip", "pay"], name, text=["ZIP"], na=["-99"])
    assert profile(data, "zip")[:2] == ("category", 30)
    assert min(profile(data, "pay")[2]) == 0


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("Total,,99,1000,\n", "totals"), ("1,2\n", "Line 62"), ('1,a,3,4,"5\n1,a,3,4,5\n', "quote")],
)
def test_a_fault_outside_the_needed_columns_is_still_refused(opened, ending, cause):
    with pytest.raises(DataError, match=cause):
        opened(TEXT + ending, ["pay"])


def test_a_mistyped_column_is_offered_the_nearest_name(opened):
    data, _ = opened(TEXT, ["age", "regoin"])
    with pytest.raises(DataError, match="did you mean 'region'"):
        as_table(data).resolve("regoin")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_narrow_frame_is_part_of_the_whole_one(tmp_path, spelling):
    (tmp_path / "a.csv").write_bytes(SPELLINGS[spelling].encode())
    source = Source(str(tmp_path / "a.csv"))
    narrow, notes = files.open_data(source, ["pay", "region"])
    sheet = files.read(source)
    whole = sheet.frame[["region", "pay"]]
    assert_frame_equal(narrow.astype(whole.dtypes), whole)
    assert_frame_equal(files.read(source, ["PAY", "region"]).frame, whole)
    assert notes == sheet.notes


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_check_gives_the_same_result_at_any_size(tmp_path, monkeypatch, adult, name):
    frame = adult.head(3000).assign(Sex="?", pay=lambda x: x["fnlwgt"].map("${:,}".format))
    files.write_frame(frame, tmp_path / name)
    gates = {
        "outcome_ratio_to_be_above": {"target_column": "INCOME", "favorable_label": ">50K"},
        "max_group_discrepancy_to_be_below": {
            "indicator_columns": ["occupation", "age", "pay"],
            "n_components": 2,
        },
    }
    shared = {"group_columns": "sex", "threshold": 0.8}
    suite = [{"type": f"expect_{kind}", "kwargs": shared | x} for kind, x in gates.items()]
    (tmp_path / "s.json").write_text(json.dumps({"name": "s", "expectations": suite}))

    def result():
        run = fairdisc("check", tmp_path / name, "--suite", tmp_path / "s.json")
        assert run.code == 1, run
        return run.out

    expected = result()
    for limit in ["MOST_ROWS", "MOST_CELLS"]:
        monkeypatch.setattr(_large, limit, 10)
        monkeypatch.setattr(_text, "_BLOCK_BYTES", 20_000)
        assert result() == expected
