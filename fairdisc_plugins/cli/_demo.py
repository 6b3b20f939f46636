"""`fairdisc demo`: the gates fail, the data is fixed, and the same gates pass."""

from typing import TYPE_CHECKING, Any

from fairdisc_plugins.cli._check import show_result
from fairdisc_plugins.cli._terminal import say

if TYPE_CHECKING:
    import pandas as pd

    from fairdisc_plugins.gates import SuiteResult

_TRAINING_ROWS = 32_561
_INDICATORS = ["age", "workclass", "education", "capital-gain"]


def demo() -> None:
    """Gate the bundled Adult data, fix it, and gate it again."""
    from fairdisc_plugins import gates as fair
    from fairdisc_plugins.datasets import load_adult
    from fairdisc_plugins.preprocessing import LatentClassReweighing, SensitiveAttributeRemover

    gates = [
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="race",
            indicator_columns=_INDICATORS,
            threshold=0.1,
            weight_column="weight",
        ),
        fair.ExpectNoIndirectSensitiveAttributes(
            sensitive_columns="sex", target_column="income", threshold=0.2, weight_column="weight"
        ),
    ]
    adult = load_adult()
    batch, held_out = adult[:_TRAINING_ROWS].assign(weight=1.0), adult[_TRAINING_ROWS:]
    say(f"1. Two gates on {len(batch):,} rows of Adult\n", bold=True)
    before = fair.run_suite(batch, gates)
    _show_evidence(before)
    show_result(before, with_advice=False)

    say("\n2. The fix\n", bold=True)
    remover = SensitiveAttributeRemover(sensitive="sex", threshold=0.2, keep_sensitive=True)
    kept = remover.fit_transform(batch.drop(columns=["income", "weight"]))
    say(f"Removed the proxies for sex: {', '.join(remover.removed_)}.")
    reweigher = LatentClassReweighing(groups="race", indicators=_INDICATORS)
    _, weights = reweigher.fit_transform(kept)
    size = reweigher.effective_sample_size_
    say(f"Weighted the rows to balance the races, for an effective size of {size:,.0f}.")
    fixed = kept.assign(income=batch["income"], weight=weights)

    say("\n3. The same gates, with the same thresholds\n", bold=True)
    show_result(fair.run_suite(fixed, gates), with_advice=False)

    say(f"\n4. The price, for logistic regression on {len(held_out):,} held-out rows\n", bold=True)
    say(f"{'':8}{'accuracy':>10}{'selection gap by sex':>24}{'TPR gap':>10}")
    for name, rows in ("before", batch), ("after", fixed.drop(columns="sex")):
        gaps = _held_out_gaps(rows, held_out)
        say(f"{name:8}{gaps.accuracy:10.3f}{gaps.parity_difference:24.3f}{gaps.tpr_gap:10.3f}")
    say("\nNext, try `fairdisc audit` on a file of your own.")


def _show_evidence(result: "SuiteResult") -> None:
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


def _held_out_gaps(rows: "pd.DataFrame", held_out: "pd.DataFrame") -> Any:
    from fairdisc_plugins.measures import prediction_gaps
    from fairdisc_plugins.preprocessing import FrameEncoder, default_classifier

    features = rows.columns.drop(["income", "weight"])
    encoder = FrameEncoder().fit(rows[features])
    model = default_classifier()
    model.fit(encoder.transform(rows[features]), rows["income"], sample_weight=rows["weight"])
    scored = held_out.assign(guess=model.predict(encoder.transform(held_out[features])))
    return prediction_gaps(
        scored, groups="sex", target="income", prediction="guess", favorable_label=">50K"
    )
