"""dtframework's `Parts` as Dask futures. Dask computes a lost one again, from the user's own frame if need be."""

import functools
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from distributed import Future

from dtframework.data import Parts, Session
from dtframework_dask import memory
from dtframework_dask.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")


class DaskParts(Parts[T]):
    """A future for each part."""

    def __init__(self, cluster: Cluster, futures: Sequence[Future]) -> None:
        self._cluster, self._futures = cluster, futures

    def __len__(self) -> int:
        return len(self._futures)

    def _each(self, function: Callable[[T], Any]) -> list[Future]:
        return self._cluster.submit("map", function, [[future] for future in self._futures])

    def map(self, function: Callable[[T], R]) -> Parts[R]:
        """As in `Parts`."""
        return DaskParts(self._cluster, self._each(function))

    def collect(self, function: Callable[[T], R]) -> list[R]:
        """As in `Parts`."""
        return self._cluster.gather(self._each(function))

    def reduce(self, function: Callable[[T], R], add: Callable[[list[R]], R]) -> R:
        """As in `Parts`."""
        return self._cluster.add_up(self._each(function), add)  # type: ignore[no-any-return]

    def take(self, positions: Sequence[int]) -> Parts[T]:
        """As in `Parts`."""
        return DaskParts(self._cluster, [self._futures[at] for at in positions])

    def regroup(self, divide: Callable[[T], list[T]], join: Callable[[list[T]], T], count: int) -> Parts[T]:
        """As in `Parts`. The new parts go where the old ones are, which keeps the workers' shares."""
        cluster, places = self._cluster, self._cluster.places(self._futures)
        divided = [[future] for future in self._each(divide)]
        pieces = [cluster.submit("piece", operator.itemgetter(at), divided, places) for at in range(count)]
        by_worker = sorted(places, key=str)
        targets = [by_worker[at * len(places) // count] for at in range(count)]
        return DaskParts(cluster, cluster.submit("join", lambda *some: join(list(some)), pieces, targets))

    def session(self, begin: Callable[[T], R]) -> Session[R]:
        """As in `Parts`."""
        return _DaskSession(self._cluster, self._futures, begin)


class _States:
    """The states of some parts on one worker, after `done` steps.

    They are only a cache, as the parts and the steps determine them. So a copy that Dask makes starts empty.
    """

    def __init__(self, begin: Callable[[Any], Any]) -> None:
        self.begin, self.lock, self.done = begin, threading.Lock(), 0
        self.states: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _States, (self.begin,)


def _answer(
    first: int, steps: list[Any], question: Callable[[Any], Any], add: Callable[..., Any], held: _States, *parts: Any
) -> Any:
    """The answer after some `steps`, which follow `first` earlier ones; None if the states lack those."""
    with held.lock:
        if held.done < first:
            return None
        held.states = held.states or [held.begin(part) for part in parts]
        answers = []
        for state in held.states:
            for step in steps[held.done - first :]:
                step(state)
            answers.append(question(state))
            memory.let_go()
        held.done = first + len(steps)
        return add(answers) if len(answers) > 1 else answers[0]


class _DaskSession(Session[T]):
    """Each thread of the cluster serves some of the parts on its worker. Steps go along with the next question."""

    def __init__(self, cluster: Cluster, parts: Sequence[Future], begin: Callable[[Any], T]) -> None:
        shares = [
            (worker, [parts[at] for at in positions[thread::threads]])
            for worker, threads, positions in cluster.by_worker(parts)
            for thread in range(min(threads, len(positions)))
        ]
        self._cluster, self._places = cluster, [worker for worker, _ in shares]
        self._states = cluster.submit("state", functools.partial(_States, begin), [[]] * len(shares), self._places)
        self._inputs = [[states, *own] for states, (_, own) in zip(self._states, shares, strict=True)]
        self._steps: list[Callable[[T], object]] = []
        self._sent = 0

    def tell(self, step: Callable[[T], object]) -> None:
        self._steps.append(step)

    def ask(
        self, question: Callable[[T], R], add: Callable[[list[R]], R], then: Callable[[R], Any] | None = None
    ) -> Any:
        answer = self._ask(self._sent, question, add, then)
        if answer is None:  # Some states were lost with their worker.
            self._places = self._cluster.places(self._states)
            answer = self._ask(0, question, add, then)
        self._sent = len(self._steps)
        return answer

    def _ask(self, first: int, question: Any, add: Any, then: Any) -> Any:
        def add_all(answers: list[Any]) -> Any:
            return None if any(answer is None for answer in answers) else add(answers)

        cluster, task = self._cluster, functools.partial(_answer, first, self._steps[first:], question, add)
        answers: Sequence[Future] = cluster.submit("ask", task, self._inputs, self._places)
        if then:
            total = cluster.added(answers, add_all, 1)
            answers = cluster.submit("then", lambda answer: None if answer is None else then(answer), [total])
        return cluster.add_up(answers, add_all)
