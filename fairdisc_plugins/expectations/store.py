"""The guard: a suite store that never drops an expectation.

GX logs an expectation that it cannot build, leaves it out, and reports success; the next save
erases it. A project that names this module in `great_expectations.yml` imports the gates in every
process, and raises instead. This module's path is therefore part of the stored format.
"""

from collections.abc import Mapping
from typing import Any

from great_expectations.data_context.store import expectations_store
from great_expectations.exceptions import ExpectationNotFoundError
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

from fairdisc_plugins._utils.wording import near_name, quoted
from fairdisc_plugins.errors import DefinitionError

__all__ = ["ExpectationsStore"]


def check_buildable(suite: Mapping[str, Any]) -> None:
    """Refuse a stored suite if GX would leave out, or choke on, any of its expectations."""
    for entry in suite.get("expectations") or []:
        try:
            is_built = isinstance(entry, ExpectationConfiguration)
            (entry if is_built else ExpectationConfiguration(**entry)).to_domain_obj()
        except ExpectationNotFoundError:
            near = near_name(entry["type"], list_registered_expectation_implementations())
            hint = f"Did you mean {quoted(near)}?" if near else "Import the module that defines it."
            raise DefinitionError(
                f"Suite {quoted(suite.get('name'))} holds an unknown expectation, "
                f"{quoted(entry['type'])}. {hint}"
            ) from None
        except Exception as error:
            raise DefinitionError(
                f"Suite {quoted(suite.get('name'))} holds an expectation that is not valid. "
                f"{' '.join(str(error).split())}"
            ) from None


class ExpectationsStore(expectations_store.ExpectationsStore):
    """GX gives an empty store for a class of any other name."""

    def deserialize(self, value: Any) -> Any:
        # Every read comes through here, those that GX makes before it rewrites a suite too.
        suite = super().deserialize(value)  # type: ignore[no-untyped-call]
        check_buildable(suite)
        return suite
