import json
import sqlite3

import numpy as np
import openpyxl
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.linear_model import LogisticRegression

from tests.cli.running import fairdisc, refusal
from tests.report.made_up import unfair

SEX = ["--sensitive", "sex"]
HIRED = [*SEX, "--target", "hired", "--favorable", "yes"]
WEIGHT = "fairdisc_weight"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unfair(3000).to_csv("in.csv", index=False, float_format="%.3f")
    return tmp_path


def as_text(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def debias(*options, source="in.csv", out="out.csv"):
    run = fairdisc("debias", source, "--out", out, *options)
    assert run.code == 0, run.err
    return run


def record(folder):
    return json.loads((folder / "out.csv.changes.json").read_text())


@pytest.mark.parametrize("method", ["tuned", "remove", "reweigh"])
def test_rows_their_order_and_their_values_are_kept(folder, method):
    before = (folder / "in.csv").read_bytes()
    debias(*HIRED, "--method", method)
    changes, written = record(folder), as_text("out.csv")
    expected = as_text("in.csv").drop(columns=list(changes["removed"]))
    assert written.drop(columns=WEIGHT, errors="ignore").equals(expected)
    assert written["id"][7] == "000007"
    assert (WEIGHT in written) == (changes["weights"] is not None) == (method != "remove")
    assert (folder / "in.csv").read_bytes() == before


def test_remove_drops_the_proxy_and_says_why(folder):
    assert "Removed 'club'" in debias(*HIRED, "--method", "remove").out
    assert record(folder)["removed"].keys() == {"sex", "club"}
    debias(*HIRED, "--method", "remove", "--keep", "CLUB", "--keep-sensitive")
    assert as_text("out.csv").equals(as_text("in.csv"))


def test_reweighing_balances_the_groups(folder):
    debias(*SEX, "--ignore", "hired")
    fixed = pd.read_csv("out.csv")
    shares = pd.crosstab(
        fixed["sex"], fixed["club"], fixed[WEIGHT], aggfunc="sum", normalize="index"
    )
    assert shares.loc["F", "in"] == pytest.approx(shares.loc["M", "in"], abs=0.01)
    effect = record(folder)["effects"]["Discrepancy"]
    assert effect["after"] < 0.01 < effect["before"]


@pytest.mark.parametrize("overlap", [0.0, 0.002])
def test_reweighing_that_leaves_the_groups_apart_writes_nothing(folder, overlap):
    frame = unfair(3000)
    is_swapped = np.random.default_rng(0).random(3000) < overlap
    frame["club"] = np.where((frame["sex"] == "M") & ~is_swapped, "in", "out")
    frame.to_csv("in.csv", index=False)
    error = refusal("debias", "in.csv", *SEX, "--indicators", "club,grade", "--out", "out.csv")
    assert "overlap too little" in error
    assert [path.name for path in folder.iterdir()] == ["in.csv"]


def test_reweighing_by_label_passes_the_audit():
    debias(*HIRED, "--method", "reweigh", "--by-label")
    assert "4 checks: 4 pass." in fairdisc("audit", "out.csv", *HIRED, "--weights", WEIGHT).out


def test_a_model_trained_on_the_tuned_data_has_a_small_gap_on_new_rows():
    debias(*HIRED, "--max-gap", "0.04")
    new = unfair(20_000, seed=7)

    def gap(path):
        train = pd.read_csv(path, keep_default_na=False)
        x = pd.get_dummies(train.drop(columns=["id", "sex", "hired", WEIGHT], errors="ignore"))
        model = LogisticRegression().fit(x, train["hired"] == "yes", train.get(WEIGHT))
        chosen = model.predict(pd.get_dummies(new.drop(columns="id"))[x.columns])
        return demographic_parity_difference(chosen, chosen, sensitive_features=new["sex"])

    assert gap("out.csv") < 0.08 < 0.25 < gap("in.csv")


def test_the_goal_may_be_a_ratio_at_a_fixed_share(folder):
    debias(*HIRED, "--min-ratio", "0.8", "--selection-rate", "0.3", "--confidence", "0.9")
    fixed, sex = pd.read_csv("out.csv", keep_default_na=False), as_text("in.csv")["sex"]
    x = pd.get_dummies(fixed.drop(columns=["id", "hired", WEIGHT]))
    chosen = pd.Series(
        LogisticRegression().fit(x, fixed["hired"] == "yes", fixed[WEIGHT]).predict(x)
    )
    assert chosen.mean() == pytest.approx(0.3, abs=0.04)
    assert chosen.groupby(sex).mean().min() > 0.8 * chosen.groupby(sex).mean().max()
    assert "max_gap" not in record(folder)["settings"]


def test_rows_with_no_outcome_or_no_weight_are_kept():
    frame = unfair(3000).assign(w=np.resize([0, 1, 2], 3000))
    frame.loc[:29, "hired"] = None
    frame.to_csv("in.csv", index=False)
    assert "30 rows" in debias(*HIRED, "--weights", "w", "--weight-type", "frequency").out
    fixed = pd.read_csv("out.csv")
    assert fixed["w"].equals(frame["w"])
    assert fixed[WEIGHT][:30].tolist() == frame["w"][:30].tolist()
    assert not fixed[WEIGHT][frame["w"] == 0].any()


def test_an_age_is_cut_and_the_record_says_how(folder):
    unfair(3000).assign(age=np.resize(np.arange(20, 70), 3000)).to_csv("in.csv", index=False)
    assert "'age' is cut into" in debias("--sensitive", "age", "--bins", "age=5").out
    assert record(folder)["group_bins"] == {"age": [29, 39, 49, 59]}


def test_semicolons_and_decimal_commas_are_kept():
    unfair(3000).to_csv("in.csv", index=False, sep=";", decimal=",")
    debias(*SEX)
    assert as_text("out.csv", sep=";").drop(columns=WEIGHT).equals(as_text("in.csv", sep=";"))
    assert pd.read_csv("out.csv", sep=";", decimal=",")[WEIGHT].mean() == pytest.approx(1, abs=0.05)


def test_numbers_become_numbers_in_parquet_and_identifiers_do_not():
    debias(*SEX, out="out.parquet")
    fixed = pd.read_parquet("out.parquet")
    assert fixed.drop(columns=WEIGHT).to_dict("list") == unfair(3000).to_dict("list")


def test_a_database_is_a_source():
    with sqlite3.connect("staff.db") as connection:
        unfair(3000).to_sql("staff", connection, index=False)
    connection.close()
    debias(*SEX, "--table", "staff", source="sqlite:///staff.db", out="out.jsonl")
    fixed = pd.read_json("out.jsonl", lines=True, dtype=False, precise_float=True)
    assert fixed.drop(columns=WEIGHT).to_dict("list") == unfair(3000).to_dict("list")


def test_a_formula_stays_text():
    unfair(600).replace({"north": "=1+1"}).to_csv("in.csv", index=False)
    assert "'site' as formulas" in debias(*SEX).err
    assert debias(*SEX, out="out.xlsx").err == ""
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_a_link_to_the_input_is_the_input(folder):
    (folder / "soft.csv").symlink_to("in.csv")
    (folder / "hard.csv").hardlink_to("in.csv")
    for out in ["in.csv", "soft.csv", "hard.csv"]:
        assert "change the input" in refusal("debias", "in.csv", *SEX, "--out", out)


def test_a_value_that_cannot_be_written_is_refused_before_the_work(folder, monkeypatch):
    monkeypatch.setattr("fairdisc_plugins.cli._fixes.FIXES", {})
    unfair(600).assign(story=["a" * 40_000] + ["b"] * 599).to_csv("in.csv", index=False)
    assert "too long" in refusal("debias", "in.csv", *SEX, "--out", "out.xlsx")
    assert [path.name for path in folder.iterdir()] == ["in.csv"]


def test_ignored_columns_keep_their_values():
    vectors = np.random.default_rng(0).random((300, 1200)).tolist()
    prices = ["$12", "€12", "£12"] * 100
    unfair(300).assign(vector=vectors, price=prices).to_parquet("in.parquet")
    options = [*SEX, "--method", "remove", "--keep-sensitive", "--ignore", "vector,price"]
    debias(*options, source="in.parquet")
    debias(*options, source="out.csv", out="out.parquet")
    written = pd.read_parquet("out.parquet")
    assert list(map(json.loads, written["vector"])) == vectors
    assert written["price"].tolist() == prices


def test_codes_are_groups_when_text_says_so(folder):
    unfair(3000).assign(area=np.arange(3000) % 25 + 100.5).to_csv("in.csv", index=False)
    assert "is cut into" in debias("--sensitive", "area").out
    assert "is cut into" not in debias("--sensitive", "area", "--text", "area").out
    assert not record(folder).get("group_bins")


@pytest.mark.parametrize("name", ["./~t.csv", "~t.csv", "~t.parquet", "~t.xlsx", "~t.jsonl"])
def test_a_name_may_begin_with_a_tilde(folder, name):
    unfair(300).to_csv("in.csv", index=False)
    debias(*SEX, "--method", "remove", "--keep-sensitive", out=name)
    debias(*SEX, "--method", "remove", source=name, out="~u.csv")
    assert len(as_text(folder / "~u.csv")) == 300


def test_what_the_reader_chose_is_told(folder):
    (folder / "titled.csv").write_text("Staff\n" + (folder / "in.csv").read_text())
    assert "Note: Skipped 1 line" in debias(*SEX, "--method", "remove", source="titled.csv").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--sensitive"),
        ([*SEX, "--out", "out.docx"], ".parquet or .xlsx"),
        ([*SEX, "--record", "in.csv"], "change the input"),
        ([*SEX, "--method", "tuned"], "needs --target"),
        ([*SEX, "--max-gap", "0.1"], "needs --method tuned"),
        ([*SEX, "--weight-column", "SCORE"], "already has a column"),
        ([*SEX, "--weights", "score"], "negative"),
        ([*SEX, "--target", "hired", "--favorable", "oui"], "'no' and 'yes'"),
        ([*HIRED, "--max-gap", "-1"], "--max-gap must"),
        ([*SEX, "--target", "hired", "--selection-rate", "0.3"], "need --favorable"),
        ([*HIRED, "--keep", "clubs"], "did you mean 'club'"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(folder, options, cause):
    assert cause in refusal("debias", "in.csv", "--out", "out.csv", *options)
    assert [path.name for path in folder.iterdir()] == ["in.csv"]


def test_the_way_to_gate_the_result_is_shown_and_works():
    assert "--keep-sensitive" in debias(*HIRED, "--method", "remove").out
    advice = f"--weights {WEIGHT}"
    assert advice in debias(*HIRED, "--method", "reweigh", "--by-label").out
    assert advice in fairdisc("audit", "out.csv", *HIRED).out
    audit = fairdisc("audit", "out.csv", *HIRED, *advice.split(), "--write-suite", "fixed.json")
    assert advice not in audit.out
    checks = json.loads(fairdisc("check", "out.csv", "--suite", "fixed.json", "--json").out)
    assert checks["status"] == "pass"
