import numpy as np
import pandas as pd

TASK = {"sensitive": "sex", "target": "hired", "favorable_label": "yes"}


def applicants(n_rows=900, seed=0):
    """Hiring follows skill and sex, and `club` stands in for sex."""
    rng = np.random.default_rng(seed)
    is_male, skill = rng.random(n_rows) < 0.6, rng.normal(size=n_rows)
    is_hired = 1.5 * skill + 2 * is_male + rng.normal(size=n_rows) > 1.6
    return pd.DataFrame(
        {
            "sex": np.where(is_male, "m", "f"),
            "skill": skill,
            "club": np.where(is_male ^ (rng.random(n_rows) < 0.1), "golf", "choir"),
            "town": rng.choice(["a", "b", "c"], n_rows),
            "hired": np.where(is_hired, "yes", "no"),
        }
    )
