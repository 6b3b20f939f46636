"""python -m benchmarks.width [WORD ...] [--parts gates ...] [--shapes 1k 100k ...] [--quick]

With words, only the work whose name holds one is timed. `--quick` takes a few shapes, and leaves
out the cold runs and the peers, as `--no-cold` and `--no-peers` do. The peers need
`pip install dython`. `--cpu` counts processor time, for a machine that is busy.
"""

import argparse
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ABOUT, Targets, clock, peak_megabytes, reset_peak
from benchmarks.width.shapes import SHAPES, TEN_TIMES, Data
from benchmarks.width.work import PARTS, WORK, applies, first_run, fits

QUICK_SHAPES = ["1k", "100k", "50-columns"]
ENOUGH_SECONDS, MOST_RUNS = 1.0, 5
MEMORY_NOISE_MB = 8


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak, less what the process held at the start."""

    def __str__(self):
        return f"{self.seconds:.3f} s, {self.megabytes:,.0f} MB"


def run_once(prepare, data):
    work = prepare(data)
    held, start = reset_peak(), clock()
    work()
    return Cost(clock() - start, peak_megabytes() - held)


def warm(*prepares, data, least_runs=1):
    """The least cost of each over a few runs, taken in turn so that all meet the same machine."""
    runs = []
    while len(runs) < least_runs or (
        len(runs) < MOST_RUNS and sum(run[0].seconds for run in runs) < ENOUGH_SECONDS
    ):
        runs.append([run_once(prepare, data) for prepare in prepares])
    return [min(costs) for costs in zip(*runs, strict=True)]


def cold(name):
    """A new process, whole. Its imports count, and so does whatever must be made beforehand."""
    start = time.perf_counter()
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        peak = process.submit(first_run, name).result()
        return Cost(time.perf_counter() - start, peak)


def time_work(targets, name, title, data, with_peers):
    work = WORK[name]
    has_peer = with_peers and work.peer and fits(data.shape, work.largest_for_peer)
    other = work.peer if has_peer else work.bare
    if work.is_met is not None:
        ours, theirs = warm(work.prepare, other, data=data, least_runs=2)
    else:
        [ours] = warm(work.prepare, data=data)
        theirs = other and warm(other, data=data)[0]
    measured = str(ours)
    if theirs:
        beside = other.__name__.replace("_", " ")
        measured += f"; {ours.seconds / theirs.seconds:,.2f}x {beside} ({theirs.seconds:.3f} s)"
    if work.is_met is None:
        targets.report(title, measured)
    else:
        targets.check(title, measured, work.is_met(ours.seconds, theirs.seconds))
    return ours


def check_growth(targets, title, smaller, larger):
    slower = larger.seconds / smaller.seconds
    bigger = larger.megabytes / max(smaller.megabytes, MEMORY_NOISE_MB)
    measured = f"{slower:.1f}x the time, {bigger:.1f}x the memory"
    targets.check(title, measured, max(slower, bigger) <= ABOUT * 10)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--cold", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    if parser.parse_args().quick:
        parser.set_defaults(shapes=QUICK_SHAPES, cold=False, peers=False)
    options, targets, costs = parser.parse_args(), Targets(), {}
    names = [name for part in options.parts for name in PARTS[part]]
    names = [name for name in names if any(word in name for word in options.words or [""])]
    if not names:
        sys.exit(f"Nothing is named so. The names are: {', '.join(WORK)}.")
    warnings.simplefilter("ignore")
    for name in names if options.cold else ():
        targets.report(f"cold | {name}", cold(name))
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            first_run(name)
        for label in options.shapes:
            data = Data(SHAPES[label], Path(folder))
            for name in filter(lambda name: applies(name, data.shape), names):
                title = f"{label} | {name}"
                costs[label, name] = time_work(targets, name, title, data, options.peers)
                if smaller := costs.get((TEN_TIMES.get(label), name)):
                    check_growth(targets, f"{title}, growth", smaller, costs[label, name])
    targets.finish()


if __name__ == "__main__":
    main()
