import json
import sqlite3
import subprocess
import sys
import xml.etree.ElementTree as ET
from contextlib import closing
from pathlib import Path
from unittest import mock

import duckdb
import pytest
import sqlalchemy as sa

from fairdisc_plugins.cli import main
from fairdisc_plugins.cli._sources import Source
from tests.cli.running import fairdisc
from tests.engines.postgres import postgres_url  # noqa: F401

RATIO = {"group_columns": "sex", "target_column": "income", "favorable_label": ">50K"}
NOT_NULL = {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "sex"}}
TYPO = {"type": "comparison", "column": {"name": "agee"}, "operator": "==", "parameter": 1}


def ratio(severity="critical", **options):
    return {
        "type": "expect_outcome_ratio_to_be_above",
        "kwargs": RATIO | options,
        "severity": severity,
    }


@pytest.fixture
def check(tmp_path, adult, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    adult.head(2000).to_csv("people.csv", index=False)

    def run(expectations, *options, source="people.csv"):
        text = json.dumps({"name": "s", "expectations": expectations})
        (tmp_path / "suite.json").write_text(
            expectations if isinstance(expectations, str) else text
        )
        monkeypatch.setattr(
            sys, "argv", ["fairdisc", "check", source, "--suite", "suite.json", *options]
        )
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("expectations", "code", "words"),
    [
        ([NOT_NULL, ratio(threshold=0.2)], 0, "pass (2 pass)"),
        ([NOT_NULL, ratio()], 1, "'Female'"),
        ([ratio("warning")], 0, "FAIL (warning only)"),
        ([ratio(group_columns="race", threshold=0.3)], 0, "inconclusive (1 inconclusive)"),
        ([ratio(group_columns="race", threshold=0.3, on_inconclusive="fail")], 1, "INCONCLUSIVE"),
        (
            [
                {
                    "type": "expect_column_max_to_be_between",
                    "kwargs": {"column": "age", "max_value": 50},
                }
            ],
            1,
            "is left out",
        ),
        ([ratio("warning", group_columns="sx")], 2, "did you mean 'sex'"),
        ([{**NOT_NULL, "kwargs": {"column": "gone"}, "severity": "info"}], 2, "COULD NOT CHECK"),
        ([NOT_NULL, {**ratio(), "type": "expect_outcome_ratio"}], 2, "unknown expectation"),
        ([ratio(threshold=float("nan"))], 2, "threshold must be"),
        ([ratio(threshold={"$PARAMETER": "limit"})], 2, "needs a value for 'limit'"),
        ([], 2, "is empty"),
        ("{", 2, "not valid JSON"),
        ("[]", 2, "not a suite"),
        (["text"], 2, "not valid"),
    ],
)
def test_exit_codes(check, expectations, code, words):
    found, out, err = check(expectations)
    assert found == code
    assert words in out + err


def test_parameters(check):
    suite = [ratio(threshold={"$PARAMETER": "limit"})]
    assert [check(suite, "--param", f"limit={v}")[0] for v in ("0.2", "0.9", "NaN")] == [0, 1, 2]
    for second, words in ("limt=0.9", "no parameter 'limt'"), ("limit=0.9", "'limit' twice"):
        code, _, err = check(suite, "--param", "limit=0.2", "--param", second)
        assert (code, words in err) == (2, True)


def test_a_crash_never_exits_as_a_failure(check, monkeypatch):
    def crash(*_, **__):
        raise KeyError("Jo Private")

    for place in "ExpectOutcomeRatioToBeAbove.measure", "SuiteResult.to_junit", "run_suite":
        with monkeypatch.context() as patch:
            patch.setattr(f"fairdisc_plugins.gates.{place}", crash)
            code, out, err = check([ratio()], "--junit", "out.xml")
        assert (code, "KeyError" in out + err, "Private" in out + err) == (2, True, False)


def test_only_the_needed_columns_are_read(check):
    rows = [f"{'FM'[i % 2]},{'>50K' if i % 4 < 2 else 'no'},{i}" for i in range(4000)]
    Path("wide.csv").write_text("\n".join(["sex,income,other", *rows]))
    asked, data = [], Source.data
    with mock.patch.object(Source, "data", lambda *given: asked.append(given[1]) or data(*given)):
        assert check([ratio()], source="wide.csv")[0] == 0
    assert sorted(*asked) == ["income", "sex"]


def test_a_column_of_codes_stays_so_under_a_condition(check):
    rows = [f"{'1.1' if i % 2 else '1.10'},{'>50K' if i % 4 else 'no'},{i}" for i in range(2000)]
    Path("codes.csv").write_text("\n".join(["sex,income,age", *rows]))
    suite = [ratio(row_condition=TYPO | {"column": {"name": "age"}, "operator": ">"})]
    code, out, _ = check(suite, "--text", "sex", source="codes.csv")
    assert (code, "'1.10'" in out) == (1, True)


def test_a_condition_on_a_file_too_large_to_load_whole(check, monkeypatch):
    suite = [NOT_NULL, ratio(row_condition=TYPO | {"column": {"name": "age"}, "operator": ">"})]
    suite[1]["kwargs"]["row_condition"]["parameter"] = 40
    small = check(suite)
    monkeypatch.setattr("fairdisc_plugins.files._large.MOST_CELLS", 100)
    assert check(suite) == small
    assert small[1].splitlines()[3] != check([NOT_NULL, ratio()])[1].splitlines()[3]


def test_json_and_junit_hold_no_rows(check, tmp_path):
    in_set = {
        "type": "expect_column_values_to_be_in_set",
        "kwargs": {"column": "occupation", "value_set": ["Sales"]},
    }
    code, out, _ = check([ratio("warning"), in_set, NOT_NULL], "--json", "--junit", "out.xml")
    report, root = json.loads(out), ET.parse("out.xml").getroot()
    assert (code, report["status"]) == (1, "fail")
    assert [(c["status"], c["blocks"]) for c in report["checks"]] == [
        ("fail", False),
        ("fail", True),
        ("pass", False),
    ]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == [
        "3",
        "1",
        "0",
        "1",
    ]
    assert "Adm-clerical" not in out + (tmp_path / "out.xml").read_text()


def test_a_run_that_cannot_start_replaces_an_old_report(check):
    check([NOT_NULL], "--junit", "out.xml")
    code, out, _ = check([NOT_NULL], "--junit", "out.xml", "--json", source="absent.csv")
    assert (code, json.loads(out)["status"]) == (2, "unchecked")
    assert ET.parse("out.xml").getroot().get("errors") == "1"


def test_a_file_with_no_rows_does_not_pass_built_ins(check, tmp_path):
    (tmp_path / "none.csv").write_text("sex,income\n")
    assert check([NOT_NULL], source="none.csv")[0] == 2


def test_sqlite(check, adult):
    with closing(sqlite3.connect("people.db")) as connection:
        adult.head(2000).to_sql('All "the" People: 100%', connection, index=False)
    url, table = "sqlite:///people.db", ["--table", 'All "the" People: 100%']
    assert check([NOT_NULL, ratio()], *table, source=url)[:2] == check([NOT_NULL, ratio()])[:2]
    query = (
        'WITH p AS (SELECT * FROM "All ""the"" People: 100%") SELECT * FROM p WHERE race <> \':x\';'
    )
    assert (
        check([NOT_NULL, ratio()], "--query", query, source=url)[:2]
        == check([NOT_NULL, ratio()])[:2]
    )
    conditioned = {**NOT_NULL, "kwargs": {"column": "sex", "row_condition": TYPO}}
    assert check([conditioned], *table, source=url)[0] == 2
    assert check([NOT_NULL], "--table", "absent", source=url)[0] == 2


def test_postgres_never_prints_its_password(check, adult, postgres_url):  # noqa: F811
    url = sa.make_url(postgres_url)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    adult.head(2000).to_sql("Checked People", engine, index=False, if_exists="replace")
    suite, table = [NOT_NULL, ratio()], ["--table", "public.Checked People"]
    text = url.render_as_string(hide_password=False)
    assert check(suite, *table, source=text)[:2] == check(suite)[:2]
    query = "SELECT * FROM \"Checked People\" WHERE race LIKE '%' AND age::int > 0"
    assert check(suite, "--query", query, source=text)[:2] == check(suite)[:2]
    for broken in url.set(database="absent"), url.set(password="wrong-secret"):
        code, out, err = check(
            suite, *table, "--json", source=broken.render_as_string(hide_password=False)
        )
        assert code == 2
        assert broken.password not in out + err


@pytest.mark.parametrize("scheme", ["postgresql", "postgres"])
def test_a_postgres_url_needs_no_driver(check, adult, postgres_url, scheme):  # noqa: F811
    engine = sa.create_engine(postgres_url, poolclass=sa.NullPool)
    adult.head(2000).to_sql("plain", engine, index=False, if_exists="replace")
    url, table = postgres_url.replace("postgresql+psycopg2", scheme), ["--table", "plain"]
    suite = [NOT_NULL, ratio()]
    assert check(suite, *table, source=url)[:2] == check(suite)[:2]
    roles = ["--sensitive", "sex", "--target", "income", "--favorable", ">50K"]
    for command, *options in [
        ["audit"],
        ["debias", "--method", "remove", "--out", "fixed.csv"],
        ["compare", "--methods", "none", "--models", "linear", "--splits", 1, "--jobs", 1],
    ]:
        found = fairdisc(command, url, *table, *roles, *options)
        assert (found.code, found.err) == (0, "")
    assert len(Path("fixed.csv").read_text().splitlines()) == 2001


def test_an_error_in_a_built_in_quotes_no_row(check, caplog):
    Path("names.csv").write_text("sex,name\nf,Jo Private\n")
    mean = {
        "type": "expect_column_mean_to_be_between",
        "kwargs": {"column": "name", "min_value": 1},
    }
    with closing(duckdb.connect("names.duckdb")) as connection:
        connection.read_csv("names.csv", header=True).create("names")
    query = ["--query", "SELECT sex, CAST(name AS INTEGER) AS name FROM names"]
    for source, options in ("names.csv", []), ("duckdb:///names.duckdb", query):
        code, out, err = check([mean], *options, "--json", source=source)
        assert code == 2
        assert "Private" not in out + err + caplog.text
    assert '"gone"' in check([{**NOT_NULL, "kwargs": {"column": "gone"}}])[1]


def test_the_installed_command_sets_the_exit_code_and_loads_no_framework(check):
    arguments = {"group_columns": "sex", "indicator_columns": ["age", "race"], "threshold": 0.1}
    over_20 = TYPO | {"column": {"name": "age"}, "operator": ">", "parameter": 20}
    discrepancy = {"type": "expect_max_group_discrepancy_to_be_below", "kwargs": arguments}
    check([ratio(), ratio(row_condition=over_20), discrepancy])
    program = """
import atexit, sys
from fairdisc_plugins.cli import main
heavy = "great_expectations sklearn jinja2 matplotlib scipy.stats sqlalchemy".split()
atexit.register(lambda: print([name for name in heavy if name in sys.modules]))
main()
"""
    command = [sys.executable, "-c", program, "check", "people.csv", "--suite", "suite.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.splitlines()[-1]) == (1, "", "[]")
