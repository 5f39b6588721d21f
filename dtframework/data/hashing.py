"""Hashes of rows."""

import numpy as np

from dtframework.arrays import Array, Floats, inner, lean
from dtframework.data.matrix import Matrix, value_of

U = np.uint64


def absorb(state: Array, values: Floats) -> Array:
    """Mix each row of `(rows, columns)` values into its uint64 `state`, in place, and return that."""
    _absorb(state, Matrix.of(values), values.shape[1])
    return state


@inner
def mix(bits: np.uint64) -> np.uint64:
    """A one-to-one function in which every bit of the result depends on every bit given."""
    bits = (bits ^ (bits >> U(32))) * U(0xD6E8FEB86659FD93)
    bits = (bits ^ (bits >> U(32))) * U(0xD6E8FEB86659FD93)
    return bits ^ (bits >> U(32))


@lean
def _absorb(state: Array, values: Matrix, width: int) -> None:
    for block in range(0, len(state), 1024):  # Blocks keep both memory orders in the cache.
        for feature in range(width):
            for row in range(block, min(block + 1024, len(state))):
                value = value_of(values, row, feature) + 0.0
                state[U(row)] = mix(state[U(row)] ^ (np.float64(value).view(np.uint64) if value == value else U(1)))
