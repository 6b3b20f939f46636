"""Score columns against the groups of one sensitive column."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, row_batches
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.measures._scanned_groups import ScannedGroups
from fairdisc_plugins.measures._scanned_levels import LevelTable, Scanned, halved, level_tables
from fairdisc_plugins.measures.proxies._examples import examples_of
from fairdisc_plugins.stats.association import (
    Association,
    Strength,
    Tails,
    correlation,
    correlation_p_values,
)
from fairdisc_plugins.stats.noise import less_noise
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Coding,
    Counts,
    Groups,
    Label,
    Moments,
    Profile,
    Table,
)

ProxyMethod = Literal["balanced", "cramers_v", "pearson"]

_HINT_OF_CODES = 0.005
_COLUMN_BATCH, _CELL_BATCH = 64, 2**15


class Score(NamedTuple):
    """One column against one group. It holds no count of a level."""

    column: str
    sensitive: str
    group: Label | None
    is_small: bool
    ways: Floats
    """The parts of a `Strength` x the ways in which the column was scored. The highest counts."""
    p_value: float
    """Adjusted for those ways, and for nothing else."""
    example: str

    @property
    def value(self) -> float:
        return float(self.ways[0].max())

    @property
    def unclustered(self) -> float:
        """The score with only the noise of independent rows taken off."""
        found = Strength(*self.ways)
        return float(less_noise(found.length, found.least_floor).max())


def score_against_groups(
    table: Table, groups: ScannedGroups, columns: Sequence[Scanned], method: ProxyMethod, seed: int
) -> Iterator[Score]:
    """Each column against each group's membership."""
    measured = [coding.column for _, coding in columns if isinstance(coding, Bins)]
    moments = dict(zip(measured, table.moments(groups.found, measured), strict=True))
    tables = level_tables(table, groups.found, columns, seed)
    each = zip(progress(columns, "Scoring"), tables, strict=True)
    while batch := [(c.profile, _with_filled(found)) for c, found in islice(each, _COLUMN_BATCH)]:
        scored = _score_levels(table, groups, [x for _, found in batch for x in found], method)
        # A steady trend is found with fewer rows in two bins than in ten.
        halves = [halved(x.counts, x.coding) for _, (x, *_) in batch if isinstance(x.coding, Bins)]
        trends = iter(_together(lambda *sides: Association(*sides).p_values(), groups, halves))
        for profile, (main, *others) in batch:
            ways, p_values = next(scored)
            tests = [p_values]
            if isinstance(main.coding, Bins):
                ways.append(_membership_correlation(groups, moments[profile.column], profile))
                tests.append(next(trends))
            for levels in others:
                more, p_values = next(scored)
                if isinstance(main.coding, Bins) and not levels.is_filled:
                    more = _as_codes(more, p_values, levels, _highest(ways), tests[0])
                ways += more
                tests += [p_values] * levels.is_scored
            examples = examples_of(groups, [main, *(x for x in others if x.is_scored)])
            yield from _scores(groups, profile.column, ways, tests, examples)


def score_by_pearson(
    table: Table, groups: ScannedGroups, by_value: Groups, columns: Sequence[Scanned], seed: int
) -> Iterator[Score]:
    """|ρ| = |cov(S, I)| / (σ_S σ_I), equation 3 of the removal paper, with its t-test.

    Numbers are taken as they are and labels by their sorted position. It leaves out missing
    values, so V is taken as well for a column's blanks, and for rows with no sensitive label.
    """
    positions = _numeric_codes(by_value.codings[0])[by_value.codes[:, 0]]
    present, with_blanks = ~np.isnan(positions), []
    for column, moments, tails in _moments_of_all(table, by_value, columns):
        row = np.flatnonzero(present)[None]
        known = Moments(moments.counts[row], moments.first[row], moments.second[row])
        rho = correlation(known, positions[present], tails)
        [p_value] = correlation_p_values(rho.value, known.counts.sum(axis=1).effective)
        yield Score(column.coding.column, groups.column, None, False, np.array(rho), p_value, "")
        if (by_value.counts.rows - moments.counts.rows).sum() >= MIN_NAMED_ROWS:
            with_blanks.append(column)

    for main, *_ in level_tables(table, groups.found, with_blanks, seed):
        blanks = main.blanks()
        [(ways, test)] = _score_levels(table, groups, [blanks], "cramers_v")
        yield from _scores(groups, main.coding.column, ways, [test], examples_of(groups, [blanks]))
    if len(unlabelled := groups.only_missing()):
        yield from score_against_groups(table, unlabelled, columns, "cramers_v", seed)


def bounds_of(scores: Sequence[Score], places: Ints, levels: Floats) -> tuple[Floats, Floats]:
    """The highest of several scores is under a bound only if each is, but over it if any is."""
    chosen = [scores[place].ways for place in places]
    n_ways = np.array([ways.shape[1] for ways in chosen])
    strength, starts = Strength(*np.hstack(chosen)), np.cumsum(n_ways) - n_ways
    low, _ = strength.bounds(np.repeat(levels / n_ways, n_ways))
    _, high = strength.bounds(np.repeat(levels, n_ways))
    return np.maximum.reduceat(low, starts), np.maximum.reduceat(high, starts)


def _scores(
    groups: ScannedGroups,
    column: str,
    ways: list[Strength],
    tests: list[Floats],
    examples: list[str],
) -> Iterator[Score]:
    p_values = np.minimum(len(tests) * np.min(tests, axis=0), 1).tolist()
    for found in zip(
        groups.names, groups.is_small.tolist(), np.transpose(ways), p_values, examples, strict=True
    ):
        yield Score(column, groups.column, *found)


def _with_filled(tables: list[LevelTable]) -> list[LevelTable]:
    return tables if (filled := tables[0].filled()) is None else [*tables, filled]


def _score_levels(
    table: Table, groups: ScannedGroups, tables: Sequence[LevelTable], method: ProxyMethod
) -> Iterator[tuple[list[Strength], Floats]]:
    """For each table, the ways in which it is scored, and its p-values."""

    def score(own: Counts, rest: Counts) -> Floats:
        found = Association(own, rest, is_clustered=table.is_clustered)
        ways = [found.plain(), found.balanced()] if method == "balanced" else [found.plain()]
        return np.vstack([*ways, found.p_values()])

    scored = _together(score, groups, [levels.counts for levels in tables])
    for levels, found in zip(tables, scored, strict=True):
        is_told = groups.can_be_told(levels.counts) if levels.is_filled else True
        ways = (found[:-1] * is_told).reshape(-1, len(Strength._fields), len(groups))
        yield [Strength(*way) for way in ways], found[-1] ** is_told


def _together(
    score: Callable[[Counts, Counts], Floats], groups: ScannedGroups, tables: Sequence[Counts]
) -> list[Floats]:
    """Score tables of one width in one call, as a small table's time is nearly all overhead."""
    widths, found = np.array([x.rows.shape[1] for x in tables]), dict[int, Floats]()
    for width in np.unique(widths):
        places = np.flatnonzero(widths == width)
        for part in row_batches(len(places), max(_CELL_BATCH // (width * len(groups)), 1)):
            chosen = [tables[k] for k in places[part]]
            sums = np.stack([(x.rows, x.weight, x.weight_sq) for x in chosen], axis=1)
            is_plain = all(x.weight is x.weight_sq for x in chosen)
            sides = groups.split(Counts.of_rows(sums[0]) if is_plain else Counts(*sums))
            scores = score(*(side.map(np.concatenate) for side in sides))
            found.update(zip(places[part], np.split(scores, len(chosen), axis=-1), strict=True))
    return [found[k] for k in range(len(tables))]


def _highest(ways: list[Strength]) -> Floats:
    return np.asarray(np.max([way.value for way in ways], axis=0))


def _as_codes(
    ways: list[Strength], p_values: Floats, levels: LevelTable, binned: Floats, binned_p: Floats
) -> list[Strength]:
    """Whole numbers take their score as codes only where that tells far more than their bins.

    They are bounded as codes all the same, unless they are an amount and their test hints at none.
    """
    tell_more = (_highest(ways) ** 2 > 2 * binned**2) & (p_values < binned_p / 1000)
    is_bounded = tell_more | (p_values <= _HINT_OF_CODES) | (not levels.is_amount)
    tell_more &= levels.is_scored
    return [Strength(way.value * tell_more, *np.multiply(way[1:], is_bounded)) for way in ways]


def _membership_correlation(groups: ScannedGroups, moments: Moments, profile: Profile) -> Strength:
    counts = moments.counts.map(groups.stack)
    sides = Moments(counts, groups.stack(moments.first), groups.stack(moments.second))
    rho = correlation(sides, np.array([0.0, 1.0]), _tails(profile))
    return Strength(*np.multiply(rho, groups.can_be_told(moments.counts)))


def _moments_of_all(
    table: Table, groups: Groups, columns: Sequence[Scanned]
) -> Iterator[tuple[Scanned, Moments, Tails]]:
    numeric = [column for column in columns if column.profile.kind != "category"]
    found = table.moments(groups, [column.coding.column for column in numeric])
    for column, moments in zip(numeric, found, strict=True):
        yield column, moments, _tails(column.profile)
    labelled = [column for column in columns if column.profile.kind == "category"]
    crosstabs = table.crosstabs(groups, [column.coding for column in labelled])
    for column, counts in zip(labelled, crosstabs, strict=True):
        known = counts[:, :-2]
        codes, total = np.arange(known.rows.shape[1], dtype=float), known.sum(axis=0)
        moments = Moments(known.sum(axis=1), known.weight @ codes, known.weight @ codes**2)
        yield column, moments, Tails.of(codes, total.weight, total.rows)


def _tails(profile: Profile) -> Tails:
    return Tails.of(profile.values, profile.weights, profile.value_rows)


def _numeric_codes(coding: Coding) -> Floats:
    is_numeric = not any(isinstance(label, str) for label in coding.labels)
    return np.array([*(coding.labels if is_numeric else range(len(coding.labels))), np.nan], float)
