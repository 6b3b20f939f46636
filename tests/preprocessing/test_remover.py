import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.preprocessing import (
    FrameEncoder,
    SensitiveAttributeRemover,
    default_classifier,
    removal_path,
)

PROXIES = ["relationship", "marital-status", "occupation", "hours-per-week"]


def test_near_duplicates_go_together_and_each_removal_is_explained(train):
    remover = SensitiveAttributeRemover("sex", threshold=0.6).fit(*train)
    roles = {"sex": "sensitive", "relationship": "proxy", "marital-status": "near-duplicate"}
    assert remover.explanation_["role"].to_dict() == roles
    assert "'relationship'" in remover.explanation_["reason"]["marital-status"]


def test_keep_and_keep_sensitive(train):
    remover = SensitiveAttributeRemover("sex", keep="occupation", keep_sensitive=True).fit(*train)
    assert remover.removed_ == ["relationship", "marital-status", "hours-per-week"]
    assert list(remover.transform(train[0])) == list(remover.get_feature_names_out())
    assert "sex" not in remover.transform(train[0].drop(columns="sex"))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_the_frame_type_is_kept(train, convert):
    frame = convert(train[0])
    remover = SensitiveAttributeRemover("sex")
    kept = remover.fit_transform(frame)
    assert type(kept) is type(frame)
    assert kept.shape == (8000, 9)
    assert remover.removed_ == ["sex", *PROXIES]


def test_the_sensitive_column_may_be_in_a_repeating_index(train):
    X = train[0].set_index("sex")
    pd.testing.assert_frame_equal(
        SensitiveAttributeRemover("sex").fit_transform(X), X.drop(columns=PROXIES)
    )


def test_auto_takes_the_best_candidates(adult):
    remover = SensitiveAttributeRemover("auto").fit(adult, adult["income"])
    assert set(remover.sensitive_) == {"race", "sex", "marital-status"}
    assert "income" in remover.kept_


def test_errors_name_their_cause(train):
    with pytest.raises(DataError, match=r"threshold of 0\.2"):
        SensitiveAttributeRemover("sex").fit(train[0][["sex", *PROXIES]])
    with pytest.raises(DataError, match="'age' is not in the data"):
        SensitiveAttributeRemover("sex").fit(*train).transform(train[0].drop(columns="age"))


def test_grid_search(train):
    pipeline = make_pipeline(SensitiveAttributeRemover("sex"), FrameEncoder(), default_classifier())
    grid = {"sensitiveattributeremover__threshold": [0.2, 0.9]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*train)
    assert search.best_index_ == 1


def test_the_path_follows_the_reference(adult):
    path = removal_path(adult.drop(columns="income"), adult["income"], sensitive="sex")
    assert path.index.tolist() == ["original", "unaware", *(f"without {c}" for c in PROXIES)]
    expected = [[0.855, 0.183], [0.855, 0.177], [0.854, 0.194], [0.817, 0.074]]
    found = path[["accuracy", "demographic_parity"]].iloc[[0, 1, 2, -1]]
    np.testing.assert_allclose(found, expected, atol=0.015)


def test_the_encoder_takes_gaps_and_new_levels():
    encoder = FrameEncoder().fit(pd.DataFrame({"n": [1, 3, None], "c": ["a", "b", None]}))
    names = ["n", "n is missing", "c=a", "c=b", "c=(missing)"]
    assert encoder.get_feature_names_out().tolist() == names
    found = encoder.transform(pd.DataFrame({"c": ["new", "B"], "n": [None, 4]}))
    assert found.tolist() == [[0, 1, 0, 0, 0], [2, 0, 0, 1, 0]]
