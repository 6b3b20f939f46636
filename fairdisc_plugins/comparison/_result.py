"""What `compare` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from scipy import stats

from fairdisc_plugins._utils.arguments import check_choice
from fairdisc_plugins._utils.printable import printable
from fairdisc_plugins._utils.wording import argument, counted, listing
from fairdisc_plugins.errors import DefinitionError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Gap = Literal["dp_gap", "dp_ratio", "tpr_gap", "tnr_gap", "leakage"]
Score = Literal["accuracy", "auc"]

HEADINGS = {
    "accuracy": "Accuracy",
    "auc": "AUC",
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
_SETTING_KEYS = [*_KEYS, "setting"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    runs: pd.DataFrame
    """A row for each method, model and split: the method's `setting`, the metrics, CPU `seconds`,
    `needs_sensitive`, whether it `approves` nearly "everyone" or "no one", a `note` of what was
    run, and the `error` if it broke."""
    test_size: float
    notes: list[str]
    selection_rate: float | None = None
    frontier_runs: pd.DataFrame | None = None
    """With `frontier=True`, the same rows for every setting of each method."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method and model: each metric's mean over the `splits` that ran, its 95%
        interval from `*_low` to `*_high`, the median `seconds`, and the first `error`."""
        return self._summarise(self.runs, _KEYS)

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """The summary for each method, model and setting, from the weakest setting on."""
        if self.frontier_runs is None:
            raise DefinitionError("There is no frontier, as compare was not given frontier=True.")
        return self._summarise(self.frontier_runs, _SETTING_KEYS)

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
        return self._intervals(others[_KEYS].join(changes), _KEYS)

    def table(self) -> str:
        """The summary as text: a table for each model, then the errors and notes."""
        lines = [
            f"Each figure is the mean of {counted(self._n_splits, 'split')}, with "
            f"{self.test_size:.0%} of rows held out, and ± gives a 95% interval."
        ]
        if self.selection_rate is not None:
            lines.append(
                f"Every method selects the {self.selection_rate * 100:g}% of rows that it scores "
                f"highest, and {MAJORITY!r} selects them by lot."
            )
        runs, keys = self._shown
        shown = self._summarise(runs, keys)
        if shown["needs_sensitive"].any():
            lines.append("* marks a method that needs the sensitive column to predict.")
        for model, rows in shown.groupby("model", sort=False):
            cells = self.cells(str(model)).reset_index()
            width = max(map(len, cells["Method"]), default=0)
            cells["Method"] = cells["Method"].str.ljust(width)
            cells = cells.rename(columns={"Method": "Method".ljust(width)})
            lines += ["", f"Model: {printable(model)}", cells.to_string(index=False)]
            for row in rows.dropna(subset="error").reset_index().to_dict("records"):
                failed = f"{self._n_splits - row['splits']} of {self._n_splits}"
                lines.append(printable(f"{_name(row)} failed on {failed} splits: {row['error']}"))
        noted = self.runs.dropna(subset="note").drop_duplicates("method")
        notes = [f"{run.method}, split {run.split}: {run.note}" for run in noted.itertuples()]
        if shown["approves"].drop(MAJORITY, errors="ignore").notna().any():
            notes.append(
                "A method that approves nearly everyone, or nearly no one, has small gaps only "
                f"because it hardly chooses. Fix {argument('selection_rate')} to make it choose."
            )
        if notes or self.notes:
            lines += ["", *map(printable, [*notes, *self.notes])]
        return "\n".join(lines)

    def cells(self, model: str) -> pd.DataFrame:
        """One model's table, as the text of each cell."""
        runs, keys = self._shown
        runs = runs[runs["model"] == model]
        rows, margins = self._summarise(runs, keys), self._margins(runs, keys)
        cells = {
            heading: [
                _cell(mean, margin if metric in ("accuracy", "dp_gap") else math.nan)
                for mean, margin in zip(rows[metric], margins[metric], strict=True)
            ]
            for metric, heading in HEADINGS.items()
        }
        cells["CPU s"] = [_cell(seconds, digits=1) for seconds in rows["seconds"]]
        names = [self._marked_name(row) for row in rows.reset_index().to_dict("records")]
        return pd.DataFrame(cells, pd.Index(names, name="Method"))

    def plot(
        self,
        gap: Gap = "dp_gap",
        *,
        score: Score = "accuracy",
        model: str | None = None,
        ax: Any = None,
    ) -> "Figure":
        """A score against a gap, with a panel for each model, or one `model` on `ax`. If there is
        a frontier, a line joins each method's settings."""
        from fairdisc_plugins.comparison._plot import trade_off

        check_choice("gap", gap, Gap)
        check_choice("score", score, Score)
        models = list(self.runs["model"].unique())
        if model not in [*models, None] or (ax is not None and model is None and len(models) > 1):
            raise DefinitionError(f"model must be one of {listing(models)}; got {model!r}.")
        return trade_off(self, gap, score, [model] if model else models, ax)

    def __repr__(self) -> str:
        return self.table()

    @property
    def _n_splits(self) -> int:
        return self.runs["split"].nunique()

    @property
    def _shown(self) -> tuple[pd.DataFrame, list[str]]:
        """The runs that the tables show, and the columns that tell their rows apart."""
        if self.frontier_runs is None:
            return self.runs, _KEYS
        return self.frontier_runs, _SETTING_KEYS

    def _marked_name(self, row: dict[Any, Any]) -> str:
        remarks = []
        if 0 < row["splits"] < self._n_splits:
            remarks.append(f"{row['splits']} of {self._n_splits} splits")
        if pd.notna(row["approves"]):
            often = "" if row["one_sided_splits"] == row["splits"] else "sometimes "
            remarks.append(f"{often}approves {row['approves']}")
        mark = " *" if row["needs_sensitive"] is True else ""
        return _name(row) + mark + (f" ({', '.join(remarks)})" if remarks else "")

    def _summarise(self, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        others = runs.groupby(keys, sort=False).agg(
            seconds=("seconds", "median"),
            needs_sensitive=("needs_sensitive", "max"),
            approves=("approves", "first"),
            one_sided_splits=("approves", "count"),
            splits=("accuracy", "count"),
            error=("error", "first"),
        )
        return self._intervals(runs, keys).clip(0, 1).join(others)

    def _intervals(self, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        means, margins = runs.groupby(keys, sort=False)[METRICS].mean(), self._margins(runs, keys)
        ends = [(means - margins).add_suffix("_low"), (means + margins).add_suffix("_high")]
        order = [metric + end for metric in METRICS for end in ("", "_low", "_high")]
        return pd.concat([means, *ends], axis=1)[order]

    def _margins(self, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """t s √(1/J + n_test/n_train) over J splits: Nadeau and Bengio's correction, without which
        splits that share rows would pass for independent samples."""
        by_run = runs.groupby(keys, sort=False)[METRICS]
        count, overlap = by_run.count(), self.test_size / (1 - self.test_size)
        return by_run.std() * (1 / count + overlap) ** 0.5 * stats.t.ppf(0.975, count - 1)


def _name(row: dict[Any, Any]) -> str:
    return printable(f"{row['method']} {row.get('setting', '')}".rstrip())


def _cell(value: float, margin: float = math.nan, digits: int = 3) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.{digits}f}" + ("" if math.isnan(margin) else f" ±{margin:.3f}")
