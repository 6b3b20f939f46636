"""The gates' speed through GX: `python -m benchmarks.gates`."""

import os
import subprocess
import sys
import tempfile

import great_expectations as gx

from benchmarks.harness import Targets, best_time
from benchmarks.latent import stepmix
from benchmarks.workloads import ADULT_INDICATORS, adult_workload, to_codes
from fairdisc_plugins import Baseline
from fairdisc_plugins import expectations as fair
from fairdisc_plugins.datasets import load_adult

FIRST_FIT = "import fairdisc_plugins as f; f.LatentClassModel(1).fit([[0], [1]])"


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

    with tempfile.TemporaryDirectory() as cache:
        command, environment = (
            [sys.executable, "-c", FIRST_FIT],
            os.environ | {"NUMBA_CACHE_DIR": cache},
        )
        for state in "compiling", "from the cache":
            seconds, _ = best_time(lambda: subprocess.run(command, env=environment, check=True), 1)
            targets.report(f"import and first fit, {state}", f"{seconds:.1f} s")
    targets.finish()


if __name__ == "__main__":
    main()
