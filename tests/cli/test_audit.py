import json
import sqlite3

import numpy as np
import pytest

from fairdisc_plugins.report import audit
from tests.cli.running import fairdisc, refusal
from tests.report.made_up import ATTACKS, applicants, fair, hostile, staff, unfair

ROLES = ["--sensitive", "sex", "--target", "hired", "--favorable", "yes"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unfair().to_csv("in.csv", index=False)
    return tmp_path


def check(source, *more):
    run = fairdisc("check", source, "--suite", "suite.json", "--json", *more)
    return run.code, [item["status"] for item in json.loads(run.out)["checks"]]


def test_the_suite_fails_what_the_audit_found_and_passes_fair_data(folder):
    run = fairdisc("audit", "in.csv", *ROLES, "--write-suite", "suite.json")
    assert run.code == 0
    assert "4 checks: 4 fail." in run.out
    assert "Left out: 'id'" in run.out
    assert "Fairness audit of in.csv" in (folder / "fairdisc-audit.html").read_text()
    assert check("in.csv") == (1, ["fail"] * 4 + ["inconclusive", "pass"])
    fair(6000).assign(club=np.resize(["in", "out"], 6000)).to_csv("fair.csv", index=False)
    assert check("fair.csv") == (0, ["pass"] * 6)


def test_the_baseline_catches_a_batch_that_has_drifted():
    fair().assign(club=np.resize(["in", "out"], 1500)).to_csv("fair.csv", index=False)
    fairdisc("audit", "fair.csv", *ROLES, "--write-suite", "suite.json")
    assert check("in.csv") == (1, ["fail"] * 5 + ["pass"])


@pytest.mark.parametrize("columns", [["sex", "hired"], ["sex", "hired", "grade", "score"]])
def test_losing_most_of_a_group_fails(columns):
    fair(3000)[columns].to_csv("in.csv", index=False)
    fairdisc("audit", "in.csv", *ROLES, "--write-suite", "suite.json")
    later = fair(12000, seed=1)[columns]
    later.to_csv("whole.csv", index=False)
    later[(later["sex"] == "M") | (later.index % 10 == 0)].to_csv("lost.csv", index=False)
    assert check("whole.csv")[0] == 0
    code, found = check("lost.csv")
    assert (code, found[-1], found.count("fail")) == (1, "fail", 1)


@pytest.mark.parametrize(
    ("frame", "typed", "options"),
    [
        (
            applicants(penalty=0.8),
            "--sensitive sex,race --target hired --favorable yes --score chance --cutoff 0.5 "
            "--reference M --reference RACE=a --min-group-share 0.02 --exclude-groups Unknown "
            "--exclude-groups (missing) --intersections",
            {"sensitive": ["sex", "race"], "target": "hired", "favorable_label": "yes"}
            | {"score": "chance", "cutoff": 0.5, "reference": {"sex": "M", "race": "a"}}
            | {"min_group_share": 0.02, "exclude_groups": ["Unknown", None], "intersections": True},
        ),
        (
            applicants(penalty=0.8).drop(columns=["hired", "chance"]),
            "--sensitive sex --prediction decision --favorable yes --subgroups race",
            {"sensitive": "sex", "prediction": "decision", "favorable_label": "yes"}
            | {"subgroups": "race"},
        ),
        (
            staff(gap=0.09).assign(guess=lambda f: 5e4 + 2e4 * (f["level"] == "senior")),
            "--sensitive sex --target pay --prediction guess --strata level --lower-is-better "
            "--reference F",
            {"sensitive": "sex", "target": "pay", "prediction": "guess", "strata": "level"}
            | {"lower_is_better": True, "reference": "F"},
        ),
    ],
    ids=["scores", "decisions", "amounts"],
)
def test_the_suite_gives_the_verdicts_of_the_audit(frame, typed, options):
    frame.to_csv("in.csv", index=False)
    run = fairdisc("audit", "in.csv", *typed.split(), "--write-suite", "suite.json")
    expected = audit(frame, **options)
    assert expected.headline in run.out
    checked = fairdisc("check", "in.csv", "--suite", "suite.json", "--json")
    found = [(item["status"], item["reason"]) for item in json.loads(checked.out)["checks"]]
    own = len(expected.findings)
    assert found[:own] == [(f.status, f.verdict.reason) for f in expected.findings]
    assert {status for status, _ in found[own:]} <= {"pass", "inconclusive"}
    assert (checked.code, expected.status) == (1, "fail")


def test_the_suite_keeps_the_bins_and_the_weights(folder):
    frame = fair().assign(age=np.resize(np.arange(20, 70), 1500), n=np.resize([1, 2, 3], 1500))
    frame.to_csv("in.csv", index=False)
    options = ["--sensitive", "AGE", "--weights", "n", "--write-suite", "suite.json"]
    assert "--weight-type frequency" in refusal("audit", "in.csv", *options)
    run = fairdisc("audit", "in.csv", *options, "--weight-type", "frequency", "--bins", "age=30,50")
    assert "'age' is cut into the groups <= 30, (30, 50] and > 50" in run.out
    first = json.loads((folder / "suite.json").read_text())["expectations"][0]["kwargs"]
    assert (first["group_bins"], first["weight_column"]) == ({"age": [30, 50]}, "n")
    assert check("in.csv")[0] == 0


def test_the_suite_keeps_the_clusters(folder):
    fair().assign(home=np.arange(1500) // 3).to_csv("in.csv", index=False)
    assert (
        fairdisc(
            "audit", "in.csv", *ROLES, "--clusters", "home", "--write-suite", "suite.json"
        ).code
        == 0
    )
    gates = json.loads((folder / "suite.json").read_text())["expectations"]
    assert [gate["kwargs"]["cluster_column"] for gate in gates] == ["home"] * 6


def test_a_database_is_audited_where_it_is(folder):
    with sqlite3.connect("staff.db") as connection:
        unfair().to_sql("staff", connection, index=False)
    connection.close()
    source = ["sqlite:///staff.db", "--table", "staff"]
    in_file = fairdisc("audit", "in.csv", *ROLES).out.partition("\n")[2]
    assert fairdisc("audit", *source, *ROLES).out.partition("\n")[2] == in_file
    assert "change the input" in refusal("audit", *source, "--out", "staff.db")


def test_labels_stay_text_in_the_terminal():
    hostile().to_csv("in.csv", index=False)
    out = fairdisc("audit", "in.csv", "--sensitive", ATTACKS[1]).out
    assert ATTACKS[0] in out
    assert "\\x1b[31m" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.csv"], "does not exist"),
        (["in.csv", "--out", "in.csv"], "change the input"),
        (["in.csv", "--out", "no/folder.html"], "folder does not exist"),
        (["in.csv", "--out", "."], "not a file"),
        (["in.csv", "--out", "a", "--write-suite", "a"], "Two outputs"),
        (["in.csv", "--write-suite", "old.json"], "--force"),
        (["in.csv", "--sensitive", "gender"], "'gender' is not in the data"),
        (["in.csv", "--target", "hired", "--favorable", "oui"], "'no' and 'yes'"),
        (["in.csv", "--target", "grade"], "'A', 'B' and 'C'"),
        (["in.csv", "--target", "id"], "neither a few labels nor an amount"),
        (["in.csv", "--prediction", "score"], "Give a --cutoff, or name it in --score"),
        (["in.csv", *ROLES, "--reference", "X"], "'sex' has 'F' and 'M'"),
        (["in.csv", "--strata", "grade"], "--strata has no effect"),
        (["in.csv", "--weights", "site"], "must hold numbers"),
        (["in.csv", "--bins", "score=few"], "--bins takes"),
        (["in.csv", "--sensitive", "score", "--bins", "score=1"], "at least 2"),
        (["in.csv", "--encoding", "klingon"], "not a text encoding"),
        (["in.csv", "--table", "t"], "database URL"),
        (["nodriver://host/db", "--table", "t"], "nodriver"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(folder, arguments, cause):
    (folder / "old.json").write_text("{}")
    assert cause in refusal("audit", *arguments)
    assert sorted(path.name for path in folder.iterdir()) == ["in.csv", "old.json"]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("adult/adult.test", "--sensitive column10 --target column15", "10.9% of 'Female'"),
        ("compas/compas.csv", "", "'sex', 'race' and 'age' were chosen"),
        ("lca/carcinoma.csv", "", "Nothing was checked"),
        ("lca/gss82.csv", "--sensitive understa", "1,202 rows"),
        ("surveys/bank-marketing.csv.gz", "--sensitive age --target y", "'y' = 'yes' is taken"),
        ("surveys/nonvoters.csv.gz", "--sensitive race --weights weight", "Left out: 'RespId'"),
    ],
)
def test_public_files_are_audited_as_they_are(data_dir, name, options, expected):
    run = fairdisc("audit", data_dir / name, *options.split())
    assert run.code == 0
    assert expected in run.out
