"""Scenarios for the gates on means, scores and shares. The first group is the one that differs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.trust.simulation import Scenario, counted_table, row_weights
from fairdisc_plugins import Baseline, group_shares, mean_gaps, score_gaps

_ANSWERS = pd.DataFrame({"p": [0, 0, 1, 1], "q": [0, 1, 0, 1], "r": [0, 1, 1, 1]})


def people(rng, cell, others=0):
    """Each row's group, whether it is the first, and the arguments for its weight. The other
    groups have at least `others` rows."""
    sizes = [cell.n_rows, *[max(cell.n_rows, others)] * (cell.n_groups - 1)]
    group = np.repeat(np.arange(cell.n_groups), sizes)
    return group, group == 0, {"groups": "group", "weights": row_weights(rng, cell, len(group))}


def lognormal(spread):
    return lambda rng, n: rng.lognormal(-(spread**2) / 2, spread, n)


def with_rare_bonus(rng, n):
    return (1 + 4 * (rng.random(n) < 0.05)) * rng.normal(1, 0.05, n) / 1.2


def pay(name, threshold, draw, *, theirs=None, others=0, lower_is_better=False):
    """`draw` gives amounts whose mean is one, and `theirs` the same for the other groups."""

    def measure(rng, cell):
        group, is_first, options = people(rng, cell, others)
        own = draw(rng, len(group)) * cell.truth ** (-1 if lower_is_better else 1)
        amounts = np.where(is_first, own, (theirs or draw)(rng, len(group)))
        frame = pd.DataFrame({"group": group, "pay": amounts})
        return mean_gaps(frame, target="pay", lower_is_better=lower_is_better, **options)

    return Scenario(f"mean ratio, {name}", threshold, measure, equal=1.0, most_rows=10**5)


def pay_by_level(rng, cell, n_levels=4):
    group, is_first, options = people(rng, cell)
    level = rng.binomial(n_levels - 1, np.where(is_first, 0.35, 0.5))
    amounts = 3 ** (level / n_levels) * lognormal(0.2)(rng, len(group))
    frame = pd.DataFrame({"group": group, "level": level, "pay": amounts * cell.truth**is_first})
    return mean_gaps(frame, target="pay", strata="level", **options)


def errors(rng, cell):
    group, is_first, options = people(rng, cell)
    truth = rng.normal(size=len(group))
    guess = truth + rng.standard_t(4, len(group)) / cell.truth**is_first
    frame = pd.DataFrame({"group": group, "y": truth, "guess": guess})
    return mean_gaps(frame, target="y", prediction="guess", **options)


def scores(metric, name, threshold, draw):
    """`draw` takes each row's true gap, and gives its score and its outcome."""

    def measure(rng, cell):
        group, is_first, options = people(rng, cell)
        score, outcome = draw(rng, cell, cell.truth * is_first)
        frame = pd.DataFrame({"group": group, "score": score, "y": outcome})
        return score_gaps(frame, score="score", target=None if outcome is None else "y", **options)

    return Scenario(f"score {metric}{name}", threshold, measure, metric=metric, most_rows=10**5)


def shifted(rng, cell, gaps):
    """Half of all rows lie above the median, so the gap fixes each group's rate."""
    return rng.normal(ndtri(0.5 + cell.truth / cell.n_groups - gaps)), None


def risks(rng, cell, gaps):
    means = 0.05 + gaps
    return rng.beta(4 * means, 4 * (1 - means)), None


def ordered(rate, auc):
    def draw(rng, cell, gaps):
        outcome = (rng.random(len(gaps)) < rate) + 0
        return rng.normal(outcome * np.sqrt(2) * ndtri(auc - gaps)), outcome

    return draw


def miscalibrated(low, high, lean):
    def draw(rng, cell, gaps):
        score = rng.uniform(low, high, len(gaps))
        return score, (rng.random(len(gaps)) < score + gaps * lean(score)) + 0

    return draw


def shares(usual, of_baseline=False):
    """The first group is expected to be `usual` times as large as each other one."""

    def table(rng, cell, chances):
        # The promises leave out small groups, so the first is expected to have 40 rows or more.
        fewest = round(40 * (usual + cell.n_groups - 1) / usual)
        sizes = rng.multinomial(max(cell.n_rows * cell.n_groups, fewest), chances)
        answers = np.tile([0.4, 0.1, 0.1, 0.4], (cell.n_groups, 1))
        return counted_table(rng, replace(cell, n_rows=sizes), _ANSWERS, answers)

    def measure(rng, cell):
        due = np.array([usual, *[1] * (cell.n_groups - 1)]) / (usual + cell.n_groups - 1)
        first = due[0] * cell.truth
        chances = [first, *due[1:] * (1 - first) / (1 - due[0])]
        expected = dict(enumerate(due))
        if of_baseline:
            expected = Baseline.fit(table(rng, cell, due), groups="group", model=_model())
        return group_shares(table(rng, cell, chances), groups="group", expected=expected)

    name = f"shares {'of a baseline' if of_baseline else 'as stated'}, first at {usual:g}"
    return Scenario(name, 0.8, measure, equal=1.0)


@cache
def _model():
    frame = _ANSWERS.loc[np.repeat(range(4), [80, 20, 20, 80])].assign(group=[0, 1] * 100)
    return Baseline.fit(frame, groups="group", indicators=list(_ANSWERS), n_components=2).classes


SCENARIOS = [
    pay("usual pay", 0.9, lognormal(0.5)),
    pay("skewed pay", 0.8, lognormal(1)),
    pay("skewed pay beside large groups", 0.8, lognormal(1), others=2000),
    pay("skewed price beside large groups", 0.8, lognormal(1), others=2000, lower_is_better=True),
    pay("skewed pay beside even pay", 0.8, lognormal(1), theirs=lognormal(0.1)),
    pay("skewed price beside even", 0.8, lognormal(1), theirs=lognormal(0.1), lower_is_better=True),
    pay("a rare bonus", 0.9, with_rare_bonus),
    Scenario("mean ratio within job levels", 0.95, pay_by_level, equal=1.0, most_rows=10**5),
    Scenario("mean ratio of errors", 0.8, errors, equal=1.0, most_rows=10**5),
    scores("scoring_rate", "", 0.1, shifted),
    scores("mean", ", skewed", 0.03, risks),
    scores("auc", ", rate 30%", 0.05, ordered(0.3, 0.8)),
    scores("auc", ", rate 5%", 0.1, ordered(0.05, 0.95)),
    scores("calibration", ", too low", 0.1, miscalibrated(0, 0.8, np.ones_like)),
    scores("calibration", ", too flat", 0.1, miscalibrated(0.2, 0.8, lambda s: np.sign(s - 0.5))),
    scores("calibration", ", rare", 0.03, miscalibrated(0, 0.1, np.ones_like)),
    shares(1),
    shares(0.1),
    shares(1, of_baseline=True),
]
