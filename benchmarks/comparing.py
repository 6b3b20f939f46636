"""The tables and pictures in docs/comparing.md: every method on Adult and on COMPAS.

Scores are kept in the folder, so a run that is stopped goes on where it left off.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.papers.common import adult_by_sex, compas_by_race
from fairdisc_plugins._utils.files import write_text
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.comparison import METHODS, Comparison, compare

DATA_SETS = {"adult": (adult_by_sex, 3), "compas": (compas_by_race, 10)}
MODELS = ["linear", "boosted"]
TEST_SIZE = 0.4
ON_FRONTIER = ["unawareness", "remover", "tuned", "debiased_classifier", "reweighing"]
ON_FRONTIER += ["correlation_remover", "exponentiated_gradient"]


def scores(folder, name, method, split):
    """The split's number is its seed, so every method meets the same splits."""
    path = folder / f"{name}-{method}-{split}.csv"
    if not path.exists():
        data, task = DATA_SETS[name][0]()
        options = {"n_splits": 1, "test_size": TEST_SIZE, "random_state": split}
        runs = compare(data, **task, methods=method, **options).runs.assign(split=split)
        write_text(path, runs[runs["method"] == method].to_csv(index=False))
    return pd.read_csv(
        path,
        dtype={"needs_sensitive": "boolean", "note": object, "error": object, "approves": object},
    )


def draw_frontier(folder):
    data, task = compas_by_race()
    result = compare(data, **task, methods=ON_FRONTIER, models="linear", frontier=True)
    result.plot().savefig(folder / "frontier-compas.png", dpi=110)


def markdown(cells):
    rows = [[cells.index.name, *cells], ["---"] * (cells.shape[1] + 1), *cells.itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--splits", nargs="+", type=int, help="by default, all")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.data:
        methods = dict.fromkeys(["majority", *arguments.methods])
        jobs = list(product(methods, arguments.splits or range(DATA_SETS[name][1])))
        runs = [scores(arguments.folder, name, *job) for job in progress(jobs, name)]
        result = Comparison(pd.concat(runs, ignore_index=True), TEST_SIZE, [])
        result.plot().savefig(arguments.folder / f"compare-{name}.png", dpi=90)
        for model in MODELS:
            print(f"\n{name}, {model}\n\n{markdown(result.cells(model))}")
        print(*(line for line in result.table().splitlines() if ": " in line), sep="\n")
    if "compas" in arguments.data and set(ON_FRONTIER) <= set(arguments.methods):
        draw_frontier(arguments.folder)


if __name__ == "__main__":
    main()
