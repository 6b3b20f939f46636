"""What a measure hands to the rule. It holds no threshold and no error rate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairdisc_plugins._utils.arrays import Flags, Floats, Ints
from fairdisc_plugins.roles import ComparedGroups


class Description(NamedTuple):
    """One comparison in words."""

    label: str
    """For a chart, as in "Female and Male on age"."""
    measure: str
    """The subject of a sentence, as in "the discrepancy between 'Female' and 'Male' on 'age'"."""
    example: str
    """A sentence in everyday words, or nothing."""
    names: Mapping[str, Any]
    """Goes into the finding: `group_a` and `group_b`, or `column`, and so on."""


@dataclass(frozen=True, eq=False)
class Blanks:
    """What some comparisons' values could be, if the blanks that fall unevenly were filled."""

    places: Ints
    lowest: Floats
    highest: Floats
    p_values: Floats
    """The chance of blanks this uneven, if they fell at random."""
    describe: Callable[[int], str]
    """A clause that says where one comparison's blanks fall."""
    can_block: bool = True
    """Otherwise they can only keep the gate from passing."""


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Like comparisons, such as every pair of groups on one column. The functions take places
    in `values`, and the rule calls them only for those that it needs."""

    values: Floats
    is_small: Flags
    """Whether a group of under 30 rows takes part."""
    bounds: Callable[[Ints, Floats], tuple[Floats, Floats]]
    """Given a level for each place, a lower and an upper bound. Each alone misses the true value
    at most that often."""
    p_values: Callable[[Ints], Floats]
    """For the test that the groups do not differ, adjusted for no other comparison."""
    describe: Callable[[int], Description]
    family: str = ""
    """Families share the error rate equally, so that a large one does not blunt a small one."""
    blanks: Sequence[Blanks] = ()
    refit_errors: Floats | float = 0.0
    """The part of each value's standard error that comes from fitting the classes anew."""


@dataclass(frozen=True, eq=False)
class Evidence:
    comparisons: Sequence[Comparisons]
    groupings: Sequence[ComparedGroups]
    """Sized by the rows that the measure could use. Each needs two sizeable, named groups."""
    equal: float = 0.0
    """The value where groups do not differ."""
    is_floor: bool = False
    """Whether low values are the bad ones."""
    subject: str | None = None
    """The entry of `Description.names` by which other failures are listed, such as `column`."""
    unjudged: Sequence[str] = ()
    """A sentence for each part that was not judged. With any, the gate does not pass."""
    faults: Sequence[str] = ()
    """The same, where the data is at fault. With any, the gate could not check."""
