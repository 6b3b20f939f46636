"""Search for the removal and the weights that pass the gates and leave the most data.

What is left is the share of the feature columns times the share of the effective rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from scipy.optimize import brentq

from fairdisc_plugins import gates
from fairdisc_plugins._utils.progress import progress
from fairdisc_plugins.measures import find_proxies
from fairdisc_plugins.repair._limits import Limits
from fairdisc_plugins.repair._parts import SCANS
from fairdisc_plugins.repair._problem import Problem
from fairdisc_plugins.repair._trials import Run, Trial, effective_share

_ROUNDS, _PATIENCE = 16, 5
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

    def of(self, runs: list[Run]) -> Search:
        """For some of the gates alone."""
        return replace(self, first=replace(self.first, runs=runs))

    def best(self) -> Candidate:
        """The best repair or, if there is none, the attempt that removed all that could help."""
        if self.first.passes:
            return Candidate(self.first, Limits([]))
        start = self._without(self.first, self._proxies(self.first)) or self.first
        best = self._weighed_afresh(start)
        while not self.counts(best):
            # Weights can make a proxy of a column, and some leaks are more than they can close.
            leaner = self._without(start, self._proxies(best.trial)) or self._without_leaks(start)
            if leaner is None:
                break
            start, best = leaner, self._weighed_afresh(leaner)
        if not self.counts(best):
            if not self.counts(eased := self.eased(best)):
                return best
            best = eased
        return self._with_columns_back(self._with_leaks_traded(start, best))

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

    def _proxies(self, trial: Trial) -> list[str]:
        """Those that may be removed, worst first."""
        scans = (run for run in trial.runs if isinstance(run.own.gate, SCANS))
        return self._free(name for run in scans if not run.passes for name in run.open_columns)

    def _carriers(self, trial: Trial) -> list[str]:
        return self._free(name for run in trial.runs if not run.passes for name in _leaking(run))

    def _free(self, columns: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(columns) if name not in self.problem.kept]

    def _without(self, start: Trial, columns: list[str]) -> Trial | None:
        """A scan that is left nothing to read cannot pass, so then the last of them stays."""
        for more in filter(None, (columns, columns[:-1])):
            leaner = start.with_changes((*start.removed, *more), None)
            pairs = zip(leaner.runs, start.runs, strict=True)
            if all(new.is_blind <= old.is_blind for new, old in pairs):
                return leaner
        return None

    def _without_leaks(self, start: Trial) -> Trial | None:
        """Removes ever more columns at a time, as those that were not needed come back later."""
        trial = None
        for step in count():
            now = trial or start
            if (leaner := self._without(now, self._carriers(now)[: 2**step])) is None:
                break
            trial = leaner
        return trial

    def _with_leaks_traded(self, start: Trial, best: Candidate) -> Candidate:
        """Removes the column that leaks most, for as long as that saves more than it costs."""
        while best.share < 1 - 1 / self._n_features(start.removed):
            if (leaner := self._without(start, self._carriers(start)[:1])) is None:
                break
            found = self._better(Candidate(leaner, Limits.first(self.first)), best)
            if found is best:
                break
            start, best = leaner, found
        return best

    def _with_columns_back(self, best: Candidate) -> Candidate:
        """Tries the weakest first, and stops once several in a row have cost too much."""
        n_misses = 0
        for column in progress(best.trial.removed[::-1], "Trying to keep columns"):
            found = self._keeping([column], best)
            best, n_misses = found, n_misses + 1 if found is best else 0
            if n_misses == _PATIENCE:
                break
        # Weights that serve several columns at once may be worth it, though not for any one.
        return self._keeping(best.trial.removed, best) if len(best.trial.removed) > 1 else best

    def _keeping(self, columns: Sequence[str], best: Candidate) -> Candidate:
        removed = tuple(x for x in best.trial.removed if x not in columns)
        start = best.trial.with_changes(removed, best.trial.factors)
        return self._better(Candidate(start, best.limits), best)

    def _better(self, start: Candidate, best: Candidate) -> Candidate:
        """`best`, unless weights that are found from `start` leave as much data."""
        gain = self._n_features(start.trial.removed) / self._n_features(best.trial.removed)
        to_beat = max(best.share / gain, self.least_share)
        found = self._weighed(start, to_beat)
        return found if found.trial.passes and found.share >= to_beat else best

    def _n_features(self, removed: tuple[str, ...]) -> int:
        return max(len(set(self.problem.features) - set(removed)), 1)

    def _weighed_afresh(self, start: Trial) -> Candidate:
        return self._weighed(Candidate(start, Limits.first(self.first)))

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
