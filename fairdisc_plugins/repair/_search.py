"""Search for the removal and the weights that pass the gates and leave the most data.

What is left is the share of the feature columns times the share of the effective rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.optimize import brentq

from fairdisc_plugins import gates
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.repair._limits import Limits
from fairdisc_plugins.repair._parts import SCANS
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._trials import Run, Trial, effective_share

_ROUNDS = 16
_SPARE, _MORE_SPARE = 0.005, 1.4
"""How far inside its threshold a bound is aimed, and how that grows with each miss."""
_SMALL_GAIN = 0.002
_OVERSHOOT = 0.6
"""The share of a first try's cost that the least weights are taken to need."""
_HOPELESS = 0.25
"""A share of the least effective share, under which a search gives up."""


@dataclass(frozen=True, eq=False)
class Candidate:
    trial: Trial
    limits: Limits

    @property
    def share(self) -> float:
        return effective_share(self.trial.problem, self.trial.factors)


@dataclass(frozen=True, eq=False)
class Search:
    first: Trial
    """The gates that must pass, on the data as it was given."""
    least_share: float

    @property
    def problem(self) -> Problem:
        return self.first.problem

    def of(self, runs: list[Run]) -> "Search":
        """For some of the gates alone."""
        return replace(self, first=replace(self.first, runs=runs))

    def best(self) -> Candidate:
        """The best repair or, if there is none, the attempt that removed all that could help."""
        first = self.first
        if first.passes:
            return Candidate(first, Limits([]))
        limits = Limits.first(first)
        start = first
        while (leaner := self._without_proxies(start, start)) is not None:
            start = leaner
        best = self._weighed(Candidate(start, limits))
        # Weights can make a proxy of a column, or widen its bounds.
        while (leaner := self._without_proxies(start, best.trial)) is not None:
            start, best = leaner, self._weighed(Candidate(leaner, limits))
        if not self.counts(best):
            if not self.counts(eased := self.eased(best)):
                return best
            best = eased
        for column in progress(best.trial.removed[::-1], "Trying to keep columns"):
            best = self._keeping([column], best)
        # Weights that serve several columns at once may be worth it, though not for any one.
        return self._keeping(best.trial.removed, best) if len(best.trial.removed) > 1 else best

    def counts(self, candidate: Candidate) -> bool:
        return candidate.trial.passes and candidate.share >= self.least_share

    def eased(self, candidate: Candidate) -> Candidate:
        """The same weights, drawn towards one until they leave the least effective share."""
        trial, factors = candidate.trial, candidate.trial.factors
        if factors is None or candidate.share >= self.least_share:
            return candidate

        def spare(part: float) -> float:
            return effective_share(self.problem, 1 + part * (factors - 1)) - self.least_share

        part = max(brentq(spare, 0, 1) - 1e-6, 0)
        return replace(candidate, trial=trial.with_changes(trial.removed, 1 + part * (factors - 1)))

    def _without_proxies(self, start: Trial, seen: Trial) -> Trial | None:
        """`start` without the proxies that `seen` shows, or else without what leaks most.
        A scan that is left nothing to read cannot pass, so then the weakest of them stays."""
        runs = [run for run in seen.runs if isinstance(run.own.gate, SCANS) and not run.passes]
        free = set(self.problem.table.columns) - self.problem.kept - set(start.removed)
        found = [name for run in runs for name in run.open_columns if name in free]
        if not found and free:
            found = [name for run in runs for name in _leaking(run) if name in free][:1]
        found = list(dict.fromkeys(found))
        for more in filter(None, (found, found[:-1])):
            leaner = start.with_changes((*start.removed, *more), None)
            if all(
                new.is_blind <= old.is_blind
                for new, old in zip(leaner.runs, start.runs, strict=True)
            ):
                return leaner
        return None

    def _keeping(self, columns: Sequence[str], best: Candidate) -> Candidate:
        removed = tuple(x for x in best.trial.removed if x not in columns)
        gain = self._columns_left(removed) / self._columns_left(best.trial.removed)
        to_beat = max(best.share / gain, self.least_share)
        start = best.trial.with_changes(removed, best.trial.factors)
        found = self._weighed(Candidate(start, best.limits), to_beat)
        return found if found.trial.passes and found.share >= to_beat else best

    def _columns_left(self, removed: tuple[str, ...]) -> int:
        return max(len(set(self.problem.features) - set(removed)), 1)

    def _weighed(self, start: Candidate, to_beat: float = 0.0) -> Candidate:
        """The passing weights that leave the most effective rows, or else the last that were tried.
        It stops early if they cannot leave the share `to_beat`."""
        now, best, spare = start, None, _SPARE
        for _ in progress(range(_ROUNDS), "Weighting"):
            if now.trial.passes and (best is None or now.share > best.share):
                best = now
            if now.share < _HOPELESS * self.least_share and not now.trial.passes:
                break
            if (limits := now.limits.after(now.trial, spare)) is None:
                break
            factors = limits.factors()
            share = effective_share(self.problem, factors)
            if best is not None and share < best.share + _SMALL_GAIN:
                break
            if 1 / (1 + _OVERSHOOT * (1 / share - 1)) < to_beat:
                break
            now = Candidate(now.trial.with_changes(now.trial.removed, factors), limits)
            spare *= 1 if now.trial.passes else _MORE_SPARE
        return now if best is None or (now.trial.passes and now.share > best.share) else best


def _leaking(run: Run) -> list[str]:
    """The columns that carry a leak. If none does, those that could hide one come first."""
    gate = run.judgement.gate
    if not isinstance(gate, gates.ExpectSensitiveLeakageToBeBelow) or not run.readings:
        return []
    if len(carriers := run.judgement.result.columns):
        return list(carriers.index)
    scan = find_proxies(run.splitter.measured, **gate._scan_arguments(), near_duplicates=False)
    return list(scan.findings.sort_values("high", ascending=False, kind="stable")["column"])
