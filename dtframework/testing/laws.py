"""Running a law on many examples, and the laws that every strategy for growing trees obeys."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Array, Ints
from dtframework.builder import Builder
from dtframework.data import Dataset, Task
from dtframework.errors import DataError, ModelFileError, StrategyError
from dtframework.nodes.splits import REFUSE
from dtframework.testing.cases import Case, made_up
from dtframework.tree import Tree

T = TypeVar("T")

_REFUSALS = (DataError, ModelFileError)


class Broken(Exception):
    """A law does not hold. The message says which."""


def require(holds: object, law: str) -> None:
    """Raise `Broken` unless something holds. (`assert` would vanish under `python -O`.)"""
    if not holds:
        raise Broken(law)


def hold(strategy: object, law: Callable[[Builder, Dataset], T], builder: Builder, cases: Sequence[Case]) -> list[T]:
    """Try a law on each case and return its results. A case that the strategy refuses with our errors is skipped.

    Raises:
        AssertionError: With a case that breaks the law and cannot be made smaller, or if every case was refused.
    """
    __tracebackhide__ = True

    def attempt(case: Case) -> T | Exception:
        parameters = registry.describe(strategy)
        try:
            with np.errstate(all="ignore"):  # As in the engine.
                result = law(attrs.evolve(builder, **case.recipe), copy.deepcopy(case.data))
            require(registry.describe(strategy) == parameters, "it must not change its own attributes")
        except Exception as error:
            return error
        return result

    def fails(outcome: object) -> bool:
        return isinstance(outcome, Exception) and not isinstance(outcome, _REFUSALS)

    results = []
    for case in cases:
        outcome = attempt(case)
        if not isinstance(outcome, Exception):
            results.append(outcome)
        elif fails(outcome):
            while step := next(((less, found) for less in case.smaller() if fails(found := attempt(less))), None):
                case, outcome = step
            assert isinstance(outcome, Exception)
            cause = outcome.__cause__ if isinstance(outcome, Broken) else outcome
            reason = outcome if isinstance(outcome, Broken) else f"{type(outcome).__name__}: {outcome}"
            raise AssertionError(f"{strategy!r}: {reason}\nMinimal counterexample: {case}") from cause
    if not results:
        raise AssertionError(f"{strategy!r} refused every example, so nothing was checked: {outcome}")
    return results


def id3(criterion: Any, **strategies: Any) -> Builder:
    """The plainest recipe, around the strategies under test."""
    return Builder.id3(**strategies, **({} if criterion is None else {"criterion": criterion}))


def tables_for(builder: Builder, **options: bool) -> Iterator[Dataset]:
    """Tables for the tasks that a Builder serves: both, unless a strategy refuses just one with a `StrategyError`."""
    side, task = dict.fromkeys(builder.criterion.side_columns, (0, 1)), builder.criterion.task

    def refuses(task: Task) -> bool:
        try:
            builder.build(next(made_up([(task, 1)], side, **options)))
        except (StrategyError, DataError) as error:
            return isinstance(error.__cause__, StrategyError)
        return False

    tasks: list[Task] = [task] if task else ["classification", "regression"]
    return made_up([(task, 1) for task in [task for task in tasks if not refuses(task)] or tasks], side, **options)


def call(hook: Callable[..., T], *arguments: Any) -> T:
    """Call a hook on copies of its arguments, which it must leave as they are."""
    copies = [_copied(argument) for argument in arguments]
    result = hook(*copies)
    for before, after in zip(_arrays(arguments), _arrays(copies), strict=True):
        require(before.tobytes() == after.tobytes(), f"{hook.__name__} must not change its arguments")
    return result


def one_by_one(hook: Callable[..., Array], count: int, arguments: Callable[[Ints], list[Any]]) -> Array:
    """A hook's answers for `count` items, which it must also give for the `arguments` of one item alone."""
    together = np.asarray(call(hook, *arguments(np.arange(count))))
    require(together.shape[:1] == (count,), f"{hook.__name__} must answer for each of the {count} items")
    for at in {0, count - 1}:
        same = np.allclose(call(hook, *arguments(np.array([at])))[0], together[at], rtol=1e-12, atol=0, equal_nan=True)
        require(same, f"{hook.__name__} must judge each item on its own, whatever else the engine passes with it")
    return together


def some_of(arrays: Any, some: Ints) -> Any:
    """A named tuple with only some items of each of its arrays."""
    return arrays._make(field[some] if isinstance(field, np.ndarray) else field for field in arrays)


def _copied(value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_copied, value))
    return copy.deepcopy(value) if isinstance(value, np.ndarray | dict) else value


def _arrays(values: Any) -> list[Array]:
    if isinstance(values, list | tuple | dict):
        return [
            array for value in (values.values() if isinstance(values, dict) else values) for array in _arrays(value)
        ]
    return [values] if isinstance(values, np.ndarray) else []


def grows_soundly(builder: Builder, data: Dataset) -> Tree:
    """The tree is well formed, and depends on nothing but which rows there are. Returns it."""
    given = copy.deepcopy([data.values, data.target, data.frequency, dict(data.side)])
    tree = builder.build(data)
    require(isinstance(tree, Tree), f"it must give a Tree, not {type(tree).__name__}")
    for before, after in zip(
        _arrays(given), _arrays([data.values, data.target, data.frequency, dict(data.side)]), strict=True
    ):
        require(np.array_equal(before, after, equal_nan=before.dtype.kind == "f"), "it must not change the data")
    _is_well_formed(tree, data)
    rows = np.arange(len(data))
    # One row keeps its frequency, which says that repeats are observations and not copies.
    whole = np.where(rows == data.frequency.argmax(), data.frequency, 1)
    repeated = rows.repeat((data.frequency / whole).astype(int))[::-1]
    if builder.build(data.take(repeated, whole[repeated])) != tree:  # One build tells whether to look closer.
        require(builder.build(data) == tree, "the same data must give the same tree; is it random, or stateful?")
        require(builder.build(data.take(rows[::-1])) == tree, "the order of the rows must not change the tree")
        raise Broken("a row of frequency 3 must count as three such rows")
    return tree


def _is_well_formed(tree: Tree, data: Dataset) -> None:
    store, summary = tree.store, tree.store.summary
    require(tree.schema == data.schema, "the tree must keep the data's features and classes")
    require(np.isfinite(summary.value).all(), "every node's prediction must be finite")
    require(np.isfinite(summary.loss).all(), "every node's loss on its own rows must be finite")
    if tree.classes:
        sound = (summary.value >= 0).all() and np.allclose(summary.value.sum(axis=1), 1)
        require(sound, "class probabilities must be non-negative and add up to 1")
    below = np.bincount(store.parent[1:], summary.rows[1:], len(store))
    require((below <= summary.rows * (1 + 1e-9)).all(), "a node's children must not hold more rows than it does")
    if not (store.missing == REFUSE).any():
        require(len(tree.predict(data)) == len(data), "the tree must predict its own training rows")
