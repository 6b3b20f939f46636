"""`fairdisc check` as a whole process, beside what it is held to: `python -m benchmarks.check`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.harness import Targets
from benchmarks.workloads import ADULT_INDICATORS
from fairdisc_plugins.datasets import load_adult

COLUMNS = ["sex", *ADULT_INDICATORS]
GATES = {
    "expect_outcome_ratio_to_be_above": {
        "group_columns": ["sex"],
        "target_column": "income",
        "favorable_label": ">50K",
        "threshold": 0.8,
    },
    "expect_max_group_discrepancy_to_be_below": {
        "group_columns": ["sex"],
        "indicator_columns": ADULT_INDICATORS,
        "threshold": 0.1,
    },
}
# The process reports its own peak, as the system's account of a child includes its parent's.
PEAK = """
import atexit, pathlib, sys
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
"""
CHECK = "from fairdisc_plugins.cli import main; main()"
COUNT = """
import duckdb
duckdb.sql(f"SELECT {sys.argv[2]}, count(*) FROM '{sys.argv[1]}' GROUP BY ALL").to_arrow_table()
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(code, *arguments):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PEAK + code, *map(str, arguments)], capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(done.stdout + done.stderr)
    return Run(seconds, int(done.stderr.split("VmHWM:")[1].split()[0]) / 1024, done.stdout)


def side_by_side(commands, repeat):
    """Each command's least time and largest peak. They take turns, after one round to warm up."""
    rounds = [{name: run(*x) for name, x in commands.items()} for _ in range(repeat + 1)][1:]
    return {
        name: min(x[name] for x in rounds)._replace(
            megabytes=max(x[name].megabytes for x in rounds)
        )
        for name in commands
    }


def write_inputs(folder, n_rows):
    adult = load_adult()
    rows = {"adult": adult, "large": adult.sample(n_rows, replace=True, random_state=0)}
    for name, frame in rows.items():
        duckdb.from_df(frame).to_csv(str(folder / f"{name}.csv"))
        duckdb.from_df(frame).to_parquet(str(folder / f"{name}.parquet"))
    gates = [{"type": kind, "kwargs": arguments} for kind, arguments in GATES.items()]
    (folder / "suite.json").write_text(json.dumps({"name": "adult", "expectations": gates}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeat", type=int, default=5)
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), options.rows)
        commands = {"GX": ["import great_expectations"]}
        for kind in ("parquet", "csv"):
            for size in ("adult", "large"):
                path, suite = folder / f"{size}.{kind}", folder / "suite.json"
                commands[size, kind] = [CHECK, "check", path, "--suite", suite, "--json"]
            commands["DuckDB", kind] = [COUNT, path, ", ".join(map(json.dumps, COLUMNS))]
        runs = side_by_side(commands, options.repeat)

    for kind in ("parquet", "csv"):
        small, large, own, gx = (
            runs["adult", kind],
            runs["large", kind],
            runs["DuckDB", kind],
            runs["GX"],
        )
        # A check that stopped early would be quick too.
        assert {json.loads(x.output)["status"] for x in (small, large)} == {"fail"}
        share, added = small.seconds / gx.seconds, large.seconds - small.seconds
        targets.check(
            f"Adult as {kind}, within 0.75 of importing GX",
            f"{small.seconds:.2f} s against {gx.seconds:.2f} s, {share:.2f}x",
            share <= 0.75,
        )
        targets.check(
            f"{options.rows:,} rows of {kind} add at most twice DuckDB's process",
            f"{added:.2f} s against {own.seconds:.2f} s, {added / own.seconds:.1f}x",
            added <= 2 * own.seconds,
        )
        targets.check(
            f"{options.rows:,} rows of {kind}, under 500 MB",
            f"{large.megabytes:.0f} MB (Adult {small.megabytes:.0f}, DuckDB {own.megabytes:.0f})",
            large.megabytes < 500,
        )
    targets.finish()


if __name__ == "__main__":
    main()
