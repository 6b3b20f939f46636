"""What a column is for. Each role has one policy, which every gate, audit and fix follows."""

from fairdisc_plugins.roles._compared_groups import MIN_GROUP_ROWS, RARE_GROUPS, ComparedGroups
from fairdisc_plugins.roles._favorable import choose_favorable
from fairdisc_plugins.roles._features import LevelFeatures, fit_features
from fairdisc_plugins.roles._groups import GroupBins, binning_notes, find_each_grouping, find_groups
from fairdisc_plugins.roles._hints import holds_codes, likely_sensitive
from fairdisc_plugins.roles._identifiers import is_identifier, without_identifiers
from fairdisc_plugins.roles._outcomes import Outcomes, read_both_outcomes, read_outcomes
from fairdisc_plugins.roles._scanning import columns_to_scan, identifiers_among

__all__ = [
    "MIN_GROUP_ROWS",
    "RARE_GROUPS",
    "ComparedGroups",
    "GroupBins",
    "LevelFeatures",
    "Outcomes",
    "binning_notes",
    "choose_favorable",
    "columns_to_scan",
    "find_each_grouping",
    "find_groups",
    "fit_features",
    "holds_codes",
    "identifiers_among",
    "is_identifier",
    "likely_sensitive",
    "read_both_outcomes",
    "read_outcomes",
    "without_identifiers",
]
