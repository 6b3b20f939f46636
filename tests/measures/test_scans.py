"""What the proxy, leakage and undeclared gates promise, and what they must not pass unseen."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from benchmarks.trust.scans import SCENARIOS
from benchmarks.trust.simulation import Cell, simulate
from fairdisc_plugins import (
    DataError,
    DefinitionError,
    find_proxies,
    rank_sensitive_attributes,
    sensitive_leakage,
    verify_with_svd,
)
from fairdisc_plugins.measures import find_undeclared

N = 4000
SEX = np.array(["F", "M"] * (N // 2))
IS_F = SEX == "F"
GATES = {
    "proxies": lambda frame, **more: find_proxies(frame, sensitive="sex", **more).judge(),
    "leakage": lambda frame, **more: sensitive_leakage(frame, sensitive="sex", **more).judge(0.7),
}
each_gate = pytest.mark.parametrize("gate", GATES.values(), ids=GATES)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fair(rng):
    return pd.DataFrame({"sex": SEX, "job": rng.choice(list("abcd"), N)})


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_promises_at_the_threshold(scenario):
    n = 120 // scenario.cost
    tally = simulate(Cell(scenario, 1, 800, is_weighted=True), n)
    assert not tally["unchecked"]
    assert max(tally["pass"], tally["proven"]) <= binom.ppf(0.99, n, 0.05)
    assert simulate(Cell(scenario, 0, 5000), 2)["pass"] == 2
    assert simulate(Cell(scenario, 2, 1000), 2)["fail"] == 2


def test_a_small_batch_of_many_weak_columns_is_no_pass():
    [scenario] = [s for s in SCENARIOS if "twenty" in s.name]
    assert not simulate(Cell(scenario, 1.1, 200), 8)["pass"]


def test_the_bound_on_many_bell_shaped_columns_covers_their_plain_sum(rng):
    """At a level of one half the bound is its estimate, which ranks alone put 0.003 too low."""
    group, gaps = np.arange(20_000) % 2, []
    for _ in range(3):
        columns = rng.normal(size=(len(group), 20)) + 0.17 * group[:, None]
        found = sensitive_leakage(pd.DataFrame(columns).assign(group=group), sensitive="group")
        _, [middle] = found.evidence().comparisons[0].bounds(np.array([0]), np.array([0.5]))
        gaps.append(middle - roc_auc_score(group, columns.sum(axis=1)))
    assert np.mean(gaps) > -0.0015


@each_gate
@pytest.mark.parametrize("form", ["{g}-{k:06}", "u{k}@{g}.example.org", "r{k}-{g}-{k}"])
def test_a_proxy_inside_unique_text_fails(gate, form, fair, rng):
    def texts(groups):
        return [form.format(g=g, k=k) for g, k in zip(groups, rng.permutation(N), strict=True)]

    assert gate(fair.assign(ref=texts(SEX))).outcome == "fail"
    assert gate(fair.assign(ref=texts(rng.permutation(SEX)))).outcome == "pass"


def test_a_prefix_is_seen_past_the_limit_on_levels(rng):
    sex = np.resize(SEX, 60_000)
    refs = [f"{g}-{k}x" for g, k in zip(sex, rng.permutation(len(sex)), strict=True)]
    assert find_proxies(pd.DataFrame({"sex": sex, "ref": refs}), sensitive="sex").proxies == ["ref"]


@each_gate
def test_what_was_not_seen_is_no_pass(gate, fair, rng):
    assert gate(fair).outcome == "pass"
    keys = [f"k{k}" for k in rng.permutation(N)]
    assert "identifier or constant" in gate(fair.assign(job=1, key=keys)).reason
    mostly_blank = gate(fair.assign(sex=fair["sex"].where(rng.random(N) < 0.4)))
    assert (mostly_blank.outcome, "is blank in" in mostly_blank.reason) == ("inconclusive", True)
    with pytest.raises(DataError, match="'vector' holds lists"):
        gate(fair.assign(vector=rng.random((N, 3)).tolist()))


@each_gate
def test_repeated_people_are_no_leak(gate, rng):
    people = pd.DataFrame({"sex": SEX[:300], "postcode": rng.integers(150, size=300)})
    visits = people.loc[people.index.repeat(10)]
    assert gate(visits).outcome == "fail"
    assert gate(visits.reset_index(names="person"), clusters="person").outcome != "fail"


def test_the_lookup_leaves_out_a_whole_person(rng):
    people = pd.DataFrame({"sex": SEX, "postcode": rng.integers(1000, size=N)})
    visits = people.loc[people.index.repeat(rng.integers(1, 9, N))].reset_index(names="person")
    found = sensitive_leakage(visits, sensitive="sex", clusters="person", max_rows=2000)
    assert found.auc < 0.55
    assert sensitive_leakage(visits, sensitive="sex", allowed="person", max_rows=2000).auc > 0.7


def test_blanks_and_tiny_groups_do_not_water_a_proxy_down(fair, rng):
    frame = fair.assign(flag=np.where(rng.random(N) < 0.35 + 0.3 * IS_F, "y", "n"))
    alone = find_proxies(frame, sensitive="sex").findings.iloc[0]
    tiny = frame.head(21).assign(sex=["X"] * 10 + ["Y"] * 10 + ["solo"])
    found = find_proxies(pd.concat([frame, tiny]), sensitive="sex")
    beside = found.findings.query("group == 'F'").iloc[0]
    assert (beside["value"], beside["p_value"]) == (alone["value"], alone["p_value"])
    assert "solo" not in f"{found} {found.findings} {found.judge()}"
    for column in "sex", "flag":
        blanked = frame.assign(**{column: frame[column].where(rng.random(N) < 0.3)})
        assert find_proxies(blanked, sensitive="sex").proxies == ["flag"]


def test_pearson_sees_blanks(fair, rng):
    pay = np.where(IS_F, np.nan, rng.normal(size=N))
    assert GATES["proxies"](fair.assign(pay=pay), method="pearson").outcome == "fail"
    unlabelled = fair.assign(sex=fair["sex"].where(fair["job"] != "a"))
    assert GATES["proxies"](unlabelled, method="pearson").outcome == "fail"


@each_gate
def test_weights_have_no_scale(gate, fair, rng):
    frame, weights = fair.assign(x=rng.normal(0.3 * IS_F)), rng.lognormal(size=N)
    small, large = (gate(frame, weights=weights * s, weight_type="sampling") for s in (1e-15, 1e12))
    assert small.reason == large.reason


def test_a_proxy_is_put_in_everyday_words(adult):
    found = find_proxies(adult, sensitive="sex", target="income")
    assert (
        found.judge().example == "'relationship' is 'Husband' for 0% of 'Female' and 60% of 'Male'."
    )
    with pytest.raises(DefinitionError, match="takes no metric"):
        found.judge(metric="DPL")


def test_undeclared_columns(fair, rng):
    def judge(frame, declared=()):
        return find_undeclared(frame, target="y", declared=declared).judge()

    frame = fair.assign(job=fair["job"] > "b", y=rng.random(N) < 0.4 + 0.2 * IS_F)
    failed = judge(frame)
    [finding] = failed.findings
    assert (failed.outcome, failed.observed, finding["column"]) == ("fail", 1, "sex")
    assert 1.3 < finding["low"] < 1.5 < finding["high"] < 1.7
    assert judge(frame, "sex").outcome == "pass"
    assert judge(frame[:150], "sex").outcome == "inconclusive"
    assert judge(frame.assign(y=frame["y"].where(rng.random(N) < 0.9)), "sex").outcome == "pass"
    with pytest.raises(DataError, match="blank more often for some values of 'sex'"):
        judge(frame.assign(y=frame["y"].where(IS_F)))


def test_the_ranking_and_its_check_show_no_one_person(fair, rng):
    frame = fair.assign(y=rng.random(N) < 0.02, pay=rng.normal(size=N))
    frame.loc[:2, ["job", "y"]] = "chief", True
    ranking = rank_sensitive_attributes(frame, target="y", min_level_rows=1)
    assert ranking.loc["job", "level"] in set("abcd")
    assert ranking.loc["pay", "level"].startswith("(bin ")
    shares = verify_with_svd(frame, columns="sex", target="y").original.shares[1]
    assert shares[shares > 0].min() >= 5 / frame["y"].sum()


def test_a_prefix_is_seen_in_an_engine(fair, rng):
    refs = [f"{g}-{k:06}" for g, k in zip(SEX, rng.permutation(N), strict=True)]
    verdict = GATES["proxies"](duckdb.from_df(fair.assign(ref=refs)))
    assert verdict.outcome == "fail"
    assert "(value)" not in verdict.reason


def districts(rng, numbers, n, lean):
    """Rows spread evenly over `numbers`, each of which leans to one sex."""
    place = rng.integers(len(numbers), size=n)
    is_f = rng.random(n) < 0.5 + lean * rng.choice([-1, 1], len(numbers))[place]
    return pd.DataFrame({"sex": np.where(is_f, "F", "M"), "x": numbers[place]})


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize(("n_codes", "lean"), [(1000, 0.11), (5000, 0.45)])
def test_thin_codes_with_no_telling_name_are_no_pass(is_dense, n_codes, lean, rng):
    numbers = np.arange(n_codes) if is_dense else rng.normal(5e5, 1e5, n_codes).astype(int)
    for _ in range(8):
        assert GATES["proxies"](districts(rng, numbers, 3000, lean)).outcome != "pass"


def test_codes_that_seldom_repeat_fail_only_by_their_name(rng):
    frame = districts(rng, rng.integers(10_000, 99_999, 5000), 3000, 0.45)
    assert GATES["proxies"](frame).outcome == "inconclusive"
    assert GATES["proxies"](frame.rename(columns={"x": "zip"})).outcome == "fail"
    assert GATES["leakage"](frame).outcome != "pass"


def test_amounts_still_pass(rng):
    columns = {
        "x": rng.normal(5000, 300, N).round(),
        "y": rng.lognormal(6, 0.5, N).round() * 100,
        "price": rng.integers(2000, size=N),
    }
    assert GATES["proxies"](pd.DataFrame(columns).assign(sex=SEX)).outcome == "pass"


def test_clusters_do_not_hide_a_proxy_from_the_threshold_alone(rng):
    frame = districts(rng, np.array([f"d{k}" for k in range(60)]), N, 0.15)
    frame["home"] = frame["sex"] + pd.Series(rng.integers(100, size=N)).astype(str)
    assert GATES["proxies"](frame.drop(columns="home"), significance=None).outcome == "fail"
    options = {"sensitive": "sex", "clusters": "home"}
    alone = find_proxies(frame, **options, significance=None)
    assert alone.inconclusive == ["x"]
    assert alone.judge().outcome == "inconclusive"
    assert find_proxies(frame, **options).judge(significance=None).outcome == "inconclusive"
    assert alone.judge(0.5).outcome == "pass"


def test_a_column_scores_the_same_alone_as_among_many(rng):
    frame = pd.DataFrame(rng.integers(2 + np.arange(70) % 30, size=(400, 70))).add_prefix("x")
    frame = frame.assign(group=rng.choice(list("abc"), 400), w=rng.uniform(1, 3, 400))
    options = {"sensitive": "group", "weights": "w", "near_duplicates": False}
    among = find_proxies(frame, **options).findings.set_index(["column", "group"])["high"]
    for name in ("x0", "x25", "x69"):
        alone = find_proxies(frame[[name, "group", "w"]], **options).findings
        assert list(among[name][alone["group"]]) == pytest.approx(list(alone["high"]))
