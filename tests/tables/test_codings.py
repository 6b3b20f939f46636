"""Bin edges name no one, and stored levels keep their meaning."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.measures import outcome_rates
from fairdisc_plugins.tables import Bins, coding_from_json, frame_table


def bins(values, n_bins=4):
    [profile] = frame_table(pd.DataFrame({"x": values})).profiles(["x"])
    return Bins.at_quantiles(profile, n_bins)


@given(
    st.sampled_from([np.int8, np.uint8, np.int64, np.uint64]),
    st.sampled_from(["min", "max"]),
    st.lists(st.integers(0, 3) | st.integers(0, 14), min_size=1),
)
def test_whole_numbers_are_counted_at_the_ends_of_their_type(dtype, end, steps):
    start, way = getattr(np.iinfo(dtype), end), 1 if end == "min" else -1
    column = np.array([start + way * step for step in steps], dtype)
    [profile] = frame_table(pd.DataFrame({"x": column})).profiles(["x"])
    values, rows = np.unique(column, return_counts=True)
    assert profile.whole.tolist() == values.tolist()
    assert profile.value_rows.tolist() == rows.tolist()


def test_edges_are_not_one_persons_value():
    pay = np.random.default_rng(0).lognormal(10, 1, 400).round(2)
    found = bins(pay)
    assert not np.isin(found.edges, pay).any()
    assert np.bincount(found.encode(pay)).tolist() == [100] * 4


def test_an_edge_that_five_rows_hold_stays():
    assert bins([1.25] * 5 + [2.25] * 4 + [9.0]).edges == (1.25, 3.0)


def test_dates_are_rounded_on_the_calendar():
    days = ["1969-07-20 20:17:40", "1971-03-02 10:00:01", "1971-03-05 01:00:00", "1971-03-05 09:00"]
    found = bins(pd.to_datetime(days, format="ISO8601"))
    assert found.labels[:3] == (
        "<= 1970-01-01",
        "(1970-01-01, 1971-03-03]",
        "(1971-03-03, 1971-03-05T01:00]",
    )


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=12, unique=True))
def test_rounding_moves_no_value_to_another_bin(numbers):
    numbers = np.array(numbers)
    np.testing.assert_array_equal(
        bins(numbers).encode(numbers), bins(np.repeat(numbers, 5)).encode(numbers)
    )


def test_version_1_levels_that_now_count_as_one():
    stored = coding_from_json({"column": "x", "levels": ["a\u200b", "a", "b  c", "\ufeff"]})
    values = ["a\u200b", "A", "a\u00ad", "b c", "\ufeff", "\u200b", "d"]
    assert stored.encode(values).tolist() == [0, 1, 1, 2, 3, 4, 5]
    merged, new_codes = stored.merged()
    assert (merged.levels, new_codes.tolist()) == (("a", "b c"), [0, 0, 1, 2, 2, 3])


@pytest.mark.parametrize("levels", [["a", " A"], [1, True], [""], [None]])
def test_levels_that_were_never_distinct_are_refused(levels):
    with pytest.raises((FairdiscError, ValueError), match="not distinct"):
        coding_from_json({"column": "x", "levels": levels})


def test_a_version_1_model_of_text_levels_scores_as_it_did():
    """The release wrote the file, and gave these probabilities."""
    stored = Path(__file__).parents[1] / "stored" / "model-v1-text-levels.json"
    rows = pd.DataFrame(
        {
            "pay": [f"{x}.50" for x in range(20, 43)],
            "job": np.resize(["a", "a\u200b", "b"], 23),
            "answer": np.resize(["NA", "0", "1", "1"], 23),
        }
    )
    found = LatentClassModel.from_json(stored.read_text()).predict_proba(rows)[8:14, 0]
    expected = [0.470509252, 0.687437467, 0.858538859, 0.54437972, 0.968021177, 0.277026359]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_codes_too_large_for_a_double_stay_apart(dtype):
    codes = [2**60, 2**60 + 1, 2**60 + 2]
    frame = pd.DataFrame({"g": pd.array(codes * 200, dtype), "y": [1, 1, 0] * 200})
    rates = outcome_rates(frame, groups="g", target="y", favorable_label=1).rates
    assert rates.to_dict() == dict(zip(codes, [1, 1, 0], strict=True))


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_nulls_among_large_codes_do_not_merge_them(make):
    codes = [2**60, 2**60 + 1, 2**60 + 2]
    frame = make({"g": [*codes, None] * 200, "y": [1, 1, 0, 1] * 200})
    rates = outcome_rates(frame, groups="g", target="y", favorable_label=1).rates
    assert rates.to_dict() == dict(zip([*codes, "(missing)"], [1, 1, 0, 1], strict=True))
