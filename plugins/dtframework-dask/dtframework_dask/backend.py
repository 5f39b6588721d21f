"""What dtframework calls when it meets a Dask frame."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

import dtframework as dt
from dtframework_dask import frames
from dtframework_dask.cluster import Cluster, connected
from dtframework_dask.folders import read_folder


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

    def map_rows(
        self,
        data: Any,
        function: Callable[[Any], Any],
        reads: Sequence[str],
        gives: Sequence[Any],
        labels: Sequence[Any] = (),
    ) -> Any:
        """A series or a frame with the index and the partitions of `data`."""
        frame = frames.checked(data)
        if reads and set(reads) <= set(frame.columns):  # Parquet then reads no others.
            frame = frame[list(reads)]
        is_text = {*map(type, labels)} == {str}  # Dask cannot write a column of objects to Parquet.
        labelled = functools.partial(_labelled, function, list(gives), "string" if is_text else None)
        return frame.map_partitions(labelled, meta=labelled(frames.empty(frame)))  # That also checks the columns.

    @contextlib.contextmanager
    def read(self, path: str, scheduler: str) -> Iterator[Any]:
        """A frame of Parquet files."""
        frame = read_folder(path)
        with connected(None if scheduler == "local" else scheduler):
            yield frame


def _labelled(function: Callable[[Any], Any], names: list[Any], dtype: str | None, part: pd.DataFrame) -> Any:
    result = function(part)
    if result.ndim == 1:
        return pd.Series(result, part.index, dtype or result.dtype, names[0])
    return pd.DataFrame(result, part.index, names)
