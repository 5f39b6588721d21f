"""From a Dask frame to a partitioned dataset. Each partition is encoded on its worker, by the ordinary code."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import tokenize
from distributed import Future

import dtframework as dt
from dtframework.data import UNSEEN, Partitioned, as_column, as_table, conform, joined, make_dataset
from dtframework_dask import memory
from dtframework_dask.cluster import Cluster
from dtframework_dask.parts import DaskParts
from dtframework_dask.survey import Survey, Values, as_frame

# Each part has sums for every node, so small partitions are joined up to the first of these sizes that they reach.
_PART_ROWS, _PART_VALUES = 1 << 22, 1 << 26
_WEIGHTS, _KEYS = ("sample_weight", "frequency"), ("groups", "time")


def checked(frame: Any) -> Any:
    """A Dask data frame whose columns have distinct names, as text."""
    if not isinstance(frame, dd.DataFrame):
        raise dt.DataError(
            f"Cannot use a Dask {type(frame).__name__} as a table. Make it a data frame, with "
            "dask.dataframe.from_dask_array or to_frame."
        )
    table = as_table(empty(frame))
    names = [table.names[table.position(name)] for name in table.names]  # That refuses a name that is repeated.
    return frame if names == list(frame.columns) else frame.rename(columns=dict(zip(frame.columns, names, strict=True)))


def empty(frame: Any) -> pd.DataFrame:
    """A table with a frame's columns and no rows."""
    return dd.utils.make_meta(frame)


class Columns:
    """A frame, and the names of the columns that have a role. Dask series that were given apart are now in it."""

    def __init__(self, frame: Any, target: Any, side: Any, sampling: dict[str, Any]) -> None:
        self.frame = checked(frame)
        given = target if isinstance(target, list | tuple) else [] if target is None else [target]
        self.targets = [self._target(one) for one in given]
        if len({*self.targets}) < len(self.targets):
            raise dt.DataError("With a Dask frame, target must be distinct column names or a Dask series, not values.")
        pairs = side.items() if isinstance(side, Mapping) else [(name, name) for name in _listed(side)]
        self.side = [self.name("side", one, name) for name, one in pairs]
        self.sampling = {role: self.name(role, one, f"({role})") for role, one in sampling.items() if one is not None}

    def _target(self, given: Any) -> str:
        name = str(getattr(given, "name", None) or "target")
        if (
            isinstance(given, dd.Series)
            and name in self.frame.columns
            and tokenize(given) != tokenize(self.frame[name])
        ):
            raise dt.DataError(f"The target is named {name!r}, as another column of the frame is. Rename or drop one.")
        return self.name("target", given, name)

    def name(self, role: str, given: Any, new_name: str = "") -> str:
        """The name of a column that was given by name or position, or as a series, which gets the `new_name`."""
        if isinstance(given, dd.Series) or (role in _WEIGHTS and isinstance(given, int | float)):
            self.frame = self.frame.assign(**{new_name: given})
            return new_name
        if not isinstance(given, str | int):
            raise dt.DataError(
                f"With a Dask frame, {role} must be a column's name or a Dask series, not a {type(given).__name__}."
            )
        table = as_table(empty(self.frame))
        return table.names[table.position(given, f"for {role}")]

    def target(self) -> str | list[str] | None:
        """The target as dtframework takes it."""
        return self.targets[0] if len(self.targets) == 1 else self.targets or None

    def weights(self) -> dict[str, str]:
        """The columns of weights and frequencies, by keyword."""
        return {role: name for role, name in self.sampling.items() if role in _WEIGHTS}


def training_rows(
    cluster: Cluster,
    frame: Any,
    target: Any,
    *,
    task: str | None = None,
    categorical: Any = (),
    ignore: Any = (),
    feature_names: Any = None,
    side: Any = (),
    side_features: Sequence[str] = (),
    **sampling: Any,
) -> dt.Dataset:
    """As `make_dataset`, in two passes over the frame: one to agree on the schema, and one to encode."""
    if feature_names is not None:
        raise dt.DataError("A Dask frame has its own names. Use its rename method in place of feature_names.")
    own = list(checked(frame).columns)
    columns = Columns(frame, target, side, sampling)
    ignored = {columns.name("ignore", name) for name in _listed(ignore)} | {*columns.sampling.values()}
    # As in memory, the target defaults to the last column that has no other use.
    columns.targets = columns.targets or [name for name in own if name not in ignored][-1:] or own[-1:]
    needed = {*columns.targets, *columns.side, *columns.sampling.values()}
    frame = columns.frame[[name for name in columns.frame.columns if name in needed or name not in ignored]]
    if _listed(categorical) == ["all"] and "all" not in own:
        categorical = {*own} - needed | {*side_features}
    forced = {columns.name("categorical", name) for name in _listed(categorical)}
    keys, weights = {role: columns.sampling[role] for role in _KEYS if role in columns.sampling}, columns.weights()

    survey = Survey({*forced, *keys.values()}, () if task == "regression" else columns.targets)
    values = _surveyed(cluster, frame, survey, needed, weights)
    ranks = {role: _ranks(role, values[name]) for role, name in keys.items()}
    unused = {*columns.sampling.values()} - {*columns.targets, *columns.side}
    table = as_frame({name: some for name, some in values.items() if name not in unused})
    forced &= {*table.columns}
    roles = {"task": task, "categorical": forced, "side": columns.side, "side_features": side_features}
    schema = make_dataset(table, columns.target(), **roles).schema  # type: ignore[arg-type]
    encode = functools.partial(_encode, target=columns.target(), schema=schema, side=columns.side, **weights)
    return _dataset(cluster, frame, schema, functools.partial(_for_training, encode, weights, keys, ranks))


def labelled_rows(
    cluster: Cluster,
    frame: Any,
    target: Any,
    schema: dt.Schema,
    *,
    has_target: bool = True,
    side: Any = (),
    used: Any = None,
    **sampling: Any,
) -> dt.Dataset:
    """As `conform`."""
    if not has_target:
        frame = checked(frame).assign(**dict.fromkeys(schema.targets, schema.classes[0] if schema.classes else 0))
    columns = Columns(frame, target, side, sampling)
    options = {"target": columns.target(), "schema": schema, "side": columns.side, "used": used}
    return _dataset(cluster, columns.frame, schema, functools.partial(_encode, **options, **columns.weights()))


def _surveyed(cluster: Cluster, frame: Any, survey: Survey, needed: set[str], weights: dict[str, str]) -> Values:
    """The telling values of every column. A feature whose type is a number needs no reading."""
    read = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "iuf" or name in {*needed, *survey.every}]
    surveys = _each_partition(cluster, frame[read], lambda part: survey.of(part[_counted(part, weights)]))
    values = cluster.add_up(surveys, survey.add)
    if not any(map(len, values.values())):
        raise dt.DataError(f"The data has no rows that count, or none with a value in {', '.join(map(repr, read))}.")
    any_number = pd.Series([0.0])
    return {name: values.get(name, any_number) for name in frame.columns}


def _listed(names: Any) -> list[Any]:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def _counted(part: pd.DataFrame, weights: Mapping[str, str]) -> Any:
    """Which rows count. Weight 0 means no row, and so gives no category."""
    counted = np.ones(len(part), bool)
    for name in weights.values():
        counted &= ~pd.Series(part[name].to_numpy()).isin([0]).to_numpy()  # Arrow cannot look for 0 among decimals.
    return counted


def _ranks(role: str, values: Any) -> Any:
    """The rank of each distinct group or time, as a series with those as its index."""
    table = {"x": np.zeros(len(values)), "y": np.zeros(len(values))}
    ranks = getattr(make_dataset(table, **{role: values}), role) if len(values) else []
    return pd.Series(ranks, pd.Index(values))


def _encode(part: pd.DataFrame, **options: Any) -> dt.Dataset | None:
    weights = {role: options[role] for role in _WEIGHTS if role in options}
    if not _counted(part, weights).any():
        return None
    data = conform(part, **options)
    # Such weights are rescaled when they are read, and each partition would get another scale.
    if data.sample_weight is not None and not 1e-50 < part[weights["sample_weight"]].max() < 1e50:
        raise dt.DataError(f"The weights in {weights['sample_weight']!r} are beyond 1e50 or 1e-50. Rescale them.")
    return data


def _for_training(
    encode: Callable[[Any], dt.Dataset | None],
    weights: dict[str, str],
    keys: dict[str, str],
    ranks: dict[str, Any],
    part: pd.DataFrame,
) -> dt.Dataset | None:
    if (data := encode(part)) is None:
        return None
    for feature in data.schema.features:
        if feature.kind is dt.Kind.NUMBER and part[feature.name].dtype.kind in "iu":
            as_column(feature.name, part[feature.name]).distinct_floats()  # Refuses integers that floats would merge.
    codes = [data.values[:, at] for at, feature in enumerate(data.schema.features) if feature.categories]
    if any((column == UNSEEN).any() for column in codes) or (data.schema.classes and data.target.min() < 0):
        raise dt.DataError("It gave other rows when it was computed again. Seed what is random, or persist the frame.")
    found = {role: ranks[role].index.get_indexer(part[name][_counted(part, weights)]) for role, name in keys.items()}
    for role, place in found.items():
        if place.min() < 0:
            raise dt.DataError(f"Column {keys[role]!r} is used for {role}, but has gaps. Drop those rows or fill them.")
    return attrs.evolve(data, **{role: ranks[role].to_numpy()[place] for role, place in found.items()})


def _each_partition(cluster: Cluster, frame: Any, function: Callable[[pd.DataFrame], Any]) -> list[Future]:
    """Finished futures of a function's result for each partition. An error names the partition."""
    task = dask.delayed(lambda part: memory.stored(function(part)), pure=False, traverse=False)
    futures = cluster.compute([task(part) for part in frame.to_delayed()])
    if (failure := cluster.first_failure(futures)) is None:
        return futures
    number, error = failure
    where = f"Partition {number} of the frame"
    if isinstance(error, dt.DataError):
        raise dt.DataError(f"{where}: {error}") from error
    raise dt.DataError(f"{where} could not be computed: {type(error).__name__}: {error}") from error


def _dataset(cluster: Cluster, frame: Any, schema: dt.Schema, encode: Callable[[Any], Any]) -> dt.Dataset:
    futures = _each_partition(cluster, frame, encode)
    sizes = np.array(DaskParts[Any](cluster, futures).collect(lambda data: len(data or ())))
    if not sizes.any():
        raise dt.DataError("The data has no rows, or none with a positive weight.")
    futures, sizes = [future for future, size in zip(futures, sizes, strict=True) if size], sizes[sizes > 0]
    groups, places, most = [], [], min(_PART_ROWS, _PART_VALUES // len(schema.features))
    for worker, threads, own in cluster.by_worker(futures):
        for some in _evenly(sizes[own], threads, most):
            groups.append([futures[own[at]] for at in some])
            places.append(worker)
    parts = cluster.submit("join", lambda *some: joined(some), groups, places)
    del futures, groups  # So that each partition is freed as soon as it is joined.
    return Partitioned.of(schema, DaskParts(cluster, parts))


def _evenly(sizes: Any, threads: int, most: int) -> Sequence[Any]:
    """The positions of some partitions in groups of about equal size up to `most`, as many for each thread."""
    count = threads * math.ceil(sizes.sum() / threads / most)
    group = ((sizes.cumsum() - sizes / 2) * count // sizes.sum()).astype(int)
    return np.split(np.arange(len(sizes)), np.diff(group).nonzero()[0] + 1)
