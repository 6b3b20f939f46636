"""Compare one indicator with its past, and look inside the baseline's bins and pooled levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import chdtrc

from fairdisc_plugins._utils.arrays import Ints, ratio
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.latent import MAX_INDICATOR_LEVELS
from fairdisc_plugins.measures.discrepancy._comparisons import blanks_left_out, without_blanks
from fairdisc_plugins.measures.drift._groups import MatchedGroups
from fairdisc_plugins.measures.drift._rare import keep_levels, merge_levels
from fairdisc_plugins.measures.drift._rise import Rises
from fairdisc_plugins.stats.distances import scaled_cosine
from fairdisc_plugins.stats.pairwise import PairwiseTable
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Categories, Coding, Counts, Label, Profile
from fairdisc_plugins.verdicts import Blanks, Comparisons

_FINE_BINS = 16
_MANY_BLANKS = 0.1
_WIDEST_NOISE = 32 / 27
"""The most by which a gap between two groups' shares of a bin widens the noise inside it."""


def finer_coding(coding: Coding, profile: Profile) -> Coding:
    """The baseline's coding, with the batch's own quantiles or its new levels added. A level that
    one row has shows no gap, so those stay together."""
    if isinstance(coding, Bins):
        has_numbers = profile.kind != "category" and len(profile.values)
        edges = Bins.at_quantiles(profile, _FINE_BINS).edges if has_numbers else ()
        return Bins(profile.column, tuple(sorted({*coding.edges, *edges})), coding.dates)
    assert isinstance(coding, Categories)
    found = Categories.of(profile)
    rows = np.bincount(found.encode(profile.labels), profile.value_rows, found.n_codes)
    new = np.flatnonzero((coding.encode(found.levels) == coding.unseen_code) & (rows[:-2] > 1))
    new = np.sort(new[np.argsort(-rows[new], kind="stable")[:MAX_INDICATOR_LEVELS]])
    return Categories(profile.column, (*coding.levels, *(found.levels[k] for k in new)))


@dataclass(frozen=True, eq=False)
class IndicatorDrift:
    groups: MatchedGroups
    coding: Coding
    before: Counts
    finer: Coding
    now: Counts
    """Groups x the codes of `finer`."""
    left_out: tuple[Counts, Counts] | None
    """Each group's rows that were left out for a blank, in the baseline and in the batch."""

    @cached_property
    def named(self) -> tuple[Coding, Counts]:
        """The batch in the baseline's bins, or at its levels and the new ones that can be named."""
        if isinstance(self.coding, Bins):
            return replace(self.coding, column=self.finer.column), self._as_before
        is_known = np.arange(self.finer.n_codes) < len(self.coding.labels)
        is_kept = is_known | (self.now.rows.sum(axis=0) >= MIN_NAMED_ROWS)
        coding, places = keep_levels(self.finer, is_kept)
        return coding, merge_levels(self.now, places, coding.n_codes)

    @property
    def unseen_levels(self) -> list[Label]:
        return list(self.named[0].labels[len(self.coding.labels) :])

    @cached_property
    def comparisons(self) -> list[Comparisons]:
        """Many blanks would water down a gap, so then the rows with a value are compared too."""
        blank = max(x.sum(axis=0).shares[-2] for x in (self.before, self.now))
        return [
            part
            for is_known_only in [False, True][: 1 + int(blank > _MANY_BLANKS)]
            for part in self._compare(is_known_only)
        ]

    def __getstate__(self) -> dict[str, object]:
        """The comparisons hold functions, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "comparisons"}

    @cached_property
    def _as_before(self) -> Counts:
        coding, finer = self.coding, self.finer
        places: Ints
        if isinstance(coding, Bins) and isinstance(finer, Bins):
            places = coding.encode(np.array([*finer.edges, np.inf, np.nan]))
        else:
            assert isinstance(coding, Categories)
            places = coding.encode([*finer.labels, None])
        return merge_levels(self.now, np.append(places, coding.unseen_code), coding.n_codes)

    def _compare(self, is_known_only: bool) -> Iterator[Comparisons]:
        """New levels are compared one by one, as two that each mark a group would hide their gap.

        If the baseline pooled rare levels, the new ones may be those. They then count only for
        what exceeds the widest gap that the pool could have held, in a comparison of their own.
        """

        def table(coding: Coding, counts: Counts) -> PairwiseTable:
            known = without_blanks(coding, counts) if is_known_only else counts
            return PairwiseTable(known, scaled_cosine)

        (coding, now), column = self.named, self.finer.column
        places = np.r_[: len(self.coding.labels), coding.missing_code, coding.unseen_code]
        before = table(coding, merge_levels(self.before, places, coding.n_codes))
        rises = Rises(self.groups, before, table(coding, now))
        if self.unseen_levels and self.before.rows[:, -1].any():
            apart = before.counts[:, :-1].beside(before.counts[:, -1].map(np.diag))
            yield replace(rises, before=PairwiseTable(apart, scaled_cosine)).comparisons(
                column, partial(self._name_level, coding, is_known_only), []
            )
            coding = self.coding
            rises = Rises(self.groups, table(coding, self.before), table(coding, self._as_before))
        blanks = self._hidden_gaps(rises, table(self.finer, self.now))
        if self.left_out:
            blanks += blanks_of(rises, *self.left_out, quoted(column))
        yield rises.comparisons(column, partial(self._name_level, coding, is_known_only), blanks)

    def _hidden_gaps(self, rises: Rises, finer: PairwiseTable) -> list[Blanks]:
        """What finer levels add to each gap. The baseline cannot tell whether that is new, so it
        can keep the gate from passing, but cannot fail it."""
        coarse, pairs = rises.now, rises.pairs
        n_fine, n_coarse = (t.counts.rows.any(axis=0).sum() for t in (finer, coarse))
        if n_fine <= n_coarse:
            return []
        fine_values, values = finer.values(*pairs), rises.distances
        added = finer.length(fine_values) ** 2 - coarse.length(values) ** 2
        variance = _WIDEST_NOISE * finer.noise(*pairs).variance
        statistic, freedom = ratio(added.clip(0), variance), n_fine - n_coarse
        # A statistic under its mean is no evidence, and most pairs' are.
        p_values, is_high = np.ones(len(values)), statistic > freedom
        p_values[is_high] = chdtrc(freedom, statistic[is_high])
        hidden = finer.less_noise(fine_values, *pairs) - coarse.less_noise(values, *pairs)

        def describe(place: int) -> str:
            a, b = (quoted(self.groups.now.labels[side[place]]) for side in pairs)
            is_binned = isinstance(self.coding, Bins)
            where = "inside the baseline's bins" if is_binned else "among the rare levels"
            return (
                f"{a} and {b} differ by a further {hidden[place]:.3f} {where} of "
                f"{quoted(self.finer.column)}, and the baseline cannot tell whether that is new"
            )

        highest = rises.values + hidden.clip(0)
        places = np.arange(len(highest))
        return [Blanks(places, rises.values, highest, p_values, describe, can_block=False)]

    def _name_level(self, coding: Coding, is_known_only: bool, code: int) -> str:
        if code >= coding.missing_code:
            level = "blank" if code == coding.missing_code else "a rare or new value"
        elif isinstance(coding, Bins):
            # An older baseline's edges are single rows' values, so a bin is named by its rank.
            ends = np.cumsum([0, *self.before.sum(axis=0)[:-2].shares])
            level = f"in the baseline's band from {ends[code]:.0%} to {ends[code + 1]:.0%}"
        else:
            level = quoted(coding.labels[code])
        lead = "Where it is filled in, " * is_known_only
        return f"{lead}{quoted(self.finer.column)} is {level} for"


def blanks_of(rises: Rises, before: Counts, now: Counts, subject: str) -> list[Blanks]:
    """What the rises would be, with the rows that were left out as a level of their own."""
    old, new = (
        replace(table, counts=table.counts.beside(blank[:, None]))
        for table, blank in ((rises.before, before), (rises.now, now))
    )
    with_blanks, n_groups = Rises(rises.groups, old, new), len(rises.groups.now)
    square = np.zeros((n_groups, n_groups))
    square[with_blanks.pairs] = with_blanks.values
    highest = np.maximum(rises.values, square[rises.pairs])
    return [
        replace(blanks, lowest=rises.values, highest=highest)
        for blanks in blanks_left_out(rises.groups.now, rises.now, now, subject)
    ]
