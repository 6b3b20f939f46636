"""`LatentClassReweighing` under scikit-learn's own checks, and as people configure scikit-learn."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from fairdisc_plugins import DefinitionError, LatentClassModel
from fairdisc_plugins.preprocessing import LatentClassReweighing

COLUMNS = ["sex", "age", "education", "occupation"]
# The checks use small random arrays, so the first column is cut into two groups.
CHECKED = LatentClassReweighing(0, group_bins=2, model=LatentClassModel(2, n_init=1))
EXPECTED_FAILURES = {"check_pipeline_consistency": "fit_transform gives the weights beside X"}


def as_case(estimator, check):
    name = check.func.__name__
    reason = EXPECTED_FAILURES.get(name)
    marks = [pytest.mark.xfail(reason=reason, raises=ValueError, strict=True)] if reason else []
    return pytest.param(estimator, check, id=name, marks=marks)


@pytest.fixture(scope="module")
def X(adult):
    return adult[COLUMNS][:2000]


@pytest.fixture(scope="module")
def fitted(adult):
    """On other rows and fewer columns than a fresh model would take."""
    return LatentClassModel(2, n_init=2).fit(adult[["age", "occupation"]][5000:7000])


def reweigher(model=None):
    return LatentClassReweighing("sex", model=model or LatentClassModel(3, n_init=2))


def weights_of(estimator, X, **options):
    return estimator.fit_transform(X, **options)[1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        as_case(estimator, check)
        for estimator, check in estimator_checks_generator(CHECKED)
        # This one skips itself, unless SciPy was imported with the array API switched on.
        if check.func.__name__ != "check_array_api_input"
    ],
)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_checked_settings_reweigh_such_arrays():
    assert weights_of(clone(CHECKED), np.random.default_rng(0).normal(size=(30, 3))).std() > 0.2


def test_frame_output_and_routing_change_nothing(X):
    base = np.random.default_rng(0).uniform(0.2, 3, len(X))
    expected = weights_of(reweigher(), X, sample_weight=base)
    with sklearn.config_context(transform_output="pandas", enable_metadata_routing=True):
        pipeline = clone(make_pipeline(reweigher().set_fit_request(sample_weight=True)))
        same, weights = pipeline.fit_transform(X, sample_weight=base)
        again = pipeline.fit(X, sample_weight=base)[0].weights_for(X, sample_weight=base)
    assert same is X
    np.testing.assert_allclose([weights, again], [expected, expected])


@pytest.mark.parametrize("spread", [0, 1])
def test_weights_may_sum_to_one(X, spread):
    base = 1 + spread * np.random.default_rng(0).random(len(X))
    weights = weights_of(reweigher(), X, sample_weight=base / base.sum())
    assert weights.sum() == pytest.approx(1)
    expected = weights_of(reweigher(), X, sample_weight=base)
    np.testing.assert_allclose(weights * base.sum(), expected)


@pytest.mark.parametrize("wrap", [FrozenEstimator, LatentClassModel.to_json, lambda model: model])
def test_a_clone_weighs_by_the_same_fitted_model(X, fitted, wrap):
    [copy] = clone(make_pipeline(reweigher(wrap(fitted))))
    np.testing.assert_allclose(weights_of(copy, X), weights_of(reweigher(fitted), X))
    assert copy.model_.to_json() == fitted.to_json()


def test_a_setting_that_a_fitted_model_would_ignore_is_refused(X, fitted):
    with pytest.raises(DefinitionError, match="'n_components' would have no effect"):
        clone(reweigher(fitted)).set_params(model__n_components=4).fit(X)
    assert fitted.n_components == 2


@pytest.mark.parametrize(
    ("model", "cause"), [(LatentClassModel(), "fitted first"), (KMeans(), "LatentClassModel")]
)
def test_only_fitted_latent_classes_can_be_frozen(X, model, cause):
    with pytest.raises(DefinitionError, match=cause):
        reweigher(FrozenEstimator(model)).fit(X)
