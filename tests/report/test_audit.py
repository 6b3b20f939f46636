import pickle
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fairdisc_plugins import DataError, DefinitionError, rank_sensitive_attributes
from fairdisc_plugins.gates import run_suite
from fairdisc_plugins.report import audit
from fairdisc_plugins.roles import choose_scope
from fairdisc_plugins.tables import SqlSource, as_table
from tests.report.made_up import fair, unfair

HIRED = {"target": "hired", "favorable_label": "yes"}


def statuses(result):
    return {finding.check: finding.status for finding in result.findings}


def scope_of(frame, **roles):
    return choose_scope(as_table(frame), rank=rank_sensitive_attributes, **roles)


@pytest.fixture(scope="module")
def flawed():
    return audit(unfair(), sensitive="sex", **HIRED)


def test_a_planted_fault_is_found_and_named(flawed):
    assert statuses(flawed) == dict.fromkeys(
        ["outcomes", "discrepancy", "proxies", "leakage"], "fail"
    )
    rates = (unfair()["hired"] == "yes").groupby(unfair()["sex"]).mean()
    outcomes, *others = flawed.findings
    assert outcomes.value == pytest.approx(rates["F"] / rates["M"])
    assert f"{rates['F']:.1%} of 'F'" in outcomes.summary
    assert all("'club'" in finding.summary and finding.advice for finding in others)


@pytest.mark.parametrize("seed", range(3))
def test_fair_data_passes(seed):
    result = audit(fair(4000, seed), sensitive="sex", **HIRED)
    assert result.status == "pass"
    assert result.headline == "4 checks: 4 pass."


def test_a_batch_too_small_to_decide_says_how_many_rows_would():
    result = audit(fair(150), sensitive="sex", **HIRED)
    outcomes = result.findings[0]
    assert outcomes.status == result.status == "inconclusive"
    assert f"about {outcomes.verdict.rows_needed:,} rows would decide" in repr(result)


def test_each_finding_is_the_verdict_of_its_gate(flawed):
    checks = run_suite(unfair(), flawed.gates).checks
    assert len(checks) == 4
    for finding, check in zip(flawed.findings, checks, strict=True):
        assert (finding.status, finding.verdict.reason) == (check.status, check.reason)
        assert finding.advice == check.advice
        assert finding.summary.startswith(finding.verdict.example)
        assert sorted(finding.summary.split()) == sorted(check.reason.split())


def test_copies_of_each_person_are_no_more_evidence():
    once = fair(150)
    copied = once.loc[once.index.repeat(30)].rename(columns={"id": "patient_id"})
    naive = audit(copied[["patient_id", "sex", "hired"]], sensitive="sex", **HIRED)
    assert naive.findings[0].status != "inconclusive"
    assert "'patient_id' repeat" in repr(naive)
    result = audit(copied, sensitive="sex", clusters="PATIENT_ID", **HIRED)
    expected = audit(once[["sex", "hired"]], sensitive="sex", **HIRED).findings[0]
    assert result.findings[0].status == expected.status == "inconclusive"
    bounds = [f.verdict.findings[0]["low"] for f in (result.findings[0], expected)]
    assert bounds[0] == pytest.approx(bounds[1], abs=0.01)
    assert "fail" not in statuses(result).values()
    assert {gate.cluster_column for gate in result.gates} == {"patient_id"}
    assert "patient_id" not in [*result.scope.features, *result.indicators]


def test_row_and_person_numbers_are_not_indicators():
    rng = np.random.default_rng(0)
    numbers = {
        "encounter_id": rng.integers(1, 900, 1500).cumsum(),
        "patient_nbr": 977 * rng.integers(900, size=1500),
    }
    assert audit(fair().assign(**numbers), sensitive="sex", target="hired").indicators == [
        "grade",
        "score",
        "site",
    ]


def test_too_few_rows_is_not_a_pass():
    result = audit(fair(40), sensitive="sex", **HIRED)
    assert set(statuses(result).values()) == {"unchecked"}
    assert "30 rows" in result.to_html()


def test_with_nothing_to_compare_the_audit_says_so():
    result = audit(fair().drop(columns="sex"))
    assert (result.status, result.findings) == ("unchecked", [])
    assert "no groups to compare" in result.to_html()


def test_with_no_other_column_only_outcomes_are_checked():
    result = audit(fair()[["id", "sex", "hired"]], sensitive="sex", **HIRED)
    assert statuses(result) == {"outcomes": "pass"}
    assert "no check of discrepancy, proxies or leakage" in repr(result)
    nothing = audit(fair()[["id", "sex"]], sensitive="sex")
    assert (nothing.status, nothing.findings) == ("unchecked", [])
    assert "no other column can be used" in nothing.to_html()


def test_the_result_holds_no_rows(flawed):
    assert b"000777" not in pickle.dumps(flawed)
    assert "000777" not in flawed.to_html()


def test_row_order_and_engine_make_no_difference(flawed, tmp_path):
    frame = unfair().sample(frac=1, random_state=0)
    with sqlite3.connect(tmp_path / "a.db") as connection:
        frame.to_sql("t", connection, index=False)
    connection.close()
    for data in (frame, pl.from_pandas(frame), SqlSource(f"sqlite:///{tmp_path}/a.db", table="t")):
        result = audit(data, sensitive="SEX", **HIRED)
        assert [f.value for f in result.findings] == pytest.approx(
            [f.value for f in flawed.findings]
        )
        assert result.trade_offs.keys() == {"sex"}


def test_weights_count():
    frame = fair().assign(w=lambda f: np.where((f["sex"] == "F") & (f["hired"] == "no"), 3.5, 1.0))
    result = audit(frame, sensitive="sex", weights="w", **HIRED)
    assert statuses(result)["outcomes"] == "fail"
    assert "w" not in result.scope.features


def test_each_column_left_out_has_its_reason():
    frame = fair().assign(
        key=np.arange(1500), note=lambda f: "Seen by " + f["id"], same=1, empty=None, spare="x"
    )
    frame["flag"] = np.where(frame["sex"] == "F", "y", None)
    left_out = scope_of(frame, sensitive="sex", ignore="spare").left_out
    reasons = {"id": "identifier", "key": "identifier", "note": "free text", "same": "one value"}
    reasons |= {"empty": "empty", "spare": "ignore"}
    assert left_out.keys() == reasons.keys()
    assert all(word in left_out[column] for column, word in reasons.items())


def test_sensitive_columns_are_guessed_from_names_then_labels_then_the_ranking(adult):
    named = scope_of(adult)
    assert named.sensitive == ["sex", "race", "age", "native-country", "marital-status"]
    unnamed = scope_of(adult.set_axis([f"c{j}" for j in range(15)], axis=1))
    assert unnamed.sensitive == ["c9", "c8"]
    ranked = scope_of(unfair().rename(columns={"sex": "x"}), **HIRED)
    assert "x" in ranked.sensitive
    assert "site" not in ranked.sensitive
    assert all("No sensitive column was named" in s.assumptions[0] for s in (named, ranked))


def test_a_thinly_spread_age_is_binned_and_codes_are_not(adult):
    assert scope_of(adult, sensitive="age").group_bins == {}
    frame = adult[:1000].assign(ethnicity=adult["age"])
    scope = scope_of(frame, sensitive=["age", "ethnicity"])
    edges = frame["age"].quantile([0.2, 0.4, 0.6, 0.8], interpolation="lower")
    assert scope.group_bins == {"age": edges.tolist()}
    assert "'age' is cut into the groups <= " in scope.notes[0]
    assert scope_of(frame, sensitive="age", group_bins={"AGE": [40]}).group_bins == {"age": [40]}
    assert scope_of(frame, sensitive="age", group_bins={"age": None}).notes == []


def test_groups_that_are_spelled_twice_are_pointed_out():
    frame = fair()
    frame.loc[0, "sex"] = "M."
    assert "'M' and 1 rare spelling" in scope_of(frame, sensitive="sex").notes[0]
    frame.loc[:4, "sex"] = "M."
    assert "'M' and 'M.'" in scope_of(frame, sensitive="sex").notes[0]


def test_an_unnamed_favourable_label_is_the_stricter_one():
    outcomes = [0] * 3 + [1] * 97 + [0] * 10 + [1] * 90
    frame = pd.DataFrame({"sex": ["F"] * 100 + ["M"] * 100, "rejected": outcomes})
    scope = scope_of(frame, sensitive="sex", target="rejected")
    assert scope.favorable == [0]
    assert "No favourable label was named" in scope.assumptions[0]


def test_a_target_with_three_values_works_once_the_favourable_are_named():
    with pytest.raises(DefinitionError, match="'A', 'B' and 'C'"):
        audit(fair(), sensitive="sex", target="grade")
    result = audit(fair(), sensitive="sex", target="grade", favorable_label=["a", "B"])
    expected = (fair()["grade"] != "C").groupby(fair()["sex"]).mean()
    assert result.outcomes["sex"].rates.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"favorable_label": "maybe"}, "matches nothing.*'no' and 'yes'"),
        ({"favorable_label": ["yes", "maybe"]}, "'maybe' matches nothing"),
        ({"favorable_label": ["yes", "no"]}, "Every known outcome"),
        ({"target": None}, "needs a target"),
        ({"target": "score"}, "holds amounts, so it has no favourable label"),
        ({"sensitive": "hired"}, "only one of"),
        ({"sensitive": "id"}, "identifier"),
        ({"sensitive": "sexx"}, "did you mean 'sex'"),
        ({"indicators": ["sex", "grade"]}, "is sensitive"),
        ({"clusters": "sex"}, "names the clusters"),
        ({"indicators": "id"}, "identifier"),
        ({"group_bins": {"score": 3}}, "not sensitive"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(options, cause):
    with pytest.raises((DataError, DefinitionError), match=cause):
        audit(fair(), **({"sensitive": "sex"} | HIRED | options))


def test_a_near_twin_of_the_favourable_label_lists_the_values():
    frame = fair()
    frame.loc[:9, "hired"] = "yes."
    with pytest.raises(DataError, match=r"'no', 'yes' and 'yes\.'"):
        audit(frame, sensitive="sex", **HIRED)


def test_a_copy_of_a_column_does_not_shape_the_classes():
    frame = fair().assign(rank=lambda f: f["grade"].map({"A": 1, "B": 2, "C": 3}))
    assert audit(frame, sensitive="sex", target="hired").indicators == ["grade", "score", "site"]


def test_a_postcode_is_a_proxy_but_not_an_indicator():
    frame, rng = fair(4000), np.random.default_rng(0)
    frame["postcode"] = [f"P{k}" for k in 2 * rng.integers(500, size=4000) + (frame["sex"] == "F")]
    result = audit(frame, sensitive="sex")
    assert result.proxies["sex"].proxies == ["postcode"]
    assert "postcode" not in result.indicators


def test_in_a_wide_table_the_proxy_is_among_the_indicators():
    noise = pd.DataFrame(np.random.default_rng(5).integers(2, size=(400, 120))).add_prefix("a")
    result = audit(noise.join(unfair(400)[["sex", "club"]]), sensitive="sex")
    assert len(result.indicators) == 50
    assert "club" in result.indicators


def test_past_a_limit_the_audit_refuses():
    with pytest.raises(DataError, match="limit is 5,000"):
        audit(pd.DataFrame(np.zeros((2, 5001))))
    with pytest.raises(DataError, match=r"'postcode' .* limit is 50,000"):
        audit(pd.DataFrame({"postcode": [f"P{k // 3}" for k in range(150_003)]}))
    with pytest.raises(DataError, match="limit is 500"):
        audit(fair().assign(area=[f"a{k % 501}" for k in range(1500)]), sensitive="area")
