"""Sort rows by how much their columns, all together, tell of their group."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.roles import MIN_GROUP_ROWS
from fairdisc_plugins.tables import Bins, MemoryTable, choose_coding

_LEVELS, _BINS, _MOST_CATEGORIES, _MOST_ROWS = 10, 20, 250, 10_000


def telling_levels(
    table: MemoryTable, columns: Sequence[str], sides: tuple[Flags, Flags], weights: Floats
) -> Ints | None:
    """Each row's decile of a model's score for being on the first side, or None if the rows are
    too few. No row is scored by a model that saw it, so weights on these levels cannot fit noise.
    """
    codings = [choose_coding(p, _BINS) for p in table.profiles(columns) if p.is_complete]
    codings = [coding for coding in codings if coding.n_codes <= _MOST_CATEGORIES]
    rng = np.random.default_rng(0)
    rows = [rng.permutation(np.flatnonzero(side & (weights > 0))) for side in sides]
    if not codings or min(map(len, rows)) < MIN_GROUP_ROWS:
        return None
    codes, scores = table.codes(codings), np.zeros(table.n_rows)
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.15,
        max_leaf_nodes=12,
        categorical_features=[not isinstance(coding, Bins) for coding in codings],
        early_stopping=False,
        random_state=0,
    )
    with threadpool_limits(1, user_api="openmp"):
        for fold in (0, 1):
            parts = [own[fold::2][: _MOST_ROWS // 2] for own in rows]
            learnt, scored = np.concatenate(parts), np.concatenate([x[1 - fold :: 2] for x in rows])
            even = np.concatenate([weights[part] / weights[part].sum() for part in parts])
            model.fit(codes[learnt], sides[0][learnt], sample_weight=even * len(learnt) / 2)
            scores[scored] = model.decision_function(codes[scored])
    ranks = np.linspace(0, 1, _LEVELS + 1)[1:-1]
    edges = np.mean([np.quantile(scores[own], ranks) for own in rows], axis=0)
    return np.searchsorted(edges, scores)
