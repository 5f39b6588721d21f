"""What the engine is asked to do: strategies prepared for one tree, and what follows from their declarations."""

import functools

import attrs
import numpy as np

from dtframework.arrays import Bools, Ints
from dtframework.constraints.base import Constraint
from dtframework.criteria.base import ImpurityCriterion, SplitCriterion
from dtframework.criteria.rows import RowCriterion
from dtframework.data import Kind, Schema
from dtframework.errors import blame
from dtframework.missing.base import MissingValuePolicy
from dtframework.nodes.bounds import constraints_with
from dtframework.nodes.summary import Objective
from dtframework.sources.base import Items, Need, Shortcuts
from dtframework.splitters.base import MOST_EXHAUSTIVE, Splitter
from dtframework.stopping.base import StoppingRule


@attrs.frozen(eq=False, slots=False)
class Plan:
    """The strategies to grow a tree with. Only here does the engine ask which hooks they have.

    Attributes:
        max_features: How many random features each node tries; None for all.
        spreads: Whether some rows may be split into fractions.
        may_lack: The only features that a row given to the tree can lack, if that is known.
    """

    schema: Schema
    criterion: SplitCriterion
    objective: Objective
    numeric_splitter: Splitter
    categorical_splitter: Splitter
    rules: tuple[StoppingRule, ...]
    policy: MissingValuePolicy
    max_features: int | None
    spreads: bool
    may_lack: Bools | None = None

    @functools.cached_property
    def row_criterion(self) -> RowCriterion | None:
        """The criterion, if it needs the rows."""
        return self.criterion if isinstance(self.criterion, RowCriterion) else None

    @functools.cached_property
    def shortcuts(self) -> Shortcuts:
        """The ways to skip cuts that the criterion and the policy allow."""
        criterion, policy, n_classes = self.criterion, self.policy, len(self.schema.classes)
        is_one_number = n_classes == 2 if n_classes else criterion.centred
        quadratic = criterion.quadratic and criterion.concave and criterion.default_statistics and is_one_number
        terms, square_term, counts = None, False, 1.5 ** np.arange(-40, 60)
        if isinstance(criterion, ImpurityCriterion) and criterion.default_statistics and n_classes > 1:
            with blame(criterion):
                if not quadratic and (found := criterion.term(counts.copy())) is not None:
                    terms, square_term = criterion, criterion.concave and np.array_equal(found, counts * counts)
        return Shortcuts(
            quadratic=bool(quadratic),
            terms=terms,
            square_term=bool(square_term),
            bounds=bool(criterion.concave and criterion.bounds),
            fixed=bool(policy.fixed),
            either_side=bool(policy.fixed and policy.either_side),
            apart=bool(policy.fixed and policy.apart),
            known_or_not=bool(policy.splits_on_missing),
            every_feature=criterion.overrides("compare"),
            subsets_up_to=int(self.categorical_splitter.subsets_up_to),
        )

    @functools.cached_property
    def cuts_categories(self) -> bool:
        """Whether a source may put categories in order itself, and then cut them just as numbers are cut."""
        criterion, shortcuts, n_classes = self.criterion, self.shortcuts, len(self.schema.classes)
        can_estimate = shortcuts.quadratic or (shortcuts.terms is not None and criterion.concave)
        both_cut = 0 < shortcuts.subsets_up_to <= MOST_EXHAUSTIVE and not self.numeric_splitter.overrides("propose")
        gaps_are_simple = shortcuts.fixed and not (self.policy.spreads or self.policy.imputes)
        if not (self.categorical.any() and can_estimate and both_cut and gaps_are_simple) or criterion.rejects:
            return False
        # Categories then share a batch with numbers, so no strategy may treat the two differently.
        if self.rejects or self.rescores or self.false_first is not None:
            return False
        sizes = 2.0 ** np.arange(40)
        for rule in self.rules_for["least_rows"]:
            with blame(rule):
                if np.any(rule.least_rows(sizes, n_classes, True) != rule.least_rows(sizes, n_classes, False)):
                    return False
        with blame(criterion):
            if n_classes > 2:  # Only one subset is shown, so it must be the best wherever the gaps go.
                return criterion.order(np.ones((2, n_classes))) is None and (shortcuts.either_side or shortcuts.apart)
            # A key may also fall as the mean rises, which would swap the branches.
            key = criterion.order(np.array([[2.0, 1], [1, 2]] if n_classes else [[1.0, -1, 1], [1, 1, 1]]))
            return key is not None and bool(key[0] < key[1])

    @functools.cached_property
    def rules_for(self) -> dict[str, list[StoppingRule]]:
        """The rules that have each hook."""
        hooks = ("before", "least_rows", "allows", "after", "keeps")
        return {hook: [rule for rule in self.rules if rule.overrides(hook)] for hook in hooks}

    @functools.cached_property
    def constraints_for(self) -> dict[str, list[tuple[Constraint, Bools]]]:
        """The constraints that have each hook, each with the features that it governs."""
        hooks = ("features", "allows", "bounds")
        return {hook: constraints_with(hook, self.objective, self.schema) for hook in hooks}

    @functools.cached_property
    def rejects(self) -> bool:
        """Whether a rule or a constraint has `allows`."""
        return bool(self.rules_for["allows"] or self.constraints_for["allows"])

    @functools.cached_property
    def limit_names(self) -> str:
        """The rules and constraints that can leave a node without any candidate."""
        names = [rule.name for rule in self.rules_for["least_rows"] + self.rules_for["allows"]]
        names += [type(one).__name__ for one, _ in self.constraints_for["features"] + self.constraints_for["allows"]]
        return " | ".join(dict.fromkeys(names))

    @functools.cached_property
    def rescores(self) -> bool:
        """Whether the criterion has `rescore`."""
        return self.criterion.overrides("rescore")

    @functools.cached_property
    def governed(self) -> Bools:
        """Which features a constraint governs."""
        none = np.zeros(len(self.categorical), bool)
        return functools.reduce(np.logical_or, (one.governs(self.schema) for one in self.objective.constraints), none)

    @functools.cached_property
    def false_first(self) -> Bools | None:
        """The boolean features whose branches a constraint needs in order; None if there are none."""
        if not (self.constraints_for["allows"] or self.constraints_for["bounds"]):
            return None
        booleans = self.governed & [feature.kind is Kind.BOOLEAN for feature in self.schema.features]
        return booleans if booleans.any() else None

    @functools.cached_property
    def categorical(self) -> Bools:
        """Which features are categorical."""
        return np.array([feature.is_categorical for feature in self.schema.features])

    def splitter(self, categorical: bool) -> Splitter:
        """The splitter for one kind of feature."""
        return self.categorical_splitter if categorical else self.numeric_splitter

    @functools.cached_property
    def shortlisted(self) -> Bools:
        """Which features a source may make a shortlist for."""
        takes_cuts = self.shortcuts.has_shortlist and not self.numeric_splitter.overrides("propose")
        return np.where(self.categorical, self.cuts_categories, takes_cuts)

    def items(self, nodes: Ints, wanted: Bools | None = None, need: Need = Need.VALUES) -> list[Items]:
        """The items of some nodes: those of ordered features, then the categorical ones.

        Where `need` is for cuts, a splitter that proposes its own candidates raises it.
        """
        return [Items(nodes, features, kind, wanted, needs[need]) for features, kind, needs in self._kinds]

    @functools.cached_property
    def _kinds(self) -> list[tuple[Ints, bool, list[Need]]]:
        """For each kind of feature: the features, whether they are categorical, and what each `Need` is raised to."""
        kinds = []
        for kind in (False, True):
            if len(features := (self.categorical == kind).nonzero()[0]):
                own = Need.VALUES if self.splitter(kind).overrides("propose") else Need.CUTS
                first = Need.BEST_CUTS if self.shortlisted[features[0]] else own
                kinds.append((features, kind, [first, own, Need.SUMS, Need.VALUES]))
        return kinds
