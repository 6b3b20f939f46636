import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.roles import choose_favorable, find_groups
from fairdisc_plugins.tables import as_table


def chosen(labels, named=None, **options):
    return choose_favorable(as_table(pd.DataFrame({"y": labels})), "y", named, **options)[0]


@pytest.mark.parametrize(
    ("labels", "strict", "lenient"),
    [
        ([0, 1], [1], [1]),
        ([True, False], [True], [True]),
        ([1, -1, None], [1], [1]),
        ([1, 2], [], [2]),
        (["deny", "approve"], [], ["deny"]),
        ([0, 1, 2], [], []),
        ([0, 0], [1], [1]),
        (["0", "1", "N/A"], ["1"], ["1"]),
    ],
)
def test_only_a_usual_label_is_guessed_where_the_choice_matters(labels, strict, lenient):
    assert (chosen(labels), chosen(labels, either_will_do=True)) == (strict, lenient)


def test_a_named_label_stands():
    assert chosen([0, 1], 0) == [0]


@pytest.mark.parametrize("seed", range(20))
def test_a_guess_never_gives_a_better_ratio_than_the_other_label(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=600)
    frame = pd.DataFrame({"g": group, "y": (rng.random(600) < rng.random(3)[group]) + 0})
    table = as_table(frame)
    [label], [note] = choose_favorable(table, "y", None, [find_groups(table, ["g"])])
    guessed, other = ((frame["y"] == y).groupby(group).mean() for y in (label, 1 - label))
    assert guessed.min() / guessed.max() <= other.min() / other.max()
    assert f"'y' = '{label}'" in note
