"""Today's code beside the release, in one run: `python -m benchmarks.release [WORD ...]`.

With words, only the cases whose names hold one are timed. The release is unpacked from git, and
each side runs in a process of its own. `--cpu` counts processor time, for a machine that is busy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairdisc_plugins as fair
from benchmarks.harness import ABOUT, Targets, clock
from benchmarks.width.shapes import Shape, draw_frame
from benchmarks.workloads import ADULT_INDICATORS, adult_workload, categorical_mixture, to_codes
from fairdisc_plugins.datasets import load_adult

RELEASE, ROOT = "bb89cd5", Path(__file__).parents[1]
ENOUGH_SECONDS, MOST_RUNS = 2.0, 15
LIKELIHOOD_SLACK = 1e-3


class Timing(NamedTuple):
    seconds: float
    log_likelihood: float | None


# Each of these prepares its input, and returns the call to time.


def audit_of_adult():
    roles = {"sensitive": ["sex", "race"], "target": "income", "favorable_label": ">50K"}
    adult = load_adult()
    return lambda: fair.audit(adult, **roles).to_html()


def stepmix_start():
    from stepmix import StepMix

    model = StepMix(5, measurement="categorical", n_init=1, random_state=0, progress_bar=0)
    return partial(model.fit, to_codes(adult_workload()[ADULT_INDICATORS]))


def process(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return partial(subprocess.run, command, check=True, capture_output=True)


def audit_command():
    load_adult().head(650).to_csv("rows.csv", index=False)
    roles = ["--sensitive", "sex", "--target", "income", "--favorable", ">50K"]
    return process("from fairdisc_plugins.cli import main; main()", "audit", "rows.csv", *roles)


def importing_gx():
    return process("import great_expectations")


def features(*shape):
    frame = draw_frame(Shape(*shape))
    return frame.drop(columns=["hired", "decided"]), frame["hired"]


def discrepancy(*shape):
    X, _ = features(*shape)
    return lambda: fair.group_discrepancy(X, groups="group").judge(0.1)


def leakage(*shape):
    X, _ = features(*shape)
    return lambda: fair.sensitive_leakage(X, sensitive="group").judge(0.7)


def cddl(n_rows, n_groups, n_strata):
    rng = np.random.default_rng(0)
    group, stratum, hired = rng.integers([n_groups, n_strata, 2], size=(n_rows, 3)).T
    frame = pd.DataFrame({"group": group, "stratum": stratum}).map("n{}".format).assign(hired=hired)
    roles = {"groups": "group", "target": "hired", "favorable_label": 1, "strata": "stratum"}
    return lambda: fair.label_bias(frame, **roles).judge(threshold=0.1, metric="CDDL")


def tuner(*shape):
    from fairdisc_plugins.preprocessing import TunedDebiaser

    return partial(TunedDebiaser("group", max_gap=0.1).fit, *features(*shape))


def removal_path(*shape):
    from fairdisc_plugins import preprocessing

    return partial(preprocessing.removal_path, *features(*shape), sensitive="group")


def latent_fit(n_rows, n_items, n_levels, n_classes, seed):
    frame = categorical_mixture(n_rows, n_items, n_levels, n_classes, seed)
    return partial(fair.LatentClassModel(n_classes).fit, frame)


def latent_fit_of_adult(n_rows, n_classes):
    frame = adult_workload()[ADULT_INDICATORS].head(n_rows)
    return partial(fair.LatentClassModel(n_classes).fit, frame)


def least_time(work):
    times = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = clock()
        result = work()
        times.append(clock() - start)
    return Timing(min(times), getattr(result, "log_likelihood_", None))


def serve():
    """Answer each line of the input, which names some work, with its timing."""
    warnings.simplefilter("ignore")
    # This compiles the kernels, and loads every library.
    fair.audit(load_adult().head(650), sensitive="sex", target="income").to_html()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(least_time(globals()[name](*arguments))), flush=True)


def side(folder, flags):
    """A timer for the package in a folder, which comes first on the path of what runs there."""
    command = [sys.executable, "-c", "from benchmarks.release import serve; serve()", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    @cache
    def server():
        return subprocess.Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": ROOT}, **pipes)

    def timing(prepare, *arguments):
        print(json.dumps([prepare.__name__, *arguments]), file=server().stdin, flush=True)
        return Timing(*json.loads(server().stdout.readline()))

    return timing


# Each of these takes the two timers, and returns what was measured and whether that is enough.


def beside_peer(work, peer, goal, old, new):
    before, now, unit = old(work).seconds, new(work).seconds, new(peer).seconds
    measured = f"{now:.2f} s, {now / unit:.2f}x its {unit:.2f} s"
    return f"{measured}; the release {before:.2f} s, {before / unit:.2f}x", now <= goal * unit


def beside_release(work, arguments, goal, old, new):
    before, now = old(work, *arguments), new(work, *arguments)
    gain = before.seconds / now.seconds
    measured = f"{now.seconds:.3g} s against {before.seconds:.3g} s, {gain:.1f}x"
    if now.log_likelihood is None:
        return measured, gain >= goal
    ahead = now.log_likelihood - before.log_likelihood
    return f"{measured}; log-likelihood {ahead:+.3f}", gain >= goal and ahead >= -LIKELIHOOD_SLACK


def ten_times_the_columns(work, old, new):
    (a, b), (c, d) = ([side(work, 10_000, n).seconds for n in (50, 500)] for side in (old, new))
    measured = f"{c:.2f} s to {d:.2f} s, {d / c:.1f}x; the release {a:.2f} s to {b:.2f} s"
    return f"{measured}, {b / a:.1f}x", d <= ABOUT * 10 * c


CASES = {
    "audit of Adult, within 0.3 of one StepMix start": partial(
        beside_peer, audit_of_adult, stepmix_start, 0.3
    ),
    "audit command on 650 rows, within 0.7 of importing GX": partial(
        beside_peer, audit_command, importing_gx, 0.7
    ),
    **{
        f"{name}, 3x the release": partial(beside_release, work, arguments, 3)
        for name, (work, *arguments) in {
            "discrepancy on 10,000 x 500": (discrepancy, 10_000, 500),
            "leakage with 200 groups": (leakage, 100_000, 9, 200),
            "CDDL with 500 groups and 1,000 strata": (cddl, 1_000_000, 500, 1000),
        }.items()
    },
    **{
        f"growth of {work.__name__} from 50 to 500 columns, about 10x": partial(
            ten_times_the_columns, work
        )
        for work in (leakage, removal_path, tuner)
    },
    **{
        f"latent fit on {name}, 2x the release": partial(beside_release, work, arguments, 2)
        for name, (work, *arguments) in {
            "1,000 x 12, three levels": (latent_fit, 1000, 12, 3, 4, 21),
            "2,000 x 20, binary": (latent_fit, 2000, 20, 2, 5, 22),
            "1,500 rows of Adult": (latent_fit_of_adult, 1500, 5),
            "1,500 rows of Adult, choosing the count": (latent_fit_of_adult, 1500, "bic"),
            "10,000 x 100, very distinct classes": (latent_fit, 10_000, 100, 2, 4, 5),
        }.items()
    },
}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--cpu", action="store_true")
    options, targets = parser.parse_args(), Targets()
    if not (names := [name for name in CASES if any(word in name for word in options.words)]):
        sys.exit("\n".join(["Nothing is named so. The cases are:", *CASES]))
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
        archive = subprocess.check_output(["git", "archive", RELEASE, "fairdisc_plugins"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
        sides = [side(folder, ["--cpu"] * options.cpu) for folder in (old, new)]
        for name in names:
            targets.check(name, *CASES[name](*sides))
    targets.finish()


if __name__ == "__main__":
    main()
