"""The removal paper's path: what each removal costs, and what it gains."""

from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arguments import Columns, check_count, check_number
from fairdisc_plugins._utils.estimators import as_named_frame, as_seed
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.preprocessing._inputs import (
    Labels,
    label_array,
    on_scale_of_rows,
    read_weights,
    take,
    target_columns,
    weighted,
)
from fairdisc_plugins.preprocessing._models import choose_classifier, is_frozen
from fairdisc_plugins.preprocessing._remover import removal_steps
from fairdisc_plugins.preprocessing._strata import Strata
from fairdisc_plugins.preprocessing._trials import Trials
from fairdisc_plugins.roles import GroupBins, find_groups
from fairdisc_plugins.tables import frame_table


def removal_path(
    X: Any,
    y: Any,
    *,
    sensitive: Columns,
    threshold: float = 0.2,
    keep: Columns = (),
    estimator: Any = None,
    favorable_label: Any = None,
    test_size: float = 0.4,
    min_group_rows: int = 30,
    group_bins: GroupBins = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Held-out accuracy and gaps with every column, without the sensitive ones, and then without
    each proxy in turn. Proxies are found on the training part alone.

    The parameters are as in `SensitiveAttributeRemover` and `TunedDebiaser`. The result is a frame
    by step: all that is `removed` so far, `accuracy`, `demographic_parity`, `tpr_gap`, `tnr_gap`.

    Examples
    --------
    >>> from fairdisc_plugins.datasets import load_adult
    >>> X = load_adult()[:8000]
    >>> y = X.pop("income")
    >>> removal_path(X, y, sensitive="sex").index[:3].tolist()
    ['original', 'unaware', 'without relationship']
    """
    if is_frozen(estimator):
        raise DefinitionError("A FrozenEstimator cannot be trained again with fewer columns.")
    seed, frame = as_seed(random_state), as_named_frame(None, X)
    table = frame_table(frame)
    base, values = read_weights(frame, table.n_rows, sample_weight), label_array(y, table.n_rows)
    labels, names = Labels.of(values, favorable_label), table.resolve(sensitive)
    groups = find_groups(weighted(frame, table, base), names, group_bins)
    group, truth = table.group_of_rows(groups), labels.is_favorable(values)
    min_rows = check_count("min_group_rows", min_group_rows)
    no_group = np.zeros(len(groups), bool)
    places = Strata.of(group, truth, base, no_group, min_rows).shuffled_places(seed)
    place = places * check_number("test_size", test_size, 0, 1)
    is_test = np.floor(place + test_size) > np.floor(place)
    train, test = (np.flatnonzero(side & (base > 0)) for side in (~is_test, is_test))
    if not len(test) or len(set(truth[train])) < 2:
        raise DataError(f"A test_size of {test_size:g} leaves too few rows on one side.")
    strata = Strata.of(group[test], truth[test], base[test], no_group, min_rows)

    target = target_columns(table, y)
    proxies = find_proxies(
        frame_table(take(frame, train), base[train], whole="frequency"),
        sensitive=names,
        target=target,
        threshold=threshold,
        group_bins=group_bins,
        random_state=seed,
    )
    steps: dict[str, list[str]] = {"original": [], "unaware": names}
    for step in removal_steps(proxies, table.resolve(keep)):
        steps |= {f"without {column}": [column] for column in step}

    classifier, weights = choose_classifier(estimator, seed), on_scale_of_rows(base) * ~is_test
    rows, removed = {}, list[str]()
    for name in progress(steps, "Removing"):
        removed += steps[name]
        kept = [column for column in table.columns if column not in [*removed, *target]]
        if (trials := Trials(classifier, frame, table, kept, labels)).has_features:
            predicted = trials.fit(classifier, truth, weights).predict(trials.features)
            rates = strata.rates(predicted[test] == labels.classes[1])
            rows[name] = {"removed": tuple(removed), **strata.scores(rates)}
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="step"))
