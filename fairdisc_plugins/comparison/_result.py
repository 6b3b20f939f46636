"""What `compare` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import counted, listing
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Gap: TypeAlias = Literal["dp_gap", "dp_ratio", "tpr_gap", "tnr_gap", "leakage"]

HEADINGS = {
    "accuracy": "Accuracy",
    "selection_rate": "Selected",
    "dp_gap": "DP gap",
    "dp_ratio": "DP ratio",
    "tpr_gap": "TPR gap",
    "tnr_gap": "TNR gap",
    "leakage": "Leakage",
}
METRICS = list(HEADINGS)
MAJORITY = "majority"
_KEYS = ["method", "model"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    runs: pd.DataFrame
    """A row for each method, model and split: the metrics, CPU `seconds`, `needs_sensitive`, a
    `note` of what was run, and the `error` if it broke."""
    test_size: float
    notes: list[str]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method and model: each metric's mean over the `splits` that ran, its 95%
        interval from `*_low` to `*_high`, the median `seconds`, and the first `error`."""
        by_run = self.runs.groupby(_KEYS, sort=False)
        others = by_run.agg(
            seconds=("seconds", "median"),
            needs_sensitive=("needs_sensitive", "max"),
            splits=("accuracy", "count"),
            error=("error", "first"),
        )
        return self._intervals(self.runs).clip(0, 1).join(others)

    def differences(self, baseline: str = "none") -> pd.DataFrame:
        """Each metric less that of `baseline` on the same split and model, with 95% intervals.

        Splits move all methods together, so these intervals can part two methods whose own overlap.
        """
        is_baseline = self.runs["method"] == baseline
        if not is_baseline.any():
            methods = listing(self.runs["method"].unique(), 20)
            raise DefinitionError(f"The baseline must be one of {methods}; got {baseline!r}.")
        others = self.runs[~is_baseline]
        paired = others[["model", "split"]].merge(self.runs[is_baseline], how="left")
        changes = others[METRICS] - paired[METRICS].to_numpy()
        return self._intervals(others[_KEYS].join(changes))

    def table(self) -> str:
        """The summary as text: a table for each model, then the errors and notes."""
        n_splits = self.runs["split"].nunique()
        lines = [
            f"Means of {counted(n_splits, 'split')}, {self.test_size:.0%} held out; ± is a 95% "
            "interval. * needs the sensitive column at prediction."
        ]
        for model, rows in self.summary.groupby("model", sort=False):
            cells = self.cells(str(model)).reset_index()
            width = max(map(len, cells["Method"]), default=0)
            cells["Method"] = cells["Method"].str.ljust(width)
            cells = cells.rename(columns={"Method": "Method".ljust(width)})
            lines += ["", f"Model: {printable(model)}", cells.to_string(index=False)]
            for method, row in rows.droplevel("model").dropna(subset="error").iterrows():
                failed = f"{n_splits - row['splits']} of {n_splits}"
                lines.append(printable(f"{method} failed on {failed} splits: {row['error']}"))
        noted = self.runs.dropna(subset="note").drop_duplicates("method")
        notes = [f"{run.method}, split {run.split}: {run.note}" for run in noted.itertuples()]
        if notes or self.notes:
            lines += ["", *map(printable, [*notes, *self.notes])]
        return "\n".join(lines)

    def cells(self, model: str) -> pd.DataFrame:
        """One model's table, as the text of each cell."""
        rows = self.summary.xs(model, level="model")
        margins = self._margins(self.runs).xs(model, level="model")
        marks = np.where(rows["needs_sensitive"].fillna(False), " *", "")
        cells = {
            heading: [
                _cell(mean, margin if metric in ("accuracy", "dp_gap") else math.nan)
                for mean, margin in zip(rows[metric], margins[metric], strict=True)
            ]
            for metric, heading in HEADINGS.items()
        }
        cells["CPU s"] = [_cell(seconds, digits=1) for seconds in rows["seconds"]]
        n_splits = self.runs["split"].nunique()
        names = [
            printable(method) + mark + f" ({n_run} of {n_splits} splits)" * (0 < n_run < n_splits)
            for method, mark, n_run in zip(rows.index, marks, rows["splits"], strict=True)
        ]
        return pd.DataFrame(cells, pd.Index(names, name="Method"))

    def plot(self, gap: Gap = "dp_gap", *, model: str | None = None, ax: Any = None) -> "Figure":
        """Accuracy against a gap, with a panel for each model, or one `model` on `ax`."""
        from fairdisc_plugins.comparison._plot import trade_off

        check_choice("gap", gap, Gap)
        models = list(self.runs["model"].unique())
        if model not in [*models, None] or (ax is not None and model is None and len(models) > 1):
            raise DefinitionError(f"model must be one of {listing(models)}; got {model!r}.")
        axis = f"{HEADINGS[gap]} ({'higher' if gap == 'dp_ratio' else 'lower'} is fairer)"
        return trade_off(self.summary, gap, axis, MAJORITY, [model] if model else models, ax)

    def __repr__(self) -> str:
        return self.table()

    def _intervals(self, runs: pd.DataFrame) -> pd.DataFrame:
        means, margins = runs.groupby(_KEYS, sort=False)[METRICS].mean(), self._margins(runs)
        ends = [(means - margins).add_suffix("_low"), (means + margins).add_suffix("_high")]
        order = [metric + end for metric in METRICS for end in ("", "_low", "_high")]
        return pd.concat([means, *ends], axis=1)[order]

    def _margins(self, runs: pd.DataFrame) -> pd.DataFrame:
        """t s √(1/J + n_test/n_train) over J splits: Nadeau and Bengio's correction, without which
        splits that share rows would pass for independent samples."""
        by_run = runs.groupby(_KEYS, sort=False)[METRICS]
        count, overlap = by_run.count(), self.test_size / (1 - self.test_size)
        return by_run.std() * (1 / count + overlap) ** 0.5 * stats.t.ppf(0.975, count - 1)


def _cell(value: float, margin: float = math.nan, digits: int = 3) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.{digits}f}" + ("" if math.isnan(margin) else f" ±{margin:.3f}")
