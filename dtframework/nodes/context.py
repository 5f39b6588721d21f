"""What a node inherits from the path that leads to it."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean
from dtframework.data.hashing import mix

U = np.uint64


class NodeContext(NamedTuple):
    """The context of some nodes, as arrays with one item per node. None of it depends on which nodes come together.

    Attributes:
        depth: How many splits lie above.
        tested: `(nodes, features)` whether a split above tests the feature.
        low: The least that the node may predict; `-inf` unless a constraint narrows it.
        high: The most that it may predict.
        seed: A uint64 that follows from `random_state` and the path. See `random`.
        above: `(nodes, features)` the merit that the criterion's `compare` gave each feature at the parent;
            0 where there was no such search.
    """

    depth: Ints
    tested: Bools
    low: Floats
    high: Floats
    seed: Array
    above: Floats

    @classmethod
    def root(cls, n_features: int, seed: int) -> "NodeContext":
        """The context of a tree's first node."""
        tested, bound = np.zeros((1, n_features), bool), np.array([np.inf])
        return cls(np.zeros(1, np.int64), tested, -bound, bound, np.array([seed % 2**64], U), np.zeros(tested.shape))

    def take(self, nodes: Ints) -> "NodeContext":
        """Some of the nodes."""
        return NodeContext._make([field.take(nodes, axis=0) for field in self])

    def below(self, parent: Ints, feature: Ints, merit: Floats | None = None) -> "NodeContext":
        """The context of children, given in branch order by their `parent` and the `feature` that it tests."""
        context = (self if merit is None else self._replace(above=merit)).take(parent)
        _descend(parent, feature, context.depth, context.tested, context.seed)
        return context

    def random(self, node: Ints, *keys: Ints | int) -> Floats:
        """Uniform numbers from 0 to 1 that depend only on each node's seed and on whole-number keys.

        Args:
            node: Positions among these nodes.
            *keys: Whatever else the numbers should differ by, such as a feature. They broadcast with `node`.

        Examples:
            >>> context = NodeContext.root(3, seed=0)
            >>> draws = context.random(np.array([0]), np.array([0, 1, 0]))
            >>> bool(draws[0] == draws[2] != draws[1])
            True
        """
        node, *columns = np.broadcast_arrays(node, 0, *keys)
        state = self.seed.take(node.ravel())
        for column in columns:
            _mix_in(state, column.astype(U).ravel())
        return (state >> U(11)).reshape(node.shape) * 2.0**-53


@lean
def _descend(parent: Ints, feature: Ints, depth: Ints, tested: Bools, seed: Array) -> None:
    branch = 0
    for child in range(len(parent)):
        branch = branch + 1 if child and parent[child] == parent[child - 1] else 0
        depth[child] += 1
        tested[child, feature[child]] = True
        seed[child] = mix(mix(seed[child] + U(1)) ^ (U(feature[child]) << U(32)) ^ U(branch))


@lean
def _mix_in(state: Array, keys: Array) -> None:
    for at in range(len(state)):
        state[at] = mix(state[at] + (keys[at] + U(1)) * U(0x9E3779B97F4A7C15))
