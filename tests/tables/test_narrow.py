"""A long frame is counted once, and then answers from its distinct rows."""

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.tables import choose_coding, frame_table
from tests.engines.answers import arrays, assert_same

N_ROWS = 200_000
RNG = np.random.default_rng(0)
LONG = pd.DataFrame(
    {
        "group": pd.Categorical(RNG.choice(["b", "a", "A ", None], N_ROWS)),
        "job": pd.Categorical(RNG.choice(["x", "y"], N_ROWS), ["unused", "x", "y"]),
        "pay": RNG.choice([*(f"${j}.50" for j in range(30)), "?"], N_ROWS),
        "score": RNG.choice([0.5, 1.5, np.nan], N_ROWS),
        "exact": RNG.random(N_ROWS),
    }
)


def answers(table, columns):
    by, *codings = (choose_coding(profile, 4) for profile in table.profiles(columns))
    groups = table.groups([by])
    return [
        [by, *codings],
        [arrays(counts) for counts in table.crosstabs(groups, codings)],
        [moments.first for moments in table.moments(groups, ["pay", "score"])],
        arrays(table.complete(columns).groups([by]).counts),
    ]


@pytest.mark.parametrize("weights", [None, "exact"])
def test_the_distinct_rows_give_the_same_answers(weights):
    table, columns = frame_table(LONG, weights), ["group", "job", "pay", "score"]
    assert table.narrow(columns).n_rows == 4 * 2 * 31 * 3
    assert_same(answers(table.narrow(columns), columns), answers(table, columns))


def test_rows_that_seldom_repeat_are_kept():
    table = frame_table(LONG)
    assert table.narrow(["group", "exact"]) is table
