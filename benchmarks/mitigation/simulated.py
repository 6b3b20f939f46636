"""Populations whose true gaps can be measured, as any number of new rows can be drawn."""

import numpy as np
import pandas as pd
from scipy.special import expit


def population(n_rows, shares, seed, signal=1.0, intercept=-0.3, skill=1.0, n_noise=5):
    """A merit that is fair, two proxies that the outcome also follows, and columns of noise.
    `signal` is how far apart the groups lie on the proxies, and `skill` scales all effects."""
    rng = np.random.default_rng(seed)
    group = rng.choice(len(shares), n_rows, p=np.divide(shares, sum(shares)))
    angle = 2 * np.pi * group / len(shares)
    merit, a, b, *noise = rng.normal(size=(3 + n_noise, n_rows))
    a, b = a + signal * np.cos(angle) / 2, b + signal * np.sin(angle) / 2
    others = {f"x{j}": x for j, x in enumerate(noise)}
    X = pd.DataFrame({"group": group, "merit": merit, "a": a, "b": b, **others})
    chance = expit(intercept + skill * (1.2 * merit + 0.8 * a + 0.5 * b + 0.3 * (group == 0)))
    return X, rng.random(n_rows) < chance
