"""On a cluster, the executors run only SQL."""

import os
import subprocess
import sys
from pathlib import Path

JOB = """
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fairdisc_plugins import measures
from fairdisc_plugins.latent import LatentClassModel
from tests.engines.answers import assert_same
from tests.engines.stores import start_spark

folder = Path(sys.argv[1])
rng = np.random.default_rng(0)
frame = pd.DataFrame({"group": rng.integers(2, size=250_000)})
frame = frame.assign(x=rng.normal(frame["group"]), y=rng.normal(3 * frame["group"]))
frame.to_parquet(folder / "rows.parquet")
model = LatentClassModel(2, continuous="gaussian", n_init=2).fit(frame[["x", "y"]][:1000])

spark = start_spark("local-cluster[2,1,1024]", folder)
data = spark.read.parquet(str(folder / "rows.parquet")).repartition(4)
found = measures.group_discrepancy(data, groups="group", model=model)
expected = measures.group_discrepancy(frame, groups="group", model=model)
assert_same(found.proportions, expected.proportions)
spark.stop()
"""


def test_executors_need_no_python(java, tmp_path):
    import pyspark

    settings = {
        "PYSPARK_PYTHON": str(tmp_path / "no-python-here"),
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.12" if pyspark.__version__.startswith("3") else "2.13",
    }
    # A process of its own, as a process can have only one Spark master.
    job = subprocess.run(
        [sys.executable, "-c", JOB, tmp_path],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert job.returncode == 0, job.stderr[-3000:]
