"""Labels and values that under five rows hold are planted, and must not come out anywhere."""

import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import fairdisc, refusal
from tests.report.made_up import unfair

ROLES = ["in.csv", "--sensitive", "sex", "--target", "hired", "--favorable", "yes"]
NEEDLES = re.compile("needle|987,?654|777123", re.IGNORECASE)


@pytest.fixture(autouse=True, params=["pooled", "left out"])
def planted(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = unfair(900).assign(band=np.resize([1, 2, 3], 900))
    rare = ["needle-a"] + (["needle-b"] * 4 + ["M.needle"] if request.param == "pooled" else [])
    frame.loc[: len(rare) - 1, "sex"] = rare
    frame.loc[: len(rare) - 1, ["hired", "site"]] = "yes", "None"
    frame.loc[:3, "grade"] = "needle-grade"
    frame.loc[10, ["hired", "score", "band"]] = "needle-outcome", 987654.0, 777123
    frame["kin"] = [f"needle{k}@example.org" if k % 25 == 0 else "none" for k in frame.index]
    frame.to_csv("in.csv", index=False)


def found_in(*texts):
    return [
        text[max(m.start() - 60, 0) : m.end() + 30]
        for text in texts
        for m in NEEDLES.finditer(text)
    ]


@pytest.mark.parametrize(
    "more", ["", "--score score --cutoff 1 --strata band --subgroups grade,kin"], ids=["", "model"]
)
def test_the_audit_its_pictures_and_its_suite(more):
    run = fairdisc("audit", *ROLES, *more.split(), "--out", "a.html", "--write-suite", "s.json")
    assert run.code == 0
    page, image = Path("a.html").read_text(encoding="utf-8"), r'base64,([^"]+)"'
    pictures = [base64.b64decode(found).decode() for found in re.findall(image, page)]
    words = " | ".join(text for svg in pictures for text in re.findall(r">([^<]+)</text>", svg))
    assert "Accuracy against the gap" in words
    assert "club: in" in page
    assert "of under 5 rows" in page
    rates = re.search('id="outcomes".*?</section>', re.sub(image, "", page), re.DOTALL)[0]
    assert ("<td>100.0%" in rates) == ("(rare groups)" in rates)
    assert not re.search("</th><td>[1-4]</td>", rates)
    suite = Path("s.json").read_text()
    assert found_in(run.out, run.err, re.sub(image, "", page), words) == []
    assert not re.search(r"needle|(?<![\d.])(987654|777123)", suite)


@pytest.mark.parametrize("more", ["", "--min-group-share 0.02"])
def test_an_audit_of_an_amount_by_intersections(more):
    frame = pd.read_csv("in.csv").assign(pay=np.random.default_rng(0).normal(50, 5, 900))
    frame.loc[0, "pay"] = 67.89
    frame[["sex", "grade", "pay"]].to_csv("in.csv", index=False)
    options = ["--sensitive", "sex,grade", "--target", "pay", "--intersections", *more.split()]
    run = fairdisc("audit", "in.csv", *options, "--out", "a.html", "--write-suite", "s.json")
    page = re.sub(r'base64,[^"]+', "", Path("a.html").read_text(encoding="utf-8"))
    assert "M &amp; B" in page
    assert "67.89" not in page
    assert found_in(run.out, run.err, page) == []
    assert "needle" not in Path("s.json").read_text()


@pytest.mark.parametrize("method", ["remove", "reweigh", "tuned"])
def test_the_record_and_notes_of_debias(method):
    options = ["--max-gap", 0.2] * (method == "tuned")
    run = fairdisc("debias", *ROLES, "--method", method, *options, "--out", "out.csv")
    assert run.code == 0
    assert "needle-a" in Path("in.csv").read_text()
    record = re.sub(r"\d\.\d+", "", Path("out.csv.changes.json").read_text())
    assert found_in(run.out, run.err, record) == []


def test_the_tables_of_compare():
    options = ["--methods", "none,remover,latent_reweighing,capuchin", "--models", "linear"]
    run = fairdisc("compare", *ROLES, *options, "--splits", 1, "--jobs", 1, "--out", "runs.csv")
    assert (run.code, "failed" in run.out) == (0, False)
    assert found_in(run.out, run.err, re.sub(r"\d\.\d+", "", Path("runs.csv").read_text())) == []


def test_refusals():
    messages = [
        refusal("audit", *ROLES[:-2]),
        refusal("audit", *ROLES[:-1], "oui"),
        refusal("audit", *ROLES, "--favorable", "oui"),
        refusal("audit", *ROLES, "--reference", "X"),
        refusal("audit", *ROLES, "--exclude-groups", "X"),
        refusal("compare", *ROLES, "--privileged", "X"),
    ]
    assert all("'no'" in text or "'M'" in text for text in messages)
    assert found_in(*messages) == []
