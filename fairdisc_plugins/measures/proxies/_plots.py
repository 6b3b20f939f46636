"""The plot of a proxy scan."""

from fairdisc_plugins._utils.wording import listing
from fairdisc_plugins.measures.proxies._measure import ProxyResult
from fairdisc_plugins.plots import Chart, bars, first_of


def scores(result: ProxyResult, most: int = 15) -> Chart:
    """The highest proxy scores."""
    top = result.scores.head(most)
    sensitive = listing((groups.columns[0] for groups in result.groupings), 3, quote=False)
    title = f"Proxies for {sensitive}{first_of(len(top), len(result.scores), 'columns', 'highest')}"
    label, flagged = "Proxy score (0 is unrelated, 1 is a copy)", top.index.isin(result.proxies)
    return bars(top, title, label, limit=result.rule.threshold, flagged=flagged)


PLOTS = {ProxyResult: {"scores": scores}}
