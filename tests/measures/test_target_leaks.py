import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fairdisc_plugins.measures import target_leak_warnings
from fairdisc_plugins.tables import as_table

RNG = np.random.default_rng(0)
Y = RNG.random(4000) < 0.3


def leaks(frame, target="y", favorable=True):
    others = [name for name in frame if name != target]
    return target_leak_warnings(as_table(frame), target, favorable, others)


@pytest.mark.parametrize(
    "column",
    [
        np.where(Y, "paid", "open"),
        ~Y,
        Y * 6 + RNG.normal(size=len(Y)),
        np.where(Y, RNG.normal(size=len(Y)), np.nan),
        pd.Series(pd.Timestamp(2020, 1, 1) + pd.to_timedelta(np.arange(len(Y)), "h")).where(Y),
        np.where(Y, RNG.choice([-3, 3], len(Y)), 0) + RNG.random(len(Y)),
    ],
    ids=["label", "opposite", "number", "blank", "date", "both-tails"],
)
def test_a_leak_is_found_in_any_form(column):
    [warning] = leaks(pd.DataFrame({"y": Y, "later": column, "noise": RNG.random(len(Y))}))
    assert warning.startswith("'later' alone predicts 'y'")


@pytest.mark.parametrize(("flipped", "is_leak"), [(0.035, True), (0.065, False)])
def test_the_line_is_at_an_auc_of_095(flipped, is_leak):
    copy = Y ^ (np.random.default_rng(1).random(len(Y)) < flipped)
    found = leaks(pd.DataFrame({"y": Y, "copy": copy}))
    assert len(found) == is_leak
    assert not found or f"AUC {roc_auc_score(Y, copy):.2f}" in found[0]


def test_rare_levels_few_rows_and_constants_are_no_leak():
    towns = [f"town {k}" for k in RNG.integers(2500, size=len(Y))]
    assert leaks(pd.DataFrame({"y": Y, "city": towns, "one": 1, "blank": np.nan})) == []
    assert leaks(pd.DataFrame({"y": [True, False] * 3, "coin": list("ababab")})) == []


def test_rows_with_no_target_hide_no_leak():
    y = pd.Series(Y, dtype="boolean").mask(np.arange(len(Y)) % 2 == 0)
    assert len(leaks(pd.DataFrame({"y": y, "later": Y}))) == 1


def test_compas_has_one_and_adult_has_none(data_dir, adult):
    compas = pd.read_csv(data_dir / "compas/compas.csv")
    [warning] = leaks(compas, "two_year_recid", 0)
    assert warning.startswith("'is_recid' alone predicts 'two_year_recid'")
    assert leaks(adult, "income", ">50K") == []
