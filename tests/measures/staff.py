"""Staff records for the drift tests."""

import numpy as np
import pandas as pd

INDICATORS = ["job", "site", "tenure"]


def staff(seed, n=3000, gap=0.0):
    """Job and tenure go together, and men's tenure is longer by `gap` deviations."""
    rng = np.random.default_rng(seed)
    sex, is_senior = rng.choice(["F", "M"], n), rng.random(n) < 0.5
    job = np.where(rng.random(n) < 0.7, 2 * is_senior + rng.integers(2, size=n), rng.choice(4, n))
    columns = {"job": np.array(list("abcd"))[job], "site": rng.choice(list("xyz"), n)}
    tenure = rng.normal(10 + 1.5 * is_senior + gap * (sex == "M"), 1)
    return pd.DataFrame({"sex": sex, **columns, "tenure": tenure})


def untidy_staff():
    """With labels that one or two people have, and labels that only look alike."""
    frame = staff(0)
    frame.loc[:1, "sex"], frame.loc[2, "sex"] = "ada@example.org", "bob@example.org"
    frame.loc[10:39, "job"] = [f"kin{i}@example.org" for i in range(30)]
    frame.loc[frame.index % 4 == 0, ["sex", "site"]] = frame[["sex", "site"]].replace(
        {"M": "M\u200b", "x": "x\u200b"}
    )
    return frame
