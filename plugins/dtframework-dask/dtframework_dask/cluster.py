"""One call's use of a Dask cluster: its tasks, its errors, and freeing its memory."""

import contextlib
import logging
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle
import distributed
from dask.system import CPU_COUNT
from distributed import Client, Future

import dtframework as dt
from dtframework_dask import memory

_FAN_IN = 8


@contextlib.contextmanager
def connected(address: str | None = None) -> Iterator[Client]:
    """A client of the scheduler at an address; else the current one; else that of a cluster of threads, for now."""
    if address is not None:
        try:
            client = Client(address)
        except (OSError, ValueError) as error:
            raise dt.DataError(f"No Dask scheduler answers at {address!r}: {error}") from error
        with client:
            yield client
        return
    current = None
    with contextlib.suppress(ValueError):
        current = distributed.get_client()
    if current is not None:
        yield current
        return
    # Worker processes would run the user's script again, and threads are as quick, as the kernels free the GIL.
    threads = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=CPU_COUNT,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Even without a dashboard, it serves HTTP there.
        worker_dashboard_address=None,
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
    with threads, Client(threads) as client:
        yield client


class Cluster:
    """Submits tasks. Leaving its context releases them all, even those that a traceback still refers to."""

    def __init__(self, client: Client) -> None:
        self.client, self._futures = client, weakref.WeakSet[Future]()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        for future in list(self._futures):
            future.release()

    def compute(self, tasks: Sequence[Any]) -> list[Future]:
        """Start some delayed tasks."""
        futures: list[Future] = self.client.compute(list(tasks))
        self._futures.update(futures)
        return futures

    def submit(
        self, name: str, function: Callable[..., Any], inputs: Sequence[Sequence[Future]], on: Sequence[Any] = ()
    ) -> list[Future]:
        """Start a task for each sequence of inputs; if possible `on` the worker that is given for it."""
        pickled = cloudpickle.dumps(function)  # Once for all tasks, and by value if it comes from a notebook.
        futures = [
            self.client.submit(
                _call,
                pickled,
                *arguments,
                key=f"dtframework-{name}-{uuid.uuid4().hex}",
                workers=worker,
                allow_other_workers=worker is not None,
            )
            for arguments, worker in zip(inputs, on or [None] * len(inputs), strict=True)
        ]
        self._futures.update(futures)
        return futures

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        """The results, or the first error."""
        try:
            return self.client.gather(list(futures))  # type: ignore[no-any-return]
        except distributed.KilledWorker as error:
            raise dt.DataError(
                f"Workers died {error.allowed_failures + 1} times on one task, most likely for want of memory. "
                "Add workers, or give them more."
            ) from error

    def first_failure(self, futures: Sequence[Future]) -> tuple[int, BaseException] | None:
        """Wait for some tasks. If one fails, give its position and its error at once."""
        for future in distributed.as_completed(futures):
            if future.status == "error":
                return futures.index(future), future.exception()
        return None

    def add_up(self, futures: Sequence[Future], add: Callable[[list[Any]], Any]) -> Any:
        """The sum of some results. The workers add them, a few at a time, until few are left to fetch."""
        results = self.gather(self.added(futures, add, _FAN_IN))
        return add(results) if len(results) > 1 else results[0]

    def added(self, futures: Sequence[Future], add: Callable[[list[Any]], Any], most: int) -> Sequence[Future]:
        """At most `most` partial sums of some results."""
        while len(futures) > most:
            groups = [futures[first : first + _FAN_IN] for first in range(0, len(futures), _FAN_IN)]
            futures = self.submit("add", lambda *results: add(list(results)), groups)
        return futures

    def places(self, futures: Sequence[Future]) -> list[str | None]:
        """For each result, a worker that has it, if any does."""
        distributed.wait(futures)
        holders = self.client.who_has(futures)
        return [min(holders.get(future.key, ()), default=None) for future in futures]

    def by_worker(self, futures: Sequence[Future]) -> list[tuple[str | None, int, list[int]]]:
        """Each worker that has some of the results, its number of threads, and their positions."""
        found: dict[str | None, list[int]] = {}
        for position, worker in enumerate(self.places(futures)):
            found.setdefault(worker, []).append(position)
        threads = self.client.nthreads()
        return [(worker, threads.get(worker, 1), positions) for worker, positions in found.items()]


def _call(function: bytes, *arguments: Any) -> Any:
    try:
        return memory.stored(cloudpickle.loads(function)(*arguments))
    finally:
        memory.let_go()
