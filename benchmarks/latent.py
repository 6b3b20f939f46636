"""The latent class engine beside its peers: `python -m benchmarks.latent [case ...]`.

Both sides make 20 starts with their own defaults, warm. Ours is timed from the raw frame; the
peers are handed arrays that are already encoded. StepMix's starts take seven minutes in all, so
with `--peer-starts` it makes fewer, and their time is scaled up to 20.
"""

import argparse
import os
import subprocess
import sys
import warnings

from llvmlite import binding
from sklearn.mixture import GaussianMixture
from stepmix import StepMix

from benchmarks.harness import Targets, best_time
from benchmarks.workloads import (
    ADULT_INDICATORS,
    adult_workload,
    categorical_mixture,
    gaussian_mixture,
    to_codes,
)
from fairdisc_plugins import LatentClassModel
from fairdisc_plugins._utils.kernel_cache import LEVEL_FEATURES, runnable_targets

N_STARTS = 20
SLACK = 1e-3


def stepmix(array, n_classes, measurement, n_starts):
    model = StepMix(
        n_classes, measurement=measurement, n_init=n_starts, random_state=0, progress_bar=0
    )
    with warnings.catch_warnings(action="ignore"):
        seconds, _ = best_time(lambda: model.fit(array), repeat=1)
    return seconds, model.score(array) * len(array)


def all_stepmix_starts(array, n_classes, measurement, n_made):
    seconds, fit = stepmix(array, n_classes, measurement, n_made)
    return seconds * N_STARTS / n_made, fit


def compare(targets, name, frame, n_classes, peer, goal, **options):
    model = LatentClassModel(n_classes, n_init=N_STARTS, **options).fit(frame)
    seconds, _ = best_time(lambda: model.fit(frame), repeat=7)
    single, _ = best_time(lambda: model.set_params(n_jobs=1).fit(frame), repeat=3)
    peer_seconds, peer_fit = peer
    measured = (
        f"{seconds:.3f} s against {peer_seconds:.1f} s, {peer_seconds / seconds:,.0f}x "
        f"({peer_seconds / single:,.0f}x on one thread); log-likelihood "
        f"{model.log_likelihood_:.3f} against {peer_fit:.3f}"
    )
    as_good = model.log_likelihood_ >= peer_fit - SLACK
    targets.check(f"{name}, at least {goal}x", measured, as_good and peer_seconds >= goal * seconds)


def categorical(make_frame, n_classes, measurement="categorical"):
    def run(targets, name, peer_starts):
        frame = make_frame()
        peer = all_stepmix_starts(to_codes(frame), n_classes, measurement, peer_starts)
        compare(targets, name, frame, n_classes, peer, goal=150)

    return run


def gaussian(targets, name, peer_starts):
    frame, n_classes = gaussian_mixture(20_000, 10, 6), 6
    array = frame.to_numpy()
    mixture = GaussianMixture(n_classes, covariance_type="diag", n_init=N_STARTS, random_state=0)
    seconds, _ = best_time(lambda: mixture.fit(array), repeat=2)
    peers = {
        "GaussianMixture": (seconds, mixture.score(array) * len(array)),
        "StepMix": all_stepmix_starts(array, n_classes, "gaussian_diag", peer_starts),
    }
    for peer_name, peer in peers.items():
        compare(
            targets, f"{name} beside {peer_name}", frame, n_classes, peer, 2, continuous="gaussian"
        )


def time_adult():
    frame = adult_workload()[ADULT_INDICATORS]
    model = LatentClassModel(n_jobs=1).fit(frame)
    print(best_time(lambda: model.fit(frame))[0])


def portable(targets, name, _):
    """The code that `fairdisc warm` makes for other machines, beside this machine's own."""

    def seconds(**variables):
        command = [sys.executable, "-c", "import benchmarks.latent as b; b.time_adult()"]
        return float(subprocess.check_output(command, env=os.environ | variables))

    own, features = seconds(), binding.get_host_cpu_features().flatten()
    for _, level, _ in runnable_targets(binding.get_process_triple(), "", features)[1:]:
        taken = seconds(NUMBA_CPU_NAME=level, NUMBA_CPU_FEATURES=LEVEL_FEATURES)
        targets.report(f"{name}, {level}", f"{taken:.2f} s against {own:.2f} s")


CASES = {
    "adult": categorical(lambda: adult_workload()[ADULT_INDICATORS], 5),
    "binary": categorical(lambda: categorical_mixture(20_000, 30, 2, 6), 6, "binary"),
    "wide": categorical(lambda: categorical_mixture(10_000, 200, 2, 9, seed=13), 9, "binary"),
    "gaussian": gaussian,
    "portable": portable,
    # The engine was not tuned on these shapes.
    "likert": categorical(lambda: categorical_mixture(12_000, 14, 5, 4, seed=11), 4),
    "narrow": categorical(lambda: categorical_mixture(10_000, 6, 3, 3, seed=12), 3),
    "survey": categorical(lambda: categorical_mixture(15_000, 60, 3, 7, seed=14), 7),
    # Classes so distinct that StepMix needs only a few steps: our worst case.
    "distinct": categorical(lambda: categorical_mixture(10_000, 100, 2, 4, seed=5), 4, "binary"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--peer-starts", type=int, default=N_STARTS)
    options, targets = parser.parse_args(), Targets()
    targets.report("StepMix's starts that were timed", options.peer_starts)
    for case in options.cases:
        CASES[case](targets, case, options.peer_starts)
    targets.finish()
