"""Plots of the sensitive ranking, and of its check."""

import pandas as pd

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures.ranking._svd import SvdResult
from fairdisc_plugins.plots import Chart, bars, contours, first_of, short_labels
from fairdisc_plugins.tables import resolve_name


def ranking(result: pd.DataFrame, most: int = 12) -> Chart:
    """The candidates' α. That of other columns means nothing, as it grows with irrelevance."""
    if "alpha" not in result or "candidate" not in result:
        raise DefinitionError("The only frame that can be drawn is a sensitive ranking.")
    if (candidates := result.loc[result["candidate"], "alpha"]).empty:
        raise DataError("No column is a candidate, so there is nothing to draw.")
    title = f"Sensitive ranking{first_of(most, len(candidates), 'candidates', 'highest')}"
    return bars(candidates.head(most), title, "α = stability x influence", form="{:,.0f}")


def projection(result: SvdResult, column: str | None = None) -> Chart:
    """The two outcomes with every column, and without one: by default the one that matters most."""
    name = resolve_name(result.changes.index[0] if column is None else column, list(result.without))
    names = short_labels(["All columns", f"Without {name}"])
    views = zip(names, [result.original, result.without[name]], strict=True)
    panels = {f"{text}: separation {view.separation:.2f}": view for text, view in views}
    title = f"The outcomes of {result.target} on two singular vectors"
    return contours(panels, ["Unfavourable", "Favourable"], title)


PLOTS = {SvdResult: {"projection": projection}}
