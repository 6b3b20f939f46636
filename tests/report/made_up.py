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


def applicants(n=6000, seed=0, penalty=0.0):
    """A model's chances are true, less `penalty` on the log-odds of women."""
    rng = np.random.default_rng(seed)
    sex, skill = rng.choice(["F", "M"], n), rng.normal(size=n)
    chance = 1 / (1 + np.exp(-(1.5 * skill - penalty * (sex == "F"))))
    return pd.DataFrame(
        {
            "sex": sex,
            "race": rng.choice(["A", "B", "C", "Unknown"], n, p=[0.55, 0.41, 0.01, 0.03]),
            "hired": np.where(rng.random(n) < 1 / (1 + np.exp(-1.5 * skill)), "yes", "no"),
            "chance": chance.round(4),
            "decision": np.where(chance.round(4) >= 0.5, "yes", "no"),
        }
    )


def staff(n=4000, seed=0, gap=0.0, senior=(0.5, 0.5)):
    """Women are paid `gap` less at each level. `senior` is that level's share of women, and men."""
    rng = np.random.default_rng(seed)
    is_woman = rng.random(n) < 0.5
    is_senior = rng.random(n) < np.where(is_woman, *senior)
    pay = np.where(is_senior, 70_000, 50_000) * (1 - gap * is_woman) * rng.lognormal(0, 0.1, n)
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "F", "M"),
            "level": np.where(is_senior, "senior", "junior"),
            "pay": pay.round(),
            "bonus": np.where(rng.random(n) < np.where(is_senior, 0.7, 0.3), "yes", "no"),
        }
    )
