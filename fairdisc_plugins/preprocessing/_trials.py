"""Train copies of a classifier on parts of one frame."""

from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.preprocessing._inputs import Labels, select, take
from fairdisc_plugins.preprocessing._models import (
    DefaultClassifier,
    FrameEncoder,
    fit_weighted,
    is_frozen,
    takes_frames,
)

MAX_FEATURES = 5000


class Trials:
    """Some columns of a frame, encoded once in the way that the classifier needs."""

    def __init__(self, estimator: Any, frame: Any, columns: list[str], labels: Labels) -> None:
        self.estimator, self.columns, self.labels = estimator, columns, labels
        self._frame = select(frame, columns)

    @cached_property
    def encoder(self) -> FrameEncoder:
        encoder: FrameEncoder = FrameEncoder().set_output(transform="default").fit(self._frame)
        if len(encoder.sources_) > MAX_FEATURES:
            raise DataError(
                f"The columns make {len(encoder.sources_):,} features; the limit is "
                f"{MAX_FEATURES:,}."
            )
        return encoder

    @property
    def has_features(self) -> bool:
        return bool(self.columns) and len(self.encoder.sources_) > 0

    @cached_property
    def features(self) -> Any:
        return self._frame if takes_frames(self.estimator) else self.encoder.transform(self._frame)

    def fit(self, model: Any, truth: Flags, weights: Floats) -> Any:
        """A copy of `model`, trained on the rows that have weight. True is the favourable label.

        The default classifier's problem is convex, so a fitted one is only a quicker start.
        """
        is_warm = isinstance(model, DefaultClassifier) and hasattr(model, "coef_")
        fresh = deepcopy(model).set_params(warm_start=True) if is_warm else clone(model)
        rows = np.flatnonzero(weights)
        features = self.features if len(rows) == len(truth) else take(self.features, rows)
        y = self.labels.classes[truth[rows].astype(np.intp)]
        try:
            if is_frozen(fresh):
                fresh.predict(take(features, np.arange(1)))
                return fresh
            return fit_weighted(fresh, features, y, weights[rows])
        except (KeyError, ValueError) as error:
            if is_frozen(fresh):
                raise DefinitionError(
                    f"The frozen model failed on the raw columns {listing(self.columns)}: {error} "
                    "It must take a frame, and is never given a sensitive column."
                ) from error
            if not takes_frames(model) or isinstance(error, DefinitionError):
                raise
            raise DefinitionError(
                f"The pipeline failed on the raw columns {listing(self.columns)}: {error} It must "
                "encode them itself, and choose them by make_column_selector, as some are removed."
            ) from error
