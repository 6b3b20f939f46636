"""Compare pre-processors over paired splits."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins._utils.wording import argument
from fairdisc_plugins.comparison._aif360 import is_dataset, read_dataset
from fairdisc_plugins.comparison._methods import choose_methods
from fairdisc_plugins.comparison._models import choose_models
from fairdisc_plugins.comparison._result import METRICS, Comparison
from fairdisc_plugins.comparison._runs import run
from fairdisc_plugins.comparison._task import Task
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.roles import GroupBins

_TYPES = {
    **dict.fromkeys([*METRICS, "seconds"], "float64"),
    "needs_sensitive": "boolean",
    "approves": "object",
    "note": "object",
    "error": "object",
}


def compare(
    data: Any,
    *,
    sensitive: Columns | None = None,
    target: str | None = None,
    favorable_label: Any = None,
    methods: Any = None,
    models: Any = ("linear", "boosted"),
    privileged: Any = None,
    ignore: Columns | None = None,
    weights: str | ArrayLike | None = None,
    group_bins: GroupBins = None,
    max_gap: float = 0.05,
    selection_rate: float | None = None,
    frontier: bool = False,
    n_splits: int = 5,
    test_size: float = 0.4,
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Comparison:
    """Fit each method on the same training rows, and score it on the same held-out rows.

    Only the method `"none"` shows the sensitive columns to the model. The majority class is always
    scored too. A method that breaks gives rows with its error, and the others go on. It warns
    of a feature that gives the target away.

    Parameters
    ----------
    data
        A frame, or an AIF360 `BinaryLabelDataset`, which supplies its own protected attributes,
        label and weights.
    sensitive
        One column, or several for their intersections. Gaps are the largest between any groups.
    target, favorable_label
        The outcome, and its favourable label or labels. A target of 0 and 1 needs none.
    methods
        Names from `METHODS`, AIF360 Transformers and scikit-learn style pre-processors, as a list
        or a mapping from the names to show. By default, the quick ones; `"all"` is every name.
    models
        `"linear"`, `"boosted"` and scikit-learn classifiers, as a list or mapping.
    privileged
        One or more groups, to compare with all the rest as one. Without it, methods that know
        only two groups set the best-off against the rest.
    ignore
        Columns that are not features.
    weights
        Sampling weights, as a column's name or an array, for training and scoring.
    group_bins
        As in `group_discrepancy`.
    max_gap
        The parity gap that the methods `"tuned"` and `"debiased_classifier"` are asked for.
    selection_rate
        Select this share of the held-out rows, those with the best scores, under every method.
        By default each model makes its own decisions.
    frontier
        Also run each named method at its other strengths, for the result's `frontier` and plot.
    n_jobs
        Processes; -1 is one for each core. Results do not depend on it.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> result = compare(
    ...     load_adult().head(3000), sensitive="sex", target="income", favorable_label=">50K",
    ...     methods=["none", "remover"], models="linear", n_splits=2,
    ... )
    >>> gaps = result.summary["dp_gap"]
    >>> bool(gaps["remover", "linear"] < gaps["none", "linear"])
    True
    """
    check_count("n_splits", n_splits)
    check_number("test_size", test_size, 0.01, 0.99)
    if n_jobs is not None and n_jobs != -1:
        check_count("n_jobs", n_jobs)
    chosen = choose_methods(methods, check_number("max_gap", max_gap, 0, 1))
    if selection_rate is not None:
        check_number("selection_rate", selection_rate, 0.001, 0.999)
    if frontier and not any(method.dial for method in chosen.values()):
        raise DefinitionError(
            f"{argument('frontier')} needs a method that has a strength to vary, such as 'tuned'."
        )
    classifiers, seed = choose_models(models), as_seed(random_state)
    if not is_dataset(data):
        task = Task.read(
            data, sensitive, target, favorable_label, privileged, ignore, weights, group_bins
        )
    elif target is None and favorable_label is None and weights is None:
        task = read_dataset(data, sensitive, privileged, ignore, group_bins)
    else:
        raise DefinitionError(
            "A BinaryLabelDataset has its own target, favourable label and weights."
        )
    notes = [*task.notes, *task.check_sizes(test_size), *task.leaks]
    for leak in task.leaks:
        warnings.warn(leak, stacklevel=2)

    jobs = [
        delayed(run)(name, variant, classifiers, task, number, test_size, seed, selection_rate)
        for name, method in chosen.items()
        for variant in (method.frontier() if frontier else [method])
        for number in range(n_splits)
    ]
    done = Parallel(n_jobs, return_as="generator")(jobs)
    records = [record for found in progress(done, "Comparing", len(jobs)) for record in found]
    columns = ["method", "model", "split", "setting", *_TYPES]
    every = pd.DataFrame(records, columns=columns).astype(_TYPES)
    is_usual = every["setting"] == every["method"].map(lambda name: chosen[name].setting)
    runs = every[is_usual].reset_index(drop=True)
    return Comparison(runs, test_size, notes, selection_rate, every if frontier else None)
