"""What a repair costs a model: its accuracy and gaps on held-out rows, before and after."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fairdisc_plugins import gates
from fairdisc_plugins._utils.arrays import Flags, Floats, Ints, ratio
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import target_leak_warnings
from fairdisc_plugins.preprocessing import FrameEncoder, default_classifier
from fairdisc_plugins.repair._parts import given_to
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.roles import MIN_GROUP_ROWS, choose_favorable, read_both_outcomes

_FOLDS, _MOST_ROWS, _MOST_VALUES = 3, 50_000, 3_000_000
_WIDE_GAP, _SLIGHT = 0.05, 0.005


@dataclass(frozen=True, eq=False)
class Task:
    """What the model predicts, and from which columns."""

    target: str
    labels: list[Any]
    is_known: Flags
    is_favorable: Flags
    features: list[str]
    notes: list[str]

    @classmethod
    def of(
        cls, problem: Problem, target: str | None, favorable_label: Any, ignore: Any
    ) -> Self | None:
        """The target that was given, or else the suite's first that holds labels."""
        ignored = problem.table.resolve(ignore)
        if target is not None:
            return cls._for(problem, target, favorable_label, ignored)
        own = [x for x in problem.items if isinstance(x, gates.Gate)]
        own = [x for x in own if not isinstance(x, gates.ExpectMeanRatioToBeAbove)]
        for gate in sorted(own, key=lambda x: getattr(x, "favorable_label", None) is None):
            for name in given_to([gate], ["target_column"], problem.table.columns):
                if name in problem.outputs:
                    continue
                if favorable_label is not None:
                    return cls._for(problem, name, favorable_label, ignored)
                with suppress(DataError, DefinitionError):  # A scan's target may be an amount.
                    return cls._for(problem, name, getattr(gate, "favorable_label", None), ignored)
        if favorable_label is not None or ignored:
            unused = argument("ignore" if ignored else "favorable_label")
            raise DefinitionError(f"{unused} has no effect without {argument('target')}.")
        return None

    @classmethod
    def _for(cls, problem: Problem, target: str, named: Any, ignored: list[str]) -> Self:
        table = problem.table
        [target] = table.resolve(target)
        labels, notes = choose_favorable(table, target, named, either_will_do=True)
        outcomes = read_both_outcomes(table, target, labels)
        codes = table.codes([outcomes.coding])[:, 0]
        features = [x for x in problem.features if x not in (target, *ignored)]
        if leaks := target_leak_warnings(table, target, labels, features):
            notes += [
                *leaks,
                f"To leave a column out of the model, name it in {argument('ignore')}.",
            ]
        known, favorable = outcomes.is_known[codes], outcomes.is_favorable[codes]
        return cls(target, labels, known, favorable, features, notes)

    @property
    def in_words(self) -> str:
        return f"{quoted(self.target)} = {listing(self.labels, last='or')}"


def model_effects(
    problem: Problem, task: Task, removed: Sequence[str], factors: Floats | None
) -> pd.DataFrame:
    """Cross-validates a logistic regression. Held-out rows never count by their new weights,
    which would hide the gaps."""
    rows = np.flatnonzero(task.is_known & (problem.base > 0))
    size = min(_MOST_ROWS, _MOST_VALUES // max(len(task.features), 1))
    rows = np.random.default_rng(0).permutation(rows)[:size]
    truth, base, fold = task.is_favorable[rows], problem.base[rows], _folds(problem, rows)
    if not task.features or np.bincount(2 * fold + truth, minlength=2 * _FOLDS).min() == 0:
        raise DataError("There are too few features, or rows of each outcome, to try a model.")
    labels = [x for x in problem.frame.columns if str(x) in task.features]
    encoder = FrameEncoder()
    matrix = np.asarray(
        encoder.set_output(transform="default").fit_transform(problem.frame[labels].iloc[rows])
    )

    def effects(dropped: Sequence[str], weights: Floats) -> dict[str, float]:
        # The constant stands in where no feature is left.
        x = np.column_stack([matrix[:, ~np.isin(encoder.sources_, dropped)], np.zeros(len(rows))])
        decided, weights = np.empty(len(rows), bool), weights / weights.mean()
        for held in (fold == k for k in range(_FOLDS)):
            model = default_classifier().fit(x[~held], truth[~held], weights[~held])
            decided[held] = model.predict(x[held])
        found = {"accuracy": float(np.average(decided == truth, weights=base))}
        for name, group in _groupings(problem, rows):
            found[f"selection gap by {name}"] = _gap(group, decided, base)
            found[f"TPR gap by {name}"] = _gap(np.where(truth, group, -1), decided, base)
        return found

    before = after = effects([], base)
    if removed or factors is not None:
        after = effects(removed, base if factors is None else base * factors[rows])
    return pd.DataFrame({"before": before, "after": after})


def gap_warnings(effects: pd.DataFrame) -> Iterator[str]:
    gaps = effects[effects.index.str.startswith("selection gap")]
    if len(wide := gaps[gaps["after"] > _WIDE_GAP]):
        name = wide["after"].idxmax()
        before, after = wide.loc[[name]].to_numpy()[0]
        change = "has grown to" if after > before + _SLIGHT else "is still"
        yield (
            f"The model's {name} {change} {after:.3f}: data that passes does not make a model "
            "fair. To close that gap, train with `DebiasedClassifier`, and gate its decisions."
        )


def _folds(problem: Problem, rows: Ints) -> Ints:
    """A cluster stays on one side of every split."""
    if named := given_to(problem.items, ["cluster_column"], problem.table.columns):
        clusters = problem.table.clustered(named[0]).clusters
        assert clusters is not None
        return pd.factorize(clusters[rows])[0] % _FOLDS
    return np.arange(len(rows)) % _FOLDS


def _groupings(problem: Problem, rows: Ints) -> Iterator[tuple[str, Ints]]:
    """Each way in which a data gate groups these rows, with -1 outside its sizeable groups."""
    seen = set()
    for own in problem.gates:
        for groups in own.groupings:
            name = " & ".join(groups.columns)
            if name not in seen and set(groups.columns) <= set(problem.sensitive):
                seen.add(name)
                place, group = own.table.group_of_rows(groups), np.full(len(own.base), -1)
                group[own.rows] = np.where(np.append(groups.is_sizeable, False)[place], place, -1)
                yield name, group[rows]


def _gap(group: Ints, decided: Flags, weights: Floats) -> float:
    is_rated = np.bincount(group + 1)[1:] >= MIN_GROUP_ROWS
    rates = ratio(np.bincount(group + 1, weights * decided), np.bincount(group + 1, weights))[1:]
    return float(np.ptp(rates[is_rated])) if is_rated.sum() > 1 else np.nan
