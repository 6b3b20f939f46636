"""How often a history raises a false alarm, how soon it blocks, and what it costs.

    python -m benchmarks.history errors [--years 1000]
    python -m benchmarks.history costs [--rows 2000000]

Years are drawn as counts, and judged by the product's own pooling and rule. To keep them cheap, a
day is passed to the product only if some window is near enough to failing that it might. The run
checks that margin on the failures that it finds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.harness import Targets, best_time
from fairdisc_plugins import run_suite, run_suite_by
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.gates import ExpectOutcomeRatioToBeAbove, Suite
from fairdisc_plugins.gates._plans import plan_of
from fairdisc_plugins.history import Counted, Pooling
from fairdisc_plugins.history._pooling import Past
from fairdisc_plugins.history._tally import ROWS, Part, Tally, token
from fairdisc_plugins.verdicts import WINDOWS, Rule

GATE = ExpectOutcomeRatioToBeAbove(group_columns="group", target_column="hired", favorable_label=1)
A_DAY, RATE = 100, 0.2
MARGIN = 0.6
"""In standard errors."""


class Days:
    """`hired` is days x groups."""

    def __init__(self, hired):
        self.hired, labels = hired, [f"g{g}" for g in range(hired.shape[1])]
        self.names = {token("", label): label for label in [*labels, 0, 1]}
        self.cells = [f"{token('', g)},{token('', y)}" for g in labels for y in (0, 1)]
        self.pooling = Pooling(plan_of(GATE), "", Rule(0.8), GATE.measure, None)
        self.tallies, self.failed = {}, {}

    def tally(self, day):
        if day not in self.tallies:
            rows = np.column_stack([A_DAY - self.hired[day], self.hired[day]]).reshape(-1, 1, 1)
            part = Part(self.cells, rows.repeat(3, axis=1) + 0.0)
            self.tallies[day] = Tally({ROWS: part}, {}, self.names)
        return self.tallies[day]

    def status(self, day):
        earlier = [(str(k), self.tally(k)) for k in range(day - 1, max(day - WINDOWS[-1], -1), -1)]
        past = Past(earlier, failing=self.failed.get(day - 1, ()))
        run = self.pooling.judge(Counted(str(day), self.tally(day)), past)
        if run.verdict.outcome == "fail":
            self.failed[day] = set(run.keys)
        return run.verdict.outcome

    def first_alarm(self, start=0):
        """The first day from `start` on that blocks, or None."""
        sums = np.vstack([np.zeros(self.hired.shape[1]), self.hired.cumsum(axis=0)])
        days, largest = np.arange(1, len(sums)), np.zeros(len(self.hired))
        for size in WINDOWS:
            n = A_DAY * np.minimum(days, size)
            rates = (sums[days] - sums[np.maximum(days - size, 0)]) / n[:, None]
            low, high = rates.min(axis=1), rates.max(axis=1)
            z = 2 * (np.arcsin(high**0.5) - np.arcsin(low**0.5)) * np.sqrt(n / 2)
            largest = np.maximum(largest, z)
        pairs = self.hired.shape[1] * (self.hired.shape[1] - 1) / 2
        needed = -ndtri(0.05 / 365 / len(WINDOWS) / pairs / 2)
        for day in np.flatnonzero(largest > needed - MARGIN):
            if day >= start and self.status(day) in ("fail", "unchecked"):
                assert largest[day] > needed - MARGIN / 2, "the margin is too narrow"
                return int(day)
        return None


def draw(rng, ratios, n_groups=2):
    """A day for each ratio, which is that of the last group's rate to the others'."""
    rates = np.full((len(ratios), n_groups), RATE)
    rates[:, -1] *= ratios
    return Days(rng.binomial(A_DAY, rates))


def alarms_in_fair_years(rng, years, n_groups):
    runs = progress(range(years), "Fair years")
    return np.mean([draw(rng, [1.0] * 365, n_groups).first_alarm() is not None for _ in runs])


def days_to_block(rng, runs, fair_days, n_groups=2):
    found = (
        draw(rng, [1.0] * fair_days + [0.6] * 90, n_groups).first_alarm(fair_days)
        for _ in range(runs)
    )
    return [np.inf if day is None else day - fair_days + 1 for day in found]


def days_to_pass(rng, runs, n_groups=2):
    years = (draw(rng, [1.0] * 90, n_groups) for _ in range(runs))
    return [next((d + 1 for d in range(90) if x.status(d) == "pass"), np.inf) for x in years]


def errors(targets, years):
    rng, runs = np.random.default_rng(0), max(years // 10, 5)
    for n_groups in (2, 7):
        share = alarms_in_fair_years(rng, years, n_groups)
        name = f"Fair years of {n_groups} groups with an alarm, at most 5%"
        targets.check(name, f"{share:.1%} of {years}", share <= 0.05)
    for fair_days in (0, 5, 30, 300):
        median, late = np.quantile(days_to_block(rng, runs, fair_days), [0.5, 0.9], method="higher")
        name = f"Median days to block a fall to 0.6 after {fair_days} fair days, at most 10"
        targets.check(name, f"{median:g}, and {late:g} for nine in ten", median <= 10)
    targets.report("The same with 7 groups", np.median(days_to_block(rng, runs, 30, 7)))
    days = np.array(days_to_pass(rng, runs))
    shown = f"median {np.median(days):g}, and {np.mean(days <= 30):.0%} by day 30"
    targets.check("Days until fair data passes", shown, np.mean(days <= 30) >= 0.95)
    fair, unfair = (
        np.mean([draw(rng, [ratio] * 100).status(99) == "pass" for _ in range(years)])
        for ratio in (1.0, 0.79)
    )
    targets.report("Fair data that passes on day 100", f"{fair:.1%}")
    targets.check("A ratio of 0.79 that does, at most 5%", f"{unfair:.1%}", unfair <= 0.05)
    held, recovery = [], []
    for _ in range(max(runs // 2, 5)):
        year = draw(rng, [1.0] * 30 + [0.6] * 40 + [1.0] * 60)
        held += [year.status(day) == "fail" for day in range(year.first_alarm(30) + 1, 70)]
        recovery.append(next(d - 69 for d in range(70, 130) if year.status(d) != "fail"))
    targets.report("Days at 0.6 that block, once one has", f"{np.mean(held):.1%}")
    targets.report("Median days until mended data is let through", np.median(recovery))


def table(rows, days):
    rng = np.random.default_rng(0)
    columns = {"group": rng.choice(["a", "b"], rows), "hired": (rng.random(rows) < RATE) + 0}
    return pd.DataFrame(columns | {"day": np.datetime64("2024-01-01") + np.arange(rows) % days})


def costs(targets, rows, stored):
    with tempfile.TemporaryDirectory() as name:
        folder, batch = Path(name), table(200, 1)
        run_suite_by(table(200 * stored, stored), [GATE], "day", history=folder / "long.db")
        alone = best_time(lambda: run_suite(batch, [GATE]), 9)[0]
        options = {"history": folder / "long.db", "batch": "2030-01-01"}
        extra = best_time(lambda: run_suite(batch, [GATE], **options), 9)[0] - alone
        name = f"What {stored:,} stored batches add to a check, at most 100 ms"
        targets.check(name, f"{1000 * extra:.0f} ms", extra <= 0.1)

        table(rows, 365).to_parquet(folder / "year.parquet")
        (folder / "suite.json").write_text(Suite.of([GATE]).to_json())

        def check(*options):
            start = ["-c", "from fairdisc_plugins.cli import main; main()", "check"]
            command = [sys.executable, *start, "year.parquet", "--suite", "suite.json", *options]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert "Suite " in done.stdout, done.stderr

        whole, _ = best_time(check)
        by_day, _ = best_time(lambda: check("--by", "day", "--history", "year.db"))
        name = f"A backfill of 365 days in {rows:,} rows, at most three checks"
        targets.check(name, f"{by_day:.1f} s against {whole:.1f} s", by_day <= 3 * whole)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["errors", "costs"])
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--stored", type=int, default=1000)
    given = parser.parse_args()
    targets = Targets()
    if given.part == "errors":
        errors(targets, given.years)
    else:
        costs(targets, given.rows, given.stored)
    targets.finish()
