"""A model holds no label or value that under five rows have."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.workloads import categorical_mixture
from fairdisc_plugins import LatentClassModel
from fairdisc_plugins.latent import Settings, UnseenLevelWarning, fit_classes
from fairdisc_plugins.tables import as_table


def with_contacts(n_rare):
    contacts = [f"person{j}@example.org" for j in range(n_rare)] + ["four"] * 4 * (n_rare > 0)
    contacts += ["Five", "five", "FIVE", "Five", "Five"]
    return categorical_mixture(600, 4, 3, 2).assign(
        contact=contacts + ["none"] * (600 - len(contacts))
    )


def everything_in(model):
    traits = [model.describe_class(k, most=99) for k in range(model.n_components_)]
    return f"{model.to_json()} {model.profiles_.to_string()} {traits} {model.notes_}"


@pytest.mark.parametrize("weight", [None, 1000.5])
def test_rare_levels_share_one_level_and_are_never_named(weight):
    frame = with_contacts(65)
    model = LatentClassModel(2).fit(frame, sample_weight=weight and np.full(600, weight))
    assert list(model.profiles_.loc["contact"].index) == ["Five", "none", "(rare)"]
    assert "example.org" not in everything_in(model)
    assert "four" not in everything_in(model)

    merged = frame.assign(contact=frame["contact"].replace("person.*|four", "other", regex=True))
    expected = LatentClassModel(2).fit(merged).predict_proba(merged)
    restored = LatentClassModel.from_json(model.to_json())
    with warnings.catch_warnings(action="error"):
        assert (restored.predict_proba(frame) == model.predict_proba(frame)).all()
    assert model.predict_proba(frame) == pytest.approx(expected, abs=1e-3)


def test_rare_levels_that_are_few_even_together_are_skipped():
    frame = with_contacts(0)
    frame.loc[599, "contact"] = "only@example.org"
    model = LatentClassModel(2).fit(frame)
    assert list(model.profiles_.loc["contact"].index) == ["Five", "none"]
    assert model.count_unseen(frame) == {}
    assert model.log_likelihood_ == pytest.approx(model.score_samples(frame).sum())


def test_a_recoded_column_does_not_pass_for_rare_levels():
    frame = with_contacts(65)
    model = LatentClassModel(2).fit(frame)
    assert model.count_unseen(frame.replace("person", "other", regex=True)) == {}
    assert model.count_unseen(frame.replace("none", "unknown")) == {"contact": 595}


def test_each_indicator_can_still_be_read_on_all_its_levels():
    [coding] = (
        Settings().choose_indicators(as_table(with_contacts(65)), ["contact"], "bins").codings
    )
    assert len(coding.labels) == 68


@pytest.mark.parametrize("seed", range(10))
def test_no_bin_holds_a_few_rows_and_no_edge_is_a_rare_value(seed):
    rng = np.random.default_rng(seed)
    salary = np.round(rng.lognormal(10, 1, 200), seed % 3)
    salary[: 15 * seed], salary[-1] = 20_000, 1
    salary[salary < 20_000] += 20_000 * (seed % 2) * (salary[salary < 20_000] > 1)
    frame = pd.DataFrame({"salary": salary})
    [entry] = LatentClassModel(1).fit(frame).to_dict()["categorical"]
    assert np.bincount(np.searchsorted(entry["edges"], salary)).min() >= 5
    assert not any(0 < (salary == edge).sum() < 5 for edge in entry["edges"])


def two_kinds(n_rows=400):
    rng = np.random.default_rng(0)
    kind = np.arange(n_rows) % 2
    salary, hours = rng.normal(30_000 + 30_000 * kind, 3000), rng.normal(20 + 20 * kind, 3)
    return pd.DataFrame({"salary": salary, "hours": hours}), kind


@pytest.mark.parametrize("n_components", ["bic", 2])
@pytest.mark.parametrize("outliers", [[9_876_543], [1e6, 3e7, 9e8], [5e6] * 4])
def test_an_outlier_gets_no_class_and_does_not_hide_the_real_ones(n_components, outliers):
    frame, kind = two_kinds()
    frame.loc[: len(outliers) - 1, "salary"] = outliers
    model = LatentClassModel(n_components, continuous="gaussian").fit(frame)
    assert sorted(model.profiles_.loc["salary", "mean"]) == pytest.approx([3e4, 6e4], rel=0.02)
    assert abs(np.corrcoef(model.predict(frame), kind)[0, 1]) > 0.97
    assert f"without {len(outliers)} outlying value" in model.notes_[0]


def test_one_person_with_many_rows_gets_no_class():
    people, _ = two_kinds()
    people.loc[0, "salary"] = 9_876_543
    visits = people.loc[people.index.repeat(8)].reset_index(names="person")
    settings = Settings(component_range=(2, 4), continuous="gaussian")
    fitted = fit_classes(as_table(visits, clusters="person"), list(people), settings)
    assert sorted(fitted.profiles.loc["salary", "mean"]) == pytest.approx([3e4, 6e4], rel=0.02)


def test_five_rows_can_be_a_class():
    frame, _ = two_kinds()
    frame.loc[:4, "salary"] = 5e5 + 1e4 * np.arange(5)
    model = LatentClassModel(3, continuous="gaussian").fit(frame)
    assert model.profiles_.loc["salary", "mean"][2] == pytest.approx(5.2e5)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore:The data supports")
def test_no_gaussian_class_is_worth_under_five_rows(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).lognormal(0, 2, (60, 2)))
    model = LatentClassModel(6, continuous="gaussian").fit(frame)
    assert model.n_components_ > 1
    assert model.predict_proba(frame).sum(axis=0).min() > 4.98


def test_the_one_salary_in_a_large_class_is_not_its_mean():
    frame, kind = two_kinds()
    frame.loc[kind == 0, "salary"] = np.nan
    frame.loc[0, "salary"] = 12_345.0
    model = LatentClassModel(2, continuous="gaussian").fit(frame)
    assert model.profiles_.loc["salary", "mean"].min() > 55_000
    assert abs(np.corrcoef(model.predict(frame), kind)[0, 1]) > 0.97


def test_a_version_1_model_scores_as_it_did(adult):
    stored = (Path(__file__).parents[1] / "stored" / "model-v1.json").read_text()
    assert json.loads(stored)["version"] == 1
    model, batch = LatentClassModel.from_json(stored), adult[400:1400]
    for each in model, LatentClassModel.from_json(model.to_json()):
        with pytest.warns(UnseenLevelWarning, match="12 rows of 'education'"):
            score, classes = each.score(batch), each.predict(batch)
        assert score == pytest.approx(-8.455232160312143, abs=1e-12)
        assert np.bincount(classes).tolist() == [474, 443, 83]
