"""Labelled tables as datasets: under a new schema for training, or under a tree's own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

import attrs

from dtframework.arrays import Array, Ints
from dtframework.data import targets
from dtframework.data.columns import Column
from dtframework.data.dataset import Dataset
from dtframework.data.encoding import encode_table
from dtframework.data.features import encode_features
from dtframework.data.inputs import as_column, as_table
from dtframework.data.sampling import Sampling
from dtframework.data.schema import Feature, Kind, Schema, Task
from dtframework.data.table import Table
from dtframework.data.untyped import read_text
from dtframework.errors import DataError

Side = Iterable[str] | Mapping[str, Any]


def make_dataset(
    data: Any,
    target: Any = None,
    *,
    sample_weight: Any = None,
    frequency: Any = None,
    groups: Any = None,
    time: Any = None,
    task: str | None = None,
    categorical: Any = (),
    ignore: Any = (),
    feature_names: Sequence[str] | None = None,
    side: Side = (),
    side_features: Iterable[str] = (),
) -> Dataset:
    """Encode a labelled table for growing trees.

    Args:
        data: A pandas, polars or Arrow table, a NumPy array, a dict of columns, a list of rows, a
            `Dataset`, a path, or `"sample:NAME"`.
        target: A column name, several, or the values. The last column if left out.
        sample_weight: As for `Builder.build`.
        frequency: As for `Builder.build`.
        groups: As for `Builder.build`.
        time: As for `Builder.build`.
        task: `"classification"` or `"regression"`. Told from the target if left out.
        categorical: Columns to treat as categories whatever they hold, or `"all"`.
        ignore: Columns to leave out.
        feature_names: Names for the columns other than the target.
        side: Columns for the criterion to read, which are not features: their names, or their values by name.
        side_features: The names of side columns that stay features.

    Raises:
        DataError: If the table cannot be used as given.

    Examples:
        >>> dataset = make_dataset({"size": [1.5, None], "colour": ["red", "blue"], "ok": [True, False]})
        >>> dataset.values.tolist(), dataset.schema.classes
        ([[1.5, 1.0], [nan, 0.0]], (False, True))
    """
    if task not in (None, *get_args(Task)):
        raise DataError(f"task must be 'classification' or 'regression', not {task!r}.")
    categorical, ignore = _listed(categorical), _listed(ignore)
    sampling = Sampling(sample_weight, frequency, groups, time)
    if isinstance(data, Dataset):
        as_it_is = all(given is None for given in (target, feature_names, *sampling))
        as_it_is &= not categorical and not ignore and task in (None, data.schema.task)
        if as_it_is and _has_side(data, side):
            return data
        if target is None:
            target, task = _target_names(data.schema), task or data.schema.task
        sampling = sampling.over(data)
        side = {**data.side, **side} if isinstance(side, Mapping) else [*data.side, *_listed(side)]
        side_features = [*side_features, *data.schema.names]
        ignore = [*ignore, *(name for name in data.side if name not in side_features)]
    table = as_table(data)
    if not len(table):
        raise DataError("The data has no rows.")
    if not table.names:
        raise DataError("The data has no columns to use as features.")
    positions = [len(table.names) - 1] if target is None else targets.target_positions(table, target)
    if feature_names is not None:
        table = _renamed(table, feature_names, positions or [])
    every = categorical == ["all"] and table.find("all") is None
    forced = set() if every else {table.position(name, "to make categorical") for name in categorical}
    ignored = {table.position(name, "to ignore") for name in [*ignore, *table.ignored]}
    ignored.update(sampling.positions(table))
    if isinstance(data, Dataset):  # Its old target is no feature, also where a new one takes its place.
        ignored.update(range(len(data.schema.features), len(table.names)))
    if target is None and positions and positions[0] in ignored:
        positions = [max(set(range(len(table.names))) - ignored, default=positions[0])]
    if task is None and positions and forced.issuperset(positions):
        task = "classification"
    like = Feature("target", Kind.NUMBER if task == "regression" else Kind.CATEGORY) if task else None
    rows = _labelled_rows(table, target, positions, like, sampling, side, side_features)
    chosen = [position for position in rows.others if position not in ignored]
    if not chosen and len(table.names) == 1 and table.loose:
        raise DataError(
            f"The data has no columns to use as features: its only column is {table.names[0][:60]!r}. "
            "If that is several, check --separator, and that whole lines are not in quotes."
        )
    if not chosen:
        raise DataError("The data has no columns to use as features, apart from the target and those left out.")
    is_encoded = isinstance(data, Dataset) and not categorical and feature_names is None
    if is_encoded and len(chosen) == len(data.schema.features):
        rows.fields["encoded"] = encoded = data.encoded if rows.kept is None else data.encoded.take(rows.kept)
        features, values = data.schema.features, encoded.values
    else:
        features, values = encode_features(rows.table, chosen, chosen if every else forced)
    names = [column.name for column in rows.targets]
    if (task or targets.infer_task(rows.targets)) == "regression":
        amounts = targets.encode_amounts(rows.targets, rows.table)
        return Dataset(Schema(features, "regression", names), values, amounts, **rows.fields)
    codes, classes = targets.encode_classes(rows.targets)
    return Dataset(Schema(features, "classification", names, classes), values, codes, **rows.fields)


def conform(
    data: Any,
    target: Any,
    schema: Schema,
    *,
    sample_weight: Any = None,
    frequency: Any = None,
    groups: Any = None,
    time: Any = None,
    side: Side = (),
    used: Iterable[int] | None = None,
) -> Dataset:
    """Encode labelled new data under an existing schema. A class unseen in training gets code -1.

    Args:
        data: Any table that `make_dataset` accepts.
        target: A column name, several, or the values. `None` means the schema's target columns.
        schema: The columns that the tree was trained on.
        sample_weight: As for `Builder.build`.
        frequency: As for `Builder.build`.
        groups: As for `Builder.build`.
        time: As for `Builder.build`.
        side: As in `make_dataset`.
        used: The positions of the features that are needed; all of them by default.
    """
    sampling = Sampling(sample_weight, frequency, groups, time)
    if isinstance(data, Dataset):
        if data.schema == schema and all(given is None for given in (target, *sampling)) and _has_side(data, side):
            return data
        target = _target_names(data.schema) if target is None else target
        sampling = sampling.over(data)
    table = as_table(data)
    if not len(table):
        raise DataError("The data has no rows.")
    positions: list[int] | None
    if target is not None:
        positions = targets.target_positions(table, target)
    elif table.named or table.find(schema.targets[0]) is not None:
        positions = [table.position(name, "for the target") for name in schema.targets]
    else:
        positions = list(range(len(table.names)))[-len(schema.targets) :]
    is_regression = schema.task == "regression"
    like = Feature(schema.targets[0], Kind.NUMBER if is_regression else Kind.CATEGORY, schema.classes)
    rows = _labelled_rows(table, target, positions, like, sampling, side, schema.names)
    if len(rows.targets) != len(schema.targets):
        raise DataError(f"The tree has {len(schema.targets)} target(s), but {len(rows.targets)} were given.")
    encoded: Array
    if is_regression:
        encoded = targets.encode_amounts(rows.targets, rows.table)
    else:
        encoded = targets.encode_known_classes(rows.targets[0], like)
    return Dataset(schema, encode_table(rows.table, schema, used, rows.others), encoded, **rows.fields)


@attrs.frozen(eq=False)
class _Rows:
    """The rows that count, which are those `kept` if not all. The `others` columns could be features.

    `fields` holds the rest of a `Dataset`'s fields, by name.
    """

    table: Table
    targets: list[Column]
    kept: Ints | None
    fields: dict[str, Any]
    others: list[int]


def _labelled_rows(
    table: Table,
    target: Any,
    positions: list[int] | None,
    like: Feature | None,
    sampling: Sampling,
    side: Side,
    side_features: Iterable[str],
) -> _Rows:
    if positions is None:
        columns = targets.target_values(target, len(table))
        positions = targets.copies_in(table, columns)
    else:
        columns = [table.column(at, like) if like else table.labels(at) for at in positions]
    if like is None:
        columns = [read_text(column) for column in columns]
    elif like.categories:
        columns = [targets.without_blank_labels(column, like) for column in columns]
    fields, counted = sampling.read(table)
    side_columns, side_sources = _read_side(table, side)
    staying = {table.find(name) for name in side_features if name in side_columns}
    taken = {*positions, *sampling.positions(table), *(at for at in side_sources if at not in staying)}
    targets.check_complete(columns, table, counted)
    kept = None if counted.all() else counted.nonzero()[0]
    fields["side"] = {name: _side_values(column.take(kept)) for name, column in side_columns.items()}
    others = [position for position in range(len(table.names)) if position not in taken]
    table = table if kept is None else table.take(kept)
    return _Rows(table, [column.take(kept) for column in columns], kept, fields, others)


def _read_side(table: Table, side: Side) -> tuple[dict[str, Column], list[int]]:
    if not isinstance(side, Mapping):
        found = {name: table.position(name, "for the criterion") for name in _listed(side)}
        return {name: table.column(position) for name, position in found.items()}, list(found.values())
    columns = {name: as_column(name, values) for name, values in side.items()}
    for name, column in columns.items():
        targets.check_length(f"The side column {name!r}", column, len(table))
    return columns, [position for name in side if (position := table.find(name)) is not None]


def _side_values(column: Column) -> Array:
    if column.kind in (Kind.NUMBER, Kind.BOOLEAN):
        return targets.as_numbers(column, column.name)
    return column.objects()


def _has_side(dataset: Dataset, side: Side) -> bool:
    return not side if isinstance(side, Mapping) else all(name in dataset.side for name in _listed(side))


def _target_names(schema: Schema) -> Any:
    return list(schema.targets) if len(schema.targets) > 1 else schema.targets[0]


def _listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)


def _renamed(table: Table, feature_names: Sequence[str], target_positions: list[int]) -> Table:
    names = list(table.names)
    positions = [position for position in range(len(names)) if position not in target_positions]
    if len(feature_names) != len(positions):
        raise DataError(
            f"feature_names has {len(feature_names)} names, but the data has {len(positions)} columns "
            "apart from the target."
        )
    for position, name in zip(positions, feature_names, strict=True):
        names[position] = str(name)
    return table.renamed(names)
