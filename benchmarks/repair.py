"""How near `debias` comes to the least change: against brute force, and against full raking.

    python -m benchmarks.repair [--cases N]

Brute force tries every set of columns. For each it gives every distinct row a weight of its own,
and maximises the effective rows by SLSQP, with the gates' own bounds as the constraints. Like
`debias`, it keeps each group's total weight, as shrinking a group would flatter the count.
"""

import argparse
import itertools
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.harness import Targets, best_time
from fairdisc_plugins import debias, run_suite
from fairdisc_plugins import gates as fair
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.preprocessing import LatentClassReweighing
from fairdisc_plugins.repair import UnreachableSuiteError
from fairdisc_plugins.tables import frame_table
from fairdisc_plugins.verdicts import Rule

FEATURES = ["a", "b", "c"]
GATES = [
    fair.ExpectOutcomeRatioToBeAbove(group_columns="g", target_column="y", favorable_label=1),
    fair.ExpectNoIndirectSensitiveAttributes(
        sensitive_columns="g", target_column="y", threshold=0.2
    ),
]


def small_case(seed, n=3000):
    """Three binary features, which stand in for the group to any degree, and an uneven outcome."""
    rng = np.random.default_rng(seed)
    group = rng.random(n) < rng.uniform(0.25, 0.5)
    shared = rng.normal(size=n) * rng.uniform(0, 1.5)
    columns = {
        name: rng.random(n) < expit(rng.uniform(0.3, 4.5) * (group - 0.5) + shared)
        for name in FEATURES
    }
    outcome = rng.random(n) < expit(columns["a"] - 1.0 + rng.uniform(0, 1) * group)
    return pd.DataFrame({"g": group, **columns, "y": outcome}).astype(int)


def effective(weights):
    return weights.sum() ** 2 / (weights @ weights)


def best_weights(frame):
    """The largest effective share at which both gates pass, or 0. SLSQP can stop short, so it
    starts both from equal weights and from those of `debias`."""
    cell = frame.groupby(list(frame)).ngroup().to_numpy()
    group = frame["g"].to_numpy()

    def weights(logs):
        raw = np.exp(logs)[cell]
        return raw * (np.bincount(group) / np.bincount(group, raw))[group]

    def room(logs):
        table, found = frame_table(frame, weights(logs), "sampling"), []
        for gate in GATES:
            standing = Rule(gate.threshold).assess(gate.measure(table).evidence())
            excess = standing.excess(standing.worst_case(np.arange(len(standing.values))))
            found += [-excess.max()] if gate is GATES[0] else sorted(-excess)
        return np.array(found)

    def descend(start):
        best = minimize(
            lambda logs: -effective(weights(logs)) / len(cell),
            start,
            method="SLSQP",
            bounds=[(-6, 3)] * len(start),
            constraints={"type": "ineq", "fun": room},
            options={"eps": 1e-4, "ftol": 1e-5, "maxiter": 60},
        )
        return -best.fun if room(best.x).min() > -1e-4 else 0.0

    starts = [np.zeros(cell.max() + 1)]
    with suppress(UnreachableSuiteError):
        own = debias(frame, GATES, keep=list(frame), min_effective_share=0).weights
        starts += [] if own is None else [np.log(own.groupby(cell).mean().to_numpy())]
    return max(map(descend, starts))


def brute_force(frame):
    """The most data that any choice leaves, and the columns that it keeps."""
    best = 0.0, ()
    for n_kept in range(len(FEATURES), 0, -1):
        for kept in itertools.combinations(FEATURES, n_kept):
            if n_kept / len(FEATURES) > best[0]:
                share = best_weights(frame[["g", *kept, "y"]])
                best = max(best, (share * (share >= 0.5) * n_kept / len(FEATURES), kept))
    return best


def against_brute_force(targets, n_cases):
    for seed in range(n_cases):
        frame = small_case(seed)
        (best, kept), fixed = brute_force(frame), debias(frame, GATES)
        own = [name for name in FEATURES if name not in fixed.removed]
        left = fixed.effective_rows[1] / len(frame) * len(own) / len(FEATURES)
        figures = f"{left:.3f} with {''.join(own)}, against {best:.3f} with {''.join(kept)}"
        targets.report(f"Data left in case {seed}, against brute force", figures)


def against_full_raking(targets):
    adult = load_adult()
    indicators = ["age", "workclass", "education", "marital-status", "occupation", "hours-per-week"]
    for groups in "sex", "race":
        gate = fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns=groups, indicator_columns=indicators, threshold=0.1
        )
        with warnings.catch_warnings(action="ignore"):
            _, raked = LatentClassReweighing(groups, indicators=indicators).fit_transform(adult)
        own, full = (
            debias(adult, [gate]).effective_rows[1] / len(adult),
            effective(raked) / len(adult),
        )
        name = f"Effective share on Adult by {groups}, against full raking"
        targets.check(name, f"{own:.3f} against {full:.3f}", own > full)


def against_a_check(targets):
    adult, suite = load_adult(), Path(__file__).parents[1] / "example_suites" / "adult.json"
    checking, _ = best_time(lambda: run_suite(adult, suite))
    repairing, _ = best_time(lambda: debias(adult, suite))
    targets.report(
        "Adult's example suite", f"{repairing:.1f} s, against {checking:.1f} s to check it"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=8, help="Each takes up to half a minute.")
    n_cases, targets = parser.parse_args().cases, Targets()
    against_brute_force(targets, n_cases)
    against_full_raking(targets)
    against_a_check(targets)
    targets.finish()
