"""A tree's routing in the one plain form from which every export is written."""

import bisect
import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import dtframework as dt
from dtframework.data.meaning import DAY

# Where a row goes is a node's id, or one of these.
STOP = -1  # It stays at this node.
SPREAD = -2  # It goes to every child, in shares.
REFUSE = -3  # It is an error.
NEXT = -4  # It counts as missing, so the next test decides.

_FALLBACKS = {"stop": STOP, "spread": SPREAD, "refuse": REFUSE}
_EPOCH, _MICROSECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(microseconds=1)


class Test(NamedTuple):
    """Where the known values of one feature go.

    Attributes:
        feature: The feature.
        cuts: For a number or time, `(cut, target)` in ascending order: the first cut not exceeded decides.
            Times are microseconds, and a date's cut is the last microsecond of its day.
        categories: For any other feature, targets by position in `feature.categories`.
        otherwise: The target of every other known value.
    """

    feature: dt.Feature
    cuts: Sequence[tuple[float, int]]
    categories: Mapping[int, int]
    otherwise: int


class Route(NamedTuple):
    """An inner node's split and then its surrogates, and where a row goes that none of them places."""

    tests: Sequence[Test]
    fallback: int
    children: Sequence[int]


def is_coded(feature: dt.Feature) -> bool:
    """Whether the feature's values are categories, ordered or not."""
    return feature.is_categorical or feature.kind is dt.Kind.ORDERED


def routes(tree: dt.Tree) -> dict[int, Route]:
    """The route of each inner node, by ascending id, so parents come first."""
    features, found = {feature.name: feature for feature in tree.schema.features}, {}
    store = tree.store

    def points(split: int) -> list[float]:
        """The cuts as the tree holds them. Those of a `Split` stop at microseconds."""
        return list(map(float, store.splits.points[store.splits.start[split] : store.splits.start[split + 1]]))

    for node in map(tree.node, range(tree.n_nodes)):
        if (split := node.split) is not None:
            children = [child.id for child in node.children]
            first = store.split_start[node.id]
            tests = [_test(features[split.feature], split, points(first), children, STOP)]
            for at, surrogate in enumerate(node.surrogates, first + 1):
                targets = [children[branch] for branch in surrogate.branches]
                tests.append(_test(features[surrogate.split.feature], surrogate.split, points(at), targets, NEXT))
            fallback = _FALLBACKS[str(node.missing)] if split.missing is None else children[split.missing]
            found[node.id] = Route(tests, fallback, children)
    return found


def used(tree: dt.Tree, some: Iterable[Route]) -> list[dt.Feature]:
    """The features that some routes test, in the tree's order."""
    names = {test.feature.name for route in some for test in route.tests}
    return [feature for feature in tree.schema.features if feature.name in names]


def refuse_spreading(some: Iterable[Route], format: str) -> None:
    """For formats in which a row takes one path."""
    if any(route.fallback == SPREAD for route in some):
        raise dt.ModelFileError(
            f"This tree spreads a row with a missing value over several branches (missing='fractional'), which the "
            f"{format} export cannot express. Grow it with missing='learned', 'surrogate' or 'majority', "
            "or export it as .py."
        )


def _test(feature: dt.Feature, split: dt.Split, points: Sequence[float], targets: Sequence[int], unlisted: int) -> Test:
    if not is_coded(feature):
        if feature.kind is dt.Kind.DATE:
            points = [(int(point // DAY) + 1) * int(DAY) - 1 for point in points]
        return Test(feature, list(zip(points, targets, strict=False)), {}, targets[len(points)])
    listed = {feature.codes[category]: targets[branch] for category, branch in (split.categories or {}).items()}
    otherwise = targets[0] if not listed else unlisted if split.otherwise is None else targets[split.otherwise]
    if feature.kind is not dt.Kind.ORDERED:
        return Test(feature, (), listed, otherwise)
    # An unseen category has no place in the order, and counts as missing.
    ends, codes = [feature.codes[cut] for cut in split.cuts], range(len(feature.categories))
    if ends:
        return Test(feature, (), {code: targets[bisect.bisect_left(ends, code)] for code in codes}, NEXT)
    return Test(feature, (), {code: listed.get(code, otherwise) for code in codes}, NEXT)


def moment(microseconds: float) -> datetime.datetime:
    """The time that a date's or timestamp's cut stands for."""
    return _EPOCH + int(microseconds) * _MICROSECOND
