import base64
import re
from xml.etree import ElementTree

import pytest

from fairdisc_plugins.report import audit
from tests.browser import browser, page  # noqa: F401
from tests.report.made_up import ATTACKS, hostile

SECTIONS = ["Findings", "Outcomes", "Discrepancy", "Classes", "Map of groups", "Number of classes"]
SECTIONS += ["Proxies", "Leakage", "Sensitive ranking", "Trade-off", "What was examined"]


@pytest.fixture(scope="module")
def result():
    return audit(
        hostile(), sensitive=ATTACKS[1], target="hired", favorable_label=ATTACKS[0], name=ATTACKS[0]
    )


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "audit.html"
    result.save(path)
    return path


def test_the_page_works_offline_with_findings_first(page, report):  # noqa: F811
    page.goto(report.as_uri())
    assert page.locator("h2").all_inner_texts() == SECTIONS
    widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert len(widths) > 2
    assert min(widths) > 300
    assert page.locator("figure").count() > 6
    for link in page.locator("a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert page.locator(".finding.fail", has_text="What to do").count() == 4
    assert page.problems == []


def test_a_sections_sentence_and_chart_are_about_one_finding(page, result, report):  # noqa: F811
    page.goto(report.as_uri())
    for finding in result.findings:
        section = page.locator("section", has=page.locator(f"#{finding.check}"))
        assert f"{finding.value:.3f}" in section.inner_text()
        chart, first = section.locator(".findings").first, finding.verdict.findings[0]
        assert re.search(r"\d\.\d{3}", chart.inner_text())[0] == f"{finding.value:.3f}"
        dot, limit = (chart.locator(x).first.bounding_box() for x in ("circle", ".threshold"))
        is_above = first["value"] > finding.gate.limit
        assert (dot["x"] + dot["width"] / 2 > limit["x"]) == is_above


def test_labels_stay_text(page, report):  # noqa: F811
    page.goto(report.as_uri())
    assert page.title() == f"Fairness audit of {ATTACKS[0]}"
    assert page.locator("script, b, [onerror]").count() == 0
    text = page.locator("body").text_content()
    assert all(attack in text for attack in [*ATTACKS[:2], "</style><b>", "\\x1b[31m"])
    assert page.problems == []


def test_labels_stay_text_in_the_plots(report):
    words = []
    for encoded in re.findall(r'base64,([^"]+)"', report.read_text(encoding="utf-8")):
        tree = ElementTree.fromstring(base64.b64decode(encoded))
        assert not [node for node in tree.iter() if node.tag.endswith(("script", "img"))]
        words += tree.itertext()
    assert any(ATTACKS[0] in word for word in words)


def test_a_pages_charts_show_the_results_numbers(page, result, report):  # noqa: F811
    page.goto(report.as_uri())
    page.eval_on_selector_all("details", "all => all.forEach(part => part.open = true)")
    found = result.discrepancy[ATTACKS[1]]
    bars = page.locator("figure", has_text="Each indicator alone")
    assert bars.locator("span").all_inner_texts()[::2] == found.indicators.index.tolist()
    lengths = [bar.bounding_box()["width"] for bar in bars.locator("rect").all()]
    assert lengths == pytest.approx(found.indicators * lengths[0] / found.indicators.max(), abs=1)
    grid = page.locator("figure", has_text="Share in each class")
    shares = [f"{share:.0%}" for share in found.proportions.to_numpy().ravel()]
    assert grid.locator("td").all_inner_texts()[1:] == shares
    assert f"grade: {ATTACKS[3]}" in page.locator("figure", has_text="are made of").inner_text()


def test_the_page_fits_a_phone(page, report):  # noqa: F811
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(report.as_uri())
    page.eval_on_selector_all("details", "all => all.forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_notebook_shows_the_page_and_each_result(page, result):  # noqa: F811
    page.set_content(result._repr_html_() + result.proxies[ATTACKS[1]]._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text().endswith(ATTACKS[0])
    assert ATTACKS[0] in page.locator("pre").inner_text()
    assert page.locator("img").count() == 1
    assert page.problems == []


def test_the_same_audit_gives_the_same_page(result, report):
    assert result.to_html() == report.read_text(encoding="utf-8")
    assert "\x1b" not in repr(result)
