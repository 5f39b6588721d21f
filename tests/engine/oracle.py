"""A short brute-force search that shares no code with the engine."""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple


class Row(NamedTuple):
    """`size` observations, each of weight `unit`."""

    x: tuple
    y: object
    size: float
    unit: float


def impurity(name, rows):
    total, rows = weight(rows), [(row.x, row.y, row.size * row.unit) for row in rows]
    if name == "variance":
        mean = sum(y * w for _, y, w in rows) / total
        return sum(w * (y - mean) ** 2 for _, y, w in rows) / total
    counts = defaultdict(float)
    for _, y, w in rows:
        counts[y] += w / total
    if name == "gini":
        return 1 - sum(p * p for p in counts.values())
    return -sum(p * math.log2(p) for p in counts.values())


def weight(rows):
    return sum(row.size * row.unit for row in rows)


def size(rows):
    return sum(row.size for row in rows)


def score(name, branches):
    rows = [row for branch in branches for row in branch]
    shares = [weight(branch) / weight(rows) for branch in branches]
    if name == "gain_ratio":
        return score("entropy", branches) / -sum(p * math.log2(p) for p in shares)
    return impurity(name, rows) - sum(p * impurity(name, b) for p, b in zip(shares, branches, strict=True))


def partitions(values, multiway):
    if isinstance(values[0], str) and multiway:
        yield [{value} for value in values]
    elif isinstance(values[0], str):
        for count in range(1, len(values)):
            for some in itertools.combinations(values, count):
                yield [set(some), set(values) - set(some)]
    else:
        for cut in range(1, len(values)):
            yield [set(values[:cut]), set(values[cut:])]


def typical(known, feature):
    values = sorted({row.x[feature] for row in known})
    sizes = [weight([row for row in known if row.x[feature] == value]) for value in values]
    if isinstance(values[0], str):
        return values[sizes.index(max(sizes))]
    return next(v for v, s in zip(values, itertools.accumulate(sizes), strict=True) if s >= weight(known) / 2)


def candidates(rows, feature, policy, multiway):
    """Yield (branches, factor on the score)."""
    known = [row for row in rows if row.x[feature] is not None]
    gaps = [row for row in rows if row.x[feature] is None]
    if known and gaps and policy in ("learned", "own_branch"):
        yield [known, gaps], 1
    values = sorted({row.x[feature] for row in known})
    for groups in partitions(values, multiway) if len(values) > 1 else ():
        branches = [[row for row in known if row.x[feature] in group] for group in groups]
        sizes = [weight(branch) for branch in branches]
        if not gaps or policy in ("fractional", "surrogate"):
            yield branches, weight(known) / weight(rows)
        elif policy == "own_branch":
            yield [*branches, gaps], 1
        else:
            homes = {
                "learned": range(len(groups)),
                "majority": [sizes.index(max(sizes))],
                "impute": [at for at, group in enumerate(groups) if typical(known, feature) in group],
            }
            for home in homes[policy]:
                yield [branch + gaps * (at == home) for at, branch in enumerate(branches)], 1


def best_scores(rows, case, two_whole):
    """The best score of each feature, -inf where it has no split; and the features' merits."""
    best = []
    for feature in range(len(rows[0].x)):
        scores = [-math.inf]
        for branches, factor in candidates(rows, feature, case.policy, case.multiway):
            sizes = sorted(map(size, branches))
            if sizes[0] >= case.least - 1e-9 and (not two_whole or sizes[-2] >= 1 - 1e-9):
                scores.append(factor * score(case.criterion, branches))
        best.append(max(scores))
    return best, [found / (1 + case.costly * at / 4) for at, found in enumerate(best)]


def branch_of(split, row):
    value = row.x[int(split.feature[1:])]
    if value is None:
        return None
    return split.categories.get(value) if split.categories else sum(value > cut for cut in split.cuts)


def divide(node, rows):
    """The rows of each child, by the node's public split and surrogates."""
    children, gaps = [[] for _ in node.children], []
    for row in rows:
        stand_ins = [s.branches[at] for s in node.surrogates if (at := branch_of(s.split, row)) is not None]
        branch = next(
            (at for at in [branch_of(node.split, row), *stand_ins, node.split.missing] if at is not None), None
        )
        (gaps if branch is None else children[branch]).append(row)
    shares = [weight(child) / (weight(rows) - weight(gaps)) for child in children]
    return [
        child + [row._replace(size=row.size * share) for row in gaps]
        for child, share in zip(children, shares, strict=True)
    ]
