"""Compare pre-processors on your own data, and check a discrepancy against outside evidence."""

from fairdisc_plugins.comparison._agreement import (
    Agreement,
    discrepancy_agreement,
    error_rate_agreement,
)
from fairdisc_plugins.comparison._capuchin import Capuchin
from fairdisc_plugins.comparison._compare import compare
from fairdisc_plugins.comparison._methods import METHODS
from fairdisc_plugins.comparison._nsga import NSGAFeatureSelector
from fairdisc_plugins.comparison._result import Comparison

__all__ = [
    "METHODS",
    "Agreement",
    "Capuchin",
    "Comparison",
    "NSGAFeatureSelector",
    "compare",
    "discrepancy_agreement",
    "error_rate_agreement",
]
