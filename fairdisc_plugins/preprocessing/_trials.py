"""Score a choice of columns and weights on rows that the model has not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.preprocessing._inputs import select, take
from fairdisc_plugins.preprocessing._models import (
    FrameEncoder,
    chance_of,
    choose_classifier,
    fit_weighted,
    takes_frames,
)

MAX_FEATURES = 5000


def stratified_order(cell: Ints, seed: int) -> Ints:
    """Each row's place in a shuffle that keeps each cell together, to be dealt out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(cell))
    return np.argsort(shuffled[np.argsort(cell[shuffled], kind="stable")])


class Trials:
    """A frame, encoded once, on any of whose columns a classifier can be tried."""

    def __init__(
        self, estimator: Any, frame: Any, y: NDArray[Any], favorable: Any, seed: int
    ) -> None:
        self._frame, self._y, self._favorable = frame, y, favorable
        encoder = FrameEncoder().fit(frame)
        if len(encoder.sources_) > MAX_FEATURES:
            raise DataError(
                f"The columns make {len(encoder.sources_):,} features; the limit is "
                f"{MAX_FEATURES:,}."
            )
        self._estimator = choose_classifier(estimator, seed)
        self._matrix, self._sources = encoder.transform(frame), encoder.sources_

    def has_features(self, columns: Sequence[str]) -> bool:
        return bool(np.isin(self._sources, columns).any())

    def use(self, columns: Sequence[str], splits: Sequence[tuple[Ints, Ints]], warm: bool) -> None:
        """With `warm`, each fit starts from its fold's last, which suits only a convex model."""
        self._columns, self._splits = list(columns), splits
        used = np.isin(self._sources, columns)
        self.features = self._matrix if used.all() else self._matrix.compress(used, axis=1)
        self._models = [clone(self._estimator) for _ in splits]
        self._warm = warm
        if warm:
            self._models = [model.set_params(warm_start=True) for model in self._models]

    def predict(self, weights: Floats) -> tuple[Flags, Floats]:
        """For the held-out rows: whether each prediction is favourable, and the model's belief."""
        predicted, chances = np.zeros(len(self._y), bool), np.zeros(len(self._y))
        for model, (train, test) in zip(self._models, self._splits, strict=True):
            fitted = self._fit(model if self._warm else clone(model), train, weights[train])
            held_out = self._rows(test)
            predicted[test] = fitted.predict(held_out) == self._favorable
            chances[test] = chance_of(fitted, held_out, self._favorable)
        return predicted, chances

    def _fit(self, model: Any, rows: Ints, weights: Floats) -> Any:
        try:
            return fit_weighted(model, self._rows(rows), self._y[rows], weights)
        except (KeyError, ValueError) as error:
            if not takes_frames(model):
                raise
            raise DefinitionError(
                f"The pipeline failed on the raw columns {listing(self._columns)}: {error} It must "
                "encode them itself, and choose them by make_column_selector, as some are removed."
            ) from error

    def _rows(self, rows: Ints) -> Any:
        if takes_frames(self._estimator):
            return take(select(self._frame, self._columns), rows)
        return self.features[rows]
