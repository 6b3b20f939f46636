"""Keep a history from wherever GX validates a suite whose `meta` names one."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from string import Template
from typing import Any

from fairdisc_plugins.errors import DefinitionError, FairdiscError
from fairdisc_plugins.gates import Batch, Gate, Judgement
from fairdisc_plugins.gates._plans import subjects
from fairdisc_plugins.gates._recorded import Result, run_recorded
from fairdisc_plugins.history import batch_key
from fairdisc_plugins.tables import parse_url

HISTORY, BATCH = "fairdisc_history", "fairdisc_batch"
_PARTS_OF_A_DATE = ("year", "month", "day")

type Identify = Callable[[], tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class _Validation:
    suite: str
    history: Any
    batch: Any
    identify: Identify
    gates: list[Gate] = field(default_factory=list)
    """Those that have run so far."""


_VALIDATION: ContextVar[_Validation | None] = ContextVar("validation", default=None)


@contextmanager
def with_history(suite: Any, parameters: Mapping[str, Any], identify: Identify) -> Iterator[None]:
    history = (suite.meta or {}).get(HISTORY)
    batch = {**(suite.suite_parameters or {}), **parameters}.get(BATCH)
    is_asked = history is not None or batch is not None
    token = _VALIDATION.set(_Validation(suite.name, history, batch, identify) if is_asked else None)
    try:
        yield
    finally:
        _VALIDATION.reset(token)


def run_in_checkpoint(gate: Gate, batch: Batch) -> Result:
    if (validation := _VALIDATION.get()) is None:
        return gate.run(batch).to_dict()
    try:
        location, (name, key) = _location(validation.history), _name_and_key(validation)
        validation.gates.append(gate)
        return run_recorded([gate], subjects(name, validation.gates)[-1:], batch, location, key)[0]
    except FairdiscError as error:
        return Judgement.unchecked(gate, str(error)).to_dict()


def _location(history: Any) -> str:
    """A suite is saved and shown, so a password comes from the environment."""
    if not isinstance(history, str):
        raise DefinitionError(f"The suite's meta needs a path or a URL as {HISTORY!r}.")
    if "://" in history and (parse_url(history).password or "$")[0] != "$":
        raise DefinitionError(
            f"A suite is stored as it is, so {HISTORY!r} may hold no password. Write ${{NAME}} for "
            "an environment variable."
        )
    try:
        return Template(history).substitute(os.environ)
    except KeyError, ValueError:
        raise DefinitionError(
            f"{HISTORY!r} names an environment variable that is not set. Write $$ for a $."
        ) from None


def _name_and_key(validation: _Validation) -> tuple[str, str]:
    """Identifiers tell batches apart only within one asset, so each asset has its own series."""
    if validation.batch is not None:
        return validation.suite, batch_key(validation.batch)
    asset, identifiers = validation.identify()
    known = {k: v for k, v in identifiers.items() if v is not None and k != "dataframe"}
    parts = [str(known[name]).zfill(2) for name in _PARTS_OF_A_DATE if name in known]
    others = [str(value) for _, value in sorted(known.items())]
    if not others:
        raise DefinitionError(
            "This batch has no identifiers to serve as its key in the history. Pass "
            f"expectation_parameters={{{BATCH!r}: KEY}}."
        )
    return f"{validation.suite} on {asset}", batch_key("-".join(parts) or " ".join(others))
