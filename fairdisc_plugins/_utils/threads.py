"""Threads for work that releases Python's lock. No result may depend on how it is shared out."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[Any]:
    """Many small matrix products gain nothing from threads. Those of NumPy and SciPy even wait for
    each other, and both stall badly on a busy machine."""
    limits: AbstractContextManager[Any] = _libraries().limit(limits=1, user_api="blas")
    return limits


@cache
def _libraries() -> Any:
    """To find them takes some milliseconds. SciPy's own BLAS must be loaded to be found."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def _count_threads(n_jobs: int | None) -> int:
    """As scikit-learn reads `n_jobs`: None is one, -1 is every core and -2 all but one."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(1, (os.process_cpu_count() or 1) + 1 + n_jobs)


class Threads(ThreadPoolExecutor):
    def __init__(self, n_jobs: int | None = -1) -> None:
        self.count = _count_threads(n_jobs)
        super().__init__(self.count)

    def share[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """As `map`, but the caller does whatever no free thread has begun. So one of the pool's
        own tasks may call it, and gets help once the other tasks are done."""
        offered = [self.submit(work, item) for item in items[1:]]
        done = {0: work(items[0])} if items else {}
        for place, future in enumerate(offered, 1):
            if future.cancel():
                done[place] = work(items[place])
        return [done[k] if k in done else offered[k - 1].result() for k in range(len(items))]
