"""The gates, as Great Expectations classes. Importing this package registers them."""

from typing import TYPE_CHECKING, Any

from fairdisc_plugins.expectations._base import as_expectation
from fairdisc_plugins.expectations._guard import add_hooks, find_project, install_guard
from fairdisc_plugins.expectations._suites import load_suite
from fairdisc_plugins.gates import GATES, Check, SuiteResult, run_suite

__all__ = ["Check", "SuiteResult", "find_project", "install_guard", "load_suite", "run_suite"]

add_hooks()
for _gate in GATES.values():
    globals()[_gate.__name__] = as_expectation(_gate)
    __all__ += [_gate.__name__]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
