"""Run one method on one split, and score it on the held-out rows."""

import io
import random
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fairdisc_plugins._utils.arrays import Ints
from fairdisc_plugins.comparison._models import fit_model
from fairdisc_plugins.comparison._task import Examples, Split, Task
from fairdisc_plugins.errors import DataError, FairdiscError
from fairdisc_plugins.measures import prediction_gaps, sensitive_leakage
from fairdisc_plugins.tables import as_table

_LEAKAGE_ROWS = 5000
_PROBE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Prepared:
    """What a method learned: the rows to train on, and how to treat new ones."""

    X: pd.DataFrame
    y: Ints
    weight: Any
    transform: Callable[[Examples], pd.DataFrame]
    note: str | None = None
    predict: Callable[[Examples], Any] | None = None
    """Set by a method that trains its own model."""


@dataclass(frozen=True)
class Method:
    prepare: Callable[..., Prepared]
    """Takes a `Split`, and a model too if `per_model`."""
    per_model: bool = False
    load: Callable[[], object] = tuple
    """Imports what the method needs, before the clock starts."""


def run(
    name: str,
    method: Method,
    models: Mapping[str, Any],
    task: Task,
    number: int,
    test_size: float,
    seed: int,
) -> list[dict[str, Any]]:
    """A record for each model. A fault in the method is part of the record."""
    split, test = task.split(number, test_size, seed)
    trial = _Trial(method, task, split, test)
    records = []
    for model_name, model in models.items():
        record: dict[str, Any] = {"method": name, "model": model_name, "split": number}
        with _contained(split.seed):
            try:
                record |= trial.score(model)
            except Exception as error:
                kind = "" if isinstance(error, FairdiscError) else f"{type(error).__name__}: "
                record["error"] = " ".join(f"{kind}{error}".split())
        records.append(record)
    return records


class _Trial:
    """Shares a method's work among the models, unless it depends on the model."""

    def __init__(self, method: Method, task: Task, split: Split, test: Examples) -> None:
        self._method, self._task, self._split, self._test = method, task, split, test
        self._outcome: tuple[Prepared, dict[str, Any]] | Exception | None = None
        self._unlabelled = replace(test, y=np.zeros_like(test.y), weight=None)

    def score(self, model: Any) -> dict[str, Any]:
        if self._outcome is None or self._method.per_model:
            try:
                self._outcome = self._prepare(model)
            except Exception as error:
                self._outcome = error
        if isinstance(self._outcome, Exception):
            raise self._outcome
        prepared, record = self._outcome
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.process_time()
            if prepared.predict is not None:
                decisions = prepared.predict(self._unlabelled)
            elif len(np.unique(prepared.y)) < 2:
                raise DataError("The method left only one label in the training rows.")
            else:
                fitted = fit_model(model, prepared.X, prepared.y, prepared.weight, self._split.seed)
                decisions = fitted.predict(self._features)
            seconds = record["seconds"] + time.process_time() - start
        stalled = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        notes = [prepared.note, "The model did not converge." if stalled else None]
        note = " ".join(filter(None, notes)) or None
        return record | _metrics(self._test, decisions) | {"seconds": seconds, "note": note}

    def _prepare(self, model: Any) -> tuple[Prepared, dict[str, Any]]:
        self._method.load()
        start = time.process_time()
        prepared = self._method.prepare(self._split, *[model] * self._method.per_model)
        self._features = prepared.transform(self._unlabelled)
        seconds = time.process_time() - start
        if len(self._features) != len(self._test.y):
            raise DataError("The method changed the number of held-out rows.")
        return prepared, {
            "seconds": seconds,
            "leakage": _leakage(self._features, self._test, self._split.seed),
            "needs_sensitive": self._needs_sensitive(prepared),
        }

    def _needs_sensitive(self, prepared: Prepared) -> bool:
        """Whether what comes out changes when only the sensitive values do."""
        rows = self._unlabelled.take(np.arange(min(_PROBE_ROWS, len(self._test.y))))
        outputs = []
        for probe in rows, self._task.regrouped(rows):
            with _contained(self._split.seed):
                outputs.append(pd.DataFrame((prepared.predict or prepared.transform)(probe)))
        return not outputs[0].equals(outputs[1])


def _metrics(test: Examples, decisions: Any) -> dict[str, float]:
    scored = pd.DataFrame({"group": test.group, "y": test.y, "p": np.ravel(decisions)})
    gaps = prediction_gaps(
        as_table(scored, test.weight, whole="sampling"),
        groups="group",
        target="y",
        prediction="p",
        favorable_label=1,
    )
    return {
        "accuracy": gaps.accuracy,
        "selection_rate": gaps.selection_rate,
        "dp_gap": gaps.parity_difference,
        "dp_ratio": gaps.parity_ratio,
        "tpr_gap": gaps.tpr_gap,
        "tnr_gap": gaps.tnr_gap,
    }


def _leakage(features: pd.DataFrame, test: Examples, seed: int) -> float:
    """How well the group can be told from what the model is given."""
    if features.shape[1] == 0:
        return 0.5
    numbered = features.set_axis([str(j) for j in range(features.shape[1])], axis=1)
    return sensitive_leakage(
        as_table(numbered.assign(group=test.group), test.weight, whole="sampling"),
        sensitive="group",
        max_rows=_LEAKAGE_ROWS,
        random_state=seed,
    ).auc


@contextmanager
def _contained(seed: int) -> Iterator[None]:
    """Some baselines print, and draw from or seed the global generators. Seed those for them,
    then put them back. One thread makes times comparable, and results the same at any n_jobs."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with threadpool_limits(1), redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
