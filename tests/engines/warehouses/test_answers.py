"""Every gate and measure gives pandas' answer on each warehouse."""

from types import SimpleNamespace

import great_expectations as gx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairdisc_plugins import measures
from fairdisc_plugins.gates import run_suite
from fairdisc_plugins.tables import Bins, as_table
from tests.engines.answers import assert_same
from tests.engines.stores import frame_batch
from tests.engines.test_same_answers import GATES, MEASURES
from tests.engines.test_types import awkward, every_answer, no_joint_tallies  # noqa: F401


@pytest.fixture(scope="module")
def study(adult):
    s = SimpleNamespace(sex="sex", age="age", group="race", target="income")
    s.indicators = ["workclass", "relationship", "hours"]
    frame = adult.iloc[:1500].rename(columns={"hours-per-week": "hours"})
    s.frame = frame[["sex", "age", "race", "income", *s.indicators]].assign(
        guess=frame["income"].where(frame["age"] < 50, ">50K"),
        weight=np.random.default_rng(0).integers(32, 128, len(frame)) / 64,
    )
    s.frame = s.frame.astype({x: "str" for x in s.frame.select_dtypes("category")})
    s.weights, s.weight_column = {"weights": "weight"}, {"weight_column": "weight"}
    s.outcome = {"target": s.target, "favorable_label": ">50K", **s.weights}
    s.outcome_column = {"target_column": s.target, "favorable_label": ">50K", **s.weight_column}
    s.baseline = measures.Baseline.fit(
        s.frame.iloc[:700], groups=s.group, indicators=s.indicators, n_components=3, **s.weights
    )
    s.gates = [make(s).copy(update={"meta": {"name": name}}) for name, make in GATES.items()]
    s.results = results(frame_batch(s.frame), s)
    s.measured = {name: measure(s.frame, s) for name, measure in MEASURES.items()}
    return s


def results(batch, study):
    found = batch.validate(gx.ExpectationSuite("gates", [x.copy() for x in study.gates])).results
    return {x.expectation_config.meta["name"]: [x.success, x.result] for x in found}


def test_every_gate_through_great_expectations(store, study):
    assert all(result["details"]["checked"] for _, result in study.results.values())
    assert_same(results(store.batch(store.put(study.frame)), study), study.results)


def test_every_measure(store, study):
    table = as_table(store.open(study.frame), "weight")
    shared = SimpleNamespace(**vars(study) | {"weights": {}})
    shared.outcome = {"target": "income", "favorable_label": ">50K"}
    assert_same(
        {name: measure(table, shared) for name, measure in MEASURES.items()}, study.measured
    )


@pytest.mark.parametrize("weights", [(), ("survey",)], ids=str)
def test_types_and_names(store, awkward, weights, no_joint_tallies):  # noqa: F811
    table = store.as_stored(awkward)
    expected = every_answer(as_table(table.to_pandas(), *weights))
    assert_same(every_answer(as_table(store.open(table), *weights)), expected)
