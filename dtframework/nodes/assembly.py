"""Trees written out by hand, with no Builder and no training rows."""

import datetime
import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from dtframework.arrays import offsets
from dtframework.data import Feature, Kind, Schema, Task, encode_value
from dtframework.data.encoding import find_category
from dtframework.data.meaning import plain
from dtframework.data.scalars import as_time, sort_order
from dtframework.errors import DataError
from dtframework.nodes.checks import check_schema, check_size, check_store
from dtframework.nodes.lineage import with_descendants
from dtframework.nodes.node import Split, SurrogateSplit
from dtframework.nodes.splits import REFUSE, SPREAD, STOP, SplitTable
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Summary

ROUTES = {"stop": STOP, "spread": SPREAD, "refuse": REFUSE}
"""What can happen to a row without a value, other than taking one branch."""


def _is_amount(value: Any) -> bool:
    return isinstance(value, numbers.Real) and 0 <= value < math.inf  # type: ignore[operator]


@attrs.frozen
class Leaf:
    """A leaf to assemble: a prediction, or the class counts that give one.

    Attributes:
        prediction: A class; or a number, or a tuple of them for several targets.
        counts: The rows of each class, by label.
        rows: How many rows a leaf with a `prediction` stands for. Nodes above it weigh it by that.

    Examples:
        >>> Leaf("minor", rows=12).prediction
        'minor'
        >>> Leaf(counts={"yes": 3, "no": 1}).counts
        {'yes': 3, 'no': 1}
    """

    prediction: Any = attrs.field(default=None, converter=plain)
    counts: Mapping[Any, float] | None = attrs.field(default=None, kw_only=True, hash=False)
    rows: float = attrs.field(default=1, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if (self.prediction is None) == (self.counts is None) or (self.counts is not None and self.rows != 1):
            raise DataError("A Leaf takes either a prediction, with its rows if you like, or counts.")
        try:
            hash(self.prediction)
        except TypeError:
            raise DataError(f"A Leaf predicts one value, not {self.prediction!r}. Counts go in counts=.") from None
        if not (_is_amount(self.rows) and self.rows > 0):
            raise DataError(f"A Leaf's rows must be a positive number, not {self.rows!r}.")
        counts = self.counts
        if counts is not None and not (
            isinstance(counts, Mapping) and all(map(_is_amount, counts.values())) and any(counts.values())
        ):
            raise DataError(f"A Leaf's counts must give each class its rows, none negative and not all 0: {counts!r}.")


def _as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


@attrs.frozen(eq=False, repr=False)
class Decision:
    """An inner node to assemble. It predicts what the leaves below it add up to.

    Attributes:
        split: The test.
        children: A `Leaf` or a `Decision` for each branch of the split.
        surrogates: The splits to try where the feature is missing.
        missing: What a row does that neither those nor `split.missing` place: `"stop"` at this node, `"spread"`
            over the children in proportion to their rows, or `"refuse"`, which raises an error.

    Examples:
        >>> Decision(Split("age", cuts=[18]), [Leaf("minor"), Leaf("adult")])
        Decision('age', 3 nodes)
    """

    split: Split
    children: tuple["Decision | Leaf", ...] = attrs.field(converter=_as_tuple)
    surrogates: tuple[SurrogateSplit, ...] = attrs.field(default=(), converter=_as_tuple, kw_only=True)
    missing: Literal["stop", "spread", "refuse"] = attrs.field(default="stop", kw_only=True)
    _size: int = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.split, Split):
            raise DataError(f"A Decision needs a Split, such as Split('age', cuts=[18]), not {self.split!r}.")
        where = f"The Decision on {self.split.feature!r}"
        if not all(isinstance(child, Decision | Leaf) for child in self.children):
            raise DataError(f"{where} needs a Leaf or a Decision as each child.")
        if not all(isinstance(surrogate, SurrogateSplit) for surrogate in self.surrogates):
            raise DataError(f"{where} needs a SurrogateSplit as each surrogate.")
        _check_branch_numbers(self.split)
        if len(self.children) != self.split.n_branches:
            raise DataError(f"{where} has {self.split.n_branches} branches, but {len(self.children)} children.")
        if self.missing not in ROUTES:
            raise DataError(f"{where} takes missing='stop', 'spread' or 'refuse'. A branch goes in Split(missing=).")
        if self.missing != "stop" and self.split.missing is not None:
            raise DataError(f"{where} cannot both {self.missing} missing values and give them a branch.")
        # Counted here because subtrees may be shared, so that a few objects can stand for a vast tree.
        object.__setattr__(self, "_size", 1 + sum(getattr(child, "_size", 1) for child in self.children))
        check_size(self._size)

    def __repr__(self) -> str:
        return f"Decision({self.split.feature!r}, {self._size} nodes)"


def _check_branch_numbers(split: Split, stand_for: Sequence[int] = ()) -> None:
    """Only a surrogate, whose branches `stand_for` its node's, may leave one unused."""
    where = f"The split on {split.feature!r}"
    if split.otherwise is not None and not split.categories:
        raise DataError(f"{where} lists no categories, so it cannot have a branch for the others.")
    given = [*(split.categories or {}).values(), *(b for b in (split.missing, split.otherwise) if b is not None)]
    for branch in (*given, *stand_for):
        if not isinstance(branch, int | np.integer) or branch < 0:
            raise DataError(f"{where} has {branch!r} as a branch. Branches are numbered from 0.")
    taken = {*given, *(() if split.categories else range(len(split.cuts) + 1))}
    if len(taken) < split.n_branches and not stand_for:
        raise DataError(f"{where} sends nothing to branch {min(set(range(len(taken) + 1)) - taken)}.")


def encode_split(schema: Schema, split: Split) -> SplitTable:
    """A table of one split: the inverse of `decode_split`. `split.missing` is the caller's to use.

    Raises:
        DataError: The split names a feature or category that the schema lacks, or does not suit its feature.
    """
    _check_branch_numbers(split)
    return as_table([_encode(schema, {name: at for at, name in enumerate(schema.names)}, split)])


Encoded = tuple[int, bool, int, list[float], list[int]]
"""One split: its feature, whether it is by category, its `otherwise`, its points and their branches."""


def as_table(splits: Sequence[Encoded]) -> SplitTable:
    """Encoded splits as one table."""
    if not splits:
        return SplitTable.empty()
    feature, by_category, otherwise, points, branches = zip(*splits, strict=True)
    return SplitTable(
        np.array(feature, np.int64),
        np.array(by_category, bool),
        np.array(otherwise, np.int64),
        offsets(np.array([len(some) for some in points])),
        np.fromiter(itertools.chain.from_iterable(points), np.float64),
        np.fromiter(itertools.chain.from_iterable(branches), np.int64),
    )


def _encode(schema: Schema, position: Mapping[str, int], split: Split) -> Encoded:
    if split.feature not in position:
        raise DataError(f"There is no feature {split.feature!r} to split on. There are: {_some(schema.names)}.")
    at, where = position[split.feature], f"The split on {split.feature!r}"
    feature = schema.features[at]
    if split.categories:
        if not feature.categories:
            raise DataError(f"{where} lists categories, but the feature holds {feature.kind}s. Give cuts.")
        branch = {_code(feature, category): int(branch) for category, branch in split.categories.items()}
        if len(branch) < len(split.categories):
            raise DataError(f"{where} lists one category in two spellings.")
        codes = sorted(branch)
        return at, True, STOP if split.otherwise is None else split.otherwise, codes, [branch[code] for code in codes]
    if split.cuts and feature.is_categorical:
        raise DataError(f"{where} has cuts, but the feature's categories have no order. Give categories.")
    if feature.kind is Kind.ORDERED:
        cuts = [_code(feature, cut) + 0.5 for cut in split.cuts]
    else:
        try:
            cuts = [encode_value(feature, cut) for cut in split.cuts]
        except DataError as error:
            raise DataError(f"{where} needs {feature.kind}s as cuts, not {_some(split.cuts)}.") from error
    if any(map(math.isnan, cuts)) or any(low >= high for low, high in itertools.pairwise(cuts)):
        raise DataError(f"{where} needs cuts that ascend and are not missing, not {_some(split.cuts)}.")
    return at, feature.is_categorical, len(cuts), cuts, list(range(len(cuts)))


def _encode_surrogate(schema: Schema, position: Mapping[str, int], surrogate: SurrogateSplit) -> Encoded:
    split, to = surrogate.split, surrogate.branches
    _check_branch_numbers(split, to)
    at, by_category, otherwise, points, branches = _encode(schema, position, split)
    if len(to) != split.n_branches or split.missing is not None:
        raise DataError(
            f"The surrogate on {split.feature!r} must name a branch of the node for each of its own, "
            "and cannot place missing values."
        )
    return at, by_category, STOP if otherwise == STOP else to[otherwise], points, [to[branch] for branch in branches]


def _code(feature: Feature, category: Any) -> float:
    code = find_category(feature, plain(category))
    if code is None:
        raise DataError(f"{feature.name!r} has no category {category!r}. It has: {_some(feature.categories)}.")
    return float(code)


def _some(values: Sequence[Any]) -> str:
    return ", ".join(map(repr, values[:12])) + ", ..." * (len(values) > 12)


def assemble(
    root: Decision | Leaf,
    schema: Schema | None = None,
    *,
    features: Sequence[Feature | str] = (),
    task: Task | None = None,
    target: str | Sequence[str] | None = None,
) -> NodeStore:
    """The arrays of a tree that is written out by hand.

    Args:
        root: The first node.
        schema: The features and classes, such as another tree's. By default the splits and leaves imply them.
        features: Without a schema, the features that come first, in order: names, or a `Feature` where the
            splits cannot show the kind, as with ordered categories.
        task: Without a schema, the task. By default, regression if any leaf predicts a float and all predict numbers.
        target: Without a schema, the name of the target, or of each.

    Raises:
        DataError: A node is impossible, or does not fit the schema.
    """
    if not isinstance(root, Decision | Leaf):
        raise DataError(f"A tree is assembled from a Decision or a Leaf, not a {type(root).__name__}.")
    nodes, parent = [root], [-1]
    for at, node in enumerate(nodes):
        if isinstance(node, Decision):
            nodes.extend(node.children)
            parent.extend([at] * len(node.children))
    if schema is None:
        schema = _infer_schema(nodes, features, task, target)
    elif features or task or target:
        raise DataError("A schema already gives the features, task and target. Pass one or the other.")
    check_schema(schema)
    check_size(len(nodes), len(schema.classes))

    position = {name: at for at, name in enumerate(schema.names)}
    splits: list[Encoded] = []
    n_splits, missing = np.zeros(len(nodes), np.int64), np.full(len(nodes), STOP, np.int64)
    for at, node in enumerate(nodes):
        if isinstance(node, Decision):
            splits.append(_encode(schema, position, node.split))
            splits.extend(_encode_surrogate(schema, position, surrogate) for surrogate in node.surrogates)
            n_splits[at] = 1 + len(node.surrogates)
            missing[at] = ROUTES[node.missing] if node.split.missing is None else node.split.missing
    summary, above = _summarise(nodes, parent, schema), np.array(parent, np.int64)
    share = summary.rows / summary.rows[above] * (missing[above] == SPREAD) * (above >= 0)
    store = NodeStore(
        schema=schema,
        parent=above,
        split_start=offsets(n_splits),
        splits=as_table(splits),
        missing=missing,
        share=share,
        summary=summary,
        score=np.zeros(len(nodes)),
        gain=np.zeros(len(nodes)),
        forced=np.zeros(len(nodes), bool),
        stop_reason=np.where(n_splits, "", "assembled").astype(object),
        outputs=() if schema.classes else schema.targets,
    )
    check_store(store)
    return store


def _sorted(values: Iterable[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(map(plain, values)))
    return [distinct[at] for at in sort_order(distinct)]


def _counts(leaf: Leaf) -> Mapping[Any, float]:
    return leaf.counts or {leaf.prediction: leaf.rows}


def _outputs(leaf: Leaf) -> tuple[Any, ...]:
    return leaf.prediction if isinstance(leaf.prediction, tuple) else (leaf.prediction,)


def _infer_schema(
    nodes: Sequence[Decision | Leaf], given: Sequence[Feature | str], task: Task | None, target: Any
) -> Schema:
    features = {item.name: item for item in given if isinstance(item, Feature)}
    tests: dict[str, list[Split]] = {item.name if isinstance(item, Feature) else item: [] for item in given}
    for node in nodes:
        if isinstance(node, Decision):
            for split in (node.split, *(surrogate.split for surrogate in node.surrogates)):
                tests.setdefault(split.feature, []).append(split)
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    types = {type(value) for leaf in leaves for value in _outputs(leaf)}
    task = task or ("regression" if float in types and types <= {int, float} else "classification")
    width = len(_outputs(leaves[0])) if task == "regression" else 1
    if target is None:
        target = "target" if width == 1 else [f"target{at}" for at in range(width)]
    return Schema(
        [features.get(name) or _infer_feature(name, splits) for name, splits in tests.items()],
        task,
        [target] if isinstance(target, str) else target,
        _sorted(label for leaf in leaves for label in _counts(leaf)) if task == "classification" else (),
    )


def _infer_feature(name: str, splits: Sequence[Split]) -> Feature:
    categories = _sorted(category for split in splits for category in split.categories or ())
    cuts = [plain(cut) for split in splits for cut in split.cuts]
    if (cuts and categories) or any(isinstance(cut, str) for cut in cuts):
        raise DataError(
            f"{name!r} has categories and is cut, so their order is needed. "
            f"Pass features=[Feature({name!r}, 'ordered', [...])]."
        )
    if set(map(type, categories)) == {bool}:
        return Feature(name, Kind.BOOLEAN, (False, True))
    if not cuts:  # A feature that is only tested for being missing may hold anything.
        return Feature(name, Kind.CATEGORY if splits else Kind.NUMBER, categories)
    time = as_time(cuts[0])
    if isinstance(time, np.datetime64):
        return Feature(name, Kind.DATE if set(map(type, cuts)) == {datetime.date} else Kind.TIMESTAMP)
    return Feature(name, Kind.NUMBER if time is None else Kind.DURATION)


def _summarise(nodes: Sequence[Decision | Leaf], parent: Sequence[int], schema: Schema) -> Summary:
    """What the default criteria would store, had each leaf's rows been just as it says."""
    leaves = [(at, node) for at, node in enumerate(nodes) if isinstance(node, Leaf)]
    if not schema.classes:
        return _summarise_amounts(leaves, parent, len(schema.targets))
    counts, none = np.zeros((len(nodes), len(schema.classes))), np.zeros((len(nodes), 0))
    position = {label: at for at, label in enumerate(schema.classes)}
    for at, leaf in leaves:
        for label, count in _counts(leaf).items():
            if plain(label) not in position:
                raise DataError(f"A leaf has the class {label!r}, but the classes are: {_some(schema.classes)}.")
            counts[at, position[plain(label)]] = count
    counts = with_descendants(parent, counts)
    rows = counts.sum(axis=1)
    return Summary(rows, rows, counts, counts, none, none, counts / rows[:, None], rows - counts.max(axis=1))


def _summarise_amounts(leaves: Sequence[tuple[int, Leaf]], parent: Sequence[int], width: int) -> Summary:
    rows, value = np.zeros(len(parent)), np.zeros((len(parent), width))
    for at, leaf in leaves:
        outputs = _outputs(leaf)
        if len(outputs) != width or not all(isinstance(x, numbers.Real) and math.isfinite(x) for x in outputs):
            raise DataError(f"Each leaf of this regression tree must predict {width} finite number(s), unlike {leaf}.")
        rows[at], value[at] = leaf.rows, outputs
    rows = with_descendants(parent, rows)
    for node in range(len(parent) - 1, 0, -1):
        value[parent[node]] += value[node] * (rows[node] / rows[parent[node]])
    squares = np.zeros_like(value)
    with np.errstate(over="ignore"):  # `check_store` reports it.
        np.add.at(squares, list(parent[1:]), rows[1:, None] * (value[1:] - value[list(parent[1:])]) ** 2)
    squares = with_descendants(parent, squares)
    sums = np.column_stack([rows, np.zeros_like(value), squares])
    return Summary(rows, rows, value[:, :0], sums, value, np.sqrt(squares / rows[:, None]), value, squares.sum(axis=1))
