"""Small tables with a known fault, or none."""

import numpy as np
import pandas as pd


def fair(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    skill = rng.integers(3, size=n)
    return pd.DataFrame(
        {
            "id": [f"{k:06d}" for k in range(n)],
            "sex": rng.choice(["F", "M"], n),
            "grade": np.array(list("ABC"))[skill],
            "score": (skill + rng.normal(size=n)).round(2),
            "site": rng.choice(["None", "NA", "north"], n),
            "hired": np.where(rng.random(n) < 0.2 + 0.3 * skill, "yes", "no"),
        }
    )


def unfair(n=1500, seed=0):
    """`club` is a proxy for sex, and its members are hired more."""
    frame, rng = fair(n, seed), np.random.default_rng(seed + 1)
    member = rng.random(n) < np.where(frame["sex"] == "M", 0.85, 0.15)
    frame.insert(5, "club", np.where(member, "in", "out"))
    frame.loc[~member & (rng.random(n) < 0.6), "hired"] = "no"
    return frame


ATTACKS = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "=1+1", "$x^$ {{7*7}}"]


def hostile(n=600):
    """Markup and control characters in the names, the groups and the labels."""
    frame = unfair(n)
    frame["sex"] += np.random.default_rng(0).choice(["\x1b[31m", ATTACKS[0]], n)
    frame["grade"] = frame["grade"].map(dict(zip("ABC", ATTACKS[1:], strict=True)))
    frame["hired"] = frame["hired"].replace("yes", ATTACKS[0])
    return frame.rename(
        columns={"sex": ATTACKS[1], "club": ATTACKS[0], "id": "</style><b>\x1b[31m"}
    )
