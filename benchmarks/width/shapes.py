"""The tables that every piece of work is timed on, and what is made from them beforehand."""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairdisc_plugins as fair
from benchmarks.workloads import draw_items

LEVELS = ["never", "rarely", "sometimes", "often"]
KINDS = ["text", "category", "float"]


class Shape(NamedTuple):
    n_rows: int
    n_columns: int = 9
    n_groups: int = 2
    kind: str = "mixed"


SHAPES = {
    "1k": Shape(1000),
    "100k": Shape(100_000),
    "1m": Shape(1_000_000),
    "10m": Shape(10_000_000),
    **{kind: Shape(100_000, kind=kind) for kind in KINDS},
    "50-columns": Shape(10_000, n_columns=50),
    "500-columns": Shape(10_000, n_columns=500),
    "63-groups": Shape(100_000, n_groups=63),
    "200-groups": Shape(100_000, n_groups=200),
}
TEN_TIMES = {"1m": "100k", "10m": "1m", "500-columns": "50-columns", "200-groups": "63-groups"}
"""Each has ten times the rows, columns or pairs of groups of the other."""


def draw_frame(shape):
    """Four latent classes, on which the group, the features and the outcome all depend."""
    rng, n_rows = np.random.default_rng(0), shape.n_rows
    classes = rng.integers(4, size=n_rows)
    group = rng.integers(shape.n_groups, size=n_rows)
    classes = np.where(rng.random(n_rows) < 0.2, group % 4, classes)
    columns = {"group": pd.Series([f"g{k}" for k in range(shape.n_groups)]).array.take(group)}
    for j in range(shape.n_columns):
        kind = KINDS[j % 3] if shape.kind == "mixed" else shape.kind
        if kind == "float":
            columns[f"x{j}"] = rng.normal(rng.normal(size=4)[classes])
        else:
            codes = draw_items(rng, classes, rng.dirichlet(np.ones(4), (1, 4)))["q0"]
            levels = pd.Series(LEVELS, dtype="category" if kind == "category" else None)
            columns[f"x{j}"] = levels.array.take(codes)
    hired = rng.random(n_rows) < np.array([0.15, 0.35, 0.6, 0.8])[classes]
    decided = hired ^ (rng.random(n_rows) < 0.2)
    return pd.DataFrame(columns | {"hired": hired + 0, "decided": decided + 0})


def pooled_gates():
    from fairdisc_plugins import gates

    return [
        gates.ExpectOutcomeRatioToBeAbove(
            group_columns="group", target_column="hired", favorable_label=1
        ),
        gates.ExpectMeanRatioToBeAbove(group_columns="group", target_column="pay", threshold=0.9),
    ]


class Data:
    def __init__(self, shape, folder):
        self.shape, self.folder = shape, folder
        self.frame = draw_frame(shape)
        self.features = [f"x{j}" for j in range(shape.n_columns)]
        self.X, self.y = self.frame[["group", *self.features]], self.frame["hired"]
        # Among many groups, chance alone spreads the rates by more than 0.1.
        self.max_gap = 0.1 if shape.n_groups == 2 else 0.2

    @cached_property
    def outputs(self):
        """The rows with a model's score, an amount, a stratum and one of 30 days."""
        rng, n_rows = np.random.default_rng(1), self.shape.n_rows
        return self.frame.assign(
            score=rng.beta(2 + self.y, 3 - self.y),
            pay=rng.lognormal(10 + 0.2 * self.y, 0.5),
            job=pd.Series([f"job {k}" for k in range(20)]).array.take(
                rng.integers(20, size=n_rows)
            ),
            day=np.datetime64("2027-01-01") + rng.integers(30, size=n_rows),
        )

    @property
    def even_shares(self):
        return {f"g{k}": 1 / self.shape.n_groups for k in range(self.shape.n_groups)}

    @property
    def searched(self):
        return ["group", *self.features[:7]]

    def new_path(self, name):
        return Path(tempfile.mkdtemp(dir=self.folder), name)

    @cached_property
    def history(self):
        """A store with a batch for each day."""
        fair.run_suite_by(
            self.outputs, pooled_gates(), "day", history=(path := self.new_path("h.db"))
        )
        return path

    @cached_property
    def result(self):
        """A discrepancy on the first rows, as an earlier batch would have given."""
        return fair.group_discrepancy(self.X.head(100_000), groups="group", n_components=4)

    @cached_property
    def baseline(self):
        return fair.Baseline(self.result).to_json()

    @cached_property
    def model(self):
        return self.result.model.to_json()

    @cached_property
    def dummies(self):
        """The features as a matrix, which is how the peers take them."""
        return pd.get_dummies(self.frame[self.features], dtype=float)

    @cached_property
    def dataset(self):
        from aif360.datasets import BinaryLabelDataset

        rows = pd.get_dummies(self.frame[self.features], prefix_sep="=", dtype=float)
        return BinaryLabelDataset(
            df=rows.assign(group=pd.factorize(self.frame["group"])[0], hired=self.y),
            label_names=["hired"],
            protected_attribute_names=["group"],
        )

    @cached_property
    def batches(self):
        """A GX batch definition, for any frame."""
        import great_expectations as gx

        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = {"globally": False}
        asset = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
        return asset.add_batch_definition_whole_dataframe("all")

    @cached_property
    def csv(self):
        return self._as_csv(self.frame.drop(columns="decided"))

    @cached_property
    def outputs_csv(self):
        return self._as_csv(self.outputs)

    def _as_csv(self, frame):
        import pyarrow
        import pyarrow.csv

        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), path := self.new_path("rows.csv"))
        return str(path)
