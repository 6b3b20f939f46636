import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import rank_sensitive_attributes

SCORES = ["stability", "influence", "alpha"]


def rank_adult(frame, **options):
    return rank_sensitive_attributes(frame, target="income", favorable_label=">50K", **options)


def assert_scores(ranking, expected):
    for column, values in expected.items():
        found = ranking.loc[column, SCORES].to_numpy(float)
        assert (np.abs(found - values) <= [0.006, 0.006, 0.06]).all(), (column, found)


def test_adult_gives_the_reference_table(adult):
    expected = {
        "race": [180.96, 1.68, 303.4],
        "sex": [103.83, 2.79, 290.0],
        "marital-status": [36.49, 6.84, 249.5],
        "relationship": [26.52, 4.52, 119.8],
        "education": [17.20, 1.75, 30.2],
    }
    ranking = rank_adult(adult[:32561])
    assert_scores(ranking, expected)
    assert ranking.index[:3].tolist() == ["race", "sex", "marital-status"]
    unpooled = rank_adult(adult[:32561], min_level_rows=1)["stability"]
    assert unpooled[["workclass", "occupation"]].tolist() == pytest.approx([34.33, 51.67], abs=0.01)


def test_compas_gives_the_reference_table(data_dir):
    compas = pd.read_csv(data_dir / "compas/compas.csv")
    expected = {
        "c_charge_degree": [358.98, 1.22, 437.7],
        "sex": [254.02, 1.25, 318.5],
        "race": [103.97, 1.32, 137.1],
        "age_cat": [90.81, 1.05, 95.1],
    }
    ranking = rank_sensitive_attributes(compas, target="is_recid", favorable_label=0)
    assert_scores(ranking, expected)
    assert ranking.loc[list(expected), "candidate"].all()


def test_irrelevant_columns_are_not_candidates_and_come_last(adult):
    coin = np.random.default_rng(0).integers(2, size=len(adult))
    ranking = rank_adult(adult.assign(coin=coin, same=1, key=adult.index.astype(str)))
    assert set(ranking.index[-4:]) == {"coin", "same", "key", "fnlwgt"}
    assert ranking["candidate"].tolist() == [True] * 13 + [False] * 4
    assert np.isfinite(ranking[[*SCORES, "ratio", "p_value"]]).all(axis=None)


def test_zero_and_equal_rates_are_finite():
    y = [0] * 100 + [0, 1] * 50
    frame = pd.DataFrame({"y": y, "zero": ["a"] * 100 + ["b"] * 100, "equal": [0, 0, 1, 1] * 50})
    ranking = rank_sensitive_attributes(frame, target="y")
    assert ranking.loc["zero", "influence"] == pytest.approx(0.5 / (0.5 / 100))
    assert np.isfinite(ranking.loc["equal", "alpha"])
    assert ranking["candidate"].to_dict() == {"zero": True, "equal": False}


def test_a_stray_level_does_not_move_the_score(adult):
    strays = adult[adult["income"] == ">50K"][:2].assign(sex="typo")
    found = rank_adult(pd.concat([adult, strays])).loc["sex", "alpha"]
    assert found == pytest.approx(rank_adult(adult).loc["sex", "alpha"], rel=0.01)


def test_false_candidates_stay_within_the_significance():
    rng = np.random.default_rng(0)
    frames = (pd.DataFrame(rng.integers([2, 2, 3, 8], size=(200, 4))) for _ in range(200))
    assert sum(rank_sensitive_attributes(f, target="0")["candidate"].any() for f in frames) <= 14


def test_frequency_weights_stand_for_rows(adult):
    rows = adult[["sex", "race", "income"]]
    counted = rank_adult(
        rows.value_counts().reset_index(), weights="count", weight_type="frequency"
    )
    pd.testing.assert_frame_equal(counted, rank_adult(rows))


def test_one_outcome_is_refused(adult):
    with pytest.raises(DataError, match="is favourable"):
        rank_adult(adult[adult["income"] == ">50K"])
