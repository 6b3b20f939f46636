"""scikit-learn as people configure it."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn import clone, config_context
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.mitigation.simulated import population
from fairdisc_plugins.comparison import compare
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    SensitiveAttributeRemover,
    TunedDebiaser,
    default_classifier,
    removal_path,
)

X, y = population(2000, [1, 2], 0, n_noise=1)
X = X.assign(job=np.where(X.pop("x0") > 0, "clerk", "smith")).set_index(X.index[::-1])
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(y))
SETTINGS = [
    {"transform_output": "pandas"},
    {"transform_output": "polars"},
    {"enable_metadata_routing": True},
]


def pipeline():
    return make_pipeline(FrameEncoder(), default_classifier())


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("estimator", [None, pipeline()], ids=["plain", "pipeline"])
def test_global_settings_change_no_answer(settings, estimator):
    def answers():
        options = {"sensitive": "group", "estimator": estimator}
        yield DebiasedClassifier(**options).fit(X, y, WEIGHTS).predict_proba(X)
        yield TunedDebiaser(**options).fit_transform(X, y, WEIGHTS)[1]
        yield removal_path(X, y, sample_weight=WEIGHTS, **options)["accuracy"]

    expected = list(answers())
    with config_context(**settings):
        for found, wanted in zip(answers(), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_comparison_runs_under_global_settings(settings):
    task = {"sensitive": "group", "target": "y", "methods": ["tuned"], "models": "linear"}
    expected = compare(X.assign(y=y), n_splits=2, **task).runs["accuracy"]
    with config_context(**settings):
        found = compare(X.assign(y=y), n_splits=2, **task).runs["accuracy"]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("selector", [SensitiveAttributeRemover(0), TunedDebiaser(0)], ids=repr)
def test_selectors_give_frames_when_asked(selector):
    array = X.drop(columns="job").to_numpy()
    fitted = clone(selector).set_output(transform="pandas").fit(array, y)
    assert list(fitted.transform(array)) == list(fitted.get_feature_names_out())
    named = clone(selector).set_params(sensitive="group").set_output(transform="pandas").fit(X, y)
    pd.testing.assert_frame_equal(named.transform(X), X[named.kept_])


def test_routed_weights_reach_the_search():
    with config_context(enable_metadata_routing=True):
        model = DebiasedClassifier(sensitive="group").set_fit_request(sample_weight=True)
        rows = np.arange(len(y))
        [routed] = cross_validate(
            make_pipeline(model.set_score_request(sample_weight=True)),
            X,
            y,
            cv=[(rows, rows)],
            params={"sample_weight": WEIGHTS},
            return_estimator=True,
        )["estimator"]
    direct, unweighted = (clone(model).fit(X, y, w).predict_proba(X) for w in (WEIGHTS, None))
    np.testing.assert_allclose(routed.predict_proba(X), direct)
    assert not np.allclose(direct, unweighted, atol=1e-3)


def test_a_frozen_model_keeps_its_fit_and_gets_cutoffs():
    old, old_y = population(3000, [1, 2], 5, n_noise=0)
    fitted = pipeline().fit(old.drop(columns="group"), old_y)
    before = fitted[-1].coef_.copy()
    model = clone(DebiasedClassifier(FrozenEstimator(fitted), sensitive="group"))
    model.fit(*population(8000, [1, 2], 6, n_noise=0))
    np.testing.assert_array_equal(model.estimator_.outcome_model.estimator[-1].coef_, before)
    new, new_y = population(30_000, [1, 2], 7, n_noise=0)
    gap = demographic_parity_difference(new_y, model.predict(new), sensitive_features=new["group"])
    assert gap < 0.075
    for frozen in FrozenEstimator(fitted), make_pipeline(FrozenEstimator(fitted)):
        with pytest.raises(DefinitionError, match="Weights cannot change a FrozenEstimator"):
            TunedDebiaser("group", estimator=frozen).fit(old, old_y)
        with pytest.raises(DefinitionError, match="cannot be trained again"):
            removal_path(old, old_y, sensitive="group", estimator=frozen)


def test_a_frozen_model_that_reads_the_sensitive_column_is_refused():
    frozen = FrozenEstimator(pipeline().fit(X, y))
    with pytest.raises(DefinitionError, match="never given a sensitive column"):
        DebiasedClassifier(frozen, sensitive="group").fit(X, y)


@pytest.mark.parametrize("estimator", [LinearSVC(), KNeighborsClassifier(25)], ids=repr)
def test_classifiers_without_chances_or_weights_get_cutoffs(estimator):
    model = DebiasedClassifier(estimator, sensitive="group").fit(*population(4000, [1, 2], 0))
    new, new_y = population(10_000, [1, 2], 1)
    gap = demographic_parity_difference(new_y, model.predict(new), sensitive_features=new["group"])
    assert gap < 0.09
    assert model.score(new, new_y) > 0.66
