"""Data that the benchmarks and the tests share."""

import numpy as np
import pandas as pd

from fairdisc_plugins.datasets import load_adult

ADULT_INDICATORS = [
    "workclass",
    "education",
    "marital-status",
    "occupation",
    "income",
    "age",
    "hours-per-week",
    "capital-gain",
]


def adult_workload():
    """All of Adult as eight categorical indicators, with race and sex."""
    adult = load_adult()
    adult["age"] = pd.qcut(adult["age"], 5, labels=False)
    adult["hours-per-week"] = np.searchsorted([34, 40, 50], adult["hours-per-week"])
    adult["capital-gain"] = adult["capital-gain"] > 0
    return adult[[*ADULT_INDICATORS, "race", "sex"]]


def draw_items(rng, classes, profiles):
    """Answers of rows in known classes. `profiles` is items x classes x levels."""
    bounds = np.cumsum(profiles, axis=2)[:, :, :-1]
    return pd.DataFrame(
        {
            f"q{item}": (rng.random((len(classes), 1)) > bound[classes]).sum(axis=1)
            for item, bound in enumerate(bounds)
        }
    )


def categorical_mixture(n_rows, n_items, n_levels, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    profiles = rng.dirichlet(np.ones(n_levels), (n_items, n_classes))
    classes = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 5.0)))
    return draw_items(rng, classes, profiles)


def gaussian_mixture(n_rows, n_columns, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    classes = rng.integers(n_classes, size=n_rows)
    means = rng.normal(size=(n_classes, n_columns))
    spreads = rng.uniform(0.5, 1.5, (n_classes, n_columns))
    return pd.DataFrame(rng.normal(means[classes], spreads[classes])).add_prefix("x")


def to_codes(frame):
    """Zero-based codes, as StepMix needs them."""
    return np.column_stack([pd.factorize(frame[name], sort=True)[0] for name in frame])
