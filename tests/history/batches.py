"""Batches with exactly the counts that a test asks for."""

from itertools import count

import numpy as np
import pandas as pd

from fairdisc_plugins import run_suite
from fairdisc_plugins.gates import ExpectOutcomeRatioToBeAbove

_IDS = count()


def ratio_gate(**arguments):
    usual = {"group_columns": "g", "target_column": "y", "favorable_label": "yes"}
    return ExpectOutcomeRatioToBeAbove(**usual | arguments)


def batch(**groups):
    """Each group is given as its favourable rows and all its rows. No two batches share an id."""
    rows = [
        (next(_IDS), name, "yes" if k < hired else "no")
        for name, (hired, n) in groups.items()
        for k in range(n)
    ]
    return pd.DataFrame(rows, columns=["id", "g", "y"])


def fair():
    return batch(a=(20, 100), b=(20, 100))


def unfair():
    return batch(a=(20, 100), b=(12, 100))


def feed(history, frames, gate=None, start=0):
    """The check of each frame, under keys that count up."""
    gates = [gate or ratio_gate()]
    return [
        run_suite(frame, gates, history=history, batch=start + k).checks[0]
        for k, frame in enumerate(frames)
    ]


def people(seed, n=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "g": rng.choice(["a", "b", "c"], n, p=[0.5, 0.35, 0.15]),
            "sex": rng.choice(["f", "m"], n),
            "job": rng.integers(1, 4, n),
            "age": rng.uniform(18, 80, n),
            "y": rng.choice(["yes", "no", "maybe"], n, p=[0.4, 0.5, 0.1]),
            "p": rng.choice(["yes", "no"], n),
            "score": rng.random(n),
            "pay": rng.lognormal(10, 0.3, n),
            "w": rng.uniform(0.5, 2, n),
            "n": rng.integers(1, 4, n),
        }
    )
    frame.loc[rng.random(n) < 0.02, "y"] = None
    return frame
