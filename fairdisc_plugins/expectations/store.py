"""The guard: a suite store that never drops an expectation.

GX logs an expectation that it cannot build, leaves it out, and reports success; the next save
erases it. A project that names this module in `great_expectations.yml` imports the gates in every
process, and raises instead. This module's path is therefore part of the stored format.
"""

from typing import Any

from fairdisc_plugins.expectations import _internals as inside
from fairdisc_plugins.expectations._suites import build

__all__ = ["ExpectationsStore"]


class ExpectationsStore(inside.ExpectationsStore):
    """GX gives an empty store for a class of any other name."""

    def deserialize(self, value: Any) -> Any:
        # Every read comes through here, those that GX makes before it rewrites a suite too.
        suite = super().deserialize(value)  # type: ignore[no-untyped-call]
        for entry in suite.get("expectations") or []:
            build(suite.get("name"), entry)
        return suite
