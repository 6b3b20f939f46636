"""The bundled example data."""

from importlib.resources import files

import pandas as pd

__all__ = ["load_adult"]


def load_adult() -> pd.DataFrame:
    """All 48,842 rows of Adult: the 32,561 training rows, then the test rows.

    Credit: Becker and Kohavi, "Adult", UCI Machine Learning Repository. `?` marks an unknown
    value, as published. The full stop that ends the test rows' income labels is removed.
    """
    with files(__name__).joinpath("adult.csv.xz").open("rb") as file:
        return pd.read_csv(file, compression="xz")
