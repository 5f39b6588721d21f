"""The short account of what was read, which lets a user catch a misread column."""

import shlex

import numpy as np

from dtframework.arrays import Floats
from dtframework.cli.output import say
from dtframework.data import Dataset, Feature, Kind
from dtframework.data.partitioned import Partitioned
from dtframework.views.words import counted

_HEADINGS = {
    Kind.NUMBER: "numbers",
    Kind.CATEGORY: "categories",
    Kind.ORDERED: "ordered",
    Kind.BOOLEAN: "booleans",
    Kind.DATE: "dates",
    Kind.TIMESTAMP: "timestamps",
    Kind.DURATION: "durations",
}
_MOST_NAMES = 15
_FEWEST_ROWS_TO_JUDGE = 10
_FEWEST_GROUPS = 20
_MAYBE_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null")


def report(dataset: Dataset) -> None:
    """Say how many rows there are, the task, the columns of each kind, where values are missing, and likely IDs."""
    schema = dataset.schema
    classes = f" ({counted(len(schema.classes), 'class', 'classes')})" if schema.classes else ""
    say(f"Read {counted(len(dataset), 'row')}: {schema.task} of {', '.join(schema.targets)}{classes}")
    for kind, heading in _HEADINGS.items():
        features = [feature for feature in schema.features if feature.kind is kind]
        _list(heading, [f"{f.name} ({len(f.categories):,})" if f.categories else f.name for f in features])
    gaps = np.isnan(dataset.values).sum(axis=0).tolist()
    _list("missing", [f"{name} ({count:,})" for name, count in zip(schema.names, gaps, strict=True) if count])
    for word in _MAYBE_MISSING:
        if names := [feature.name for feature in schema.features if word in feature.codes]:
            _list("note", [f"{word} is a category, unless you pass --na {word}, in {names[0]}", *names[1:]])
    if isinstance(dataset, Partitioned):  # Telling an ID takes the rows.
        return
    doubts = map(_looks_like_identifier, schema.features, dataset.values.T)
    for name, doubt in [pair for pair in zip(schema.names, doubts, strict=True) if pair[1]][:_MOST_NAMES]:
        ignore = f"If it only labels the rows, pass --ignore {shlex.quote(name)}"
        _list("note", [f"{name} {doubt}. {ignore}; if it says which belong together, --groups {shlex.quote(name)}"])


def _looks_like_identifier(feature: Feature, values: Floats) -> str | None:
    """How a column resembles a label or free text, on which a tree can fit the rows and learn nothing."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ROWS_TO_JUDGE:
        return None
    if feature.kind is Kind.CATEGORY:
        count = len(feature.categories)
        is_many = count > 0.9 * len(values) or count > max(_FEWEST_GROUPS, len(values) / 10)
        return f"has {count:,} different values in {len(values):,} rows, like an ID or free text" if is_many else None
    if feature.kind is not Kind.NUMBER or not (np.isfinite(values) & (values == np.floor(values))).all():
        return None
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    if not (rises and falls):
        is_count = rises + falls == len(values) - 1 or rises + falls > max(_FEWEST_GROUPS, len(values) / 20)
    else:  # Shuffled, perhaps with some rows taken out.
        is_count = values.max() < values.min() + 2 * len(values) and len(np.unique(values)) == len(values)
    return "counts the rows, or groups of them, like an ID" if is_count else None


def _list(heading: str, items: list[str]) -> None:
    more = f" and {len(items) - _MOST_NAMES:,} more" if len(items) > _MOST_NAMES else ""
    if items:
        say(f"  {heading + ':':<12}{', '.join(items[:_MOST_NAMES])}{more}")
