"""The audit's speed and limits: `python -m benchmarks.audit [case ...]`.

Commands are timed whole, each in a new process, with the compiled kernels already on disk.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Targets, best_time
from benchmarks.latent import stepmix
from benchmarks.workloads import ADULT_INDICATORS, adult_workload, categorical_mixture, to_codes
from fairdisc_plugins import audit
from fairdisc_plugins.datasets import load_adult

MEMORY_CAP_MB = 2000
REFUSAL_SECONDS = 10
ADULT = ["--sensitive", "sex,race", "--target", "income", "--favorable", ">50K"]
# A forked child's peak would include this process's memory, so the command reports its own.
_COMMAND = """
import atexit, os, sys
def report():
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    open(os.environ["PEAK_FILE"], "w").write(peak.split()[1])
atexit.register(report)
from fairdisc_plugins.cli import main
main()
"""


class Run(NamedTuple):
    code: int
    output: str
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def fairdisc(folder, *arguments):
    peak, start = folder / "peak", time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _COMMAND, *arguments],
        cwd=folder,
        env=os.environ | {"PEAK_FILE": str(peak)},
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    return Run(done.returncode, done.stdout + done.stderr, seconds, int(peak.read_text()) / 1000)


def help_text(targets, folder):
    seconds = min(fairdisc(folder, "--help").seconds for _ in range(5))
    targets.check("--help in under 0.5 s", f"{seconds:.2f} s", seconds < 0.5)


def adult(targets, folder):
    frame = load_adult()
    frame.to_csv(folder / "adult.csv", index=False)
    roles = {"sensitive": ["sex", "race"], "target": "income", "favorable_label": ">50K"}
    warm, _ = best_time(lambda: audit(frame, **roles).to_html(), repeat=2)
    runs = {
        "command, by sex and race": fairdisc(folder, "audit", "adult.csv", *ADULT),
        "command, with no options": fairdisc(folder, "audit", "adult.csv"),
    }
    peer, _ = stepmix(to_codes(adult_workload()[ADULT_INDICATORS]), 5, "categorical", n_starts=1)
    targets.report("one StepMix start", f"{peer:.1f} s")
    targets.check("Adult, function and page, within one start", f"{warm:.1f} s", warm <= peer)
    for name, run in runs.items():
        targets.check(
            f"Adult, {name}, within two starts", run, run.code == 0 and run.seconds <= 2 * peer
        )


def people(n_rows, n_columns=8, n_groups=2):
    rng = np.random.default_rng(0)
    frame = categorical_mixture(n_rows, n_columns, 4, 5)
    frame["group"] = [f"g{k}" for k in rng.integers(n_groups, size=n_rows)]
    frame["hired"] = rng.random(n_rows) < 0.2 + 0.1 * frame["q0"]
    return frame


def with_postcodes(n_rows, n_levels):
    frame = people(n_rows)
    half = np.random.default_rng(1).integers(n_levels // 2, size=n_rows)
    return frame.assign(postcode=[f"P{k}" for k in 2 * half + (frame["group"] == "g0")])


def audit_of(folder, frame):
    frame.to_csv(folder / "in.csv", index=False)
    return fairdisc(folder, "audit", "in.csv", "--sensitive", "group", "--target", "hired")


def within(name, make, expected="Report:"):
    def case(targets, folder):
        run = audit_of(folder, make())
        works = run.code == 0 and expected in run.output and "Not checked" not in run.output
        targets.check(name, run, works and run.megabytes < MEMORY_CAP_MB)

    return case


def refusals(targets, folder):
    for name, frame in {
        "5,000 groups": people(100_000, n_groups=5000),
        "a 100,000-level postcode": with_postcodes(500_000, 100_000),
        "20,000 columns": pd.DataFrame(np.ones((500, 20_000), int)).add_prefix("c"),
    }.items():
        run = audit_of(folder, frame)
        is_quick = run.seconds < REFUSAL_SECONDS and run.megabytes < MEMORY_CAP_MB
        targets.check(f"refuses {name}", run, run.code == 2 and "limit" in run.output and is_quick)


CASES = {
    "help": help_text,
    "adult": adult,
    "groups": within("200 groups, 50,000 rows", lambda: people(50_000, n_groups=200)),
    "postcodes": within(
        "a 10,000-level postcode, 100,000 rows", lambda: with_postcodes(100_000, 10_000), "postcode"
    ),
    "columns": within("1,000 columns, 20,000 rows", lambda: people(20_000, n_columns=1000)),
    "rows": within("1,000,000 rows", lambda: people(1_000_000)),
    "refusals": refusals,
}


def main():
    targets = Targets()
    for name in sys.argv[1:] or CASES:
        with TemporaryDirectory() as folder:
            CASES[name](targets, Path(folder))
    targets.finish()


if __name__ == "__main__":
    main()
