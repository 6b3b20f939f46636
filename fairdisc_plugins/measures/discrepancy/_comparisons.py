"""Compare every two groups, over the latent classes and on each indicator alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins._utils.wording import quoted, short
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.stats.contrast import Contrast
from fairdisc_plugins.stats.distances import scaled_cosine
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Coding, Counts
from fairdisc_plugins.verdicts import Blanks, Comparisons, Description

_MANY_BLANKS = 0.1


@dataclass(frozen=True, eq=False)
class ClassPairs:
    """Each pair's discrepancy over the classes, at the class count where it is largest."""

    groups: ComparedGroups
    tables: Mapping[int, PairwiseTable]
    refit_error: float
    """What refitting adds to the standard error of a length, as a share of it, for one class."""
    removes_noise: bool
    traits: Callable[[int, int], str]
    """What is typical of a class, given the class count and its place."""

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        first, second = np.triu_indices(len(self.groups), 1)
        return first, second

    @cached_property
    def observed(self) -> Floats:
        """Class counts x pairs."""
        return np.array([table.values(*self.pairs) for table in self.tables.values()])

    @cached_property
    def values(self) -> Floats:
        return np.asarray(self._judged.max(axis=0))

    def bounds(self, places: Ints, levels: Floats) -> tuple[Floats, Floats]:
        """The largest of several values is within the threshold only if each is, but is past it if
        any one is, so only the lower bounds share the level."""
        first, second = (side[places] for side in self.pairs)
        lows, highs = [], []
        for (size, table), values in zip(
            self.tables.items(), self.observed[:, places], strict=True
        ):
            refit = self.refit_error * size**0.25
            lows.append(table.bounds(values, first, second, levels / len(self.tables), refit)[0])
            highs.append(table.bounds(values, first, second, levels, refit)[1])
        return np.max(lows, axis=0), np.max(highs, axis=0)

    def p_values(self, places: Ints) -> Floats:
        found = np.ones(len(places))
        for k, table in enumerate(self.tables.values()):
            here = self._best[places] == k
            found[here] = table.p_values(*(side[places[here]] for side in self.pairs))
        return np.minimum(found * len(self.tables), 1.0)

    def comparisons(self, blanks: list[Blanks]) -> Comparisons:
        is_small = self.groups.is_small[self.pairs[0]] | self.groups.is_small[self.pairs[1]]
        table, sizes = next(iter(self.tables.values())), np.array(list(self.tables))[self._best]
        moved = table.distance(table.length(self.values) * (1 + self.refit_error * sizes**0.25))
        return Comparisons(
            values=self.values,
            is_small=is_small,
            bounds=self.bounds,
            p_values=self.p_values,
            describe=self._describe,
            family="classes",
            blanks=blanks,
            refit_errors=moved - self.values,
        )

    @cached_property
    def _judged(self) -> Floats:
        if not self.removes_noise:
            return self.observed
        tables = zip(self.tables.values(), self.observed, strict=True)
        return np.array([table.less_noise(values, *self.pairs) for table, values in tables])

    @cached_property
    def _best(self) -> Ints:
        return np.asarray(self._judged.round(12).argmax(axis=0))

    def _describe(self, place: int) -> Description:
        size, pair = list(self.tables)[self._best[place]], [g[place] for g in self.pairs]
        shares = self.tables[size].counts.shares[pair]
        k = int(np.abs(shares[0] - shares[1]).round(12).argmax())
        traits = self.traits(size, k)
        example = f"One kind of row{f', typically with {traits},' * bool(traits)} makes up"
        words = describe_pair(self.groups, pair, None, example, shares[:, k])
        return words._replace(names={**words.names, "n_classes": size})


def compare_levels(
    groups: ComparedGroups, coding: Coding, counts: Counts, left_out: list[Blanks] | None = None
) -> list[Comparisons]:
    """One indicator, from groups x its codes. Many blanks would water down a gap among the rows
    that have a value, so then those rows are also compared alone."""
    tables = [counts]
    if counts.weight[:, coding.missing_code].sum() > _MANY_BLANKS * counts.weight.sum():
        tables.append(without_blanks(coding, counts))
    return [
        _compare_table(groups, coding, table, is_known_only, left_out or [])
        for is_known_only, table in enumerate(tables)
    ]


def without_blanks(coding: Coding, counts: Counts) -> Counts:
    return counts.map(lambda values: values * (np.arange(coding.n_codes) != coding.missing_code))


def blanks_left_out(
    groups: ComparedGroups, table: PairwiseTable, blank: Counts, subject: str
) -> list[Blanks]:
    """Rows that were left out for a blank set two groups furthest apart as a level of their own."""
    if not blank.rows.any():
        return []
    first, second = pairs_with_rows(table.counts)
    both = table.counts.sum(axis=1)[:, None].beside(blank[:, None])
    with_blanks = PairwiseTable(table.counts.beside(blank[:, None]), table.measure, table.smoothing)
    values = table.values(first, second)
    highest = np.maximum(values, with_blanks.values(first, second))

    def describe(place: int) -> str:
        a, b = (
            f"{both.shares[g, 1]:.0%} of {quoted(groups.labels[g])}"
            for g in (first[place], second[place])
        )
        return f"{subject} is blank for {a} and {b}"

    p_values = Contrast(both[first], both[second]).p_values()
    return [Blanks(np.arange(len(first)), values, highest, p_values, describe)]


def pairs_with_rows(counts: Counts) -> tuple[Ints, Ints]:
    rows = counts.rows.sum(axis=1)
    compared = np.flatnonzero(rows >= min(MIN_NAMED_ROWS - 1e-6, rows.max()))
    first, second = np.triu_indices(len(compared), 1)
    return compared[first], compared[second]


def describe_pair(
    groups: ComparedGroups, pair: list[int], indicator: str | None, example: str, shares: Floats
) -> Description:
    """`example` goes on with the two `shares`, as in "38% of 'a' and 66% of 'b'"."""
    a, b = (groups.labels[g] for g in pair)
    scope = "over the latent classes" if indicator is None else f"on {quoted(indicator)}"
    both = f"{shares[0]:.0%} of {quoted(a)} and {shares[1]:.0%} of {quoted(b)}"
    return Description(
        f"{short(a, 30)} and {short(b, 30)}: {short(indicator or 'latent classes', 40)}",
        f"the discrepancy between {quoted(a)} and {quoted(b)} {scope}",
        f"{example} {both}." * bool(example),
        {"group_a": a, "group_b": b, "indicator": indicator},
    )


def _compare_table(
    groups: ComparedGroups, coding: Coding, counts: Counts, is_known_only: int, blanks: list[Blanks]
) -> Comparisons:
    table, (first, second) = PairwiseTable(counts, scaled_cosine), pairs_with_rows(counts)
    values, is_small = table.values(first, second), groups.is_small

    def describe(place: int) -> Description:
        pair = [first[place], second[place]]
        shares, is_named = counts.shares[pair], counts.rows[pair].sum(axis=0) >= MIN_NAMED_ROWS
        code = int(np.where(is_named, np.abs(shares[0] - shares[1]).round(12), -1).argmax())
        level = coding.names[code] if isinstance(coding, Bins) else quoted(coding.names[code])
        level = "blank" if code == coding.missing_code else level
        lead = f"{'Where it is filled in, ' * is_known_only}{quoted(coding.column)} is {level} for"
        return describe_pair(
            groups, pair, coding.column, lead * bool(is_named.any()), shares[:, code]
        )

    return Comparisons(
        values,
        is_small[first] | is_small[second],
        lambda k, levels: table.bounds(values[k], first[k], second[k], levels),
        lambda k: table.p_values(first[k], second[k]),
        describe,
        "indicators",
        blanks,
    )
