"""The verdicts' promises, for every gate: `python -m benchmarks.trust [batches] [word ...]`.

With words, only the scenarios whose names hold one of them are run. The worst of many cells is
high by luck, so each scenario's worst is drawn again, many more times, and that figure counts.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.harness import Targets
from benchmarks.trust.promises import SCENARIOS, run


def main(n_batches="50", *words):
    targets = Targets()
    names = [name for name in SCENARIOS if not words or any(word in name for word in words)]
    with ProcessPoolExecutor() as pool:
        for lines in pool.map(run, names, [int(n_batches)] * len(names)):
            for line in lines:
                targets.check(*line)
    targets.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
