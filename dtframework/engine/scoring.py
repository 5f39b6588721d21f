"""Scoring blocks of candidates."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, filled
from dtframework.engine.constraining import rejected_by
from dtframework.engine.plan import Plan
from dtframework.engine.ties import first_best
from dtframework.errors import StrategyError, blame
from dtframework.missing.base import LEFT_OUT, Gaps
from dtframework.sources.base import Block, Cuts, RowScores
from dtframework.stopping.base import Candidates, Frontier, as_mask
from dtframework.support.tolerance import SLACK, TIE

_WORTH_PARTING = 1024  # Candidates. Among fewer, setting those with gaps apart costs more than it saves.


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
    """Scores the candidates of a frontier's nodes. Threads share it, but never an item.

    Attributes:
        detailed: Whether every item needs its own best candidate, and not only every node.
        saw_shortlist: Whether some candidates came from a shortlist.
        rejected: By item, whether the `allows` of a rule or a constraint has rejected a candidate. Empty without any.
        unanswered: Lists of items that the source left for a search without a shortlist.
    """

    def __init__(self, plan: Plan, frontier: Frontier, detailed: bool) -> None:
        self.plan, self.frontier, self.factor, self.width = plan, frontier, frontier.factor, len(plan.categorical)
        self._scale: Floats | None = None
        self.detailed, self.saw_shortlist = detailed, False
        self.rejected = np.zeros(len(frontier.rows) * self.width * plan.rejects, bool)
        self.unanswered: list[Ints] = []

    @property
    def scale(self) -> Floats:
        """The criterion's `scale` of each node."""
        if self._scale is None:
            with blame(criterion := self.plan.criterion):
                self._scale = np.array(criterion.scale(self.frontier.sums), float).reshape(len(self.frontier.rows))
        return self._scale

    def best(self, item: Ints, score: Floats, by_item: bool) -> Ints:
        """As `first_best`. A shortlist often leaves no rivals, and then there is no need for the scale."""
        if len(item) <= len(self.frontier.rows) * (self.width if by_item else 1):
            group = item if by_item else item // self.width
            if not np.count_nonzero(group[1:] <= group[:-1]):
                return (score > -np.inf).nonzero()[0]
        return first_best(item, score, self.scale, self.width, by_item)

    def reopen(self, node: Ints, feature: Ints) -> None:
        """As in `Scorer`."""
        self.unanswered.append(node * self.width + feature)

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
        missing = cuts.missing.T.take(owner, 1) if np.count_nonzero(cuts.missing[:, -1]) else None
        if factor is not None:
            factor = factor.take(cuts.node).take(owner)
            tallies[:, :-1] *= factor
            if missing is not None:
                missing[:-1] *= factor
        item = (cuts.node * self.width + cuts.feature)[owner]
        return Tallies(item, categorical, tallies[:2], tallies[2], missing, by_rows=block.by_rows)

    def promising(self, cuts: Cuts, checkpoints: Iterable[Block]) -> tuple[Bools, Bools]:
        """No cut between two checkpoints beats the left side of the first together with the right of the second."""
        owners, scores, ceilings = [], [], []
        for block in checkpoints:
            candidates = self.of_cuts(cuts, block, False, self.factor)
            owners.append(block.owner)
            scores.append(self.placed_scores(candidates, by_rules=True)[0])
            candidates.branches[1, :, :-1] = candidates.branches[1, :, 1:]
            ceilings.append(self.placed_scores(candidates, by_rules=False)[0])
            ceilings[-1][-1] = np.inf  # Its neighbour is in the next block.
        owner, score, ceiling = (np.concatenate([np.empty(0, int), *parts]) for parts in (owners, scores, ceilings))
        best = np.full(len(cuts.node), -np.inf)
        np.maximum.at(best, owner, score)
        bar = self.bar(cuts, best).take(owner)
        return score >= bar, ceiling >= bar

    def scores(self, cuts: Cuts, block: Block, by_rules: bool) -> Floats:
        """As in `Scorer`."""
        return self.placed_scores(self.of_cuts(cuts, block, False, self.factor), by_rules)[0]

    def bar(self, cuts: Cuts, best: Floats) -> Floats:
        """As in `Scorer`."""
        if not self.detailed:
            by_node = np.full(len(self.scale), -np.inf)
            np.maximum.at(by_node, cuts.node, best)
            best = by_node.take(cuts.node)
        return best - 4 * TIE * np.maximum(self.scale.take(cuts.node), np.abs(best))

    def placed_scores(self, candidates: Tallies, by_rules: bool = True) -> tuple[Floats, Ints | None]:
        """The candidates' scores, and the placement of missing rows that gave each, if any were placed."""
        item, missing = candidates.item, candidates.missing
        with_gaps = item[:0] if missing is None else missing[-1].nonzero()[0]
        if self.plan.policy.imputes or len(with_gaps) == len(item):
            return self._best_placement(candidates, by_rules)
        if missing is None or not len(with_gaps):
            return self._score(candidates, candidates.branches, candidates.known, by_rules), None
        if self.plan.shortcuts.either_side and len(item) < _WORTH_PARTING:  # Adding no rows to a side changes nothing.
            score, placement = self._best_placement(candidates, by_rules)
            return score, np.where(missing[-1], placement, LEFT_OUT)
        score, placement, is_complete = np.empty(len(item)), np.full(len(item), LEFT_OUT), np.ones(len(item), bool)
        is_complete[with_gaps] = False
        complete = candidates._replace(missing=None).take(is_complete.nonzero()[0])
        score[is_complete] = self._score(complete, complete.branches, complete.known, by_rules)
        score[with_gaps], placement[with_gaps] = self._best_placement(candidates.take(with_gaps), by_rules)
        return score, placement

    def _best_placement(self, candidates: Tallies, by_rules: bool) -> tuple[Floats, Ints]:
        item, _, branches, known, missing, typical, placed, _ = candidates
        policy, weight, children = self.plan.policy, self.plan.criterion.weight, as_children(branches)
        missing = np.zeros(known.shape) if missing is None else missing
        everything, rounding = known + missing, TIE * self.scale.take(item // self.width)
        sizes = branches[:, -1].T if self.factor is None else weight(children)
        if policy.imputes and typical is None:  # The median lies on the heavier side.
            typical = (sizes[:, 0] < sizes[:, -1] * (1 - TIE)).astype(np.int64)
        best, placement = filled(len(item), -np.inf), filled(len(item), LEFT_OUT)
        with blame(policy):
            for branch in (
                policy.placements(Gaps(children, sizes, missing[:-1].T, typical)) if placed is None else [placed]
            ):
                if not getattr(branch, "ndim", 0) and branch == LEFT_OUT:
                    score = self._score(candidates, branches, known, by_rules)
                    score = score * (weight(known[:-1].T) / weight(everything[:-1].T))
                else:
                    score = self._score(
                        candidates, with_missing(branches, missing, branch), everything, by_rules, branch
                    )
                better = score - rounding > best
                np.copyto(best, score, where=better)
                np.copyto(placement, branch, where=better)
        return best, placement

    def _score(
        self, candidates: Tallies, branches: Floats, whole: Floats, by_rules: bool, placement: Ints | int = LEFT_OUT
    ) -> Floats:
        """The criterion's scores of candidates with these `branches`, and `-inf` for those that are rejected."""
        criterion, children, parent = self.plan.criterion, as_children(branches), whole[:-1].T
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
            if np.count_nonzero(score < np.inf if self.factor is None else np.isfinite(score)) == len(score):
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
                self._reject(candidates, rejected.nonzero()[0], score)
            for constraint, governed in self.plan.constraints_for["allows"]:
                some = (governed.take(shown.feature) & (score != -np.inf)).nonzero()[0]
                if (n_known := len(candidates.branches)) < 2 or not len(some):
                    continue
                value = None
                if candidates.by_rows is not None:
                    value = candidates.by_rows.take(some).estimates(
                        np.broadcast_to(placement, len(score))[some], n_known
                    )
                self._reject(candidates, rejected_by(self.plan, constraint, shown, some, n_known, value), score)

    def _reject(self, candidates: Tallies, some: Ints, score: Floats) -> None:
        score[some], self.rejected[candidates.item[some]] = -np.inf, True

    def _shown(self, candidates: Tallies, children: Floats, rows: Floats) -> Candidates:
        node, feature = np.divmod(candidates.item, self.width)
        return Candidates(children, rows.T, candidates.categorical, node, feature, self.frontier)


def as_children(branches: Floats) -> Floats:
    """Tallies as strategies see them: `(n, branches, statistics)`, and read-only."""
    children = branches[:, :-1].transpose(2, 0, 1)
    children.setflags(write=False)
    return children


def with_missing(branches: Floats, missing: Floats, branch: Ints | int) -> Floats:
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
