"""The loop of cross-validation, for every pruner and for `compare`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from time import perf_counter
from typing import Generic, NamedTuple, Protocol, TypeVar

from dtframework.data.dataset import Dataset


class _Division(Protocol):
    @property
    def rest(self) -> Dataset:
        """The rows to grow from."""


Division = TypeVar("Division", bound=_Division)
Model = TypeVar("Model")
Score = TypeVar("Score")


class Trial(NamedTuple, Generic[Division, Model]):
    """A `tree` that was grown in so many `seconds` from the rest of a `division`, by the `grower` at this position."""

    division: Division
    grower: int
    tree: Model
    seconds: float


def trials(
    divisions: Iterable[Division],
    growers: Sequence[Callable[[Dataset], Model]],
    score: Callable[[Trial[Division, Model]], Score],
) -> Iterator[Score]:
    """The score of each grower's tree on each division in turn. No tree is grown before its score is asked for.

    Examples:
        >>> from dtframework.data import make_dataset
        >>> from dtframework.data.folds import folds
        >>> data = make_dataset({"x": range(6), "y": list("aabbab")})
        >>> list(trials(folds(data, 3), [len], lambda trial: (trial.tree, len(trial.division.held))))
        [(4, 2), (4, 2), (4, 2)]
    """
    for division in divisions:
        for at, grow in enumerate(growers):
            began = perf_counter()
            # The tree has no name here, so its arrays are freed before the next tree makes its own.
            yield score(Trial(division, at, grow(division.rest), perf_counter() - began))
