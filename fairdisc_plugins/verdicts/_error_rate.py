"""Share a gate's error rate among its comparisons, by Bonferroni's rule."""

from collections import Counter

import numpy as np

from fairdisc_plugins._utils.arrays import Floats
from fairdisc_plugins.verdicts._evidence import Evidence

_FOR_SMALL_GROUPS = 0.04
"""Always set aside, so that adding small groups changes nothing for the large ones."""


def error_shares(evidence: Evidence) -> list[Floats]:
    """Each comparison's part of the error rate. They add up to at most one."""
    sizes: Counter[str] = Counter()
    for part in evidence.comparisons:
        sizes[part.family] += int(np.count_nonzero(~part.is_small))
    n_small = sum(int(part.is_small.sum()) for part in evidence.comparisons)
    return [
        np.where(
            part.is_small,
            _FOR_SMALL_GROUPS / max(n_small, 1),
            (1 - _FOR_SMALL_GROUPS) / max(len(+sizes) * sizes[part.family], 1),
        )
        for part in evidence.comparisons
    ]


def adjusted_p_values(evidence: Evidence, part: int = 0) -> Floats:
    """The p-values of one set of comparisons, adjusted for all that the gate makes."""
    shares = error_shares(evidence)[part]
    return np.minimum(evidence.comparisons[part].p_values(np.arange(len(shares))) / shares, 1.0)
