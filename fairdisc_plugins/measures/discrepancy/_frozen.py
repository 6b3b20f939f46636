"""Find the indicators that a frozen model can no longer read.

Rows that are blank, recoded or out of range all look alike to the model, so every group gets the
same classes and any gap between them is lost.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fairdisc_plugins._utils.arrays import Flags, Floats, ratio, shares_of
from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.latent import LatentClasses
from fairdisc_plugins.measures.discrepancy._classes import Fitted, unseen_notes
from fairdisc_plugins.measures.discrepancy._indicators import IndicatorRows
from fairdisc_plugins.roles import ComparedGroups
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Coding, Counts, Profile

SURELY = 0.001
"""Stricter than any usual significance, as the luck of a small batch must not block."""
_MOST_LOST, _MUCH_LOST, _ALL_BUT_GONE = 1 / 2, 3 / 4, 1 / 8
"""What is left of a share, as a part of what the model was fitted on."""
_TOO_RARE_TO_MISS = 0.01
_FAR = 2.0
"""In standard deviations. By Chebyshev's inequality, at most a quarter of any data lies further."""


class BlindSpots(NamedTuple):
    """Sentences for the fields of `Evidence` that have these names."""

    faults: list[str]
    unjudged: list[str]


def find_blind_spots(
    model: Fitted,
    rows: IndicatorRows,
    per_indicator: bool,
    filled: Mapping[str, float] | None = None,
) -> BlindSpots:
    """`filled` is the share of fitted rows that had a value in each column, where that is known.

    Unless each indicator is also compared alone, nothing else would see a smaller loss, or one
    that falls on a single group, so those count too.
    """
    spots = BlindSpots([], [])
    if not isinstance(model, LatentClasses):
        return spots
    mixture, scorer, groups = model.mixture, model.scorer_for(rows.table), rows.groups
    profiles = rows.table.profiles(scorer.numbers)
    centres, spreads = usual_ranges(model)
    ranges = [
        Bins.at(profile, [centre - _FAR * spread, centre + _FAR * spread])
        for profile, centre, spread in zip(profiles, centres, spreads, strict=True)
    ]
    codings, n_coded = [*scorer.codings, *ranges], len(scorer.codings)
    for j, (coding, counts) in enumerate(zip(codings, rows.count(codings), strict=True)):
        was_filled = (filled or {}).get(mixture.indicators.columns[j])
        if j < n_coded:
            usual = mixture.probabilities[j] @ mixture.sizes
            if model.settings.missing == "level":
                was_filled = 1 - usual[coding.missing_code]
            changes = _changes_of_levels(coding, counts, usual)
        else:
            k = j - n_coded
            narrowest = np.sqrt(mixture.variances[k].min())
            changes = _changes_of_numbers(profiles[k], counts, centres[k], spreads[k], narrowest)
        blanks = _blanks(coding, counts, was_filled, per_indicator)
        if found_spots := [
            spot
            for change in (*blanks, *changes)
            for spot in _judge(change, groups, per_indicator, len(codings))
        ]:
            is_fault, clause = max(found_spots, key=lambda spot: spot.is_fault)
            (spots.faults if is_fault else spots.unjudged).append(
                f"The indicator {quoted(coding.column)} {clause}, which could hide a gap."
            )
    return spots


def usual_ranges(model: LatentClasses) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each column that the model reads as a number."""
    mixture = model.mixture
    centres = mixture.means @ mixture.sizes
    variances = (mixture.variances + (mixture.means - centres[:, None]) ** 2) @ mixture.sizes
    return centres, np.sqrt(variances)


def notes_on_unseen(model: LatentClasses, rows: IndicatorRows) -> list[str]:
    """Counting the rows at new levels takes a pass, which most batches can be spared."""
    tables = zip(
        rows.count(model.scorer_for(rows.table).codings), model.mixture.probabilities, strict=True
    )
    may_have_any = (rows.groups.places < 0).any() or any(
        counts.rows[:, -1].any() or counts.rows[:, known[:, 0] == 0].any()
        for counts, known in tables
    )
    return unseen_notes(model, rows.table) if may_have_any else []


def highest_share(share: Floats | float, size: Floats, level: float) -> Floats:
    """Clopper and Pearson's upper bound on a share of `size` effective rows."""
    rest = size * (1 - share)
    return np.where(rest > 1e-9, betaincinv(size * share + 1, np.maximum(rest, 1e-9), 1 - level), 1)


class _Spot(NamedTuple):
    is_fault: bool
    clause: str


class _Loss(NamedTuple):
    """The rows that the model can read, against the share that it could when it was fitted."""

    counts: Counts
    """Groups x the rows that it can read, and the rest."""
    usual: float
    clause: str
    can_block: bool = True


def _judge(
    change: _Loss | _Spot, groups: ComparedGroups, per_indicator: bool, n_columns: int
) -> Iterator[_Spot]:
    if isinstance(change, _Spot):
        yield change
        return
    if change.usual < _TOO_RARE_TO_MISS:
        return
    counts, level = change.counts, SURELY / n_columns
    total = counts.sum(axis=0)
    left = highest_share(total.shares[0], total.sum().effective, level) / change.usual
    if left < (_MOST_LOST if per_indicator else _MUCH_LOST):
        clause = f"{change.clause} {total.shares[1]:.0%} of rows"
        yield _Spot(change.can_block and bool(left < _MOST_LOST), clause)
    if not per_indicator:
        # All the fitted rows that could not be read may have been this group's.
        usual = 1 - ratio(1 - change.usual, groups.counts.shares, 1.0)
        most = highest_share(counts.shares[:, 0], counts.sum(axis=1).effective, level / len(groups))
        for can_block, part in (change.can_block, _MOST_LOST), (False, _MUCH_LOST):
            if len(lost := np.flatnonzero(~groups.is_small & (most < part * usual))):
                names = listing(groups.labels[g] for g in lost)
                yield _Spot(can_block, f"{change.clause} many rows of {names}")


def _split(counts: Counts, is_read: Flags, is_counted: Flags | bool = True) -> Counts:
    sides = np.column_stack([is_read & is_counted, ~is_read & is_counted])
    return counts.map(lambda values: values @ sides)


def _blanks(
    coding: Coding, counts: Counts, was_filled: float | None, per_indicator: bool
) -> Iterator[_Loss | _Spot]:
    split = _split(counts, np.arange(coding.n_codes) != coding.missing_code)
    if was_filled is not None:
        yield _Loss(split, was_filled, "has gone blank in")
    elif split.rows[:, 0].sum() < MIN_NAMED_ROWS <= split.rows[:, 1].sum():
        yield _Spot(True, "is blank in all or nearly all rows")
    elif not per_indicator:
        yield _Loss(split, 2 / 3, "is blank in", can_block=False)


def _changes_of_levels(coding: Coding, counts: Counts, usual: Floats) -> Iterator[_Loss | _Spot]:
    codes = np.arange(coding.n_codes)
    is_filled = codes != coding.missing_code
    is_known, usual = is_filled & (usual > 0), shares_of(usual * is_filled)
    is_known[coding.unseen_code] = False
    split = _split(counts, is_known, is_filled)
    yield _Loss(split, usual[is_known].sum(), "has values that the model does not know in")

    total = counts.sum(axis=0)[is_filled]
    shares, size, usual = total.shares, total.sum().effective, usual[is_filled]
    if isinstance(coding, Bins):
        is_emptied = highest_share(shares, size, SURELY) < _ALL_BUT_GONE * usual
        if usual[is_emptied].sum() > _MOST_LOST:
            yield _Spot(True, "has left the range that the model was fitted on, or has other units")
    varied, most = 1 - usual.max(), highest_share(1 - shares.max(), size, SURELY)
    is_new = shares.argmax() == len(shares) - 1
    if varied >= _TOO_RARE_TO_MISS and most < _ALL_BUT_GONE * varied and not is_new:
        place = "in one bin" if isinstance(coding, Bins) else "at one value"
        yield _Spot(True, f"has all or nearly all rows {place}, unlike the fitted data")


def _changes_of_numbers(
    profile: Profile, counts: Counts, mean: float, spread: float, narrowest: float
) -> Iterator[_Loss | _Spot]:
    """`counts` has the rows below, within and above the usual range, and then the blanks. The
    other arguments are the model's mean and deviation, and the deviation of its narrowest class."""
    codes = np.arange(counts.rows.shape[1])
    split = _split(counts, codes == 1, codes < 3)
    yield _Loss(split, 1 - 1 / _FAR**2, "is far outside the model's range, or has other units, in")

    if profile.kind == "category" or not (is_finite := np.isfinite(profile.values)).any():
        return
    values, shares = profile.values[is_finite], shares_of(profile.weights[is_finite])
    centre = values @ shares
    if np.sqrt((values - centre) ** 2 @ shares) < _ALL_BUT_GONE * narrowest:
        # A small batch of a column that is mostly one value may hold nothing else. Cantelli's
        # inequality limits the share that this value can have had.
        tied = min(1 / (1 + ((centre - mean) / spread) ** 2), 1 - _TOO_RARE_TO_MISS / 2)
        yield _Spot(
            bool(tied ** split.sum().effective < SURELY),
            "hardly varies beside the data that the model was fitted on, or has other units",
        )
