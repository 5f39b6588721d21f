"""The textbook form of a tree, and finding a node by the keys that it shows."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dtframework.data.encoding import find_category
from dtframework.errors import DataError
from dtframework.nodes.node import Node
from dtframework.views.outline import ROOT, Branch, Outline

Where = int | Node | str | Sequence[Any]


def keyed(outline: Outline, above: Branch) -> dict[Any, Branch]:
    """The branches below another by their keys, with an empty branch for each category that stops."""
    pairs: list[tuple[Any, Branch]] = []
    for branch in outline.below(above):
        condition = branch.condition
        assert condition is not None
        if branch.stops:
            pairs += [(category, branch) for category in condition.categories]
        else:
            pairs.append((condition.key, branch))
    codes = outline.schema.features[outline.column(above.node)].codes
    if any(branch.stops for _, branch in pairs):
        pairs.sort(key=lambda pair: codes.get(pair[0], len(codes)))
    found: dict[Any, Branch] = {}
    for key, branch in pairs:
        while key in found:  # A category may be spelled like another branch's test.
            key = f"{key} "
        found[key] = branch
    return found


def to_dict(outline: Outline) -> Any:
    """`{feature: {key: subtree or prediction}}`; for a lone leaf, its prediction."""
    top: dict[Any, Any] = {}
    pending: list[tuple[dict[Any, Any], Any, Branch]] = [(top, None, ROOT)]
    while pending:
        holder, key, branch = pending.pop()
        if outline.ends(branch):
            holder[key] = outline.prediction(branch.node)
        else:
            below = keyed(outline, branch)
            holder[key] = {outline.feature(branch.node): (subtrees := dict.fromkeys(below))}
            pending += [(subtrees, *pair) for pair in below.items()]
    return top[None]


def locate(outline: Outline, at: Where) -> int:
    """The id of a node that is given as to `Tree.node`."""
    if isinstance(at, Node):
        at = at.id
    if isinstance(at, str | Sequence | np.ndarray):
        return find(outline, [at] if isinstance(at, str) else at)
    if not isinstance(at, numbers.Integral) or not 0 <= at < len(outline.store):
        raise DataError(f"The tree has no node {at!r}: its ids run from 0 to {len(outline.store) - 1}.")
    return at


def find(outline: Outline, path: Iterable[Any]) -> int:
    """The node at the end of a path from the root. Each step is a key, a category, or else a branch's position."""
    branch = ROOT
    for step in path:
        if outline.ends(branch):
            raise DataError(f"The path goes on with {step!r}, but node {branch.node} is a leaf.")
        branch = _follow(outline, branch, step)
        if branch.stops:
            raise DataError(f"No training row took the branch {step!r} of node {branch.node}, so it has no node.")
    return branch.node


def _follow(outline: Outline, above: Branch, step: Any) -> Branch:
    feature, branches = outline.schema.features[outline.column(above.node)], outline.below(above)
    by_key = keyed(outline, above)
    is_whole = isinstance(step, numbers.Integral) and not isinstance(step, bool)
    if not is_whole or any(type(category) is int for category in feature.categories):
        if step in by_key:
            return by_key[step]
        code = find_category(feature, step)
        for branch in branches:
            assert branch.condition is not None
            has_category = code is not None and feature.categories[code] in branch.condition.categories
            if has_category or step in (branch.condition.test(), branch.condition.text(aside="")):
                return branch
    count = sum(not branch.stops for branch in branches)
    if is_whole and 0 <= int(step) < count:
        return branches[int(step)]
    keys = ", ".join(map(repr, list(by_key)[:12])) + ", ..." * (len(by_key) > 12)
    raise DataError(
        f"Node {above.node}, which tests {feature.name!r}, has no branch {step!r}. "
        f"Give one of {keys}, or a position from 0 to {count - 1}."
    )
