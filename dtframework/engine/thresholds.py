"""The best thresholds, scoring as few cuts as the criterion's declarations allow. Every way is exact:

- one number per row, and rows of equal size: only the corners of a convex hull (`hull`);
- an impurity that is a sum over classes, and rows of equal size: only the cut that its terms point to (`counting`);
- many cuts of a concave impurity: checkpoints, then only the stretches between them that could still win;
- otherwise every cut, but for those inside a stretch of one class (`scan.choose_cuts`).
"""

import numpy as np

from dtframework.arrays import Array, Bools, Floats, Ints
from dtframework.engine import counting, hull, scan
from dtframework.engine.contest import Contest
from dtframework.engine.judge import TIE
from dtframework.engine.level import Level
from dtframework.engine.terms import Terms
from dtframework.engine.tiles import Tile
from dtframework.errors import blame

_WORTH_BOUNDING = 1 << 14  # Cuts times statistics: with fewer, the extra calls cost more than they save.


class Thresholds:
    """Searches the ordered features of a level: each item's best cut if `detailed`, else only each node's."""

    def __init__(self, level: Level, scale: Floats, detailed: bool) -> None:
        plan, frontier = level.plan, level.frontier
        self.scale, self.detailed = scale, detailed
        self.key = None if detailed else _key(level)
        if self.key is not None or plan.terms:
            least = plan.least_rows(frontier.rows, False)
            self.fewest = np.ceil(np.minimum(least, frontier.rows) / plan.row_size).astype(np.int64)
            # A size limit may grow with the rows that have a value, and then differs between a node's items.
            same_limit = not plan.at["least_rows"] or bool((plan.least_rows(0 * least, False) == least).all())
            self.either_side, self.fixed = same_limit and plan.policy.either_side, same_limit and plan.policy.fixed

    def search(self, tile: Tile, wanted: Bools) -> list[Contest]:
        """Contests that hold the best thresholds among a tile's wanted items."""
        found = []
        if self.key is not None:
            found.append(self._by_hull(tile, wanted, self.key))
        if (not found or wanted.any()) and (terms := tile.level.plan.terms):
            found.append(self._by_terms(tile, wanted, terms))
        if len(rest := wanted.ravel().nonzero()[0]):
            found.append(contest := Contest(tile.level, tile.items(rest), self.scale, False, self.detailed))
            long = None if self.detailed else _worth_bounding(contest)
            contest.enter_thresholds(None if long is None else (~long).nonzero()[0])
            if long is not None:
                _by_bounds(contest, long.nonzero()[0])
        return found

    def _by_hull(self, tile: Tile, wanted: Bools, key: Floats) -> Contest:
        level, nodes, features, _ = tile
        line = hull.Line(key, level.flow.start.take(level.nodes), self.fewest, self.either_side)
        return self._contest(tile, hull.shortlist(level.columns, line, nodes, features, wanted))[0]

    def _by_terms(self, tile: Tile, wanted: Bools, terms: Terms) -> Contest:
        level, nodes, features, _ = tile
        classes = counting.Classes(level.entries.slot, level.frontier.counts, self.fewest, self.fixed, self.either_side)
        counted = np.empty((2, wanted.size * self.detailed), np.int64)
        contest, flat = self._contest(
            tile, counting.shortlist(level.columns, terms, classes, nodes, features, wanted, counted)
        )
        if self.detailed:
            contest.n_values, contest.log_tried = counted[0].take(flat), np.log(np.maximum(counted[1].take(flat), 1))
        return contest

    def _contest(self, tile: Tile, shortlist: Array) -> tuple[Contest, Ints]:
        """Score a shortlist. Also gives its items' flat positions in the tile."""
        shortlist.sort()
        flat, item, left = scan.unpack(shortlist)
        contest = Contest(tile.level, tile.items(flat), self.scale, False, self.detailed)
        contest.enter_cuts(item, contest.items.first.take(item) + left)
        return contest, flat


def _key(level: Level) -> Floats | None:
    """The one number per entry that `hull` needs, if there is one."""
    plan, entries, n_statistics = level.plan, level.entries, level.frontier.sums.shape[1]
    if not (plan.may_skip and plan.row_size and plan.equal_weights):
        return None
    if plan.counts_classes:
        return entries.slot.astype(float) if n_statistics == 2 else None
    if entries.values.shape[1] < n_statistics or plan.objective.class_weight is not None:
        return None
    with blame(plan.criterion):
        key = plan.criterion.order(entries.values)
        return None if key is None else np.array(key, float).reshape(len(entries.slot))


def _worth_bounding(contest: Contest) -> Bools | None:
    """The items with several cuts between checkpoints, if there are enough of them."""
    plan, items = contest.level.plan, contest.items
    if not (plan.may_skip and plan.criterion.bounds):
        return None
    cells = items.end - items.first
    cuts = np.minimum(cells, contest.level.columns.distinct.take(items.feature))
    long = cuts * cuts >= 64 * cells
    if plan.at["least_rows"] or plan.spreads or not plan.policy.fixed:
        long &= ~contest.judge.gaps  # Where missing rows go would then depend on the cut.
    return long if cuts @ long * items.known.shape[1] >= _WORTH_BOUNDING else None


def _by_bounds(contest: Contest, some: Ints) -> None:
    """No cut between two checkpoints beats the left side of the first together with the right of the second."""
    entries, items, judge = contest.level.entries, contest.items, contest.judge
    owner, cuts = scan.checkpoints(entries, items.take(some), judge.least_side.take(some))
    owner, score, ceiling = some.take(owner), np.empty(len(cuts)), np.empty(len(cuts))
    for low, item, block in scan.blocks(entries, items, owner, cuts):
        score[low : low + len(item)] = judge.scores(item, block[:2], block[2])[0]
        block[1, :, :-1] = block[1, :, 1:]
        ceiling[low : low + len(item)] = judge.scores(item, block[:2], block[2])[0]
        ceiling[low + len(item) - 1] = np.inf  # Its neighbour is in the next block.
    best, node = np.full(len(contest.level.nodes), -np.inf), items.node.take(owner)
    np.maximum.at(best, items.node, judge.score)
    np.maximum.at(best, node, score)
    bar = best.take(node)
    bar -= 4 * TIE * np.maximum(judge.scale.take(owner), np.abs(bar))
    contest.enter_cuts(*scan.refine(entries.cells, owner, cuts, score >= bar, ceiling >= bar))
