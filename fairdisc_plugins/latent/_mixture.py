"""A fitted mixture, in the user's own columns and labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.arrays import Floats, ratio
from fairdisc_plugins._utils.stored import require
from fairdisc_plugins.latent._indicators import Indicators
from fairdisc_plugins.latent._rare import RARE
from fairdisc_plugins.tables import Bins, Cells, Coding, Scorer, coding_from_json, coding_to_json


class Assessment(NamedTuple):
    log_likelihood: float
    entropy: float
    """1 - (mean entropy of the class probabilities) / log K: 1 if every row's class is certain."""
    assigned: Floats
    """The weight of the rows that are likeliest in each class."""
    rows: Floats
    """How many rows each class is worth, by Kish's formula."""
    rows_with_number: Floats
    """Numbers x classes: the same, of the rows that have that number."""


def _level_names(coding: Coding) -> list[str]:
    return [*map(str, coding.names[:-1]), RARE]


@dataclass(frozen=True, eq=False)
class Mixture:
    indicators: Indicators
    sizes: Floats
    probabilities: tuple[Floats, ...]
    """For each coding, codes x classes. A code that the model does not score has zeros."""
    means: Floats
    variances: Floats

    @cached_property
    def scorer(self) -> Scorer:
        # log 1 for a code that is not scored: it says nothing about the class.
        tables = tuple(np.log(np.where(table > 0, table, 1.0)) for table in self.probabilities)
        codings, numbers = self.indicators.codings, self.indicators.numbers
        return Scorer(np.log(self.sizes), codings, tables, numbers, self.means, self.variances)

    def profiles(self) -> pd.DataFrame:
        """Each class's probability of each level; for a number, its mean and deviation."""
        rows: dict[tuple[str, str], Floats] = {}
        for coding, table in zip(self.indicators.codings, self.probabilities, strict=True):
            named = zip(_level_names(coding), table, strict=True)
            rows |= {(coding.column, name): row for name, row in named if row.any()}
        for name, mean, spread in zip(
            self.indicators.numbers, self.means, self.variances, strict=True
        ):
            rows |= {(name, "mean"): mean, (name, "sd"): np.sqrt(spread)}
        index = pd.MultiIndex.from_tuples(list(rows), names=["indicator", "level"])
        classes = pd.RangeIndex(len(self.sizes), name="class")
        return pd.DataFrame(list(rows.values()), index=index, columns=classes, dtype=float)

    def describe(self, k: int, most: int) -> list[str]:
        """The traits that most set class `k` apart from the whole, one for each column at most."""
        traits = []
        for coding, table in zip(self.indicators.codings, self.probabilities, strict=True):
            overall = table @ self.sizes
            lift = ratio(table[:, k] - overall, np.sqrt(overall * (1 - overall).clip(0)))
            code = int((table[:, k] - overall).argmax())
            joiner = " " if isinstance(coding, Bins) else " = "
            level = f"{coding.column}{joiner}{_level_names(coding)[code]}"
            traits.append(
                (lift[code], f"{level} ({table[code, k]:.0%}, overall {overall[code]:.0%})")
            )
        for name, means, variances in zip(
            self.indicators.numbers, self.means, self.variances, strict=True
        ):
            mean = means @ self.sizes
            deviation = np.sqrt((variances + (means - mean) ** 2) @ self.sizes)
            traits.append(
                (
                    abs(means[k] - mean) / deviation,
                    f"{name} near {means[k]:.4g} (overall {mean:.4g})",
                )
            )
        return [text for lift, text in sorted(traits, reverse=True)[:most] if lift > 1e-6]

    def assess(self, cells: Cells) -> Assessment:
        n_classes, log_likelihood, entropy = len(self.sizes), 0.0, 0.0
        assigned = np.zeros(n_classes)
        weight, weight_sq = np.zeros((2, 1 + len(self.means), n_classes))
        for part, scores in self.scorer.in_batches(cells.codes, cells.numbers):
            counts, best = cells.counts[part], scores.argmax(axis=1)
            peaks = scores[np.arange(len(best)), best]
            below = scores - peaks[:, None]
            odds = np.exp(below)
            evidence = odds @ np.ones(n_classes)
            shares, log_evidence = odds / evidence[:, None], np.log(evidence)
            log_likelihood += float(counts.weight @ (peaks + log_evidence))
            entropy += float(counts.weight @ (log_evidence - np.einsum("ik,ik->i", shares, below)))
            assigned += np.bincount(best, counts.weight, n_classes)
            present = np.vstack([np.ones(len(best), bool), ~np.isnan(cells.numbers[part].T)])
            weight += (present * counts.weight) @ shares
            weight_sq += (present * counts.weight_sq) @ shares
        certainty = 1 - entropy / (assigned.sum() * np.log(n_classes)) if n_classes > 1 else 1.0
        rows = weight * ratio(weight, weight_sq)
        return Assessment(log_likelihood, float(certainty), assigned, rows[0], rows[1:])

    def main_axis_order(self) -> list[int]:
        """The classes along the first principal axis of their profiles: like lies by like."""
        if len(self.sizes) == 1:
            return [0]
        traits = self.profiles().to_numpy().T
        traits = traits - traits.mean(axis=0)
        traits /= np.maximum(np.abs(traits).max(axis=0), 1.0)
        position = np.linalg.svd(traits, full_matrices=False)[0][:, 0]
        return [int(k) for k in np.argsort(position * np.copysign(1, -position[0]), kind="stable")]

    def has_twins(self) -> bool:
        """Whether two classes are the same in all but size."""
        spread = np.sqrt(self.variances)
        scale = spread.max(axis=1, keepdims=True)
        traits = np.vstack([*self.probabilities, self.means / scale, spread / scale]).T
        gaps = (np.abs(traits[:k] - traits[k]).max(axis=1) for k in range(1, len(traits)))
        return any(gap.min() < 1e-3 for gap in gaps)

    def to_json(self) -> dict[str, Any]:
        coded = zip(self.indicators.codings, self.probabilities, strict=True)
        numeric = zip(self.indicators.numbers, self.means, self.variances, strict=True)
        return {
            "class_sizes": self.sizes.tolist(),
            "categorical": [
                coding_to_json(coding) | {"probabilities": table.tolist()}
                for coding, table in coded
            ],
            "pooled": list(self.indicators.pooled),
            "gaussian": [
                {"column": name, "means": means.tolist(), "variances": variances.tolist()}
                for name, means, variances in numeric
            ],
        }

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self:
        sizes = np.array(document["class_sizes"], float)
        sound = sizes.ndim == 1 and (sizes > 0).all() and np.isclose(sizes.sum(), 1)
        require(sound, "its class sizes are not shares that sum to one")
        codings = tuple(map(coding_from_json, document["categorical"]))
        # Version 1 pooled nothing, so it has no row for the code that rare levels share.
        is_old = document["version"] == 1
        pooled = () if is_old else tuple(map(str, document["pooled"]))
        tables = []
        for coding, entry in zip(codings, document["categorical"], strict=True):
            table = np.array([*entry["probabilities"], *np.zeros((int(is_old), len(sizes)))], float)
            sound = table.shape == (coding.n_codes, len(sizes)) and (table >= 0).all()
            sound = sound and ((table > 0) == (table[:, :1] > 0)).all()
            sound = sound and (np.allclose(table.sum(axis=0), 1) or not table.any())
            require(sound, f"the probabilities of '{coding.column}' do not fit its levels")
            tables.append(table)
        numeric = document["gaussian"]
        means, variances = (
            np.array([entry[key] for entry in numeric], float).reshape(len(numeric), len(sizes))
            for key in ("means", "variances")
        )
        require(np.isfinite([means, variances]).all(), "a mean or a variance is not a number")
        require((variances > 0).all(), "a variance is not positive")
        indicators = Indicators(codings, tuple(str(entry["column"]) for entry in numeric), pooled)
        return cls(indicators, sizes, tuple(tables), means, variances)
