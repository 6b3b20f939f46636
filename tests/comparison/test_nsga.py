import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import DataError
from fairdisc_plugins.comparison import NSGAFeatureSelector
from tests.comparison.data import applicants

DATA = applicants(1500)
X, Y = DATA.drop(columns="hired"), DATA["hired"]


def noise(n_columns, n_rows=1500):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def test_the_front_finds_the_two_columns_that_matter_among_twelve():
    data = noise(12).assign(sex=X["sex"])
    selector = NSGAFeatureSelector("sex").fit(data, data["x3"] + data["x8"] > 0)
    front = selector.front_
    assert ["x3", "x8"] in front["features"].tolist()
    assert front.sort_values("size")["error"].is_monotonic_decreasing
    assert selector.selected_ == front["features"][front["error"].idxmin()]
    assert list(selector.transform(data.drop(columns="sex"))) == selector.selected_


def test_the_fairness_objective_gives_up_the_proxy():
    assert "club" in NSGAFeatureSelector("sex").fit(X, Y).selected_
    fair = NSGAFeatureSelector("sex", fair=True).fit(X, Y).selected_
    assert "skill" in fair
    assert "club" not in fair


def test_a_constructed_product_solves_what_no_subset_can():
    data = noise(4).assign(sex=X["sex"])
    y = data["x1"] * data["x2"] > 0
    assert NSGAFeatureSelector("sex").fit(data, y).front_["error"].min() > 0.3
    selector = NSGAFeatureSelector("sex", n_constructed=3).fit(data, y)
    assert selector.front_["error"].min() < 0.05
    [name] = {"x1 x x2", "x2 x x1"} & set(selector.selected_)
    pd.testing.assert_series_equal(
        selector.transform(data[100:])[name], (data["x1"] * data["x2"])[100:], check_names=False
    )


def test_the_seed_fixes_the_search():
    data = noise(15).assign(sex=X["sex"], skill=X["skill"])
    first, second, other = (
        NSGAFeatureSelector("sex", n_generations=3, random_state=seed).fit(data, Y).front_
        for seed in (0, 0, 1)
    )
    assert first.equals(second)
    assert not first.equals(other)


def test_one_column_is_a_search_of_one():
    assert NSGAFeatureSelector("sex").fit(X[["sex", "skill"]], Y).selected_ == ["skill"]


def test_three_labels_are_refused():
    with pytest.raises(DataError, match="two labels"):
        NSGAFeatureSelector("sex").fit(X, X["town"])
