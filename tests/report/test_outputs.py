"""Audits of amounts and of a model's outputs, and the ways to compare groups."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from fairdisc_plugins import DataError, DefinitionError, outcome_rates
from fairdisc_plugins.report import audit
from fairdisc_plugins.tables import SqlSource
from tests.browser import browser, page  # noqa: F401
from tests.report.made_up import ATTACKS, applicants, fair, staff

HIRED = {"target": "hired", "favorable_label": "yes"}
MODEL = {"prediction": "decision", "score": "chance"}


def statuses(result, by="sex"):
    return {f.check: f.status for f in result.findings if f.sensitive == by}


def tables(page, section):  # noqa: F811
    """Each table of a section, as its rows by group, with each cell under its heading."""
    found = page.locator("section", has=page.locator(f"#{section}")).locator("table")
    read = "all => all.map(t => [...t.rows].map(r => [...r.cells].map(c => c.innerText.trim())))"
    return [
        {row[0]: dict(zip(head[1:], row[1:], strict=False)) for row in rows}
        for head, *rows in found.evaluate_all(read)
    ]


@pytest.mark.parametrize(("gap", "status"), [(0.09, "fail"), (0.07, "fail"), (0.02, "pass")])
def test_a_pay_gap_is_judged(gap, status):
    frame = staff(gap=gap)[["sex", "pay"]]
    result = audit(frame, sensitive="sex", target="pay")
    means = frame.groupby("sex")["pay"].mean()
    assert statuses(result) == {"means": status}
    assert result.findings[0].value == pytest.approx(means["F"] / means["M"])
    assert "more is better" in repr(result)


def test_against_a_reference_the_direction_of_an_amount_decides():
    frame, roles = staff(gap=0.09)[["sex", "pay"]], {"sensitive": "sex", "target": "pay"}
    found = [audit(frame, **roles, reference="F", lower_is_better=x).status for x in (True, False)]
    assert found == ["fail", "pass"]
    with pytest.raises(DefinitionError, match="lower_is_better"):
        audit(frame, **roles, reference="F")


def test_a_few_whole_numbers_are_an_amount_only_if_the_user_says_so():
    frame = staff().assign(days=lambda f: np.resize([1, 2, 3], 4000) + (f["sex"] == "M"))
    frame = frame[["sex", "days"]]
    with pytest.raises(DefinitionError, match=r"favourable label.*an amount"):
        audit(frame, sensitive="sex", target="days")
    assert audit(frame, sensitive="sex", target="days", lower_is_better=False).status == "fail"


def test_an_amount_with_no_ratio_is_not_a_pass():
    frame = staff().assign(pay=lambda f: f["pay"] - 1e5)[["sex", "pay"]]
    result = audit(frame, sensitive="sex", target="pay")
    assert (result.status, "zero or less" in repr(result)) == ("unchecked", True)


def test_a_regressions_estimates_and_errors():
    frame, rng = staff()[["sex", "pay"]], np.random.default_rng(1)
    frame["guess"] = frame["pay"] + rng.normal(0, np.where(frame["sex"] == "F", 4000, 2000))
    result = audit(frame, sensitive="sex", target="pay", prediction="guess")
    assert statuses(result) == {"means": "pass", "estimates": "pass", "accuracy": "fail"}
    errors = (frame["guess"] - frame["pay"]).abs().groupby(frame["sex"]).mean()
    assert result.findings[-1].value == pytest.approx(errors["M"] / errors["F"])


@pytest.mark.parametrize(("penalty", "status"), [(0, "pass"), (0.8, "fail")])
def test_a_model_is_judged_apart_from_its_data(penalty, status):
    frame = applicants(penalty=penalty).drop(columns="race")
    assert statuses(audit(frame, sensitive="sex", **HIRED, **MODEL)) == {
        **dict.fromkeys(["outcomes", "auc"], "pass"),
        **dict.fromkeys(["decisions", "errors", "scores", "calibration"], status),
    }


def test_compas_has_propublicas_error_rates(data_dir):
    frame = pd.read_csv(data_dir / "compas" / "compas.csv").eval("safety = 11 - decile_score")
    roles = {"target": "two_year_recid", "favorable_label": 0, "score": "safety", "cutoff": 7}
    result = audit(frame[["race", "two_year_recid", "safety"]], sensitive="race", **roles)
    rates = result.results["errors"]["race"].by_group.loc[["African-American", "Caucasian"]]
    assert rates["fnr"].tolist() == pytest.approx([0.4485, 0.2345], abs=1e-4)
    assert rates["fpr"].tolist() == pytest.approx([0.2799, 0.4772], abs=1e-4)
    assert statuses(result, "race")["errors"] == "fail"


@pytest.mark.parametrize(
    ("frame", "roles"),
    [
        (applicants(2000, penalty=0.8).drop(columns="race"), HIRED | MODEL),
        (
            staff(2000, gap=0.09).iloc[:, :3],
            {"target": "pay", "strata": "level", "ignore": "level"},
        ),
    ],
    ids=["model", "amount"],
)
def test_engines_and_counted_rows_give_the_same_findings(frame, roles, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        frame.to_sql("t", connection, index=False)
    expected = [(f.check, f.status, pytest.approx(f.value)) for f in audit(frame, **roles).findings]
    counted = frame.value_counts().reset_index()
    for result in (
        audit(pl.from_pandas(frame), **roles),
        audit(SqlSource(f"sqlite:///{tmp_path}/a.db", table="t"), **roles),
        audit(counted, weights="count", weight_type="frequency", **roles),
    ):
        assert [(f.check, f.status, f.value) for f in result.findings] == expected
        assert result.status == "fail"


def test_a_cutoff_gives_the_same_decisions():
    frame = applicants(penalty=0.8)[["sex", "hired", "chance", "decision"]]
    labelled = audit(frame.drop(columns="chance"), sensitive="sex", prediction="decision", **HIRED)
    frame["chance"] -= 0.5
    cut = audit(frame.iloc[:, :3], sensitive="sex", prediction="chance", cutoff=0, **HIRED)
    assert [f.verdict.reason for f in cut.findings] == [f.verdict.reason for f in labelled.findings]
    alone = audit(frame[["sex", "chance"]], sensitive="sex", score="chance", cutoff=0)
    assert statuses(alone) == {"decisions": "fail", "scores": "fail"}


def test_calibration_is_skipped_for_another_scale_but_not_for_a_stray():
    frame = applicants()[["sex", "hired", "chance"]]
    points = audit(frame.eval("chance = 800 * chance"), sensitive="sex", score="chance", **HIRED)
    assert "calibration" not in statuses(points)
    assert "its calibration is not checked" in repr(points)
    frame.loc[:9, "chance"] = 9
    stray = audit(frame, sensitive="sex", score="chance", **HIRED)
    assert statuses(stray)["calibration"] == "unchecked"


def test_a_small_gap_in_scoring_rates_that_is_a_large_ratio_fails():
    points = np.r_[np.arange(4000) < 160, np.arange(4000) < 400].astype(int)
    frame = pd.DataFrame({"sex": np.repeat(["F", "M"], 4000), "points": points})
    [found] = audit(frame, sensitive="sex", score="points").findings
    assert (found.status, found.value) == ("fail", pytest.approx(0.4))
    assert "may not fall below 0.8" in found.gate.in_words()


def test_a_models_outputs_are_not_features():
    frame = fair().assign(chance=lambda f: (f["sex"] == "M") * 0.5 + f.index / 3000)
    frame["decision"] = np.where(frame["sex"] == "M", "yes", "no")
    result = audit(frame, sensitive="sex", **HIRED, **MODEL)
    found = statuses(result)
    assert (found["decisions"], found["proxies"], found["leakage"]) == ("fail", "pass", "pass")
    used = {*result.indicators, *result.proxies["sex"].scores.index, *result.ranking.index}
    assert not used & {"chance", "decision"}


def test_strata_explain_a_gap_or_reveal_one():
    roles = {"sensitive": "sex", "ignore": "level"}
    frame = staff(senior=(0.2, 0.8))
    for target, label in [("bonus", "yes"), ("pay", None)]:
        own = roles | {"target": target, "favorable_label": label}
        data = frame[["sex", "level", target]]
        assert [audit(data, **own, strata=s).status for s in (None, "level")] == ["fail", "pass"]
    hidden = staff(gap=0.09, senior=(0.65, 0.35)).drop(columns="bonus")
    raw, within = (audit(hidden, **roles, target="pay", strata=s) for s in (None, "level"))
    assert (raw.status, within.status) == ("pass", "fail")
    assert within.findings[0].value == pytest.approx(0.91, abs=0.01)


def crossed():
    """Each sex and each race is hired as often, but not each pair."""
    frame = applicants().query("race in ['A', 'B']").groupby(["sex", "race"]).head(1000)
    is_favoured = (frame["sex"] == "F") == (frame["race"] == "A")
    is_hired = np.random.default_rng(1).random(4000) < np.where(is_favoured, 0.6, 0.4)
    return frame[["sex", "race"]].assign(hired=np.where(is_hired, "yes", "no"))


def test_a_gap_that_no_single_column_shows():
    result = audit(crossed(), sensitive=["sex", "race"], intersections=True, **HIRED)
    assert [(f.check, f.sensitive, f.status) for f in result.findings] == [
        ("outcomes", "sex", "pass"),
        ("outcomes", "race", "pass"),
        ("outcomes", "sex & race", "fail"),
        ("subgroups", "sex, race", "fail"),
    ]
    assert audit(crossed(), sensitive=["sex", "race"], **HIRED).status == "fail"
    alone = {"sensitive": "sex", "ignore": "race", **HIRED}
    assert "Hidden subgroups were not sought" in repr(audit(crossed(), **alone))
    [*_, found] = audit(crossed(), **alone, subgroups="race").findings
    assert set(found.verdict.subgroups.index) == {"sex = F & race = B", "sex = M & race = A"}


def test_groups_that_are_left_out_do_not_decide():
    frame = applicants()[["race", "hired"]]
    frame.loc[frame["race"].isin(["C", "Unknown"]), "hired"] = "no"
    choices = [{"min_group_share": 0.02}, {"exclude_groups": "unknown"}]
    found = [audit(frame, sensitive="race", **HIRED, **c).status for c in choices]
    assert found == ["fail", "fail"]
    assert audit(frame, sensitive="race", **HIRED, **choices[0], **choices[1]).status == "pass"


def test_the_page_has_each_groups_figures(page):  # noqa: F811
    frame = applicants(penalty=0.8).replace({"race": {"A": ATTACKS[0], "Unknown": ATTACKS[1]}})
    choice = {"min_group_share": 0.02, "exclude_groups": ATTACKS[1]}
    both = {"sensitive": ["sex", "race"], "intersections": True, "reference": ["M", ATTACKS[0]]}
    page.set_content(audit(frame, **both, **HIRED, **MODEL, **choice).to_html())
    assert page.locator("script, [onerror]").count() == 0
    assert page.problems == []

    shown = dict(zip(["sex", "race", "sex & race"], tables(page, "outcomes"), strict=True))
    rates = outcome_rates(
        frame, groups=both["sensitive"], reference=both["reference"], **HIRED, **choice
    )
    for (column, group), row in rates.table.iterrows():
        assert shown[column][group]["Impact ratio"] == f"{row.ratio:.3f}"
        assert shown[column][group]["95% interval"] == f"{row.low:.3f} to {row.high:.3f}"
    for group in ("C", ATTACKS[1]):
        rows = f"{(frame['race'] == group).sum()}"
        assert shown["race"][group] == {"Rows": rows, "Favourable": "left out, as you asked"}

    women = frame[frame["sex"] == "F"]
    truth, decision = women["hired"] == "yes", women["decision"] == "yes"
    errors, scores = tables(page, "errors")[0]["F"], tables(page, "scores")[0]["F"]
    assert tables(page, "decisions")[0]["F"]["Selected"] == f"{decision.mean():.1%}"
    assert errors["True positives"] == f"{recall_score(truth, decision):.1%}"
    assert errors["Precision"] == f"{precision_score(truth, decision):.1%}"
    assert scores["AUC"] == f"{roc_auc_score(truth, women['chance']):.3f}"
    assert scores["Scoring rate"] == f"{(women['chance'] > frame['chance'].median()).mean():.1%}"
    assert tables(page, "subgroup-decisions")[0]["sex = F"]["Rows"] == f"{len(women):,}"
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_page_sets_a_gap_within_strata_beside_the_raw_one(page):  # noqa: F811
    frame = staff(gap=0.09, senior=(0.3, 0.6)).drop(columns="bonus")
    frame.loc[frame.index[frame["sex"] == "F"][:40], "level"] = "trainee"
    result = audit(frame, sensitive="sex", target="pay", strata="level", ignore="level")
    page.set_content(result.to_html())
    women, means = tables(page, "means")[0]["F"], frame.groupby("sex")["pay"].mean()
    raw, within = means["F"] / means["M"], float(women["Ratio within strata"])
    assert (women["Mean"], women["Raw ratio"]) == (f"{means['F']:,.0f}", f"{raw:.3f}")
    assert within == pytest.approx(0.91, abs=0.01)
    explained = float(women["Gap explained"].rstrip("%")) / 100
    assert explained == pytest.approx(1 - (1 - within) / (1 - raw), abs=0.01)
    assert women["Unmatched rows"] == "40"


NO_TARGET = {"target": None, "favorable_label": None}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "day", "favorable_label": None}, "neither a few labels nor an amount"),
        ({"target": "word", "favorable_label": None}, "neither a few labels nor an amount"),
        ({"target": "key", "favorable_label": None}, "looks like an identifier"),
        ({"favorable_label": None, "lower_is_better": True}, "must hold numbers"),
        ({"lower_is_better": True}, "for a target that is an amount"),
        ({"favorable_label": None, "score": "chance"}, "Name the favourable label"),
        ({"prediction": "chance"}, "holds scores, not decisions"),
        ({"prediction": "race"}, "must use the same labels"),
        ({"prediction": "hired"}, "is the target"),
        ({"prediction": "decision", "cutoff": 0.5}, "needs scores"),
        ({"prediction": "chance", "cutoff": 50}, "not on the scale"),
        ({"cutoff": 0.5}, "needs a prediction or a score"),
        ({"score": "race"}, "must hold numbers"),
        ({"score": "day"}, "holds no numbers"),
        ({"score": "chance", "ignore": "chance"}, "only one of"),
        ({"score": "chance", "indicators": "chance"}, "is judged"),
        ({"reference": "X"}, "'X' in reference is not a group"),
        ({"reference": {"sex": "X"}}, "is absent"),
        ({"reference": {"race": "A"}}, "not sensitive"),
        ({"reference": ["F", "M"]}, "only one reference"),
        ({"sensitive": ["sex", "twin"], "reference": "M"}, "name its column"),
        ({"sensitive": "race", "reference": "A", "exclude_groups": "A"}, "left out"),
        ({"exclude_groups": "Unknown"}, "not a group"),
        ({"min_group_share": 2}, "min_group_share"),
        ({"strata": "sex"}, "cannot be a stratum"),
        ({"strata": "key"}, "too many strata"),
        ({"intersections": True}, "from 2 to 6"),
        ({"subgroups": "hired"}, "defines no subgroup"),
        (NO_TARGET | {"reference": "M"}, "reference has no effect"),
        (NO_TARGET | {"score": "chance", "strata": "race"}, "strata has no effect"),
        (NO_TARGET | {"score": "chance", "subgroups": "race"}, "subgroups has no effect"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(options, cause):
    frame = applicants(600).assign(
        day=pd.date_range("2020", periods=600), key=range(600), twin=lambda f: f["sex"]
    )
    frame["word"] = frame["key"].map(lambda k: "".join("abcdefghij"[int(d)] for d in str(k)))
    with pytest.raises((DataError, DefinitionError), match=cause):
        audit(frame, **({"sensitive": "sex"} | HIRED | options))
