"""From a suite that fails to data and a suite that pass."""

from fairdisc_plugins.repair._debias import debias
from fairdisc_plugins.repair._refusal import UnreachableSuiteError
from fairdisc_plugins.repair._result import Debiased

__all__ = ["Debiased", "UnreachableSuiteError", "debias"]
