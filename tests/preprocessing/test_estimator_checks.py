"""scikit-learn's checks use small random arrays, so the first column is cut into two groups."""

import pytest
import sklearn
from sklearn.utils.estimator_checks import estimator_checks_generator

from fairdisc_plugins.latent import LatentClassModel
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    LatentClassReweighing,
    SensitiveAttributeRemover,
    TunedDebiaser,
)

TUNING = {"sensitive": 0, "group_bins": 2, "max_gap": 1.0, "min_group_rows": 1, "cv": 2}
ESTIMATORS = [
    FrameEncoder(),
    SensitiveAttributeRemover(0, group_bins=2, threshold=1.0),
    LatentClassReweighing(0, group_bins=2, model=LatentClassModel(2, n_init=1)),
    TunedDebiaser(**TUNING),
    DebiasedClassifier(**TUNING),
]

RETURNS_WEIGHTS = {
    "check_pipeline_consistency",
    "check_transformer_data_not_an_array",
    "check_transformer_general",
}
# These use labels that cannot be learned, where refusing is right, or pass splits as `cv`.
SEARCHES = {
    "check_fit_score_takes_y",
    "check_sample_weight_equivalence_on_dense_data",
}
# On scikit-learn 1.6, the sparse check gives the tuner splits as `cv` too.
PASSES_SPLITS = (
    {"check_sample_weight_equivalence_on_sparse_data"}
    if sklearn.__version__.startswith("1.6.")
    else set()
)
DO_NOT_APPLY = {
    LatentClassReweighing: RETURNS_WEIGHTS,
    TunedDebiaser: RETURNS_WEIGHTS | SEARCHES | PASSES_SPLITS,
    DebiasedClassifier: SEARCHES | {"check_supervised_y_2d"},
}
CHECKS = [
    pytest.param(estimator, check, id=f"{type(estimator).__name__}-{check.func.__name__}")
    for each in ESTIMATORS
    for estimator, check in estimator_checks_generator(each)
    if check.func.__name__ not in {"check_array_api_input", *DO_NOT_APPLY.get(type(each), ())}
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator(estimator, check):
    check(estimator)
