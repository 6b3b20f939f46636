"""Run one method on one split, and score it on the held-out rows."""

import io
import random
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from fairdisc_plugins._utils.arrays import Floats, Ints
from fairdisc_plugins.comparison._models import fit_model
from fairdisc_plugins.comparison._task import Examples, Split, Task
from fairdisc_plugins.errors import DataError, FairdiscError
from fairdisc_plugins.measures import prediction_gaps, sensitive_leakage
from fairdisc_plugins.preprocessing import chance_of
from fairdisc_plugins.tables import as_table

_LEAKAGE_ROWS = 5000
_PROBE_ROWS = 2000
_LEAST_VARIETY = 0.1


class Predictions(NamedTuple):
    decisions: Ints
    scores: Floats
    """Higher for rows that are likelier to be favourable."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """What a method learned: the rows to train on, and how to treat new ones."""

    X: pd.DataFrame
    y: Ints
    weight: Any
    transform: Callable[[Examples], pd.DataFrame]
    note: str | None = None
    predict: Callable[[Examples], Predictions] | None = None
    """Set by a method that trains its own model."""


class Dial(NamedTuple):
    """The parameter by which a method trades accuracy for a smaller gap."""

    name: str
    value: float
    others: tuple[float, ...]
    is_rising: bool
    """Whether a higher value is the stronger one."""


@dataclass(frozen=True)
class Method:
    prepare: Callable[..., Prepared]
    """Takes a `Split`, a model too if `per_model`, and the dial's value as a keyword."""
    per_model: bool = False
    load: Callable[[], object] = tuple
    """Imports what the method needs, before the clock starts."""
    dial: Dial | None = None

    @property
    def setting(self) -> str:
        return "" if self.dial is None else f"{self.dial.name}={float(self.dial.value)}"

    def frontier(self) -> list[Self]:
        """The method at each of its strengths, weakest first."""
        if self.dial is None:
            return [self]
        _, value, others, is_rising = self.dial
        values = sorted({value, *others}, reverse=not is_rising)
        return [replace(self, dial=self.dial._replace(value=x)) for x in values]


def run(
    name: str,
    method: Method,
    models: Mapping[str, Any],
    task: Task,
    number: int,
    test_size: float,
    seed: int,
    selection_rate: float | None,
) -> list[dict[str, Any]]:
    """A record for each model. A fault in the method is part of the record."""
    split, test = task.split(number, test_size, seed)
    trial = _Trial(method, task, replace(split, selection_rate=selection_rate), test)
    records = []
    for model_name, model in models.items():
        record: dict[str, Any] = {"method": name, "model": model_name, "split": number}
        record["setting"] = method.setting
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
                decisions, scores = prepared.predict(self._unlabelled)
            elif len(np.unique(prepared.y)) < 2:
                raise DataError("The method left only one label in the training rows.")
            else:
                fitted = fit_model(model, prepared.X, prepared.y, prepared.weight, self._split.seed)
                decisions = fitted.predict(self._features)
                scores = chance_of(fitted, self._features, 1)
            seconds = record["seconds"] + time.process_time() - start
        stalled = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        notes = [prepared.note, "The model did not converge." if stalled else None]
        note = " ".join(filter(None, notes)) or None
        if (share := self._split.selection_rate) is None:
            record = record | {"approves": _approves(self._test, decisions)}
        else:
            decisions = _select_best(scores, self._test.weight, share)
        return record | _metrics(self._test, decisions, scores) | {"seconds": seconds, "note": note}

    def _prepare(self, model: Any) -> tuple[Prepared, dict[str, Any]]:
        self._method.load()
        start = time.process_time()
        models, dial = [model] * self._method.per_model, self._method.dial
        settings = {} if dial is None else {dial.name: dial.value}
        prepared = self._method.prepare(self._split, *models, **settings)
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


def _select_best(scores: Floats, weight: Floats | None, share: float) -> Ints:
    """Select the best-scored rows, up to the nearest row to `share` of the weight. The rows come
    shuffled, so ties fall by lot."""
    order = np.argsort(-scores, kind="stable")
    weights = np.ones(len(scores)) if weight is None else weight[order]
    decisions = np.zeros(len(scores), int)
    decisions[order] = np.cumsum(weights) - weights / 2 < share * weights.sum()
    return decisions


def _approves(test: Examples, decisions: Ints) -> str | None:
    """Whom a model approves, if its rarer decision is far rarer than the rarer label."""
    selected, favorable = (np.average(x, weights=test.weight) for x in (decisions, test.y))
    if min(selected, 1 - selected) >= _LEAST_VARIETY * min(favorable, 1 - favorable):
        return None
    return "everyone" if selected > 0.5 else "no one"


def _metrics(test: Examples, decisions: Ints, scores: Floats) -> dict[str, float]:
    scored = pd.DataFrame({"group": test.group, "y": test.y, "p": decisions})
    gaps = prediction_gaps(
        as_table(scored, test.weight, whole="sampling"),
        groups="group",
        target="y",
        prediction="p",
        favorable_label=1,
    )
    return {
        "accuracy": gaps.accuracy,
        "auc": roc_auc_score(test.y, scores, sample_weight=test.weight),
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
