"""`fairdisc debias --suite`, and the files that it writes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import debias
from fairdisc_plugins import gates as fair
from fairdisc_plugins.repair import UnreachableSuiteError
from tests.cli.running import fairdisc, refusal
from tests.repair.cases import HIRED, RATIO, WEIGHT, proxies, staff

EXAMPLES = Path(__file__).parents[2] / "example_suites"
GIVEN = ["in.csv", "suite.json"]
COMMAND = ["debias", "in.csv", "--suite", "suite.json", "--out", "out.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff().assign(id=[f"{k:06d}" for k in range(4000)]).to_csv("in.csv", index=False)
    write_suite(RATIO, proxies())


def write_suite(*gates):
    Path("suite.json").write_text(fair.Suite.of(gates).to_json())


def contents():
    return {path.name: path.read_bytes() for path in sorted(Path().iterdir())}


def repairs(*arguments):
    """Also runs the check that the command prints."""
    run = fairdisc(*arguments)
    assert run.code == 0, run.out + run.err
    again = fairdisc(*shlex.split(run.out.splitlines()[-1])[1:], "--json")
    assert json.loads(again.out)["status"] == "pass"
    return run.out


def test_it_writes_the_data_the_suite_and_the_record():
    printed = repairs(*COMMAND, "--write-suite", "fixed.json")
    assert list(contents()) == [
        "fixed.json",
        "in.csv",
        "out.csv",
        "out.csv.changes.json",
        "suite.json",
    ]
    given, written = (pd.read_csv(name, dtype=str) for name in ("in.csv", "out.csv"))
    assert written.drop(columns=WEIGHT).equals(given.drop(columns="title"))
    weights, record = written[WEIGHT].astype(float), json.loads(contents()["out.csv.changes.json"])
    n_effective = round(weights.sum() ** 2 / (weights**2).sum())
    assert record["effective_rows"] == {"before": 4000, "after": n_effective}
    assert record["removed"] == ["title"]
    assert [check["after"]["status"] for check in record["checks"]] == ["pass", "pass"]
    gap = record["model"]["selection gap by sex"]
    assert gap["after"] < gap["before"] / 2
    for part in "'title'", f"{n_effective:,} effective rows", "accuracy", f"{gap['after']:.3f}":
        assert part in printed


@pytest.mark.parametrize("out", ["out.csv.gz", "out.parquet", "out.jsonl"])
def test_the_options_for_values_apply_to_the_written_data_too(out):
    data = staff().assign(code=np.arange(4000) % 3)
    data.loc[::25, "hired"] = "unsure"
    data.to_csv("in.csv", index=False, sep=";", decimal=",")
    options = ["--na", "unsure", "--text", "code,title", "--decimal", ","]
    assert "--na=unsure --text=code" in repairs(*COMMAND, "--out", out, *options)


def test_what_cannot_pass_writes_nothing_and_exits_with_one():
    Path("out.csv").write_text("from an earlier run")
    before = contents()
    run = fairdisc(*COMMAND, "--keep", "title")
    assert run.code == 1
    assert "FAIL  No column may stand in for 'sex'" in run.out
    assert "nothing was written" in run.err
    assert contents() == before


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize("name", ["out.csv", "out.csv.suite.json", "out.csv.changes.json"])
def test_the_files_appear_together_or_not_at_all(monkeypatch, name, is_first_run):
    for old in () if is_first_run else ("out.csv", "out.csv.suite.json", "out.csv.changes.json"):
        Path(old).write_text(f"the old {old}")
    before, replace = contents(), Path.replace

    def failing(path, target):
        if path.name == name and Path(target) == Path(name).resolve():
            raise OSError("No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert "No space" in refusal(*COMMAND)
    assert contents() == before


def test_data_that_passes_only_in_memory_is_not_saved():
    """The sites are text in the frame, and numbers in a CSV file."""
    data = staff().replace({"north": "1", "south": "2"})
    kinds = {"column": "site", "value_set": ["1", "2"]}
    fixed = debias(data, [RATIO, {"type": "expect_column_values_to_be_in_set", "kwargs": kinds}])
    with pytest.raises(UnreachableSuiteError, match=r"as 'out\.csv' holds it"):
        fixed.save("out.csv", "fixed.json")
    assert list(contents()) == GIVEN
    assert fixed.save("out.parquet", "fixed.json").status == "pass"


def test_a_suite_from_an_audit_is_repaired():
    staff().drop(columns=["title", "pay", "age"]).to_csv("in.csv", index=False)
    options = ["--sensitive", "sex", "--target", "hired", "--favorable", "yes", "--force"]
    assert "FAIL" in fairdisc("audit", "in.csv", *options, "--write-suite", "suite.json").out
    assert "(6 pass)" in repairs(*COMMAND)


def test_a_suite_from_great_expectations_goes_back_to_it():
    import great_expectations as gx
    from great_expectations.expectations.row_conditions import Column

    from fairdisc_plugins import expectations

    north = Column("site") == "north"
    own = [
        expectations.ExpectOutcomeRatioToBeAbove(group_columns="sex", **HIRED, row_condition=north),
        gx.expectations.ExpectColumnValuesToNotBeNull(column="sex", row_condition=north),
    ]
    debias(staff(), gx.ExpectationSuite("hiring", own)).save("out.parquet", "fixed.json")
    source = gx.get_context(mode="ephemeral").data_sources.add_pandas("files")
    result = source.read_parquet("out.parquet").validate(expectations.load_suite("fixed.json"))
    assert result.success
    assert [x.result["details"]["verdict"] for x in result.results if "details" in x.result] == [
        "pass"
    ]


def test_groups_of_dates_keep_their_edges_in_the_file():
    data = staff()
    born = pd.Timestamp("2020-01-01") - pd.to_timedelta((data["age"] * 365).round(), unit="D")
    data.loc[(data["age"] > 45) & (data.index % 2 == 0), "hired"] = "no"
    data.assign(born=born).to_csv("in.csv", index=False)
    write_suite(RATIO.copy(update={"group_columns": "born", "group_bins": 3}))
    assert "group_bins={'born'" in repairs(*COMMAND)


def test_nothing_that_it_writes_names_a_rare_label():
    data = staff()
    data.loc[:2, "race"], data.loc[3:5, "club"] = "Zork", "Quux"
    data.to_csv("in.csv", index=False)
    write_suite(RATIO.copy(update={"group_columns": "race"}), proxies())
    told = fairdisc(*COMMAND, "--keep", "title").out + repairs(*COMMAND)
    told += Path("out.csv.changes.json").read_text() + Path("out.csv.suite.json").read_text()
    assert "Zork" not in told
    assert "Quux" not in told


@pytest.mark.parametrize(
    ("source", "suite"), [("compas/compas.csv", "compas"), ("surveys/nonvoters.csv.gz", "survey")]
)
def test_the_example_suites_are_repaired(data_dir, source, suite):
    repairs("debias", data_dir / source, "--suite", EXAMPLES / f"{suite}.json", "--out", "out.csv")


def test_parameters_are_read_as_check_reads_them():
    least = {"$PARAMETER": "least"}
    write_suite(fair.ExpectOutcomeRatioToBeAbove(group_columns="sex", **HIRED, threshold=least))
    assert "needs a value for 'least'" in refusal(*COMMAND)
    assert "0.85 times" in repairs(*COMMAND, "--param", "least=0.85")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sensitive", "sex"], "--sensitive has no effect with --suite"),
        (["--method", "remove"], "--method has no effect"),
        (["--write-suite", "suite.json"], "replace the given suite"),
        (["--record", "suite.json"], "replace the given suite"),
        (["--write-suite", "out.csv"], "Two outputs"),
        (["--out", "in.csv"], "change the input"),
        (["--suite", "absent.json"], "absent.json"),
        (["--min-effective-share", "2"], "--min-effective-share must"),
        (["--keep", "titel"], "did you mean 'title'"),
        (["--weight-column", "pay"], "--weight-column"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(options, cause):
    assert cause in refusal(*COMMAND, *options)
    assert list(contents()) == GIVEN


def test_an_option_of_the_suite_needs_one():
    options = ["--sensitive", "sex", "--out", "out.csv", "--write-suite", "fixed.json"]
    assert "--write-suite needs --suite" in refusal("debias", "in.csv", *options)
