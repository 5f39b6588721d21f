"""What a node inherits from the path that leads to it."""

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, lean
from dtframework.data.hashing import mix

U = np.uint64
_DEPTH, _SEED, _LOW, _HIGH, _PARENT, _TESTED = range(6)


class NodeContext:
    """The context of some nodes, as arrays with one item per node. None of it depends on which nodes come together."""

    __slots__ = ("_merit", "_records")

    def __init__(self, records: Array, merit: Floats) -> None:
        # Most trees read little of it, so it travels as one record for each node, with a bit for each feature.
        self._records, self._merit = records, merit

    @classmethod
    def root(cls, n_features: int, seed: int) -> "NodeContext":
        """The context of a tree's first node."""
        records = np.zeros((1, _TESTED + -(-n_features // 64)), U)
        records[0, _SEED] = seed % 2**64
        return cls(records, np.zeros((1, n_features))).within(np.array([-np.inf]), np.array([np.inf]))

    @property
    def depth(self) -> Ints:
        """How many splits lie above."""
        return self._records[:, _DEPTH].astype(np.int64)

    @property
    def tested(self) -> Bools:
        """`(nodes, features)` whether a split above tests the feature."""
        bits = self._records[:, _TESTED:].astype("<u8").view(np.uint8)
        return np.unpackbits(bits, axis=1, count=self._merit.shape[1], bitorder="little").view(bool)

    @property
    def low(self) -> Floats:
        """The least that the node may predict; `-inf` unless a constraint narrows it."""
        return self._records[:, _LOW].copy().view(float)

    @property
    def high(self) -> Floats:
        """The most that it may predict."""
        return self._records[:, _HIGH].copy().view(float)

    @property
    def seed(self) -> Array:
        """A uint64 that follows from `random_state` and the path. See `random`."""
        return self._records[:, _SEED].copy()

    @property
    def above(self) -> Floats:
        """`(nodes, features)` the merit that `compare` gave each feature at the parent; 0 without such a search."""
        return self._merit.take(self._records[:, _PARENT].astype(np.int64), axis=0)

    def take(self, nodes: Ints) -> "NodeContext":
        """Some of the nodes."""
        return NodeContext(self._records.take(nodes, 0), self._merit)

    def within(self, low: Floats, high: Floats) -> "NodeContext":
        """The same nodes with other bounds."""
        records = self._records.copy()
        records.view(float)[:, _LOW], records.view(float)[:, _HIGH] = low, high
        return NodeContext(records, self._merit)

    def below(self, parent: Ints, feature: Ints, merit: Floats | None = None) -> "NodeContext":
        """The context of children, given in branch order by their `parent` and the `feature` that it tests."""
        records = self._records.take(parent, 0)
        _descend(parent, feature, records)
        if merit is None:
            return NodeContext(records, self._merit)
        records[:, _PARENT] = parent
        return NodeContext(records, merit)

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
        state = self._records[node.ravel(), _SEED]
        for column in columns:
            _mix_in(state, column.astype(U).ravel())
        uniform: Floats = (state >> U(11)).reshape(node.shape) * 2.0**-53
        return uniform


@lean
def _descend(parent: Ints, feature: Ints, records: Array) -> None:
    branch = 0
    for child in range(len(parent)):
        branch = branch + 1 if child and parent[child] == parent[child - 1] else 0
        own, tested = records[child], U(feature[child])
        own[_DEPTH] += U(1)
        own[U(_TESTED) + (tested >> U(6))] |= U(1) << (tested & U(63))
        own[_SEED] = mix(mix(own[_SEED] + U(1)) ^ (tested << U(32)) ^ U(branch))


@lean
def _mix_in(state: Array, keys: Array) -> None:
    for at in range(len(state)):
        state[at] = mix(state[at] + (keys[at] + U(1)) * U(0x9E3779B97F4A7C15))
