"""The public data sets, and the command line that both reproductions share."""

import argparse
import os
import sys
import time
from pathlib import Path

import pandas as pd

from benchmarks.harness import Targets
from fairdisc_plugins.datasets import load_adult

CENSUS_BLOCKS = ["heating", "health", "bedrooms", "deprived"]
COMPAS_FEATURES = ["sex", "age", "age_cat", "race", "priors_count", "c_charge_degree"]
COMPAS_FEATURES += ["juv_fel_count", "juv_misd_count", "juv_other_count"]


def read(name, **options):
    if "FAIRDISC_DATA" not in os.environ:
        sys.exit("Set FAIRDISC_DATA to the folder of public data sets; see docs/papers.md.")
    return pd.read_csv(Path(os.environ["FAIRDISC_DATA"], name), **options)


def census():
    """Each area's answers as shares of their question, and the table as it is."""
    areas = read("census/lsoa.csv.gz")
    blocks = [areas.filter(regex=f"^{block}_") for block in CENSUS_BLOCKS]
    return pd.concat([block.div(block.sum(axis=1), axis=0) for block in blocks], axis=1), areas


def adult_by_sex():
    """The data and `compare`'s arguments. fnlwgt is a sampling weight, not a trait."""
    task = {"sensitive": "sex", "target": "income", "favorable_label": ">50K"}
    return load_adult().drop(columns="fnlwgt"), task


def compas_by_race():
    """ProPublica's 6,172 rows without the score columns: Caucasian against the rest."""
    rows = read("compas/compas.csv")
    rows = rows[rows["days_b_screening_arrest"].abs() <= 30]
    task = {"sensitive": "race", "privileged": "Caucasian", "target": "is_recid"}
    return rows[[*COMPAS_FEATURES, "is_recid"]], task | {"favorable_label": 0}


class Output(Targets):
    """Prints tables, and keeps them and the figures in a folder."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def table(self, name, title, frame, digits=3):
        frame.to_csv(self.folder / f"{name}.csv")
        print(f"\n{title}\n{frame.round(digits).to_string()}", flush=True)

    def figure(self, name, figure):
        figure.savefig(self.folder / f"{name}.png", dpi=100, bbox_inches="tight")


def beside(ours, paper):
    return pd.concat({"ours": ours, "paper": paper}, axis=1)


def main(description, parts):
    """Run every part, or those that `--only` names. Each is a function of an `Output`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="where to write the tables and figures")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    output = Output(arguments.folder)
    for name in arguments.only:
        start = time.perf_counter()
        parts[name](output)
        output.report(f"Time for '{name}'", f"{time.perf_counter() - start:.0f} s")
    output.finish()
