"""Whether the class discrepancy's bounds cover a refit: `python -m benchmarks.trust.refits [n]`.

Random samples of public data are fitted afresh, and set beside the value on all its rows.
"""

import os
import sys
from pathlib import Path

import pandas as pd

from benchmarks.harness import Targets
from benchmarks.papers.common import read
from benchmarks.workloads import ADULT_INDICATORS, adult_workload
from fairdisc_plugins import group_discrepancy


def studies():
    adult = adult_workload()
    bank = pd.read_csv(Path(os.environ["FAIRDISC_DATA"], "surveys/bank-marketing.csv.gz"), sep=";")
    compas = read("compas/compas.csv")
    voters = read("surveys/nonvoters.csv.gz")
    customers = ["age", "job", "education", "housing", "loan", "contact", "y"]
    records = ["age", "sex", "priors_count", "c_charge_degree", "decile_score", "two_year_recid"]
    answers = ["Q2_1", "Q3_1", "Q3_2", "Q4_1", "Q5", "Q23", "Q30", "ppage", "educ"]
    return {
        "Adult by sex": (adult, "sex", ADULT_INDICATORS),
        "Adult by race": (adult[adult["race"].isin(["White", "Black"])], "race", ADULT_INDICATORS),
        "Bank": (bank[bank["marital"].isin(["single", "married"])], "marital", customers),
        "COMPAS": (compas[compas["race"].isin(["Caucasian", "African-American"])], "race", records),
        "Nonvoters": (voters[voters["race"].isin(["White", "Black"])], "race", answers),
    }


def main(n_samples="20"):
    targets, n = Targets(), int(n_samples)
    for name, (frame, groups, indicators) in studies().items():
        options = {"groups": groups, "indicators": indicators, "per_indicator": False}
        whole = group_discrepancy(frame, **options).class_value
        for size in (300, 1000, 3000):
            results = [
                group_discrepancy(frame.sample(size, random_state=100 + seed), **options)
                for seed in range(n)
            ]
            pairs = pd.concat([result.pairs for result in results])
            n_held = (pairs["low"].le(whole) & pairs["high"].ge(whole)).sum()
            spread = f"{pairs['class_value'].min():.2f} to {pairs['class_value'].max():.2f}"
            title = f"{name}, {size:,} rows: the 95% interval holds {whole:.2f}"
            targets.check(title, f"{n_held} of {n}, from values of {spread}", n_held >= 0.85 * n)
            if (name, size) == ("Adult by sex", 1000):
                outcomes = [result.judge(0.15).outcome for result in results]
                met = outcomes.count("fail") >= 0.85 * n and "pass" not in outcomes
                figure = f"{outcomes.count('fail')} fail and {outcomes.count('pass')} pass of {n}"
                targets.check("At 0.15, at least 85% fail and none passes", figure, met)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
