"""Build GX's own objects from stored suites, and leave nothing out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import great_expectations as gx

from fairdisc_plugins._utils.wording import near_name, quoted
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.gates._suite import Suite, building


def load_suite(path: str | Path) -> gx.ExpectationSuite:
    """Read a suite in GX's own JSON. Unlike GX, this raises rather than leave anything out."""
    suite = Suite.read(path)
    stored = [dict(entry.stored) for entry in suite.entries]
    for entry in stored:
        build(suite.name, entry)
    return gx.ExpectationSuite(suite.name, stored, suite.parameters, suite.meta, suite.notes)


def build(suite: object, entry: Any) -> Any:
    """The expectation that a suite's entry stands for. GX would drop one that it cannot build."""
    with building(suite):
        is_built = isinstance(entry, inside.ExpectationConfiguration)
        configuration = entry if is_built else inside.ExpectationConfiguration(**entry)
        if configuration.type in (known := inside.registered_types()):
            return configuration.to_domain_obj()
    near = near_name(configuration.type, known)
    hint = f"Did you mean {quoted(near)}?" if near else "Import the module that defines it."
    raise DefinitionError(
        f"Suite {quoted(suite)} holds an unknown expectation, {quoted(configuration.type)}. {hint}"
    )


def evaluate(expression: str, parameters: Mapping[str, Any]) -> Any:
    """A suite parameter that is an expression, such as `limit / 2`."""
    try:
        return inside.parse_suite_parameter(expression, dict(parameters))
    except gx.exceptions.GreatExpectationsError:
        raise DefinitionError(f"The suite needs a value for {quoted(expression)}.") from None
