import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from benchmarks.papers import published
from fairdisc_plugins import (
    DataError,
    DefinitionError,
    discrepancy_matrix,
    group_discrepancy,
    prediction_gaps,
)
from fairdisc_plugins.comparison import discrepancy_agreement, error_rate_agreement

CENSUS, DEPRIVATION = published.TABLE_III_CENSUS, published.TABLE_III_DEPRIVATION


def distances(seed, n_groups):
    return squareform(pdist(np.random.default_rng(seed).normal(size=(n_groups, 3))))


def test_the_papers_matrices_give_its_correlations():
    found = discrepancy_agreement(CENSUS, reference=DEPRIVATION)
    assert found.overall["flattened"].tolist() == pytest.approx([0.9798, 0.9938], abs=1e-4)
    np.testing.assert_allclose(found.by_row["pearson"], published.TABLE_B1["pearson"], atol=2e-4)
    assert found.by_row["spearman"].round(6).tolist() == published.TABLE_B1["spearman"].tolist()
    assert (found.n_orders, found.p_value, found.same_widest_pair) == (120, 1 / 120, True)


def test_table_b2_gives_the_right_half_of_table_iii():
    np.testing.assert_allclose(discrepancy_matrix(published.TABLE_B2), DEPRIVATION, atol=2.5e-4)


@given(st.integers(0, 1000), st.integers(3, 5))
def test_the_exact_mantel_test_matches_scipy(seed, n_groups):
    first, second = distances(seed, n_groups), distances(seed + 1, n_groups)
    found = discrepancy_agreement(first, reference=second).overall
    for name, correlate in ("pearson", stats.pearsonr), ("spearman", stats.spearmanr):

        def statistic(order, correlate=correlate):
            return correlate(squareform(first), squareform(second[np.ix_(order, order)]))[0]

        test = stats.permutation_test(
            [np.arange(n_groups)], statistic, permutation_type="pairings", alternative="greater"
        )
        assert found["correlation"][name] == pytest.approx(test.statistic)
        if abs(test.statistic) > 1e-9:  # SciPy's tolerance for ties is relative.
            assert found["p_value"][name] == pytest.approx(test.pvalue)


def test_unrelated_matrices_agree_only_by_chance():
    p_values = [
        discrepancy_agreement(
            distances(2 * seed, 9), reference=distances(2 * seed + 1, 9), n_permutations=199
        ).p_value
        for seed in range(300)
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert min(p_values) >= 1 / 200


def test_groups_are_matched_by_label_and_arrays_by_position():
    expected = discrepancy_agreement(CENSUS, reference=DEPRIVATION)
    for first, second in [
        (CENSUS, DEPRIVATION.iloc[[3, 1, 4, 0, 2], ::-1]),
        (CENSUS, DEPRIVATION.to_numpy()),
        (CENSUS.to_numpy().tolist(), DEPRIVATION),
    ]:
        found = discrepancy_agreement(first, reference=second)
        pd.testing.assert_frame_equal(found.pairs, expected.pairs)


def test_table_iv_relates_discrepancy_to_false_positives():
    rates = published.TABLE_IV_FPR
    found = error_rate_agreement(CENSUS, rates=rates[::-1])
    gaps = pdist(rates.to_numpy()[:, None])
    assert found.pearson == pytest.approx(stats.pearsonr(squareform(CENSUS), gaps)[0])
    assert found.pairs.iloc[0].tolist() == ["0-20%", "80-100%", 0.9347, 0.1225]
    assert found.same_widest_pair
    assert not error_rate_agreement(CENSUS, rates=rates.where(rates != 0.071, 1)).same_widest_pair


@pytest.mark.parametrize("rate", ["fpr", "fnr", "error", "selection_rate"])
def test_results_are_taken_as_they_are(adult, rate):
    data = adult.assign(y=adult["income"] == ">50K", p=adult["education-num"] > 12)
    discrepancy = group_discrepancy(
        data, groups="race", indicators=["occupation", "education", "workclass"], n_components=3
    )
    gaps = prediction_gaps(data, groups="race", target="y", prediction="p")
    values = {
        "fpr": data["p"][~data["y"]],
        "fnr": ~data["p"][data["y"]],
        "error": data["p"] != data["y"],
        "selection_rate": data["p"],
    }[rate]
    expected = error_rate_agreement(discrepancy.matrix, rates=values.groupby(data["race"]).mean())
    found = error_rate_agreement(discrepancy, rates=gaps, rate=rate)
    pd.testing.assert_frame_equal(found.pairs, expected.pairs)


def test_a_group_with_no_rate_is_left_out_and_named():
    rates = published.TABLE_IV_FPR.to_dict() | {"0-20%": np.nan, "20-40%": None}
    found = error_rate_agreement(CENSUS, rates=rates)
    assert len(found.pairs) == 3
    assert "'0-20%' and '20-40%'" in repr(found)
    assert "no p-value can reach 0.05" in repr(found)


@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        (published.TABLE_B2, DataError, "discrepancy_matrix"),
        (DEPRIVATION.iloc[1:, 1:], DataError, "'0-20%' is in the discrepancy, but not"),
        (1 - DEPRIVATION, DataError, "diagonal"),
        (DEPRIVATION.where(DEPRIVATION < 0.5), DataError, "missing"),
        (1 - np.eye(5), DataError, "same reference"),
        ("text", DefinitionError, "square matrix"),
    ],
)
def test_a_bad_reference_is_named(reference, error, message):
    with pytest.raises(error, match=message):
        discrepancy_agreement(CENSUS, reference=reference)


def test_two_groups_are_too_few():
    with pytest.raises(DataError, match="at least 3 groups"):
        discrepancy_agreement(CENSUS.iloc[:2, :2], reference=DEPRIVATION.iloc[:2, :2])
