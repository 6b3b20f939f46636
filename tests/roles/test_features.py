import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairdisc_plugins.roles import fit_features
from fairdisc_plugins.tables import frame_table


def test_features_match_scikit_learn_under_weights():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(1e6, 3, 200), "job": rng.choice(list("abc"), 200)})
    weights = rng.random(200) * np.where(frame["job"] == "b", 0.1, 1)
    table = frame_table(frame, weights)
    scaled = StandardScaler().fit(frame[["x"]], sample_weight=weights).transform(frame[["x"]])
    np.testing.assert_allclose(fit_features(table, "x", 2).encode(table).T, scaled, atol=1e-8)
    levels = fit_features(table, "job", 2)
    assert levels.names == ["job=a", "job=c"]
    expected = OneHotEncoder(sparse_output=False).fit_transform(frame[["job"]])[:, [0, 2]]
    np.testing.assert_array_equal(levels.encode(table).T, expected)
