"""Read and write suites in GX's JSON, and fill in their parameters."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from pydantic.v1 import ValidationError

from fairdisc_plugins._utils.wording import listing, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates._arguments import PARAMETER, is_parameter
from fairdisc_plugins.gates._gate import GATES, Gate

_SUITE_KEYS = ("name", "expectations", "suite_parameters", "meta", "notes", "id")
_BESIDE_ARGUMENTS = ("severity", "description", "notes", "meta")
_BOOKKEEPING = ("id", "rendered_content", "success_on_last_run", "expectation_context")
_ARGUMENTS_OF_GX = {"batch_id", "catch_exceptions", "condition_parser", "result_format", "windows"}
_FAULTS = {
    "value_error.extra": "It has no argument '{name}'.",
    "value_error.missing": "It needs the argument '{name}'.",
}


def through_gx() -> ModuleType:
    """The part that needs GX, whose import takes longer than most checks do."""
    from fairdisc_plugins.expectations import _built_ins

    return _built_ins


@dataclass(frozen=True)
class Entry:
    """An expectation as a suite stores it, and its class if that needs no GX."""

    stored: Mapping[str, Any]
    kind: type[Gate] | None

    @classmethod
    def of(cls, item: Any) -> Self:
        """From a gate, a GX expectation, or the stored form of either."""
        if hasattr(item, "configuration"):
            item = item.configuration.to_json_dict() | {"kwargs": item.configuration.kwargs}
        elif isinstance(item, Gate):
            arguments = item.dict(exclude_defaults=True)
            beside = {key: arguments.pop(key) for key in _BESIDE_ARGUMENTS if key in arguments}
            stored = {"type": item.expectation_type, "kwargs": arguments, "severity": "critical"}
            return cls(stored | beside, type(item))
        match item:
            case {"type": str(name), "kwargs": dict(kwargs), **others}:
                if unknown := others.keys() - {*_BESIDE_ARGUMENTS, *_BOOKKEEPING}:
                    raise DefinitionError(
                        f"It has the unknown key {listing(sorted(map(str, unknown)))}."
                    )
                needs_gx = kwargs.keys() & _ARGUMENTS_OF_GX
                is_text = isinstance(kwargs.get("row_condition"), str)
                return cls(item, None if needs_gx or is_text else GATES.get(name))
        raise DefinitionError("Each needs a type, and its arguments as kwargs.")

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.stored["kwargs"])

    @property
    def parameters(self) -> dict[str, str]:
        """For each argument that is left to the suite, a name or an expression of names."""
        return {k: v[PARAMETER] for k, v in self.arguments.items() if is_parameter(v)}

    def filled(self, values: Mapping[str, Any]) -> Self:
        arguments = self.arguments
        for name, wanted in self.parameters.items():
            if (own := f"{PARAMETER}.{wanted}") in arguments[name]:
                arguments[name] = arguments[name][own]
            elif wanted in values:
                arguments[name] = values[wanted]
            elif wanted.isidentifier():
                raise DefinitionError(
                    f"The suite needs a value for {quoted(wanted)}. Give it with --param "
                    f"{wanted}=VALUE, or in Python with parameters={{{wanted!r}: VALUE}}."
                )
            else:
                arguments[name] = through_gx().evaluate(wanted, values)
        return replace(self, stored={**self.stored, "kwargs": arguments})


@dataclass(frozen=True)
class Suite:
    name: str
    entries: list[Entry]
    parameters: dict[str, Any] = field(default_factory=dict)
    meta: dict[str, Any] | None = None
    notes: str | list[str] | None = None

    def __post_init__(self) -> None:
        if not self.entries:
            raise empty_suite(self.name)

    @classmethod
    def of(cls, suite: Any) -> Self:
        """From a file's path, a GX suite, or a list of gates and GX expectations."""
        if isinstance(suite, cls):
            return suite
        if isinstance(suite, str | Path):
            return cls.read(suite)
        name = getattr(suite, "name", "fairness")
        items = [suite] if isinstance(suite, Gate) else getattr(suite, "expectations", suite)
        return cls(name, _entries(name, items), getattr(suite, "suite_parameters", {}))

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Unlike GX, this raises rather than leave anything out."""
        try:
            stored = json.loads(Path(path).read_bytes())
        except ValueError as error:
            raise DefinitionError(f"{path} is not valid JSON: {error}") from None
        if not isinstance(stored, dict) or not isinstance(stored.get("expectations"), list):
            raise DefinitionError(f"{path} is not a suite: it has no list of expectations.")
        if unknown := sorted(stored.keys() - {*_SUITE_KEYS}):
            raise DefinitionError(
                f"{path} has the unknown key {listing(unknown)}. A suite has "
                f"{listing(_SUITE_KEYS, 6)}; keep anything else under 'meta'."
            )
        name, parameters = stored.get("name") or Path(path).stem, stored.get("suite_parameters")
        entries = _entries(name, stored["expectations"])
        return cls(name, entries, parameters or {}, stored.get("meta"), stored.get("notes"))

    def filled(self, parameters: Mapping[str, Any] | None) -> Self:
        """The suite with these values, or else its own, in place of its parameters."""
        wanted = [text for entry in self.entries for text in entry.parameters.values()]
        known = {name for text in wanted for name in [text, *re.findall(r"[\w$]+", text)]}
        if unused := [name for name in parameters or {} if name not in known]:
            raise DefinitionError(
                f"Suite {quoted(self.name)} has no parameter {listing(unused)}; it has "
                f"{listing(dict.fromkeys(wanted)) or 'none'}."
            )
        values = {**self.parameters, **(parameters or {})}
        return replace(self, entries=[entry.filled(values) for entry in self.entries])

    def build(self) -> list[Any]:
        """A gate or a GX expectation for each entry."""
        return [self._built(entry) for entry in self.entries]

    def to_json(self) -> str:
        stored = {
            "name": self.name,
            "expectations": [entry.stored for entry in self.entries],
            "suite_parameters": self.parameters,
            "meta": self.meta,
            "notes": self.notes,
        }
        given = {key: value for key, value in stored.items() if value}
        return json.dumps(given, indent=2, sort_keys=True, allow_nan=False) + "\n"

    def _built(self, entry: Entry) -> Any:
        if entry.kind is None:
            return through_gx().build(self.name, entry.stored)
        beside = {key: value for key in _BESIDE_ARGUMENTS if (value := entry.stored.get(key))}
        beside["severity"] = str(beside.get("severity", "critical")).lower()
        with building(self.name):
            return entry.kind.restored(**beside | entry.arguments)


def empty_suite(name: str) -> DefinitionError:
    return DefinitionError(f"Suite {quoted(name)} is empty, so it would pass any data.")


@contextmanager
def building(suite: object) -> Iterator[None]:
    """Whatever goes wrong while an expectation is built, say so in one line."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())
        if isinstance(error, ValidationError):
            # A value that fits no type of a union has an error for each; the first is the usual.
            faults = {fault["loc"][0]: fault for fault in reversed(error.errors())}
            cause = " ".join(
                _FAULTS.get(fault["type"], "{name}: {text}.").format(
                    name=name, text=fault["msg"].rstrip(".")
                )
                for name, fault in faults.items()
            )
        raise DefinitionError(
            f"Suite {quoted(suite)} holds an expectation that is not valid. {cause}"
        ) from None


def _entries(suite: str, items: Iterable[Any]) -> list[Entry]:
    with building(suite):
        return list(map(Entry.of, items))
