"""scikit-learn's checks use small random arrays, so the first column is cut into two groups."""

import pytest
from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks

from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    SensitiveAttributeRemover,
    TunedDebiaser,
)

TUNING = {"sensitive": 0, "group_bins": 2, "min_group_rows": 1, "cv": 2}
REMOVER = SensitiveAttributeRemover(0, group_bins=2, threshold=0.5, significance=None, keep=1)
TILTING = [kind(**TUNING, max_gap=0.3) for kind in (TunedDebiaser, DebiasedClassifier)]
LOOSE = [kind(**TUNING, max_gap=1.0) for kind in (TunedDebiaser, DebiasedClassifier)]
"""These take the checks whose data the others must refuse."""


def expected_failures(estimator):
    if not hasattr(estimator, "max_gap"):
        return {}
    refusal = "Its labels cannot be learned, so refusing to fit is right."
    failures = {
        "check_fit_score_takes_y": refusal,
        "check_sample_weights_list": refusal,
        "check_sample_weight_equivalence_on_dense_data": "It passes splits as cv.",
    }
    if estimator.max_gap < 1:
        failures["check_sample_weights_not_overwritten"] = refusal
        failures["check_estimators_pickle"] = "Its groups are its labels, so no gap can be closed."
    if isinstance(estimator, DebiasedClassifier):
        return failures | {"check_supervised_y_2d": refusal}
    names = ["pipeline_consistency", "transformer_data_not_an_array", "transformer_general"]
    return failures | {f"check_{name}": "fit_transform returns weights too." for name in names}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [FrameEncoder(), REMOVER, *TILTING, *LOOSE], expected_failed_checks=expected_failures
)
def test_estimator(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", [REMOVER, TILTING[0]], ids=["removes", "tilts"])
def test_the_checks_meet_fits_that_change_something(estimator, monkeypatch):
    fit, changes = type(estimator).fit, []

    def watched(self, X, y, sample_weight=None):
        fit(self, X, y, sample_weight)
        changes.append(self.best_["strength"] > 0 if hasattr(self, "best_") else self.removed_[1:])
        return self

    monkeypatch.setattr(type(estimator), "fit", watched)
    check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(map(bool, changes)) >= 5
