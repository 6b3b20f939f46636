import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures import find_proxies, group_discrepancy
from fairdisc_plugins.preprocessing import LatentClassReweighing, SensitiveAttributeRemover

INDICATORS = ["age", "education", "workclass", "occupation", "hours-per-week"]


def spread(groups, levels, weights):
    shares = pd.crosstab(groups, levels, weights, aggfunc="sum", normalize="index")
    return (shares.max() - shares.min()).max()


def test_failed_gates_pass_after_the_fix(adult):
    def gates(data, weights=None):
        apart = group_discrepancy(data, groups="sex", indicators=INDICATORS, weights=weights)
        proxies = find_proxies(data, sensitive="sex", target="income", weights=weights)
        return [apart.judge(0.1).outcome, proxies.judge().outcome]

    assert gates(adult) == ["fail", "fail"]
    remover = SensitiveAttributeRemover("sex", keep=INDICATORS, keep_sensitive=True)
    reweigher = LatentClassReweighing("sex", indicators=INDICATORS)
    fixed, weights = reweigher.fit_transform(remover.fit_transform(adult, adult["income"]))
    assert gates(fixed, weights) == ["pass", "pass"]
    after = group_discrepancy(fixed, groups="sex", model=reweigher.model_, weights=weights)
    assert after.max < 0.001


def test_raking_and_labels(train):
    X, y = train
    _, alone = LatentClassReweighing("sex", indicators=INDICATORS, rake=False).fit_transform(X)
    reweigher = LatentClassReweighing("sex", indicators=INDICATORS, by_label=True)
    same, raked = reweigher.fit_transform(X, y)
    assert same is X
    assert spread(X["sex"], X["occupation"], alone) > 0.05
    for levels in X["occupation"], y, reweigher.model_.predict(X):
        assert spread(X["sex"], levels, raked) < 0.005
    assert raked.sum() == pytest.approx(len(X))
    assert reweigher.effective_sample_size_ == pytest.approx(raked.sum() ** 2 / (raked**2).sum())
    np.testing.assert_allclose(reweigher.weights_for(X[:50], y[:50]), raked[:50])


def test_held_out_rows_are_balanced_too(train, held_out):
    reweigher, X = LatentClassReweighing("sex", indicators=INDICATORS).fit(train[0]), held_out[0]
    assert spread(X["sex"], X["occupation"], reweigher.weights_for(X)) < 0.04
    with pytest.raises(DataError, match="never saw the group"):
        reweigher.weights_for(X.assign(sex="other"))


def test_intersections_and_base_weights(train):
    X = train[0].assign(white=train[0]["race"] == "White")
    base = np.random.default_rng(0).uniform(0, 2, len(X)) * (X.index > 9)
    reweigher = LatentClassReweighing(["sex", "white"], indicators=INDICATORS)
    _, weights = reweigher.fit_transform(X, sample_weight=base)
    assert spread([X["sex"], X["white"]], reweigher.model_.predict(X), weights) < 0.001
    assert not weights[:10].any()


def test_the_cap_holds(train):
    reweigher = LatentClassReweighing("sex", indicators=INDICATORS, max_weight=3)
    _, weights = reweigher.fit_transform(train[0])
    assert weights.max() == pytest.approx(3)
    assert reweigher.n_capped_ > 0


def test_a_class_that_a_group_lacks_is_reported():
    kind = np.repeat([0, 1, 0], [300, 200, 300])
    X = pd.DataFrame({"g": np.repeat(["a", "b"], [500, 300]), "x": kind, "y": kind, "z": kind})
    reweigher = LatentClassReweighing("g")
    with pytest.warns(UserWarning, match="overlap too little"):
        _, weights = reweigher.fit_transform(X)
    assert reweigher.missing_classes_ == {"b": [1]}
    assert weights.min() > 0.1
