"""Read a column of outcomes or decisions as favourable, unfavourable or blank."""

import string
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairdisc_plugins._utils.arguments import as_list, check_number
from fairdisc_plugins._utils.arrays import Flags, Floats
from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.tables import (
    MIN_NAMED_ROWS,
    Bins,
    Categories,
    Coding,
    Counts,
    Table,
    label_key,
)

MAX_OUTCOMES = 100
_BLANKS = {"nan", "nat", "null", "na", "n/a", "#n/a", "<na>", "\\n", "?", "inf", "-inf"}
_BLANKS_BESIDE_ANSWERS = {"none", "unknown", "missing", "-", ".", "-1"}
_BLANKS_BESIDE_ANSWERS |= {sign + "9" * n for sign in ("", "-") for n in range(1, 7)}
"""These can be real outcomes, as in an award of "none", but not beside a yes and a no."""
_ANSWERS = {
    **dict.fromkeys(["1", "yes", "y", "t"], "1"),
    **dict.fromkeys(["0", "no", "n", "f"], "0"),
}
_MOST_STRAY_SHARE = 0.01
_MOST_CODED_DECISIONS = 3


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each array has an entry for each of the coding's codes."""

    coding: Coding
    is_favorable: Flags
    is_known: Flags
    """False for a missing value, and for a word such as "N/A" that stands for one."""
    rows: Floats

    @property
    def is_unfavorable(self) -> Flags:
        return self.is_known & ~self.is_favorable

    @property
    def is_constant(self) -> bool:
        return not (self.is_favorable.any() and self.is_unfavorable.any())

    def require_unfavorable(self) -> None:
        if not self.is_unfavorable.any():
            raise DataError(
                f"Every known outcome in {quoted(self.coding.column)} is favourable, so there is "
                "nothing to compare. If a blank means the other outcome, fill it in."
            )

    def split(self, counts: Counts, *, with_blanks: bool = False) -> Counts:
        """Merge the last axis, of codes, into unfavourable, favourable and perhaps blank."""
        sides = [self.is_unfavorable, self.is_favorable, *[~self.is_known] * with_blanks]
        return counts.map(lambda values: values @ np.column_stack(sides).astype(float))

    def name(self, chosen: Flags | None = None) -> str:
        """The chosen labels, or all the known ones. Those that few rows hold are only counted."""
        codes = np.flatnonzero(self.is_known if chosen is None else chosen)
        named = [quoted(self.coding.names[k]) for k in codes if self.rows[k] >= MIN_NAMED_ROWS]
        n_rare = len(codes) - len(named)
        return listing([*named, *[counted(n_rare, "rare label")] * bool(n_rare)], 10, quote=False)

    @property
    def label_keys(self) -> list[str | None]:
        return [*map(label_key, self.coding.labels), None, None]


def read_outcomes(
    table: Table, column: str, favorable_label: Any, *, must_occur: bool = True
) -> Outcomes:
    """`favorable_label` is one label or several, matched as labels are: in any case or type."""
    wanted = [label_key(label) for label in as_list(favorable_label)]
    outcomes, name = _read(table, column, wanted), quoted(column)
    values = f"Its values are {outcomes.name()}."
    if not wanted or None in wanted:
        raise DefinitionError(f"Name the favourable label of {name}. {values}")
    if must_occur and not outcomes.is_favorable.any():
        labels = listing(as_list(favorable_label))
        raise DataError(f"The favourable label {labels} matches nothing in {name}. {values}")
    stems = set(map(_stem, wanted))
    twins = outcomes.is_unfavorable & [_stem(key) in stems for key in outcomes.label_keys]
    if twins.any() and outcomes.is_favorable.any():
        raise DataError(
            f"In {name}, {outcomes.name(twins)} is nearly the favourable label, but would count "
            f"as unfavourable. Clean the column, or name both as favourable. {values}"
        )
    known = {
        key
        for key, is_known in zip(outcomes.label_keys, outcomes.is_known, strict=True)
        if is_known
    }
    words = [key for key in known if not str(key).lstrip("-").isdecimal()]
    is_mixed = len(words) > 1 and len(words) < len(known) and known <= {*words, "0", "1"}
    if is_mixed and len(wanted) == 1:
        raise DataError(
            f"{name} mixes words with the codes 0 and 1, which may mean the same. Use one "
            f"spelling, or name every favourable label. {values}"
        )
    return outcomes


def read_both_outcomes(table: Table, target: str, favorable_label: Any) -> Outcomes:
    """Read a target that must have unfavourable rows as well as favourable ones."""
    names = table.resolve(target)
    if len(names) != 1:
        raise DefinitionError(f"Name one target column; got {target!r}.")
    outcomes = read_outcomes(table, names[0], favorable_label)
    outcomes.require_unfavorable()
    return outcomes


def read_decisions(
    table: Table, column: str, favorable_label: Any, truth: Outcomes | None
) -> Outcomes:
    """Read a model's decisions, which must be in the labels of the true outcome.

    Any other label would count as a refusal, and could hide a gap. A few strays count as blank.
    """
    is_shown = truth is not None and truth.is_favorable.any()
    decisions = read_outcomes(table, column, favorable_label, must_occur=not is_shown)
    if truth is None or truth.is_constant:
        n_numbers = sum(not isinstance(label, str) for label in decisions.coding.labels)
        if n_numbers > _MOST_CODED_DECISIONS and len(as_list(favorable_label)) == 1:
            raise DataError(
                f"{quoted(column)} holds {decisions.name()}, which look like scores. Turn them "
                "into decisions, or name every favourable one."
            )
        if decisions.is_favorable.any() or decisions.is_known.sum() == 1:
            return decisions
    assert truth is not None
    labels = set(truth.label_keys)
    strays = decisions.is_unfavorable & [key not in labels for key in decisions.label_keys]
    if decisions.rows[strays].sum() > _MOST_STRAY_SHARE * decisions.rows.sum():
        raise DataError(
            f"{quoted(column)} holds {decisions.name()}, but {quoted(truth.coding.column)} holds "
            f"{truth.name()}. They must use the same labels, so turn scores into decisions first."
        )
    return replace(decisions, is_known=decisions.is_known & ~strays)


def decide_at(table: Table, column: str, cutoff: float) -> Outcomes:
    """Read scores as decisions, where one at or above `cutoff` is favourable."""
    cutoff, [profile] = check_number("cutoff", cutoff, -1e308), table.profiles([column])
    try:
        scores = profile.values.astype(float) if profile.kind != "date" else np.empty(0)
    except ValueError:
        scores = np.empty(0)
    if not len(scores):
        raise DataError(f"A cutoff needs scores, but {quoted(column)} does not hold numbers.")
    # Probabilities against a cutoff of 50 would give everyone one decision, and no gap.
    low, high = scores.min(), scores.max()
    if low < high and (
        cutoff > 1 >= high or cutoff < 1 <= low or not 2 * low - high < cutoff < 2 * high - low
    ):
        raise DataError(
            f"The cutoff of {cutoff:g} is not on the scale of the scores in {quoted(column)}."
        )
    is_favorable, is_known = np.array([[0, 1, 0, 0], [1, 1, 0, 0]], bool)
    coding = Bins(column, (float(np.nextafter(cutoff, -np.inf)),))
    return Outcomes(coding, is_favorable, is_known, np.zeros(4))


def _read(table: Table, column: str, wanted: list[str | None]) -> Outcomes:
    [profile] = table.profiles([column])
    is_fractional = profile.kind != "category" and not profile.is_whole
    if profile.distinct > MAX_OUTCOMES or is_fractional or not profile.is_complete:
        raise DataError(
            f"Column {quoted(column)} must hold a few outcome labels, but it has "
            f"{profile.distinct:,} values that look like scores or identifiers. Turn scores into "
            "decisions first."
        )
    coding = Categories.of(profile)
    keys = [label_key(level) for level in coding.levels]
    others = set(keys) - _BLANKS - _BLANKS_BESIDE_ANSWERS
    is_yes_or_no = {_ANSWERS.get(str(key)) for key in others} == {"0", "1"}
    blanks = (_BLANKS | _BLANKS_BESIDE_ANSWERS if is_yes_or_no else _BLANKS) - set(wanted)
    is_known = np.array([*(key not in blanks for key in keys), False, False])
    if not is_known.any():
        raise DataError(f"Column {quoted(column)} has no values.")
    rows = np.bincount(coding.encode(profile.labels), profile.value_rows, coding.n_codes)
    is_favorable = np.array([*(key in wanted for key in keys), False, False])
    return Outcomes(coding, is_favorable, is_known, rows + 0.0)


def _stem(key: str | None) -> str | None:
    """A label without spaces, quotes, closing punctuation or a zero fraction; "yes" is 1."""
    bare = str(key).translate(str.maketrans("", "", string.whitespace + "'\"")).rstrip(".,;!")
    stem = label_key(bare.removesuffix(".0"))
    return _ANSWERS.get(str(stem), stem)
