"""Compare an engine's answer with pandas'."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins import measures


def assert_same(found, expected, tolerance=1e-9):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            try:
                assert_same(found[key], expected[key], tolerance)
            except AssertionError as error:
                error.add_note(f"in {key!r}")
                raise
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, rtol=tolerance, atol=tolerance)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, rtol=tolerance, atol=tolerance)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)
    else:
        assert found == expected


def arrays(counts):
    return [counts.rows, counts.weight, counts.weight_sq]


def proxy_scores(data, **arguments):
    result = measures.find_proxies(data, near_duplicates=False, **arguments)
    return result.scores.sort_index()
