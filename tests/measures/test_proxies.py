import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.scenarios import unrelated_with_sex
from fairdisc_plugins import DataError, find_proxies

N = 6000
SEX = np.arange(N) % 2


def score(column, sensitive=SEX, **options):
    found = find_proxies(pd.DataFrame({"x": column, "s": sensitive}), sensitive="s", **options)
    return found.scores["x"], found.proxies == ["x"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("cramers_v", [0.647, 0.459, 0.424, 0.152]), ("balanced", [0.695, 0.488, 0.454, 0.169])],
)
def test_adult_reference_values(adult, method, expected):
    found = find_proxies(adult, sensitive="sex", target="income", method=method)
    columns = ["relationship", "marital-status", "occupation", "workclass"]
    assert found.scores[columns].tolist() == pytest.approx(expected, abs=0.002)
    assert found.proxies == [*columns[:3], "hours-per-week"]
    assert sorted(map(sorted, found.clusters)) == [
        ["education", "education-num"],
        ["marital-status", "relationship"],
    ]
    assert found.near_duplicates_of("relationship") == ["marital-status"]
    assert len(pickle.dumps(found)) < 20_000


@pytest.mark.parametrize("sensitive", ["sex", "race", "age"])
def test_pearson_is_scipys(adult, sensitive):
    rows = adult.head(700)
    codes = rows.apply(lambda c: c if c.dtype.kind == "i" else pd.factorize(c, sort=True)[0])
    found = find_proxies(
        rows, sensitive=sensitive, method="pearson", threshold=0.1, significance=None
    )
    expected = {c: stats.pearsonr(codes[c], codes[sensitive]) for c in rows if c != sensitive}
    for finding in found.findings.itertuples():
        assert finding.value == pytest.approx(abs(expected[finding.column].statistic))
        assert finding.p_value == pytest.approx(min(1, expected[finding.column].pvalue * 14 / 0.96))
    assert set(found.proxies) == {c for c, r in expected.items() if abs(r.statistic) > 0.1}


def test_pearson_skips_missing_values_and_survives_a_large_offset(rng):
    x = np.where(rng.random(N) < 0.2, np.nan, 1e9 + SEX + rng.normal(size=N))
    known = ~np.isnan(x)
    assert score(x, method="pearson")[0] == pytest.approx(
        stats.pearsonr(x[known], SEX[known]).statistic
    )


@pytest.mark.parametrize("column", [[7] * N, ["x"] * N, [None] * N, [np.nan] * N, [0.1] * N])
@pytest.mark.parametrize("method", ["balanced", "pearson"])
def test_a_constant_column_scores_zero(column, method):
    assert score(column, method=method) == (0, False)


@pytest.mark.parametrize("column", [list("abcde"), [0.1, 0.2, 0.3, 0.4, 0.5]])
def test_five_unique_rows_score_zero(column):
    assert score(column, [0, 0, 1, 1, 1]) == (0, False)


@pytest.mark.parametrize("n_levels", [50, 1500, 10**9])
def test_identifiers_and_many_level_noise_score_near_zero(rng, n_levels):
    value, is_proxy = score(rng.integers(n_levels, size=N).astype(str))
    assert value < 0.15
    assert not is_proxy


@pytest.mark.parametrize("kind", [str, int])
@pytest.mark.parametrize("share", [0.5, 0.02])
def test_a_postcode_with_real_signal_scores_high(rng, kind, share):
    postcode = rng.integers(10_000, size=50_000)
    lean = np.where(rng.random(10_000) < share, 0.9, 0.1 * share)
    value, is_proxy = score(postcode.astype(kind), rng.random(50_000) < lean[postcode])
    assert value > 0.6
    assert is_proxy


def test_integer_codes_are_scored_as_categories(rng):
    codes = np.where(SEX, rng.choice([1, 5], N), rng.choice([2, 3, 4], N))
    assert score(codes)[0] == pytest.approx(1, abs=0.001)
    assert score(codes, method="pearson")[0] < 0.05


def test_missingness_and_variance_are_proxies(rng):
    assert score(np.where((SEX == 1) & (rng.random(N) < 0.9), np.nan, rng.normal(size=N)))[1]
    assert score(rng.normal(size=N) * (1 + 2 * SEX))[1]


def test_free_text_that_one_group_leaves_blank_is_a_proxy():
    sex = np.arange(120_000) % 2
    notes = pd.Series(np.arange(120_000).astype(str)).where(sex == 1)
    assert score(notes, sex) == (pytest.approx(1, abs=0.001), True)


def test_numbers_that_were_read_as_text_are_still_scored(rng):
    height = rng.normal(165 + 13 * SEX, 7)
    as_text = np.where(np.arange(N) == 0, "?", height.astype(str))
    assert score(as_text) == (pytest.approx(score(height)[0], abs=0.02), True)


def test_dates_are_numbers(rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=N) + 200 * SEX, "D")
    assert (
        score(days)[0] == score(days.date)[0] == pytest.approx(score(days.astype("int64") / 1e9)[0])
    )
    assert score(days)[1]


@pytest.mark.parametrize("stored", [object, "date32[pyarrow]", "timestamp[us][pyarrow]"])
def test_the_last_day_of_9999_is_a_date(stored):
    ends = pd.Series([dt.datetime(2020, 1, 1), dt.datetime(9999, 12, 31)], dtype=stored)
    assert score(ends.array.take(SEX)) == (pytest.approx(1, abs=0.01), True)


def test_a_small_group_counts_as_much_as_a_large_one():
    group = np.repeat([1, 0], [1000, 99_000])
    flag = np.concatenate([np.arange(1000) < 900, np.arange(99_000) < 19_800])
    assert score(flag, group, method="cramers_v")[0] == pytest.approx(0.17, abs=0.005)
    assert score(flag, group)[0] == pytest.approx(0.70, abs=0.005)


def test_the_target_and_allowed_columns_are_not_scanned(adult):
    found = find_proxies(adult, sensitive=["sex", "race"], target="income", allowed="relationship")
    assert not {"income", "relationship", "sex", "race"} & set(found.scores.index)
    assert "'race' = 'Asian-Pac-Islander'" in found.judge().reason
    with pytest.raises(DataError, match="No column is left"):
        find_proxies(adult[["sex", "income"]], sensitive="sex", target="income")


def test_frequency_weights_are_rows(adult):
    rows = adult[["sex", "age", "occupation", "relationship"]]
    counted = rows.value_counts().reset_index()
    weighted = find_proxies(counted, sensitive="sex", weights="count", weight_type="frequency")
    pd.testing.assert_frame_equal(weighted.findings, find_proxies(rows, sensitive="sex").findings)


@given(st.integers(0, 10**6))
def test_order_labels_and_engine_change_no_score(seed):
    frame = unrelated_with_sex(np.random.default_rng(seed), 200, 6)
    other = frame.sample(frac=1, random_state=seed).assign(
        sex=lambda f: f["sex"].map({0: "m", 1: "f"})
    )
    first, second = (
        find_proxies(data, sensitive="sex").scores for data in (frame, pl.from_pandas(other))
    )
    assert first.between(0, 1).all()
    assert second[first.index].tolist() == pytest.approx(first.tolist(), abs=1e-7)


def test_a_new_threshold_keeps_the_stored_need_for_proof():
    # The correlation is 0.3: past 0.29 and far beyond chance, but not proven to be past it.
    frame = pd.DataFrame({"s": SEX, "x": SEX ^ (np.arange(N) // 2 % 20 < 7)})
    result = find_proxies(frame, sensitive="s", fail_when="proven")
    assert result.judge(0.29).outcome == "inconclusive"
    assert result.judge(0.29, fail_when="beyond_chance").outcome == "fail"
