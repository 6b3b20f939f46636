"""What the scikit-learn estimators share in how they take their input.

Gates import this file too, so each function loads scikit-learn only when it needs it.
"""

from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import check_count


def is_array(data: object) -> bool:
    """Whether the data is a bare array, whose columns have positions but no names."""
    from scipy.sparse import issparse

    return (
        isinstance(data, list | tuple)
        or issparse(data)
        or (hasattr(data, "__array__") and not hasattr(data, "columns"))
    )


def as_named_frame(estimator: Any, data: Any, names: list[str] | None = None) -> Any:
    """Leave a frame as it is, and turn an array into one.

    When fitting, an array's columns are named by position. Later they take the fitted `names`.
    """
    from sklearn.utils.validation import check_array, validate_data

    if not is_array(data):
        return data
    array = check_array(data, dtype=None, ensure_all_finite=False, estimator=estimator)
    if names is not None:
        validate_data(estimator, array, reset=False, skip_check_array=True)
    return pd.DataFrame(array, columns=names or [str(j) for j in range(array.shape[1])])


def record_columns(estimator: Any, columns: list[str], data: Any) -> None:
    """Set `n_features_in_` and, for a frame, `feature_names_in_`."""
    estimator.n_features_in_ = len(columns)
    vars(estimator).pop("feature_names_in_", None)
    if not is_array(data):
        estimator.feature_names_in_ = np.array(columns, dtype=object)


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which each `random_state` that was left open is `seed`."""
    from sklearn.base import clone

    fresh = clone(estimator, safe=False)
    settings = fresh.get_params() if hasattr(fresh, "get_params") else {}
    unset = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    return fresh.set_params(**dict.fromkeys(unset, seed)) if unset else fresh


def as_seed(random_state: int | np.random.RandomState | None) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return check_count("random_state", random_state, low=0)
