import random
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn import metrics, reductions
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairdisc_plugins import DataError, DefinitionError
from fairdisc_plugins.comparison import METHODS, Capuchin, Comparison, compare
from fairdisc_plugins.plots import new_axes, to_svg
from fairdisc_plugins.preprocessing import FrameEncoder, SensitiveAttributeRemover
from tests.comparison.data import TASK, applicants

DATA = applicants()
SCORES = ["accuracy", "selection_rate", "dp_gap", "dp_ratio", "tpr_gap", "tnr_gap"]


def quick(data=DATA, methods="none", **options):
    return compare(data, methods=methods, **{"models": "linear", "n_splits": 2} | TASK | options)


def scores(result, method):
    return result.runs.loc[result.runs["method"] == method, SCORES].to_numpy()


class Spy(TransformerMixin, BaseEstimator):
    """Passes rows on, and records which it saw."""

    seen: ClassVar[list] = []

    def fit_transform(self, X, y):
        self.seen.append(("fit", X["skill"]))
        return X

    def transform(self, X):
        self.seen.append(("transform", X["skill"]))
        return X


class Broken(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        print("noise")  # noqa: T201
        raise RuntimeError("out of\nluck")


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


@pytest.fixture(scope="module")
def everything():
    return compare(DATA, **TASK, methods="all", n_splits=2, max_gap=0.1)


def test_every_method_runs_with_both_models(everything):
    assert everything.runs["error"].dropna().tolist() == []
    assert everything.summary.index.tolist() == [
        (method, model) for method in METHODS for model in ("linear", "boosted")
    ]
    assert everything.summary["splits"].eq(2).all()


def test_it_finds_which_methods_need_the_sensitive_column(everything):
    needs = everything.summary.query("needs_sensitive").index.unique("method")
    assert set(needs) == {"none", "disparate_impact_remover", "correlation_remover"}


@pytest.mark.parametrize(
    "method",
    [
        *["remover", "tuned", "reweighing", "correlation_remover", "exponentiated_gradient"],
        *["capuchin", "capuchin_mf", "nsga2_fair", "debiased_classifier"],
    ],
)
def test_methods_narrow_a_gap_that_unawareness_leaves(everything, method):
    gaps = everything.summary["dp_gap"].xs("linear", level="model")
    assert gaps[method] < gaps["unawareness"] - 0.1


def test_leakage_is_of_what_the_model_is_given(everything):
    leakage = everything.summary["leakage"].xs("linear", level="model")
    assert leakage["none"] == 1
    assert leakage["unawareness"] == pytest.approx(0.9, abs=0.05)
    assert leakage["remover"] == pytest.approx(0.5, abs=0.08)


def test_the_majority_class_is_always_there():
    majority = quick().summary.loc["majority", "linear"]
    assert majority["accuracy"] == pytest.approx((DATA["hired"] == "no").mean(), abs=0.005)
    assert (majority["selection_rate"], majority["dp_gap"]) == (0, 0)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_scores_match_scikit_learn_and_fairlearn_by_hand(seen, is_weighted):
    weights = np.random.default_rng(0).uniform(0.2, 1.8, len(DATA))
    data = DATA.assign(w=weights / weights.mean() if is_weighted else 1.0)
    tree = DecisionTreeClassifier(max_depth=3)
    result = quick(data, Spy(), n_splits=1, models=tree, weights="w")
    is_train = data["skill"].isin(seen[0][1])
    train, test = data[is_train], data[~is_train]
    by_kind = (StandardScaler(), ["skill"]), (OneHotEncoder(), ["club", "town"])
    model = make_pipeline(make_column_transformer(*by_kind), tree)
    model.fit(train, train["hired"] == "yes", decisiontreeclassifier__sample_weight=train["w"])
    y, p = test["hired"] == "yes", model.predict(test)
    by = {"sensitive_features": test["sex"], "sample_weight": test["w"]}
    expected = [
        np.average(y == p, weights=test["w"]),
        np.average(p, weights=test["w"]),
        metrics.demographic_parity_difference(y, p, **by),
        metrics.demographic_parity_ratio(y, p, **by),
        metrics.true_positive_rate_difference(y, p, **by),
        metrics.true_negative_rate_difference(y, p, **by),
    ]
    np.testing.assert_allclose(scores(result, "Spy")[0], expected)
    auc = roc_auc_score(y, model.predict_proba(test)[:, 1], sample_weight=test["w"])
    assert result.summary["auc"].tolist() == pytest.approx([0.5, auc])


def held_out_by_hand(seen):
    is_train = DATA["skill"].isin(seen[0][1])
    features = FrameEncoder().fit(DATA[is_train][["skill", "club", "town"]]).transform(DATA)
    y = (DATA["hired"] == "yes").to_numpy()
    return [(features[rows], y[rows], DATA["sex"][rows]) for rows in (is_train, ~is_train)]


def test_a_fixed_rate_selects_the_best_scores(seen):
    result = quick(methods=Spy(), n_splits=1, models=LogisticRegression(), selection_rate=0.1)
    (X, y, _), (X_test, y_test, sex) = held_out_by_hand(seen)
    chances = LogisticRegression().fit(X, y).predict_proba(X_test)[:, 1]
    best = chances > np.quantile(chances, 0.9)
    ratio = metrics.demographic_parity_ratio(y_test, best, sensitive_features=sex)
    found = result.summary.loc[("Spy", "LogisticRegression")]
    expected = [0.1, np.mean(best == y_test), ratio]
    assert found[["selection_rate", "accuracy", "dp_ratio"]].tolist() == pytest.approx(expected)
    assert "selects the 10% of rows" in result.table()


def test_our_tuners_aim_at_the_fixed_rate():
    methods = ["unawareness", "tuned", "debiased_classifier"]
    result = quick(applicants(4000), methods, selection_rate=0.15, max_gap=0.04)
    gaps = result.summary["dp_gap"].xs("linear", level="model")
    assert gaps[methods[1:]].max() < 0.07 < 0.14 < gaps["unawareness"]


def test_a_fixed_rate_holds_under_weights_and_ties_fall_by_lot():
    data = DATA.assign(w=np.where(DATA["skill"] > 0, 2.5, 0.5)).sort_values("sex")
    stump = DecisionTreeClassifier(max_depth=1)
    methods = ["unawareness", "exponentiated_gradient"]
    runs = quick(data, methods, models=stump, weights="w", selection_rate=0.3).runs
    np.testing.assert_allclose(runs["selection_rate"], 0.3, atol=0.003)
    assert runs.query("method == 'majority'")["dp_gap"].max() < 0.15
    assert runs["approves"].isna().all()


@pytest.mark.parametrize(("favorable", "whom"), [("yes", "everyone"), ("no", "no one")])
@pytest.mark.filterwarnings("ignore:.skill. alone")
def test_a_method_that_hardly_chooses_is_marked(favorable, whom):
    """Without `skill`, nothing foretells the rare refusals, so a model's ratio is perfect."""
    data = DATA.assign(hired=np.where(DATA["skill"] > -1.3, "yes", "no"))
    blind = make_column_transformer((OneHotEncoder(), ["club"]))
    result = quick(data, {"blind": blind, "all": "unawareness"}, favorable_label=favorable)
    assert result.summary["approves"].fillna("").tolist() == [whom, whom, ""]
    assert result.cells("linear").index[1:].tolist() == [f"blind (approves {whom})", "all"]
    assert "hardly chooses" in result.table()
    assert "approves nearly everyone" in to_svg(result.plot())
    assert "hardly chooses" not in quick().table()
    assert "approves nearly" not in to_svg(quick().plot())


def test_a_column_that_leaks_the_target_is_named():
    with pytest.warns(UserWarning, match="'start' alone predicts 'hired'"):
        result = quick(DATA.assign(start=DATA["hired"].map({"yes": "May"})), n_splits=1)
    assert "'start' alone predicts" in result.table()


@pytest.fixture(scope="module")
def swept():
    methods = ["unawareness", "correlation_remover", "tuned"]
    return quick(methods=methods, n_splits=1, max_gap=0.2, frontier=True)


def test_a_frontier_runs_from_weak_to_strong(swept):
    gaps = swept.frontier["dp_gap"].xs("linear", level="model")
    assert gaps["correlation_remover"].index.tolist() == [f"alpha={k / 4}" for k in (1, 2, 3, 4)]
    assert gaps["correlation_remover"].is_monotonic_decreasing
    assert gaps["tuned"].index[0] == "max_gap=0.2"
    assert "correlation_remover alpha=0.25 *" in swept.cells("linear").index
    usual = quick(methods=["unawareness", "correlation_remover", "tuned"], n_splits=1, max_gap=0.2)
    pd.testing.assert_frame_equal(swept.runs[SCORES], usual.runs[SCORES])
    with pytest.raises(DefinitionError, match="frontier=True"):
        _ = usual.frontier


def test_the_plot_joins_the_settings_that_ran(swept):
    runs = swept.frontier_runs.copy()
    runs.loc[runs["setting"] == "alpha=0.5", "error"] = "Out of luck."
    result = Comparison(swept.runs, 0.4, [], frontier_runs=runs)
    lines = [line for line in result.plot(score="auc").axes[0].lines if line.get_markersize() < 4]
    kept = runs[runs["setting"].isin(["alpha=0.25", "alpha=0.75", "alpha=1.0"])]
    np.testing.assert_allclose(lines[0].get_xydata(), kept[["dp_gap", "auc"]])
    assert "correlation_remover alpha=0.5 failed" in result.table()


def test_exponentiated_gradients_frontier_is_fairlearns_own(seen):
    methods = [Spy(), "exponentiated_gradient"]
    result = quick(methods=methods, n_splits=1, models=LogisticRegression(), frontier=True)
    (X, y, sex), (X_test, _, sex_test) = held_out_by_hand(seen)
    loose = reductions.DemographicParity(difference_bound=0.1)
    mixture = reductions.ExponentiatedGradient(LogisticRegression(), loose)
    mixture.fit(X, y, sensitive_features=sex)
    draws = [pd.Series(mixture.predict(X_test, random_state=k), sex_test) for k in range(20)]
    gap = np.ptp(sum(draws).groupby(level=0).mean()) / 20
    found = result.frontier.loc["exponentiated_gradient", "LogisticRegression"]
    assert found["dp_gap"]["difference_bound=0.1"] == pytest.approx(gap, abs=0.03)
    assert found["dp_gap"]["difference_bound=0.005"] < gap - 0.1
    assert found["auc"].gt(0.7).all()


def test_splits_are_paired_stratified_and_disjoint(seen):
    quick(methods={"a": Spy(), "b": Spy()})
    fits = [set(rows) for step, rows in seen if step == "fit"]
    assert fits[0] == fits[2] != fits[1] == fits[3]
    for step, rows in seen:
        if step == "fit":
            train = set(rows)
        else:
            assert train.isdisjoint(rows)
    is_train = DATA["skill"].isin(fits[0])
    shares = is_train.groupby([DATA["sex"], DATA["hired"]]).agg(["sum", "size"])
    assert ((shares["sum"] - 0.6 * shares["size"]).abs() < 1.001).all()


def test_a_broken_method_is_a_row_and_the_others_go_on(capsys):
    result = quick(methods=[Broken(), "none"])
    assert result.summary["error"]["Broken", "linear"] == "RuntimeError: out of luck"
    assert result.summary["splits"].tolist() == [2, 0, 2]
    assert "Broken failed on 2 of 2 splits: RuntimeError: out of luck" in result.table()
    assert "Broken" not in to_svg(result.plot())
    assert capsys.readouterr().out == ""


def test_a_missing_extra_is_a_row_with_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fairlearn.preprocessing", None)
    assert '".[compare]"' in quick(methods="correlation_remover").runs["error"].iloc[-1]


def test_results_depend_on_the_seed_alone():
    methods = ["unawareness", "capuchin", "remover"]
    alone, together = quick(methods="capuchin"), quick(methods=methods, n_jobs=2, n_splits=3)
    np.testing.assert_array_equal(scores(alone, "capuchin"), scores(together, "capuchin")[:2])
    other = quick(methods="capuchin", random_state=1)
    assert (scores(other, "capuchin") != scores(alone, "capuchin")).any()


def test_input_and_global_generators_are_left_alone():
    data, before = DATA.copy(), (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    quick(data.head(200), ["lfr", "disparate_impact_remover"], n_splits=1)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    pd.testing.assert_frame_equal(data, DATA)


def test_intervals_are_corrected_for_shared_rows_and_differences_are_paired():
    result = quick(methods=["none", "remover"], n_splits=4, test_size=0.25)
    own, base = scores(result, "remover")[:, 0], scores(result, "none")[:, 0]
    for table, values in (result.summary, own), (result.differences(), own - base):
        error = values.std(ddof=1) * np.sqrt(1 / 4 + 1 / 3)
        found = table.loc[("remover", "linear"), ["accuracy_low", "accuracy_high"]]
        assert found.tolist() == pytest.approx(stats.t.interval(0.95, 3, values.mean(), error))
    with pytest.raises(DefinitionError, match="baseline must be one of"):
        result.differences("lfr")


def test_users_estimators_match_the_named_methods():
    own = [SensitiveAttributeRemover(sensitive="sex"), Capuchin("sex")]
    result = quick(methods=["remover", "capuchin", *own])
    for name, method in zip(["remover", "capuchin"], own, strict=True):
        np.testing.assert_array_equal(scores(result, name), scores(result, type(method).__name__))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pl.from_pandas(DATA), {}),
        (DATA.set_index("sex"), {}),
        (DATA.set_axis([7] * len(DATA)), {}),
        (DATA.rename(columns=str.upper), {}),
        (DATA.assign(hired=(DATA["hired"] == "no") + 1), {"favorable_label": 1}),
        (DATA.assign(hired=DATA["hired"] == "yes"), {"favorable_label": None}),
        (DATA.assign(id=[f"p{k}" for k in range(len(DATA))]), {}),
        (DATA.assign(answer=DATA["hired"]), {"ignore": "answer"}),
        (pd.concat([DATA, DATA.head(50).assign(hired=None)]), {}),
        (pd.concat([DATA.head(50).assign(w=0), DATA.assign(w=2)]), {"weights": "w"}),
    ],
)
def test_the_same_rows_in_another_form_give_the_same_scores(data, options):
    np.testing.assert_allclose(scores(quick(data, **options), "none"), scores(quick(), "none"))


def test_untidy_columns_and_intersections():
    rng = np.random.default_rng(0)
    data = DATA.assign(
        skill=DATA["skill"].mask(rng.random(len(DATA)) < 0.1),
        club=DATA["club"].mask(rng.random(len(DATA)) < 0.1),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=len(DATA)), "D"),
        constant=1,
    )
    methods = [name for name in METHODS if name not in ("lfr", "nsga2")]
    result = quick(data, methods, sensitive=["sex", "town"], n_splits=1, max_gap=0.3)
    assert result.runs["error"].dropna().tolist() == []


def test_privileged_sets_some_groups_against_the_rest():
    data = DATA.assign(sex=DATA["sex"].where(DATA["sex"] == "m", DATA["town"]))
    found = quick(data, ["unawareness", "reweighing"], privileged="M")
    expected = quick(methods=["unawareness", "reweighing"])
    np.testing.assert_allclose(found.runs[SCORES], expected.runs[SCORES])


def test_a_tiny_group_is_counted_and_not_named():
    result = quick(DATA.assign(sex=["x", *DATA["sex"][1:]]), ["none", "reweighing"])
    assert "held out in 1 group of under 5 rows" in result.table()
    assert "'x'" not in result.table()
    assert result.runs["error"].isna().all()


def test_the_plot_puts_each_method_at_its_means(everything):
    ax = new_axes(5, 4)
    everything.plot("tpr_gap", model="boosted", ax=ax)
    points = [line.get_xydata()[0] for line in ax.lines if len(line.get_xydata()) == 1]
    means = everything.summary.xs("boosted", level="model").drop("majority")
    np.testing.assert_allclose(points, means[["tpr_gap", "accuracy"]])
    assert [ax.get_title("left") for ax in everything.plot().axes] == ["linear", "boosted"]


def test_names_stay_text():
    result = quick(methods={"$x_$ \x1b[0m": "unawareness", "_own": "remover"})
    assert "\x1b" not in result.table()
    assert "$x_$" in to_svg(result.plot())
    assert "_own" in to_svg(result.plot())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"methods": "reweighting"}, DefinitionError, "'reweighting'.*'reweighing'"),
        ({"methods": []}, DefinitionError, "at least one method"),
        ({"methods": [Spy(), Spy()]}, DefinitionError, "mapping"),
        ({"methods": Spy}, DefinitionError, "instance"),
        ({"methods": {"majority": "none"}}, DefinitionError, "kept for"),
        ({"methods": LogisticRegression()}, DefinitionError, "fit_transform"),
        ({"models": StandardScaler()}, DefinitionError, "classifier"),
        ({"sensitive": None}, DefinitionError, "name the sensitive"),
        ({"target": "sex"}, DefinitionError, "not a sensitive one"),
        ({"favorable_label": "Y"}, DataError, "matches nothing"),
        ({"privileged": "male"}, DataError, "'male' is not in 'sex'"),
        ({"privileged": ["m", "f"]}, DefinitionError, "not all"),
        ({"ignore": ["skill", "club", "town"]}, DataError, "No feature"),
        ({"selection_rate": 10}, DefinitionError, "selection_rate"),
        ({"frontier": True}, DefinitionError, "strength to vary"),
        ({"test_size": 40}, DefinitionError, "test_size"),
        ({"data": DATA.head(12)}, DataError, "too few rows"),
        ({"data": DATA.query("sex == 'm'")}, DataError, "only one group"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        quick(**options)


def test_every_quick_method_trains_on_the_weights():
    """Rows of next to no weight, with their labels flipped, must mislead no method."""
    flipped = DATA.assign(hired=DATA["hired"].map({"yes": "no", "no": "yes"}), w=1e-4)
    data = pd.concat([DATA.assign(w=1.0), flipped.assign(skill=DATA["skill"] + 1e-3)])
    result = quick(data, None, weights="w", n_splits=1, max_gap=0.2)
    assert result.summary["accuracy"].drop("majority").gt(0.7).all(), result


def test_a_method_that_fails_on_some_splits_says_so_in_its_row():
    runs = quick(n_splits=3).runs
    runs.loc[runs.index[-1], [*SCORES, "error"]] = [np.nan] * len(SCORES) + ["Out of luck."]
    assert "none * (2 of 3 splits)" in Comparison(runs, 0.4, []).cells("linear").index
