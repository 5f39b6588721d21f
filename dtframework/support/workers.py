"""The threads that share one call's work."""

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

WORTH_THREADS = 1 << 19
"""With fewer cells than this, handing work to threads costs more than it saves."""


class Workers:
    """Threads that live for one call. (numba's own pools break under `fork` or under two callers.)"""

    def __init__(self, count: int) -> None:
        self.count, self._cancelled = count, False
        self._pool: ThreadPoolExecutor | None = None

    def map(self, task: Callable[[T], R], jobs: Sequence[T], cells: float = math.inf) -> list[R]:
        """The results of a task on each job, in order. `cells` is the size of all the jobs together."""
        if self.count == 1 or len(jobs) == 1 or cells < WORTH_THREADS:
            return [task(job) for job in jobs]
        self._pool = self._pool or ThreadPoolExecutor(self.count - 1, initializer=np.seterr, initargs=("ignore",))
        turns, results = itertools.count(), dict[int, R]()

        def work() -> None:
            while (at := next(turns)) < len(jobs) and not self._cancelled:
                results[at] = task(jobs[at])

        helpers = [self._pool.submit(work) for _ in range(min(self.count, len(jobs)) - 1)]
        work()  # The caller works too, which saves waking a thread and being woken by it.
        for helper in helpers:
            helper.result()
        return [results[at] for at in range(len(jobs))]

    def shares(self, count: int, cells: float = math.inf) -> list[range]:
        """`range(count)` in one part for each thread that is worth using."""
        parts = min(count, self.count) if cells >= WORTH_THREADS else 1
        return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled = True  # The other threads then take no further job, so that Ctrl-C is prompt.
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
