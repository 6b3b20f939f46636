import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from fairdisc_plugins.errors import DataError, DefinitionError
from fairdisc_plugins.measures import verify_with_svd


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    y, (a, b, c, d) = rng.integers(2, size=3000), rng.normal(size=(4, 3000))
    return pd.DataFrame({"s": 3 * y + a, "b": b + 0.3 * y, "c": b + c, "d": 100 * d + b, "y": y})


@pytest.mark.parametrize("n_more", [0, 320])
def test_separation_matches_scikit_learn(frame, n_more):
    noise = np.random.default_rng(1).normal(size=(len(frame), n_more))
    frame = frame.join(pd.DataFrame(noise).add_prefix("noise"))
    result = verify_with_svd(frame, columns=["s", "d"], target="y")
    for dropped, found in [([], result.original), (["s"], result.without["s"])]:
        pca = PCA(2, svd_solver="full")
        points = pca.fit_transform(scale(frame.drop(columns=["y", *dropped])))
        lda = LinearDiscriminantAnalysis(store_covariance=True).fit(points, frame["y"])
        expected = mahalanobis(*lda.means_, np.linalg.inv(lda.covariance_))
        assert found.separation == pytest.approx(expected, rel=1e-6)
        assert found.explained == pytest.approx(pca.explained_variance_ratio_.sum())
        assert found.shares.sum(axis=(1, 2)) == pytest.approx([1, 1])


def test_the_column_that_separates_is_told_from_one_that_hides(frame):
    changes = verify_with_svd(frame, columns=["s", "d"], target="y").changes
    assert changes["relative_change"]["s"] < -0.5 < 0 < changes["change"]["d"]


def test_weights_stand_for_rows_and_gaps_are_taken(frame):
    frame = frame.assign(k=np.where(frame["b"] > 0, "a", None), c=frame["c"].mask(frame["d"] > 99))
    n = np.arange(len(frame)) % 3 + 1
    weighted = verify_with_svd(frame, columns="k", target="y", weights=n, weight_type="frequency")
    repeated = verify_with_svd(frame.loc[frame.index.repeat(n)], columns="k", target="y")
    pd.testing.assert_frame_equal(weighted.changes, repeated.changes)


def test_the_result_holds_no_rows(adult):
    result = verify_with_svd(adult, columns="sex", target="income", favorable_label=">50K")
    assert len(pickle.dumps(result)) < 60_000
    assert "sex" in repr(result)


def test_bad_columns_are_refused(frame):
    with pytest.raises(DefinitionError, match="other than the target"):
        verify_with_svd(frame, columns="y", target="y")
    with pytest.raises(DataError, match="two columns that vary"):
        verify_with_svd(frame[["s", "y"]], columns="s", target="y")
