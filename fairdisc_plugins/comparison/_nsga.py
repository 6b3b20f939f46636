"""FC-NSGA-II: choose columns with a genetic search over several objectives."""

from collections.abc import Callable
from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_is_fitted

from fairdisc_plugins._utils.arguments import Columns, check_count
from fairdisc_plugins._utils.arrays import Flags, Floats, ratio
from fairdisc_plugins._utils.estimators import as_seed
from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins.comparison._models import two_labels
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing import FrameEncoder
from fairdisc_plugins.roles import find_groups, is_identifier
from fairdisc_plugins.stats.rates import rate_gap
from fairdisc_plugins.tables import MIN_NAMED_ROWS, Categories, Counts, MemoryTable, frame_table

_SCREENED_COLUMNS = 20


class NSGAFeatureSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Search subsets of columns with pymoo's NSGA-II, scoring each by a logistic regression.

    By default this is the removal paper's baseline: the objectives are validation error and the
    number of columns, and the most accurate subset is kept. `n_constructed` and `fair` add the two
    ideas of Salazar, Neutatz and Abedjan (2021); they do not rebuild that paper's whole system.

    Parameters
    ----------
    sensitive
        One column or several. They are never selected, and `transform` does not need them.
    n_constructed
        How many constructed features to offer too: logarithms, products of two numbers, and a
        number's mean in each level of a category. Those most correlated with the label are offered.
    fair
        Add the parity gap as an objective. Then the subset kept has the least sum of error and
        gap, each scaled to its range on the front.
    max_rows
        The search uses a seeded sample of at most this many rows, a third of them to validate.

    Attributes
    ----------
    selected_
        The names of the features kept.
    front_
        The subsets that no other beats on every objective, most accurate first.
    """

    def __init__(
        self,
        sensitive: Columns,
        *,
        n_constructed: int = 0,
        fair: bool = False,
        population: int = 20,
        n_generations: int = 15,
        max_rows: int = 6000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sensitive = sensitive
        self.n_constructed = n_constructed
        self.fair = fair
        self.population = population
        self.n_generations = n_generations
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        for name, low in {"n_constructed": 0, "population": 4, "n_generations": 1}.items():
            check_count(name, getattr(self, name), low)
        table, seed = frame_table(X), as_seed(self.random_state)
        label, _ = two_labels(y, table.n_rows)
        weight = np.ones(len(label)) if sample_weight is None else np.asarray(sample_weight, float)
        sensitive = table.resolve(self.sensitive)
        columns = [name for name in table.columns if name not in sensitive]
        if not columns:
            raise DefinitionError("There is no column to select besides the sensitive ones.")
        size = min(check_count("max_rows", self.max_rows, low=30), len(label)) // 3
        train, valid = train_test_split(
            np.arange(len(label)),
            train_size=2 * size,
            test_size=size,
            random_state=seed,
            stratify=label,
        )
        features = {name: _Feature("column", name) for name in columns}
        built = _construct(table.take(train), columns, label[train], self.n_constructed)
        features = built | features
        blocks = []
        for name, feature in features.items():
            values = pd.DataFrame({name: feature.values(table)})
            fitted = FrameEncoder().fit(values.iloc[train])
            blocks.append([fitted.transform(values.iloc[rows]) for rows in (train, valid)])
        groups = find_groups(table, sensitive)
        group, is_named = table.group_of_rows(groups)[valid], groups.counts.rows >= MIN_NAMED_ROWS

        @cache
        def objectives(subset: tuple[int, ...]) -> list[float]:
            known, unknown = (np.hstack([blocks[j][side] for j in subset]) for side in (0, 1))
            model = LogisticRegression(max_iter=300, tol=1e-3)
            decisions = model.fit(known, label[train], weight[train]).predict(unknown)
            error = np.average(decisions != label[valid], weights=weight[valid])
            selected = Counts.of_rows(weight[valid]).gather(2 * group + decisions, (len(groups), 2))
            return [float(error), len(subset), np.nan_to_num(rate_gap(selected[is_named]))]

        def score(mask: Flags) -> list[float]:
            return objectives(tuple(np.flatnonzero(mask)))

        names = np.array(list(features), dtype=object)
        masks = self._search(score, len(names), seed)
        front = pd.DataFrame(map(score, masks), columns=["error", "size", "dp_gap"])
        front["features"] = [names[mask].tolist() for mask in masks]
        self.front_ = front.sort_values(["error", "size"], ignore_index=True)
        costs = self.front_[["error", "dp_gap"] if self.fair else ["error"]].to_numpy()
        best = ratio(costs - costs.min(axis=0), np.ptp(costs, axis=0)).sum(axis=1).argmin()
        self.selected_: list[str] = self.front_["features"][best]
        self._features = {name: features[name] for name in self.selected_}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        table = frame_table(X)
        columns = {name: feature.values(table) for name, feature in self._features.items()}
        return pd.DataFrame(columns, index=getattr(X, "index", None))

    def _search(self, score: Callable[[Flags], list[float]], size: int, seed: int) -> Flags:
        """The front's subsets, as masks."""
        import_extra("pymoo", "compare")
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.core.problem import ElementwiseProblem
        from pymoo.operators.crossover.ux import UniformCrossover
        from pymoo.operators.mutation.bitflip import BitflipMutation
        from pymoo.optimize import minimize

        n_objectives = 3 if self.fair else 2

        class Subsets(ElementwiseProblem):  # type: ignore[misc]
            def _evaluate(self, mask: Any, out: dict[str, Any], *_: Any, **__: Any) -> None:
                # The empty subset is worse than any other on every objective.
                out["F"] = (score(mask) if mask.any() else [2, size + 1, 2])[:n_objectives]

        # The first generation spans every size, up to all the columns.
        density = np.linspace(0, 1, self.population + 1)[1:, None]
        first = np.random.default_rng(seed).random((self.population, size)) < density
        search = NSGA2(
            self.population,
            sampling=first,
            crossover=UniformCrossover(),
            mutation=BitflipMutation(),
        )
        problem = Subsets(n_var=size, n_obj=n_objectives, xl=0, xu=1, vtype=bool)
        found = minimize(problem, search, ("n_gen", self.n_generations), seed=seed)
        return np.array(found.X, bool, ndmin=2)


class _Feature(NamedTuple):
    kind: str
    column: str
    other: Any = None
    """A product's second column, or the coding and the means by level of a `"mean"`."""

    def values(self, table: MemoryTable) -> Any:
        [name] = table.resolve(self.column)
        if self.kind == "column":
            return table.column(name).series.array
        if self.kind == "mean":
            coding, means = self.other
            return means[table.column(name).encode(coding)]
        numbers = table.column(name).numbers
        if self.kind == "log":
            return np.sign(numbers) * np.log1p(np.abs(numbers))
        return numbers * table.numbers(table.resolve(self.other))[:, 0]


def _construct(table: MemoryTable, columns: list[str], y: Any, most: int) -> dict[str, _Feature]:
    """The `most` constructed features that follow the label most closely."""
    if not most:
        return {}

    def strength(values: Floats) -> float:
        known = np.isfinite(values)
        if known.sum() < 2 or not (np.ptp(values[known]) and np.ptp(y[known])):
            return 0.0
        return abs(float(np.corrcoef(values[known], y[known])[0, 1]))

    profiles = table.profiles(columns)
    numbers = [p.column for p in profiles if p.kind == "number"]
    # Pairs grow with the square of the width, so only the strongest numbers are combined.
    numbers = sorted(numbers, key=lambda x: -strength(table.column(x).numbers))[:_SCREENED_COLUMNS]
    codings = [Categories.of(p) for p in profiles if p.kind == "category" and not is_identifier(p)]
    features = {f"log({name})": _Feature("log", name) for name in numbers}
    features |= {f"{a} x {b}": _Feature("product", a, b) for a, b in combinations(numbers, 2)}
    for name, coding in product(numbers, codings):
        values, codes = pd.Series(table.column(name).numbers), table.codes([coding])[:, 0]
        means = values.groupby(codes).mean().reindex(range(coding.n_codes)).fillna(values.mean())
        feature = _Feature("mean", coding.column, (coding, means.to_numpy()))
        features[f"mean {name} by {coding.column}"] = feature
    best = sorted(features, key=lambda name: -strength(features[name].values(table)))[:most]
    return {name: features[name] for name in best}
