"""The plot of a search for subgroups."""

from fairdisc_plugins.measures.subgroups._result import SubgroupSearch
from fairdisc_plugins.plots import Chart, findings_chart


def subgroups(result: SubgroupSearch, threshold: float = 0.8) -> Chart:
    """The subgroups that explain a failure or, if none fails, those that come nearest."""
    label = "Favourable rate over the rest's, with its interval"
    findings = result.judge(threshold).findings
    return findings_chart(findings, threshold, "The subgroups that fare worst", label)


PLOTS = {SubgroupSearch: {"subgroups": subgroups}}
