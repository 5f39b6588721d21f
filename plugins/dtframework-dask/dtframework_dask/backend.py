"""What dtframework calls when it meets a Dask frame."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask.dataframe as dd
import pandas as pd

import dtframework as dt
from dtframework_dask import frames
from dtframework_dask.cluster import Cluster, connected


class Dask:
    """The `dtframework.data.Backend` for Dask data frames."""

    @contextlib.contextmanager
    def make_dataset(self, data: Any, target: Any, **options: Any) -> Iterator[dt.Dataset]:
        """Encode a frame for growing trees."""
        with connected() as client, Cluster(client) as cluster:
            yield frames.training_rows(cluster, data, target, **options)

    @contextlib.contextmanager
    def conform(self, data: Any, target: Any, schema: dt.Schema, **options: Any) -> Iterator[dt.Dataset]:
        """Encode a frame under a tree's schema."""
        with connected() as client, Cluster(client) as cluster:
            yield frames.labelled_rows(cluster, data, target, schema, **options)

    def map_rows(self, data: Any, function: Callable[[Any], Any], reads: Sequence[str], gives: Sequence[Any]) -> Any:
        """A series or a frame with the index and the partitions of `data`."""
        frame = frames.checked(data)
        if reads and set(reads) <= set(frame.columns):  # Parquet then reads no others.
            frame = frame[list(reads)]
        labelled = functools.partial(_labelled, function, list(gives))
        return frame.map_partitions(labelled, meta=labelled(frames.empty(frame)))  # That also checks the columns.

    @contextlib.contextmanager
    def read(self, path: str, scheduler: str) -> Iterator[Any]:
        """A frame of Parquet files."""
        try:
            frame = dd.read_parquet(path)
        except (OSError, ValueError) as error:
            cause = f"{type(error).__name__}: {str(error).rpartition('Original Message: ')[2]}"
            raise dt.DataError(f"Cannot read {path} as Parquet files ({cause})") from error
        if not len(frame.columns):
            raise dt.DataError(f"Cannot read {path}: it has no Parquet files, or no columns.")
        if frame.index.name is not None:  # A named index is a column, as it is when the files are read into memory.
            frame = frame.reset_index()
        with connected(None if scheduler == "local" else scheduler):
            yield frame


def _labelled(function: Callable[[Any], Any], names: list[Any], part: pd.DataFrame) -> Any:
    result = function(part)
    if result.ndim == 1:
        return pd.Series(result, part.index, result.dtype, names[0])
    return pd.DataFrame(result, part.index, names)
