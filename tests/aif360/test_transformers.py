import pickle

import numpy as np
import pandas as pd
import pytest
from aif360.algorithms.inprocessing import ExponentiatedGradientReduction
from aif360.algorithms.preprocessing import DisparateImpactRemover, Reweighing
from aif360.algorithms.transformer import NotFittedError
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import BinaryLabelDatasetMetric, ClassificationMetric
from aif360.sklearn.metrics import statistical_parity_difference
from aif360.sklearn.preprocessing import ReweighingMeta
from sklearn.pipeline import make_pipeline

from fairdisc_plugins import preprocessing
from fairdisc_plugins.aif360 import (
    LatentClassReweighing,
    SensitiveAttributeRemover,
    TunedDebiaser,
    dataset_to_frame,
)
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing import FrameEncoder, default_classifier

SIDES = {"unprivileged_groups": [{"sex": 0}], "privileged_groups": [{"sex": 1}]}
INDICATORS = ["age", "education", "occupation"]


@pytest.fixture(scope="module")
def parts(adult):
    """Training and held-out datasets, in which the favourable label is 0."""
    frame = adult.assign(sex=adult["sex"] == "Male", income=adult["income"] != ">50K")
    frame = pd.get_dummies(frame.drop(columns=["fnlwgt", "native-country"]), prefix_sep="=")
    frame["capital-gain"] /= 1000
    names = {"label_names": ["income"], "protected_attribute_names": ["sex"]}
    whole = BinaryLabelDataset(favorable_label=0, unfavorable_label=1, df=frame, **names)
    return whole.split([8000])


def test_one_hot_features_are_one_column(parts, adult):
    assert dataset_to_frame(parts[0])["occupation"].tolist() == adult["occupation"][:8000].tolist()
    scaled = parts[0].copy()
    scaled.features = (scaled.features - scaled.features.mean(axis=0)) * 3
    assert dataset_to_frame(scaled)["occupation"].tolist() == adult["occupation"][:8000].tolist()


def test_removed_columns_do_not_come_back(parts):
    train, test = parts
    before = pickle.dumps(test)
    result = SensitiveAttributeRemover().fit(train).transform(test)
    assert pickle.dumps(test) == before
    gone = {"sex", "relationship", "marital-status", "occupation", "hours-per-week"}
    assert set(result.metadata["fairdisc"]["removed"]) == gone
    for names in result.feature_names, result.convert_to_dataframe()[0].columns:
        assert not gone & {name.partition("=")[0] for name in names}
    assert b"Husband" in before
    assert b"Husband" not in pickle.dumps(result)
    assert "instance weights" in repr(result.subset(range(3)))
    result.validate_dataset()
    assert not np.shares_memory(result.labels, test.labels)


def test_removal_leaves_label_metrics_and_later_reweighing_working(parts):
    result = SensitiveAttributeRemover().fit_transform(parts[0])
    before, after = (BinaryLabelDatasetMetric(d, **SIDES) for d in (parts[0], result))
    assert before.disparate_impact() == after.disparate_impact()
    reweighed = Reweighing(**SIDES).fit_transform(result)
    assert BinaryLabelDatasetMetric(reweighed, **SIDES).disparate_impact() == pytest.approx(1)


def test_keep_sensitive_suits_algorithms_that_need_the_feature(parts):
    result = (
        SensitiveAttributeRemover(keep_sensitive=True).fit_transform(parts[0]).subset(range(400))
    )
    assert DisparateImpactRemover().fit_transform(result).features.shape == result.features.shape
    reduction = ExponentiatedGradientReduction(
        default_classifier(), "DemographicParity", max_iter=2
    )
    assert reduction.fit(result).predict(result).labels.shape == (400, 1)


def test_reweighing_carries_over_to_held_out_rows(parts):
    reweigher = LatentClassReweighing(indicators=INDICATORS, by_label=True)
    found = [reweigher.fit_transform(parts[0]), reweigher.transform(parts[1]), parts[1]]
    gaps = [abs(BinaryLabelDatasetMetric(d, **SIDES).mean_difference()) for d in found]
    assert gaps[0] < 0.001
    assert gaps[1] < 0.04 < 0.15 < gaps[2]


def test_the_tuned_gap_holds_by_classification_metric(parts):
    debiaser = TunedDebiaser(max_gap=0.05)
    train, test = debiaser.fit_transform(parts[0]), debiaser.transform(parts[1])
    assert (test.instance_weights == 1).all()
    model = default_classifier().fit(train.features, train.labels.ravel(), train.instance_weights)
    predicted = test.copy()
    predicted.labels = model.predict(test.features)[:, None]
    metric = ClassificationMetric(test, predicted, **SIDES)
    assert abs(metric.statistical_parity_difference()) < 0.075
    assert metric.accuracy() > 0.825


def test_misuse_is_refused(parts, adult):
    with pytest.raises(NotFittedError):
        TunedDebiaser().transform(parts[0])
    with pytest.raises(DefinitionError, match="Expected a BinaryLabelDataset"):
        TunedDebiaser().fit(adult)


def test_reweighing_meta_with_the_attribute_in_the_index(adult):
    X = adult[:8000].set_index("sex")
    y = X.pop("income") == ">50K"
    X = pd.DataFrame(FrameEncoder().fit_transform(X), index=X.index).add_prefix("x")
    # ReweighingMeta does not transform X when predicting, so no column may be removed.
    tuner = preprocessing.TunedDebiaser("sex", max_gap=0.05, keep=list(X))
    predicted = ReweighingMeta(default_classifier(), tuner).fit(X, y).predict(X)
    assert abs(statistical_parity_difference(y, predicted, priv_group="Male")) < 0.06
    reweigher = preprocessing.LatentClassReweighing("sex", indicators=list(X)[:12], by_label=True)
    assert ReweighingMeta(default_classifier(), reweigher).fit(X, y).score(X, y) > 0.82
    pipeline = make_pipeline(
        preprocessing.SensitiveAttributeRemover("sex"), ReweighingMeta(default_classifier())
    )
    assert pipeline.fit(X, y)[-1].reweigher_.prot_attr_ == ["sex"]
