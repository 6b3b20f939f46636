"""The boosted trees, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fairdisc_plugins.measures.leakage._trees import L2_PENALTY, LEARNING_RATE, Trees


@pytest.mark.parametrize(
    ("n_rows", "n_leaves", "least_rows", "rises"),
    [(150, 4, 5, False), (150, 4, 5, True), (3000, 16, 20, False), (3000, 16, 20, True)],
)
def test_the_scores_are_those_of_scikit_learn(n_rows, n_leaves, least_rows, rises):
    rng = np.random.default_rng(n_rows)
    # The last feature is constant, and few rows leave gaps among the values of the first two.
    features = rng.integers([251, 251, 7, 2, 1], size=(n_rows + 500, 5)).astype(np.uint8)
    train, new = features[:n_rows], features[n_rows:]
    signal = np.sin(train[:, 0] / 40) + (train[:, 2] > 3) * train[:, 3] + train[:, 1] / 250
    labels, weights = signal + rng.normal(size=n_rows) > 1.5, rng.uniform(0.5, 2, n_rows)
    weights *= n_rows / 2 / np.bincount(labels, weights)[labels + 0]
    rising = np.array([rises, rises, False, False, False])
    sizes = {"n_trees": 12, "n_leaves": n_leaves, "least_rows": least_rows}
    peer = HistGradientBoostingClassifier(
        learning_rate=LEARNING_RATE,
        max_iter=12,
        max_leaf_nodes=n_leaves,
        min_samples_leaf=least_rows,
        l2_regularization=L2_PENALTY,
        monotonic_cst=rising + 0,
        early_stopping=False,
    ).fit(train, labels, weights)
    scores = Trees.fit(train.T, labels, weights, rising, **sizes).scores(new.T)
    assert scores == pytest.approx(peer.decision_function(new), abs=1e-5)


def test_features_that_never_vary_give_even_odds():
    features, labels = np.zeros((2, 40), np.uint8), np.arange(40) % 2 == 0
    sizes = {"n_trees": 3, "n_leaves": 4, "least_rows": 1}
    trees = Trees.fit(features, labels, np.ones(40), np.zeros(2, bool), **sizes)
    assert not trees.scores(features + 9).any()
