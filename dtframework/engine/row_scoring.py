"""Scoring candidates from their rows, for a criterion that needs them. The scorer then treats the scores as any."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from dtframework.arrays import Floats, Ints, kernel, lengths, offsets, ranges
from dtframework.criteria.rows import RowCriterion, blocks_of, order_of, sides_of_cuts
from dtframework.engine.scoring import CandidateScorer
from dtframework.engine.ties import first_best
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import LEFT_OUT
from dtframework.nodes.rowwise import RowGroups, estimates
from dtframework.sources.base import Block, Cuts, OrderedRows, RowScores, Shortcuts
from dtframework.splitters.base import positions

_CONSTRAINED_CUTS = 16


class RowBatch:
    """The rows of a batch of items. Items and values are numbered as in their sums by value."""

    def __init__(self, criterion: RowCriterion, ordered: OrderedRows, factor: Floats | None) -> None:
        self._criterion, self._ordered, rows = criterion, ordered, ordered.rows
        if factor is not None:
            rows = attrs.evolve(rows, weight=rows.weight * rows.repeat(factor.take(ordered.node)))
        self._rows, self._start, self._n_missing = rows, rows.start, rows.start[1:] - ordered.known_end

    @functools.cached_property
    def _values(self) -> tuple[Ints, Ints, Ints]:
        """Where each item's values begin, where each value's rows begin, and how many those are."""
        first = np.sort(np.concatenate([self._start[:-1], self._ordered.cut]), kind="stable")
        start, size = first.searchsorted(self._start), np.diff(first, append=self._start[-1])
        size[start[1:] - 1] -= self._n_missing
        return start, first, size

    @functools.cached_property
    def _by_target(self) -> tuple[RowGroups, Ints]:
        """Each item's rows sorted by target, and the position of each one's value in its item; -1 if it has none."""
        (start, first, size), rank = self._values, self._ordered.rank
        order, value = order_of(self._rows, rank), np.full(len(rank), -1)
        value[ranges(first, size)] = positions(start).repeat(size)
        return self._rows.regrouped(self._start, order), value.take(order)

    def estimates(self) -> Floats:
        """The first output that the rows of each value would predict."""
        (rows, value), (start, _, size) = self._by_target, self._values
        known = (value >= 0).nonzero()[0]
        order = known[(value + rows.repeat(start[:-1]))[known].argsort(kind="stable")]
        return estimates(self._criterion, rows.regrouped(offsets(size), order))[:, 0]

    def thresholds(self, shortcuts: Shortcuts, scorer: CandidateScorer) -> Cuts:
        """As `Source.cuts`, with their scores. Only the best get sums, unless something else may reject them."""
        ordered, every, has_gaps = self._ordered, self._all_cuts(None), self._n_missing.any()
        node, item, cut, plan = ordered.node, ordered.item, ordered.cut, scorer.plan
        least, sides = np.zeros(len(node)), None
        if scorer.least_on_each_side(least) is not None:
            before = np.append(0, ordered.sizes().cumsum())
            first, end, tail = (before.take(at) for at in (self._start[:-1], ordered.known_end, self._start[1:]))
            least = np.array(scorer.least_on_each_side(end - first))
            sides = before.take(cut) - first.take(item), end.take(item) - before.take(cut), (tail - end).take(item)

        def best_in_stretches(placement: int, count: int) -> tuple[Ints, Floats]:
            """The best cut in each of `count` equal stretches of every item's cuts, and its score."""
            score, stretch = every.score(every.positions, placement), item
            if sides is not None:
                fewest = np.minimum(sides[0] + sides[2] * (placement == 0), sides[1] + sides[2] * (placement == 1))
                score = np.where(fewest >= least.take(item), score, -np.inf)
            if count > 1:
                n_cuts = np.bincount(item, minlength=len(node))
                stretch = item * count + positions(offsets(n_cuts)) * count // n_cuts.take(item)
            won = first_best(stretch, score, scorer.scale.take(node), count, by_item=True)
            return won, score.take(won)

        def best(placement: int) -> Ints:
            won, score = best_in_stretches(placement, 1)
            if shortcuts.every_feature:
                return won
            return won.take(first_best(node.take(item.take(won)), score, scorer.scale, 1, by_item=True))

        if plan.rejects or plan.rescores or (has_gaps and not (shortcuts.either_side or shortcuts.apart)):
            # A constraint sees what a cut's branches predict, which takes a pass over the rows. So it gets only a few.
            is_listed = np.ones(len(cut), bool)
            for _, governed in plan.constraints_for["allows"]:
                is_listed &= ~governed.take(ordered.feature).take(item)
            if not is_listed.all():
                for placement in (0, 1, LEFT_OUT) if has_gaps else (LEFT_OUT,):
                    is_listed[best_in_stretches(placement, _CONSTRAINED_CUTS)[0]] = True
            listed: Ints = is_listed.nonzero()[0]
        else:
            listed = np.union1d(best(0), best(1)) if has_gaps and shortcuts.either_side else best(LEFT_OUT)
        cuts = ordered.tallied(item.take(listed), cut.take(listed), least)

        def blocks() -> Iterator[Block]:
            done = 0
            for block in cuts.blocks:
                some, done = listed[done : done + len(block.owner)], done + len(block.owner)
                yield block._replace(by_rows=every._replace(positions=some))

        return cuts._replace(blocks=blocks())

    def cuts(self, item: Ints, after: Ints, order: Ints | None = None) -> RowScores:
        """Cuts just before the values at the places `after` in `order`, which is by default their own."""
        return self._all_cuts(order)._replace(positions=after - item - 1)

    def _all_cuts(self, order: Ints | None) -> RowScores:
        """Every cut of the values in some order. They are scored together, once for each placement."""
        rows, rank, item, cut = self._rows, self._ordered.rank, self._ordered.item, self._ordered.cut
        if order is not None:
            _, first, size = self._values
            row, size_in_order = np.arange(len(rank)), size.take(order)
            row[ranges(first, size)] = ranges(first.take(order), size_in_order)
            rows, rank = rows.regrouped(rows.start, row), rank.take(row)
            cut = offsets(size_in_order).take(np.arange(len(cut)) + item + 1) + offsets(self._n_missing).take(item)
        scores, has_gaps = functools.cache(functools.partial(self._score_cuts, rows, rank, cut)), self._n_missing.any()

        def estimate(some: Ints, placement: int) -> Floats:
            placed, placed_rank, placed_cut = self._placed(rows, rank, cut, placement if has_gaps else 1)
            blocks = sides_of_cuts(placed, placed_rank, item[some], placed_cut[some])
            return np.concatenate([estimates(self._criterion, sides)[:, -1] for _, sides in blocks]).reshape(-1, 2)

        return RowScores(
            np.arange(len(cut)), lambda some, placement: scores(placement if has_gaps else 1)[some], estimate
        )

    def _placed(self, rows: RowGroups, rank: Ints, cut: Ints, placement: int) -> tuple[RowGroups, Ints, Ints]:
        """Missing rows come last, so on the right. They are moved to the front for the left, or else left out."""
        item, first, end = self._ordered.item, self._start[:-1], self._ordered.known_end
        if placement != 1:
            moved = self._n_missing * (placement == 0)
            row = ranges(np.column_stack([end, first]).ravel(), np.column_stack([moved, end - first]).ravel())
            rows, rank = rows.regrouped(offsets(moved + end - first), row), rank.take(row)
            cut = cut + (rows.start[:-1] + moved - first).take(item)
        if placement not in (0, 1):  # Close the gaps that the missing rows leave among the ranks.
            slot, is_taken = rank + rows.repeat(first), np.zeros(self._start[-1], bool)
            is_taken[slot] = True
            rank = is_taken.cumsum().take(slot) - rows.repeat(rows.start[:-1] + 1)
        return rows, rank, cut

    def _score_cuts(self, rows: RowGroups, rank: Ints, cut: Ints, placement: int) -> Floats:
        criterion, item = self._criterion, self._ordered.item
        if not len(cut):
            return np.empty(0)
        rows, rank, cut = self._placed(rows, rank, cut, placement)
        with blame(criterion):
            score = _checked(criterion.score_cuts(rows, rank, item, cut), item)
        if placement != 2:
            return score
        # A branch of their own counts as two splits: of known from missing values, and then of the known.
        apart, with_gaps = np.zeros(len(rows)), self._n_missing.nonzero()[0]
        apart[with_gaps] = self.known_or_not(with_gaps).placed(1)
        share = rows.total() / self._rows.total() if criterion.per_row else np.ones(len(rows))
        return apart.take(item) + score * share.take(item)

    def known_or_not(self, item: Ints) -> RowScores:
        """For each of some items, the candidate with all values in one branch."""
        return self.groupings(item, np.zeros(len(item), np.int64), np.zeros(self._start[-1], np.int64), 1)

    def groupings(self, item: Ints, first: Ints, branch: Ints, n_branches: int) -> RowScores:
        """Candidate `c` gives `branch[first[c] + v]` to value `v` of its item."""

        def blocks(some: Ints, placement: int) -> Iterator[tuple[Ints, RowGroups]]:
            """Blocks of the candidates, as their items and their branches."""
            (rows, value), count = self._by_target, max(n_branches, placement + 1)
            for block in blocks_of(lengths(rows.start).take(item.take(some))):
                own = item.take(some[block])
                divided = _divide(rows.start, value, own, first.take(some[block]), branch, placement, count)
                yield own, rows.regrouped(*divided)

        def score(some: Ints, placement: int) -> Floats:
            (rows, value), found = self._by_target, []
            if placement == LEFT_OUT and self._n_missing.any():
                rows = rows.regrouped(offsets(lengths(rows.start) - self._n_missing), (value >= 0).nonzero()[0])
            for own, branches in blocks(some, placement):
                used, group = np.unique(own, return_inverse=True)
                found.append(_checked(self._criterion.score_branches(rows.take(used), group, branches), group))
            return np.concatenate(found)

        def estimate(some: Ints, placement: int) -> Floats:
            found = [estimates(self._criterion, branches)[:, -1] for _, branches in blocks(some, placement)]
            return np.concatenate(found).reshape(len(some), -1)[:, :n_branches]

        return RowScores(np.arange(len(item)), score, estimate)


def _checked(found: Floats, candidates: Ints) -> Floats:
    score = np.ascontiguousarray(found, float)
    if score.shape != candidates.shape:
        raise StrategyError(f"it gave scores of shape {score.shape} for {len(candidates)} candidates")
    if np.isnan(score.max()):
        raise StrategyError("it gave NaN for a split. Look for 0 / 0 or 0 * log(0) in its formula.")
    return score


@kernel
def _divide(
    start: Ints, value: Ints, item: Ints, first: Ints, branch: Ints, placement: int, count: int
) -> tuple[Ints, Ints]:
    """The rows in each of the `count` branches of some candidates, in their order, as a ragged array."""
    divided = np.zeros(len(item) * count + 2, np.int64)
    rows = np.empty(0, np.int64)
    for is_filling in (False, True):  # A counting sort. Filling moves each branch's offset up by one place.
        for candidate in range(len(item)):
            for row in range(start[item[candidate]], start[item[candidate] + 1]):
                own = value[np.uint64(row)]
                side = placement if own < 0 else branch[np.uint64(first[candidate] + own)]
                if side >= 0:
                    place = np.uint64(candidate * count + side + 2 - is_filling)
                    if is_filling:
                        rows[np.uint64(divided[place])] = row
                    divided[place] += 1
        if not is_filling:
            for at in range(1, len(divided)):
                divided[at] += divided[at - 1]
            rows = np.empty(divided[-1], np.int64)
    return divided[:-1], rows
