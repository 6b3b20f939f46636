"""Gate each slice of a table, as if each had come as a batch of its own."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

import numpy as np

from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.gates._batch import Batch
from fairdisc_plugins.gates._conditions import as_pandas
from fairdisc_plugins.gates._plans import subjects
from fairdisc_plugins.gates._recorded import Tracked
from fairdisc_plugins.gates._results import Check, SuiteResult
from fairdisc_plugins.gates._run import named_apart, needed_columns, runs_here
from fairdisc_plugins.gates._suite import Suite, through_gx
from fairdisc_plugins.history import Period, Slices, Store, StoreError
from fairdisc_plugins.tables import MemoryTable, as_table
from fairdisc_plugins.tables._values import TextData, unwrap


def run_suite_by(
    data: Any,
    suite: Any,
    by: str,
    *,
    period: Period | None = None,
    history: Any = None,
    parameters: Mapping[str, Any] | None = None,
) -> dict[str, SuiteResult]:
    """Run a suite on each slice of some data, and give the results in the order of their keys.

    Gates that can be pooled are counted in one pass, where the data lives. For any other
    expectation, the columns that the suite needs are loaded once.

    Parameters
    ----------
    by, period
        The column whose values name the batches. Dates are cut into days, or into the `period`:
        `"hour"`, `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"`.
    history
        As in `run_suite`. Without one, each slice is judged alone.
    """
    filled = Suite.of(suite).filled(parameters)
    items, whole = filled.build(), Batch(data)
    gates = {i: item for i, item in enumerate(items) if runs_here(item)}
    table = whole.table()
    [by] = table.resolve(by)
    columns = needed_columns(filled)
    if columns is not None:
        with suppress(FairdiscError):  # A gate's missing column is that gate's fault alone.
            columns = table.resolve([*columns, by])
            table = table.narrow(columns)
    slices = Slices.of(table, by, period)
    loaded = _loader(data, columns and _known(whole, columns, by), slices)
    checks: dict[str, dict[int, Check]] = {key: {} for key in slices.keys}
    if for_gx := {i: item for i, item in enumerate(items) if i not in gates}:
        for key, batch in zip(progress(slices.keys, "Checking"), loaded(), strict=True):
            checks[key] = through_gx().run(batch.data, for_gx)
    with nullcontext() if history is None else Store(history) as store:
        rows = []
        for (i, gate), subject in zip(
            gates.items(), subjects(filled.name, list(gates.values())), strict=True
        ):
            tracked = Tracked(gate, subject, store, slices.keys)
            for key, result in zip(
                slices.keys, _results(tracked, whole, slices, loaded), strict=True
            ):
                if slices.notes:
                    notes = [*result["details"].get("notes", []), *slices.notes]
                    result["details"]["notes"] = notes
                checks[key][i] = Check.of_gate(gate, result)
            rows += tracked.series.rows if tracked.series else []
        if store:
            store.put(rows)
    return {
        key: SuiteResult(filled.name, named_apart([own[i] for i in sorted(own)], filled.entries))
        for key, own in checks.items()
    }


def _known(whole: Batch, columns: list[str], by: str) -> list[str]:
    wanted = {name.casefold() for name in [*columns, by]}
    return [name for name in whole.table().columns if name.casefold() in wanted]


def _results(
    tracked: Tracked, whole: Batch, slices: Slices, loaded: Callable[[], list[Batch]]
) -> list[dict[str, Any]]:
    if not isinstance(tracked.plan, str):
        try:
            results = tracked.run_slices(whole, slices)
        except StoreError:
            raise
        except FairdiscError:
            pass  # One bad slice can stop the count of all. Checked apart, it blocks only itself.
        else:
            return list(progress(results, "Checking", len(slices.keys)))
    batches = zip(progress(slices.keys, "Checking"), loaded(), strict=True)
    return [tracked.run(key, Batch(x.data)) for key, x in batches]


def _loader(data: Any, columns: list[str] | None, slices: Slices) -> Callable[[], list[Batch]]:
    @cache
    def load() -> list[Batch]:
        rows, options = unwrap(data)
        frame = as_pandas(rows, columns)

        def wrapped(part: Any) -> Any:
            return part if rows is data else TextData(part, options)

        table = as_table(wrapped(frame))
        assert isinstance(table, MemoryTable)
        numbers = slices.numbers[table.codes([slices.coding])[:, 0]]
        order = np.argsort(numbers, kind="stable")
        cuts = np.searchsorted(numbers[order], np.arange(1, len(slices.keys)))
        return [Batch(wrapped(frame.iloc[chosen])) for chosen in np.split(order, cuts)]

    return load
