"""C4.5's pruning passes, compiled: each decision changes the rows that later ones see, so they cannot be batched.

A **place** is a position in the tree, known by the id of the node that first held it. Raising puts another node
in a place. A node's children are always the same places. `counts` holds the rows of each class, then their weights.
"""

from typing import NamedTuple

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints, kernel, lean
from dtframework.data.matrix import Matrix, value_of
from dtframework.nodes.routing import Router, step
from dtframework.nodes.splits import SPREAD
from dtframework.support.tolerance import SLACK, TIE

U = np.uint64


class Bound(NamedTuple):
    """How errors are estimated.

    Attributes:
        confidence: The confidence level.
        z: The normal deviate that is exceeded with that chance.
        costs: `(actual, predicted)` the cost of a unit of weight.
        typical: For each predicted class, the mean cost of a mistake on one row.
        slack: How much worse a simpler tree may be.
        plain: Whether every mistake costs 1, so that a leaf predicts its majority.
    """

    confidence: float
    z: float
    costs: Floats
    typical: Floats
    slack: float
    plain: bool


class Work(NamedTuple):
    """A tree being pruned, and its training rows.

    Attributes:
        router: The tree as it was grown.
        values: The rows' features.
        target: Their classes.
        weight: The weight of each of their observations.
        holder: The node in each place.
        is_leaf: Which nodes are leaves by now.
        new_branch: Scratch space by category code, all -1 between uses.
        pruned: `(nodes, 3)` the entries and weight that each subtree was last pruned with, and its estimated errors.
    """

    router: Router
    values: Matrix
    target: Ints
    weight: Floats
    holder: Ints
    is_leaf: Bools
    new_branch: Ints
    pruned: Floats


@lean
def added_errors(rows: float, errors: float, confidence: float, z: float) -> float:
    """By how much the upper confidence limit on a leaf's errors exceeds those seen."""
    whole, added = max(errors, 1.0), max(rows - max(errors, 1.0), 0.0)
    if whole + 0.5 < rows:
        rate = (whole + 0.5) / rows
        margin = z * np.sqrt(rate * (1 - rate) / rows + (z / (2 * rows)) ** 2)
        added = rows * (rate + z * z / (2 * rows) + margin) / (1 + z * z / rows) - whole
    if errors < 1 and rows > 0:  # The normal approximation fails here: draw a line to the exact limit for no errors.
        none = rows * (1 - confidence ** (1 / rows))
        added = none + errors * (added - none)
    return added


@lean
def _leaf_errors(bound: Bound, counts: Floats) -> float:
    """The estimated errors of a leaf with these `counts`, in units of cost."""
    classes, label, rows, total = len(bound.typical), 0, 0.0, 0.0
    weights = counts[classes:]
    for actual in range(classes):
        rows, total = rows + counts[actual], total + weights[actual]
        label = actual if weights[actual] > weights[label] * (1 + TIE) else label
    lowest = total - weights[label] if bound.plain else np.inf
    for predicted in range(0 if bound.plain else classes):
        cost = 0.0
        for actual in range(classes):
            cost += weights[actual] * bound.costs[actual, predicted]
        if cost < lowest * (1 - TIE):
            label, lowest = predicted, cost
    errors = rows - counts[label]
    price = (lowest + bound.typical[label]) / (errors + 1)
    return float(lowest + price * added_errors(rows, errors, bound.confidence, bound.z))


@lean
def _count(work: Work, row: int, size: float, counts: Floats) -> None:
    label = U(work.target[U(row)])
    counts[label] += size
    counts[label + U(len(counts) // 2)] += size * work.weight[U(row)]


@kernel
def leaf_errors(bound: Bound, counts: Floats) -> Floats:
    """The estimated errors of each node as a leaf."""
    errors = np.empty(len(counts))
    for node in range(len(counts)):
        errors[node] = _leaf_errors(bound, counts[node])
    return errors


@kernel
def _branches(work: Work, node: int, row: Ints) -> tuple[Ints, Floats]:
    """Each row's branch at a node, and the categories that need new branches, which follow the node's own."""
    router, values = work.router, work.values
    branch = np.empty(len(row), np.int32)
    for entry in range(len(row)):
        branch[entry] = step(router, node, values, int(np.int64(row[entry])))
    feature = router.splits.feature[router.split_start[node]]
    own, new, count = router.child_start[node + 1] - router.child_start[node], np.empty(len(row)), 0
    by_category = router.splits.by_category[router.split_start[node]]
    for entry in range(len(row) if by_category else 0):
        if branch[entry] >= 0:
            continue
        code = value_of(values, row[entry], feature)
        if code >= 0:
            if work.new_branch[int(code)] < 0:
                work.new_branch[int(code)], new[count] = own + count, code
                count += 1
            branch[entry] = work.new_branch[int(code)]
    for at in range(count):
        work.new_branch[int(new[at])] = -1
    return branch, new[:count]


@kernel
def _divide(
    work: Work, bound: Bound, node: int, row: Ints, size: Floats, pending: list[tuple[int, Ints, Floats]]
) -> tuple[float, Floats, Floats]:
    """Send rows through a node, and add the children that are not leaves to `pending`, with their rows.

    Returns the estimated errors of the other children, each branch's share, and the new categories.
    """
    branch, new = _branches(work, node, row)
    first, own = work.router.child_start[node], work.router.child_start[node + 1] - work.router.child_start[node]
    spread, stay = own + len(new), own + len(new) + 1
    counts, start = np.zeros((stay + 1, 2 * len(bound.typical))), np.zeros(stay + 3, np.int64)
    for entry in range(len(row)):
        side = branch[entry] if branch[entry] >= 0 else spread if branch[entry] == SPREAD else stay
        _count(work, row[entry], size[entry], counts[U(side)])
        start[U(side + 2)] += 1
        branch[entry] = side
    share, known = np.zeros(stay + 1), 0.0
    for side in range(stay + 1):
        start[side + 2] += start[side + 1]
        for label in range(len(bound.typical), counts.shape[1]):
            share[side] += counts[side, label]
        known += share[side] if side < spread else 0.0
    by_side, sizes = np.empty(len(row), np.int32), np.empty(len(row))
    for entry in range(len(row)):  # A counting sort, which leaves side `s` at `start[s]:start[s + 1]`.
        at = start[U(branch[entry] + 1)]
        by_side[U(at)], sizes[U(at)], start[U(branch[entry] + 1)] = row[entry], size[entry], at + 1

    errors, gaps = _leaf_errors(bound, counts[stay]), start[spread + 1] - start[spread]
    for side in range(spread):
        fraction, low, high = share[side] / known if known else 1 / spread, start[side], start[side + 1]
        weight, share[side] = share[side] + fraction * share[spread], fraction
        child = work.holder[first + side] if side < own else -1
        if child < 0 or work.is_leaf[child]:
            for label in range(counts.shape[1]):
                counts[side, label] += fraction * counts[spread, label]
            errors += _leaf_errors(bound, counts[side])
        elif work.pruned[child, 0] == high - low + gaps and abs(work.pruned[child, 1] - weight) <= TIE * weight:
            errors += work.pruned[child, 2]  # A subtree only ever gains entries, so these are the same ones.
        elif not gaps:
            pending.append((first + side, by_side[low:high], sizes[low:high]))
        else:
            child_row, child_size = np.empty(high - low + gaps, np.int32), np.empty(high - low + gaps)
            for at in range(high - low):
                child_row[at], child_size[at] = by_side[U(low + at)], sizes[U(low + at)]
            for at in range(gaps):
                gap = U(start[spread] + at)
                child_row[U(high - low + at)], child_size[U(high - low + at)] = by_side[gap], sizes[gap] * fraction
            pending.append((first + side, child_row, child_size))
    return errors, share[:spread], new


@kernel
def raise_subtrees(work: Work, bound: Bound, pinned: Bools, row: Ints, size: Floats) -> tuple[Floats, Array]:
    """Prune from the leaves up, changing `work.holder` and `work.is_leaf`. The root must not be a leaf.

    Returns each place's share of a spread row, and `(leaves, 3)` the new leaves' parent place, category and share.
    """
    holder, is_leaf, child_start = work.holder, work.is_leaf, work.router.child_start
    places, root = len(holder), int(holder[0])
    errors, share, above = np.zeros(places), np.zeros(places), np.full(places, -1)
    largest, since, added = np.zeros(places, np.int64), np.zeros(places, np.int64), [(root, 0.0, 0.0)][:0]
    pending = [(root, row, size)]
    while pending:
        place, row, size = pending.pop()
        if place >= 0:  # On the way down. `~place` comes back once everything below is pruned.
            pending.append((~place, row, size))
            errors[place], shares, new = _divide(work, bound, holder[place], row, size, pending)
            first, most, since[place] = child_start[holder[place]], 0.0, len(added)
            own = len(shares) - len(new)
            for side in range(len(shares)):
                if shares[side] >= most * SLACK:
                    largest[place], most = first + side if side < own else -1, shares[side]
                if side < own:
                    share[first + side], above[first + side] = shares[side], place
                else:
                    added.append((place, new[side - own], shares[side]))
            continue

        place, counts = ~place, np.zeros(2 * len(bound.typical))
        for entry in range(len(row)):
            _count(work, row[entry], size[entry], counts)
        as_leaf = raised = _leaf_errors(bound, counts)
        limit = -np.inf if pinned[holder[place]] else errors[place] + bound.slack
        if largest[place] >= 0 and not is_leaf[holder[largest[place]]]:
            raised, trial = 0.0, [(largest[place], row, size)]
            while trial and raised <= limit:
                below, some_rows, some_sizes = trial.pop()
                raised += _divide(work, bound, holder[below], some_rows, some_sizes, trial)[0]
        if as_leaf <= limit and as_leaf <= raised + bound.slack:
            is_leaf[holder[place]], errors[place] = True, as_leaf
        elif raised <= limit:
            holder[place] = holder[largest[place]]
            pending.append((place, row, size))  # With more rows, the subtree is pruned again.
            continue
        node, weight = holder[place], counts[len(bound.typical) :].sum()
        work.pruned[node, 0], work.pruned[node, 1], work.pruned[node, 2] = len(row), weight, errors[place]
        if place:
            errors[above[place]] += errors[place]

    leaves, count = np.empty((len(added), 3)), 0
    for at, (place, category, its_share) in enumerate(added):
        if at >= since[place]:  # Found on the place's last visit.
            leaves[count, 0], leaves[count, 1], leaves[count, 2] = place, category, its_share
            count += 1
    return share, leaves[:count]
