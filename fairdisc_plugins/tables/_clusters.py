"""Rows that belong to one person or household, and so count as one observation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._labels import label_key
from fairdisc_plugins.tables._values import NO_VALUE, as_text


def check_roles(clusters: Sequence[str], weights: Sequence[str]) -> None:
    if len(clusters) != 1:
        raise DefinitionError("The clusters must be named by one column.")
    if clusters[0] in weights:
        raise DefinitionError(f"Column {quoted(clusters[0])} cannot be both weights and clusters.")


def too_few_clusters(name: str) -> DataError:
    return DataError(
        f"Column {quoted(name)} has fewer than two values, so it cannot tell clusters apart."
    )


def cluster_ranks(column: Column) -> Ints:
    """The rank of each row's id, which neither row order nor the engine changes; -1 if blank."""
    index, ids = column.stored_factors
    if column.stored_kind == "category":
        ids = np.array([label_key(x) and as_text(x).lower() for x in ids.tolist()], object)
        ids[column.text.matches(NO_VALUE)] = None
    ranks, distinct = pd.factorize(ids, sort=True)
    if len(distinct) < 2:
        raise too_few_clusters(column.name)
    return np.append(ranks, -1)[index]


def in_clusters(counts: Counts, ranks: Ints) -> Counts:
    """Each row's counts, where a row with no cluster stands alone."""
    together = counts.weight * np.bincount(ranks + 1, counts.weight)[ranks + 1]
    return Counts(counts.rows, counts.weight, np.where(ranks < 0, counts.weight_sq, together))


def number_clusters(ranks: Ints) -> Ints:
    """From 0 up with no gaps, and with a number of its own for each row that has no cluster."""
    apart = np.where(ranks < 0, ranks.max() + 1 + np.arange(len(ranks)), ranks)
    return np.unique(apart, return_inverse=True)[1]
