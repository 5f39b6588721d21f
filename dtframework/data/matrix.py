"""A dataset's values as kernels read them."""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Floats, inner

_NONE = np.frombuffer(b"", np.float32), np.frombuffer(b"", np.float64)


class Matrix(NamedTuple):
    """Values of either precision, in either memory order, as one type: each other type would compile anew.

    One of `single` and `double` is empty.
    """

    single: Floats
    double: Floats
    row_step: int
    feature_step: int

    @classmethod
    def of(cls, values: Floats) -> "Matrix":
        """View a `(rows, features)` array."""
        by_row = values.flags.c_contiguous
        flat = values.ravel("C" if by_row else "F")
        flat.setflags(write=False)
        single, double = (flat, _NONE[1]) if flat.dtype == np.float32 else (_NONE[0], flat)
        return cls(single, double, values.shape[1], 1) if by_row else cls(single, double, 1, len(values))


@inner
def value_of(values: Matrix, row: int, feature: int) -> float:
    """One value."""
    at = np.uint64(row * values.row_step + feature * values.feature_step)
    return float(np.float64(values.single[at]) if len(values.single) else values.double[at])
