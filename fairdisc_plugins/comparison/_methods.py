"""The methods that can be named, and how a user's own are run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from fairdisc_plugins._utils.estimators import seeded
from fairdisc_plugins._utils.extras import import_extra
from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.comparison import _aif360
from fairdisc_plugins.comparison._capuchin import Capuchin, Repair
from fairdisc_plugins.comparison._models import by_name
from fairdisc_plugins.comparison._nsga import NSGAFeatureSelector
from fairdisc_plugins.comparison._result import MAJORITY
from fairdisc_plugins.comparison._runs import Dial, Method, Predictions, Prepared
from fairdisc_plugins.comparison._task import Examples, Split
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.preprocessing import (
    DebiasedClassifier,
    FrameEncoder,
    LatentClassReweighing,
    SensitiveAttributeRemover,
    TunedDebiaser,
    chance_of,
)

_N_CONSTRUCTED = 10


def _selecting(split: Split, select: Callable[[Examples], pd.DataFrame]) -> Prepared:
    return Prepared(select(split.train), split.train.y, split.train.weight, select)


def _majority(split: Split) -> Prepared:
    label = int(np.average(split.train.y, weights=split.train.weight) > 0.5)
    prepared = _selecting(split, lambda rows: rows.X[[]])

    def predict(rows: Examples) -> Predictions:
        return Predictions(np.full(len(rows.y), label), np.zeros(len(rows.y)))

    return replace(prepared, predict=predict)


def _unawareness(split: Split) -> Prepared:
    return _selecting(split, split.unaware)


def _remover(split: Split, threshold: float) -> Prepared:
    return _noting_removals(SensitiveAttributeRemover(split.sensitive, threshold=threshold), split)


def _latent_reweighing(split: Split, max_weight: float) -> Prepared:
    return _fit(LatentClassReweighing(split.sensitive, max_weight=max_weight), split)


def _tuned(split: Split, model: Any, max_gap: float) -> Prepared:
    return _noting_removals(TunedDebiaser(**_tuning(split, model, max_gap)), split)


def _debiased_classifier(split: Split, model: Any, max_gap: float) -> Prepared:
    fitted, train = DebiasedClassifier(**_tuning(split, model, max_gap)), split.train
    fitted.fit(train.X, train.y, train.weight)

    def predict(rows: Examples) -> Predictions:
        return Predictions(fitted.predict(rows.X), fitted.decision_function(rows.X))

    prepared = _selecting(split, lambda rows: rows.X[fitted.features_])
    return replace(prepared, note=" ".join(fitted.notes_), predict=predict)


def _tuning(split: Split, model: Any, max_gap: float) -> dict[str, Any]:
    return {
        "sensitive": split.sensitive,
        "estimator": seeded(model, split.seed),
        "max_gap": max_gap,
        "selection_rate": split.selection_rate,
    }


def _capuchin(repair: Repair, split: Split) -> Prepared:
    capuchin = Capuchin(split.sensitive, repair=repair)
    prepared = _fit(capuchin, split)
    note = (
        f"It treats {listing(capuchin.inadmissible_, 8)} as inadmissible. It cannot repair "
        f"{capuchin.alone_:.0%} of rows, which are alone in their stratum."
    )
    return replace(prepared, note=note)


def _nsga(fair: bool, split: Split) -> Prepared:
    selector = NSGAFeatureSelector(
        split.sensitive, fair=fair, n_constructed=_N_CONSTRUCTED * fair, random_state=split.seed
    )
    prepared = _fit(selector, split)
    aims = "accuracy, size and parity, with constructed features" if fair else "accuracy and size"
    return replace(prepared, note=f"Choosing by {aims}, it kept {listing(selector.selected_, 8)}.")


def _correlation_remover(split: Split, alpha: float) -> Prepared:
    fitted = FrameEncoder().fit(split.unaware(split.train))
    groups = np.unique(split.train.group)[1:]

    def matrix(rows: Examples) -> Any:
        return np.hstack([rows.group[:, None] == groups, fitted.transform(split.unaware(rows))])

    remover = _fairlearn("preprocessing").CorrelationRemover(
        sensitive_feature_ids=list(range(len(groups))), alpha=alpha
    )
    remover.fit(matrix(split.train))
    return _selecting(split, lambda rows: pd.DataFrame(remover.transform(matrix(rows))))


def _exponentiated_gradient(split: Split, model: Any, difference_bound: float) -> Prepared:
    reductions, train = _fairlearn("reductions"), split.train
    fitted = FrameEncoder().fit(split.unaware(train))
    mixture = reductions.ExponentiatedGradient(
        seeded(model, split.seed), reductions.DemographicParity(difference_bound=difference_bound)
    )
    mixture.fit(fitted.transform(split.unaware(train)), train.y, sensitive_features=train.group)

    def predict(rows: Examples) -> Predictions:
        X, shares = fitted.transform(split.unaware(rows)), mixture.weights_[mixture.weights_ > 0]
        # A constant member of the mixture may know only the unfavourable label.
        members = [(mixture.predictors_[k], share) for k, share in shares.items()]
        chances = [share * chance_of(one, X, 1) for one, share in members if 1 in one.classes_]
        scores = sum(chances, np.zeros(len(X)))
        return Predictions(mixture.predict(X, random_state=split.seed), scores)

    note = "It changes how the model is trained, and its decisions are randomised."
    note += " It cannot train on the weights." * (train.weight is not None)
    return replace(_unawareness(split), note=note, predict=predict)


def _users_estimator(estimator: Any, split: Split) -> Prepared:
    return _fit(seeded(estimator, split.seed), split)


def _fit(estimator: Any, split: Split) -> Prepared:
    """Fit a scikit-learn style pre-processor, which may return weights, or resample the rows."""
    train, y, weight = split.train, split.train.y, split.train.weight
    resamples = hasattr(estimator, "fit_resample")
    fit = estimator.fit_resample if resamples else estimator.fit_transform
    # scikit-learn's own fit_transform names no weights, and passes them on to fit.
    takers = [fit, getattr(estimator, "fit", fit)]
    takes_weights = any("sample_weight" in signature(taker).parameters for taker in takers)
    given = {"sample_weight": weight} if weight is not None and takes_weights else {}
    X = fit(train.X.copy(), y.copy(), **given)
    if resamples:
        X, y, *rest = X
        weight = rest[0] if rest else None
    elif isinstance(X, tuple):
        X, learned = X
        weight = np.asarray(learned) * (1 if given or weight is None else weight)

    def unaware(values: Any) -> pd.DataFrame:
        frame = pd.DataFrame(values.toarray() if hasattr(values, "toarray") else values)
        return frame.drop(columns=split.sensitive, errors="ignore").reset_index(drop=True)

    def transform(rows: Examples) -> pd.DataFrame:
        return unaware(estimator.transform(rows.X) if hasattr(estimator, "transform") else rows.X)

    return Prepared(unaware(X), np.asarray(y), weight, transform)


def _noting_removals(estimator: Any, split: Split) -> Prepared:
    prepared = _fit(estimator, split)
    removed = [name for name in split.train.X if name not in prepared.X]
    notes = [f"It removed {listing(removed, 8)}.", *getattr(estimator, "notes_", [])]
    return replace(prepared, note=" ".join(notes))


def _fairlearn(module: str) -> Any:
    return import_extra(f"fairlearn.{module}", "compare")


def _built_in(max_gap: float) -> dict[str, Method]:
    pymoo = partial(import_extra, "pymoo.algorithms.moo.nsga2", "compare")
    gaps = Dial("max_gap", max_gap, (0.15, 0.1, 0.05, 0.02, 0.01), False)
    return {
        MAJORITY: Method(_majority),
        "none": Method(partial(_selecting, select=attrgetter("X"))),
        "unawareness": Method(_unawareness),
        "remover": Method(
            _remover, dial=Dial("threshold", 0.2, (0.6, 0.45, 0.3, 0.1, 0.05), False)
        ),
        "latent_reweighing": Method(
            _latent_reweighing, dial=Dial("max_weight", 20, (1.5, 3, 6), True)
        ),
        "tuned": Method(_tuned, per_model=True, dial=gaps),
        "debiased_classifier": Method(_debiased_classifier, per_model=True, dial=gaps),
        "reweighing": Method(_aif360.reweighing, load=_aif360.algorithms),
        "disparate_impact_remover": Method(
            _aif360.disparate_impact_remover,
            load=_aif360.algorithms,
            dial=Dial("repair_level", 1, (0.25, 0.5, 0.75), True),
        ),
        "lfr": Method(
            _aif360.lfr, load=_aif360.algorithms, dial=Dial("Az", 50, (0.1, 1, 10), True)
        ),
        "correlation_remover": Method(
            _correlation_remover,
            load=partial(_fairlearn, "preprocessing"),
            dial=Dial("alpha", 1, (0.25, 0.5, 0.75), True),
        ),
        "exponentiated_gradient": Method(
            _exponentiated_gradient,
            per_model=True,
            load=partial(_fairlearn, "reductions"),
            dial=Dial("difference_bound", 0.01, (0.1, 0.05, 0.025, 0.005), False),
        ),
        "capuchin": Method(partial(_capuchin, "coupling")),
        "capuchin_mf": Method(partial(_capuchin, "factorization")),
        "nsga2": Method(partial(_nsga, False), load=pymoo),
        "nsga2_fair": Method(partial(_nsga, True), load=pymoo),
    }


METHODS = tuple(_built_in(0.0))
_SLOW = {"disparate_impact_remover", "lfr", "exponentiated_gradient", "nsga2", "nsga2_fair"}


def choose_methods(methods: Any, max_gap: float) -> dict[str, Method]:
    known = _built_in(max_gap)
    if methods is None:
        methods = [name for name in known if name not in _SLOW]
    chosen = {MAJORITY: known[MAJORITY]}
    for name, method in by_name("method", methods, known).items():
        if name == MAJORITY and method is not known[MAJORITY]:
            raise DefinitionError(f"The name {MAJORITY!r} is kept for the majority class.")
        if isinstance(method, Method):
            chosen[name] = method
        elif _aif360.is_transformer(method):
            prepare = partial(_aif360.users_transformer, method)
            chosen[name] = Method(prepare, load=_aif360.algorithms)
        elif hasattr(method, "fit_transform") or hasattr(method, "fit_resample"):
            chosen[name] = Method(partial(_users_estimator, method))
        else:
            raise DefinitionError(
                "A method must be a name, an AIF360 Transformer, or have fit_transform or "
                f"fit_resample; got {type(method).__name__}."
            )
    return chosen
