"""Made-up staff, and what every repair must be true of."""

import json

import numpy as np
import pandas as pd

from fairdisc_plugins import debias, run_suite
from fairdisc_plugins import gates as fair
from fairdisc_plugins.gates import Suite

WEIGHT = "fairdisc_weight"
HIRED = {"target_column": "hired", "favorable_label": "yes"}
RATIO = fair.ExpectOutcomeRatioToBeAbove(group_columns="sex", **HIRED)
MAY_CHANGE = {
    *("weight_column", "weight_type", "group_bins", "allowed_columns"),
    *("declared_columns", "top_n", "column_set", "column_list", "value"),
}


def staff(n=4000, seed=0):
    """`title` copies sex, `club` leans to it, and women are hired and paid less."""
    rng = np.random.default_rng(seed)
    is_man, skill = rng.random(n) < 0.62, rng.integers(3, size=n)
    is_member = rng.random(n) < np.where(is_man, 0.68, 0.32)
    race = rng.choice(list("ABC"), n, p=[0.5, 0.3, 0.2])
    chance = (0.25 + 0.15 * skill + 0.1 * is_member) * (0.65 + 0.35 * is_man)
    return pd.DataFrame(
        {
            "sex": np.where(is_man, "M", "F"),
            "race": race,
            "age": rng.uniform(20, 60, n).round(2),
            "grade": np.array(list("xyz"))[skill],
            "site": rng.choice(["north", "south"], n),
            "club": np.where(is_member, "in", "out"),
            "title": np.where(is_man, "Mr", "Ms"),
            "pay": (rng.lognormal(3 + 0.1 * skill + 0.1 * is_man, 0.3)).round(2),
            "hired": np.where(rng.random(n) < chance * np.where(race == "C", 0.7, 1), "yes", "no"),
        }
    )


def proxies(**arguments):
    given = {"sensitive_columns": "sex", "target_column": "hired", "threshold": 0.2}
    return fair.ExpectNoIndirectSensitiveAttributes(**given | arguments)


def where(column, operator, value):
    return {
        "type": "comparison",
        "column": {"name": column},
        "operator": operator,
        "parameter": value,
    }


def rates(data, by, weights=WEIGHT):
    weight = data[weights]
    groups = [data[name] for name in by]
    return (weight * (data["hired"] == "yes")).groupby(groups).sum() / weight.groupby(groups).sum()


def repaired(data, suite, **options):
    """Repairs data that does not pass, and checks all that must then hold."""
    untouched, given = data.copy(), Suite.of(suite)
    fixed = debias(data, given, **options)
    assert {check.status for check in fixed.before.checks} != {"pass"}
    assert not run_suite(fixed.data, fixed.suite).blocks
    pd.testing.assert_frame_equal(data, untouched)
    kept = fixed.data.drop(columns=fixed.weight_columns)
    pd.testing.assert_frame_equal(kept, data.drop(columns=fixed.removed))
    old, new = (json.loads(x.to_json())["expectations"] for x in (given, fixed.suite))
    for before, after in zip(old, new, strict=True):
        for entry in before, after:
            entry["kwargs"] = {k: v for k, v in entry["kwargs"].items() if k not in MAY_CHANGE}
        assert before == after
    return fixed
