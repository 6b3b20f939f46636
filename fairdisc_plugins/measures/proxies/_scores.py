"""Score columns against the groups of one sensitive column."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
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
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Coding,
    Groups,
    Label,
    Moments,
    Profile,
    Table,
)

ProxyMethod: TypeAlias = Literal["balanced", "cramers_v", "pearson"]

_HINT_OF_CODES = 0.005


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


def score_against_groups(
    table: Table, groups: ScannedGroups, columns: Sequence[Scanned], method: ProxyMethod, seed: int
) -> Iterator[Score]:
    """Each column against each group's membership."""
    measured = [coding.column for _, coding in columns if isinstance(coding, Bins)]
    moments = dict(zip(measured, table.moments(groups.found, measured), strict=True))
    tables = level_tables(table, groups.found, columns, seed)
    for (profile, _), (main, *others) in zip(progress(columns, "Scoring"), tables, strict=True):
        ways, tests = _score_levels(table, groups, main, method)
        if isinstance(main.coding, Bins):
            ways.append(_membership_correlation(groups, moments[profile.column], profile))
            # A steady trend is found with fewer rows in two bins than in ten.
            tests.append(Association(*groups.split(halved(main.counts, main.coding))).p_values())
        if (filled := main.filled()) is not None:
            others.append(filled)
        for levels in others:
            more, [p_values] = _score_levels(table, groups, levels, method)
            if isinstance(main.coding, Bins) and not levels.is_filled:
                more = _as_codes(more, p_values, levels, _highest(ways), tests[0])
            ways, tests = ways + more, [*tests, p_values]
        examples = examples_of(groups, [main, *others])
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
        ways, tests = _score_levels(table, groups, blanks, "cramers_v")
        yield from _scores(groups, main.coding.column, ways, tests, examples_of(groups, [blanks]))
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


def _score_levels(
    table: Table, groups: ScannedGroups, levels: LevelTable, method: ProxyMethod
) -> tuple[list[Strength], list[Floats]]:
    found = Association(*groups.split(levels.counts), is_clustered=table.is_clustered)
    ways = [found.plain(), found.balanced()] if method == "balanced" else [found.plain()]
    if not levels.is_filled:
        return ways, [found.p_values()]
    is_told = groups.can_be_told(levels.counts)
    return [Strength(*np.multiply(way, is_told)) for way in ways], [found.p_values() ** is_told]


def _highest(ways: list[Strength]) -> Floats:
    return np.asarray(np.max([way.value for way in ways], axis=0))


def _as_codes(
    ways: list[Strength], p_values: Floats, levels: LevelTable, binned: Floats, binned_p: Floats
) -> list[Strength]:
    """Whole numbers take their score as codes only where that tells far more than their bins.

    They are bounded as codes all the same, unless nothing suggests that they are: an amount with
    thousands of values could otherwise never pass.
    """
    tell_more = (_highest(ways) ** 2 > 2 * binned**2) & (p_values < binned_p / 1000)
    is_bounded = tell_more | (p_values <= _HINT_OF_CODES) | (not levels.is_doubtful)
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
        codes, total = np.arange(known.rows.shape[1]) + 0.0, known.sum(axis=0)
        moments = Moments(known.sum(axis=1), known.weight @ codes, known.weight @ codes**2)
        yield column, moments, Tails.of(codes, total.weight, total.rows)


def _tails(profile: Profile) -> Tails:
    return Tails.of(profile.values, profile.weights, profile.value_rows)


def _numeric_codes(coding: Coding) -> Floats:
    is_numeric = not any(isinstance(label, str) for label in coding.labels)
    return np.array([*(coding.labels if is_numeric else range(len(coding.labels))), np.nan], float)
