"""An Airflow 3 DAG that publishes a batch only if it passes the gates.

It needs `airflow-provider-great-expectations>=1`, `BATCH_PATH` set to a CSV file, and
`FAIRNESS_HISTORY` set to a SQLite file or, where workers share no disk, a database's URL.
"""

import os
import shutil
from pathlib import Path

from airflow.sdk import DAG, get_current_context, task
from great_expectations_provider.operators.validate_batch import GXValidateBatchOperator

from fairdisc_plugins.expectations import load_suite

SUITE = Path(__file__).parents[1] / "adult.json"


def batch_definition(context):
    # The provider's data frame operator would read the file when the DAG is parsed, not when run.
    asset = context.data_sources.add_pandas("files").add_csv_asset(
        "batch", os.environ["BATCH_PATH"]
    )
    return asset.add_batch_definition_whole_dataframe("all")


def blocking_expectations(context):
    """The provider fails its task on a failure of any severity, so warnings are left out."""
    suite = load_suite(SUITE)
    suite.expectations = [e for e in suite.expectations if e.severity.value == "critical"]
    # A retry or a backfill has the same date, and so replaces its batch in the history.
    run = get_current_context()["dag_run"]
    suite.meta = {"fairdisc_history": "${FAIRNESS_HISTORY}"}
    suite.suite_parameters["fairdisc_batch"] = str(run.logical_date or run.run_id)
    return context.suites.add(suite)


@task
def publish():
    batch = Path(os.environ["BATCH_PATH"])
    shutil.copy(batch, batch.with_suffix(".published"))


with DAG("fairness_gate") as dag:
    gate = GXValidateBatchOperator(
        task_id="gate",
        configure_batch_definition=batch_definition,
        configure_expectations=blocking_expectations,
    )
    gate >> publish()
