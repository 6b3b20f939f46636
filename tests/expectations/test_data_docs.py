"""Data Docs, in a real browser with no network."""

import great_expectations as gx
import pytest
from great_expectations.checkpoint import UpdateDataDocsAction

from fairdisc_plugins import expectations as fair
from fairdisc_plugins.expectations._data_docs import explain
from tests.browser import browser, page  # noqa: F401
from tests.expectations.gates import INDICATORS, OUTCOME, add_checkpoint

HOSTILE = {"Male": "<b>x</b>", "Female": "$x $$y {{z}}", "Divorced": "<img src=x onerror=alert(1)>"}


def build(folder, frame, gates):
    context = gx.get_context(mode="file", project_root_dir=folder)
    add_checkpoint(context, gates, [UpdateDataDocsAction(name="docs")]).run({"dataframe": frame})
    site = folder / "gx" / "uncommitted" / "data_docs" / "local_site"
    return [
        next((site / part).rglob("*.html")).as_uri() for part in ("validations", "expectations")
    ]


def test_every_gate_explains_itself(page, tmp_path, arguments, biased, caplog):  # noqa: F811
    gates = [gate(**own) for gate, own in arguments.items()]
    small = {"row_condition": gx.expectations.row_conditions.Column("age") == 40}
    gates.append(
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="race", indicator_columns=INDICATORS, threshold=0.1, **small
        )
    )
    results, suite = build(tmp_path, biased, gates)
    assert "ERROR" not in caplog.text
    page.goto(results)
    page.locator(".fairdisc details").evaluate_all("all => all.forEach(one => one.open = true)")
    text = page.inner_text("body")
    for gate in gates:
        assert gate.in_words() in text
        assert gate.advice.replace("`", "") in text
    assert text.count("Fail.") == len(arguments)
    assert "Could not check. A verdict needs two groups" in text
    assert "marital-status = Married-civ-spouse" in text
    assert text.count("A latent class is") == 2
    assert page.locator(".fairdisc svg").first.bounding_box()["width"] > 100
    clipped = "cells => cells.filter(cell => cell.scrollHeight > cell.clientHeight + 2).length"
    assert page.locator(".show-scrollbars:has(.fairdisc)").evaluate_all(clipped) == 0
    proxy_bars = text.partition("Proxy score of each column")[2]
    assert (
        proxy_bars.index("relationship") < proxy_bars.index("occupation") < proxy_bars.index("age")
    )
    page.goto(suite)
    assert all(gate.in_words() in page.inner_text("body") for gate in gates)


@pytest.mark.parametrize(
    ("threshold", "status", "ends_past"),
    [(0.8, "Fail", 2), (0.38, "Inconclusive", 1), (0.2, "Pass", 0)],
)
def test_the_page_tells_one_story(page, tmp_path, biased, threshold, status, ends_past):  # noqa: F811
    gate = fair.ExpectOutcomeRatioToBeAbove(**OUTCOME, threshold=threshold)
    verdict = gate.run(biased).verdict
    page.goto(build(tmp_path, biased, [gate])[0])
    value, row = f"{verdict.observed:.3f}", page.locator("tr:has(.fairdisc)").last
    assert row.locator("> td").last.inner_text().strip() == f"{status}: {value}"
    assert row.locator(".reason").inner_text() == f"{status}. {verdict.reason}"
    assert f"is {value} " in verdict.reason
    assert f"{verdict.findings[0]['label']}\n{value} " in row.locator(".findings").inner_text()
    line, limit, shade = (
        row.locator(x).bounding_box() for x in (".interval", ".threshold", ".past")
    )
    assert sum(x < limit["x"] for x in (line["x"], line["x"] + line["width"])) == ends_past
    assert shade["x"] + shade["width"] == pytest.approx(limit["x"], abs=2)
    if status == "Inconclusive":
        assert f"check about {verdict.rows_needed:,} rows" in row.inner_text()


def test_a_result_from_the_release_is_still_drawn():
    """GX draws every stored result again when it rebuilds Data Docs."""
    finding = {"group_a": "F", "group_b": "M", "value": 0.4, "p_value": 0.0, "verdict": "fail"}
    details = {"verdict": "fail", "checked": True, "reason": "Too low.", "findings": [finding]}
    details |= {"n_failed": 1, "n_inconclusive": 0, "rates": {"F": 0.125, "M": 0.3}, "notes": []}
    html = explain(fair.ExpectOutcomeRatioToBeAbove(**OUTCOME), details)
    assert all(words in html for words in ("Too low.", "0.125", " open>"))


@pytest.mark.parametrize("name", ["<i>sex</i>", "$sex"])
def test_names_and_labels_appear_as_typed(page, tmp_path, biased, name):  # noqa: F811
    frame = biased.replace(HOSTILE).rename(columns={"sex": name, "relationship": "<u>$r</u>"})
    gates = [
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns=name, indicator_columns=INDICATORS, threshold=0.1
        ),
        fair.ExpectNoIndirectSensitiveAttributes(sensitive_columns=name, threshold=0.2),
        fair.ExpectOutcomeRatioToBeAbove(
            group_columns="marital-status", target_column=name, favorable_label="<b>x</b>"
        ),
    ]
    page.goto(build(tmp_path, frame, gates)[0])
    page.locator(".fairdisc details").evaluate_all("all => all.forEach(one => one.open = true)")
    text = page.inner_text("body")
    for typed in [name, "<u>$r</u>", *HOSTILE.values()]:
        assert typed in text
    assert page.locator("td b, td u, td img, td i:not([class])").count() == 0
