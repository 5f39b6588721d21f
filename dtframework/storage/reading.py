"""A tree from the data of a JSON model file. Types are checked here, and their meaning in `nodes.checks`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtframework.arrays import Floats, offsets
from dtframework.data import Feature, Kind, Schema
from dtframework.errors import DataError, ModelFileError
from dtframework.nodes.assembly import ROUTES, Encoded, as_table
from dtframework.nodes.checks import check_schema, check_size, check_store
from dtframework.nodes.splits import STOP
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary
from dtframework.storage.values import NON_FINITE, check_plain, parse, read_cut, read_value, shown
from dtframework.storage.writing import FORMAT, VERSION

_WORDS = {str: "text", int: "a whole number", list: "a list", dict: "an object", bool: "true or false"}


class _Record:
    """The members that one kind of JSON object must have, and may have, with their types (None for any)."""

    def __init__(self, required: dict[str, type | None], **optional: type | None) -> None:
        self.required, self.types = required.keys(), required | optional

    def check(self, data: Any, what: str) -> None:
        if type(data) is not dict:
            raise ModelFileError(f"{what} must be an object, not {shown(data)}.")
        if not data.keys() >= self.required:
            raise ModelFileError(f"{what} lacks {min(self.required - data.keys())!r}.")
        if not data.keys() <= self.types.keys():
            raise ModelFileError(f"{what} has the unknown member {shown(min(data.keys() - self.types.keys()))}.")
        for name, value in data.items():
            if (kind := self.types[name]) and type(value) is not kind:
                raise ModelFileError(f"{what} must have {_WORDS[kind]} as {name!r}, not {shown(value)}.")


_FILE = _Record(
    {"format": str, "version": int, "task": str, "targets": list, "features": list, "nodes": list},
    **dict.fromkeys(("classes", "outputs", "class_weight", "costs"), list),
    recipe=dict,
)
_FEATURE = _Record({"name": str, "kind": str}, categories=list)
_NODE = _Record(
    {"id": int, "parent": None, "rows": None, "value": None},
    **dict.fromkeys(("surrogates", "deviation", "centre"), list),
    **dict.fromkeys(
        ("missing", "counts", "weighted_counts", "sums", "weight", "evidence", "loss", "share", "score", "gain")
    ),
    split=dict,
    log_p=None,
    headroom=None,
    forced=bool,
    has_gaps=bool,
    stop_reason=str,
)
_BY_CUTS = _Record({"feature": str, "cuts": list}, branches=list)
_BY_CATEGORY = _Record({"feature": str, "categories": list, "branches": list}, otherwise=int)


class LoadedRecipe(dict[str, Any]):
    """A recipe that came from a file. Anyone could have written it, so it never chooses a serializer."""


def read(data: bytes) -> tuple[NodeStore, LoadedRecipe]:
    """The nodes and recipe in a file of any version. Raises `ModelFileError` if it holds no sound tree."""
    try:
        file = parse(data)
        return _store(file), LoadedRecipe(file.get("recipe", {}))
    except DataError as error:
        raise ModelFileError(str(error)) from error
    except RecursionError:  # A category in a split, nested nearly as deeply as the parser allows.
        raise ModelFileError("It is nested too deeply.") from None


def check_version(version: Any) -> None:
    """Refuse a format version that this release cannot read."""
    if type(version) is not int or not 1 <= version <= VERSION:
        advice = "Upgrade dtframework." if type(version) is int and version > VERSION else "It is damaged."
        raise ModelFileError(f"Its format version is {shown(version)}, and this release reads 1 to {VERSION}. {advice}")


def _store(file: Any) -> NodeStore:
    if type(file) is not dict or file.get("format") != FORMAT:
        raise ModelFileError("It is JSON, but not a saved tree. For a nested dict, pass format='dict'.")
    check_version(file.get("version"))
    _FILE.check(file, "The file")
    nodes = file["nodes"]
    check_size(len(nodes), len(file.get("classes", ())))
    for name in sorted(file.keys() - {"nodes"}):
        check_plain(file[name], repr(name))
    schema = _schema(file)
    for at, node in enumerate(nodes):
        _NODE.check(node, f"Node {at}")
        if node["id"] != at:
            raise ModelFileError(f"Node {at} has the id {shown(node['id'])}. Ids count from 0, in order.")
    store = NodeStore(
        schema=schema,
        summary=_summary(nodes, len(schema.classes), file["version"]),
        share=_column(nodes, "share"),
        score=_column(nodes, "score"),
        gain=_column(nodes, "gain"),
        forced=np.array([node.get("forced", False) for node in nodes]),
        has_gaps=np.array([node.get("has_gaps", False) for node in nodes]),
        log_p=_column(nodes, "log_p", np.nan),
        headroom=_column(nodes, "headroom"),
        stop_reason=np.array([node.get("stop_reason", "") for node in nodes], object),
        outputs=tuple(file.get("outputs", ())),
        class_weight=_floats(file["class_weight"], "class_weight") if "class_weight" in file else None,
        costs=_matrix(file["costs"], "costs") if "costs" in file else None,
        **_structure(nodes, schema),
    )
    check_store(store)
    return store


def _schema(file: dict[str, Any]) -> Schema:
    features = []
    for at, feature in enumerate(file["features"]):
        _FEATURE.check(feature, f"Feature {at}")
        if feature["kind"] not in list(Kind):
            raise ModelFileError(f"Feature {at} is of the unknown kind {shown(feature['kind'])}.")
        features.append(Feature(feature["name"], feature["kind"], map(read_value, feature.get("categories", ()))))
    if not all(type(name) is str for name in file.get("outputs", ())):
        raise ModelFileError("The names of the outputs must be text.")
    schema = Schema(features, file["task"], file["targets"], map(read_value, file.get("classes", ())))
    check_schema(schema)
    return schema


def _floats(items: list[Any], name: str) -> Floats:
    if not set(map(type, items)) <= {int, float}:
        for item in items:
            if type(item) not in (int, float) and not (type(item) is str and item in NON_FINITE):
                raise ModelFileError(f"{name!r} must hold numbers, not {shown(item)}.")
        items = [NON_FINITE.get(item, item) for item in items]
    try:
        return np.array(items, np.float64)
    except OverflowError:
        raise ModelFileError(f"A number in {name!r} is too large.") from None


def _matrix(rows: list[Any], name: str, n_classes: int = 0) -> Floats:
    """From lists; or, for numbers by class, from objects that are keyed by position and leave out zeros."""
    if n_classes and set(map(type, rows)) == {dict}:
        position = {str(at): at for at in range(n_classes)}
        for key in set().union(*rows) - position.keys():
            raise ModelFileError(f"{shown(key)} in {name!r} is not the position of a class.")
        matrix = np.zeros((len(rows), n_classes))
        at = np.arange(len(rows)).repeat([len(row) for row in rows]), [position[key] for row in rows for key in row]
        matrix[at] = _floats([number for row in rows for number in row.values()], name)
        return matrix
    if set(map(type, rows)) != {list} or len(set(map(len, rows))) != 1:
        raise ModelFileError(f"{name!r} must hold lists, all of the same length.")
    return _floats(list(itertools.chain.from_iterable(rows)), name).reshape(len(rows), len(rows[0]))


def _column(nodes: list[dict[str, Any]], name: str, default: float = 0) -> Floats:
    return _floats([node.get(name, default) for node in nodes], name)


def _summary(nodes: list[dict[str, Any]], n_classes: int, version: int) -> Summary:
    none: list[float] = []
    lists = {
        name: _matrix([node.get(name, none) for node in nodes], name, n_classes)
        for name in ("counts", "centre", "deviation", "value")
    }
    rows = _column(nodes, "rows")

    def like_rows(name: str) -> Floats:
        return _floats([node.get(name, node["rows"]) for node in nodes], name)

    def like_counts(name: str) -> Floats:
        if not any(name in node for node in nodes):
            return lists["counts"]
        return _matrix([node.get(name, node.get("counts", none)) for node in nodes], name, n_classes)

    summary = Summary(rows, like_rows("weight"), sums=like_counts("sums"), loss=_column(nodes, "loss"), **lists)
    if version == 1:
        return summary  # The store works out the two fields that this version lacks.
    return summary._replace(evidence=like_rows("evidence"), weighted_counts=like_counts("weighted_counts"))


def _index(value: Any, what: str) -> int:
    if type(value) is not int or not 0 <= value < 2**31:
        raise ModelFileError(f"{shown(value)} is not the number of a {what}.")
    return value


def _structure(nodes: list[dict[str, Any]], schema: Schema) -> dict[str, Any]:
    """The arrays that say where rows go."""
    position = {name: at for at, name in enumerate(schema.names)}
    parent, missing, n_splits = [], [], []
    splits: list[Encoded] = []
    for at, node in enumerate(nodes):
        try:
            parent.append(-1 if node["parent"] is None else _index(node["parent"], "node"))
            route = node.get("missing", "stop")
            missing.append(ROUTES[route] if type(route) is str and route in ROUTES else _index(route, "branch"))
            if "surrogates" in node and "split" not in node:
                raise ModelFileError("It has surrogates but no split.")
            tests = [node["split"], *node.get("surrogates", ())] if "split" in node else []
            splits += [_split(test, schema.features, position) for test in tests]
            n_splits.append(len(tests))
        except ModelFileError as error:
            raise ModelFileError(f"In node {at}: {error}") from None
    return {
        "parent": np.array(parent, np.int64),
        "missing": np.array(missing, np.int64),
        "split_start": offsets(np.array(n_splits)),
        "splits": as_table(splits),
    }


def _split(split: Any, features: Sequence[Feature], position: dict[str, int]) -> Encoded:
    by_category = type(split) is dict and "categories" in split
    (_BY_CATEGORY if by_category else _BY_CUTS).check(split, "A split")
    if (at := position.get(split["feature"])) is None:
        raise ModelFileError(f"There is no feature {shown(split['feature'])}.")
    feature, given = features[at], split["categories" if by_category else "cuts"]
    count = len(given) + (not by_category)
    branches = [_index(branch, "branch") for branch in split["branches"]] if "branches" in split else [*range(count)]
    if len(branches) != count:
        raise ModelFileError(f"A split on {feature.name!r} needs {count} branches, and lists {len(branches)}.")
    if not by_category:
        return at, False, branches[-1], [read_cut(feature, cut) for cut in given], branches[:-1]
    codes = []
    for category in given:
        if (code := feature.codes.get(read_value(category))) is None:
            raise ModelFileError(f"{feature.name!r} has no category {shown(category)}.")
        codes.append(code)
    order = sorted(range(count), key=codes.__getitem__)
    otherwise = _index(split["otherwise"], "branch") if "otherwise" in split else STOP
    return at, True, otherwise, [codes[i] for i in order], [branches[i] for i in order]
