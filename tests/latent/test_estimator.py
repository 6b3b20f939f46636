"""The model as users handle it: raw frames, unseen levels, JSON and bad input."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from fairdisc_plugins import DataError, DefinitionError, LatentClassModel
from fairdisc_plugins.latent import UnseenLevelWarning
from fairdisc_plugins.latent._vector_math import exp_in_place, log_in_place

COLUMNS = ["age", "workclass", "education", "relationship", "capital-gain"]


@pytest.fixture(scope="module")
def people(adult):
    return adult[COLUMNS].head(3000).replace("?", None)


@pytest.fixture(scope="module", params=["bins", "gaussian"])
def model(request, people):
    return LatentClassModel(3, continuous=request.param).fit(people)


CHECKS = [
    (estimator, check)
    for estimator, check in estimator_checks_generator(LatentClassModel(n_init=2))
    if "array_api" not in check.func.__name__
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS, ids=[c.func.__name__ for _, c in CHECKS])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_polars_and_arrow_give_the_same_model(model, people, convert):
    other = LatentClassModel(**model.get_params()).fit(convert(people))
    pd.testing.assert_frame_equal(other.profiles_, model.profiles_)
    assert (other.predict(convert(people)) == model.predict(people)).all()


def test_columns_are_found_by_name(model, people):
    other = people[COLUMNS[::-1]].assign(extra=1).rename(columns=str.upper)
    assert (model.predict(other) == model.predict(people)).all()


def test_a_common_value_gets_its_own_bin_and_missing_is_a_level(people):
    profiles = LatentClassModel(2).fit(people).profiles_
    assert profiles.loc["capital-gain"].index[0] == "<= 0"
    assert "(missing)" in profiles.loc["workclass"].index
    assert profiles.groupby("indicator").sum().to_numpy() == pytest.approx(1)


def test_dropping_missing_rows_is_fitting_without_them(people):
    dropped = LatentClassModel(2, missing="drop").fit(people)
    assert dropped.log_likelihood_ == pytest.approx(
        LatentClassModel(2).fit(people.dropna()).log_likelihood_
    )


def test_an_unseen_level_is_skipped_and_counted(model, people):
    batch = people.head(50).assign(education="Apprenticeship")
    with pytest.warns(UnseenLevelWarning, match="50 rows of 'education'"):
        found = model.predict_proba(batch)
    assert model.count_unseen(batch) == {"education": 50}
    # Skipping a level is summing over all that it could have been.
    levels = model.profiles_.loc["education"].index
    joint = sum(
        model.predict_proba(known) * np.exp(model.score_samples(known))[:, None]
        for known in (batch.assign(education=level) for level in levels)
    )
    assert found == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


def test_json_gives_the_same_model_back(model, people):
    loaded = LatentClassModel.from_json(model.to_json())
    assert (loaded.predict_proba(people) == model.predict_proba(people)).all()
    assert loaded.to_json() == model.to_json()
    assert loaded.get_params() == model.get_params()
    pd.testing.assert_frame_equal(loaded.selection_, model.selection_)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(version=3), "newer"),
        (lambda d: d.update(format="other"), "holds 'other'"),
        (lambda d: d.pop("class_sizes"), "no 'class_sizes'"),
        (lambda d: d["class_sizes"].append(0.5), "sum to one"),
        (lambda d: d["categorical"][0]["probabilities"].pop(0), "do not fit"),
        (lambda d: d["categorical"].pop(), "columns and its indicators differ"),
        (lambda d: d["parameters"].update(missing="skip"), "missing must be"),
    ],
)
def test_damaged_json_names_the_cause(model, damage, cause):
    document = json.loads(model.to_json())
    damage(document)
    with pytest.raises(DefinitionError, match=cause):
        LatentClassModel.from_json(json.dumps(document))
    with pytest.raises(DefinitionError, match="not valid JSON"):
        LatentClassModel.from_json(model.to_json()[:-9])


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": "best"},
        {"n_init": 0},
        {"component_range": (5, 2)},
        {"n_components": 999},
    ],
)
def test_bad_parameters_are_refused(people, options):
    with pytest.raises(DefinitionError):
        LatentClassModel(**options).fit(people)


@pytest.mark.parametrize("key", [np.arange(3000), np.char.add("row", np.arange(3000).astype(str))])
def test_an_identifier_is_refused(people, key):
    with pytest.raises(DataError, match="'key' looks like an identifier"):
        LatentClassModel().fit(people.assign(key=key))


def test_text_in_a_numeric_column_is_refused(model, people):
    with pytest.raises(DataError, match="'age' must hold numbers"):
        model.predict(people.assign(age="old"))


def test_vector_exp_and_log_match_numpy():
    values = -np.geomspace(1e-9, 299, 999)
    powers = values.copy()
    exp_in_place.py_func(powers)
    assert powers == pytest.approx(np.exp(values), rel=1e-13)
    logs = np.geomspace(1e-250, 1e3, 999)
    expected = np.log(logs)
    log_in_place.py_func(logs)
    assert logs == pytest.approx(expected, rel=1e-14, abs=1e-14)
