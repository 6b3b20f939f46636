"""Scenarios for the ratio, label bias and prediction gates. True values are worked out here, from
the chances, without the product's formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from benchmarks.trust.simulation import Scenario, counted_table, one_group_apart
from fairdisc_plugins import label_bias, outcome_rates, prediction_gaps

OUTCOME = {"groups": "group", "target": "y", "favorable_label": 1}
LABEL_DISTANCES = {
    "DPL": lambda p, q: abs(p[1] - q[1]),
    "KL": lambda p, q: max(entropy(p, q), entropy(q, p)),
    "JS": lambda p, q: jensenshannon(p, q) ** 2,
    "LP": lambda p, q: np.linalg.norm(p - q),
    "TVD": lambda p, q: np.abs(p - q).sum() / 2,
    "KS": lambda p, q: np.abs(p - q).max(),
}


def ratio(rate):
    def measure(rng, cell):
        rates = np.array([rate * cell.truth, *[rate] * (cell.n_groups - 1)])
        table = counted_table(rng, cell, pd.DataFrame({"y": [0, 1]}), np.c_[1 - rates, rates])
        return outcome_rates(table, **OUTCOME, compare_adverse=False)

    return Scenario(f"ratio, rate {rate:.0%}", 0.8, measure, equal=1.0)


def adverse_ratio(rng, cell):
    """The favourable rates are so high that only the adverse ones can differ by much."""
    adverse = np.array([0.05 / cell.truth, *[0.05] * (cell.n_groups - 1)])
    table = counted_table(rng, cell, pd.DataFrame({"y": [0, 1]}), np.c_[adverse, 1 - adverse])
    return outcome_rates(table, **OUTCOME)


def ratio_within_strata(rng, cell):
    """The first group is mostly in the stratum where the outcome is rare."""
    rates = (
        np.array([[0.15, 0.6]] * cell.n_groups) * np.c_[[cell.truth, *[1] * (cell.n_groups - 1)]]
    )
    shares = np.array([[0.7, 0.3], *[[0.4, 0.6]] * (cell.n_groups - 1)])
    kinds = pd.DataFrame({"band": [0, 1, 0, 1], "y": [0, 0, 1, 1]})
    table = counted_table(rng, cell, kinds, np.c_[shares * (1 - rates), shares * rates])
    return outcome_rates(table, **OUTCOME, strata="band")


def labels(metric, threshold, usual, lean):
    def measure(rng, cell):
        chances = one_group_apart(cell, usual, lean, LABEL_DISTANCES[metric])
        kinds = pd.DataFrame({"y": range(len(usual))})
        return label_bias(counted_table(rng, cell, kinds, chances), **OUTCOME)

    name = f"label bias {metric}, {len(usual)} labels, rate {usual[1]:.0%}"
    return Scenario(name, threshold, measure, metric=metric)


def class_imbalance(rng, cell):
    shares = np.array([(1 - cell.truth) / (1 + cell.truth), *[1] * (cell.n_groups - 1)])
    sizes = rng.multinomial(cell.n_rows * cell.n_groups, shares / shares.sum())
    chances = np.tile([0.7, 0.3], (cell.n_groups, 1))
    table = counted_table(rng, replace(cell, n_rows=sizes), pd.DataFrame({"y": [0, 1]}), chances)
    return label_bias(table, **OUTCOME)


def conditional_disparity(rng, cell):
    def cddl(p, q):
        own, both = p.reshape(3, 2), (p + q).reshape(3, 2)
        return abs(both.sum(axis=1) / 2 @ (own / both @ [1, -1]))

    usual = np.array([[0.45, 0.05], [0.2, 0.1], [0.08, 0.12]]).ravel()
    kinds = pd.DataFrame({"band": np.repeat([0, 1, 2], 2), "y": [0, 1] * 3})
    table = counted_table(rng, cell, kinds, one_group_apart(cell, usual, [0, -1] * 3, cddl))
    return label_bias(table, **OUTCOME, strata="band")


def predictions(metric, threshold, base, tpr, fpr):
    def measure(rng, cell):
        gaps = np.array([cell.truth, *[0] * (cell.n_groups - 1)])
        hits = tpr + gaps * (metric != "false_positive_rate")
        slips = fpr + gaps * (metric in ("demographic_parity", "false_positive_rate"))
        chances = np.c_[1 - slips, slips, 1 - hits, hits] * np.repeat([1 - base, base], 2)
        kinds = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0, 1, 0, 1]})
        return prediction_gaps(counted_table(rng, cell, kinds, chances), **OUTCOME, prediction="p")

    selected = base * tpr + (1 - base) * fpr
    return Scenario(f"{metric}, {selected:.0%} selected", threshold, measure, metric=metric)


SCENARIOS = [
    ratio(0.3),
    ratio(0.05),
    ratio(0.9),
    Scenario("ratio, rate 95%, of the adverse outcome", 0.8, adverse_ratio, equal=1.0),
    Scenario("ratio, rates within strata", 0.8, ratio_within_strata, equal=1.0),
    predictions("demographic_parity", 0.1, 0.3, 0.65, 0.15),
    predictions("demographic_parity", 0.03, 0.05, 0.5, 0.02),
    predictions("equal_opportunity", 0.1, 0.3, 0.65, 0.15),
    predictions("false_positive_rate", 0.05, 0.3, 0.65, 0.03),
    predictions("equalized_odds", 0.1, 0.3, 0.65, 0.15),
    labels("DPL", 0.1, [0.7, 0.3], [0, -1]),
    labels("KL", 0.05, [0.7, 0.3], [0, -1]),
    labels("KL", 0.05, [0.95, 0.05], [0, -1]),
    labels("KL", 0.05, [0.5, 0.3, 0.15, 0.05], [0, 0, 0, -1]),
    labels("JS", 0.01, [0.5, 0.3, 0.15, 0.05], [0, -1, 0, 0]),
    labels("LP", 0.15, [0.5, 0.3, 0.15, 0.05], [0, -1, 0, 0]),
    labels("TVD", 0.1, [0.5, 0.3, 0.15, 0.05], [0, -1, 0, -1]),
    labels("KS", 0.1, [0.5, 0.3, 0.15, 0.05], [0, -1, 0, 0]),
    Scenario("label bias CI", 0.1, class_imbalance, metric="CI"),
    Scenario("label bias CDDL", 0.1, conditional_disparity, metric="CDDL"),
]
