"""The ways in which a scan cuts a column into levels, and counts them by group."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles import SPARSE_ROWS, is_identifier, may_be_codes, may_hide_codes
from fairdisc_plugins.tables import (
    FEW_VALUES,
    MAX_LEVELS,
    MIN_NAMED_ROWS,
    Bins,
    Categories,
    Coding,
    Counts,
    Groups,
    MemoryTable,
    Profile,
    Table,
)

_MOST_PARTS = 40
_RANK = "(value)"
"""How a label starts where an engine gives only its rank in sorted order."""
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Scanned(NamedTuple):
    profile: Profile
    coding: Coding


@dataclass(frozen=True, eq=False)
class LevelTable:
    counts: Counts
    """Groups x levels. The last two are the blanks and the levels that are pooled."""
    coding: Coding
    verb: str = "is"
    """How the coding's labels relate to a value, as in "starts with"."""
    is_amount: bool = False
    """Whether these are thinly spread whole numbers with an amount's name or shape."""
    is_scored: bool = True
    """False for whole numbers that repeat too seldom to be called a proxy, as a few repeated rows
    would make them one. They can only keep a gate from passing."""
    is_filled: bool = False

    def phrase(self, level: int) -> str:
        if level < self.coding.missing_code:
            if str(self.coding.labels[level]).startswith(_RANK):
                return "lies in one stretch of its sorted values"
            return f"{self.verb} {quoted(self.coding.labels[level])}"
        if level == self.coding.missing_code:
            return "is blank"
        return "has a rare value" if self.coding.labels else "has a value"

    def filled(self) -> LevelTable | None:
        """Without the blanks, where there are enough to water a score down."""
        rows, blank = self.counts.rows, self.coding.missing_code
        if not 0.1 < rows[:, blank].sum() / rows.sum() <= 0.95:
            return None
        is_filled = np.arange(self.coding.n_codes) != blank
        return replace(self, counts=self.counts.map(lambda x: x * is_filled), is_filled=True)

    def blanks(self) -> LevelTable:
        """Only whether a value is there."""
        places = np.arange(self.coding.n_codes) != self.coding.missing_code
        return LevelTable(_merge(self.counts, places + 0, 2), Categories(self.coding.column))


def level_tables(
    table: Table, groups: Groups, columns: Sequence[Scanned], seed: int
) -> Iterator[list[LevelTable]]:
    """For each column, its levels or bins; then whole numbers as codes, or parts of rare text."""
    profiles, codings = [c.profile for c in columns], [c.coding for c in columns]
    as_codes = {
        p.column: Categories.of(p)
        for p in profiles
        if not p.is_categorical and (may_be_codes(p) or may_hide_codes(p))
    }
    every = [*codings, *as_codes.values()]
    crosstabs = dict(zip(every, table.crosstabs(groups, every), strict=True))
    held_back = [p.column for p in profiles if p.kind == "category" and not p.is_complete]
    if not isinstance(table, MemoryTable):  # An engine's sample would hold none of their text.
        held_back = [p.column for p in profiles if p.column in held_back and len(p.values)]
    if held_back:
        sample = table.sample([*held_back, *groups.columns], MAX_LEVELS // 2, seed, groups)
    for profile, coding in columns:
        name, counts = profile.column, crosstabs[coding]
        tables = [LevelTable(_pool_unique(counts, profile), coding)]
        if name in as_codes:
            codes = LevelTable(crosstabs[as_codes[name]], as_codes[name])
            is_amount, is_scored = not may_hide_codes(profile), may_be_codes(profile)
            tables.append(replace(codes, is_amount=is_amount, is_scored=is_scored))
        if name in held_back:
            coding = Categories.of(sample.profiles([name])[0])
            [counts] = sample.crosstabs(groups, [coding])
        for verb, parts, places in text_parts(profile, coding):
            tables.append(LevelTable(_merge(counts, places, parts.n_codes), parts, verb))
        yield tables


def text_parts(profile: Profile, coding: Coding) -> Iterator[tuple[str, Categories, Ints]]:
    """Values that are too rare to tell anything may share a part that does, as in `F-0172`.

    Gives the start, the end and the letters: a verb, the common parts, and each code's place.
    """
    if profile.kind != "category" or len(coding.labels) <= FEW_VALUES or not _is_sparse(profile):
        return
    texts = [str(label).casefold() for label in coding.labels]
    ways = {"starts with": _starts(texts)}
    if not texts[0].startswith(_RANK):
        ways["ends with"] = [start[::-1] for start in _starts([text[::-1] for text in texts])]
        ways["without its digits is"] = [text.translate(_NO_DIGITS) for text in texts]
    for verb, parts in ways.items():
        index, names = pd.factorize(np.array(parts, dtype=object))
        sizes = np.bincount(index)
        common = np.argsort(-sizes, kind="stable")[:_MOST_PARTS]
        common = common[sizes[common] >= MIN_NAMED_ROWS]
        if len(common) and len(names) > 1:
            found = Categories(profile.column, tuple(names[common]))
            places = np.full(len(names), found.unseen_code)
            places[common] = np.arange(len(common))
            yield verb, found, np.append(places[index], [found.missing_code, found.unseen_code])


def halved(counts: Counts, coding: Bins) -> Counts:
    """Merge the bins into those below and those above the edge nearest the median."""
    binned = counts[:, : coding.missing_code]
    cut = 1 + int(np.abs(np.cumsum(binned.sum(axis=0).shares) - 0.5).round(9).argmin())
    return binned.map(lambda x: np.column_stack([x[:, :cut].sum(axis=1), x[:, cut:].sum(axis=1)]))


def _is_sparse(profile: Profile) -> bool:
    return profile.distinct * SPARSE_ROWS > profile.rows


def _starts(texts: list[str]) -> list[str]:
    """The shortest starts of which none is shared by over half of the texts."""
    ordered, half = sorted(texts), len(texts) // 2
    # A start that over half share is also that of the middle text.
    middle, length = ordered[half], 0
    while length < len(middle):
        start = middle[: length + 1]
        if bisect_left(ordered, start + "\U0010ffff") - bisect_left(ordered, start) <= half:
            break
        length += 1
    return [text[: length + 1] for text in texts]


def _pool_unique(counts: Counts, profile: Profile) -> Counts:
    """Text that one row or cluster holds alone can tell only that it is unique, so it is pooled.

    That needs such values to far outnumber those held twice. Otherwise they may be postcodes in a
    small batch, which the bounds must allow for.
    """
    if profile.kind != "category" or profile.distinct < SPARSE_ROWS:
        return counts
    if profile.is_identifier and not is_identifier(profile):
        return counts
    total = counts.sum(axis=0)[:-2]
    is_held, sizes = total.rows > 0, total.effective
    is_unique = is_held & ((total.rows <= 1) | (np.abs(sizes - 1) < 1e-9))
    n_twice = int(np.count_nonzero(is_held & ~is_unique & (sizes < 2 + 1e-9)))
    if is_unique.sum() < SPARSE_ROWS * max(n_twice, 1):
        return counts
    places = np.arange(len(sizes) + 2)
    places[:-2][is_unique] = places[-1]
    return _merge(counts, places, len(places))


def _merge(counts: Counts, places: Ints, n_levels: int) -> Counts:
    n_groups = len(counts.rows)
    flat = np.add.outer(np.arange(n_groups) * n_levels, places).ravel()
    return counts.map(np.ravel).gather(flat, (n_groups, n_levels))
