"""The laws of constraints."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Bools, Floats
from dtframework.builder import Builder
from dtframework.constraints import Branches, Constraint
from dtframework.data import Dataset, Schema
from dtframework.errors import StrategyError
from dtframework.nodes.context import NodeContext
from dtframework.testing.cases import cases, sampled
from dtframework.testing.laws import grows_soundly, hold, id3, one_by_one, require, some_of, tables_for
from dtframework.tree import Tree

_PRUNERS = ("damped:2", "merge_alike", "reduced_error", "pessimistic")  # The last is only for classes.


def check_constraint(
    constraint: Constraint | str,
    *,
    holds: Callable[[Tree], bool] | None = None,
    data: Any = None,
    target: Any = None,
    criterion: Any = None,
    examples: int = 20,
) -> None:
    """Check a constraint's hooks, and that what it promises is true of trees however they were made.

    A hook must judge each node and split on its own. Predictions that have been clipped to the `bounds` must stay
    as they are when clipped again. The constraint must be remade from a tree's recipe, as `refit` needs that.

    Args:
        constraint: An instance, or a registered name with its parameters.
        holds: Says whether a tree keeps the promise. It is given grown, pruned and refitted trees.
        data: A table to draw rows from, for a constraint that names features. Made-up tables have `x0` to `x3`.
        target: Its target, as for `Builder.build`.
        criterion: The criterion to grow with, if the constraint needs a certain one.
        examples: How many tables to try.

    Raises:
        AssertionError: With the broken law and a minimal counterexample.

    Examples:
        >>> check_constraint("monotone:x0=1", examples=5)
    """
    __tracebackhide__ = True
    found = registry.resolve(constraint, Constraint)
    if not any(map(found.overrides, ("features", "allows", "bounds"))):
        raise AssertionError(f"{found!r} must implement features, allows or bounds.")
    builder = id3(criterion, constraints=found)

    def law(builder: Builder, data: Dataset) -> None:
        other = attrs.evolve(data, target=data.target[::-1].copy())  # Its rows go against the tree's splits.
        grown = grows_soundly(builder, data)
        try:
            attrs.evolve(builder, constraints=_Watched(found)).build(data)
        except StrategyError as error:
            raise error.__cause__ or error from None  # The engine blames the watcher.
        remade = registry.parameters(grown.objective().constraints[0])
        same = _plain(remade) == _plain(registry.parameters(found))
        require(same, "its parameters must be plain data, so that a saved tree can remake it")
        trees = {"as grown": grown, "after a refit": grown.refit(other.take(np.arange(1 + len(data) // 2)))}
        for name in _PRUNERS if data.schema.classes else _PRUNERS[:-1]:
            trees[f"after the pruner {name!r}"] = attrs.evolve(builder, pruner=name).build(data)
        for when, tree in trees.items():
            require(
                tree.bounded() == tree, f"clipping to its bounds a second time must change nothing, but does {when}"
            )
            require(holds is None or holds(tree), f"its promise does not hold {when}:\n{tree}")

    tables = map(_in_two_classes, tables_for(builder)) if data is None else sampled(builder.dataset(data, target))
    hold(found, law, builder, cases(tables, examples, "categorical_splitter", "missing"))


def _in_two_classes(data: Dataset) -> Dataset:
    """Bounds need a tree that predicts one number."""
    if len(data.schema.classes) <= 2:
        return data
    return attrs.evolve(data, schema=attrs.evolve(data.schema, classes=data.schema.classes[:2]), target=data.target % 2)


def _plain(value: Any) -> Any:
    """A parameter with lists for all sequences, which a recipe does not tell apart."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value


@attrs.frozen
class _Watched(Constraint):
    """Acts as a constraint does while checking its answers."""

    constraint: Constraint

    def overrides(self, hook: str) -> bool:
        return self.constraint.overrides(hook)

    def governs(self, schema: Schema) -> Bools:
        return self.constraint.governs(schema)

    def features(self, schema: Schema, context: NodeContext) -> Bools:
        return one_by_one(self.constraint.features, len(context.depth), lambda some: [schema, context.take(some)])

    def allows(self, branches: Branches) -> Bools:
        return one_by_one(self.constraint.allows, len(branches.feature), lambda some: [some_of(branches, some)])

    def bounds(self, branches: Branches) -> tuple[Floats, Floats]:
        def bounds(some: Branches) -> Floats:
            return np.stack([np.broadcast_to(bound, some.value.shape) for bound in self.constraint.bounds(some)], -1)

        both = one_by_one(bounds, len(branches.feature), lambda some: [some_of(branches, some)])
        return both[..., 0], both[..., 1]
