"""Things that are held in parts, perhaps on other machines. Functions go to the parts, and only answers come back.

Code that is written against `Parts` serves a table in memory, which is one part, and a table on a cluster alike.
"""

import abc
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from dtframework.arrays import Array

T = TypeVar("T")
R = TypeVar("R")


def add_arrays(arrays: Sequence[Array]) -> Array:
    """The sum of some arrays of one shape."""
    return sum(arrays[1:], arrays[0])


class Session(abc.ABC, Generic[T]):
    """A state for each part, which steps change. They must be repeatable: a state that is lost is made anew."""

    @abc.abstractmethod
    def tell(self, step: Callable[[T], object]) -> None:
        """Apply a step to every state, at the latest before the next question."""

    @abc.abstractmethod
    def ask(
        self, question: Callable[[T], R], add: Callable[[list[R]], R], then: Callable[[R], Any] | None = None
    ) -> Any:
        """The sum of the states' answers, by `add`. `then` is applied to it before it is sent back."""


class Parts(abc.ABC, Generic[T]):
    """A list of values that never change. A function that is sent to them may be called more than once."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def map(self, function: Callable[[T], R]) -> "Parts[R]":
        """The result for each part, kept where that is."""

    @abc.abstractmethod
    def collect(self, function: Callable[[T], R]) -> list[R]:
        """The result for each part, brought here."""

    @abc.abstractmethod
    def take(self, positions: Sequence[int]) -> "Parts[T]":
        """Some of the parts."""

    @abc.abstractmethod
    def regroup(self, divide: Callable[[T], list[T]], join: Callable[[list[T]], T], count: int) -> "Parts[T]":
        """Divide each part into `count` pieces, and join all first pieces, all second ones, and so on."""

    @abc.abstractmethod
    def session(self, begin: Callable[[T], R]) -> Session[R]:
        """A session whose states are what `begin` makes of each part."""

    def reduce(self, function: Callable[[T], R], add: Callable[[list[R]], R]) -> R:
        """The sum of the results, by `add`. That may be given any of them, and its own sums."""
        results = self.collect(function)
        return add(results) if len(results) > 1 else results[0]


class LocalParts(Parts[T]):
    """Parts in this process."""

    def __init__(self, parts: Sequence[T]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return len(self._parts)

    def map(self, function: Callable[[T], R]) -> Parts[R]:
        """As in `Parts`."""
        return LocalParts(self.collect(function))

    def collect(self, function: Callable[[T], R]) -> list[R]:
        """As in `Parts`."""
        return [function(part) for part in self._parts]

    def take(self, positions: Sequence[int]) -> Parts[T]:
        """As in `Parts`."""
        return LocalParts([self._parts[at] for at in positions])

    def regroup(self, divide: Callable[[T], list[T]], join: Callable[[list[T]], T], count: int) -> Parts[T]:
        """As in `Parts`."""
        return LocalParts([join(list(pieces)) for pieces in zip(*self.collect(divide), strict=True)])

    def session(self, begin: Callable[[T], R]) -> Session[R]:
        """As in `Parts`."""
        return _LocalSession(self.map(begin))


class _LocalSession(Session[T]):
    def __init__(self, states: Parts[T]) -> None:
        self._states = states

    def tell(self, step: Callable[[T], object]) -> None:
        self._states.collect(step)

    def ask(
        self, question: Callable[[T], R], add: Callable[[list[R]], R], then: Callable[[R], Any] | None = None
    ) -> Any:
        answer = self._states.reduce(question, add)
        return then(answer) if then else answer
