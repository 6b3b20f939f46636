import pickle

import numpy as np
import pandas as pd
import pytest
from aif360.algorithms.inprocessing import ExponentiatedGradientReduction
from aif360.algorithms.preprocessing import DisparateImpactRemover, Reweighing
from aif360.algorithms.transformer import NotFittedError
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import BinaryLabelDatasetMetric, ClassificationMetric, utils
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
from fairdisc_plugins.errors import DataError, DefinitionError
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
    found = [
        reweigher.fit_transform(parts[0]),
        reweigher.transform(parts[1], reweigh=True),
        parts[1],
    ]
    gaps = [abs(BinaryLabelDatasetMetric(d, **SIDES).mean_difference()) for d in found]
    assert gaps[0] < 0.001
    assert gaps[1] < 0.04 < 0.15 < gaps[2]


@pytest.mark.parametrize(
    "method", [LatentClassReweighing(indicators=INDICATORS), TunedDebiaser(max_gap=0.1)]
)
def test_transform_reweighs_the_training_rows_and_no_others(parts, method):
    train, test = parts[0].subset(range(2000)), parts[1].subset(range(2000))
    test.instance_weights = np.linspace(0.5, 1.5, 2000)
    expected = method.fit_transform(train).instance_weights
    assert np.ptp(expected) > 0.1
    np.testing.assert_array_equal(method.transform(train).instance_weights, expected)
    backwards = method.transform(train.subset(range(1999, -1, -1)))
    np.testing.assert_allclose(backwards.instance_weights, expected[::-1])
    assert (method.transform(train, reweigh=False).instance_weights == 1).all()
    held_out = method.transform(test)
    np.testing.assert_array_equal(held_out.instance_weights, test.instance_weights)
    assert backwards.metadata["fairdisc"]["reweighed"]
    assert not held_out.metadata["fairdisc"]["reweighed"]


@pytest.fixture(scope="module")
def by_race_and_sex(adult):
    frame = adult[:6000][[*INDICATORS, "relationship"]].assign(
        sex=adult["sex"] == "Male",
        race=adult["race"].map({"White": 1, "Black": 2}).astype(float).fillna(3),
        rich=adult["income"] == ">50K",
    )
    return BinaryLabelDataset(
        df=pd.get_dummies(frame, prefix_sep="="),
        label_names=["rich"],
        protected_attribute_names=["sex", "race"],
    )


CROSSED = {
    "privileged_groups": [{"sex": 1, "race": 1}],
    "unprivileged_groups": [{"sex": 0}, {"race": 2}],
}


def test_groups_are_aif360s_and_rows_in_neither_keep_their_weights(by_race_and_sex):
    data = by_race_and_sex
    result = LatentClassReweighing(**CROSSED, by_label=True).fit_transform(data)
    before, after = (BinaryLabelDatasetMetric(d, **CROSSED) for d in (data, result))
    assert abs(after.mean_difference()) < 0.005 < 0.15 < abs(before.mean_difference())
    named = [*CROSSED["privileged_groups"], *CROSSED["unprivileged_groups"]]
    is_named = utils.compute_boolean_conditioning_vector(
        data.protected_attributes, data.protected_attribute_names, named
    )
    np.testing.assert_array_equal(result.instance_weights != 1, is_named)
    np.testing.assert_array_equal(result.features, data.features)
    np.testing.assert_array_equal(result.protected_attributes, data.protected_attributes)


def test_only_the_attributes_that_the_groups_name_are_sensitive(by_race_and_sex):
    by_sides = SensitiveAttributeRemover(**SIDES).fit_transform(by_race_and_sex)
    by_name = SensitiveAttributeRemover("sex").fit_transform(by_race_and_sex)
    assert by_sides.feature_names == by_name.feature_names
    assert "race" in by_sides.feature_names
    crossed = SensitiveAttributeRemover(**CROSSED).fit_transform(by_race_and_sex)
    assert crossed.metadata["fairdisc"]["removed"][:3] == ["sex", "race", "relationship"]


def test_rows_in_neither_group_do_not_count_in_the_tuned_gap(by_race_and_sex):
    """Men of these two races are alike, and only the women, who are in neither group, differ."""
    men = {
        "privileged_groups": [{"sex": 1, "race": 1}],
        "unprivileged_groups": [{"sex": 1, "race": 3}],
    }
    fitted = TunedDebiaser(**men, max_gap=0.1, min_group_rows=20).fit(by_race_and_sex).estimator_
    assert fitted.frontier_["demographic_parity"].iloc[0] < 0.1


def test_the_estimators_own_options_pass_through(by_race_and_sex):
    train = TunedDebiaser(**SIDES, min_ratio=0.8, selection_rate=0.3).fit_transform(by_race_and_sex)
    model = default_classifier().fit(train.features, train.labels.ravel(), train.instance_weights)
    predicted = train.copy()
    predicted.labels = model.predict(train.features)[:, None]
    predicted.instance_weights = by_race_and_sex.instance_weights
    metric = BinaryLabelDatasetMetric(predicted, **SIDES)
    assert metric.base_rate() == pytest.approx(0.3, abs=0.03)
    assert metric.disparate_impact() > 0.76


def test_the_tuned_gap_is_between_the_two_sides(by_race_and_sex):
    train = TunedDebiaser(**CROSSED, max_gap=0.06).fit_transform(by_race_and_sex)
    assert not {"sex", "race"} & set(train.feature_names)
    model = default_classifier().fit(train.features, train.labels.ravel(), train.instance_weights)
    predicted = by_race_and_sex.copy()
    predicted.labels = model.predict(train.features)[:, None]
    metric = ClassificationMetric(by_race_and_sex, predicted, **CROSSED)
    assert abs(metric.statistical_parity_difference()) < 0.075


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"unprivileged_groups": None}, DefinitionError, "Give both"),
        ({"privileged_groups": {"sex": 1}}, DefinitionError, "list of mappings"),
        ({"privileged_groups": [{"sex": "Male"}]}, DefinitionError, "numeric codes"),
        ({"privileged_groups": [{}]}, DefinitionError, "list of mappings"),
        ({"sensitive": "sex"}, DefinitionError, "not both"),
        ({"privileged_groups": [{"age": 1}]}, DataError, "no protected attribute 'age'"),
        ({"privileged_groups": [{"race": 1}]}, DataError, "must not overlap"),
        ({"privileged_groups": [{"sex": 2}]}, DataError, "No row .* in privileged_groups"),
    ],
)
def test_bad_groups_are_refused(by_race_and_sex, options, error, message):
    with pytest.raises(error, match=message):
        SensitiveAttributeRemover(**SIDES | options).fit(by_race_and_sex)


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
