"""Let another library's clusterer, such as StepMix or KMeans, stand in for our model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdisc_plugins import latent
from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.estimators import seeded
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.latent import Continuous, Indicators, Missing
from fairdisc_plugins.tables import MAX_CELLS, Cells, Counts, Groups, MemoryTable, Table


class Clusterer:
    """A clusterer, with the encoding that turns raw columns into its input.

    StepMix's categorical measurement gets zero-based codes. Any other model gets one 0/1 column
    for each level, and standardised numbers.
    """

    def __init__(self, estimator: Any, columns: Sequence[str]) -> None:
        if not hasattr(estimator, "fit") or not hasattr(estimator, "predict"):
            raise DefinitionError(
                "model must be a LatentClassModel, or a clusterer with fit and predict; got "
                f"{type(estimator).__name__}."
            )
        self.estimator = estimator
        self.columns = list(columns)
        self._indicators: Indicators | None = None
        self._measurement = str(getattr(estimator, "measurement", ""))

    def fit(
        self, table: Table, continuous: Continuous | None, n_bins: int, missing: Missing, seed: int
    ) -> Self:
        """Fit a copy of the estimator. Numbers are binned only for a model that needs levels."""
        from sklearn.utils.validation import has_fit_parameter

        if isinstance(getattr(self.estimator, "measurement", None), dict):
            raise DefinitionError(
                "A StepMix with mixed measurements must be fitted first, on the encoded columns; "
                "or use LatentClassModel(continuous='gaussian'), which mixes them itself."
            )
        needs_levels = self._measurement.startswith(("cat", "multinoulli", "bernoulli", "binary"))
        continuous = "bins" if needs_levels else continuous or "gaussian"
        self._indicators = Indicators.choose(
            table, self.columns, continuous=continuous, n_bins=n_bins
        )
        cells = self._indicators.cells(table, seed)
        problem = latent.Problem(self._indicators, cells, missing, seed)
        rows, self._levels, self._numbers = problem.order()
        self._centre, self._scale = problem.centre, problem.scale
        cells, weights = cells[rows], cells.counts.weight[rows]

        self.estimator = seeded(self.estimator, seed)
        features = self._features(cells)
        if has_fit_parameter(self.estimator, "sample_weight"):
            self.estimator.fit(
                features, sample_weight=weights / weights.sum() * cells.counts.rows.sum()
            )
        else:
            n_rows = int(min(cells.counts.rows.sum(), 4 * MAX_CELLS))
            steps = (np.arange(n_rows) + 0.5) * (weights.sum() / n_rows)
            self.estimator.fit(features[np.searchsorted(np.cumsum(weights), steps)])
        return self

    def class_counts(self, table: Table, groups: Groups, *, soft: bool) -> Counts:
        """Groups x classes. The distinct rows must fit in this process, where the model runs."""
        if soft and not hasattr(self.estimator, "predict_proba"):
            raise DefinitionError("assignment='soft' needs a model that has predict_proba.")
        group, features, counts = self._inputs(table, groups)
        if soft:
            shares = np.asarray(self.estimator.predict_proba(features))
            return counts.spread(group, shares, len(groups))
        classes = np.unique(np.asarray(self.estimator.predict(features)), return_inverse=True)[1]
        n_classes = int(classes.max()) + 1
        return counts.gather(group * n_classes + classes, (len(groups), n_classes))

    def _inputs(self, table: Table, groups: Groups) -> tuple[Ints, Any, Counts]:
        if self._indicators is not None:
            cells = table.cells(
                [*groups.codings, *self._indicators.codings], self._indicators.numbers
            )
            if cells is not None:
                group_codes, codes = np.hsplit(cells.codes, [len(groups.codings)])
                features = self._features(Cells(codes, cells.numbers, cells.counts))
                return groups.locate(group_codes), features, cells.counts
        elif isinstance(table, MemoryTable):
            return table.group_of_rows(groups), self._as_fitted(table), table.counts
        raise DataError(
            f"Past {MAX_CELLS:,} distinct rows, only a LatentClassModel can be run inside a "
            "database or Spark."
        )

    def _as_fitted(self, table: MemoryTable) -> Any:
        """The user fitted this model, so it gets the columns as they are."""
        names = getattr(self.estimator, "feature_names_in_", None)
        columns = self.columns if names is None else table.resolve(names)
        frame = pd.DataFrame({name: table.column(name).series.array for name in columns})
        if self._measurement.startswith(("cat", "multinoulli")):
            # StepMix would read a code that it never saw as a level of the next column.
            most = self.estimator.get_parameters()["measurement"]["max_n_outcomes"]
            codes = table.numbers(columns)
            if (bad := ((codes < 0) | (codes >= most)).any(axis=0)).any():
                raise DataError(f"{listing(frame.columns[bad])} has codes that StepMix never saw.")
        return frame.to_numpy() if names is None else frame.set_axis(names, axis=1)

    def _features(self, cells: Cells) -> Floats:
        keeps_gaps = self._measurement.endswith("_nan")
        takes_codes = self._measurement.startswith(("cat", "multinoulli"))
        parts: list[Floats] = []
        for j, levels in self._levels:
            matches = cells.codes[:, [j]] == levels
            known = matches.any(axis=1, keepdims=True)
            if takes_codes and not keeps_gaps and not known.all():
                raise DataError("Missing and unseen levels need measurement='categorical_nan'.")
            part = matches.argmax(axis=1, keepdims=True) if takes_codes else matches
            # One 0/1 column says all about two levels; a second would count the item twice.
            part = part[:, :1] if len(levels) == 2 and self._measurement else part
            parts.append(np.where(known | (not keeps_gaps), part, np.nan))
        numbers = ((cells.numbers - self._centre) / self._scale)[:, self._numbers]
        return np.hstack([*parts, numbers if keeps_gaps else np.nan_to_num(numbers)])
