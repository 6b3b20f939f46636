"""Test one scenario against each promise. Worker processes import this by its name."""

from collections import Counter
from importlib import import_module
from itertools import product

from scipy.stats import binom

from benchmarks.trust.simulation import POSITIONS, Cell, simulate

MODULES = ("outcomes", "discrepancy", "scores", "drift", "scans", "subgroups")
SCENARIOS = {s.name: s for m in MODULES for s in import_module(f"{__package__}.{m}").SCENARIOS}
SIZES = (40, 200, 1000, 5000)
_FEWEST_AGAIN = 200
PROMISES = {
    "a violation passes": ("pass", lambda position: position >= 1),
    "equal groups fail": ("fail", lambda position: position == 0),
    "within the threshold is proven to fail": ("proven", lambda position: position <= 1),
}


def run(name, n_batches):
    scenario = SCENARIOS[name]
    n = max(n_batches // scenario.cost, 2)
    cells = [Cell(scenario, *shape) for shape in product(POSITIONS, SIZES, (2, 7), (False, True))]
    tallies = {cell: simulate(cell, n) for cell in cells}
    lines = []
    for promise, (outcome, applies) in PROMISES.items():
        among = [cell for cell in cells if applies(cell.position)]
        # Ties go to the cells at the threshold with the most rows, where bounds are least cautious.
        worst = max(among, key=lambda c: (tallies[c][outcome], c.position == 1, c.n_rows))
        again = max(10 * n, _FEWEST_AGAIN // scenario.cost)
        count, overall = (
            simulate(worst, again, seed=1)[outcome],
            sum(tallies[c][outcome] for c in among),
        )
        figure = (
            f"{count} of {again} in the worst cell ({worst}); {overall} of {n * len(among)} in all"
        )
        lines.append((f"{promise} at most 5%", figure, count <= binom.ppf(0.999, again, 0.05)))
    follow_ups = {position: Counter() for position in POSITIONS}
    for cell in cells[:: 1 if scenario.cost < 10 else 5]:
        follow_ups[cell.position] += simulate(cell, max(n // 10, 1), 2, tries_rows_needed=True)
    tried, decided = (sum(t[key] for t in follow_ups.values()) for key in ("tried", "decided"))
    each = ", ".join(
        f"{t['decided'] / t['tried']:.0%} at {at:g}" for at, t in follow_ups.items() if t["tried"]
    )
    if not tried:  # Every figure was past the scenario's `most_rows`.
        return lines
    figure = f"{decided / tried:.0%} of {tried} ({each})"
    is_met = decided >= binom.ppf(0.001, tried, 0.75)
    return [*lines, (f"{name}: the rows needed decide at least 75%", figure, is_met)]
