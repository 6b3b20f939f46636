"""Continuous outcomes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_absolute_error
from statsmodels.formula.api import ols
from statsmodels.stats.weightstats import DescrStatsW

from benchmarks.trust.scores import lognormal, with_rare_bonus
from fairdisc_plugins import DataError, DefinitionError, mean_gaps
from fairdisc_plugins.stats.means import MeanLogRatio
from fairdisc_plugins.tables import Counts

PAY = {"groups": "sex", "target": "pay"}


def staff(gap=0.0, n=4000, seed=0, levels=(0.5, 0.5), spread=0.2):
    """Women earn `gap` less at each job level, and `levels` says how high each sex gets."""
    rng = np.random.default_rng(seed)
    is_woman = np.arange(n) % 2 == 0
    level = rng.binomial(3, np.where(is_woman, *levels))
    pay = 40_000 * 1.3**level * rng.lognormal(0, spread, n) * (1 - gap * is_woman)
    return pd.DataFrame({"sex": np.where(is_woman, "F", "M"), "level": level, "pay": pay})


def test_means_and_the_test_agree_with_statsmodels_and_scipy():
    frame = staff(0.015, 20_000).assign(w=np.random.default_rng(1).uniform(0.2, 3, 20_000))
    women, men = (frame[frame["sex"] == sex] for sex in "FM")
    weighted = mean_gaps(frame, **PAY, weights="w").by_group
    means = [DescrStatsW(x["pay"], x["w"]).mean for x in (women, men)]
    np.testing.assert_allclose(weighted["mean"], means, rtol=1e-12)
    own = mean_gaps(frame, **PAY).by_group.loc["F"]
    welch = stats.ttest_ind(women["pay"], men["pay"], equal_var=False)
    assert stats.norm.isf(own["p_value"] / 2) == pytest.approx(abs(welch.statistic), rel=0.03)
    error = np.hypot(*(x["pay"].sem() / x["pay"].mean() for x in (women, men)))
    assert np.log(own["high"] / own["low"]) == pytest.approx(2 * 1.96 * error, rel=0.03)


def test_the_gap_within_strata_is_that_of_a_regression_on_them():
    frame = staff(0.05, levels=(0.35, 0.5))
    result = mean_gaps(frame, **PAY, strata="level")
    cells = frame.groupby(["sex", "level"])["pay"]
    n, means = cells.size().unstack(0), cells.mean().unstack(0)
    men = np.average(means["M"], weights=n.prod(axis=1) / n.sum(axis=1))
    premium = ols("pay ~ sex + C(level)", frame).fit().params["sex[T.M]"]
    own = result.by_group.loc["F"]
    assert own["ratio"] == pytest.approx(1 - premium / men, rel=1e-9)
    assert own["raw_ratio"] == pytest.approx(mean_gaps(frame, **PAY).ratio)
    assert own["explained"] == pytest.approx(1 - (1 - own["ratio"]) / (1 - own["raw_ratio"]))


def test_a_planted_gap_behind_job_levels_is_recovered_and_covered():
    found = pd.DataFrame(
        mean_gaps(
            staff(0.05, 600, seed, (0.35, 0.5)), **PAY, strata="level", reference="M"
        ).by_group.loc["F"]
        for seed in range(200)
    )
    assert found["ratio"].mean() == pytest.approx(0.95, abs=0.004)
    assert 0.92 <= ((found["low"] <= 0.95) & (found["high"] >= 0.95)).mean() <= 0.985


def test_simpsons_paradox_and_its_reverse():
    paradox, reverse = staff(0, levels=(0.3, 0.6)), staff(0.1, levels=(0.6, 0.47))
    outcomes = [
        mean_gaps(frame, **PAY, strata=strata).judge(0.95).outcome
        for frame in (paradox, reverse)
        for strata in (None, "level")
    ]
    assert outcomes == ["fail", "pass", "pass", "fail"]


@pytest.mark.parametrize(
    ("own", "other"),
    [(lognormal(1), lognormal(1)), (lognormal(1), lognormal(0.1)), (with_rare_bonus,) * 2],
)
def test_each_bound_holds_for_forty_rows_of_skewed_pay(own, other):
    rng, n = np.random.default_rng(0), 4000
    amounts = (draw(rng, n * 40).reshape(n, 1, 40, 1) for draw in (own, other))
    gap = MeanLogRatio(*(Counts.of_rows((x ** np.arange(5)).sum(axis=2)) for x in amounts))
    low, high = gap.bounds(np.full(n, 0.05))
    misses = [(low > 0).sum(), (high < 0).sum(), (gap.p_values() < 0.05).sum()]
    assert 0 < max(misses) <= stats.binom.ppf(0.99, n, 0.05)


def test_strata_of_two_rows_keep_the_level():
    rng, n = np.random.default_rng(0), 2000
    amounts = rng.lognormal(0, 0.2, (2, n, 60, 1)) * np.linspace(1, 3, 60)[:, None]
    gap = MeanLogRatio(*(Counts.of_rows(x ** np.arange(5)) for x in amounts))
    assert 0.02 < (gap.p_values() < 0.05).mean() < 0.06


def test_where_lower_is_better_the_higher_mean_is_the_worse_off():
    frame = staff(0.2)
    verdict = mean_gaps(frame, **PAY, lower_is_better=True).judge(0.9)
    assert (verdict.outcome, verdict.findings[0]["group_a"]) == ("fail", "M")
    outcomes = [
        mean_gaps(frame, **PAY, reference="M", lower_is_better=lower).judge(0.9).outcome
        for lower in (False, True)
    ]
    assert outcomes == ["fail", "pass"]


def test_a_prediction_is_judged_by_its_absolute_error():
    frame = staff()
    noise = np.random.default_rng(1).normal(0, np.where(frame["sex"] == "F", 2000, 1000))
    frame["guess"] = frame["pay"] + noise
    result = mean_gaps(frame, **PAY, prediction="guess")
    theirs = [mean_absolute_error(x["pay"], x["guess"]) for _, x in frame.groupby("sex")]
    np.testing.assert_allclose(result.means, theirs)
    assert (result.benchmark, result.judge(0.8).findings[0]["group_a"]) == ("M", "F")
    with pytest.raises(DefinitionError, match="cannot be false"):
        mean_gaps(frame, **PAY, prediction="guess", lower_is_better=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f["pay"].mask(f.index == 2, np.inf), "infinite.* in 1 row"),
        (lambda f: f["pay"].mask(f.index == 2, 1e200), "too large"),
        (lambda f: f["pay"].mask(f.index == 2, 29_999_999), "'F' rests on one or two extreme"),
        (lambda f: -f["pay"], "zero or less"),
        (lambda f: f["pay"].where(f["sex"] == "M", 0), "'F' is zero or less"),
        (lambda f: f["pay"] * 0 + 0.1, "one value"),
        (lambda f: f["pay"] * np.nan, "no values"),
        (lambda f: f["pay"].where(f["sex"] == "M"), "blank for all .* of 'F'"),
        (lambda f: f["pay"].mask((f["sex"] == "F") & (f["pay"] < 42_000)), "blank for .*% of 'F'"),
        (lambda f: pd.to_datetime(f["pay"], unit="h"), "not dates"),
        (lambda f: f["sex"] + "x", "numbers"),
    ],
)
def test_amounts_that_could_hide_a_gap_cannot_be_checked(change, cause):
    frame = staff(0.2)
    with pytest.raises(DataError, match=cause):
        mean_gaps(frame.assign(pay=change(frame)), **PAY).judge(0.9)


def test_a_few_outliers_that_close_the_gap_do_not_pass():
    frame = staff(0.2)
    frame.loc[[0, 2, 4, 6, 8], "pay"] = 5_000_000
    result = mean_gaps(frame, **PAY)
    assert (result.ratio > 0.97, result.judge(0.9).outcome) == (True, "inconclusive")


def test_even_blanks_are_left_out():
    frame = staff()
    result = mean_gaps(frame.assign(pay=frame["pay"].mask(frame.index % 5 == 0)), **PAY)
    assert result.judge(0.9).outcome == "pass"
    assert result.notes == ["This leaves out 800 rows with no 'pay'."]


def test_well_paid_men_with_no_label_do_not_pass():
    frame = staff(0.12)
    hidden = (frame["sex"] == "M") & (frame["pay"] > 80_000)
    result = mean_gaps(frame.assign(sex=frame["sex"].mask(hidden)), **PAY)
    verdict = result.judge(0.92)
    assert (result.ratio > 0.96, verdict.outcome) == (True, "inconclusive")
    assert "without 'sex' fare unlike" in verdict.reason


def test_strata_without_counterparts():
    frame = staff()
    is_woman = frame["sex"] == "F"
    apart = frame.assign(level=frame["level"] + 4 * is_woman)
    with pytest.raises(DataError, match=r"too few strata in common.* 4,000 rows have no"):
        mean_gaps(apart, **PAY, strata="level").judge(0.9)
    mostly = frame.assign(level=frame["level"].mask(is_woman & (frame.index < 3000), 9))
    result = mean_gaps(mostly, **PAY, strata="level", reference="M")
    assert result.by_group["unmatched_rows"].tolist() == [1500, 0]
    assert result.judge(0.9).outcome == "inconclusive"


def test_underpaid_women_with_no_level_do_not_pass():
    frame = staff()
    hidden = (frame["sex"] == "F") & (frame.index < 1600)
    frame = frame.assign(level=frame["level"].mask(hidden), pay=frame["pay"] * (1 - hidden / 2))
    verdict = mean_gaps(frame, **PAY, strata="level").judge(0.9)
    assert verdict.outcome == "inconclusive"
    assert "blank for 40% of 'F', but for 0%" in verdict.reason


def test_copies_count_once_in_a_cluster_and_fully_as_frequencies():
    frame = staff(0.05, 400)
    copies = frame.assign(person=frame.index).loc[frame.index.repeat(3)]
    ends = ["ratio", "low", "high", "p_value"]
    clustered = mean_gaps(copies, **PAY, clusters="person").by_group
    pd.testing.assert_frame_equal(clustered[ends], mean_gaps(frame, **PAY).by_group[ends])
    counted = mean_gaps(frame.assign(n=3), **PAY, weights="n", weight_type="frequency").by_group
    pd.testing.assert_frame_equal(counted, mean_gaps(copies, **PAY).by_group)


def test_no_mean_of_under_five_rows_is_shown():
    frame = staff()
    frame.loc[:39, "sex"] = "X"
    frame.loc[2:39, "pay"] = np.nan
    frame.loc[50:51, "sex"] = "Jo"
    table = mean_gaps(frame, **PAY, strata="level").by_group
    assert "Jo" not in table.index
    assert table.loc["X", ["mean", "ratio", "raw_ratio", "low"]].isna().all()


def test_the_sums_of_two_batches_add():
    frame = staff(0.05)
    whole, *parts = (mean_gaps(x, **PAY, strata="level") for x in (frame, frame[:900], frame[900:]))
    np.testing.assert_allclose((parts[0].sums + parts[1].sums).weight, whole.sums.weight)


def test_the_plot_has_each_ratio():
    result = mean_gaps(staff(0.1), **PAY, strata="level")
    widths = [bar.get_width() for bar in result.plot(threshold=0.95).axes[0].patches]
    assert widths == pytest.approx([1, result.ratio])
