"""A column of a partitioned dataset, as a strategy's `prepare` sees it."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dtframework.arrays import Array
from dtframework.data.parts import Parts
from dtframework.errors import StrategyError


class RemoteArray(NDArrayOperatorsMixin):
    """An array whose rows are in parts. It has arithmetic, comparisons and totals, and refuses to give its rows.

    So `data.target.min() < 0` or `(data.side["days"] > 0).all()` mean what they do in memory.
    """

    def __init__(self, name: str, shape: tuple[int, ...], parts: Parts[Any], read: Callable[[Any], Array]) -> None:
        self._name, self._parts, self._read = name, parts, read
        self.shape, self.ndim = shape, len(shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "RemoteArray":
        def fits(one: Any) -> bool:
            if isinstance(one, RemoteArray):
                return one._parts is self._parts and one.shape == self.shape
            return np.ndim(one) < self.ndim

        if method != "__call__" or options or ufunc.signature or ufunc.nout > 1 or not all(map(fits, inputs)):
            self._refuse()
        reads = [one._read if isinstance(one, RemoteArray) else lambda _, one=one: one for one in inputs]
        return RemoteArray(self._name, self.shape, self._parts, lambda part: ufunc(*(read(part) for read in reads)))

    def _total(self, ufunc: np.ufunc, axis: int | None = None, **options: Any) -> Any:
        if axis not in (None, 0) or any(value is not None for value in options.values()):
            self._refuse()
        read = self._read
        return self._parts.reduce(lambda part: ufunc.reduce(read(part), axis=axis), ufunc.reduce)

    min = functools.partialmethod(_total, np.minimum)
    max = functools.partialmethod(_total, np.maximum)
    sum = functools.partialmethod(_total, np.add)
    any = functools.partialmethod(_total, np.logical_or)
    all = functools.partialmethod(_total, np.logical_and)

    def mean(self, axis: int | None = None, **options: Any) -> Any:
        """As for an array."""
        return self.sum(axis, **options) / (functools.reduce(operator.mul, self.shape) if axis is None else len(self))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise StrategyError(
            f"it needs every row of {self._name} in one place, but the rows are in partitions. Those give totals "
            "(min, max, sum, mean, any, all) and data.gathered(). Choose another strategy, or build from a table "
            "in memory."
        )

    __array__ = __bool__ = __getitem__ = __iter__ = __reduce__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        self._refuse()
