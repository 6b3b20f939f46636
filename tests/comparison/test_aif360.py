from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from aif360.algorithms import Transformer
from aif360.algorithms.preprocessing import DisparateImpactRemover, Reweighing
from aif360.datasets import BinaryLabelDataset
from sklearn.metrics import roc_auc_score

from fairdisc_plugins import DefinitionError
from fairdisc_plugins.aif360 import SensitiveAttributeRemover
from fairdisc_plugins.comparison import compare
from tests.comparison.data import TASK, applicants

DATA = applicants()
QUICK = {"models": "linear", "n_splits": 2}
SCORES = ["accuracy", "dp_gap", "tpr_gap", "tnr_gap"]


@pytest.fixture(scope="module")
def dataset():
    """Women are 3, men are 5, and the favourable label is 1 where the other is 2."""
    coded = DATA.assign(sex=np.where(DATA["sex"] == "m", 5, 3), hired=1 + (DATA["hired"] == "no"))
    return BinaryLabelDataset(
        df=pd.get_dummies(coded, prefix_sep="="),
        label_names=["hired"],
        protected_attribute_names=["sex"],
        favorable_label=1,
        unfavorable_label=2,
    )


def scores(result, method):
    runs = result.runs[result.runs["method"] == method]
    assert runs["error"].dropna().tolist() == []
    return runs[SCORES].to_numpy()


class Peeker(Transformer):
    seen: ClassVar[list] = []

    def __init__(self):
        super().__init__()

    def transform(self, dataset):
        self.seen.append(dataset)
        doubled = dataset.copy()
        doubled.features = 2 * dataset.features
        return doubled


class NoTransform(Transformer):
    def __init__(self):
        super().__init__()

    def fit_transform(self, dataset):
        return Peeker().transform(dataset)


class HiresMen(Transformer):
    def __init__(self):
        super().__init__()

    def predict(self, dataset):
        decided = dataset.copy()
        decided.labels = np.where(dataset.protected_attributes == 5, 1.0, 2.0)
        return decided


def test_a_dataset_gives_its_frames_scores(dataset):
    methods, before = ["none", "remover", "reweighing"], dataset.copy(deepcopy=True)
    own = {
        "own": Reweighing([{"sex": 3}], [{"sex": 5}]),
        "ours": SensitiveAttributeRemover(sensitive="sex"),
    }
    found = compare(dataset, methods=dict(zip(methods, methods, strict=True)) | own, **QUICK)
    expected = compare(DATA, **TASK, methods=methods, **QUICK)
    same = {name: name for name in methods} | {"own": "reweighing", "ours": "remover"}
    for name, other in same.items():
        np.testing.assert_allclose(scores(found, name), scores(expected, other), atol=0.01)
    assert not found.summary["needs_sensitive"]["ours", "linear"]
    np.testing.assert_array_equal(dataset.features, before.features)
    np.testing.assert_array_equal(dataset.instance_weights, before.instance_weights)


def test_on_a_frame_one_is_the_privileged_group():
    own = Reweighing([{"sex": 0}], [{"sex": 1}])
    result = compare(DATA, **TASK, methods=["reweighing", own], **QUICK)
    np.testing.assert_array_equal(scores(result, "Reweighing"), scores(result, "reweighing"))
    assert own.w_p_fav == 1  # The user's own object is not fitted.


@pytest.mark.parametrize("as_dataset", [False, True])
def test_a_transformer_never_sees_held_out_labels_or_excluded_columns(dataset, as_dataset):
    Peeker.seen.clear()
    data, task = (dataset, {}) if as_dataset else (DATA, TASK)
    compare(data, **task, methods=Peeker(), ignore="town", models="linear", n_splits=1)
    train, *held_out = Peeker.seen
    assert (len(train.labels), len(np.unique(train.labels))) == (540, 2)
    assert {len(np.unique(rows.labels)) for rows in held_out} == {1}
    assert not [name for name in train.feature_names if name.startswith("town")]


def test_held_out_rows_get_the_repair_of_the_training_rows(dataset):
    """Only a shift tells the groups apart, so a full repair must hide them in new rows too."""
    rng = np.random.default_rng(0)
    is_male = rng.random(3000) < 0.5
    height = (rng.normal(size=3000) + 2 * is_male).round(1)
    data = pd.DataFrame({"sex": is_male, "height": height, "y": height + rng.normal(size=3000) > 1})
    methods = ["unawareness", "disparate_impact_remover"]
    gaps = compare(data, sensitive="sex", target="y", methods=methods, **QUICK).summary["dp_gap"]
    assert gaps["unawareness", "linear"] > 0.6
    assert gaps["disparate_impact_remover", "linear"] < 0.08
    own = compare(dataset, methods=DisparateImpactRemover(0.8), **QUICK).summary
    assert own["needs_sensitive"]["DisparateImpactRemover", "linear"]


def test_a_transformer_that_would_need_fitting_on_held_out_rows_is_refused():
    result = compare(DATA, **TASK, methods=NoTransform(), **QUICK)
    assert "has no transform" in result.runs["error"].iloc[-1]


def test_a_transformer_that_predicts_is_scored_on_its_own_decisions(dataset):
    row = compare(dataset, methods=HiresMen(), **QUICK).summary.loc["HiresMen", "linear"]
    assert (row["dp_gap"], row["needs_sensitive"]) == (1, True)
    assert row["auc"] == pytest.approx(roc_auc_score(DATA["hired"], DATA["sex"] == "m"), abs=0.01)


def test_a_dataset_brings_its_own_target(dataset):
    with pytest.raises(DefinitionError, match="its own target"):
        compare(dataset, target="hired")
