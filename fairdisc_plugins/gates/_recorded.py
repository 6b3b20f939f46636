"""Run gates with a history: pool what can be pooled, and record every verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from fairdisc_plugins.errors import FairdiscError
from fairdisc_plugins.gates._batch import Batch
from fairdisc_plugins.gates._details import plain
from fairdisc_plugins.gates._gate import Gate, Judgement, ThresholdGate, status_of
from fairdisc_plugins.gates._plans import plan_of
from fairdisc_plugins.gates._results import Check, unexpected_error
from fairdisc_plugins.history import (
    Counted,
    Plan,
    Pooling,
    Record,
    Run,
    Series,
    Slices,
    Store,
    StoreError,
    Subject,
    fingerprinted,
    group_sizes,
    take_tallies,
)
from fairdisc_plugins.roles import find_groups
from fairdisc_plugins.verdicts import Finding, Rule, Verdict

Result = dict[str, Any]
"""As `Judgement.to_dict` gives it."""


def run_alone(gate: Gate, batch: Batch) -> Result:
    try:
        return gate.run(batch).to_dict()
    except Exception as error:
        return _crashed(gate, error)


def run_recorded(
    gates: Sequence[Gate], subjects: Sequence[Subject], batch: Batch, history: Any, key: str
) -> list[Result]:
    """A store that cannot be read or written leaves every gate unchecked."""
    try:
        with Store(history) as store:
            tracked = [Tracked(*pair, store, [key]) for pair in zip(gates, subjects, strict=True)]
            results = [each.run(key, batch) for each in tracked]
            store.put([row for each in tracked if each.series for row in each.series.rows])
    except StoreError as error:
        return [Judgement.unchecked(gate, str(error)).to_dict() for gate in gates]
    return results


def _crashed(gate: Gate, error: Exception) -> Result:
    """One gate's crash must block, and must not hide the others' results."""
    reason = f"{unexpected_error(type(error).__name__)} Call the gate's `run` to see it."
    return Judgement.unchecked(gate, reason).to_dict()


class Tracked:
    """One gate and its series. Nothing is stored until `rows` are put into the store.

    With no store, each batch is judged alone.
    """

    def __init__(
        self, gate: Gate, subject: Subject, store: Store | None, keys: Sequence[str]
    ) -> None:
        self.gate, self._keys = gate, keys
        self.series = store and Series(store, subject, keys)
        self._salt = self.series.salt if self.series else ""
        try:
            gate.check_ready()
            self.plan = plan_of(gate)
        except FairdiscError:
            self.plan = "its arguments are not valid"

    def run(self, key: str, batch: Batch) -> Result:
        if isinstance(self.plan, str) or not self.series:
            return self._run_unpooled(key, batch)
        try:
            [counted] = self._count(batch, [key], None)
            return self._judge(counted)
        except StoreError:
            raise
        except FairdiscError as error:
            # The measure's own words are the better ones, if it is stopped too.
            result = run_alone(self.gate, batch)
            if status_of(result["details"]) != "unchecked":
                result = Judgement.unchecked(self.gate, str(error)).to_dict()
        except Exception as error:
            result = _crashed(self.gate, error)
        return self.record(key, result)

    def run_slices(self, batch: Batch, slices: Slices) -> Iterator[Result]:
        """From one count of the whole table. It raises if that cannot be made."""
        found = {counted.key: counted for counted in self._count(batch, slices.keys, slices)}
        reason = "Every row of this batch has zero weight, or is left out by the row condition."
        return (
            self._judge(found[key])
            if key in found
            else self.record(key, Judgement.unchecked(self.gate, reason).to_dict())
            for key in slices.keys
        )

    def record(self, key: str, result: Result, run: Run | None = None, **more: Any) -> Result:
        if not self.series:
            return result
        check, details = Check.of_gate(self.gate, result), result["details"]
        found = own = _numbers(details.get("findings", []))
        if run:
            own = _numbers(run.alone.findings if run.alone else [])
        keys = run.keys if run else [key]
        record = Record(
            check.description,
            check.status,
            check.blocks,
            check.reason,
            self.gate.limit,
            bool(self.gate.is_floor),
            first_batch=keys[0],
            n_batches=len(keys),
            **found,
            **{f"own_{name}": number for name, number in own.items()},
            **more,
        )
        self.series.add(key, record, run.tally if run else None)
        details["history"] = {
            "batch": key,
            "is_pooled": not isinstance(self.plan, str),
            "first_batch": keys[0],
            "n_batches": len(keys),
            "own_value": plain(own["value"]),
        }
        return result

    @cached_property
    def _pooling(self) -> Pooling:
        gate = self.gate
        assert isinstance(gate, ThresholdGate)
        assert isinstance(self.plan, Plan)
        rule = Rule(gate.threshold, gate.significance, gate.fail_when)
        return Pooling(self.plan, self._salt, rule, gate.measure, getattr(gate, "metric", None))

    def _count(self, batch: Batch, keys: Sequence[str], slices: Slices | None) -> list[Counted]:
        plan, table = self.plan, self.gate.open(batch)
        assert isinstance(plan, Plan)
        by = [slices.coding.column] if slices else []
        narrow = table.narrow(list(dict.fromkeys([*table.resolve(plan.columns), *by])))
        codings = self.series.codings(plan, narrow) if self.series else plan.codings(narrow, {})
        cut = (slices.coding, slices.numbers) if slices else None
        rows = None if slices else batch.digest
        return [
            Counted(
                keys[k],
                fingerprinted(tally, rows, self._salt, len(plan.groups)),
                None if slices else table,
            )
            for k, tally in take_tallies(narrow, plan, codings, self._salt, cut).items()
        ]

    def _judge(self, batch: Counted) -> Result:
        def told(verdict: Verdict, found: Any) -> Result:
            # The charts of every slice would take longer than their verdicts.
            if found is None or batch.key == self._keys[-1] or verdict.outcome == "unchecked":
                return Judgement(self.gate, verdict, found).to_dict()
            result = Judgement(self.gate, verdict).to_dict()
            result["details"]["notes"] = plain(found.notes)
            return result

        if not self.series:
            own, verdict = self._pooling.alone(batch)
            return told(verdict, own.result)
        run = self._pooling.judge(batch, self.series.before(batch.key))
        result = told(run.verdict, run.result)
        if run.notes:
            result["details"]["notes"] = [*result["details"].get("notes", []), *run.notes]
        rows, shares = self._pooling.shares(batch.tally)
        return self.record(batch.key, result, run, rows=rows, shares=shares)

    def _run_unpooled(self, key: str, batch: Batch) -> Result:
        result, why = run_alone(self.gate, batch), self.plan
        if not self.series:
            return result
        details = result["details"]
        sizes: dict[str, Any] = {}
        if status_of(details) != "unchecked":
            note = f"This gate judges each batch alone, as {why}."
            details["notes"] = [*details.get("notes", []), note]
            if columns := getattr(self.gate, "group_columns", None):
                table, bins = self.gate.open(batch), getattr(self.gate, "group_bins", None)
                with suppress(FairdiscError):
                    rows, shares = group_sizes(find_groups(table, table.resolve(columns), bins))
                    sizes = {"rows": rows, "shares": shares}
        return self.record(key, result, not_pooled=why, **sizes)


def _numbers(findings: Sequence[Finding]) -> dict[str, Any]:
    return {name: findings[0].get(name) if findings else None for name in ("value", "low", "high")}
