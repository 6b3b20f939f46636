"""Scenarios for the proxy and leakage gates. True values are worked out here, from the chances,
without the product's formulas. The first group leans, and the others are alike."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.trust.simulation import Scenario, counted_table, one_group_apart, row_weights
from fairdisc_plugins import find_proxies, sensitive_leakage

PROXY, LEAK = 0.2, 0.7


def phi(p, q, share):
    return np.sqrt(share * (1 - share) * ((p - q) ** 2 / (share * p + (1 - share) * q)).sum())


def scan(data, method="balanced", **options):
    return find_proxies(data, sensitive="group", method=method, near_duplicates=False, **options)


def levels(name, usual, lean, method="balanced", label="v{}".format):
    def measure(rng, cell):
        shares = [1 / cell.n_groups, *[0.5] * (method == "balanced")]
        chances = one_group_apart(cell, usual, lean, lambda p, q: max(phi(p, q, s) for s in shares))
        kinds = pd.DataFrame({"postcode": [label(k) for k in range(len(usual))]})
        return scan(counted_table(rng, cell, kinds, chances), method)

    return Scenario(f"proxies, {name}", PROXY, measure)


def groups_of(cell):
    return np.repeat(np.arange(cell.n_groups), cell.n_rows)


def numbers(method, draw, name):
    """`draw` has variance one, and the first group is shifted to the true correlation."""

    def measure(rng, cell):
        group, share = groups_of(cell), 1 / cell.n_groups
        is_first = group == 0
        if method == "pearson":
            group = is_first + 0
        shift = cell.truth / np.sqrt((1 - cell.truth**2) * share * (1 - share))
        frame = pd.DataFrame({"group": group, "x": draw(rng, len(group)) + shift * is_first})
        return scan(frame, method, weights=row_weights(rng, cell, len(group)))

    return Scenario(f"proxies, {name} by {method}", PROXY, measure, cost=2, most_rows=50_000)


def repeated_people(varies):
    """Four rows a person, and 40 levels that are the person's or that vary from row to row."""

    def measure(rng, cell):
        lean = np.arange(40) % 2
        chances = one_group_apart(cell, np.full(40, 1 / 40), lean, lambda p, q: phi(p, q, 0.5))
        n, repeats = (cell.n_rows, 1) if varies else (cell.n_rows // 4, 4)
        x = np.concatenate([np.repeat(rng.choice(40, n, p=p), repeats) for p in chances])
        each = len(x) // cell.n_groups // 4 * 4
        x = x.reshape(cell.n_groups, -1)[:, :each].ravel()
        person = np.arange(len(x)) // 4
        frame = pd.DataFrame({"group": person * 4 // each, "person": person, "postcode": x})
        return scan(frame, clusters="person", weights=row_weights(rng, cell, len(x)))

    name = f"proxies, repeated people, levels of each {'row' if varies else 'person'}"
    return Scenario(name, PROXY, measure, cost=2, most_rows=50_000)


def leakage(name, draw):
    """`draw` takes the AUC that the best of all models would reach."""

    def measure(rng, cell):
        group = groups_of(cell)
        frame = pd.DataFrame(draw(rng, group == 0, cell.truth)).assign(group=group)
        return sensitive_leakage(
            frame, sensitive="group", weights=row_weights(rng, cell, len(group))
        )

    return Scenario(f"leakage, {name}", LEAK, measure, equal=0.5, cost=15, most_rows=5000)


def normal_columns(n_columns):
    def draw(rng, is_first, auc):
        shift = norm.ppf(auc) * np.sqrt(2 / n_columns)
        return rng.normal(size=(len(is_first), n_columns)) + shift * is_first[:, None]

    return draw


def postcode(rng, is_first, auc):
    is_odd = rng.random(len(is_first)) < np.where(is_first, auc, 1 - auc)
    return {"postcode": 2 * rng.integers(100, size=len(is_first)) + is_odd}


def rare_flag(rng, is_first, auc):
    return {"flag": rng.random(len(is_first)) < 0.02 + (2 * auc - 1) * is_first}


_MANY, _LONG_TAIL = np.full(200, 1 / 200), 1 / np.arange(1, 201) / (1 / np.arange(1, 201)).sum()
SCENARIOS = [
    levels("a common flag", [0.7, 0.3], [0, 1]),
    levels("a rare flag", [0.998, 0.002], [0, 1]),
    levels("a rare flag by cramers_v", [0.998, 0.002], [0, 1], "cramers_v"),
    levels("200 levels", _MANY, np.arange(200) % 2),
    levels("200 numeric codes by cramers_v", _MANY, np.arange(200) % 4 == 0, "cramers_v", int),
    levels("a long tail of levels", _LONG_TAIL, (np.arange(200) > 20) * (np.arange(200) % 2)),
    numbers("cramers_v", lambda rng, n: rng.normal(size=n), "a number"),
    numbers("pearson", lambda rng, n: rng.normal(size=n), "a number"),
    numbers("pearson", lambda rng, n: rng.exponential(size=n), "a skewed number"),
    repeated_people(varies=False),
    repeated_people(varies=True),
    leakage("one number", normal_columns(1)),
    leakage("twenty weak numbers", normal_columns(20)),
    leakage("200 codes", postcode),
    leakage("a rare flag", rare_flag),
]
