"""Draw the chance of each verdict against the true value: `python -m benchmarks.trust.figure`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.trust.outcomes import ratio
from benchmarks.trust.simulation import Cell, simulate

N_BATCHES, SIZES = 400, (200, 2000)
AREAS = {
    "pass": "#56b4e9",
    "inconclusive": "#e8ebef",
    'fail, or inconclusive with "proven"': "#e69f00",
    "fail under either rule": "#a33f00",
}


def main():
    figure = Figure(figsize=(8.6, 3.5), layout="constrained")
    for ax, n_rows in zip(figure.subplots(1, 2, sharey=True), SIZES, strict=True):
        cells = [Cell(ratio(0.3), position, n_rows) for position in np.linspace(0, 2.5, 21)]
        tallies = [simulate(cell, N_BATCHES) for cell in cells]
        counts = [
            [t["pass"], t["inconclusive"], t["fail"] - t["proven"], t["proven"]] for t in tallies
        ]
        shares = np.transpose(counts) / N_BATCHES
        ax.stackplot([cell.truth for cell in cells], shares, labels=AREAS, colors=AREAS.values())
        ax.axvline(0.8, color="black", linestyle="--", linewidth=1)
        ax.set(xlim=(0.5, 1), ylim=(0, 1), title=f"Two groups of {n_rows:,} rows")
        ax.set_xlabel("True ratio to a rate of 30% (threshold 0.8)")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].set_ylabel("Share of batches")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.savefig(Path(__file__).parents[2] / "docs" / "images" / "verdicts.png", dpi=110)


if __name__ == "__main__":
    main()
