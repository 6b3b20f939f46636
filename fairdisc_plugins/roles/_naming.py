"""Name groups in a message without pointing to one person."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.tables import MIN_NAMED_ROWS


def list_groups(labels: Sequence[object], rows: ArrayLike, most: int = 5) -> str:
    """As `listing`, but groups of under five rows are only counted.

    >>> list_groups("abc", [9, 4, 1]), list_groups("a", [1])
    ("'a' and 2 more", '1 group of under 5 rows')
    """
    names = [quoted(labels[k]) for k in np.flatnonzero(np.asarray(rows) >= MIN_NAMED_ROWS)[:most]]
    if labels and not names:
        return f"{counted(len(labels), 'group')} of under {MIN_NAMED_ROWS} rows"
    others = [f"{len(labels) - len(names):,} more"] * (len(labels) > len(names))
    return listing([*names, *others], most + 1, quote=False)
