"""Put a verdict into words."""

from collections.abc import Sequence

from fairdisc_plugins._utils.wording import counted, listing, quoted
from fairdisc_plugins.roles import MIN_GROUP_ROWS, ComparedGroups
from fairdisc_plugins.verdicts._verdict import Finding

_MOST_SENTENCES = 3


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def first_few(sentences: Sequence[str]) -> str:
    n_more = len(sentences) - _MOST_SENTENCES
    more = f"The data has {counted(n_more, 'more such problem')}." if n_more > 0 else ""
    return joined(*sentences[:_MOST_SENTENCES], more)


def measured(measure: str, finding: Finding) -> str:
    """As in "the gap is 0.120 (interval 0.080 to 0.160)"."""
    value, low, high = (f"{round(finding[key], 3) + 0.0:.3f}" for key in ("value", "low", "high"))
    return f"{measure} is {value} (interval {low} to {high})"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def rows_needed(rows: int | None, if_alike: int | None, is_refitted: bool) -> str:
    if rows is not None:
        fewer = f", or about {if_alike:,} if the groups are truly alike" if if_alike else ""
        return f"A batch of about {counted(rows, 'row')} would decide it{fewer}."
    return joined(
        f"A batch of about {if_alike:,} rows would pass if the groups are alike."
        if if_alike
        else "",
        "A value this near the threshold may stay undecided in a batch of any size.",
        "A frozen model would give narrower bounds." * is_refitted,
    )


def small_groups(groupings: Sequence[ComparedGroups]) -> str:
    small = [
        f"{quoted(label)} ({counted(rows, 'row')})"
        for groups in groupings
        for label, rows in zip(groups.labels, groups.counts.rows, strict=True)
        if rows < MIN_GROUP_ROWS
    ]
    names = listing(small, 3, quote=False)
    return f"There are too few rows to say much about {names}." if small else ""


def too_few_groups(groups: ComparedGroups) -> str:
    n_sizeable = int(groups.is_sizeable.sum())
    return (
        f"A verdict needs two groups of at least {MIN_GROUP_ROWS} rows, missing values aside, and "
        f"{listing(groups.columns)} has {'only one' if n_sizeable else 'none'} among "
        f"{counted(len(groups), 'group')}."
    )


def mostly_small(groups: ComparedGroups) -> str:
    return (
        f"Most rows lie in groups of {listing(groups.columns)} that have under {MIN_GROUP_ROWS} "
        "rows, and are too small to judge. Merge them, or check a larger batch."
    )
