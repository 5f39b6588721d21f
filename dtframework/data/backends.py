"""Finding the plugin for a kind of frame whose rows are not in this process."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from dtframework.arrays import Array
from dtframework.data.dataset import Dataset
from dtframework.data.schema import Schema
from dtframework.errors import DataError

_PLUGINS = {"dask": "dtframework-dask"}  # By the package that defines the frame.


class Backend(Protocol):
    """What the entry-point group `dtframework.sources` offers, under the name of the frame's package.

    Its datasets are `Partitioned`. Leaving their context frees all that was made from them.
    """

    def make_dataset(self, data: Any, target: Any, **options: Any) -> AbstractContextManager[Dataset]:
        """As `dtframework.data.make_dataset`."""

    def conform(self, data: Any, target: Any, schema: Schema, **options: Any) -> AbstractContextManager[Dataset]:
        """As `dtframework.data.conform`. With `has_target=False`, all rows get the same target."""

    def map_rows(
        self,
        data: Any,
        function: Callable[[Any], Array],
        reads: Sequence[str],
        gives: Sequence[Any],
        labels: Sequence[Any] = (),
    ) -> Any:
        """Lazily, what a function gives for each row of a table. It `reads` some columns and `gives` others.

        If the results are among some `labels`, those tell their type.
        """

    def read(self, path: str, scheduler: str) -> AbstractContextManager[Any]:
        """A pandas-like frame of Parquet files, computed by the scheduler at an address, or a `"local"` one."""


def backend_for(data: Any) -> Backend | None:
    """The backend for a frame; None for data that is in this process."""
    package = type(data).__module__.partition(".")[0]
    return backend(package) if package in _PLUGINS else None


@functools.cache
def backend(name: str) -> Backend:
    """The backend with this name."""
    from importlib.metadata import entry_points

    for point in entry_points(group="dtframework.sources", name=name):
        return point.load()()  # type: ignore[no-any-return]
    raise DataError(
        f"{name.title()} data needs a plugin: pip install {_PLUGINS[name]}. "
        "If the data fits in memory, you can pass data.compute() instead."
    )


def refuse_distributed(data: Any) -> None:
    """For the calls that take only data in memory: collecting it could use up the memory."""
    if backend_for(data):
        raise DataError(
            "This call needs its data in memory, so pass data.compute() if that fits. A Dask frame, with Dask "
            "columns or column names beside it, can be given to build, predict, predict_proba, apply, evaluate "
            "and node_table."
        )
