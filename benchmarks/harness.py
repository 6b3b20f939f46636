"""Timing and reporting for the benchmarks."""

import ctypes
import os
import re
import sys
import time
from pathlib import Path

ABOUT = 1.15
"""The slack in "at most about ten times"."""


def clock():
    """In seconds. With `--cpu` on the command line, it is this process's and its children's."""
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def best_time(work, repeat=3):
    """The shortest of a few runs, in seconds, and the last run's result."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes():
    """From Linux's own record, as getrusage would report a parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def reset_peak():
    """Hand freed memory back, lest it hide what is used next, and return the megabytes held."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak_megabytes()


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
