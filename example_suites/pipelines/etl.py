"""Load a batch only if it passes the gates: `python etl.py BATCH.csv WAREHOUSE.parquet`."""

import sys
from pathlib import Path

import pandas as pd

from fairdisc_plugins import run_suite

SUITE = Path(__file__).parents[1] / "adult.json"


def main(source, destination):
    batch = pd.read_csv(source)
    result = run_suite(batch, SUITE)
    for check in result.checks:
        print(f"{check.status}: {check.description} {check.reason}")
    if result.blocks:
        sys.exit(result.headline)
    batch.to_parquet(destination)


if __name__ == "__main__":
    main(*sys.argv[1:])
