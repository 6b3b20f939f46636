"""The measures beside their peers, on a million rows of Adult: `python -m benchmarks.measures`.

It needs `pip install dython`.
"""

from dython.nominal import correlation_ratio, cramers_v
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

from benchmarks.harness import Targets, best_time
from fairdisc_plugins import find_proxies, prediction_gaps
from fairdisc_plugins.datasets import load_adult


def dython_scan(frame, sensitive):
    for name in frame.columns.drop(sensitive):
        measure = correlation_ratio if frame[name].dtype.kind in "if" else cramers_v
        measure(frame[sensitive], frame[name])


def metric_frame(truth, decisions, groups):
    rates = {"selection": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    by_group = MetricFrame(metrics=rates, y_true=truth, y_pred=decisions, sensitive_features=groups)
    return by_group.difference()


def main():
    targets = Targets()
    million = load_adult().sample(1_000_000, replace=True, random_state=0, ignore_index=True)
    scored = million.assign(y=(million["income"] == ">50K") + 0, p=(million["age"] > 45) + 0)
    cases = {
        "proxy scan beside dython": (
            lambda: find_proxies(million, sensitive="sex", target="income"),
            lambda: dython_scan(million.drop(columns="income"), "sex"),
            20,
        ),
        "prediction gaps beside MetricFrame": (
            lambda: prediction_gaps(scored, groups="race", target="y", prediction="p").summary(),
            lambda: metric_frame(scored["y"], scored["p"], scored["race"]),
            50,
        ),
    }
    for name, (ours, peer, goal) in cases.items():
        (seconds, _), (peer_seconds, _) = best_time(ours), best_time(peer, repeat=1)
        measured = f"{seconds:.3f} s against {peer_seconds:.1f} s, {peer_seconds / seconds:.0f}x"
        targets.check(f"{name}, at least {goal}x", measured, peer_seconds >= goal * seconds)
    targets.finish()


if __name__ == "__main__":
    main()
