import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from scipy.stats.contingency import expected_freq

from fairdisc_plugins import DataError, DefinitionError
from fairdisc_plugins.comparison import Capuchin

REPAIRS = ["coupling", "factorization"]


def biased(seed, n_rows=600):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.integers(size, size=n_rows) for name, size in [("s", 2), ("i", 3)]})
    X["a"] = rng.choice(["x", "y", "z"], n_rows)
    y = rng.random(n_rows) < 0.1 + 0.4 * X["s"] + 0.1 * X["i"] + 0.2 * (X["a"] == "x")
    return X, np.where(y, "yes", "no"), rng.uniform(0.5, 2, n_rows)


def tables(X, y, weights, admissible, inadmissible):
    """Each stratum's inadmissible values x labels."""
    rows = X.reset_index(drop=True).assign(y=y, w=weights)
    return [
        stratum.pivot_table("w", inadmissible, "y", "sum", fill_value=0).to_numpy()
        for _, stratum in rows.groupby(admissible)
    ]


@pytest.mark.parametrize("repair", REPAIRS)
@given(seed=st.integers(0, 1000))
def test_each_stratum_is_the_product_of_its_margins_or_its_first_singular_term(repair, seed):
    data = biased(seed)
    repaired = Capuchin("s", admissible="a", repair=repair).fit_resample(*data)
    before, after = (tables(*rows, "a", ["s", "i"]) for rows in (data, repaired))
    for old, new in zip(before, after, strict=True):
        u, sigma, vt = np.linalg.svd(old)
        expected = expected_freq(old) if repair == "coupling" else sigma[0] * u[:, :1] @ vt[:1]
        np.testing.assert_allclose(new, expected)


@pytest.mark.parametrize("repair", REPAIRS)
def test_on_adult_the_label_becomes_independent_in_every_stratum(adult, repair):
    X, y = adult[["sex", "marital-status", "education", "occupation"]], adult["income"].to_numpy()

    def statistic(*rows):
        found = tables(*rows, ["education", "occupation"], ["sex", "marital-status"])
        return sum(chi2_contingency(table, correction=False).statistic for table in found)

    capuchin = Capuchin("sex", admissible=["education", "occupation"], repair=repair)
    assert statistic(X, y, 1.0) > 5000
    assert statistic(*capuchin.fit_resample(X, y)) < 1e-9


def test_by_default_proxies_are_inadmissible(adult):
    X = adult.drop(columns=["income", "fnlwgt"])
    capuchin = Capuchin("sex")
    rows, _, weights = capuchin.fit_resample(X, adult["income"])
    proxies = {"relationship", "marital-status", "occupation", "hours-per-week"}
    assert set(capuchin.inadmissible_) == {"sex", *proxies}
    # Coupling moves weight between a row's labels, never between rows.
    np.testing.assert_allclose(np.bincount(rows.index, weights), 1)


def test_rows_alone_in_their_stratum_are_counted_and_unchanged():
    X = pd.DataFrame({"s": list("mfmf"), "a": ["p", "p", "q", None]})
    capuchin = Capuchin("s", admissible="a")
    rows, y, weights = capuchin.fit_resample(X, [1, 0, 1, 0])
    assert capuchin.alone_ == 0.5
    assert (rows.index.tolist(), y.tolist()) == ([0, 0, 1, 1, 2, 3], [0, 1, 0, 1, 1, 0])
    assert weights.tolist() == [0.5] * 4 + [1, 1]


def test_a_tied_factorisation_favours_neither_label():
    X = pd.DataFrame({"s": list("mf")})
    *_, weights = Capuchin("s", admissible=[], repair="factorization").fit_resample(X, [1, 0])
    np.testing.assert_allclose(weights, [0.5] * 4)


def test_rows_of_zero_weight_do_not_exist():
    X, y, weights = biased(0)
    weights[:100] = 0
    capuchin = Capuchin("s", admissible="a")
    whole, part = capuchin.fit_resample(X, y, weights), (X[100:], y[100:], weights[100:])
    for found, expected in zip(whole, capuchin.fit_resample(*part), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_bad_input_is_named():
    X, y, _ = biased(0)
    with pytest.raises(DefinitionError, match="sensitive and admissible"):
        Capuchin("s", admissible=["s", "a"]).fit_resample(X, y)
    with pytest.raises(DataError, match="two labels"):
        Capuchin("s").fit_resample(X, X["i"])
    with pytest.raises(DefinitionError, match="repair must be"):
        Capuchin("s", repair="maxsat").fit_resample(X, y)
