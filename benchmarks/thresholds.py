"""What the gates observe on real data: `FAIRDISC_DATA=... python -m benchmarks.thresholds`.

Each value is followed by the same with the group column shuffled, which is what noise gives.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from fairdisc_plugins import find_proxies, group_discrepancy, outcome_rates, sensitive_leakage
from fairdisc_plugins.datasets import load_adult


def data_sets():
    """The name, frame, group columns, indicators, target, favourable labels and weights of each."""
    folder = Path(os.environ["FAIRDISC_DATA"])
    jobs = ["age", "workclass", "education", "marital-status", "occupation", "hours-per-week"]
    yield "Adult", load_adult(), ["sex", "race"], jobs, "income", ">50K", None
    compas = pd.read_csv(folder / "compas" / "compas.csv").drop(columns="is_recid")
    compas = compas[compas["race"].isin(["African-American", "Caucasian", "Hispanic"])]
    record = ["age", "priors_count", "juv_fel_count", "juv_misd_count", "c_charge_degree"]
    yield "COMPAS", compas, ["sex", "race"], record, "two_year_recid", 0, None
    bank = pd.read_csv(folder / "surveys" / "bank-marketing.csv.gz", sep=";")
    credit = ["job", "education", "default", "housing", "loan"]
    yield "Bank", bank[bank["marital"] != "unknown"], ["marital"], credit, "y", "yes", None
    survey = pd.read_csv(folder / "surveys" / "nonvoters.csv.gz").drop(columns="RespId")
    barriers, voted = [f"Q18_{item}" for item in range(1, 11)], ["always", "sporadic"]
    yield "Nonvoters", survey, ["gender", "race"], barriers, "voter_category", voted, "weight"


def observe(frame, group, indicators, target, favorable, weights):
    scan = {"sensitive": group, "target": target, "weights": weights}
    return (
        group_discrepancy(frame, groups=group, indicators=indicators, weights=weights).value,
        find_proxies(frame, **scan).scores.max(),
        sensitive_leakage(frame, **scan, max_rows=10_000).auc,
        outcome_rates(
            frame, groups=group, target=target, favorable_label=favorable, weights=weights
        ).ratio,
    )


if __name__ == "__main__":
    print(
        "| Data | Groups | Discrepancy | Proxy score | Leakage | Outcome ratio |\n"
        + "|---" * 6
        + "|"
    )
    for name, frame, groups, *rest in data_sets():
        for group in groups:
            shuffled = frame.assign(**{group: np.random.default_rng(0).permutation(frame[group])})
            pairs = zip(observe(frame, group, *rest), observe(shuffled, group, *rest), strict=True)
            print(
                f"| {name} | {group} |",
                " | ".join(f"{a:.2f} ({b:.2f})" for a, b in pairs),
                "|",
                flush=True,
            )
