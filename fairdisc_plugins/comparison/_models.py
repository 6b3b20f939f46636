"""The classifiers that are trained after each method."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.estimators import seeded
from fairdisc_plugins._utils.wording import listing, near_name, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.preprocessing import (
    FrameEncoder,
    default_classifier,
    fit_weighted,
    takes_frames,
)

MODELS = {
    "linear": default_classifier(),
    # Early stopping would validate on copies of training rows, where a method repeats rows.
    "boosted": HistGradientBoostingClassifier(
        learning_rate=0.25, max_iter=40, early_stopping=False
    ),
}


def fit_model(model: Any, X: pd.DataFrame, y: Any, weight: Any = None, seed: int = 0) -> Any:
    """A fitted copy of `model`. Unless it is a pipeline, an encoder goes before it."""
    model = seeded(model, seed)
    if not takes_frames(model):
        model = make_pipeline(FrameEncoder(), model)
    return fit_weighted(model, X, y, np.ones(len(y)) if weight is None else weight)


def two_labels(y: Any, n_rows: int) -> tuple[Ints, Any]:
    """Each row's place among the two labels, and those labels in order."""
    label, classes = pd.factorize(np.asarray(y), sort=True)
    if len(label) != n_rows or len(classes) != 2 or (label < 0).any():
        raise DataError("y must hold one of two labels for each row of X.")
    return label, classes


def choose_models(models: Any) -> dict[str, Any]:
    chosen = by_name("model", models, MODELS)
    for name, model in chosen.items():
        if not (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
            raise DefinitionError(f"The model {quoted(name)} is not a scikit-learn classifier.")
    return chosen


def by_name(noun: str, given: Any, known: Mapping[str, Any]) -> dict[str, Any]:
    """Read one item, a list or a mapping, where an item is a name in `known` or an object."""
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        items = [x for item in as_list(given) for x in (known if _key(item) == "all" else [item])]
        pairs = [(_key(item) or type(item).__name__, item) for item in items]
    chosen: dict[str, Any] = {}
    for name, item in pairs:
        if isinstance(item, type):
            raise DefinitionError(f"Pass an instance of {item.__name__}, not the class.")
        if (key := _key(item)) is not None and key not in known:
            near = f" Did you mean {meant!r}?" if (meant := near_name(key, known)) else ""
            raise DefinitionError(
                f"There is no {noun} {quoted(item)}.{near} The {noun}s are {listing(known, 20)}."
            )
        found = item if key is None else known[key]
        if chosen.setdefault(name, found) is not found:
            raise DefinitionError(f"Two {noun}s are both {name}; name each in a mapping.")
    if not chosen:
        raise DefinitionError(f"Name at least one {noun}.")
    return chosen


def _key(item: object) -> str | None:
    return item.strip().casefold().replace("-", "_") if isinstance(item, str) else None
