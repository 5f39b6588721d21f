"""Scoring blocks of candidates, and keeping the best of each item."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, kernel
from dtframework.engine.constraining import rejected_by
from dtframework.engine.plan import Plan
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import LEFT_OUT, Gaps
from dtframework.sources.base import Block, Cuts, RowScores
from dtframework.stopping.base import Candidates, Frontier, as_mask
from dtframework.support.tolerance import SLACK, TIE


class Tallies(NamedTuple):
    """Candidates with the same number of branches, grouped by item, before rows without a value are placed.

    Attributes:
        item: Each one's item, as `node * features + feature`.
        categorical: Whether those are categorical.
        branches: `(branches, statistics + 1, n)` the tallies of the rows that have a value.
        known: `(statistics + 1, n)` the same for all branches together.
        missing: The same of the rows without a value; None if no candidate has any.
        typical: If the policy `imputes`, the branch of the typical value. For cuts, by default, the heavier side.
        placed: The branch for missing values, if the splitter chose it.
        by_rows: Their scores, for a criterion that needs the rows.
    """

    item: Ints
    categorical: bool
    branches: Floats
    known: Floats
    missing: Floats | None = None
    typical: Ints | None = None
    placed: Ints | None = None
    by_rows: RowScores | None = None

    def take(self, some: Ints) -> "Tallies":
        """Some of the candidates."""
        item, *rest = (None if field is None else field.take(some, -1) for field in (self.item, *self[2:]))
        return Tallies(item, self.categorical, *rest)  # type: ignore[arg-type]


class CandidateScorer:
    """Holds, by item, the best `score` so far with its `placement` of missing rows and its `n_branches`.

    Threads share it, but never an item.

    Attributes:
        overruled: Whether the `allows` of a rule or a constraint has rejected a candidate of the item.
    """

    def __init__(self, plan: Plan, frontier: Frontier, detailed: bool) -> None:
        self.plan, self.frontier, self.factor, self.width = plan, frontier, frontier.factor, len(plan.categorical)
        with blame(plan.criterion):
            self.scale = np.array(plan.criterion.scale(frontier.sums), float).reshape(len(frontier.rows))
        size = len(self.scale) * self.width
        self.score, self.overruled = np.full(size, -np.inf), np.zeros(size, bool)
        self.placement, self.n_branches = np.zeros((2, size), np.int32)
        self._detailed, keeps_winners = detailed, detailed or plan.constraints_for["bounds"]
        self._winners: list[tuple[Tallies, Ints | None]] | None = [] if keeps_winners else None

    def least_on_each_side(self, known: Floats) -> Floats | None:
        """As `least_rows` for a cut, both of whose sides must also hold a whole row."""
        least = self.least_rows(known, False)
        if self.plan.spreads:
            return np.full(len(known), SLACK) if least is None else np.maximum(least, SLACK)
        return least

    def least_rows(self, known: Floats, categorical: bool) -> Floats | None:
        """The fewest rows that the rules let a branch hold, for items with `known` rows; None if they set no limit."""
        least = None
        for rule in self.plan.rules_for["least_rows"]:
            with blame(rule):
                limit = rule.least_rows(known, len(self.plan.schema.classes), categorical) * SLACK
                least = np.maximum(np.zeros(len(known)) if least is None else least, limit)
        return least

    def of_cuts(self, cuts: Cuts, block: Block, categorical: bool, factor: Floats | None) -> Tallies:
        """A block of cuts as candidates, with their sums multiplied by their nodes' `factor`."""
        owner, tallies = block.owner, block.tallies
        missing = cuts.missing.T.take(owner, 1) if cuts.missing[:, -1].any() else None
        if factor is not None:
            factor = factor.take(cuts.node).take(owner)
            tallies[:, :-1] *= factor
            if missing is not None:
                missing[:-1] *= factor
        item = (cuts.node * self.width + cuts.feature).take(owner)
        return Tallies(item, categorical, tallies[:2], tallies[2], missing, by_rows=block.by_rows)

    def enter(self, candidates: Tallies) -> Ints:
        """Score candidates, and return the positions of those that are now their item's best."""
        score, placement = self._scores(candidates, by_rules=True)
        won = improve(candidates.item, score, self.scale, self.width, self.score)
        item, count = candidates.item.take(won), len(candidates.branches)
        if placement is None:
            self.placement[item], self.n_branches[item] = LEFT_OUT, count
        else:
            self.placement[item] = placement = placement.take(won)
            self.n_branches[item] = count + (placement == count)
        if self._winners is not None:
            self._winners.append((candidates if len(won) == len(score) else candidates.take(won), placement))
        return won

    def promising(self, cuts: Cuts, checkpoints: Iterable[Block]) -> tuple[Bools, Bools]:
        """No cut between two checkpoints beats the left side of the first together with the right of the second."""
        owners, scores, ceilings = [], [], []
        for block in checkpoints:
            candidates = self.of_cuts(cuts, block, False, self.factor)
            owners.append(block.owner)
            scores.append(self._scores(candidates, by_rules=True)[0])
            candidates.branches[1, :, :-1] = candidates.branches[1, :, 1:]
            ceilings.append(self._scores(candidates, by_rules=False)[0])
            ceilings[-1][-1] = np.inf  # Its neighbour is in the next block.
        owner, score, ceiling = (np.concatenate([np.empty(0, int), *parts]) for parts in (owners, scores, ceilings))
        best = np.full(len(cuts.node), -np.inf)
        np.maximum.at(best, owner, score)
        bar = self.bar(cuts, best).take(owner)
        return score >= bar, ceiling >= bar

    def scores(self, cuts: Cuts, block: Block, by_rules: bool) -> Floats:
        """As in `Scorer`."""
        return self._scores(self.of_cuts(cuts, block, False, self.factor), by_rules)[0]

    def bar(self, cuts: Cuts, best: Floats) -> Floats:
        """As in `Scorer`. Other threads' items are left out, as their scores may lag."""
        best = np.maximum(best, self.score[cuts.node * self.width + cuts.feature])
        if not self._detailed:
            by_node = np.full(len(self.scale), -np.inf)
            np.maximum.at(by_node, cuts.node, best)
            best = by_node.take(cuts.node)
        return best - 4 * TIE * np.maximum(self.scale.take(cuts.node), np.abs(best))  # type: ignore[no-any-return]

    def sums_of_children(self, items: Ints, start: Ints) -> Floats | None:
        """If a constraint needs them, the sums of the children of some items' best splits, which begin at `start`."""
        if not self.plan.constraints_for["bounds"]:
            return None
        sums = self.frontier.sums.take((items // self.width).repeat(np.diff(start)), axis=0)  # If one was not scored.
        for item, children, _ in self.best_sums(items):
            sums[start[items.searchsorted(item), None] + np.arange(children.shape[1])] = children
        return sums

    def best_sums(self, only: Ints | slice = slice(None)) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Groups of items, with the sums of their best split's children and of the rows that it left out."""
        done = np.ones(len(self.score), bool)
        done[only] = False
        for winners, placement in reversed(self._winners or []):
            is_best, count = ~done.take(winners.item), len(winners.branches)
            done[winners.item] = True
            is_new = None if placement is None or winners.missing is None else placement == count
            for mask in [is_best] if is_new is None else [is_best & ~is_new, is_best & is_new]:
                if not len(some := mask.nonzero()[0]):
                    continue
                item, _, branches, known, missing, *_ = winners if len(some) == len(mask) else winners.take(some)
                if missing is None or placement is None:
                    yield item, _as_children(branches), np.zeros(known[:-1].T.shape)
                else:
                    branch = placement.take(some)
                    placed = _place(branches, missing * (branch >= 0), np.maximum(branch, 0))
                    yield item, _as_children(placed), (missing * (branch < 0))[:-1].T

    def _scores(self, candidates: Tallies, by_rules: bool) -> tuple[Floats, Ints | None]:
        """The candidates' scores, and the placement of missing rows that gave each, if any were placed."""
        item, missing = candidates.item, candidates.missing
        with_gaps = item[:0] if missing is None else (missing[-1] > 0).nonzero()[0]
        if self.plan.policy.imputes or len(with_gaps) == len(item):
            return self._best_placement(candidates, by_rules)
        if not len(with_gaps):
            return self._score(candidates, candidates.branches, candidates.known, by_rules), None
        score, placement, is_complete = np.empty(len(item)), np.full(len(item), LEFT_OUT), np.ones(len(item), bool)
        is_complete[with_gaps] = False
        complete = candidates._replace(missing=None).take(is_complete.nonzero()[0])
        score[is_complete] = self._score(complete, complete.branches, complete.known, by_rules)
        score[with_gaps], placement[with_gaps] = self._best_placement(candidates.take(with_gaps), by_rules)
        return score, placement

    def _best_placement(self, candidates: Tallies, by_rules: bool) -> tuple[Floats, Ints]:
        item, _, branches, known, missing, typical, placed, _ = candidates
        policy, weight, children = self.plan.policy, self.plan.criterion.weight, _as_children(branches)
        missing = np.zeros(known.shape) if missing is None else missing
        everything, rounding = known + missing, TIE * self.scale.take(item // self.width)
        sizes = branches[:, -1].T if self.factor is None else weight(children)
        if policy.imputes and typical is None:  # The median lies on the heavier side.
            typical = (sizes[:, 0] < sizes[:, -1] * (1 - TIE)).astype(np.int64)
        best, placement = np.full(len(item), -np.inf), np.full(len(item), LEFT_OUT)
        with blame(policy):
            for branch in (
                policy.placements(Gaps(children, sizes, missing[:-1].T, typical)) if placed is None else [placed]
            ):
                if np.ndim(branch) == 0 and branch == LEFT_OUT:
                    score = self._score(candidates, branches, known, by_rules)
                    score = score * (weight(known[:-1].T) / weight(everything[:-1].T))
                else:
                    score = self._score(candidates, _place(branches, missing, branch), everything, by_rules, branch)
                better = score - rounding > best
                best, placement = np.where(better, score, best), np.where(better, branch, placement)
        return best, placement

    def _score(
        self, candidates: Tallies, branches: Floats, whole: Floats, by_rules: bool, placement: Ints | int = LEFT_OUT
    ) -> Floats:
        """The criterion's scores of candidates with these `branches`, and `-inf` for those that are rejected."""
        criterion, children, parent = self.plan.criterion, _as_children(branches), whole[:-1].T
        parent.setflags(write=False)
        with blame(criterion):
            if candidates.by_rows is None:
                score = np.array(criterion.score(parent, children), float)
            else:
                score = candidates.by_rows.placed(placement)
            if self.plan.rescores:
                score = np.array(criterion.rescore(score, self._shown(candidates, children, branches[:, -1])), float)
            if score.shape != (len(children),):
                raise StrategyError(
                    f"score gave shape {score.shape} for {len(children)} candidates, not ({len(children)},)"
                )
            if by_rules:
                self._apply_rules(candidates, children, branches[:, -1], placement, score)
            if (score.max() < np.inf) if self.factor is None else np.isfinite(score).all():
                return score
            # A branch can vanish in rounding, beside one that is 1e12 times as heavy.
            size = branches[:, -1].T if self.factor is None else criterion.weight(children)
            score[(size <= 0).any(axis=1)] = -np.inf if by_rules else np.inf
            if np.isnan(score.max()):
                split = children[np.isnan(score).argmax()].tolist()
                raise StrategyError(f"it gave NaN for the split {split}. Look for 0 / 0 or 0 * log(0) in its formula.")
        return score

    def _apply_rules(
        self, candidates: Tallies, children: Floats, rows: Floats, placement: Ints | int, score: Floats
    ) -> None:
        least = self.least_rows(candidates.known[-1], candidates.categorical)
        if least is not None:
            np.copyto(score, -np.inf, where=rows.min(axis=0) < least)
        if self.plan.spreads:  # Fragments of rows could otherwise be split without end.
            np.copyto(score, -np.inf, where=(rows >= SLACK).sum(axis=0) < 2)
        if self.plan.rejects:
            shown = self._shown(candidates, children, rows)
            for rule in self.plan.rules_for["allows"]:
                with blame(rule):
                    rejected = ~as_mask(rule.allows(shown), len(score)) & (score != -np.inf)
                score[rejected], self.overruled[candidates.item[rejected]] = -np.inf, True
            for constraint, governed in self.plan.constraints_for["allows"]:
                some = (governed.take(shown.feature) & (score != -np.inf)).nonzero()[0]
                if (n_known := len(candidates.branches)) < 2 or not len(some):
                    continue
                value = None
                if candidates.by_rows is not None:
                    value = candidates.by_rows.take(some).estimates(
                        np.broadcast_to(placement, len(score))[some], n_known
                    )
                some = rejected_by(self.plan, constraint, shown, some, n_known, value)
                score[some], self.overruled[candidates.item[some]] = -np.inf, True

    def _shown(self, candidates: Tallies, children: Floats, rows: Floats) -> Candidates:
        node, feature = np.divmod(candidates.item, self.width)
        return Candidates(children, rows.T, candidates.categorical, node, feature, self.frontier)


def _as_children(branches: Floats) -> Floats:
    """Tallies as strategies see them: `(n, branches, statistics)`, and read-only."""
    children = branches[:, :-1].transpose(2, 0, 1)
    children.setflags(write=False)
    return children


def _place(branches: Floats, missing: Floats, branch: Ints | int) -> Floats:
    """Tallies with the missing rows added to one branch of each candidate."""
    lowest, highest = (branch, branch) if isinstance(branch, int) else (branch.min(), branch.max())
    if lowest == highest == len(branches):
        return np.concatenate([branches, missing[None]])
    if lowest < 0 or highest >= len(branches):
        raise StrategyError(f"it placed missing values outside the {len(branches)} branches of a split")
    placed = branches.copy()
    if lowest == highest:
        placed[lowest] += missing
    else:
        placed[branch, :, np.arange(branches.shape[2])] += missing.T
    return placed


@kernel
def improve(item: Ints, score: Floats, scale: Floats, width: int, best: Floats) -> Ints:
    """Raise `best` where a candidate beats it by more than rounding. Returns each item's last such candidate."""
    won, count, current, size, bar = np.empty(len(item), np.int64), 0, -1, 0.0, 0.0
    for candidate in range(len(item)):
        if item[candidate] != current:
            current = item[candidate]
            size = scale[current // width]
            bar = best[current] + TIE * max(size, abs(best[current])) if best[current] > -np.inf else -np.inf
        if score[candidate] > bar:
            best[current] = score[candidate]
            bar = score[candidate] + TIE * max(size, abs(score[candidate]))
            count -= count > 0 and item[won[count - 1]] == current
            won[count] = candidate
            count += 1
    return won[:count]
