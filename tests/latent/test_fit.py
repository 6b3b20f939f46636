"""The fit, against published values and StepMix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from stepmix import StepMix

from benchmarks.workloads import (
    ADULT_INDICATORS,
    adult_workload,
    categorical_mixture,
    draw_items,
    gaussian_mixture,
)
from fairdisc_plugins import LatentClassModel
from fairdisc_plugins.latent import Settings, fit_classes
from fairdisc_plugins.latent._packing import Sample, pack
from fairdisc_plugins.latent._search import Fit, advance
from fairdisc_plugins.tables import as_table

PUBLISHED = {
    "carcinoma": {2: -317.2568, 3: -293.705, 4: -289.2858},
    "values": {1: -543.6498, 2: -504.4677, 3: -503.3011},
    "gss82": {2: -2783.268, 3: -2754.545, 4: -2746.621},
}


@pytest.mark.parametrize(
    ("name", "n_classes"), [(n, k) for n, fits in PUBLISHED.items() for k in fits]
)
def test_published_log_likelihoods(data_dir, name, n_classes):
    model = LatentClassModel(n_classes).fit(pd.read_csv(data_dir / "lca" / f"{name}.csv"))
    assert model.n_components_ == n_classes
    assert model.log_likelihood_ == pytest.approx(PUBLISHED[name][n_classes], abs=0.001)


@pytest.mark.parametrize(("n_classes", "best"), [(4, -472046), (5, -468568.3), (10, -458663)])
def test_the_adult_workload_reaches_the_best_known_fit(n_classes, best):
    model = LatentClassModel(n_classes).fit(adult_workload()[ADULT_INDICATORS])
    assert model.log_likelihood_ == pytest.approx(best, abs=0.5)


def with_gaps(frame):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)


def mixed():
    frame = gaussian_mixture(600, 3, 3, seed=4)
    noise = np.random.default_rng(2).normal(size=(2, 600))
    return frame.assign(a=(frame["x0"] + noise[0] > 0) + 0, b=(frame["x1"] + noise[1] > 0) + 0)


MIXED = {"x": {"model": "gaussian_diag", "n_columns": 3}, "q": {"model": "binary", "n_columns": 2}}
CASES = {
    "categorical": (categorical_mixture(600, 6, 3, 3), "categorical"),
    "categorical with gaps": (with_gaps(categorical_mixture(600, 6, 3, 3)), "categorical_nan"),
    "gaussian": (gaussian_mixture(600, 4, 3), "gaussian_diag"),
    "gaussian with gaps": (with_gaps(gaussian_mixture(600, 4, 3)), "gaussian_diag_nan"),
    "mixed": (mixed(), MIXED),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_agreement_with_stepmix(case, weighted):
    frame, measurement = CASES[case]
    weights = (
        np.random.default_rng(3).uniform(0.2, 3, len(frame)) if weighted else np.ones(len(frame))
    )
    peer = StepMix(
        3, measurement=measurement, n_init=4, max_iter=5000, random_state=0, progress_bar=0
    )
    peer.fit(frame.to_numpy(float), sample_weight=weights)
    model = LatentClassModel(3, continuous="gaussian", missing="ignore").fit(
        frame, sample_weight=weights
    )

    expected = peer.score(frame.to_numpy(float), sample_weight=weights) * weights.sum()
    assert model.log_likelihood_ == pytest.approx(expected, abs=0.002)
    assert model.n_parameters_ == peer.n_parameters
    by_size = np.argsort(-peer.weights_)
    assert model.predict_proba(frame) == pytest.approx(
        peer.predict_proba_class(frame.to_numpy(float))[:, by_size], abs=0.01
    )


@pytest.mark.parametrize("n_levels", [2, 9])
def test_no_underflow_at_500_indicators(n_levels):
    # Five of each row, so that no level is rare.
    frame = pd.concat([categorical_mixture(200, 500, n_levels, 3)] * 5)
    model = LatentClassModel(3).fit(frame)
    logs = np.log(model.profiles_)
    scores = np.log(model.class_sizes_) + sum(
        logs.loc[c].loc[frame[c].astype(str)].to_numpy() for c in frame
    )
    assert model.log_likelihood_ == pytest.approx(logsumexp(scores, axis=1).sum())
    assert model.selection_.loc[3, "log_likelihood"] == pytest.approx(model.log_likelihood_)
    assert model.entropy_ > 0.999
    assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)


def test_more_classes_than_one_vector_holds():
    frame = gaussian_mixture(3000, 12, 19, seed=1).assign(flag=np.arange(3000) % 2)
    model = LatentClassModel(19, continuous="gaussian").fit(frame)
    assert model.selection_.loc[19, "log_likelihood"] == pytest.approx(
        model.score_samples(frame).sum()
    )


@pytest.mark.parametrize("criterion", ["bic", "elbow"])
def test_the_true_class_count_is_chosen(criterion):
    model = LatentClassModel(criterion).fit(categorical_mixture(3000, 12, 3, 4, seed=2))
    assert model.n_components_ == 4
    assert list(model.selection_.index) == list(range(2, 11))


def test_criteria_follow_their_formulas_over_any_range():
    model = LatentClassModel("aic", component_range=(1, 30), n_init=2).fit(
        categorical_mixture(300, 12, 3, 3)
    )
    table = model.selection_
    assert table.index[0] == 1
    assert table.index[-1] == 30
    assert table["n_parameters"].tolist() == [25 * k - 1 for k in table.index]
    assert table["bic"].tolist() == pytest.approx(
        list(table["n_parameters"] * np.log(300) - 2 * table["log_likelihood"])
    )
    assert model.n_components_ == table["aic"].idxmin()


def test_the_elbow_of_the_adult_workload_is_four():
    assert LatentClassModel("elbow").fit(adult_workload()[ADULT_INDICATORS]).n_components_ == 4


def test_whole_weights_are_repeated_rows():
    frame = categorical_mixture(300, 5, 3, 2).assign(x=np.random.default_rng(0).normal(size=300))
    times = np.random.default_rng(0).integers(0, 4, 300)
    weighted = LatentClassModel().fit(frame, sample_weight=times)
    repeated = LatentClassModel().fit(frame.loc[frame.index.repeat(times)])
    pd.testing.assert_frame_equal(weighted.selection_, repeated.selection_)


def test_the_scale_of_sampling_weights_does_not_choose_the_count():
    frame, weights = categorical_mixture(900, 8, 3, 3), np.random.default_rng(0).uniform(1, 2, 900)
    small, large = (LatentClassModel().fit(frame, sample_weight=weights * s) for s in (1e-9, 1e9))
    assert small.n_components_ == large.n_components_ == 3
    pd.testing.assert_frame_equal(small.selection_, large.selection_)
    assert small.fitted_.effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_repeating_each_person_adds_no_classes_once_they_are_clusters():
    people = categorical_mixture(400, 8, 3, 2)
    columns, visits = list(people), people.loc[people.index.repeat(20)].reset_index(names="person")
    once = fit_classes(as_table(people), columns, Settings())
    clustered = fit_classes(as_table(visits, clusters="person"), columns, Settings())
    assert clustered.effective_size == pytest.approx(400)
    pd.testing.assert_frame_equal(clustered.selection, once.selection)
    assert fit_classes(as_table(visits), columns, Settings()).n_classes > once.n_classes == 2


@given(st.integers(0, 10**6))
def test_order_names_and_threads_do_not_change_the_fit(seed):
    rng = np.random.default_rng(seed)
    # One start on little structure ends in a different optimum after the slightest change.
    frame = categorical_mixture(80, 6, 3, 1, seed)
    renamed = frame.apply(lambda column: column.map(dict(enumerate(rng.permutation(list("xyz"))))))
    shuffled = renamed.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    first = LatentClassModel("aic", component_range=(3, 4), n_init=1, n_jobs=1).fit(frame)
    second = LatentClassModel("aic", component_range=(3, 4), n_init=1, n_jobs=3).fit(shuffled)
    assert first.class_sizes_.tolist() == second.class_sizes_.tolist()
    assert (np.diff(first.class_sizes_) <= 0).all()


def test_sharing_a_race_among_threads_does_not_change_the_fit():
    frame = categorical_mixture(4000, 20, 3, 1)
    one, *others = (
        LatentClassModel("aic", component_range=(3, 5), n_jobs=n).fit(frame) for n in (1, 2, 7)
    )
    for other in others:
        assert other.selection_.equals(one.selection_)


@pytest.mark.parametrize("n_items", [18, 200])
def test_a_rough_climb_ends_where_an_exact_one_does_under_very_uneven_weights(n_items):
    """Single precision could lose the light rows, which alone make up the last class."""
    rng = np.random.default_rng(0)
    classes, profiles = rng.integers(3, size=20_000), rng.dirichlet(np.ones(3), (n_items, 3))
    weights = np.where(classes == 2, 1e-3, rng.lognormal(0, 2, len(classes)))
    codes = draw_items(rng, classes, profiles).to_numpy()
    sample = Sample(codes, np.full(n_items, 3), np.empty((len(codes), 0)), weights)
    start = np.vstack([[0.5, 0.499, 0.001], *profiles.swapaxes(1, 2)])
    exact, rough = (
        advance(pack(sample, np.empty(0)), [Fit(start)], 3, 0.0, is_rough)[0]
        for is_rough in (False, True)
    )
    assert not np.array_equal(rough.theta, exact.theta)
    assert rough.theta[0] == pytest.approx(exact.theta[0], rel=1e-2)
    assert rough.log_likelihood == pytest.approx(exact.log_likelihood, abs=1e-7 * weights.sum())


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0, 0, 0, 0, 0)] * 30 + [(1, 1, 1, 1, 1, 1)] * 20,
        [(a, b, c, d, e, f) for a, b, c, d, e, f in np.ndindex((2,) * 6)],
        [(0, 1), (1, 0), (1, 1), (0, 0)] * 9,
    ],
    ids=["two patterns", "independent", "two items"],
)
def test_never_duplicate_or_empty_classes(rows):
    frame = pd.DataFrame(rows)
    with pytest.warns(UserWarning, match="supports only"):
        model = LatentClassModel(5).fit(frame)
    assert model.n_components_ < 5
    assert not model.profiles_.T.round(2).duplicated().any()
    assert set(model.predict(frame)) == set(range(model.n_components_))


def test_a_tied_value_cannot_have_a_probability_above_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.where(rng.random(900) < 0.6, 0, rng.integers(1, 90, 900))})
    assert LatentClassModel(2, continuous="gaussian").fit(frame).score_samples(frame).max() <= 0


def test_classes_follow_the_structure_and_not_a_tied_value():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 2, 2000)
    frame = pd.DataFrame(rng.normal(2.0 * kind, size=(3, 2000)).T, columns=list("abc"))
    frame["gain"] = np.where(rng.random(2000) < 0.6, 0, rng.exponential(size=2000))
    found = LatentClassModel(2, continuous="gaussian").fit(frame).predict(frame)
    # Classes of the zeros and the rest would give about 0.
    assert abs(np.corrcoef(found, kind)[0, 1]) > 0.8


@pytest.mark.parametrize("code", [999, 9999])
def test_a_code_for_unknown_does_not_blur_the_tied_values_beside_it(code):
    rng = np.random.default_rng(0)
    ages = np.round(np.concatenate([rng.normal(25, 3, 990), rng.normal(55, 3, 990), [code] * 20]))
    model = LatentClassModel(3, continuous="gaussian").fit(pd.DataFrame({"age": ages}))
    assert sorted(model.profiles_.loc["age", "mean"]) == pytest.approx([25, 55, code], abs=0.5)
    assert model.profiles_.loc["age", "sd"].max() == pytest.approx(3, abs=0.2)


def test_past_the_cap_the_fit_still_covers_every_row():
    frame = categorical_mixture(70_000, 16, 4, 3)
    model = LatentClassModel(3).fit(frame)
    assert model.sampled_
    # At the optimum for all rows, the classes' sizes are their mean probabilities.
    assert model.predict_proba(frame).mean(axis=0) == pytest.approx(model.class_sizes_, abs=1e-5)


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LatentClassModel(4, max_iter=3).fit(categorical_mixture(3000, 8, 3, 2))
