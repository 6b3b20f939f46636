"""Our two tuned estimators on one split, scored as the peer is."""

import time
import warnings

from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from benchmarks.mitigation.tasks import MODELS, held_out_scores, split
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    DebiasedClassifier,
    FrameEncoder,
    TunedDebiaser,
    UnreachableGapError,
    fit_weighted,
)


def tuned(kind, task, model, seed, **options):
    """Held-out scores and the seconds of the search, or only those if it refuses."""
    sensitive, train, test, y_train, y_test = split(task, seed)
    search = kind(estimator=MODELS[model], sensitive=sensitive, **options)
    start = time.perf_counter()
    try:
        with warnings.catch_warnings(category=CutoffWarning, action="ignore"):
            fitted = search.fit(train, y_train)
    except UnreachableGapError:
        return {"seconds": time.perf_counter() - start, "refused": 1}
    seconds = time.perf_counter() - start
    if kind is TunedDebiaser:
        fitted = fit_weighted(
            make_pipeline(FrameEncoder(), clone(MODELS[model])),
            search.transform(train),
            y_train,
            search.weights_for(train, y_train),
        )
    selected = fitted.predict(test.drop(columns=sensitive))
    return held_out_scores(selected, y_test, test[sensitive]) | {"seconds": seconds, "refused": 0}


KINDS = DebiasedClassifier, TunedDebiaser
