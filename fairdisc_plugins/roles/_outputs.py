"""Decide what an audit judges: labels or an amount, and a model's outputs."""

from dataclasses import dataclass
from typing import Any

from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins._utils.wording import argument, listing, quoted
from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.roles._identifiers import is_identifier
from fairdisc_plugins.roles._outcomes import MAX_OUTCOMES, decide_at, read_decisions, read_outcomes
from fairdisc_plugins.tables import Profile, Table

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Outputs:
    outcome: str | None
    """The target, if it holds labels."""
    amount: str | None
    """The target, if it does not."""
    lower_is_better: bool | None
    estimate: str | None
    """A model's estimate of the amount."""
    prediction: str | None
    """A model's decisions or, with a cutoff, the scores that give them."""
    cutoff: float | None
    score: str | None
    is_chance: bool
    """Whether the scores lie from 0 to 1."""
    favorable: list[Any]

    @property
    def columns(self) -> list[str]:
        """All but the outcome."""
        named = [self.amount, self.estimate, self.prediction, self.score]
        return [name for name in dict.fromkeys(named) if name is not None]

    @property
    def decision(self) -> str | None:
        """The prediction, if it holds labels."""
        return self.prediction if self.cutoff is None else None

    @property
    def assumptions(self) -> list[str]:
        said = []
        if self.amount and self.lower_is_better is None:
            said.append(
                f"{quoted(self.amount)} is read as an amount of which more is better. If less is, "
                f"as for a price, pass {argument('lower_is_better')}."
            )
        if self.score and self.outcome and not self.is_chance:
            said.append(
                f"{quoted(self.score)} is not a chance from 0 to 1, so its calibration is not "
                "checked."
            )
        return said


def choose_outputs(
    table: Table,
    target: str | None,
    favorable_label: Any,
    lower_is_better: bool | None,
    prediction: str | None,
    cutoff: float | None,
    score: str | None,
) -> Outputs:
    """A cutoff with no prediction turns the score into one."""
    target, prediction, score = (
        _one(table, name, role)
        for name, role in [(target, "target"), (prediction, "prediction"), (score, "score")]
    )
    favorable = as_list(favorable_label)
    if lower_is_better not in (None, True, False):
        raise DefinitionError(f"lower_is_better must be true or false; got {lower_is_better!r}.")
    if lower_is_better is not None and (target is None or favorable):
        raise DefinitionError(
            f"{argument('lower_is_better')} and its opposite are for a target that is an amount, "
            "which has no favourable label."
        )
    if cutoff is not None and (prediction := prediction or score) is None:
        raise DefinitionError(f"{argument('cutoff')} needs a prediction or a score to cut.")
    if target is not None and target in (prediction, score):
        raise DefinitionError(f"{quoted(target)} is the target, so it cannot be a model's output.")
    is_amount = target is not None and _is_amount(table, target, favorable, lower_is_better)
    outcome, estimate, truth = None if is_amount else target, None, None
    if outcome is not None and (prediction or score):
        # No label is guessed here: the wrong one would turn the model's outputs upside down.
        truth = read_outcomes(table, outcome, favorable)
    if prediction is not None and cutoff is not None:
        decide_at(table, prediction, cutoff)
    elif prediction is not None and is_amount:
        estimate, prediction = _numbers(table, prediction, "an estimate").column, None
    elif prediction is not None:
        [profile] = table.profiles([prediction])
        if _is_measured(profile):
            raise DataError(
                f"{quoted(prediction)} holds scores, not decisions. Give a {argument('cutoff')}, "
                f"or name it in {argument('score')}."
            )
        read_decisions(table, prediction, favorable, truth)
    if favorable and outcome is None and (prediction is None or cutoff is not None):
        raise DefinitionError("A favourable label needs a target column, or a model's decisions.")
    scores = _numbers(table, score, "a score") if score is not None else None
    return Outputs(
        outcome=outcome,
        amount=target if is_amount else None,
        lower_is_better=lower_is_better,
        estimate=estimate,
        prediction=prediction,
        cutoff=cutoff,
        score=score,
        is_chance=scores is not None and _is_chance(scores),
        favorable=favorable,
    )


def _one(table: Table, name: str | None, role: str) -> str | None:
    if len(names := table.resolve(name)) > 1:
        raise DefinitionError(f"Name one {role}; got {listing(names)}.")
    return names[0] if names else None


def _is_measured(profile: Profile) -> bool:
    return profile.kind == "number" and not (profile.is_categorical and profile.is_whole)


def _is_graded(table: Table, profile: Profile) -> bool:
    """Whether these are a few whole numbers, and not just two beside a code for a blank."""
    if profile.kind != "number" or _is_measured(profile) or profile.distinct <= 2:
        return False
    return bool(read_outcomes(table, profile.column, 1, must_occur=False).is_known.sum() > 2)


def _is_amount(table: Table, target: str, favorable: list[Any], direction: bool | None) -> bool:
    """A few whole numbers may be codes, so they are an amount only if the user says so."""
    [profile] = table.profiles([target])
    is_many = profile.distinct > MAX_OUTCOMES
    if profile.kind == "date" or (is_many and profile.kind == "category"):
        raise DataError(
            f"The target {quoted(target)} is neither a few labels nor an amount: it holds "
            f"{profile.distinct:,} {'dates' if profile.kind == 'date' else 'pieces of text'}. "
            "Write an amount as plain numbers, with no unit."
        )
    if favorable and _is_measured(profile) and (is_many or not profile.is_whole):
        raise DefinitionError(
            f"{quoted(target)} holds amounts, so it has no favourable label. Leave that out to "
            "compare its means."
        )
    if direction is None and not favorable and _is_graded(table, profile):
        raise DefinitionError(
            f"Name the favourable label of {quoted(target)}: its values are "
            f"{read_outcomes(table, target, 1, must_occur=False).name()}. If it is an amount, say "
            f"so with {argument('lower_is_better')} or its opposite."
        )
    if is_amount := direction is not None or (_is_measured(profile) and not favorable):
        _numbers(table, target, "an amount")
    if is_amount and direction is None and is_identifier(profile):
        raise DataError(
            f"The target {quoted(target)} looks like an identifier. If it is an amount, say so "
            f"with {argument('lower_is_better')} or its opposite."
        )
    return is_amount


def _numbers(table: Table, column: str, role: str) -> Profile:
    [profile] = table.profiles([column])
    if profile.kind == "date" or not profile.distinct:
        raise DataError(f"{quoted(column)} cannot be {role}, as it holds no numbers.")
    table.power_sums(table.groups([]), [column])  # It refuses text that is not a number.
    return profile


def _is_chance(profile: Profile) -> bool:
    """A few strays do not make scores of another scale, so the gate is left to name them."""
    try:
        values = profile.values.astype(float)
    except ValueError:
        return True
    is_within = (values >= -_ROUNDING) & (values <= 1 + _ROUNDING)
    return bool(profile.weights[is_within].sum() >= 0.99 * profile.weights.sum())
