"""The gates, as Great Expectations classes. Importing this package registers them."""

from fairdisc_plugins.expectations._discrepancy import ExpectMaxGroupDiscrepancyToBeBelow
from fairdisc_plugins.expectations._proxies import ExpectNoIndirectSensitiveAttributes

__all__ = ["ExpectMaxGroupDiscrepancyToBeBelow", "ExpectNoIndirectSensitiveAttributes"]
