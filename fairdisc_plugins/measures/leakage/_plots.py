"""Plots of leakage."""

import numpy as np
import pandas as pd

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.measures.leakage._result import LeakageResult
from fairdisc_plugins.plots import Chart, bars, first_of


def auc(result: LeakageResult, threshold: float | None = None) -> Chart:
    """How well each group can be predicted."""
    top = result.findings.head(20)
    names = [
        name if pd.isna(group) else f"{name}: {group}"
        for name, group in zip(top["sensitive"], top["group"], strict=True)
    ]
    part = first_of(len(top), len(result.findings), which="highest")
    return bars(
        top["value"].set_axis(names),
        f"How well a group can be guessed{part}",
        "AUC (0.5 is guessing), with its 95% interval",
        ends=top,
        limit=threshold,
        flagged=(top["value"] > (threshold or np.inf)) & (top["p_value"] <= 0.05),
        start=0.5,
    )


def columns(result: LeakageResult) -> Chart:
    """The columns that carry the leak."""
    if result.columns.empty:
        raise DataError("No column carries a leak, so there is nothing to draw.")
    title, label = "The columns that carry the leak", "AUC lost when the column is shuffled"
    return bars(result.columns.head(10), title, label, form="{:.3f}")


PLOTS = {LeakageResult: {"auc": auc, "columns": columns}}
