"""Fitted latent classes: all that a gate needs to score, describe and store them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.stored import reading, require
from fairdisc_plugins.latent._mixture import Mixture
from fairdisc_plugins.latent._settings import Settings
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Scorer, Table

if TYPE_CHECKING:
    from fairdisc_plugins.latent._model import LatentClassModel

_FORMAT, _VERSION = "fairdisc-latent-class-model", 2
RESULTS = ("log_likelihood", "n_parameters", "entropy", "converged", "sampled")


@dataclass(frozen=True, eq=False, repr=False)
class LatentClasses:
    """`LatentClassModel` wraps this, and describes its fields. It needs no scikit-learn, which
    takes longer to import than a gate takes to run."""

    settings: Settings
    columns: list[str]
    mixture: Mixture
    log_likelihood: float
    n_parameters: int
    entropy: float
    converged: bool
    sampled: bool
    selection: pd.DataFrame
    candidates: Mapping[int, Mixture] = field(default_factory=dict)
    """The fit at each class count that was tried. Like the fields below, it is not stored."""
    effective_size: float | None = None
    """Kish's size of the data that was fitted on."""
    notes: list[str] = field(default_factory=list)

    @property
    def n_classes(self) -> int:
        return len(self.mixture.sizes)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        profiles = self.mixture.profiles()
        # A column in which no level is scored has no rows.
        return profiles.loc[[name for name in self.columns if name in profiles.index]]

    def describe_class(self, k: int, most: int = 3) -> list[str]:
        """In words, the traits that most set class `k` apart."""
        return self.mixture.describe(k, most)

    def scorer_for(self, table: Table) -> Scorer:
        """The scoring table, under the names that `table` has for the fitted columns."""
        scorer = self.mixture.scorer
        return scorer.renamed(dict(zip(scorer.columns, table.resolve(scorer.columns), strict=True)))

    def count_unseen(self, table: Table) -> dict[str, int]:
        """For each column that has any, the rows whose level the fit never saw.

        A model does not know its rare levels by name, so it cannot tell them from new ones. Rows
        at unnamed levels are counted once there are clearly more of them than it was fitted on.
        """
        mixture, codings = self.mixture, self.scorer_for(table).codings
        found = table.crosstabs(table.groups([]), codings)
        unseen = {}
        for j, (coding, known) in enumerate(zip(codings, mixture.probabilities, strict=True)):
            counts, is_new = found[j][0], known[:, 0] == 0
            is_new[coding.missing_code] &= self.settings.missing == "level"
            if mixture.indicators.codings[j].column in mixture.indicators.pooled:
                usual = known[coding.unseen_code] @ mixture.sizes
                excess = counts.shares[coding.unseen_code] - usual - min(usual, (1 - usual) / 2)
                is_new[coding.unseen_code] = excess * counts.rows.sum() >= MIN_NAMED_ROWS
            unseen[coding.column] = round(counts.rows[is_new].sum())
        return {column: n_rows for column, n_rows in unseen.items() if n_rows}

    def as_model(self) -> LatentClassModel:
        """These classes as a fitted scikit-learn estimator."""
        from fairdisc_plugins.latent._model import LatentClassModel

        return LatentClassModel.of(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, which hold no rows."""
        parameters = vars(self.settings) | {
            "random_state": as_seed(self.settings.random_state),
            "categorical": as_list(self.settings.categorical) or None,
        }
        document = {
            "format": _FORMAT,
            "version": _VERSION,
            "parameters": dict(sorted(parameters.items())),
            "columns": self.columns,
            **self.mixture.to_json(),
            **{name: getattr(self, name) for name in RESULTS},
            "selection": self.selection.reset_index().to_dict("list"),
        }
        plain: dict[str, Any] = json.loads(json.dumps(document, default=np.generic.item))
        return plain

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, stored: str | Mapping[str, Any]) -> Self:
        """Read what `to_json` or `to_dict` gave."""
        with reading(stored, _FORMAT, _VERSION) as document:
            parameters = dict(document["parameters"])
            parameters["component_range"] = tuple(parameters["component_range"])
            settings, mixture = Settings(**parameters), Mixture.from_json(document)
            columns = list(document["columns"])
            complete = sorted(columns) == sorted(mixture.indicators.columns)
            require(complete and columns, "its columns and its indicators differ")
            selection = pd.DataFrame(document["selection"]).set_index("n_components")
            results = {name: document[name] for name in RESULTS}
            return cls(settings, columns, mixture, selection=selection, **results)
