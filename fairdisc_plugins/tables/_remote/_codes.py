"""Codings as SQL, for the work that must code each row inside the engine."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy import func

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.errors import DataError
from fairdisc_plugins.tables._coding import Bins, Categories, Coding
from fairdisc_plugins.tables._column import Column
from fairdisc_plugins.tables._engines import Sql, whole
from fairdisc_plugins.tables._groups import Groups
from fairdisc_plugins.tables._profile import MAX_LEVELS, Profile
from fairdisc_plugins.tables._remote._profiling import Profiler
from fairdisc_plugins.tables._remote._rows import EngineRows


class Coded(NamedTuple):
    place: Sql
    """Each row's place in `codes`."""
    codes: Ints


def coded(rows: EngineRows, coding: Coding, profile: Profile, profiler: Profiler) -> Coded:
    """The driver codes the values that occur, so labels merge exactly as they do in memory."""
    name, missing = coding.column, coding.missing_code
    if isinstance(coding, Bins) and rows.can_bin(name):
        if profile.rows:
            coding.check_kind(profile.kind)
        found = rows.dialect.bin(rows.number(name), coding.edges)
        return Coded(func.coalesce(found, whole(missing)), np.arange(missing + 1))
    if not profile.is_complete:
        raise DataError(f"Column {quoted(name)} has more than {MAX_LEVELS:,} levels.")
    if rows.is_text(name):
        column = _spellings(rows, name, profiler)
    else:
        column = Column(
            name, pd.Series(profile.values[np.argsort(-profile.weights, kind="stable")])
        )
    codes, places = np.unique(np.append(column.encode(coding), missing), return_inverse=True)
    cases = [(rows.literal(name, value), whole(places[j])) for j, value in enumerate(column.series)]
    otherwise = whole(places[-1])
    place = sa.case(*cases, value=rows.stored(name), else_=otherwise) if cases else otherwise
    return Coded(place, codes)


def combined(parts: Sequence[Coded]) -> Sql:
    """Each row's place among all combinations of `parts`, as NumPy ravels them."""
    place, step = parts[-1].place, len(parts[-1].codes)
    for part in reversed(parts[:-1]):
        place, step = place + part.place * whole(step), step * len(part.codes)
    return place


def group_number(groups: Groups, parts: Sequence[Coded]) -> Sql:
    """Each row's place in `groups`."""
    if not parts:
        return whole(0)
    places = [
        np.searchsorted(x.codes, codes) for x, codes in zip(parts, groups.codes.T, strict=True)
    ]
    keys = np.ravel_multi_index(places, [len(part.codes) for part in parts])
    return sa.case(*((whole(k), whole(j)) for j, k in enumerate(keys)), value=combined(parts))


def is_present(rows: EngineRows, profile: Profile, profiler: Profiler) -> Sql:
    name = profile.column
    value = rows.stored(name)
    if not rows.is_text(name):
        is_float = rows.storage(name) == "float"
        return (rows.dialect.without_nan(value) if is_float else value).is_not(None)
    if name in rows.ranked or not profile.is_complete:
        return rows.dialect.is_filled(rows.stored(name))
    column = _spellings(rows, name, profiler)
    blanks = {"", *column.series[column.encode(Categories(name)) == Categories(name).missing_code]}
    return value.not_in([rows.dialect.text(text) for text in sorted(blanks)])


def _spellings(rows: EngineRows, name: str, profiler: Profiler) -> Column:
    return Column(name, pd.Series(profiler.spellings(name)), reading=partial(rows.reading, name))
