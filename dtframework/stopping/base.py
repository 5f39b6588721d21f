"""The interface of stopping rules."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.criteria.base import Finalists, SplitCriterion
from dtframework.data import Dataset
from dtframework.errors import StrategyError
from dtframework.nodes.context import NodeContext
from dtframework.registry import Strategy


class Frontier(NamedTuple):
    """Some nodes that may be split, as arrays with one item per node.

    Attributes:
        rows: How many rows they hold, counting frequencies.
        weight: Their weight. Sample and class weights are rescaled in each node, so that this is the number of
            independent, equal rows that would hold as much evidence. The sums are on that scale too.
        counts: `(nodes, classes)` rows of each class.
        sums: `(nodes, statistics)` the criterion's sums.
        centre: `(nodes, targets)` what a `centred` criterion's targets are measured from; else `(nodes, 0)`.
        criterion: The prepared criterion.
        context: What the nodes inherit from their paths.
        share: Their share of the whole tree's weight.
        factor: What each node's true sums were multiplied by, if the data has weights or copies; else None.
        id: Their numbers in the order that they were made, which are not their ids in the finished tree.
    """

    rows: Floats
    weight: Floats
    counts: Floats
    sums: Floats
    centre: Floats
    criterion: SplitCriterion
    context: NodeContext
    share: Floats
    factor: Floats | None
    id: Ints

    @property
    def depth(self) -> Ints:
        """How many splits lie above each node."""
        return self.context.depth

    def take(self, nodes: Ints) -> "Frontier":
        """Some of the nodes."""
        rows, weight, counts, sums, centre, criterion, context, share, factor, number = self
        return Frontier(
            rows[nodes],
            weight[nodes],
            counts.take(nodes, 0),
            sums.take(nodes, 0),
            centre.take(nodes, 0),
            criterion,
            context.take(nodes),
            share[nodes],
            None if factor is None else factor[nodes],
            number[nodes],
        )


class Candidates(NamedTuple):
    """A block of candidate splits with the same number of branches.

    Attributes:
        children: `(n, branches, statistics)` the criterion's sums.
        rows: `(n, branches)` how many rows each branch holds.
        categorical: Whether the splits are by category.
        node: `(n,)` each candidate's node, as a position in `frontier`.
        feature: `(n,)` its feature, as a position in the schema.
        frontier: The nodes.
    """

    children: Floats
    rows: Floats
    categorical: bool
    node: Ints
    feature: Ints
    frontier: Frontier


class Best(NamedTuple):
    """The split that the search chose for each node of a frontier.

    Attributes:
        score: Its score.
        merit: What the criterion's `compare` gave it; by default, its score.
        feature: Its feature, as a position in the schema.
        finalists: Call it for the splits' sums and other details; they are at `[node, feature[node]]`.
    """

    score: Floats
    merit: Floats
    feature: Ints
    finalists: Callable[[], Finalists]


class Growth(NamedTuple):
    """Every split found so far, parents first.

    Attributes:
        parent: The position of the split above; -1 for the first.
        gain: Its score, as a total over its rows.
        n_branches: How many children it makes.
        loss: The training loss of its node, were that a leaf.
        children_loss: The same, summed over its children. Complete only when growth has ended.
        final: Whether growth has ended. Before that, a rule should drop only splits it could never keep.
    """

    parent: Ints
    gain: Floats
    n_branches: Ints
    loss: Floats
    children_loss: Floats
    final: bool


_MOMENTS = {"before": "before", "least_rows": "candidates", "allows": "candidates", "after": "after", "keeps": "tree"}


class StoppingRule(Strategy):
    """Decides where growth ends. A rule implements any of the hooks, which act at four moments.

    `a | b` stops where either rule does. `a & b` stops where both do, and needs rules of one moment.
    """

    group = "stopping"

    @property
    def name(self) -> str:
        """What the rule leaves in `Node.stop_reason`."""
        return type(self).__name__

    def prepare(self, data: Dataset) -> "StoppingRule":
        """Called once for each tree, with all its rows. Returns the rule to use."""
        return self

    def before(self, frontier: Frontier) -> Bools:
        """Before the search: which nodes to stop."""
        return np.zeros(len(frontier.rows), bool)

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats | float:
        """On candidates: the fewest rows that a branch may hold, given how many have a value for the feature.

        It must not fall as `known` grows. Where it can express the rule, this is faster than `allows`.
        """
        return 0.0

    @property
    def most_branches(self) -> float:
        """The most branches that `allows` ever passes, for a splitter that can merge branches until they fit."""
        return np.inf

    def allows(self, candidates: Candidates) -> Bools:
        """On candidates: which of them may be chosen. It is not asked about those that cannot win anyway."""
        return np.ones(len(candidates.rows), bool)

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """After the search: which nodes to stop rather than give their best split."""
        return np.zeros(len(frontier.rows), bool)

    def keeps(self, growth: Growth) -> Bools:
        """On the whole tree, after each level and at the end: which splits to keep."""
        return np.ones(len(growth.gain), bool)

    def __or__(self, other: "StoppingRule") -> "StoppingRule":
        return AnyOf((self, other)) if isinstance(other, StoppingRule) else NotImplemented

    def __and__(self, other: "StoppingRule") -> "StoppingRule":
        return AllOf((self, other)) if isinstance(other, StoppingRule) else NotImplemented


def _as_tuple(rules: Iterable[StoppingRule]) -> tuple[StoppingRule, ...]:
    return tuple(rules)


@attrs.frozen
class _Combination(StoppingRule):
    rules: tuple[StoppingRule, ...] = attrs.field(converter=_as_tuple)

    def overrides(self, hook: str) -> bool:
        """Whether any of the rules uses a hook."""
        return any(rule.overrides(hook) for rule in self.rules)

    def prepare(self, data: Dataset) -> StoppingRule:
        """The same combination of the prepared rules."""
        return attrs.evolve(self, rules=[rule.prepare(data) for rule in self.rules])

    def _merge(self, merge: np.ufunc, hook: str, *arguments: object) -> Bools:
        return functools.reduce(merge, (getattr(rule, hook)(*arguments) for rule in self.rules))  # type: ignore[no-any-return]


@attrs.frozen
class AnyOf(_Combination):
    """Stops where any of its rules does: `a | b`."""

    @property
    def name(self) -> str:
        """The rules' names."""
        return f"({' | '.join(rule.name for rule in self.rules)})"

    def before(self, frontier: Frontier) -> Bools:
        """Where any rule stops."""
        return self._merge(np.logical_or, "before", frontier)

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats | float:
        """The largest limit."""
        return self._merge(np.maximum, "least_rows", known, n_classes, categorical)  # type: ignore[return-value]

    def allows(self, candidates: Candidates) -> Bools:
        """What every rule allows."""
        return self._merge(np.logical_and, "allows", candidates)

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """Where any rule stops."""
        return self._merge(np.logical_or, "after", frontier, best)

    def keeps(self, growth: Growth) -> Bools:
        """What every rule keeps."""
        return self._merge(np.logical_and, "keeps", growth)


@attrs.frozen
class AllOf(_Combination):
    """Stops only where all of its rules do: `a & b`."""

    def __attrs_post_init__(self) -> None:
        hooks = {hook for hook in _MOMENTS if self.overrides(hook)}
        if len(moments := sorted({_MOMENTS[hook] for hook in hooks})) > 1:
            raise StrategyError(f"{self.name} joins rules that act at different moments ({', '.join(moments)}). Use |.")
        if len(hooks) > 1:
            raise StrategyError(f"{self.name} joins least_rows with allows. Write both rules with allows.")

    @property
    def name(self) -> str:
        """The rules' names."""
        return " & ".join(rule.name for rule in self.rules)

    def before(self, frontier: Frontier) -> Bools:
        """Where every rule stops."""
        return self._merge(np.logical_and, "before", frontier)

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats | float:
        """The smallest limit."""
        return self._merge(np.minimum, "least_rows", known, n_classes, categorical)  # type: ignore[return-value]

    def allows(self, candidates: Candidates) -> Bools:
        """What any rule allows."""
        return self._merge(np.logical_or, "allows", candidates)

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """Where every rule stops."""
        return self._merge(np.logical_and, "after", frontier, best)

    def keeps(self, growth: Growth) -> Bools:
        """What any rule keeps."""
        return self._merge(np.logical_or, "keeps", growth)


def alternatives(rules: tuple[StoppingRule, ...]) -> tuple[StoppingRule, ...]:
    """The rules with every `|` taken apart, so that each can leave its own name."""
    return tuple(r for rule in rules for r in (alternatives(rule.rules) if isinstance(rule, AnyOf) else [rule]))


def as_mask(result: object, count: int) -> Bools:
    """What a rule's hook returned, as `count` booleans. Whole numbers must not be taken for positions."""
    mask = np.asarray(result)
    if mask.dtype.kind not in "biu" or mask.shape not in ((), (count,)):
        found = "None" if result is None else f"{mask.dtype} values of shape {mask.shape}"
        raise StrategyError(f"it must return {count} booleans, not {found}")
    return mask.astype(bool, copy=False) if mask.ndim else np.full(count, bool(mask))
