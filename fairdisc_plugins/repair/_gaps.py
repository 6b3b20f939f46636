"""The ways in which two sets of rows can differ, and the cheapest weights that narrow each.

Every table here holds weights, and its first axis is the two sides. The cost of a change is
Σ change² / ease, which is what it takes from the effective rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fairdisc_plugins._utils.arrays import Floats, ratio, shares_of

_SMALLEST_FACTOR = 0.02
_PULLS = np.logspace(-3, 5, 33)[:, None]


class Gap(ABC):
    @abstractmethod
    def size(self, table: Floats) -> float:
        """Zero where the sides are alike."""

    @abstractmethod
    def _narrowed(self, table: Floats, ease: Floats, size: float) -> Floats: ...

    def within(self, table: Floats, ease: Floats, limit: float) -> Floats:
        """The nearest table whose gap is at most `limit`."""
        if not table.reshape(2, -1).any(axis=1).all() or self.size(table) <= limit:
            return table
        return self._narrowed(table, ease, limit)


class LevelGap(Gap):
    """Sides x levels: the χ distance between the sides' shares. Each side keeps its total."""

    def size(self, table: Floats) -> float:
        return float(_distance(*shares_of(table)))

    def _narrowed(self, table: Floats, ease: Floats, size: float) -> Floats:
        (p, q), totals = shares_of(table), table.sum(axis=1)
        ease_p, ease_q = ease * totals.min() / totals[:, None] ** 2

        def pulled(pulls: Floats) -> tuple[Floats, Floats]:
            """Minimises the cost plus `pulls` times the squared distance. A level that one side
            lacks can only shrink in the other."""
            force = ratio(pulls * (p - q), p + q + pulls * (ease_p + ease_q))
            return _moved(p, -force, ease_p), _moved(q, force, ease_q)

        sizes = np.minimum.accumulate(_distance(*pulled(_PULLS)))
        pull = np.exp(np.interp(-size, -sizes, np.log(_PULLS[:, 0])))
        return np.asarray(np.array(pulled(pull)) * totals[:, None])


@dataclass(frozen=True, eq=False)
class MeanGap(Gap):
    """Sides x strata x levels: the difference of means, with Mantel and Haenszel's weights for the
    strata, as in the gates. Each side keeps its total in each stratum."""

    values: Floats
    """What the rows at each place hold, on average."""

    def size(self, table: Floats) -> float:
        return abs(self._parts(table)[0])

    def _narrowed(self, table: Floats, ease: Floats, size: float) -> Floats:
        wanted = np.copysign(size, self._parts(table)[0])
        # One step is exact unless some factor is held at its floor.
        for _ in range(5):
            gap, slopes = self._parts(table)
            slopes -= ratio(
                (ease * slopes).sum(axis=2, keepdims=True), ease.sum(axis=2, keepdims=True)
            )
            if abs(wanted - gap) < 1e-6 * abs(gap):
                break
            force, totals = (
                ratio(wanted - gap, np.sum(ease * slopes**2)) * slopes,
                table.sum(axis=2, keepdims=True),
            )
            table = _moved(table, force, ease) * totals
        return table

    def _parts(self, table: Floats) -> tuple[float, Floats]:
        """The gap, and how it changes with the weight at each place."""
        totals = table.sum(axis=2)
        means = ratio((table * self.values).sum(axis=2), totals)
        say = shares_of(ratio(totals[0] * totals[1], totals.sum(axis=0)))
        slopes = ratio(np.array([say, -say]), totals)[..., None] * (self.values - means[..., None])
        return float(say @ (means[0] - means[1])), slopes


@dataclass(frozen=True)
class ShareGap(Gap):
    """Sides x 1: by how much the first side's share falls short of what is due."""

    due: float

    def size(self, table: Floats) -> float:
        return max(self.due - float(table[0, 0] / table.sum()), 0.0)

    def _narrowed(self, table: Floats, ease: Floats, size: float) -> Floats:
        share, total = self.due - size, float(table.sum())
        return np.array([[share * total], [(1 - share) * total]])


def _moved(amounts: Floats, force: Floats, ease: Floats) -> Floats:
    """The shares along the last axis, once the force has moved each amount by its ease."""
    return shares_of(np.maximum(amounts + force * ease, _SMALLEST_FACTOR * amounts))


def _distance(p: Floats, q: Floats) -> Floats:
    return np.asarray(np.sqrt(ratio((p - q) ** 2, p + q).sum(axis=-1)))
