"""A decision tree, exported by dtframework. It needs only the standard library.

Call `predict` with a dict from column name to value. None and NaN are missing.
"""

import bisect
import math
from typing import Any

from dtframework.data.meaning import Coder

STOP, SPREAD, REFUSE, NEXT = -1, -2, -3, -4

FEATURES: dict[str, tuple[str, list[Any]]] = {}
"""The kind and the categories of each feature that is tested."""
ROUTES: dict[int, tuple[list[Any], int]] = {}
"""Each inner node's tests, and where a row goes that none places. See `_step`."""
RESULTS: dict[int, Any] = {}
"""What a row gets that stops at each node."""
SHARES: dict[int, dict[int, float]] = {}
"""For a node that spreads rows, the fraction that each child takes."""
BLEND: dict[str, Any] = {}
"""How the nodes that a spread row reaches give one result. See `_blend`."""


def predict(row: dict[str, Any]) -> Any:
    """The result for one row."""
    for name in sorted(FEATURES.keys() - row.keys()):
        raise ValueError(f"The row has no column {name!r}. Give None if its value is missing.")
    codes = {name: coder.code(row[name]) for name, coder in _CODERS.items()}
    node = 0
    while (target := _step(node, codes)) >= 0:
        node = target
    if target == REFUSE:
        raise ValueError(f"Column {ROUTES[node][0][0][0]!r} is missing, and this tree refuses missing values.")
    return _blend(node, codes) if target == SPREAD else RESULTS[node]


def _step(node: int, codes: dict[str, float]) -> int:
    """A test is `(feature, cuts, targets)` or `(feature, {category's position: target}, other target)`."""
    tests, fallback = ROUTES.get(node, ([], STOP))
    for name, points, rest in tests:
        if not math.isnan(code := codes[name]):
            target: int = points.get(code, rest) if isinstance(points, dict) else rest[bisect.bisect_left(points, code)]
            if target != NEXT:
                return target
    return fallback


def _blend(start: int, codes: dict[str, float]) -> Any:
    reached, stops = [(start, 1.0)], []
    for node, weight in reached:
        target = _step(node, codes)
        if target == SPREAD:
            reached += [(child, weight * share) for child, share in SHARES[node].items()]
        elif target >= 0:
            reached.append((target, weight))
        else:
            stops.append((node, weight))
    if "values" not in BLEND:  # The id of the heaviest node.
        heaviest, most = start, 0.0
        for node, weight in stops:
            if weight > most * (1 + 1e-12):
                heaviest, most = node, weight
        return heaviest
    mixed = [0.0] * len(BLEND["values"][0])
    for node, weight in stops:
        mixed = [total + weight * value for total, value in zip(mixed, BLEND["values"][node], strict=True)]
    if "classes" not in BLEND:
        return mixed[0] if len(mixed) == 1 else tuple(mixed)
    if "costs" in BLEND:
        mixed = [-sum(p * cost for p, cost in zip(mixed, costs, strict=True)) for costs in BLEND["costs"]]
    best = max(mixed)
    return next(c for c, merit in zip(BLEND["classes"], mixed, strict=True) if merit >= best - 1e-12 * abs(best))


# The tree.

_CODERS = {name: Coder(name, kind, categories) for name, (kind, categories) in FEATURES.items()}
