"""The interface of pruners."""

import abc
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Array, Floats
from dtframework.data import Dataset, conform
from dtframework.data.folds import Fold, folds
from dtframework.data.sampling import Sampling
from dtframework.data.trials import Trial, trials
from dtframework.errors import DataError, StrategyError, blame
from dtframework.nodes.node import Node
from dtframework.nodes.replay import with_rows_if_own, without_rows
from dtframework.nodes.summary import Objective
from dtframework.pruning.subtrees import pinned
from dtframework.registry import Strategy
from dtframework.stopping.base import StoppingRule
from dtframework.tree import Tree

Score = TypeVar("Score")
Grow = Callable[..., Tree]
"""Takes a `Dataset`, and then any stopping rules to add to the Builder's."""


@attrs.frozen(eq=False)
class Training:
    """What a pruner may use besides the tree. Asking for a part that the user left out is a clear error.

    Attributes:
        seed: The Builder's `random_state`.
    """

    _data: Dataset | None
    _grow: Grow | None
    _objective: Objective | Callable[[], Objective]
    seed: int = 0
    _grow_fold: Grow | None = None

    @property
    def data(self) -> Dataset:
        """In a Builder, the training rows; on a finished tree, the rows given to `prune`."""
        if self._data is None:
            raise StrategyError("it needs labelled rows. Call prune(tree, data, target).")
        return self._data

    @property
    def has_data(self) -> bool:
        """Whether there is `data`."""
        return self._data is not None

    @property
    def has_related_rows(self) -> bool:
        """Whether there is `data` with groups or a time, whose rows may err together."""
        return self.has_data and (self.data.groups is not None or self.data.time is not None)

    @property
    def grow(self) -> Grow:
        """Grows a tree as this pruner would receive it, from `data` or part of it."""
        if self._grow is None:
            raise StrategyError(
                "it has to regrow the tree. Pass the training rows and the Builder: "
                "prune(tree, data, target, builder=builder)."
            )
        return self._grow

    @functools.cached_property
    def objective(self) -> Objective:
        """The prepared criterion, with class weights and costs."""
        return self._objective() if callable(self._objective) else self._objective

    def folds(self, count: int) -> Iterator[tuple[Tree, Dataset]]:
        """Cross-validate: for each fold, a tree grown without it (and meant only for it), and its rows."""
        return self._trials(count, lambda trial: (trial.tree, trial.division.held))

    def cross_validate(
        self, count: int, score: Callable[[Tree, Dataset], Floats], enough: float = math.inf
    ) -> list[Floats]:
        """`score(tree, held_out_rows)` for each of the `folds`, until `enough` distinct rows have been held out."""
        scores = []
        for found, held in self._trials(count, lambda one: (score(one.tree, one.division.held), one.division.held)):
            scores.append(found)
            enough -= (held.frequency if held.copies is None else held.frequency / held.copies).sum()
            if enough <= 0:
                break
        return scores

    def _trials(self, count: int, score: Callable[[Trial[Fold, Tree]], Score]) -> Iterator[Score]:
        return trials(folds(self.data, count, self.seed), [self._grow_fold or self.grow], score)

    def under(self, *rules: StoppingRule) -> "Training":
        """The same, with more stopping rules for every tree that it grows."""
        return self._wrapped(lambda grow: lambda rows, *more: grow(rows, *rules, *more))

    def then(self, pruner: "Pruner") -> "Training":
        """The same, for a pruner that comes after this one: the trees it regrows are pruned too."""

        def pruned(grow: Grow, rows: Dataset, *rules: StoppingRule) -> Tree:
            with blame(pruner):
                return pruner.build(attrs.evolve(self, data=rows, grow=grow).under(*rules))

        return self._wrapped(lambda grow: functools.partial(pruned, grow))

    def _wrapped(self, wrap: Callable[[Grow], Grow]) -> "Training":
        if self._grow is None:
            return self
        return attrs.evolve(self, grow=wrap(self._grow), grow_fold=wrap(self._grow_fold or self._grow))

    @classmethod
    def of(
        cls,
        tree: Tree,
        data: Any = None,
        target: Any = None,
        *,
        builder: "Grower | None" = None,
        side: Mapping[str, Any] | None = None,
        **sampling: Any,
    ) -> "Training":
        """What there is for a finished tree. The arguments are those of `Pruner.prune`."""
        if not isinstance(tree, Tree):
            raise StrategyError(f"Expected a Tree to prune, not {type(tree).__name__}.")
        if data is None:
            return cls(None, None, tree.objective)
        criterion: Any = builder.criterion if builder else tree.objective().criterion
        used = None if builder else tree.store.used
        side = side or criterion.side_columns
        rows = conform(data, target, tree.schema, side=side, used=used, **sampling)
        for name in set(criterion.side_columns) - rows.side.keys():
            raise DataError(f"{criterion!r} needs the column {name!r}.")
        if tree.classes:  # Every node is equally wrong about a class that the tree has never seen.
            weight = np.ones(len(tree.classes)) if tree.store.class_weight is None else tree.store.class_weight
            counted = (rows.target >= 0) & (weight[rows.target] > 0)
            if not counted.any():
                raise DataError(f"No row has one of the tree's classes: {list(tree.classes)[:20]}.")
            rows = rows if counted.all() else rows.take(counted.nonzero()[0])
        if not builder:
            return cls(rows, None, tree.objective)
        training = builder.training(rows)
        return training.then(builder.pruner) if builder.pruner and tree.recipe.get("pruner") else training


class Grower(Protocol):
    """The part of `Builder` that a pruner needs."""

    @property
    def criterion(self) -> Any:
        """The criterion, which may read side columns."""

    @property
    def pruner(self) -> "Pruner | None":
        """The Builder's own pruner."""

    def dataset(self, data: Any, target: Any = None, **options: Any) -> Dataset:
        """Encode a table."""

    def training(self, data: Dataset) -> Training:
        """What the Builder hands its pruner."""


class Pruner(Strategy, abc.ABC):
    """Turns a tree into a simpler one. Only `simplify` is required. `a | b` applies `a` and then `b`.

    Examples:
        >>> import attrs, dtframework as dt
        >>> @attrs.frozen
        ... class Small(dt.Pruner):
        ...     def simplify(self, tree, training):
        ...         return self.cut(tree, [node for node in tree.walk() if node.weight < 10])
        >>> dt.Builder.id3(pruner=Small()).build(dt.datasets.weather()).n_leaves
        3
        >>> Small().prune(dt.Builder.id3().build(dt.datasets.weather())).n_leaves
        3
    """

    group = "pruners"

    @abc.abstractmethod
    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Return the pruned tree. It must keep the forced splits, as `cut` does."""

    def build(self, training: Training) -> Tree:
        """Grow a tree and prune it, for a Builder. Override this to grow from only some of the rows."""
        return self.checked(training.grow(training.data), training)

    def prune(
        self,
        tree: Tree,
        data: Any = None,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        groups: Any = None,
        time: Any = None,
        side: Mapping[str, Any] | None = None,
        builder: Grower | None = None,
    ) -> Tree:
        """Prune a finished tree, and return a new one.

        Args:
            tree: The tree, which may have been loaded from a file.
            data: Labelled rows, for a pruner that needs them: any table that `Builder.build` takes.
            target: A column name, several, or the values. By default, the tree's own target.
            sample_weight: As for `Builder.build`.
            frequency: As for `Builder.build`.
            groups: As for `Builder.build`.
            time: As for `Builder.build`.
            side: The values of the criterion's side columns, by name, if they are not in `data`.
            builder: The Builder that grew the tree from `data`, for a pruner that cross-validates.
        """
        sampling = Sampling(sample_weight, frequency, groups, time)._asdict()
        training = Training.of(tree, data, target, side=side, builder=builder, **sampling)
        if training.has_data:
            tree = tree.with_store(with_rows_if_own(tree.store, training.objective, training.data))
        pruned = self.checked(tree, training).bounded()
        return pruned.with_store(without_rows(pruned.store))

    def checked(self, tree: Tree, training: Training) -> Tree:
        """Call `simplify`, naming this pruner in any failure."""
        with blame(self):
            pruned = self.simplify(tree, training)
            if not isinstance(pruned, Tree):
                raise StrategyError(f"simplify must return a Tree, not {type(pruned).__name__}")
            if pruned.store.forced.sum() < tree.store.forced.sum():
                raise StrategyError("it removed a forced split. Remove splits with self.cut(tree, nodes).")
        return pruned

    def cut(self, tree: Tree, nodes: Iterable[Node | int] | Array) -> Tree:
        """Make leaves of some nodes, given as nodes, ids or a mask. Forced splits and their ancestors are spared."""
        chosen = np.zeros(tree.n_nodes, bool)
        if not isinstance(nodes, np.ndarray):
            nodes = np.array([node.id if isinstance(node, Node) else node for node in nodes])
        if len(nodes):
            chosen[nodes] = True
        return tree.with_store(tree.store.collapse(chosen & ~pinned(tree.store), type(self).__name__))

    def __or__(self, other: "Pruner | str") -> "Chain":
        return Chain([self, other])


def _flattened(given: Iterable[Pruner | str]) -> tuple[Pruner, ...]:
    pruners = [registry.resolve(pruner, Pruner) for pruner in given]  # type: ignore[type-abstract]
    return tuple(step for pruner in pruners for step in (pruner.pruners if isinstance(pruner, Chain) else [pruner]))


@attrs.frozen
class Chain(Pruner):
    """Several pruners in turn: `a | b`, or a list given to a Builder.

    One that cross-validates applies those before it to each fold's tree.

    Attributes:
        pruners: Instances or registered names.
    """

    pruners: tuple[Pruner, ...] = attrs.field(converter=_flattened)

    def simplify(self, tree: Tree, training: Training) -> Tree:
        """Apply each pruner to the result of the one before."""
        for pruner in self.pruners:
            tree, training = pruner.checked(tree, training), training.then(pruner)
        return tree

    def build(self, training: Training) -> Tree:
        """Let each pruner build on the one before."""
        for pruner in self.pruners:
            training = training.then(pruner)
        return training.grow(training.data)


def as_pruner(given: Pruner | str | list[Any] | tuple[Any, ...] | None) -> Pruner | None:
    """A pruner from an instance, a name, or a list of those; None from None or an empty list."""
    pruners = _flattened(() if given is None else given if isinstance(given, list | tuple) else [given])
    return Chain(pruners) if len(pruners) > 1 else next(iter(pruners), None)
