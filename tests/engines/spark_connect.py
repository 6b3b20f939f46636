"""The gates and measures on a real Spark Connect server, on loopback.

    pytest tests/engines/spark_connect.py

It is run by name and alone, as a process cannot hold both kinds of Spark session. It needs
`pyspark[connect]`. PySpark 3.5 ships no server, so there `FAIRDISC_SPARK_HOME` must name the folder
of a Spark that has one, such as PySpark 4's.
"""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.engines import test_past_the_cap, test_safety, test_same_answers
from tests.engines import test_types as types
from tests.engines.stores import SparkFrames, new_context
from tests.engines.test_past_the_cap import in_memory, long, lowest_cap  # noqa: F401
from tests.engines.test_types import awkward, no_joint_tallies  # noqa: F401

SERVER = "org.apache.spark.sql.connect.service.SparkConnectServer"
NOT_ON_SERVERLESS = {
    "DataFrame": ["cache", "persist", "unpersist", "checkpoint", "createGlobalTempView"],
    "Catalog": ["cacheTable", "uncacheTable", "clearCache", "refreshTable", "refreshByPath"],
    "RuntimeConf": ["set", "unset"],
}


@pytest.fixture(scope="module")
def session(folder, java):
    import pyspark
    from pyspark.sql import SparkSession

    home = Path(os.environ.get("FAIRDISC_SPARK_HOME", Path(pyspark.__file__).parent))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "America/Denver",
    }
    command = [home / "bin" / "spark-submit", "--master=local[2]", f"--class={SERVER}"]
    command += [f"--conf={name}={value}" for name, value in settings.items()]
    command += ["--driver-java-options=-XX:TieredStopAtLevel=1", "spark-internal"]
    environment = os.environ | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    with (
        (folder / "connect.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            # The client tries again until the server listens.
            session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
            assert session.version
            yield session
            session.stop()
        finally:
            server.send_signal(signal.SIGKILL)


@pytest.fixture(scope="module")
def spark(folder, session):
    """A session that refuses what Databricks' serverless compute does."""
    from pyspark.errors import AnalysisException

    def refuse(*_, **__):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] It is not supported.")

    owners = map(type, (session.range(1), session.catalog, session.conf))
    with pytest.MonkeyPatch.context() as patch:
        for owner, names in zip(owners, NOT_ON_SERVERLESS.values(), strict=True):
            for name in names:
                patch.setattr(owner, name, refuse, raising=False)
        yield Serverless(folder, session)
    assert session.catalog.listTables() == []


class Serverless(SparkFrames):
    def batch(self, name):
        source = new_context().data_sources.add_spark("spark", persist=False)
        whole = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all")
        return whole.get_batch({"dataframe": self.data(name)})


@pytest.fixture(scope="module")
def store(spark):
    return spark


@pytest.fixture(scope="module")
def gx_store(spark):
    return spark


@pytest.fixture(scope="module")
def study(nonvoters):
    return test_same_answers.study_of("nonvoters", nonvoters)


test_expectation = test_same_answers.test_expectation
test_measure = test_same_answers.test_measure
test_row_condition = test_same_answers.test_row_condition
test_discrepancy_past_the_cap = test_past_the_cap.test_discrepancy
test_an_empty_table_is_refused = test_safety.test_an_empty_table_is_refused


def test_types_and_names(store, awkward, no_joint_tallies):  # noqa: F811
    types.test_types_and_names(store, awkward, ("survey",), no_joint_tallies)


def test_a_file_asset_needs_no_cache_call(spark, tmp_path):
    sources = new_context().data_sources
    files = sources.add_spark_filesystem("files", base_directory=tmp_path, persist=False)
    for rows, is_fair in [(test_safety.FAIR, True), (test_safety.UNFAIR, False)]:
        rows.to_csv(tmp_path / "people.csv", index=False)
        asset = files.add_csv_asset(str(is_fair), header=True)
        batch = asset.add_batch_definition_path("all", path="people.csv").get_batch()
        result = batch.validate(test_safety.gate())
        assert (result.success, result.result["details"]["checked"]) == (is_fair, True)
