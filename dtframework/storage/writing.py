"""A tree as the text of a JSON model file. `serializers/tree.schema.json` describes the format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.errors import DataError, ModelFileError
from dtframework.nodes.assembly import ROUTES
from dtframework.nodes.checks import check_store
from dtframework.nodes.splits import STOP
from dtframework.nodes.store import NodeStore
from dtframework.registry.recipes import migrated
from dtframework.storage.values import check_plain, to_bytes, to_text, write_cut, write_floats, write_value

FORMAT = "dtframework.tree"
VERSION = 2

_MOST_LISTED = 32


def check_loadable(store: NodeStore) -> None:
    """Raise `ModelFileError` for a tree that no file may hold, so that nothing is saved that would not load."""
    try:
        check_store(store)
    except DataError as error:
        raise ModelFileError(str(error)) from error


def write(store: NodeStore, recipe: Mapping[str, Any]) -> bytes:
    """The file, with a line for each feature, each part of the recipe and each node."""
    check_loadable(store)
    schema, recipe = store.schema, migrated(dict(recipe))
    head: dict[str, Any] = {"format": FORMAT, "version": VERSION, "task": schema.task, "targets": schema.targets}
    if schema.classes:
        head["classes"] = [write_value(label) for label in schema.classes]
    else:
        head["outputs"] = store.outputs
    for name, array in (("class_weight", store.class_weight), ("costs", store.costs)):
        if array is not None:
            head[name] = write_floats(array)
    categories = [[write_value(category) for category in feature.categories] for feature in schema.features]
    features = [
        {"name": feature.name, "kind": feature.kind.value} | ({"categories": written} if written else {})
        for feature, written in zip(schema.features, categories, strict=True)
    ]
    check_plain(recipe, "the recipe")
    parts = [
        *_members(head),
        '"features": ' + _block("[]", map(to_text, features), "  "),
        '"recipe": ' + _block("{}", _members(recipe), "  "),
        '"nodes": ' + _block("[]", map(to_text, _nodes(store, categories)), "  "),
    ]
    return to_bytes(_block("{}", parts, "") + "\n")


def _members(members: Mapping[str, Any]) -> Iterator[str]:
    return (f"{to_text(key)}: {to_text(value)}" for key, value in members.items())


def _block(brackets: str, lines: Iterable[str], indent: str) -> str:
    body = f",\n{indent}  ".join(lines)
    return f"{brackets[0]}\n{indent}  {body}\n{indent}{brackets[1]}" if body else brackets


def _splits(store: NodeStore, categories: list[list[Any]]) -> Iterator[dict[str, Any]]:
    features, by_category, otherwise, start, points, branches = (array.tolist() for array in store.splits)
    for at, position in enumerate(features):
        feature, span = store.schema.features[position], slice(start[at], start[at + 1])
        split: dict[str, Any] = {"feature": feature.name}
        if by_category[at]:
            split["categories"] = [categories[position][int(code)] for code in points[span]]
            split["branches"] = branches[span]
            if otherwise[at] != STOP:
                split["otherwise"] = otherwise[at]
        else:
            split["cuts"] = [write_cut(feature, cut) for cut in points[span]]
            if (taken := [*branches[span], otherwise[at]]) != list(range(len(taken))):
                split["branches"] = taken
        yield split


def _differs(array: Floats, default: Floats) -> Bools:
    """Which nodes have other bits than the default, which a reader assumes."""
    if array.shape != default.shape or array is default:
        return np.full(len(array), array is not default)
    differs: Bools = ((array != default) | (np.signbit(array) != np.signbit(default))).any(tuple(range(1, array.ndim)))
    return differs


def _by_position(matrix: Floats) -> list[dict[str, Any]]:
    """Rows without their zeros. With many classes, most nodes hold few of them."""
    row, column = ((matrix != 0) | np.signbit(matrix)).nonzero()
    found: list[dict[str, Any]] = [{} for _ in range(len(matrix))]
    for at, position, number in zip(row.tolist(), column.tolist(), write_floats(matrix[row, column]), strict=True):
        found[at][str(position)] = number
    return found


def _nodes(store: NodeStore, categories: list[list[Any]]) -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = [{"id": at, "parent": parent} for at, parent in enumerate(store.parent.tolist())]
    nodes[0]["parent"] = None

    def add(name: str, which: Bools, values: Iterable[Any]) -> None:
        for at, value in zip(which.nonzero()[0].tolist(), values, strict=True):
            nodes[at][name] = value

    splits, start = list(_splits(store, categories)), store.split_start.tolist()
    routes = {code: name for name, code in ROUTES.items()}
    for at, missing in enumerate(store.missing.tolist()):
        if start[at] < start[at + 1]:
            nodes[at].update(split=splits[start[at]], missing=routes.get(missing, missing))
            if surrogates := splits[start[at] + 1 : start[at + 1]]:
                nodes[at]["surrogates"] = surrogates

    summary, zero, none = store.summary, np.zeros(len(store)), np.zeros((len(store), 0))
    for name, array, default in (
        ("rows", summary.rows, none),
        ("weight", summary.weight, summary.rows),
        ("evidence", summary.evidence, summary.rows),
        ("counts", summary.counts, none),
        ("weighted_counts", summary.weighted_counts, summary.counts),
        ("value", summary.value, none),
        ("deviation", summary.deviation, none),
        ("centre", summary.centre, none),
        ("sums", summary.sums, summary.counts),
        ("loss", summary.loss, zero),
        ("share", store.share, zero),
        ("score", store.score, zero),
        ("gain", store.gain, zero),
        ("headroom", store.headroom, zero),
    ):
        which = _differs(array, default)
        by_class = array.shape[1:] == summary.counts.shape[1:] and len(store.schema.classes) > _MOST_LISTED
        add(name, which, (_by_position if by_class else write_floats)(array if which.all() else array[which]))
    add("log_p", tested := ~np.isnan(store.log_p), write_floats(store.log_p[tested]))
    for name, flags in (("forced", store.forced), ("has_gaps", store.has_gaps)):
        add(name, flags, flags[flags].tolist())
    add("stop_reason", store.stop_reason != "", filter(None, store.stop_reason))
    return nodes
