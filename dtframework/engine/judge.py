"""Scoring blocks of candidates and keeping each item's best: the step from sums to a choice."""

from collections.abc import Iterator

import numpy as np

from dtframework.arrays import Floats, Ints, kernel, lean
from dtframework.engine.plan import Plan
from dtframework.engine.scan import Items
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import LEFT_OUT, Gaps
from dtframework.stopping.base import SLACK, Candidates, as_mask

U = np.uint64
TIE = 1e-12
"""Scores this close, relative to their size or the criterion's `scale`, differ only by rounding."""


class Judge:
    """Holds each item's best `score` so far, with its `placement` of missing rows and its `n_branches`.

    Blocks are `(branches, statistics + 1, n)` tallies of the rows that have a value.
    """

    def __init__(
        self, plan: Plan, items: Items, scale: Floats, categorical: bool, detailed: bool, share: Floats
    ) -> None:
        self.share = share.take(items.node)
        self.plan, self.items, self.categorical = plan, items, categorical
        self.scale = scale.take(items.node)
        self.least = plan.least_rows(items.known[:, -1], categorical)
        self.least_side = np.maximum(self.least, SLACK) if plan.spreads else self.least
        self.gaps = items.missing[:, -1] > 0
        self.has_gaps = bool(self.gaps.any())
        self.score: Floats = np.full(len(self.gaps), -np.inf)
        self.placement = np.full(len(self.gaps), LEFT_OUT)
        self.n_branches = np.zeros(len(self.gaps), np.int64)
        self._winners: list[tuple[Ints, Floats]] | None = [] if detailed else None

    def consider(
        self, item: Ints, block: Floats, whole: Floats, typical: Ints | None = None, placed: Ints | None = None
    ) -> Ints:
        """Score candidates, grouped by item, and return the positions of those that are now their item's best.

        `whole` is the sum of the branches. `placed` places the missing rows in place of the policy.
        """
        score, placement = self.scores(item, block, whole, typical, placed)
        won = _improve(item, score, self.scale, self.score)
        winners = item.take(won)
        if placement is None and not self.has_gaps:
            self.n_branches[winners] = len(block)
        else:
            self.placement[winners] = home = LEFT_OUT if placement is None else placement[won]
            self.n_branches[winners] = len(block) + (home == len(block))
        if self._winners is not None:
            self._winners.append((winners, block.take(won, 2)))
        return won

    def scores(
        self, item: Ints, block: Floats, whole: Floats, typical: Ints | None = None, placed: Ints | None = None
    ) -> tuple[Floats, Ints | None]:
        """The candidates' scores, and the placement of missing rows that gave each, if any were placed."""
        if self.plan.workers.cancelled:
            raise KeyboardInterrupt
        some = self.gaps.take(item).nonzero()[0] if self.has_gaps else item[:0]
        if self.plan.policy.imputes or len(some) == len(item):
            return self._best_placement(item, block, whole, typical, placed)
        if not len(some):
            return self._score(item, block, whole), None
        score, placement = np.empty(len(item)), np.full(len(item), LEFT_OUT)
        full = (~self.gaps.take(item)).nonzero()[0]
        score[full] = self._score(item[full], block.take(full, 2), whole.take(full, 1))
        score[some], placement[some] = self._best_placement(
            item[some], block.take(some, 2), whole.take(some, 1), None, None if placed is None else placed[some]
        )
        return score, placement

    def best_sums(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Groups of items, with the sums of their best split's children and of the rows that it left out."""
        done = np.zeros(len(self.score), bool)
        for item, block in reversed(self._winners or []):
            last = ~done[item]
            done[item] = True
            for new in (False, True):
                some = (last & ((self.placement[item] == len(block)) == new)).nonzero()[0]
                if len(some):
                    branch, missing = self.placement[item[some]], self.items.missing[item[some]].T
                    children = block.take(some, 2)
                    if self.has_gaps:
                        children = _place(children, missing * (branch >= 0), np.maximum(branch, 0))
                    yield item[some], _view(children), (missing * (branch < 0))[:-1].T

    def sizes(self, block: Floats) -> Floats:
        """`(n, branches)` how heavy the branches are."""
        return self.plan.criterion.weight(_view(block)) if self.plan.is_weighted else block[:, -1].T

    def _best_placement(
        self, item: Ints, block: Floats, whole: Floats, typical: Ints | None, placed: Ints | None
    ) -> tuple[Floats, Ints]:
        policy, missing = self.plan.policy, self.items.missing.T.take(item, 1)
        everything, rounding = whole + missing, TIE * self.scale.take(item)
        best, placement = np.full(len(item), -np.inf), np.full(len(item), LEFT_OUT)
        score: Floats
        with blame(policy):
            gaps = Gaps(_view(block), self.sizes(block), missing[:-1].T, typical)
            for branch in policy.placements(gaps) if placed is None else [placed]:
                if np.ndim(branch) == 0 and branch == LEFT_OUT:
                    weight = self.plan.criterion.weight
                    score = self._score(item, block, whole) * (weight(whole[:-1].T) / weight(everything[:-1].T))
                else:
                    score = self._score(item, _place(block, missing, branch), everything)
                better = score - rounding > best
                best, placement = np.where(better, score, best), np.where(better, branch, placement)
        return best, placement

    def _score(self, item: Ints, block: Floats, whole: Floats) -> Floats:
        """The criterion's scores, with `-inf` for candidates that a rule rejects."""
        criterion, children = self.plan.criterion, _view(block)
        with blame(criterion):
            score = np.array(criterion.score(_view(whole[None])[:, 0], children), float)
            if score.shape != item.shape:
                raise StrategyError(f"score gave shape {score.shape} for {len(item)} candidates, not {item.shape}")
            for rule in self.plan.at["allows"] if self.categorical or self.plan.judges_cuts or len(block) > 2 else ():
                with blame(rule):
                    allowed = rule.allows(Candidates(children, block[:, -1].T, self.categorical, self.share.take(item)))
                    score = np.where(as_mask(allowed, len(item)), score, -np.inf)
            if (bad := _screen(block, item, self.least, SLACK * self.plan.spreads, score)) >= 0:
                raise StrategyError(
                    f"it gave NaN for the split {children[bad].tolist()}. Look for 0 / 0 or 0 * log(0) in its formula."
                )
        return score


def _view(block: Floats) -> Floats:
    """A block as strategies see it: `(n, branches, statistics)`, and read-only."""
    children = block[:, :-1].transpose(2, 0, 1)
    children.setflags(write=False)
    return children


def _place(block: Floats, missing: Floats, branch: Ints | int) -> Floats:
    """A block with the missing rows added to one branch of each candidate."""
    lowest, highest = (branch, branch) if isinstance(branch, int) else (branch.min(), branch.max())
    if lowest == highest == len(block):
        return np.concatenate([block, missing[None]])
    if lowest < 0 or highest >= len(block):
        raise StrategyError(f"it placed missing values outside the {len(block)} branches of a split")
    placed = block.copy()
    if lowest == highest:
        placed[lowest] += missing
    else:
        placed[branch, :, np.arange(block.shape[2])] += missing.T
    return placed


@lean
def _screen(block: Floats, item: Ints, least: Floats, whole_row: float, score: Floats) -> int:
    """Reject candidates with a branch below `least` rows, or without two of `whole_row`. Find a NaN, or -1."""
    rows, bad = block.shape[1] - 1, -1
    for branch in range(len(block)):
        for candidate in range(len(score)):
            fits = block[branch, rows, candidate] >= least[U(item[candidate])]
            score[candidate] = score[candidate] if fits else -np.inf
    for candidate in range(len(score)):
        if whole_row:
            large = 0
            for branch in range(len(block)):
                large += block[branch, rows, candidate] >= whole_row
            score[candidate] = score[candidate] if large >= 2 else -np.inf
        if score[candidate] != score[candidate] and bad < 0:
            bad = candidate
    return bad


@kernel
def _improve(item: Ints, score: Floats, scale: Floats, best: Floats) -> Ints:
    """Raise `best` where a candidate beats it by more than rounding; return the winning candidates."""
    won, count, current, bar = np.empty(len(item), np.int64), 0, -1, 0.0
    for candidate in range(len(item)):
        if item[candidate] != current:
            current = item[candidate]
            bar = best[current] + TIE * max(scale[current], abs(best[current])) if best[current] > -np.inf else -np.inf
        if score[candidate] > bar:
            best[current] = score[candidate]
            bar = score[candidate] + TIE * max(scale[current], abs(score[candidate]))
            count -= count > 0 and item[won[count - 1]] == current
            won[count] = candidate
            count += 1
    return won[:count]
