"""fairlearn's `ExponentiatedGradient`, on the same features, model and solver as ours."""

import os
import time

from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from joblib import Memory
from sklearn.base import clone

from benchmarks.mitigation.tasks import MODELS, held_out_scores, split
from fairdisc_plugins.preprocessing import FrameEncoder


def exponentiated_gradient(task, model, seed, max_gap):
    """Held-out scores and seconds. With no `max_gap`, those of the plain model."""
    sensitive, train, test, y_train, y_test = split(task, seed)
    encoder = FrameEncoder().fit(train.drop(columns=sensitive))
    features, held_out, groups = encoder.transform(train), encoder.transform(test), train[sensitive]
    start = time.perf_counter()
    if max_gap is None:
        parts = [(1.0, clone(MODELS[model]).fit(features, y_train))]
    else:
        # Its bound is on each group's distance from the overall rate.
        bound = max_gap * groups.value_counts(normalize=True).max()
        peer = ExponentiatedGradient(MODELS[model], DemographicParity(difference_bound=bound))
        peer.fit(features, y_train.astype(int), sensitive_features=groups)
        parts = [(weight, peer.predictors_[k]) for k, weight in peer.weights_.items() if weight]
    seconds = time.perf_counter() - start
    selected = sum(weight * part.predict(held_out) for weight, part in parts)
    return held_out_scores(selected, y_test, test[sensitive]) | {"seconds": seconds}


remembered = Memory(os.environ.get("FAIRDISC_BENCHMARK_CACHE"), verbose=0).cache(
    exponentiated_gradient
)
"""The peer's fits take most of an hour, so their scores can be kept in a folder."""
