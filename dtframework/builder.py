"""`Builder`: checks a recipe of strategies and runs it."""

import contextlib
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import attrs

from dtframework import default, presets, registry
from dtframework.building import planning, regrowing, running
from dtframework.constraints.base import Constraint
from dtframework.criteria.base import SplitCriterion
from dtframework.data import Dataset, Schema, Task, make_dataset
from dtframework.data.backends import backend_for
from dtframework.data.sampling import Sampling
from dtframework.data.weighting import class_weights, cost_matrix
from dtframework.engine.guided import Start
from dtframework.errors import DataError, StrategyError, blame
from dtframework.missing.base import MissingValuePolicy
from dtframework.nodes import editing
from dtframework.nodes.node import Node, Split
from dtframework.nodes.rowwise import refuse_partitions
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.pruning.base import Pruner, Training, as_pruner
from dtframework.registry.migration import unpickles_with_defaults
from dtframework.serializers.base import Serializer
from dtframework.splitters.base import Splitter
from dtframework.stopping.base import StoppingRule
from dtframework.support.parameters import number
from dtframework.tree import Tree
from dtframework.views.table import Records

_DEFAULT = default.recipe()


def _criterion(given: SplitCriterion | str) -> SplitCriterion:
    return registry.resolve(given, SplitCriterion)  # type: ignore[type-abstract]


def _splitter(given: Splitter | str) -> Splitter:
    return registry.resolve(given, Splitter)


def _policy(given: MissingValuePolicy | str) -> MissingValuePolicy:
    return registry.resolve(given, MissingValuePolicy)  # type: ignore[type-abstract]


def _serializer(given: Serializer | str | None) -> Serializer | None:
    return None if given is None else registry.resolve(given, Serializer)  # type: ignore[type-abstract]


def _listed(given: Any) -> Sequence[Any]:
    return () if given is None else given if isinstance(given, list | tuple) else [given]


def _rules(given: Any) -> tuple[StoppingRule, ...]:
    return tuple(registry.resolve(rule, StoppingRule) for rule in _listed(given))


def _constraints(given: Any) -> tuple[Constraint, ...]:
    return tuple(registry.resolve(constraint, Constraint) for constraint in _listed(given))


def _columns(schema: Schema) -> tuple[Any, ...]:
    return schema.task, [(feature.name, feature.kind) for feature in schema.features]


@unpickles_with_defaults
@attrs.frozen(kw_only=True)
class Builder:
    """A recipe for growing trees. Each strategy is an instance or a registered name, like `"tsallis:q=1.5"`.

    `Builder()` is the recommended recipe, from `dtframework.default`. A keyword replaces that one part of it.

    Attributes:
        criterion: Scores candidate splits.
        numeric_splitter: Proposes splits of numbers, times and ordered categories.
        categorical_splitter: Proposes splits of categories.
        stopping: A rule or a list of rules, in place of the preset's.
        missing: The policy for missing values.
        pruner: Simplifies the grown tree; a list applies several in turn; None for no pruning.
        constraints: What must hold for the whole tree: a `Constraint` or a list of them.
        monotone: 1 or -1 by feature: the prediction, or the probability of the last of two classes, never moves the
            other way. Adds `Monotone` to the constraints.
        serializer: The format that `Tree.save` falls back on.
        class_weight: A weight for each class, by label; or `"balanced"`.
        costs: The cost of each mistake, keyed by `(actual, predicted)`. Others cost 1.
        max_depth: Adds `MaxDepth` to the rules.
        max_leaves: The most leaves. A pruned tree with more is cut back to its `BestSubtree` of that size.
        min_samples_leaf: Adds `MinSamplesLeaf` to the rules.
        max_features: How many random features each node tries: a count, a fraction, `"sqrt"` or `"log2"`.
        n_jobs: How many threads to use; by default, one for each core. The tree does not depend on it.
        random_state: The seed for `max_features` and for folds.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.id3().build(dt.datasets.weather(), target="play")
        >>> tree.root.feature, tree.n_leaves
        ('outlook', 5)
    """

    criterion: SplitCriterion = attrs.field(default=_DEFAULT["criterion"], converter=_criterion)
    numeric_splitter: Splitter = attrs.field(default=_DEFAULT["numeric_splitter"], converter=_splitter)
    categorical_splitter: Splitter = attrs.field(default=_DEFAULT["categorical_splitter"], converter=_splitter)
    stopping: tuple[StoppingRule, ...] = attrs.field(default=_DEFAULT["stopping"], converter=_rules)
    missing: MissingValuePolicy = attrs.field(default=_DEFAULT["missing"], converter=_policy)
    pruner: Pruner | None = attrs.field(default=_DEFAULT["pruner"], converter=as_pruner)
    constraints: tuple[Constraint, ...] = attrs.field(default=(), converter=_constraints)
    monotone: Mapping[str, int] | None = attrs.field(default=None, hash=False)
    serializer: Serializer | None = attrs.field(default=None, converter=_serializer)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = attrs.field(default=None, hash=False)
    costs: Mapping[tuple[Any, Any], float] | None = attrs.field(default=None, hash=False)
    max_depth: int | None = None
    max_leaves: int | None = attrs.field(default=None, validator=attrs.validators.optional(number(1, whole=True)))
    min_samples_leaf: float | None = None
    max_features: int | float | Literal["sqrt", "log2"] | None = None
    n_jobs: int | None = None
    random_state: int | None = 0

    def __attrs_post_init__(self) -> None:
        if not self.numeric_splitter.numeric:
            raise StrategyError(f"{self.numeric_splitter!r} cannot be the numeric_splitter: it only splits categories.")
        if not self.categorical_splitter.categorical:
            raise StrategyError(f"{self.categorical_splitter!r} cannot be the categorical_splitter: it needs an order.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, numbers.Integral) and self.n_jobs):
            raise StrategyError(f"n_jobs must be a number of threads, or -1 for all cores, not {self.n_jobs!r}.")
        seed = self.random_state
        if seed is not None and not (isinstance(seed, numbers.Integral) and seed >= 0):
            raise StrategyError(f"random_state must be a whole number from 0, or None, not {seed!r}.")
        if isinstance(self.class_weight, str) and self.class_weight != "balanced":
            raise DataError(
                f"class_weight must be a dict from class to weight, or 'balanced', not {self.class_weight!r}."
            )
        planning.rules(self)
        planning.constraints(self)
        planning.count_features(self.max_features, 1)

    @classmethod
    def id3(cls, **keywords: Any) -> "Builder":
        """Quinlan's ID3: information gain, a branch per category, no pruning. Numbers get thresholds."""
        return cls(**presets.id3() | keywords)

    @classmethod
    def cart(cls, **keywords: Any) -> "Builder":
        """CART: Gini or variance, two branches, surrogates, and cost-complexity pruning by cross-validation."""
        return cls(**presets.cart() | keywords)

    @classmethod
    def c45(cls, **keywords: Any) -> "Builder":
        """Quinlan's C4.5, release 8: gain ratio, a branch per category, fractional rows, pessimistic pruning."""
        return cls(**presets.c45() | keywords)

    @classmethod
    def chaid(cls, **keywords: Any) -> "Builder":
        """Kass's CHAID: merged categories and Bonferroni-adjusted significance tests, with no pruning."""
        return cls(**presets.chaid() | keywords)

    @classmethod
    def ctree(cls, **keywords: Any) -> "Builder":
        """Conditional inference trees: a permutation test chooses the feature and when to stop, with no pruning."""
        return cls(**presets.ctree() | keywords)

    @classmethod
    def preset(cls, name: str, **keywords: Any) -> "Builder":
        """A recipe by name: `"default"`, `"id3"`, `"c45"`, `"cart"`, `"chaid"` or `"ctree"`."""
        known: dict[str, Callable[..., Builder]]
        known = {
            "default": cls,
            "id3": cls.id3,
            "c45": cls.c45,
            "cart": cls.cart,
            "chaid": cls.chaid,
            "ctree": cls.ctree,
        }
        if (key := str(name).lower().replace(".", "")) not in known:
            raise StrategyError(f"No preset is named {name!r}. Available: {', '.join(known)}.")
        return known[key](**keywords)

    def build(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        groups: Any = None,
        time: Any = None,
        task: Task | None = None,
        categorical: Iterable[str] | str = (),
        ignore: Iterable[str] | str = (),
        feature_names: Sequence[str] | None = None,
        side: Mapping[str, Any] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Tree:
        """Grow a tree.

        Args:
            data: A pandas, polars or Arrow table, NumPy array, dict of columns, list of rows, `Dataset` or path.
                With dtframework-dask installed, also a Dask frame, whose rows stay on the workers.
            target: A column name, several, or the values. By default, the last column.
            sample_weight: How much each row matters, on any scale. Like the next three, it is the values, or the
                name of a column, which is then no feature.
            frequency: How many independent observations each row stands for, as in a table of counts.
            groups: Rows with the same value, such as a patient's visits, stay together in every validation.
            time: When each row was observed. Validation then scores trees only on later rows than they saw.
            task: `"classification"` or `"regression"`, where the target and criterion leave it open.
            categorical: Columns to treat as categories whatever they hold, or `"all"`.
            ignore: Columns that are not features.
            feature_names: Names for unnamed columns, leaving out the target.
            side: The values of the criterion's side columns, by name, if they are not in `data`.
            progress: Called now and then with a rough fraction of the work that is done. It never falls.
        """
        options = Sampling(sample_weight, frequency, groups, time)._asdict()
        options |= {"categorical": categorical, "ignore": ignore, "feature_names": feature_names}
        with self.encoded(data, target, task=task, side=side, **options) as dataset:
            start = Start(planning.root_context(self, dataset))
            tree = running.run(self, dataset, self.objective(dataset), start, progress)
        if progress and self.pruner:
            progress(1.0)
        return tree

    def grow(
        self,
        tree: Tree,
        data: Any,
        target: Any = None,
        *,
        at: Any = 0,
        split: Split | str | None = None,
        sample_weight: Any = None,
        frequency: Any = None,
        groups: Any = None,
        time: Any = None,
        side: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Tree:
        """Grow one node of a tree anew, perhaps through a split of your choice, and return the new tree.

        Only the new subtree is pruned. All nodes' statistics are recomputed from `data`.

        Args:
            tree: The tree to start from. Its other splits stay.
            data: The training rows, as for `build`.
            target: By default, the tree's own.
            at: The node: a `Node`, an id or a branch path, as for `Tree.node`.
            split: A `Split` to force there; or a feature's name, to force its best split.
            sample_weight: As for `build`.
            frequency: As for `build`.
            groups: As for `build`.
            time: As for `build`.
            side: As for `build`.
            **options: The other keywords that were given to `build`. They are not needed, as the tree knows its
                columns, and may not contradict it.

        Examples:
            >>> import dtframework as dt
            >>> builder, weather = dt.Builder.id3(), dt.datasets.weather()
            >>> guided = builder.grow(builder.build(weather), weather, at=0, split="windy")
            >>> guided.root.feature, guided.root.forced
            ('windy', True)
        """
        sampling = Sampling(sample_weight, frequency, groups, time)._asdict()
        if options:
            labels = tree.schema.targets[0] if target is None and len(tree.schema.targets) == 1 else target
            again = self.dataset(data, labels, side=side, copy=False, **sampling, **options)
            if _columns(again.schema) != _columns(tree.schema):
                raise DataError(f"With {', '.join(options)} the columns are not the tree's own. Build a new tree.")
        node = tree.node(at)
        regrowing.check_constraints(self, tree, node)
        return regrowing.regrown(self, tree, node, self._rows_for(tree.store, data, target, side, sampling), split)

    def rank_splits(
        self, data: Any, target: Any = None, *, tree: Tree | None = None, at: Any = 0, **options: Any
    ) -> Records:
        """The best split of every feature at one node, best first: why the criterion chose as it did.

        Args:
            data: As for `build`.
            target: As for `build`.
            tree: The tree that `at` refers to. By default, the one that this Builder grows from the data.
            at: A `Node`, an id or a branch path, as for `Tree.node`. By default, the root.
            **options: The keywords of `build`.

        Returns:
            A record for each feature, with `feature`, `split` and the criterion's `score`. Over class counts it also
            has `remainder`, `gain`, `split_information` and `gain_ratio` in bits, and `counts` by branch and class;
            otherwise each branch's `weights` and predicted `values`.

        Examples:
            >>> import dtframework as dt
            >>> table = dt.Builder.id3().rank_splits(dt.datasets.weather(), at=["sunny"])
            >>> table[0]["feature"], round(table[0]["gain"], 3)
            ('humidity', 0.971)
        """
        if tree is None and not isinstance(at, Node) and not (isinstance(at, int) and at == 0):
            tree = self.build(data, target, **options)
        node = at if isinstance(at, Node) else None if tree is None else tree.node(at)
        if node is None:
            return regrowing.ranked(self, self.dataset(data, target, copy=False, **options), None)
        sampling = {name: options.get(name) for name in Sampling._fields}
        return regrowing.ranked(self, self._rows_for(node.store, data, target, options.get("side"), sampling), node)

    def _rows_for(self, store: NodeStore, data: Any, target: Any, side: Any, sampling: dict[str, Any]) -> Dataset:
        """Data encoded under a tree's schema, and checked as `dataset` checks it."""
        side = side or self.criterion.side_columns
        return self.dataset(editing.known_rows(store, data, target, side=side, **sampling))

    def training(self, data: Dataset) -> Training:
        """What a pruner works with: the data, and a way to grow unpruned trees from any part of it."""
        return running.training(self, data, self.objective(data), Start(planning.root_context(self, data)), None)

    def dataset(
        self,
        data: Any,
        target: Any = None,
        *,
        task: Task | None = None,
        side: Any = None,
        copy: bool = True,
        **options: Any,
    ) -> Dataset:
        """Encode data as `build` does, which takes the same arguments. Worth doing once for many builds.

        A dataset remembers the order of its features' values, so they must not change. With `copy=False` it may use
        your own array of floats, and then that is up to you.
        """
        dataset = make_dataset(data, target, **self._task_and_side(task, side), **options)
        if copy and not isinstance(data, Dataset) and not dataset.values.flags.owndata:
            dataset = attrs.evolve(dataset, values=dataset.values.copy(order="K"))
        return self._counted(dataset)

    @contextlib.contextmanager
    def encoded(
        self, data: Any, target: Any = None, *, task: Task | None = None, side: Any = None, **options: Any
    ) -> Iterator[Dataset]:
        """As `dataset`, for a `with` block. It also takes a Dask frame, which the workers hold until the block ends."""
        if backend := backend_for(data):
            refuse_partitions(self.criterion)
            with backend.make_dataset(data, target, **self._task_and_side(task, side), **options) as dataset:
                yield self._counted(dataset)
        else:
            yield self.dataset(data, target, task=task, side=side, copy=False, **options)

    def _task_and_side(self, task: Task | None, side: Any) -> dict[str, Any]:
        """Those keywords for encoding, with what the recipe implies."""
        served = self.criterion.task
        if task and served and task != served:
            raise StrategyError(f"{self.criterion!r} serves {served}, not {task}. Choose another criterion.")
        if self.class_weight is not None or self.costs is not None:
            served = served or "classification"
        side = side or self.criterion.side_columns
        return {"task": task or served, "side": side, "side_features": self.criterion.side_features}

    def _counted(self, dataset: Dataset) -> Dataset:
        """The rows that count, once it is clear that they have the criterion's columns."""
        for name in set(self.criterion.side_columns) - dataset.side.keys():
            raise DataError(f"{self.criterion!r} needs the column {name!r}.")
        weights = None if isinstance(self.class_weight, str) else class_weights(self.class_weight, dataset)
        if weights is not None and not weights.all():  # As with sample weights, 0 means no row.
            return dataset.of_parts(dataset.parts.map(lambda part: part.take(weights[part.target].nonzero()[0])))
        return dataset

    def objective(self, data: Dataset) -> Objective:
        """The criterion prepared for some data, with the class weights and costs as arrays, and the constraints."""
        with blame(self.criterion):
            criterion = self.criterion.prepare(data)
            if not isinstance(criterion, SplitCriterion):
                raise StrategyError(f"prepare must return a criterion, not {criterion!r}")
        weights, costs = class_weights(self.class_weight, data), cost_matrix(self.costs, data.schema)
        return Objective(criterion, weights, costs, planning.constraints_for(self, data.schema, criterion))
