"""How near `debias` comes to the least change: against brute force, and against full raking.

    python -m benchmarks.repair [--cases N]

Brute force tries every set of columns. For each it gives every distinct row a weight of its own,
and maximises the effective rows by SLSQP, with the gates' own bounds as the constraints. Like
`debias`, it keeps each group's total weight, as shrinking a group would flatter the count.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from fairdisc_plugins import debias, run_suite
from fairdisc_plugins import gates as fair
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.preprocessing import LatentClassReweighing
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
    """The largest effective share at which both gates pass, or 0."""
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

    best = minimize(
        lambda logs: -effective(weights(logs)) / len(cell),
        np.zeros(cell.max() + 1),
        method="SLSQP",
        bounds=[(-6, 3)] * (cell.max() + 1),
        constraints={"type": "ineq", "fun": room},
        options={"eps": 1e-4, "ftol": 1e-5, "maxiter": 60},
    )
    return -best.fun if room(best.x).min() > -1e-4 else 0.0


def brute_force(frame):
    """The most data that any choice leaves, and the columns that it keeps."""
    best = 0.0, ()
    for n_kept in range(len(FEATURES), 0, -1):
        for kept in itertools.combinations(FEATURES, n_kept):
            if n_kept / len(FEATURES) > best[0]:
                share = best_weights(frame[["g", *kept, "y"]])
                best = max(best, (share * (share >= 0.5) * n_kept / len(FEATURES), kept))
    return best


def against_brute_force(n_cases):
    print("case  debias  brute force  kept by each")
    for seed in range(n_cases):
        frame = small_case(seed)
        best, kept = brute_force(frame)
        try:
            fixed = debias(frame, GATES)
            own = [name for name in FEATURES if name not in fixed.removed]
            left = fixed.effective_rows[1] / len(frame) * len(own) / len(FEATURES)
        except ValueError:
            own, left = [], 0.0
        print(f"{seed:4}  {left:6.3f}  {best:11.3f}  {''.join(own)}, {''.join(kept)}", flush=True)


def against_full_raking():
    adult = load_adult()
    indicators = ["age", "workclass", "education", "marital-status", "occupation", "hours-per-week"]
    print("\nAdult by  effective share: debias  full raking")
    for groups in "sex", "race":
        gate = fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns=groups, indicator_columns=indicators, threshold=0.1
        )
        fixed = debias(adult, [gate])
        with warnings.catch_warnings(action="ignore"):
            _, raked = LatentClassReweighing(groups, indicators=indicators).fit_transform(adult)
        status = run_suite(adult.assign(fairdisc_weight=raked), fixed.suite).status
        own, full = fixed.effective_rows[1] / len(adult), effective(raked) / len(adult)
        print(f"{groups:8}  {own:23.3f}  {full:11.3f} ({status})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=12)
    against_brute_force(parser.parse_args().cases)
    against_full_raking()
