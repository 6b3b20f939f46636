"""Our two tuned estimators on one split, scored as the peer is."""

import time
import warnings

from benchmarks.mitigation.tasks import MODELS, held_out_scores, split
from fairdisc_plugins.comparison._models import fit_model
from fairdisc_plugins.preprocessing import (
    CutoffWarning,
    DebiasedClassifier,
    TunedDebiaser,
    UnreachableGapError,
)


def as_classifier(fitted, X, y):
    """A `TunedDebiaser` leaves the training of its estimator to the caller."""
    if isinstance(fitted, TunedDebiaser):
        return fit_model(fitted.estimator, fitted.transform(X), y, fitted.weights_for(X, y))
    return fitted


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
    selected = as_classifier(fitted, train, y_train).predict(test.drop(columns=sensitive))
    return held_out_scores(selected, y_test, test[sensitive]) | {"seconds": seconds, "refused": 0}


KINDS = DebiasedClassifier, TunedDebiaser
