"""Sums of the powers of a number, taken in the engine."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

import numpy as np
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins.tables._counts import Counts
from fairdisc_plugins.tables._engines import whole
from fairdisc_plugins.tables._groups import Groups
from fairdisc_plugins.tables._powers import (
    BLANK,
    INFINITE,
    KNOWN,
    LARGEST,
    N_POWERS,
    N_STATES,
    SMALLEST,
)
from fairdisc_plugins.tables._remote._rows import EngineRows, floats
from fairdisc_plugins.tables._remote._sums import _sum_by_group
from fairdisc_plugins.tables._remote._tally import Keys, keyed


def sum_powers(rows: EngineRows, groups: Groups, keys: Keys, columns: Sequence[str]) -> Counts:
    number = rows.dialect.number
    values = [rows.dialect.without_nan(rows.number(name)) for name in columns]
    is_infinite = sa.or_(*(func.abs(x) > number(LARGEST) for x in values))
    is_blank = sa.or_(*(x.is_(None) for x in values))
    state = sa.case((is_infinite, whole(INFINITE)), (is_blank, whole(BLANK)), else_=whole(KNOWN))
    amount = values[0] if len(values) == 1 else func.abs(values[0] - values[1])
    amount = sa.case(
        (is_infinite, number(0.0)),
        (func.abs(amount) >= number(SMALLEST), amount),
        else_=number(0.0),
    )
    source = keyed(rows, keys, state=state, x=amount).subquery()
    tags = ["", *(f"_{power}" for power in range(1, N_POWERS))]
    sums = [
        total
        for power in range(1, N_POWERS)
        for total in rows.totals(source, reduce(mul, [source.c.x] * power), tags[power])
    ]
    found, group = _sum_by_group(rows, groups, keys, source, sums, source.c.state)
    starts = (group * N_STATES + floats(found["state"]).astype(np.intp)) * N_POWERS
    shape = (len(groups), N_STATES, N_POWERS)
    each = (rows.counts(found, tag).gather(starts + k, shape) for k, tag in enumerate(tags))
    return reduce(Counts.__add__, each)
