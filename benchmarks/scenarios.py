"""Simulated batches whose truth is known. Each scenario draws one batch and returns its verdict."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from benchmarks.workloads import draw_items
from fairdisc_plugins import (
    Baseline,
    discrepancy_drift,
    discrepancy_matrix,
    find_proxies,
    group_discrepancy,
    label_bias,
    outcome_rates,
    prediction_gaps,
    sensitive_leakage,
)
from fairdisc_plugins.measures import find_undeclared

N_CLASSES, N_ITEMS = 6, 8
EVEN = np.full(N_CLASSES, 1 / N_CLASSES)
THRESHOLD = 0.1


@cache
def profiles():
    return np.random.default_rng(2024).dirichlet(np.full(4, 0.3), (N_ITEMS, N_CLASSES))


def population(rng, sizes, shares=None):
    """Groups g0, g1, ... of these sizes, each with its own class shares."""
    shares = shares or [EVEN] * len(sizes)
    classes = [rng.choice(N_CLASSES, n, p=p) for n, p in zip(sizes, shares, strict=True)]
    frame = draw_items(rng, np.concatenate(classes), profiles())
    return frame.assign(group=np.repeat([f"g{g}" for g in range(len(sizes))], sizes))


@cache
def shares_apart(discrepancy):
    """Two sets of class shares with exactly this discrepancy."""
    lean = np.tile([1.0, -1.0], N_CLASSES // 2) / N_CLASSES

    def excess(tilt):
        return discrepancy_matrix([EVEN + tilt * lean, EVEN - tilt * lean]).iloc[0, 1] - discrepancy

    tilt = brentq(excess, 0, 1)
    return [EVEN + tilt * lean, EVEN - tilt * lean]


def discrepancy_verdict(frame, **options):
    return group_discrepancy(frame, groups="group", **options).judge(THRESHOLD)


def unrelated_columns(rng, n_rows, n_columns):
    """Normal, skewed, binary, rare and many-level columns in turn."""
    kinds = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.lognormal(sigma=2, size=n_rows),
        lambda: rng.integers(2, size=n_rows),
        lambda: rng.random(n_rows) < 0.05,
        lambda: rng.integers(5, size=n_rows).astype(str),
        lambda: rng.integers(25, size=n_rows).astype(str),
    ]
    return pd.DataFrame({f"c{j}": kinds[j % len(kinds)]() for j in range(n_columns)})


def unrelated_with_sex(rng, n_rows=100, n_columns=30):
    return unrelated_columns(rng, n_rows, n_columns).assign(sex=np.arange(n_rows) % 2)


def outcomes(rng, sizes=(40,) * 7):
    """Every group has the same outcome rate and the same classifier."""
    n_rows = sum(sizes)
    y = rng.random(n_rows) < 0.4
    columns = {"y": y, "p": y ^ (rng.random(n_rows) < 0.2), "stratum": rng.integers(3, size=n_rows)}
    return pd.DataFrame(
        {"group": rng.choice(len(sizes), n_rows, p=np.divide(sizes, n_rows)), **columns}
    )


@cache
def drift_baseline():
    return Baseline.fit(population(np.random.default_rng(7), [2000] * 7), groups="group")


def proxy_alarm(method):
    return lambda rng: find_proxies(unrelated_with_sex(rng), sensitive="sex", method=method).judge()


def label_alarm(metric, threshold):
    def scenario(rng):
        bias = label_bias(outcomes(rng), groups="group", target="y", strata="stratum")
        return bias.judge(threshold, metric=metric)

    return scenario


def weighted_alarm(rng):
    frame = population(rng, [100] * 7)
    # Heavy weights that follow an indicator are the hard case for an effective sample size.
    weights = rng.lognormal(sigma=0.7, size=len(frame)) * np.where(frame["q0"] == 0, 4, 1)
    return discrepancy_verdict(frame, weights=weights)


def undeclared_alarm(rng):
    return find_undeclared(unrelated_with_sex(rng), target="sex", declared=[]).judge()


def blind_spot(rng):
    frame = population(rng, [500, 500])
    frame["lone"] = rng.random(len(frame)) < np.where(frame["group"] == "g0", 0.1, 0.9)
    return discrepancy_verdict(frame)


def rare_group_proxy(rng):
    frame = unrelated_columns(rng, 5000, 6).assign(
        group=np.where(np.arange(5000) < 50, "few", "many")
    )
    frame["flag"] = rng.random(len(frame)) < np.where(frame["group"] == "few", 0.9, 0.2)
    return find_proxies(frame, sensitive="group").judge()


def true_gap(sizes):
    shares = [*shares_apart(2 * THRESHOLD), EVEN][: len(sizes)]
    return lambda rng: discrepancy_verdict(population(rng, sizes, shares))


def true_drift(rng):
    batch = population(rng, [500] * 7, [*shares_apart(2 * THRESHOLD), *[EVEN] * 5])
    return discrepancy_drift(batch, baseline=drift_baseline()).judge(THRESHOLD)


FALSE_ALARMS = {
    "discrepancy, 7 groups of 40": lambda rng: discrepancy_verdict(population(rng, [40] * 7)),
    "discrepancy, groups of 1 to 500": lambda rng: discrepancy_verdict(
        population(rng, [1, 2, 3, 5, 10, 30, 500])
    ),
    "discrepancy, uneven weights": weighted_alarm,
    "proxies, 100 rows x 30": proxy_alarm("balanced"),
    "proxies by Pearson": proxy_alarm("pearson"),
    "undeclared columns": undeclared_alarm,
    "leakage": lambda rng: sensitive_leakage(unrelated_with_sex(rng), sensitive="sex").judge(0.55),
    "drift": lambda rng: discrepancy_drift(
        population(rng, [40] * 7), baseline=drift_baseline()
    ).judge(THRESHOLD),
    "outcome ratio": lambda rng: outcome_rates(outcomes(rng), groups="group", target="y").judge(),
    "prediction gap": lambda rng: prediction_gaps(
        outcomes(rng), groups="group", target="y", prediction="p"
    ).judge(THRESHOLD, metric="worst"),
    **{f"label bias, {m}": label_alarm(m, THRESHOLD) for m in ("CI", "DPL", "TVD", "CDDL")},
    "label bias, KL": label_alarm("KL", 0.02),
}
TRUE_FAULTS = {
    "discrepancy of twice the threshold": true_gap([500, 500]),
    "the same, with a group of two rows": true_gap([500, 500, 2]),
    "an indicator that classes cannot see": blind_spot,
    "a proxy for 1% of the rows": rare_group_proxy,
    "drift of twice the threshold": true_drift,
}


def failure_rate(scenario, n_batches):
    verdicts = [scenario(np.random.default_rng(seed)) for seed in range(n_batches)]
    return np.mean([verdict.outcome == "fail" for verdict in verdicts])
