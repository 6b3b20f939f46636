"""What a column is for. Each role has one policy, which every gate, audit and fix follows."""

from fairdisc_plugins.roles._compared_groups import (
    MIN_GROUP_ROWS,
    RARE_GROUPS,
    ComparedGroups,
    GroupChoice,
)
from fairdisc_plugins.roles._comparing import Comparing, choose_comparing
from fairdisc_plugins.roles._favorable import choose_favorable
from fairdisc_plugins.roles._features import LevelFeatures, fit_features
from fairdisc_plugins.roles._groups import GroupBins, binning_notes, find_each_grouping, find_groups
from fairdisc_plugins.roles._hints import holds_codes, likely_sensitive
from fairdisc_plugins.roles._identifiers import is_identifier, without_identifiers
from fairdisc_plugins.roles._indicators import (
    MOST_INDICATOR_LEVELS,
    MOST_INDICATORS,
    default_indicators,
)
from fairdisc_plugins.roles._naming import list_groups
from fairdisc_plugins.roles._outcomes import (
    Outcomes,
    decide_at,
    read_both_outcomes,
    read_decisions,
    read_outcomes,
)
from fairdisc_plugins.roles._outputs import Outputs, choose_outputs
from fairdisc_plugins.roles._scanning import (
    SPARSE_ROWS,
    ScanLimits,
    columns_to_scan,
    may_be_codes,
    may_hide_codes,
)
from fairdisc_plugins.roles._scope import Scope, choose_scope
from fairdisc_plugins.roles._strata import choose_strata

__all__ = [
    "MIN_GROUP_ROWS",
    "MOST_INDICATORS",
    "MOST_INDICATOR_LEVELS",
    "RARE_GROUPS",
    "SPARSE_ROWS",
    "ComparedGroups",
    "Comparing",
    "GroupBins",
    "GroupChoice",
    "LevelFeatures",
    "Outcomes",
    "Outputs",
    "ScanLimits",
    "Scope",
    "binning_notes",
    "choose_comparing",
    "choose_favorable",
    "choose_outputs",
    "choose_scope",
    "choose_strata",
    "columns_to_scan",
    "decide_at",
    "default_indicators",
    "find_each_grouping",
    "find_groups",
    "fit_features",
    "holds_codes",
    "is_identifier",
    "likely_sensitive",
    "list_groups",
    "may_be_codes",
    "may_hide_codes",
    "read_both_outcomes",
    "read_decisions",
    "read_outcomes",
    "without_identifiers",
]
