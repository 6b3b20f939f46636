"""How often real gaps fail and equal groups pass: `python -m benchmarks.trust.power [batches]`."""

import sys
from dataclasses import replace

from scipy.stats import beta, binom

from benchmarks.harness import Targets
from benchmarks.scenarios import population
from benchmarks.trust.discrepancy import indicator
from benchmarks.trust.outcomes import predictions, ratio
from benchmarks.trust.simulation import Cell, Scenario, simulate
from fairdisc_plugins import group_discrepancy

FIRST_RELEASE = {
    Cell(ratio(0.5), 1.5, 100): 0.59,
    Cell(ratio(0.5), 1.5, 500): 0.96,
    Cell(ratio(0.2), 2, 100): 0.30,
    Cell(ratio(0.05), 2.5, 200): 0.19,
    Cell(predictions("demographic_parity", 0.05, 0.5, 0.65, 0.15), 2, 100): 0.24,
    Cell(indicator("a common flag", [0.7, 0.3], [0, 1]), 1.5, 60): 0.66,
}
"""The share of these batches that version 0.1.0 failed, out of 200."""


def all_defaults(rng, cell):
    return group_discrepancy(population(rng, [cell.n_rows] * 2), groups="group")


EQUAL_GROUPS = [
    Cell(ratio(0.3), 0, 2000),
    Cell(predictions("demographic_parity", 0.1, 0.3, 0.65, 0.15), 0, 2000),
    Cell(Scenario("discrepancy with every default", 0.1, all_defaults, cost=20), 0, 1000),
    Cell(replace(indicator("twelve levels", [1 / 12] * 12, [0] * 12), cost=2), 0, 1000),
]


def keeps_power(n_failed, n_batches, before):
    """Within the errors of both simulations."""
    least = beta.ppf(0.025, 200 * before, 200 * (1 - before) + 1)
    return n_failed >= binom.ppf(0.01, n_batches, least)


def main(n_batches="2000"):
    targets, n = Targets(), int(n_batches)
    for cell, before in FIRST_RELEASE.items():
        tally = simulate(cell, n)
        figure = f"{tally['fail'] / n:.1%} fail and {tally['pass'] / n:.1%} pass"
        targets.check(f"{cell}: {before:.0%} fail", figure, keeps_power(tally["fail"], n, before))
    for cell in EQUAL_GROUPS:
        drawn = n // cell.scenario.cost
        share = simulate(cell, drawn)["pass"] / drawn
        targets.check(f"{cell}: at least 95% pass", f"{share:.1%} of {drawn}", share >= 0.95)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
