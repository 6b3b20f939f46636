"""Hidden subgroups on eight columns of Adult: `python -m benchmarks.subgroups [trials] [rows]`.

With no trials, only the time beside AIF360's `bias_scan` is measured. `rows` shortens that race.
"""

import sys
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.harness import Targets, best_time
from fairdisc_plugins import find_subgroups
from fairdisc_plugins.datasets import load_adult

COLUMNS = [
    "age",
    "workclass",
    "education",
    "marital-status",
    "occupation",
    "race",
    "sex",
    "hours-per-week",
]


def adult_rows():
    """Numbers are cut beforehand, as `bias_scan` takes only categories."""
    adult = load_adult()
    adult["age"] = pd.qcut(adult["age"], 5).astype(str)
    adult["hours-per-week"] = pd.cut(adult["hours-per-week"], [0, 34, 40, 50, 99]).astype(str)
    return adult[COLUMNS].assign(y=(adult["income"] == ">50K").astype(int))


def judge(rows, outcomes, min_share=0.05):
    return find_subgroups(
        rows.assign(y=outcomes), columns=COLUMNS, target="y", min_share=min_share
    ).judge(0.8)


def three_way_subgroups(rows):
    """Those of about 2% of the rows that need all three conditions: without any one, there would
    be half as many rows again."""
    sizes = {x: rows.groupby(list(x)).size() for k in (2, 3) for x in combinations(COLUMNS, k)}
    found = []
    for columns in combinations(COLUMNS, 3):
        for values, size in sizes[columns][
            (sizes[columns] / len(rows)).between(0.018, 0.022)
        ].items():
            pairs = zip(combinations(columns, 2), combinations(values, 2), strict=True)
            if all(sizes[pair][levels] >= 1.5 * size for pair, levels in pairs):
                found.append(dict(zip(columns, values, strict=True)))
    return found


def rows_of(rows, conditions):
    return np.all([rows[column] == value for column, value in conditions.items()], axis=0)


def plant(rows, n_trials, rng, *, is_real):
    """Counts of batches that name the very subgroup; that name a new one with at least two of
    its conditions; and of all the subgroups that are listed.

    Real incomes are halved in a subgroup that had about the rest's rate, so that it too ends at
    about half of it. Halving a rich subgroup would leave no violation to find.
    """
    real, choices = rows["y"].to_numpy(), three_way_subgroups(rows)
    if is_real:
        inside = (rows_of(rows, conditions) for conditions in choices)
        ratios = [real[x].mean() / real[~x].mean() for x in inside]
        choices = [x for x, ratio in zip(choices, ratios, strict=True) if 0.8 <= ratio <= 1.25]
    tally, before = Counter(), judge(rows, real).subgroups["conditions"].tolist() * is_real
    for conditions in rng.choice(choices, n_trials):
        is_lost = rows_of(rows, conditions) & (rng.random(len(rows)) < 0.5)
        verdict = judge(rows, (real if is_real else rng.permutation(real)) * ~is_lost)
        named = verdict.subgroups["conditions"].tolist()
        is_near = any(len(conditions.items() & x.items()) > 1 for x in named if x not in before)
        tally.update(named=conditions in named, near=is_near, listed=len(named))
    return tally


def shuffle(rows, n_trials, rng, min_share=0.05):
    return Counter(
        judge(rows, rng.permutation(rows["y"]), min_share).outcome for _ in range(n_trials)
    )


def race(rows, targets):
    """Both look for a rate below the average, in the same categories. `bias_scan` has its default
    of ten restarts, and gives one subgroup with no test; ours includes the verdict."""
    from aif360.detectors import bias_scan

    for name, y in ("real", rows["y"]), ("shuffled", rows["y"].sample(frac=1, random_state=0)):
        y = pd.Series(y.to_numpy())
        ours, _ = best_time(lambda y=y: judge(rows, y), 5)
        theirs, _ = best_time(
            lambda y=y: bias_scan(rows[COLUMNS], y, favorable_value=1, overpredicted=True), 1
        )
        figure = f"{theirs / ours:.0f}x ({ours:.3f} s against {theirs:.1f} s)"
        targets.check(f"20x bias_scan, {name} outcomes", figure, theirs >= 20 * ours)


def main(n_trials="200", n_rows=None):
    rows, n, targets, rng = adult_rows(), int(n_trials), Targets(), np.random.default_rng(0)
    if n:
        for name, is_real in ("independent", False), ("real", True):
            tally = plant(rows, n, rng, is_real=is_real)
            figure = f"{tally['named'] / n:.1%} of {n}, in lists of {tally['listed'] / n:.1f}"
            is_met = tally["named"] >= 0.9 * n
            targets.check(f"planted in {name} outcomes, named at least 90%", figure, is_met)
            targets.report("with at least two of its conditions", f"{tally['near'] / n:.1%}")
        tally = shuffle(rows, n, rng)
        figure = f"{tally['fail'] / n:.1%} of {n}"
        targets.check("shuffled outcomes fail at most 5%", figure, tally["fail"] <= 0.05 * n)
        targets.report("shuffled outcomes pass", f"{tally['pass'] / n:.1%}")
        for size, min_share in (30_000, 0.05), (10_000, 0.05), (10_000, 0.2), (5000, 0.25):
            tally = shuffle(rows.head(size), n, rng, min_share)
            targets.report(f"{size:,} rows with min_share={min_share}", dict(tally))
    race(rows.head(int(n_rows or len(rows))), targets)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
