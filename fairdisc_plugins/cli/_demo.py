"""`fairdisc demo`: the gates fail, the data is fixed, and the same gates pass."""

from typing import TYPE_CHECKING

from fairdisc_plugins.cli._check import show_result
from fairdisc_plugins.cli._repair import show_report
from fairdisc_plugins.cli._terminal import say

if TYPE_CHECKING:
    from fairdisc_plugins.gates import SuiteResult

_INDICATORS = ["age", "workclass", "education", "capital-gain"]


def demo() -> None:
    """Gate the bundled Adult data, fix it, and gate it again."""
    from fairdisc_plugins import gates as fair
    from fairdisc_plugins.datasets import load_adult
    from fairdisc_plugins.repair import debias

    gates = [
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="race", indicator_columns=_INDICATORS, threshold=0.1
        ),
        fair.ExpectNoIndirectSensitiveAttributes(
            sensitive_columns="sex", target_column="income", threshold=0.2
        ),
    ]
    adult = load_adult()
    say(f"1. Two gates on {len(adult):,} rows of Adult\n", bold=True)
    fixed = debias(adult, gates, favorable_label=">50K")
    _show_evidence(fixed.before)
    show_result(fixed.before, with_advice=False)
    titles = "2. The least fix", "3. The same gates, with the same thresholds", "4. The price"
    for title, text in zip(titles, fixed.report(), strict=True):
        say(f"\n{title}\n", bold=True)
        show_report(text)
    say("\nNext, try `fairdisc audit` on a file of your own, and then `fairdisc debias --suite`.")


def _show_evidence(result: SuiteResult) -> None:
    import pandas as pd

    discrepancy, proxies = (check.details for check in result.checks)
    groups, values = discrepancy["matrix"]["groups"], discrepancy["matrix"]["values"]
    say(f"Discrepancy between the races, over {discrepancy['n_classes']} latent classes")
    matrix = pd.DataFrame(values, index=groups, columns=[name[:5] for name in groups])
    say(matrix.to_string(float_format="%.3f"))
    alone = ", ".join(f"{k} {v:.2f}" for k, v in discrepancy["indicator_discrepancies"].items())
    say(f"On single columns, which classes can hide, it is up to: {alone}\n")
    scores = ", ".join(f"{name} {proxies['scores'][name]:.2f}" for name in proxies["proxies"])
    say(f"Proxies for sex: {scores}\n")
