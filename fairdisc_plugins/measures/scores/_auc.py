"""Each group's AUC, as a rate with the number of rows that gives it the right variance."""

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, Ints, ratio
from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups, Outcomes
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Bins, Counts, Groups, Table

_FINE_BINS = 256


def count_auc(
    table: Table, found: Groups, groups: ComparedGroups, truth: Outcomes, score: str
) -> tuple[Counts, Floats, list[str]]:
    """Groups x (misordered, well ordered); how far each AUC may be from the exact one; and notes.

    It is exact unless an engine holds too many distinct scores to hand over.
    """
    [profile] = table.profiles([score])
    cells = table.cells([*found.codings, truth.coding], [score]) if profile.is_complete else None
    if cells is not None:
        group, outcome = found.locate(cells.codes[:, :-1]), cells.codes[:, -1]
        values, counts, is_mixed = cells.numbers[:, 0], cells.counts, np.zeros(len(cells), bool)
    else:
        bins = Bins.at_quantiles(profile, _FINE_BINS)
        joint = table.joint_counts(found, [truth.coding, bins])[..., : bins.missing_code]
        group, outcome, place = np.nonzero(joint.rows)
        values, counts = place.astype(float), joint[group, outcome, place]
        is_mixed = (np.bincount(bins.encode(profile.values), minlength=bins.n_codes) != 1)[place]

    group = np.where(truth.is_known[outcome] & ~np.isnan(values), groups.places[group], -1)
    order = np.argsort(group.astype(np.int16), kind="stable")
    cuts = np.searchsorted(group[order], np.arange(len(groups) + 1))
    least = MIN_NAMED_ROWS if groups.counts.rows.sum() >= MIN_GROUP_ROWS else 1
    each = np.zeros((len(groups), 4))
    for g, rows in enumerate(np.split(order, cuts)[1:-1]):
        levels, rank = np.unique(values[rows], return_inverse=True)
        places = truth.is_favorable[outcome[rows]] * len(levels) + rank
        by_score = counts[rows].gather(places, (2, len(levels)))
        if by_score.rows.sum(axis=1).min() >= least:
            each[g] = _auc(by_score, rank[is_mixed[rows]])
    auc, size, weight, slack = each.T
    sides = np.column_stack([1 - auc, auc])
    totals = np.maximum(size, MIN_NAMED_ROWS) * (size > 0), weight, ratio(weight**2, size)
    note = (
        f"{quoted(score)} has too many values to fetch, so each AUC comes from {_FINE_BINS} bins, "
        f"and is within {slack.max():.2g} of the exact one."
    )
    return Counts(*(sides * x[:, None] for x in totals)), slack, [note] * bool(slack.any())


def _auc(counts: Counts, mixed: Ints) -> tuple[float, float, float, float]:
    """From (unfavourable, favourable) x ascending scores: the AUC; its sample size as a rate; the
    weight of the rarer outcome; and half the share of pairs that only the `mixed` bins tie."""
    shares, totals = counts.shares, counts.sum(axis=1)
    below = np.cumsum(shares, axis=1) - shares / 2
    placements = np.array([1 - below[1], below[0]])
    auc, n = float(np.clip(placements[1] @ shares[1], 0, 1)), totals.effective
    spread = (counts.weight_sq * (placements - auc) ** 2).sum(axis=1) / totals.weight**2
    # DeLong's variance, with one more row of each outcome half-way to the far end, as a few rows
    # that are all in order show no spread. No AUC varies more than a rate of the rarer outcome.
    variance = (spread * n / np.maximum(n - 1, 1) + (max(auc, 1 - auc) / 2 / n) ** 2).sum()
    size = max(auc * (1 - auc) / variance, n.min())
    return auc, size, totals.weight.min(), shares[:, np.unique(mixed)].prod(axis=0).sum() / 2
