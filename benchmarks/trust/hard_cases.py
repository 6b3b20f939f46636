"""False alarms, power and stability: `python -m benchmarks.trust.hard_cases [batches] [word ...]`.

With words, only the scenarios whose names hold one of them are run.
"""

import sys

import numpy as np
from scipy.stats import binom

from benchmarks.harness import Targets
from benchmarks.scenarios import FALSE_ALARMS, TRUE_FAULTS, failure_rate
from benchmarks.workloads import ADULT_INDICATORS, adult_workload
from fairdisc_plugins import group_discrepancy


def main(n_batches="500", *words):
    targets, n = Targets(), int(n_batches)

    def chosen(scenarios):
        return {
            k: v for k, v in scenarios.items() if not words or any(w in k for w in words)
        }.items()

    for name, scenario in chosen(FALSE_ALARMS):
        rate = failure_rate(scenario, n)
        met = rate <= binom.ppf(0.975, n, 0.05) / n
        targets.check(f"{name}: at most 5% fail", f"{rate:.1%} of {n}", met)
    for name, scenario in chosen(TRUE_FAULTS):
        rate = failure_rate(scenario, n)
        targets.check(f"{name}: at least 95% fail", f"{rate:.1%} of {n}", rate >= 0.95)
    for name, groups in chosen({"ten seeds by race": "race", "ten seeds by sex": "sex"}):
        adult = adult_workload()
        results = [
            group_discrepancy(adult, groups=groups, indicators=ADULT_INDICATORS, random_state=seed)
            for seed in range(10)
        ]
        spread = max(np.ptp([r.max for r in results]), np.ptp([r.value for r in results]))
        targets.check(f"{name}: moves by at most 0.02", f"{spread:.4f}", spread <= 0.02)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
