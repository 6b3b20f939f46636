import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from fairdisc_plugins import DefinitionError, run_suite
from fairdisc_plugins.cli import app
from fairdisc_plugins.gates import Suite
from fairdisc_plugins.report import history_page
from tests.browser import browser, page  # noqa: F401
from tests.history.batches import batch, fair, feed, ratio_gate, unfair

CHECK = "check rows.csv --suite suite.json"


@pytest.fixture
def fairdisc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "suite.json").write_text(Suite.of([ratio_gate()]).to_json())
    days = [unfair().assign(day=f"2027-01-{k:02}") for k in range(1, 10)]
    pd.concat(days).to_csv("rows.csv", index=False)
    return lambda line: CliRunner().invoke(app, line.split())


def test_a_backfill_then_a_check_then_the_history(fairdisc, tmp_path):
    done = fairdisc(f"{CHECK} --by day --history h.db --junit out.xml")
    assert done.exit_code == 1
    assert "2027-01-09  fail" in done.stdout
    assert (tmp_path / "out.xml").read_text().count("<testcase") == 9
    unfair().to_csv("rows.csv", index=False)
    assert fairdisc(CHECK).exit_code == 0
    assert fairdisc(f"{CHECK} --history h.db --batch 2027-01-10").exit_code == 1
    [series] = json.loads(fairdisc("history h.db --json --out h.html").stdout)["series"]
    assert len(series["batches"]) == 10
    assert "has not recovered" in (tmp_path / "h.html").read_text()


def test_a_store_that_cannot_be_opened_exits_with_2(fairdisc):
    assert fairdisc(f"{CHECK} --history absent/h.db --batch 1").exit_code == 2


@pytest.mark.parametrize(
    "line",
    [
        f"{CHECK} --history h.db",
        f"{CHECK} --batch 1",
        f"{CHECK} --period week",
        f"{CHECK} --by day --period fortnight",
        f"{CHECK} --by day --batch 1 --history h.db",
        f"{CHECK} --by day --history h.db --junit h.db",
        "history h.html --out h.html",
    ],
)
def test_options_that_cannot_work_are_refused(fairdisc, line):
    assert isinstance(fairdisc(line).exception, DefinitionError)


def test_the_page_draws_every_batch_and_keeps_text_as_text(store, page):  # noqa: F811
    nasty = "</title></svg><img src=x onerror=alert(1)>"
    gate = ratio_gate(description=nasty)
    feed(store, [batch(**{"a": (50, 100), nasty: (k, 100)}) for k in (50, 50, 2)], gate)
    run_suite(fair().drop(columns="y"), [gate], history=store, batch=nasty)
    page.set_content(history_page(store))
    assert (page.problems, page.locator("img").count()) == ([], 0)
    assert page.locator("h2").inner_text() == nasty
    assert (page.locator("circle").count(), page.locator("path.share").count()) == (3, 2)
    assert [page.locator(f"rect.{x}").count() for x in ("fail", "unchecked")] == [1, 1]
    limit, last = (page.locator(x).last.bounding_box()["y"] for x in ("path.limit", "circle"))
    assert last > limit
