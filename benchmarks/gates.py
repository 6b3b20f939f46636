"""The gates' speed through GX: `python -m benchmarks.gates`."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import great_expectations as gx

import fairdisc_plugins
from benchmarks.harness import Targets, best_time
from benchmarks.latent import stepmix
from benchmarks.workloads import ADULT_INDICATORS, adult_workload, to_codes
from fairdisc_plugins import Baseline
from fairdisc_plugins import expectations as fair
from fairdisc_plugins.datasets import load_adult

FIRST_FIT = "import fairdisc_plugins as f; f.LatentClassModel(1).fit([[0], [1]])"
FIRST_RUNS = {
    "import and first fit, compiling": FIRST_FIT,
    "import and first fit, from the cache": FIRST_FIT,
    "then fairdisc warm": "from fairdisc_plugins.cli import app; app(['warm'])",
}


def gate_timer():
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
    definition = asset.add_batch_definition_whole_dataframe("all")

    def time_gate(frame, gate):
        """The time of `batch.validate`, which includes GX's own hash of the frame."""
        batch = definition.get_batch({"dataframe": frame})
        seconds, result = best_time(lambda: batch.validate(gate))
        assert result.result["details"]["checked"], result
        return seconds

    return time_gate


def main():
    targets, time_gate, workload = Targets(), gate_timer(), adult_workload()
    gate = fair.ExpectMaxGroupDiscrepancyToBeBelow(
        group_columns="race", indicator_columns=ADULT_INDICATORS, threshold=0.1
    )
    ours = time_gate(workload, gate)
    peer, _ = stepmix(to_codes(workload[ADULT_INDICATORS]), 5, "categorical", n_starts=1)
    targets.check(
        "default gate, under one StepMix start", f"{ours:.2f} s against {peer:.1f} s", ours < peer
    )
    small = time_gate(workload.head(1000), gate)
    targets.check("1,000 rows, under a second", f"{small:.2f} s", small < 1)

    for name, rows in {"workload": workload, "raw Adult": load_adult()}.items():
        million = rows.sample(1_000_000, replace=True, random_state=0, ignore_index=True)
        million = million[["race", *ADULT_INDICATORS]]
        baseline = Baseline.fit(rows, groups="race", indicators=ADULT_INDICATORS)
        frozen = {
            "frozen model": fair.ExpectMaxGroupDiscrepancyToBeBelow(
                group_columns="race", model=baseline.result.model, threshold=0.1
            ),
            "drift": fair.ExpectGroupDiscrepancyDriftToBeBelow(baseline=baseline, threshold=0.1),
        }
        bare, _ = best_time(lambda f=million: f.groupby(list(f.columns)).size())
        for kind, gate in frozen.items():
            ours = time_gate(million, gate)
            measured = f"{ours:.2f} s against {bare:.2f} s, {ours / bare:.1f}x"
            targets.check(
                f"{kind}, a million rows of {name}, within 3x groupby", measured, ours <= 3 * bare
            )

    with tempfile.TemporaryDirectory() as folder:
        # A copy, as compiled code is also looked for beside the source and in the user's cache.
        source, compiled = Path(fairdisc_plugins.__file__).parent, shutil.ignore_patterns("*.nbc")
        shutil.copytree(source, Path(folder, source.name), ignore=compiled)
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
        run = partial(subprocess.run, cwd=folder, env=environment, check=True, capture_output=True)
        for name, code in FIRST_RUNS.items():
            seconds, _ = best_time(partial(run, [sys.executable, "-c", code]), 1)
            targets.report(name, f"{seconds:.1f} s")
    targets.finish()


if __name__ == "__main__":
    main()
