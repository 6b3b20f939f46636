"""Timing and reporting for the benchmarks."""

import sys
import time


def best_time(work, repeat=3):
    """The shortest of a few runs, in seconds, and the last run's result."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


class Targets:
    """Prints each measurement beside its target, and exits with 1 if any is missed."""

    def __init__(self):
        self.n_missed = 0

    def check(self, name, measured, met):
        self.n_missed += not met
        print(f"{'met   ' if met else 'MISSED'}  {name}: {measured}", flush=True)

    def report(self, name, measured):
        print(f"        {name}: {measured}", flush=True)

    def finish(self):
        sys.exit(1 if self.n_missed else 0)
