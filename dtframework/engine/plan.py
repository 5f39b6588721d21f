"""What the engine is asked to do: strategies prepared for one dataset."""

import functools

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats, Ints
from dtframework.criteria.base import SplitCriterion
from dtframework.data import Dataset, Feature, Kind
from dtframework.data.matrix import Matrix
from dtframework.engine.terms import Terms
from dtframework.errors import blame
from dtframework.missing.base import MissingValuePolicy
from dtframework.nodes.flow import Flow
from dtframework.nodes.summary import Objective
from dtframework.splitters.base import Splitter
from dtframework.stopping.base import SLACK, StoppingRule
from dtframework.workers import Workers


@attrs.frozen(eq=False, slots=False)
class Plan:
    """A dataset and the strategies to grow it with. `max_features` is a count, or None for all.

    A tree that never `meets_gaps`, as when it only scores a fold of complete rows, is spared the search for surrogates.
    """

    data: Dataset
    criterion: SplitCriterion
    objective: Objective
    numeric_splitter: Splitter
    categorical_splitter: Splitter
    rules: tuple[StoppingRule, ...]
    policy: MissingValuePolicy
    max_features: int | None
    seed: int
    workers: Workers
    meets_gaps: bool = True

    @functools.cached_property
    def values(self) -> Matrix:
        """The data's values, for kernels."""
        return Matrix.of(self.data.values)

    @functools.cached_property
    def categorical(self) -> Bools:
        """Which features are categorical."""
        return np.array([feature.is_categorical for feature in self.data.schema.features])

    @functools.cached_property
    def kinds(self) -> list[tuple[bool, Ints]]:
        """The ordered features, then the categorical ones, leaving out a kind that has none."""
        both = ((kind, (self.categorical == kind).nonzero()[0]) for kind in (False, True))
        return [(kind, features) for kind, features in both if len(features)]

    @functools.cached_property
    def stepped(self) -> list[tuple[int, Feature]]:
        """The ordered features that are not plain numbers, with their positions."""
        features = enumerate(self.data.schema.features)
        return [(at, feature) for at, feature in features if feature.is_time or feature.kind is Kind.ORDERED]

    @functools.cached_property
    def spreads(self) -> bool:
        """Whether some row may be split into fractions."""
        return self.policy.spreads and bool(np.isnan(self.data.values).any())

    @functools.cached_property
    def row_size(self) -> float:
        """The size that every entry has; 0 if sizes differ."""
        weights = self.data.frequency
        return float(weights[0]) if not self.spreads and (weights == weights[0]).all() else 0.0

    @functools.cached_property
    def is_weighted(self) -> bool:
        """Whether a node's evidence may differ from its rows or its weight."""
        return any(
            given is not None for given in (self.data.sample_weight, self.data.copies, self.objective.class_weight)
        )

    @functools.cached_property
    def weight(self) -> float:
        """The weight of all rows."""
        return float(self.objective.weights(self.data, Flow.root(self.data.frequency)).sum())

    @functools.cached_property
    def equal_weights(self) -> bool:
        """Whether all sample weights are equal."""
        return self.data.sample_weight is None or not np.ptp(self.data.sample_weight)

    @functools.cached_property
    def counts_classes(self) -> bool:
        """Whether the statistics are plain class weights."""
        return bool(self.data.schema.classes) and not self.criterion.overrides("statistics")

    @functools.cached_property
    def sums_are_exact(self) -> bool:
        """Whether all sums are whole numbers, which add up the same in any order."""
        weights = self.data.frequency
        whole = self.row_size % 1 == 0 if self.row_size else not self.spreads and not (weights % 1).any()
        return self.counts_classes and not self.is_weighted and whole

    @functools.cached_property
    def judges_cuts(self) -> bool:
        """Whether some rule has to see every cut."""
        return not all(rule.categories_only for rule in self.at["allows"])

    @functools.cached_property
    def may_skip(self) -> bool:
        """Whether a cut can be skipped once it is known to lie between better ones."""
        return self.criterion.concave and not self.judges_cuts and not self.policy.imputes

    @functools.cached_property
    def cuts_only(self) -> bool:
        """Whether the candidates of ordered features are simply all thresholds."""
        return not self.numeric_splitter.overrides("propose") and not self.categorical.all()

    @functools.cached_property
    def terms(self) -> Terms | None:
        """The criterion's terms by count, if it has them and class weights are counts of equal rows."""
        plain = self.counts_classes and self.row_size and self.objective.class_weight is None and self.equal_weights
        if not (plain and self.criterion.overrides("term")) or self.judges_cuts or self.policy.imputes:
            return None
        with blame(self.criterion):
            return Terms.of(self.criterion, len(self.data), self.row_size, len(self.data.schema.classes))

    @functools.cached_property
    def at(self) -> dict[str, list[StoppingRule]]:
        """The rules that use each hook."""
        hooks = ("before", "least_rows", "allows", "after", "keeps")
        return {hook: [rule for rule in self.rules if rule.overrides(hook)] for hook in hooks}

    def splitter(self, categorical: bool) -> Splitter:
        """The splitter for one kind of feature."""
        return self.categorical_splitter if categorical else self.numeric_splitter

    def least_rows(self, known: Floats, categorical: bool) -> Floats:
        """The fewest rows that a branch may hold, for items with `known` rows. Never 0."""
        least = np.full(len(known), 1e-300)
        for rule in self.at["least_rows"]:
            with blame(rule):
                limit = rule.least_rows(known, len(self.data.schema.classes), categorical)
                np.maximum(least, limit * SLACK, out=least)
        return least
