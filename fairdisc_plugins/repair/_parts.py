"""The part that each expectation of a suite, and each column, may play in a repair."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from fairdisc_plugins import gates
from fairdisc_plugins._utils.arguments import as_list
from fairdisc_plugins.gates import Gate, Suite, needed_columns
from fairdisc_plugins.gates._conditions import condition_columns, read_condition

SCANS = (gates.ExpectNoIndirectSensitiveAttributes, gates.ExpectSensitiveLeakageToBeBelow)
_ON_DATA = (
    *SCANS,
    gates.ExpectGroupDiscrepancyDriftToBeBelow,
    gates.ExpectGroupSharesToMatch,
    gates.ExpectLabelBiasToBeBelow,
    gates.ExpectMaxGroupDiscrepancyToBeBelow,
    gates.ExpectMeanRatioToBeAbove,
    gates.ExpectNoDisadvantagedSubgroups,
    gates.ExpectOutcomeRatioToBeAbove,
)
_NAMES_COLUMNS = re.compile(r"(\w+_)?columns?(_\w+)?")
_NAMES_A_PREDICTION = re.compile(r"(?i)(?<![a-z])(preds?|predicted|predictions?|y_?hat)(?![a-z])")


def spelled(names: Any, columns: Sequence[str]) -> list[str]:
    """The columns that these names may mean, as the data spells them."""
    folded = {str(name).strip().casefold() for name in as_list(names)}
    return [column for column in columns if column.strip().casefold() in folded]


def given_to(items: Sequence[Any], arguments: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The columns that any of these arguments names, in any of the gates."""
    found = (getattr(x, name, None) for x in items if isinstance(x, Gate) for name in arguments)
    return spelled([name for value in found for name in as_list(value)], columns)


def model_outputs(items: Sequence[Any], columns: Sequence[str]) -> list[str]:
    """The columns that the suite treats as a model's, or whose names say that they are."""
    gated = given_to(items, ("prediction_column", "score_column"), columns)
    return [name for name in columns if name in gated or _NAMES_A_PREDICTION.search(name)]


def judges_data(item: Any, outputs: Collection[str]) -> bool:
    """Whether weights and removal may serve this expectation. They change nothing that a model has
    already decided, and a class of the user's own may mean anything."""
    if not isinstance(item, _ON_DATA) or item.expectation_type not in gates.GATES:
        return False
    return isinstance(item, SCANS) or not judges_model(item, outputs)


def judges_model(item: Any, outputs: Collection[str]) -> bool:
    if not isinstance(item, Gate) or item.reads_every_column:
        return False
    # A column that only sorts the rows, as a stratum or a condition does, is not judged.
    sorting: dict[str, Any] = {"row_condition": None, "strata_columns": None}
    return bool(spelled(item.copy(update=sorting).needed_columns(), list(outputs)))


def named_columns(suite: Suite, columns: Sequence[str]) -> list[str]:
    """The columns that some expectation names, in its arguments or in a model or a baseline."""
    names: list[Any] = []
    for entry, item in zip(suite.entries, suite.build(), strict=True):
        if (needed := needed_columns(Suite(suite.name, [entry]))) is not None:
            names += needed
            continue
        arguments = entry.arguments
        names += [
            x for k, v in arguments.items() if _NAMES_COLUMNS.fullmatch(k) for x in as_list(v)
        ]
        if not isinstance(item, Gate):
            names += _mentioned(arguments, columns)
            continue
        condition = read_condition(item.row_condition)
        names += condition_columns(condition) or _mentioned(condition, columns)
        names += item.copy(update={"row_condition": None}).needed_columns() or []
    return spelled(names, columns)


def _mentioned(arguments: Any, columns: Sequence[str]) -> list[str]:
    """For text that only an engine can read, such as a query."""
    text = json.dumps(list((arguments or {}).values()), ensure_ascii=False, default=str)
    text = text.replace("\\n", " ").replace("\\t", " ")
    return [x for x in columns if re.search(rf"(?i)(?<!\w){re.escape(x)}(?!\w)", text)]
