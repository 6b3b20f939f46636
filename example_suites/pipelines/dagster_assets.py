"""A Dagster asset check that stops what lies downstream.

`BATCH_PATH` names a CSV file and `BATCH_DATE` its day. `FAIRNESS_HISTORY` is a SQLite file or a
database's URL. A run for a day that has been checked replaces that day in the history.
"""

import os
from pathlib import Path

import dagster as dg
import pandas as pd

from fairdisc_plugins import run_suite

SUITE = Path(__file__).parents[1] / "adult.json"


@dg.asset
def people() -> pd.DataFrame:
    return pd.read_csv(os.environ["BATCH_PATH"])


@dg.asset_check(asset=people, blocking=True)
def is_fair(people: pd.DataFrame) -> dg.AssetCheckResult:
    history, day = os.environ["FAIRNESS_HISTORY"], os.environ["BATCH_DATE"]
    result = run_suite(people, SUITE, history=history, batch=day)
    return dg.AssetCheckResult(
        passed=not result.blocks,
        description=result.headline,
        metadata={
            check.description: " ".join([f"{check.status}: {check.reason}", *check.notes])
            for check in result.checks
        },
    )


@dg.asset
def published(people: pd.DataFrame) -> None:
    people.to_csv(Path(os.environ["BATCH_PATH"]).with_suffix(".published"), index=False)


defs = dg.Definitions(assets=[people, published], asset_checks=[is_fair])
