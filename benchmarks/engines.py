"""The gates on DuckDB, Spark, PostgreSQL and MySQL, beside each engine's own queries.

    python -m benchmarks.engines [duckdb] [spark] [postgres] [mysql] [--jobs few wide proxies]
        [--rows 1000000 5000000]

MySQL needs `mysqld` on the path, and PyMySQL. Each job runs in a process of its own, so that its
peak memory is its own.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from benchmarks import engine_workloads as workloads
from benchmarks.harness import ABOUT, Targets, best_time, peak_megabytes
from fairdisc_plugins import latent
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins.gates import (
    ExpectMaxGroupDiscrepancyToBeBelow,
    ExpectNoIndirectSensitiveAttributes,
)

ENGINES = {
    "duckdb": workloads.DuckDB,
    "spark": workloads.Spark,
    "postgres": workloads.PostgreSQL,
    "mysql": workloads.MySQL,
}
INDICATORS = {"few": workloads.FEW, "wide": workloads.WIDE}
TITLES = {
    "few": "discrepancy, 6 indicators",
    "wide": "discrepancy, 20 indicators, all rows distinct",
    "proxies": "proxy scan, 50 columns",
}


def time_gate(gate, data):
    """The seconds that a gate takes from opening the data to its verdict, and those of the fit."""
    fit, fit_times = latent.fit_classes, []

    def timed_fit(table, columns, settings):
        # Fetching the cells or the sample is not part of the fit.
        indicators = settings.choose_indicators(table, columns, settings.continuous)
        indicators.pool_rare(table).cells(table, as_seed(settings.random_state))
        start = time.perf_counter()
        fitted = fit(table, columns, settings)
        fit_times.append(time.perf_counter() - start)
        return fitted

    with patch.object(latent, "fit_classes", timed_fit):
        seconds, judgement = best_time(lambda: gate.run(data), 1)
    if judgement.verdict.outcome == "unchecked":
        raise RuntimeError(judgement.verdict.reason)
    return seconds - sum(fit_times), sum(fit_times)


def run_job(name, arguments, job, sizes):
    """For each size: the engine's own query, the gate without its fit, the fit, and peak MB."""
    if job == "proxies":
        gate = ExpectNoIndirectSensitiveAttributes(sensitive_columns="grp", threshold=0.2)
        query = workloads.full_scan(workloads.SCANNED)
    else:
        gate = ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="grp", indicator_columns=INDICATORS[job], threshold=0.1
        )
        query = workloads.group_by(["grp", *INDICATORS[job]])
    with ENGINES[name](*arguments) as engine:
        # The first run loads code and warms the engine.
        time_gate(gate, engine.data(sizes[0]))
        ours = [(*time_gate(gate, engine.data(n_rows)), peak_megabytes()) for n_rows in sizes]
        # Last, as the engine's own GROUP BY takes far more memory than the gate.
        engine.run(query, sizes[0])
        patience = ours[-1][0] * (0.55 if job == "wide" else 10)
        theirs = min(engine.time(query, sizes[-1], patience) for _ in range(1 + (job == "few")))
    return ours, theirs


def report(targets, title, job, sizes, ours, theirs):
    (seconds, fit, peak), (theirs, finished) = ours[-1], theirs
    most, against = (5, "a full scan") if job == "proxies" else (2, "GROUP BY")
    measured = f"{seconds:.1f} s + {fit:.1f} s fit, {seconds / theirs:.2f}x {theirs:.1f} s"
    measured += "" if finished else ", at which the engine's own query was stopped"
    targets.check(f"{title}, at most {most}x {against}", measured, seconds <= most * theirs)
    peaks = ", ".join(f"{x[2]:.0f} MB at {n:,}" for n, x in zip(sizes, ours, strict=True))
    targets.check(
        f"{title}, memory under 1 GB and flat", peaks, peak < min(1024, 1.25 * ours[0][2])
    )
    if len(sizes) > 1:
        growth, rows = seconds / ours[-2][0], sizes[-1] / sizes[-2]
        measured = f"{growth:.1f}x for {rows:g}x the rows"
        targets.check(f"{title}, time grows with the rows", measured, growth <= ABOUT * rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=list(ENGINES), help=", ".join(ENGINES))
    parser.add_argument("--jobs", nargs="+", default=list(TITLES), choices=TITLES)
    parser.add_argument(
        "--rows", nargs="+", type=int, help="the sizes: whole millions, or one smaller for a trial"
    )
    parser.add_argument("--data", type=Path, help="a folder in which to keep the generated files")
    options, targets, million = parser.parse_args(), Targets(), workloads.PART_ROWS
    if unknown := set(options.engines) - set(ENGINES):
        parser.error(f"there is no engine {', '.join(unknown)}")
    is_trial = any(size % million for size in options.rows or ())
    if is_trial and (len(options.rows) > 1 or options.rows[0] > million or options.data):
        parser.error("--rows takes whole millions, or one smaller size without --data")
    needed = (INDICATORS.get(job, workloads.SCANNED) for job in options.jobs)
    columns = list(dict.fromkeys(chain(["grp"], *needed)))
    for name in options.engines:
        most = ENGINES[name].n_rows
        sizes = sorted({*(options.rows or [million, max(most // 10, million), most])})
        n_rows = sizes[-1]
        with ExitStack() as stack:
            folder = options.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            workloads.write_parts(folder, n_rows)
            arguments = [folder]
            if issubclass(ENGINES[name], workloads.Server):
                server = stack.enter_context(ENGINES[name](folder))
                for size in sizes:
                    server.load(size, columns)
                arguments.append(server.database.url)
            for job in options.jobs:
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    found = process.submit(run_job, name, arguments, job, sizes).result()
                report(targets, f"{name}, {n_rows:,} rows, {TITLES[job]}", job, sizes, *found)
    targets.finish()


if __name__ == "__main__":
    main()
