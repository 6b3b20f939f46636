"""The options of `audit`, `debias` and `compare`: which column plays which part."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import typer

from fairdisc_plugins._utils.wording import quoted
from fairdisc_plugins.cli._sources import split_names
from fairdisc_plugins.errors import DefinitionError

WEIGHT_COLUMN = "fairdisc_weight"
"""Where `debias` writes its weights."""


def _columns(text: str) -> Any:
    return typer.Option(help=text, metavar="COLUMNS", show_default=False)


Sensitive = Annotated[list[str] | None, _columns("The sensitive columns, as a,b or one by one.")]
Indicators = Annotated[list[str] | None, _columns("The columns to fit latent classes on.")]
Ignore = Annotated[list[str] | None, _columns("Columns not to examine.")]
Target = Annotated[str | None, typer.Option(help="The outcome column.", metavar="COLUMN")]
Favorable = Annotated[
    list[str] | None,
    typer.Option(
        "--favorable", "--favourable", help="A good outcome; repeat for several.", metavar="LABEL"
    ),
]
Weights = Annotated[str | None, typer.Option(help="The column of row weights.", metavar="COLUMN")]
Clusters = Annotated[
    str | None,
    typer.Option(help="The person or household of each row, if some repeat.", metavar="COLUMN"),
]
WeightType = Annotated[
    Literal["sampling", "frequency"] | None,
    typer.Option(help="What whole-number weights mean.", show_default=False),
]
Bins = Annotated[
    list[str] | None,
    typer.Option(
        help="How to cut a numeric sensitive column: age=4 (quantiles), age=25,60 (edges; one "
        "edge is age=40,) or region=none (a group for each value).",
        metavar="COLUMN=CUTS",
    ),
]
Seed = Annotated[int, typer.Option(help="The random seed.", min=0, max=2**31 - 1, metavar="N")]
LowerIsBetter = Annotated[
    bool | None,
    typer.Option(
        "--lower-is-better/--higher-is-better",
        help="The target is an amount, such as a price or pay.",
        show_default=False,
    ),
]
Prediction = Annotated[
    str | None,
    typer.Option(help="A model's decisions, or estimates of an amount.", metavar="COLUMN"),
]
Cutoff = Annotated[
    float | None, typer.Option(help="The least score that is favourable.", metavar="SCORE")
]
Score = Annotated[
    str | None, typer.Option(help="A model's scores; higher is favourable.", metavar="COLUMN")
]
Reference = Annotated[
    list[str] | None,
    typer.Option(help="The group to measure against; repeat by column.", metavar="[COLUMN=]LABEL"),
]
Strata = Annotated[list[str] | None, _columns("Legitimate factors to compare groups within.")]
MinGroupShare = Annotated[
    float, typer.Option(help="Leave out smaller groups, as in 0.02.", metavar="SHARE")
]
ExcludeGroups = Annotated[
    list[str] | None,
    typer.Option(help="A label to leave out, or '(missing)'; repeat for several.", metavar="LABEL"),
]
Intersections = Annotated[
    bool, typer.Option("--intersections", help="Compare by each pair of sensitive columns too.")
]
Subgroups = Annotated[list[str] | None, _columns("More columns to search for hidden subgroups.")]


def read_bins(typed: Iterable[str] | None) -> dict[str, Any]:
    """
    >>> read_bins(["age=4", "pay=10,20.5", "height=170,", "region=none"])
    {'age': 4, 'pay': [10.0, 20.5], 'height': [170.0], 'region': None}
    """
    bins: dict[str, Any] = {}
    for text in typed or ():
        column, _, cuts = text.rpartition("=")
        try:
            if not column:
                raise ValueError
            if "," in cuts:
                bins[column] = [float(edge) for edge in cuts.removesuffix(",").split(",")]
            else:
                bins[column] = None if cuts.lower() == "none" else int(cuts)
        except ValueError:
            raise DefinitionError(
                f"--bins takes COLUMN=COUNT, COLUMN=EDGE,EDGE or COLUMN=none; got {quoted(text)}."
            ) from None
    return bins


def read_references(typed: Iterable[str] | None, columns: Sequence[str]) -> list[Any]:
    """A label may hold `=` too, so only a column's name is split off.

    >>> read_references(["Sex=M", "<= 30"], ["sex", "age"])
    [{'Sex': 'M'}, '<= 30']
    """
    known = {column.casefold() for column in columns}
    parts = [(text, *text.partition("=")) for text in typed or ()]
    return [
        {column: label} if sign and column.casefold() in known else text
        for text, column, sign, label in parts
    ]


def read_labels(typed: Sequence[str] | None, table: Any, target: str | None) -> list[str]:
    """Split `a,b`, unless that is itself one of the target's labels."""
    if target is None or not any("," in text for text in typed or ()):
        return list(typed or ())
    [profile] = table.profiles(table.resolve(target))
    return split_names(typed, map(str, profile.values.tolist()))
