"""Hashes of rows."""

import numpy as np

from dtframework.arrays import Array, Floats, Ints, inner, lean
from dtframework.data.matrix import Matrix, value_of

U = np.uint64


def absorb(state: Array, values: Floats) -> Array:
    """Mix each row of `(rows, columns)` values into its uint64 `state`, in place, and return that."""
    _absorb(state, Matrix.of(values), values.shape[1])
    return state


def in_order(hashes: Array) -> tuple[Ints, Array]:
    """The positions that sort some hashes, and the sorted hashes.

    NumPy sorts values several times as fast as it finds their order, so a key is a hash with a position for last bits.
    """
    low = U((1 << len(hashes).bit_length()) - 1)
    keys = hashes & ~low
    keys |= np.arange(len(keys), dtype=U)
    keys.sort()
    order = np.bitwise_and(keys, low, keys).view(np.int64)
    found = hashes.take(order)
    if np.count_nonzero(found[1:] < found[:-1]):  # Some differ only in the bits that were replaced.
        mended = found.argsort(kind="stable")
        return order.take(mended), found.take(mended)
    return order, found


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
