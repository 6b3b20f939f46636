import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial, stats
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from stepmix import StepMix

from benchmarks.scenarios import EVEN, population, shares_apart
from benchmarks.workloads import ADULT_INDICATORS, adult_workload, draw_items
from fairdisc_plugins import (
    DataError,
    DefinitionError,
    LatentClassModel,
    discrepancy_matrix,
    group_discrepancy,
)

TABLE_B2 = [
    [8.62, 7.83, 8.28, 9.14, 10.04, 10.49, 11.03, 11.32, 11.52, 11.75],
    [12.22, 18.93, 18.12, 14.81, 10.77, 8.05, 5.96, 4.04, 3.79, 3.31],
    [20.10, 23.19, 17.49, 13.02, 8.71, 6.18, 4.48, 3.58, 2.12, 1.14],
    [31.13, 22.67, 16.58, 12.35, 8.12, 4.91, 2.71, 1.18, 0.34, 0.00],
    [41.60, 26.40, 20.00, 7.20, 1.60, 2.40, 0.80, 0.00, 0.00, 0.00],
]
TABLE_III = [0.2001, 0.2896, 0.3877, 0.5064, 0.0313, 0.1123, 0.2203, 0.0314, 0.0963, 0.0283]
SCIPY = {
    "cosine": spatial.distance.cosine,
    "euclidean": spatial.distance.euclidean,
    "manhattan": spatial.distance.cityblock,
    "kl": stats.entropy,
    "jensen_shannon": lambda p, q: spatial.distance.jensenshannon(p, q) ** 2,
    "earth_movers": lambda p, q: stats.wasserstein_distance(range(len(p)), range(len(q)), p, q),
}


@pytest.fixture(scope="module")
def batch():
    return population(np.random.default_rng(0), [400, 300, 200], [*shares_apart(0.3), EVEN])


@pytest.fixture(scope="module")
def result(batch):
    return group_discrepancy(batch, groups="group")


def test_table_iii_follows_from_table_b2():
    matrix = discrepancy_matrix(pd.DataFrame(TABLE_B2))
    assert matrix.to_numpy()[np.triu_indices(5, 1)] == pytest.approx(TABLE_III, abs=0.0002)
    assert matrix.mean(axis=1).tolist() == pytest.approx(
        [0.2768, 0.1128, 0.0897, 0.1119, 0.1703], abs=0.0002
    )


@pytest.mark.parametrize("distance", SCIPY)
def test_distances_agree_with_scipy(batch, distance):
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 3)
    expected = np.array([[SCIPY[distance](p, q) for q in shares] for p in shares])
    assert discrepancy_matrix(shares, distance=distance).to_numpy() == pytest.approx(
        expected, abs=1e-12
    )
    found = group_discrepancy(batch, groups="group", n_components=4, distance=distance)
    p, q = found.proportions.to_numpy()[:2]
    assert found.matrix.iloc[0, 1] == pytest.approx(SCIPY[distance](p, q), rel=0.03)
    assert found.max == pytest.approx(found.matrix.max(axis=None))
    assert found.pairs.eval("low <= value <= high").all()


def test_a_polars_table_of_shares_names_its_groups():
    matrix = discrepancy_matrix(pl.DataFrame({"g": ["a", "b"], "x": [1, 0], "y": [0, 1]}))
    assert matrix.loc["a", "b"] == 1


@pytest.mark.parametrize("row", [[0, 0], [1, -1], [1, np.nan]])
def test_impossible_shares_are_refused(row):
    with pytest.raises(DataError, match="'b'"):
        discrepancy_matrix(pd.DataFrame([[1, 1], row], index=["a", "b"]))


@pytest.mark.parametrize(
    ("n_classes", "race", "sex"), [(4, 0.103, 0.065), (5, 0.132, 0.315), (10, 0.170, 0.299)]
)
def test_adult_reference_values(n_classes, race, sex):
    adult = adult_workload()
    by_race = group_discrepancy(
        adult, groups="race", indicators=ADULT_INDICATORS, n_components=n_classes
    )
    assert by_race.max == pytest.approx(race, abs=0.002)
    assert group_discrepancy(adult, groups="sex", model=by_race.model).max == pytest.approx(
        sex, abs=0.002
    )


def test_the_result_is_algorithm_1(batch, result):
    shares = pd.crosstab(batch["group"], result.model.predict(batch), normalize="index")
    assert result.proportions.to_numpy() == pytest.approx(shares.to_numpy())
    assert result.max == pytest.approx(spatial.distance.pdist(shares, "cosine").max())
    assert result.average["g0"] == pytest.approx(result.matrix.loc["g0"].sum() / 3)
    assert result.value == max(result.class_value, result.indicators.max())
    assert 0 < result.by_class_count.max() - result.class_value < 0.03
    assert result.by_class_count[result.model.n_components_] == result.max
    assert result.pairs.loc[0, ["group_a", "group_b"]].tolist() == ["g0", "g1"]


def test_soft_assignment_averages_the_probabilities(batch, result):
    soft = group_discrepancy(batch, groups="group", model=result.model, assignment="soft")
    expected = pd.DataFrame(result.model.predict_proba(batch)).groupby(batch["group"]).mean()
    assert soft.proportions.to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("truth", [0.0, 0.01, 0.2])
def test_intervals_cover_the_truth(result, truth):
    shares = shares_apart(truth) if truth else [EVEN, EVEN]

    def pair(seed, size):
        frame = population(np.random.default_rng(seed), [size] * 2, shares)
        return group_discrepancy(
            frame, groups="group", model=result.model, per_indicator=False
        ).pairs.iloc[0]

    target = pair(999, 100_000)["value"] if truth else 0
    pairs = pd.DataFrame([pair(seed, 200) for seed in range(60)])
    assert ((pairs["low"] <= target) & (target <= pairs["high"])).mean() >= 0.88
    assert (pairs["high"] - pairs["low"]).mean() < 0.1 + 4 * pairs["value"].std()


@given(st.integers(0, 10**6))
def test_order_and_names_change_no_discrepancy(seed):
    frame = population(np.random.default_rng(seed), [40, 50, 60])
    other = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    other = other.replace({0: "d", 1: "c", 2: "b", 3: "a", "g0": "z"}).rename(columns={"q0": "zz"})
    first, second = (
        group_discrepancy(data, groups="group", n_components=3) for data in (frame, other)
    )
    numbers = ["value", "low", "high", "p_value"]
    assert second.pairs[numbers].to_numpy() == pytest.approx(
        first.pairs[numbers].to_numpy(), abs=1e-12
    )
    assert second.value == pytest.approx(first.value, abs=1e-12)


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.table, lambda f: f.astype("category"), lambda f: f.convert_dtypes()],
)
def test_every_kind_of_frame_gives_the_same_result(batch, result, convert):
    other = group_discrepancy(convert(batch), groups="group")
    assert other.matrix.to_numpy() == pytest.approx(result.matrix.to_numpy(), abs=1e-12)


def test_the_input_is_unchanged_and_no_rows_are_kept(adult):
    before = adult.copy()
    found = group_discrepancy(
        adult, groups="sex", indicators=["age", "education", "occupation"], n_components=3
    )
    pd.testing.assert_frame_equal(adult, before)
    assert len(pickle.dumps(found)) < 20_000


def test_intersections_missing_values_and_spellings(batch):
    frame = batch.assign(side=np.resize(["Left", " left", "Right", None, "Left"], len(batch)))
    found = group_discrepancy(frame, groups=["group", "side"], n_components=2)
    assert found.sizes[["g0 & Left", "g0 & Right", "g0 & (missing)"]].tolist() == [240, 80, 80]
    assert "case or outer spaces" in found.notes[0]


@pytest.mark.parametrize("bins", [4, [25, 60], {"age": [25, 60]}])
def test_a_numeric_group_is_cut_as_pandas_cuts_it(adult, bins):
    found = group_discrepancy(adult, groups="age", indicators=["sex", "race"], group_bins=bins)
    cut = pd.qcut(adult["age"], 4) if bins == 4 else pd.cut(adult["age"], [0, 25, 60, 200])
    assert found.sizes.tolist() == cut.value_counts(sort=False).tolist()


def test_the_blind_spot_is_seen_only_indicator_by_indicator():
    rng = np.random.default_rng(0)
    frame = population(rng, [2000, 2000])
    frame["lone"] = rng.random(4000) < np.where(frame["group"] == "g0", 0.1, 0.9)
    assert (
        group_discrepancy(frame, groups="group", per_indicator=False).judge(0.1).outcome == "pass"
    )
    assert group_discrepancy(frame, groups="group").indicators.index[0] == "lone"


def test_a_group_of_one_row_is_counted_and_not_named():
    found = group_discrepancy(population(np.random.default_rng(0), [50, 49, 1]), groups="group")
    verdict = found.judge(0.1)
    assert verdict.outcome == "inconclusive"
    assert "g2" not in repr(found) + repr(verdict)
    assert "1 group of under 5 rows" in repr(found)
    assert np.isfinite(found.pairs[["low", "high"]].to_numpy()).all()


def test_a_small_group_with_an_extreme_gap_fails_among_20000_pairs(result):
    frame = population(np.random.default_rng(0), [60] * 199 + [25], [EVEN] * 199 + [np.eye(6)[0]])
    verdict = group_discrepancy(frame, groups="group", model=result.model).judge(0.1)
    assert verdict.outcome == "fail"
    assert "'g199'" in verdict.reason


def test_frequency_weights_are_rows_and_sampling_weights_have_no_scale(batch, result):
    counted = batch.value_counts().reset_index()
    frequency = group_discrepancy(counted, groups="group", weights="count", weight_type="frequency")
    pd.testing.assert_frame_equal(frequency.pairs, result.pairs)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(batch))
    small, large = (
        group_discrepancy(batch, groups="group", weights=weights * s) for s in (1e-3, 1e5)
    )
    pd.testing.assert_frame_equal(small.pairs, large.pairs, rtol=1e-4)


CLUSTERERS = {
    "stepmix codes": StepMix(4, measurement="categorical", n_init=3, progress_bar=0),
    "stepmix with gaps": StepMix(4, measurement="categorical_nan", n_init=3, progress_bar=0),
    "stepmix default": StepMix(4, n_init=3, progress_bar=0),
    "kmeans": KMeans(4, n_init=3),
    "no sample weights": GaussianMixture(4, covariance_type="spherical"),
}


@pytest.mark.parametrize("name", CLUSTERERS)
def test_other_clusterers_take_raw_frames(batch, name):
    raw = batch.replace({0: "no", 1: "some", 2: "yes", 3: None}).assign(
        x=np.linspace(0, 1, 900)[np.arange(900) * 7 % 900]
    )
    found = group_discrepancy(raw, groups="group", model=CLUSTERERS[name])
    assert found.pairs.loc[0, ["group_a", "group_b"]].tolist() == ["g0", "g1"]
    assert found.pairs.loc[0, "p_value"] < 0.001
    assert not hasattr(CLUSTERERS[name], "n_iter_")
    assert group_discrepancy(raw, groups="group", model=found.model).max == found.max
    assert group_discrepancy(raw[::-1], groups="group", model=CLUSTERERS[name]).max == found.max


def test_stepmix_and_our_model_agree(batch):
    peer = StepMix(3, measurement="categorical", n_init=10, progress_bar=0)
    ours = group_discrepancy(batch, groups="group", n_components=3)
    assert group_discrepancy(batch, groups="group", model=peer).max == pytest.approx(
        ours.max, abs=0.005
    )


def test_a_fitted_clusterer_is_used_as_it_is(batch):
    indicators = batch.drop(columns="group")
    kmeans = KMeans(3, n_init=1, random_state=0).fit(indicators)
    shares = pd.crosstab(batch["group"], kmeans.labels_, normalize="index").to_numpy()
    assert group_discrepancy(
        batch, groups="group", model=kmeans
    ).proportions.to_numpy() == pytest.approx(shares)
    peer = StepMix(2, measurement="categorical", progress_bar=0, random_state=0).fit(
        indicators.to_numpy()
    )
    with pytest.raises(DataError, match="'q0' has codes that StepMix never saw"):
        group_discrepancy(batch.assign(q0=4), groups="group", model=peer)


def test_a_frozen_model_does_not_pass_levels_that_it_cannot_read(batch, result):
    recoded = batch.assign(q0="new " + batch["group"])
    verdict = group_discrepancy(recoded, groups="group", model=result.model).judge(0.9)
    assert (verdict.outcome, verdict.observed) == ("fail", 1)
    blind = group_discrepancy(recoded, groups="group", model=result.model, per_indicator=False)
    with pytest.raises(DataError, match="does not know"):
        blind.judge(0.9)


@pytest.mark.parametrize(
    ("change", "options", "error", "cause"),
    [
        (lambda f: f.head(0), {}, DataError, "empty"),
        (None, {"groups": "gruop"}, DataError, "did you mean 'group'"),
        (lambda f: f.assign(group="all"), {}, DataError, "only one group"),
        (None, {"indicators": ["q0", "group"]}, DefinitionError, "among the indicators"),
        (None, {"indicators": []}, DefinitionError, "at least one indicator"),
        (lambda f: f.assign(group=f.index), {}, DataError, "identifier"),
        (lambda f: f.assign(group=f.index.astype(str)), {}, DataError, "identifier"),
        (
            lambda f: f.assign(key=f.index.astype(str)),
            {"indicators": "key"},
            DataError,
            "identifier",
        ),
        (lambda f: f[["group"]].assign(a=1, b=None), {}, DataError, "No indicator varies"),
        (None, {"indicators": ["q0"], "per_indicator": False}, DataError, "only one class"),
        (lambda f: f.assign(w=-0.5), {"weights": "w"}, DataError, "negative"),
        (lambda f: f.assign(w=np.nan), {"weights": "w"}, DataError, "missing"),
        (lambda f: f.assign(w=0), {"weights": "w"}, DataError, "all zero"),
        (lambda f: f.assign(w=2), {"weights": "w"}, DataError, "ambiguous"),
        (None, {"weights": [1.5]}, DataError, "900 rows"),
        (None, {"distance": "cos"}, DefinitionError, "distance must be"),
        (None, {"group_bins": 3}, DataError, "holds categories"),
        (None, {"model": 3}, DefinitionError, "clusterer"),
        (None, {"model": LatentClassModel(n_init=0)}, DefinitionError, "n_init"),
    ],
)
def test_bad_input_names_its_cause(batch, change, options, error, cause):
    with pytest.raises(error, match=cause):
        group_discrepancy(change(batch) if change else batch, **{"groups": "group"} | options)


@pytest.mark.parametrize("threshold", [np.nan, np.inf, -0.1, "0.1", None])
def test_an_impossible_threshold_is_refused(result, threshold):
    with pytest.raises(DefinitionError, match="threshold"):
        result.judge(threshold)


def test_a_finding_over_the_classes_names_no_indicator(adult):
    result = group_discrepancy(
        adult[:5000], groups="sex", indicators=["age", "relationship", "occupation"]
    )
    named = {x["indicator"] for x in result.judge(0.05).findings if x["verdict"] == "fail"}
    assert named == {None, "relationship", "occupation"}


def test_a_class_too_faint_for_bic_still_fails_on_wide_data():
    """Counts past the chosen one mostly fit noise here, yet one of them finds the gap."""
    rng = np.random.default_rng(0)
    profiles = rng.dirichlet(np.ones(4), (80, 3))[:, [0, 1, 2, 0]]
    profiles[:10, 3] = rng.dirichlet(np.ones(4), 10)
    group, classes = rng.random(900) < 0.2, rng.integers(3, size=900)
    frame = draw_items(rng, np.where(group & (classes == 0), 3, classes), profiles)
    result = group_discrepancy(frame.assign(g=group), groups="g", per_indicator=False)
    assert result.model.n_components_ == 3
    assert result.max < 0.02
    assert result.judge(0.1).outcome == "fail"
