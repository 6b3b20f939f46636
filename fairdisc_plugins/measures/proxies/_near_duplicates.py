"""Find pairs of columns that say nearly the same thing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairdisc_plugins.stats.contrast import corrected_cramers_v
from fairdisc_plugins.tables import MAX_CELLS, Coding, Table

NEAR_DUPLICATE = 0.45
# Pairs grow as the square of the columns, so a wide table is judged on fewer rows.
_ROW_PAIRS, _FEWEST_ROWS = 200_000_000, 2000


def find_near_duplicates(table: Table, codings: Sequence[Coding], seed: int) -> pd.DataFrame:
    """The pairs whose corrected Cramér's V is at least `NEAR_DUPLICATE`, strongest first."""
    if len(codings) < 2:
        return pd.DataFrame({"column_a": [], "column_b": []}, dtype=object).assign(v=np.empty(0))
    # Imported here, as a gate has no need of Numba.
    from fairdisc_plugins.measures.proxies._phi_squared import phi_squared_of_pairs

    columns = np.array([coding.column for coding in codings], dtype=object)
    first, second = np.triu_indices(len(codings), 1)
    size = int(np.clip(_ROW_PAIRS // max(len(first), 1), _FEWEST_ROWS, MAX_CELLS))
    sample = table.sample(list(columns), size, seed)
    factors = [pd.factorize(codes) for codes in sample.codes(codings).T]
    codes = np.array([index for index, _ in factors], np.int32).reshape(len(codings), sample.n_rows)
    n_levels = np.array([len(levels) for _, levels in factors], np.intp)
    phi_squared = phi_squared_of_pairs(codes, n_levels, sample.counts.shares)
    n = np.round(sample.counts.sum().effective, 6)
    sizes = n_levels.astype(float)
    v = corrected_cramers_v(phi_squared, sizes[first], sizes[second], n)
    close = np.flatnonzero(v >= NEAR_DUPLICATE)
    close = close[np.argsort(-v[close], kind="stable")]
    pairs = {"column_a": columns[first[close]], "column_b": columns[second[close]], "v": v[close]}
    return pd.DataFrame(pairs)


def clusters_of(pairs: pd.DataFrame) -> list[set[str]]:
    """The sets of columns that the pairs link."""
    from scipy.sparse.csgraph import connected_components

    index, names = pd.factorize(pairs[["column_a", "column_b"]].to_numpy().ravel())
    links = np.zeros((len(names), len(names)), bool)
    links[index[::2], index[1::2]] = True
    n_clusters, cluster = connected_components(links, directed=False)
    return [set(names[cluster == k]) for k in range(n_clusters)]
