import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    TunedDebiaser,
    UnreachableGapError,
    default_classifier,
    removal_path,
)
from fairdisc_plugins.preprocessing._inputs import Labels
from fairdisc_plugins.preprocessing._trials import Trials
from fairdisc_plugins.tables import frame_table


def made_up(n_rows, seed=0):
    """Three groups, a merit that is fair, and a proxy that the label also follows."""
    rng = np.random.default_rng(seed)
    group, (merit, a, b, noise) = rng.integers(3, size=n_rows), rng.normal(size=(4, n_rows))
    X = pd.DataFrame(
        {"g": group, "merit": merit, "a": (group == 1) * 2 + a, "b": (group == 2) * 2 + b}
    )
    return X, (2 * merit + 0.5 * X["a"] + X["b"] + noise > 1).astype(int).rename("y")


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=8, learning_rate=0.3),
        make_pipeline(FrameEncoder(), default_classifier()),
    ],
    ids=["default", "boosted", "pipeline"],
)
def test_the_gap_holds_on_new_rows_without_the_sensitive_column(train, held_out, estimator):
    model = DebiasedClassifier(estimator, sensitive="sex", max_gap=0.05).fit(*train)
    X, y = held_out
    predicted = pickle.loads(pickle.dumps(model)).predict(X.drop(columns="sex")) == ">50K"
    assert (
        demographic_parity_difference(y == ">50K", predicted, sensitive_features=X["sex"]) < 0.075
    )
    assert np.mean(predicted == (y == ">50K")) > 0.825


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("demographic_parity", demographic_parity_difference),
        ("equalized_odds", equalized_odds_difference),
    ],
)
def test_three_groups(metric, measure):
    model = DebiasedClassifier(sensitive="g", max_gap=0.05, metric=metric).fit(*made_up(9000))
    X, y = made_up(30000, seed=1)
    assert measure(y, model.predict(X), sensitive_features=X["g"]) < 0.075
    # Merit alone is independent of the group, so a classifier on it has parity.
    fair = default_classifier().fit(X[["merit"]], y).score(X[["merit"]], y)
    assert model.score(X, y) > fair - 0.01


def test_the_choice_is_the_most_accurate_that_meets_the_gap(train):
    debiaser = TunedDebiaser("sex", max_gap=0.1, metric="worst").fit(*train)
    frontier, gaps = debiaser.frontier_, ["demographic_parity", "tpr_gap", "tnr_gap"]
    meeting = frontier[frontier[gaps].max(axis=1) <= 0.1]
    assert debiaser.best_["accuracy"] == meeting["accuracy"].max() < frontier["accuracy"].max()
    assert debiaser.removed_ == ["sex", *debiaser.best_["removed"]]


def test_data_that_meets_the_gap_is_not_reweighed(train):
    kept, weights = TunedDebiaser("sex", max_gap=0.5).fit_transform(*train)
    pd.testing.assert_frame_equal(kept, train[0].drop(columns="sex"))
    assert (weights == 1).all()


def test_label_names_and_frame_type_play_no_part():
    X, y = made_up(3000)
    options = {"sensitive": "g", "metric": "equal_opportunity", "max_gap": 0.03}
    _, expected = TunedDebiaser(**options).fit_transform(X, y)
    assert expected.std() > 0
    for labels, favorable in [
        (y == 1, None),
        (2 - y, 1),
        (1 - y, 0),
        (np.where(y, "good", "poor"), "Good"),
    ]:
        debiaser = TunedDebiaser(**options, favorable_label=favorable)
        kept, weights = debiaser.fit_transform(pl.from_pandas(X), labels)
        assert isinstance(kept, pl.DataFrame)
        np.testing.assert_allclose(weights, expected, atol=0.01)


def test_an_unreachable_gap_says_what_is_reachable():
    rng = np.random.default_rng(0)
    g = rng.integers(2, size=2000)
    X = pd.DataFrame({"g": g, "x": g ^ (rng.random(2000) < 0.05)})
    with pytest.raises(UnreachableGapError, match="smallest gap reached") as caught:
        TunedDebiaser("g").fit(X, g ^ (rng.random(2000) < 0.1))
    assert caught.value.reachable > 0.8


def test_small_groups_are_named_rare_ones_counted_and_gaps_are_taken():
    X, y = made_up(3000)
    X = X.assign(
        g=X["g"].mask(X.index < 12, 9).mask(X.index == 12, 777),
        a=X["a"].mask(X.index % 9 == 0),
        h=X.index % 2,
    )
    [note] = TunedDebiaser(["g", "h"], max_gap=0.15).fit(X, y).notes_
    assert note.endswith("'9 & 0', '9 & 1' and 1 more.")


def test_grid_search():
    search = GridSearchCV(
        make_pipeline(DebiasedClassifier(sensitive="g")),
        {"debiasedclassifier__max_gap": [0.1, 0.5]},
        cv=2,
        scoring="roc_auc",
        error_score="raise",
    )
    assert search.fit(*made_up(3000)).best_index_ == 1


def test_errors_name_their_cause(train):
    X, y = train
    with pytest.raises(DefinitionError, match="takes no sample_weight"):
        TunedDebiaser("sex", estimator=KNeighborsClassifier()).fit(X, y)
    with pytest.raises(DefinitionError, match="Name favorable_label"):
        TunedDebiaser("sex", metric="equal_opportunity").fit(X, y)
    with pytest.raises(DefinitionError, match="one of '1' and '2'"):
        TunedDebiaser("sex", metric="equal_opportunity").fit(X, 2 - (y == ">50K"))
    for unfitted in TunedDebiaser("sex"), DebiasedClassifier(sensitive="sex"):
        with pytest.raises(DataError, match="holds the target"):
            unfitted.fit(X.assign(income=y), y)
    with pytest.raises(DataError, match="needs two groups"):
        TunedDebiaser("sex").fit(X[:40], y[:40])


@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 1e6]), st.sampled_from(["a", "z"]))
def test_a_searchs_own_fits_are_scikit_learns(seed, scale, favorable):
    """With rare levels, an outlier, uneven weights, and at times a column that parts the labels."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.geometric(0.4, (300, 3)).astype(str)).assign(x=rng.lognormal(0, 3, 300))
    truth = (X[0] == "1").to_numpy() ^ (rng.random(300) < rng.choice([0, 0.2]))
    labels = Labels(np.array(["m", favorable]))
    weights = scale * rng.lognormal(0, 1, 300) * (rng.random(300) < 0.9)
    table = frame_table(X)
    trials = Trials(default_classifier(), X, table, table.columns, labels)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(trials.features, labels.classes[truth + 0], weights)
    wrong_start = trials.fit(default_classifier(), ~truth, weights)
    for start in default_classifier(), wrong_start:
        ours = trials.fit(start, truth, weights)
        assert not hasattr(ours, "n_iter_"), "scikit-learn made this fit"
        assert ours.classes_.tolist() == peer.classes_.tolist()
        chances = [model.predict_proba(trials.features[weights > 0]) for model in (ours, peer)]
        assert chances[0] == pytest.approx(chances[1], abs=2e-3)


def test_a_default_classifier_keeps_the_settings_that_it_was_given():
    X, y = made_up(2000)
    flat = default_classifier().set_params(alpha=1e9)
    usual, constant = (removal_path(X, y, sensitive="g", estimator=x) for x in (None, flat))
    assert constant["demographic_parity"].max() == 0 < usual["demographic_parity"].max()


def test_the_solver_for_wide_data_gives_the_same_model(monkeypatch):
    X, y = made_up(2000)
    X = X.join(pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 310))).add_prefix("x"))
    narrow = LogisticRegression(solver="newton-cholesky").fit(X, y)
    solvers, fit = [], LogisticRegression.fit
    monkeypatch.setattr(
        LogisticRegression, "fit", lambda m, *data: (solvers.append(m.solver), fit(m, *data))
    )
    wide = default_classifier().fit(X.iloc[:, :9], y).fit(X, y)
    assert solvers == ["newton-cholesky", "newton-cg"]
    assert wide.get_params() == default_classifier().get_params()
    assert wide.predict_proba(X) == pytest.approx(narrow.predict_proba(X), abs=0.02)


def test_sampling_weights_give_one_model_at_any_scale():
    X, y = made_up(3000)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    small, large = (
        TunedDebiaser("g").fit_transform(X, y, scaled)[1]
        for scaled in (weights / weights.sum(), list(weights * 1000))
    )
    np.testing.assert_allclose(small, large, rtol=1e-6)
    assert small.mean() == pytest.approx(1)
    path = removal_path(X, y, sensitive="g", sample_weight=weights / weights.sum())
    assert path["accuracy"]["original"] > 0.85


def test_an_excluded_group_is_trained_on_but_not_in_the_gap():
    X, y = made_up(6000)
    model = DebiasedClassifier(sensitive="g", max_gap=0.02, exclude_groups=[2]).fit(X, y)
    X, _ = made_up(30000, seed=1)
    rates = pd.Series(model.predict(X)).groupby(X["g"]).mean()
    assert abs(rates[0] - rates[1]) < 0.05 < rates[2] - rates[0]
    assert not model.notes_


def test_a_proxy_that_only_trees_can_find_is_offset():
    def draw(n_rows, seed):
        rng = np.random.default_rng(seed)
        g, merit, a = rng.integers(2, size=n_rows), *rng.normal(size=(2, n_rows))
        # The groups differ in how far `a` is from zero, on either side.
        X = pd.DataFrame({"g": g, "merit": merit, "a": a + 4 * g * rng.choice([-1, 1], n_rows)})
        return X, 2 * merit + 2 * g + rng.normal(size=n_rows) > 1

    trees = HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=8, learning_rate=0.3)
    model = DebiasedClassifier(trees, sensitive="g", keep="a").fit(*draw(6000, 0))
    X, y = draw(30000, 1)
    assert demographic_parity_difference(y, model.predict(X), sensitive_features=X["g"]) < 0.08
    assert model.score(X, y) > 0.78


@pytest.mark.parametrize("max_gap", [0.3, 0.45, 0.6])
@pytest.mark.parametrize("seed", range(3))
def test_folds_that_disagree_on_a_cluster_do_not_hide_its_gap(max_gap, seed):
    """Any useful rule has a gap near 0.9, but a mix of the folds' rules has any gap below it."""
    rng = np.random.default_rng(seed)
    g = rng.integers(2, size=2000)
    X = pd.DataFrame({"g": g, "x": g ^ (rng.random(2000) < 0.05)})
    with pytest.raises(UnreachableGapError):
        DebiasedClassifier(sensitive="g", max_gap=max_gap).fit(X, g ^ (rng.random(2000) < 0.1))


def test_scores_agree_with_decisions_whichever_label_is_favourable():
    X, y = made_up(3000)
    for favorable in 0, 1:
        model = DebiasedClassifier(sensitive="g", favorable_label=favorable).fit(X, y)
        predicted = model.predict(X)
        np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), predicted)
        np.testing.assert_array_equal(model.decision_function(X) > 0, predicted)
        inner = model.estimator_.predict(model.encoder_.transform(X))
        np.testing.assert_array_equal(inner, predicted)
        np.testing.assert_array_equal(model.predict(X.assign(g=0)[::-1])[::-1], predicted)
