"""`Asides`: which branches say where missing and unseen values go, and the notes that cover the others."""

import functools
from collections.abc import Iterable

import numpy as np

from dtframework.nodes.splits import REFUSE, SPREAD, STOP
from dtframework.views.outline import Branch, Outline


class Asides:
    """Names missing values at the splits where training saw some, and wherever the note would be untrue."""

    def __init__(self, outline: Outline, *, unseen: bool = False) -> None:
        """If `unseen`, also name the branches that unseen categories take, unless the note covers them."""
        store, inner = outline.store, ~outline.store.is_leaf
        first = store.child_start[:-1]
        by_weight = np.lexsort((-store.summary.weight[1:], store.parent[1:])) + 1
        self._largest = np.zeros(len(store), np.int64)
        self._largest[inner] = by_weight[first[inner] - 1]
        # Refused rows, and unseen categories that stop at a node, have no branch on which to say otherwise.
        self._refuses = REFUSE in store.missing
        self._unseen, self._unseen_stop = unseen, STOP in store.splits.otherwise[store.split_start[:-1][inner]]
        complete = inner & ~store.has_gaps & (not self._refuses)
        follows, spreads = complete & (first + store.missing == self._largest), complete & (store.missing == SPREAD)
        self._spreads = spreads.sum() > follows.sum()
        self._is_covered = spreads if self._spreads else follows
        self._outline = outline

    def names_missing(self, node: int) -> bool:
        """Whether the branches of a node say where missing values go."""
        return not self._is_covered[node]

    def _names_unseen(self, node: int, parent: int) -> bool:
        return self._unseen and (self._unseen_stop or node != self._largest[parent])

    def of(self, branch: Branch) -> str:
        """The words after a branch's test, such as `or missing`."""
        if branch.condition is None:
            return ""
        missing, unseen = self.names_missing(branch.parent), self._names_unseen(branch.node, branch.parent)
        return branch.condition.aside(missing=missing, unseen=unseen, starred=True)

    def rule(self, branch: Branch) -> str:
        """All the conditions on the way to a branch's end, each with what `of` says at any split on its feature."""
        missing, unseen = self._named_above[branch.node]
        if branch.stops:
            missing |= 1 << self._outline.column(branch.node)
        texts = (
            condition.text(aside=condition.aside(missing=bool(missing >> at & 1), unseen=bool(unseen >> at & 1)))
            for at, condition in branch.path.items()
        )
        return " and ".join(texts) or "all rows"

    @functools.cached_property
    def _named_above(self) -> list[tuple[int, int]]:
        """For each node, a bit for each feature whose missing values its path names; and the same for unseen ones."""
        named = [(0, 0)]
        for node, parent in enumerate(self._outline.store.parent.tolist()[1:], 1):
            (missing, unseen), bit = named[parent], 1 << self._outline.column(parent)
            is_named = self.names_missing(parent), bool(self._names_unseen(node, parent))
            named.append((missing | bit * is_named[0], unseen | bit * is_named[1]))
        return named

    def notes(self, branches: Iterable[Branch], place: str = "branch") -> list[str]:
        """Sentences for all that `of` leaves unsaid about some branches. A `place` is what holds a branch's words."""
        tests = [(branch, branch.condition) for branch in branches if branch.condition]
        covered = {branch.parent for branch, _ in tests if not self.names_missing(branch.parent)}
        largest = "take the heaviest branch" if self._outline.is_weighted else "take the branch with the most rows"
        ways = {}
        if covered:
            first = "follow surrogate splits, or else " * any(map(self._outline.has_surrogates, covered))
            ways["missing"] = first + ("are shared among the branches by size" if self._spreads else largest)
        if self._unseen and any(
            "unseen" in test.aside() and not self._names_unseen(b.node, b.parent) for b, test in tests
        ):
            ways = {"missing and unseen": largest} if ways.get("missing") == largest else ways | {"unseen": largest}
        notes = [f"{what.capitalize()} values {way}, unless a {place} says otherwise." for what, way in ways.items()]
        if any(test.detours and "*" in self.of(branch) for branch, test in tests):
            notes.append("* Unless a surrogate split places the row first.")
        return notes + ["A missing value is an error at any split that needs it."] * self._refuses
