"""The one rule that turns a measure's evidence into a verdict."""

from fairdisc_plugins.verdicts._rule import (
    MIN_GROUP_ROWS,
    Finding,
    Rule,
    Verdict,
    require_two_sizeable,
)

__all__ = ["MIN_GROUP_ROWS", "Finding", "Rule", "Verdict", "require_two_sizeable"]
