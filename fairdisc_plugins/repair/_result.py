"""What `debias` returns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairdisc_plugins import files
from fairdisc_plugins._utils.arguments import split_names
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.gates import Check, Suite, SuiteResult, run_suite
from fairdisc_plugins.gates._details import plain
from fairdisc_plugins.repair._parts import spelled
from fairdisc_plugins.repair._refusal import does_not_pass
from fairdisc_plugins.repair._saving import replacing_together
from fairdisc_plugins.verdicts import STATUS_WORDS

_FORMAT, _VERSION = "fairdisc-repair", 1
_INDENT = " " * 6


def require_pass(result: SuiteResult, required: Sequence[int], where: str) -> SuiteResult:
    """Nothing may block, and the gates at the `required` places must pass outright."""
    if missed := [
        check
        for place, check in enumerate(result.checks)
        if check.blocks or (place in required and check.status != "pass")
    ]:
        raise does_not_pass(missed, where)
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Debiased:
    """Repaired data, the suite that it passes, and the price. Print it for a report."""

    data: pd.DataFrame
    """Every row, in order, without the removed columns and with any new weights."""
    suite: Suite
    """For `run_suite`; `suite.to_json()` is the file."""
    removed: list[str]
    weight_columns: list[str]
    """The new columns. The first is for training."""
    effective_rows: tuple[float, float]
    """Kish's (Σw)² / Σw², before and after."""
    before: SuiteResult
    after: SuiteResult
    suite_changes: dict[int, dict[str, Any]]
    """For each expectation that changed, by its place from 0, the arguments with new values."""
    model: pd.DataFrame
    """A logistic regression's held-out accuracy and gaps, `before` and `after`."""
    model_target: str | None
    notes: list[str]
    _required: list[int]
    _sheet: files.Sheet | None

    @property
    def weights(self) -> pd.Series[float] | None:
        """The sample weights to train with, if any were needed."""
        return self.data[self.weight_columns[0]] if self.weight_columns else None

    def save(
        self,
        out: str | Path,
        suite: str | Path,
        record: str | Path | None = None,
        *,
        source: files.Source | None = None,
    ) -> SuiteResult:
        """Write the data, the suite and the record, which by default is `OUT.changes.json`.

        The suite is read back and run on the data as written, and that result is returned. Unless
        it passes, no file appears. `source` is where the data came from, if its options for values,
        such as `na`, apply to the new file too.
        """
        paths = [Path(out), Path(suite), Path(record or f"{out}.changes.json")]
        with replacing_together(paths) as (data_draft, suite_draft, record_draft):
            self._write_data(data_draft)
            suite_draft.write_text(self.suite.to_json(), encoding="utf-8")
            written = files.read(self.reader(data_draft, source)).frame
            where = (
                f"the data as {quoted(paths[0].name)} holds it; another format may keep its types"
            )
            result = require_pass(run_suite(written, suite_draft), self._required, where)
            about = {
                "source": source and source.name,
                "output": paths[0].name,
                "suite": paths[1].name,
            }
            text = json.dumps(
                about | replace(self, after=result).to_dict(), indent=2, ensure_ascii=False
            )
            record_draft.write_text(text + "\n", encoding="utf-8")
        return result

    def reader(self, path: Path, source: files.Source | None = None) -> files.Source:
        """How to read the saved data: with the options for values that `source` had."""
        if source is None:
            return files.Source(str(path))
        text = split_names(source.text, [*map(str, self.data.columns), *self.removed])
        return files.Source(
            str(path),
            decimal=source.decimal,
            date_format=source.date_format,
            na=source.na,
            text=spelled(text, list(map(str, self.data.columns))) or None,
        )

    def to_dict(self) -> dict[str, Any]:
        """The record of what changed, as plain values. It holds no row."""
        checks = [
            {
                "description": before.description,
                "before": _summary(before),
                "after": _summary(after),
                "new_arguments": self.suite_changes.get(place, {}),
            }
            for place, before, after in self._checks()
        ]
        return {
            "format": _FORMAT,
            "version": _VERSION,
            "rows": len(self.data),
            "removed": self.removed,
            "weight_columns": self.weight_columns,
            "effective_rows": dict(
                zip(("before", "after"), map(round, self.effective_rows), strict=True)
            ),
            "checks": checks,
            "model_target": self.model_target,
            "model": {name: plain(row.to_dict()) for name, row in self.model.iterrows()},
            "notes": self.notes,
        }

    def report(self) -> list[str]:
        """The three parts of what is printed: the changes, the verdicts and the price."""
        parts = self._changes(), self._verdicts(), [*self._price(), *self.notes]
        return ["\n".join(lines) for lines in parts]

    def __repr__(self) -> str:
        return "\n\n".join(self.report())

    def _write_data(self, path: Path) -> None:
        if self._sheet is None:
            # Gates may read a named index as they would a column.
            levels = [x for x in self.data.index.names if x is not None and x not in self.data]
            files.write_frame(self.data.reset_index(levels) if levels else self.data, path)
            return
        cells = {name: x for name, x in self._sheet.cells.items() if name not in self.removed}
        kept = files.cells_for(replace(self._sheet, cells=cells), path)
        files.write_frame(self.data[self.weight_columns], path, beside=kept, like=self._sheet)

    def _checks(self) -> Iterator[tuple[int, Check, Check]]:
        for place, before in enumerate(self.before.checks):
            yield place, before, self.after.checks[place]

    def _changes(self) -> Iterator[str]:
        if not (self.removed or self.weight_columns):
            yield "No column had to go and no row needed a weight, so nothing was changed."
        if self.removed:
            yield f"Removed {counted(len(self.removed), 'column')}: {listing(self.removed, 30)}."
        if self.weight_columns:
            before, after = self.effective_rows
            yield (
                f"Added {quoted(self.weight_columns[0])}, which leaves {after:,.0f} effective rows "
                f"of {before:,.0f} ({after / before:.1%}). Train with it as the sample weight, not "
                "as a feature."
            )

    def _verdicts(self) -> Iterator[str]:
        for place, before, after in self._checks():
            yield replace(after, description=before.description).heading
            if _in_words(before) != _in_words(after):
                yield f"{_INDENT}Before: {_in_words(before)}. After: {_in_words(after)}."
            changes = self.suite_changes.get(place, {})
            others = [f"{k}={v!r}" for k, v in changes.items() if not k.startswith("weight_")]
            if others:
                yield f"{_INDENT}To keep its meaning, it now has {listing(others, quote=False)}."
        yield self.after.headline

    def _price(self) -> Iterator[str]:
        if len(self.model):
            yield f"A logistic regression for {self.model_target}, on held-out rows:"
            yield self.model.to_string(float_format="%.3f", na_rep="too few")


def _summary(check: Check) -> dict[str, Any]:
    return {"status": check.status, "observed_value": check.observed_value, "reason": check.reason}


def _in_words(check: Check) -> str:
    value = check.observed_value
    return STATUS_WORDS[check.status] + ("" if value is None else f" at {round(value, 3) + 0.0:g}")
