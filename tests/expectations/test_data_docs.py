"""Data Docs, in a real browser with no network."""

import great_expectations as gx
import pytest
from great_expectations.checkpoint import UpdateDataDocsAction

from fairdisc_plugins import expectations as fair
from tests.browser import browser, page  # noqa: F401
from tests.expectations.gates import INDICATORS, add_checkpoint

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
    text = page.inner_text("body")
    for gate in gates:
        assert gate.in_words() in text
        assert gate.advice in text
    assert text.count("Failed.") == 8
    assert "Could not check. A verdict needs two groups" in text
    assert "marital-status = Married-civ-spouse" in text
    assert page.locator(".fairdisc svg").first.bounding_box()["width"] > 100
    clipped = "cells => cells.filter(cell => cell.scrollHeight > cell.clientHeight + 2).length"
    assert page.locator(".show-scrollbars:has(.fairdisc)").evaluate_all(clipped) == 0
    proxy_bars = text.partition("Proxy score of each column")[2]
    assert (
        proxy_bars.index("relationship") < proxy_bars.index("occupation") < proxy_bars.index("age")
    )
    page.goto(suite)
    assert all(gate.in_words() in page.inner_text("body") for gate in gates)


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
    text = page.inner_text("body")
    for typed in [name, "<u>$r</u>", *HOSTILE.values()]:
        assert typed in text
    assert page.locator("td b, td u, td img").count() == 0
