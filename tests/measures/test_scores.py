"""Scoring rate, mean, AUC and calibration by group."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from benchmarks.scores import METRICS, metric_frame, scored_people
from fairdisc_plugins import DataError, DefinitionError, score_gaps

SCORE = {"groups": "group", "score": "score", "target": "y"}


def two_groups(too_high=(0, 0), n=8000, seed=0):
    rng = np.random.default_rng(seed)
    group, score = np.arange(n) % 2, rng.uniform(0.2, 0.8, n)
    outcome = rng.random(n) < score - np.take(too_high, group)
    return pd.DataFrame({"group": np.take(["a", "b"], group), "score": score, "y": outcome + 0})


@pytest.mark.parametrize(("n_rows", "digits"), [(3000, 15), (3001, 15), (3000, 1)])
def test_values_gaps_and_ratios_are_fairlearns(n_rows, digits):
    frame = scored_people(n_rows).round(digits)
    result, theirs = score_gaps(frame, **SCORE), metric_frame(frame)
    np.testing.assert_allclose(result.by_group[METRICS], theirs.by_group, atol=1e-12)
    np.testing.assert_allclose(result.summary()["gap"][:3], theirs.difference()[:3])
    np.testing.assert_allclose(result.summary()["ratio"], theirs.ratio())
    assert result.by_group["impact_ratio"].min() == pytest.approx(theirs.ratio()["scoring_rate"])


def test_weighted_auc_and_calibration_are_scikit_learns():
    frame = two_groups((0.1, 0), 1000).assign(w=np.random.default_rng(1).uniform(0.1, 3, 1000))
    own = frame[frame["group"] == "a"]
    auc = score_gaps(frame, **SCORE, weights="w").by_group.loc["a", "auc"]
    assert auc == pytest.approx(roc_auc_score(own["y"], own["score"], sample_weight=own["w"]))
    rates, scores = calibration_curve(own["y"], own["score"], n_bins=10, strategy="uniform")
    error = np.average(np.abs(rates - scores), weights=np.histogram(own["score"], 6, (0.2, 0.8))[0])
    assert score_gaps(frame, **SCORE).by_group.loc["a", "calibration"] == pytest.approx(error)


def test_opposite_errors_of_calibration_do_not_cancel():
    result = score_gaps(two_groups((0.08, -0.08)), **SCORE)
    assert np.ptp(result.by_group["calibration"]) < 0.02
    verdict = result.judge(0.1, metric="calibration")
    assert (verdict.outcome, verdict.observed) == ("fail", pytest.approx(0.16, abs=0.02))
    alike = score_gaps(two_groups((0.15, 0.15)), **SCORE)
    assert alike.judge(0.1, metric="calibration").outcome == "pass"


def test_noise_does_not_fail_the_calibration_of_small_equal_groups():
    results = [score_gaps(two_groups(n=80, seed=seed), **SCORE) for seed in range(100)]
    assert sum(x.judge(0.02, metric="calibration").outcome == "fail" for x in results) <= 5


@pytest.mark.parametrize("metric", METRICS)
def test_equal_groups_pass_and_a_broken_score_fails(metric):
    frame = two_groups()
    assert score_gaps(frame, **SCORE).judge(0.07, metric=metric).outcome == "pass"
    is_own = frame["group"] == "a"
    broken = frame.assign(score=frame["score"].mask(is_own, (1 - frame["score"]) * 0.8))
    for reference in (None, "a", "b"):
        verdict = score_gaps(broken, **SCORE, reference=reference).judge(0.07, metric=metric)
        assert verdict.outcome == "fail"


@pytest.mark.parametrize(
    ("change", "options", "metric", "cause"),
    [
        (lambda f: {"score": f["score"] * 100}, {}, "calibration", "from 0 to 1.* 8,000 rows"),
        (lambda f: {"score": f["score"].mask(f.index < 3, -1)}, {}, "calibration", "in 3 rows"),
        (lambda f: {}, {"score_range": (0, 0.5)}, "auc", "outside its range of 0 to 0.5"),
        (lambda f: {"score": f["score"].mask(f.index < 3, np.inf)}, {}, "auc", "infinite"),
        (lambda f: {}, {"reference": "c"}, "mean", "'c' .* is absent"),
        (lambda f: {"score": f["score"].clip(upper=0.4)}, {}, "scoring_rate", "tie at the top"),
        (lambda f: {"y": f["y"].where(f["group"] == "a", 0)}, {}, "auc", "'b' has under 5 rows"),
        (lambda f: {"y": f["y"].where(f["y"] == 1)}, {}, "calibration", "Every known outcome"),
        (lambda f: {"y": np.nan}, {}, "auc", "No row .* has a value of 'y'"),
        (lambda f: {"y": f["y"].where(f["group"] == "a")}, {}, "auc", "'y' is blank for all"),
        (lambda f: {"score": (f["score"] + f.index % 2) / 2}, {}, "calibration", "too few scores"),
        *[(lambda f: {"score": 0.3}, {}, metric, "the same score") for metric in METRICS],
        *[
            (
                lambda f: {"score": f["score"].mask((f["group"] == "a") & (f.index % 8 == 0))},
                {},
                metric,
                "blank for 25% of 'a'",
            )
            for metric in METRICS
        ],
    ],
)
def test_what_cannot_be_checked_names_its_cause(change, options, metric, cause):
    frame = two_groups()
    with pytest.raises(DataError, match=cause):
        score_gaps(frame.assign(**change(frame)), **SCORE, **options).judge(0.1, metric=metric)


@pytest.mark.parametrize("metric", ["auc", "calibration"])
def test_a_sizeable_group_with_one_outcome_does_not_pass(metric):
    frame = two_groups()
    frame.loc[frame.index[frame["y"] == 0][:30], "group"] = "c"
    verdict = score_gaps(frame, **SCORE).judge(0.9, metric=metric)
    assert verdict.outcome == "inconclusive"
    assert "whose true outcome is favourable" in verdict.reason


def test_scores_need_no_outcomes_and_may_be_the_ends_of_their_range():
    frame = two_groups().assign(score=lambda f: (f["score"] > 0.6) + 0.0)
    assert score_gaps(frame, **SCORE, score_range=(0, 1)).not_chances == 0
    for data in (frame.assign(y=None), frame.astype({"score": bool}), frame.astype({"score": str})):
        rates = score_gaps(data, **SCORE).by_group["scoring_rate"]
        assert rates.tolist() == pytest.approx(frame.groupby("group")["score"].mean().tolist())
    with pytest.raises(DefinitionError, match="needs the true outcome"):
        score_gaps(frame, groups="group", score="score").judge(0.1, metric="auc")


@pytest.mark.parametrize("score_range", [(1, 0), [0], "01", (0, np.nan)])
def test_a_range_must_be_two_ascending_numbers(score_range):
    with pytest.raises(DefinitionError, match="score_range"):
        score_gaps(two_groups(n=10), **SCORE, score_range=score_range)


def test_a_risk_score_gets_a_note():
    frame = two_groups(n=1000)
    assert "If it is a risk" in score_gaps(frame, **SCORE, favorable_label=0).notes[0]


@pytest.mark.parametrize("metric", METRICS)
def test_copies_in_a_cluster_count_once(metric):
    frame = two_groups((0.1, 0), 600)
    copies = frame.assign(person=frame.index).loc[frame.index.repeat(4)]
    once, clustered = (
        score_gaps(data, **SCORE, clusters=clusters).judge(0.1, metric=metric).findings[0]
        for data, clusters in [(frame, None), (copies, "person")]
    )
    assert clustered["high"] == pytest.approx(once["high"])


def test_each_metric_has_a_plot():
    result = score_gaps(scored_people(2000), **SCORE)
    for metric in METRICS:
        widths = [bar.get_width() for bar in result.plot(metric).axes[0].patches]
        assert widths == pytest.approx(sorted(result.by_group[metric], reverse=True))


def test_a_ratio_of_scoring_rates_just_past_the_threshold_seldom_passes():
    """Equal groups whose means lie 0.29 apart have rates of 44.2% and 55.8%: a ratio of 0.793."""
    rng, is_second = np.random.default_rng(0), np.arange(2000) % 2

    def passes(shift):
        frame = pd.DataFrame({"g": is_second, "s": rng.normal(shift * is_second)})
        found = score_gaps(frame, groups="g", score="s")
        verdict = found.judge(0.8, metric="scoring_rate_ratio")
        assert verdict.observed == pytest.approx(found.ratio("scoring_rate"))
        return verdict.outcome == "pass"

    assert sum(passes(0.29) for _ in range(100)) <= 8
    assert sum(passes(0) for _ in range(20)) >= 19
