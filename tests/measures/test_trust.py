"""A quick, seeded run of the simulations in benchmarks/trust/hard_cases.py."""

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import scenarios
from benchmarks.workloads import ADULT_INDICATORS, adult_workload
from fairdisc_plugins import group_discrepancy


@pytest.mark.parametrize("name", scenarios.FALSE_ALARMS)
def test_false_alarms_stay_within_the_significance(name):
    n = 30
    assert scenarios.failure_rate(scenarios.FALSE_ALARMS[name], n) <= binom.ppf(0.99, n, 0.05) / n


@pytest.mark.parametrize("name", scenarios.TRUE_FAULTS)
def test_true_faults_fail(name):
    assert scenarios.failure_rate(scenarios.TRUE_FAULTS[name], 10) == 1


def test_the_threshold_alone_would_fail_nearly_every_small_batch():
    batches = [scenarios.population(np.random.default_rng(seed), [40] * 7) for seed in range(5)]
    results = [group_discrepancy(batch, groups="group") for batch in batches]
    assert {result.judge(0.1, significance=None).outcome for result in results} == {"fail"}


def test_reasons_name_the_cause():
    assert "on 'lone'" in scenarios.blind_spot(np.random.default_rng(0)).reason
    assert "'flag'" in scenarios.rare_group_proxy(np.random.default_rng(0)).reason


def test_the_seed_hardly_moves_the_adult_result():
    adult = adult_workload()
    values = [
        group_discrepancy(adult, groups="sex", indicators=ADULT_INDICATORS, random_state=seed).max
        for seed in range(3)
    ]
    assert values == pytest.approx([0.299] * 3, abs=0.005)
