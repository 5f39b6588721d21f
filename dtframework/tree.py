"""`Tree`: the object that users hold."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import attrs
import numpy as np

from dtframework import registry
from dtframework.arrays import Array, Floats, Ints
from dtframework.data import Feature, Schema, Task, encode, encode_row, is_row
from dtframework.data.backends import backend_for
from dtframework.data.sampling import Sampling
from dtframework.errors import DataError
from dtframework.nodes import assembly
from dtframework.nodes.bounds import bounded
from dtframework.nodes.importances import importances
from dtframework.nodes.node import Node
from dtframework.nodes.predict import Stops, node_predictions, stops
from dtframework.nodes.refitting import refit
from dtframework.nodes.store import NodeStore
from dtframework.nodes.summary import Objective
from dtframework.registry.recipes import migrated
from dtframework.storage import files, pickling
from dtframework.storage.reading import LoadedRecipe
from dtframework.views import arrivals, drift, explanation, graph, nested, node_table, ranking, scores, text
from dtframework.views.nested import Where
from dtframework.views.outline import Outline
from dtframework.views.rules import Rules
from dtframework.views.table import Records

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@attrs.frozen(slots=False, repr=False)
class Tree:
    """A decision tree: immutable, comparable with `==`, picklable and safe across threads.

    It holds no training rows. Trees are equal when they make the same tests and, up to rounding, hold the same
    rows and predictions, whatever recipe grew them.

    Attributes:
        store: The arrays behind the nodes, for pruners and serializers.
    """

    store: NodeStore
    _recipe: Mapping[str, Any] = attrs.field(factory=dict, eq=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (pickling.pack(self.store, self._recipe),)

    def __deepcopy__(self, memo: Any = None) -> "Tree":
        return self.with_store(self.store)  # It is immutable, and copying through a pickle would be slow.

    __copy__ = __deepcopy__

    @classmethod
    def assemble(
        cls,
        root: assembly.Decision | assembly.Leaf,
        schema: Schema | None = None,
        *,
        features: Sequence[Feature | str] = (),
        task: Task | None = None,
        target: str | Sequence[str] | None = None,
    ) -> "Tree":
        """A tree written out by hand, with no Builder.

        Args:
            root: The first node.
            schema: The features and classes, such as another tree's. By default the splits and leaves imply them.
            features: Without a schema, the features that come first: names, or a `Feature` to give the kind.
            task: Without a schema, the task, if the leaves do not show it.
            target: Without a schema, the name of the target, or of each.

        Examples:
            >>> import dtframework as dt
            >>> root = dt.Decision(dt.Split("age", cuts=[17]), [dt.Leaf("child"), dt.Leaf("adult")])
            >>> Tree.assemble(root).predict({"age": 30})
            'adult'
        """
        return cls(assembly.assemble(root, schema, features=features, task=task, target=target))

    @property
    def recipe(self) -> dict[str, Any]:
        """The strategies, parameters and version that grew the tree, as plain data."""
        return cast(dict[str, Any], migrated(dict(self._recipe)))

    @property
    def schema(self) -> Schema:
        """The features, task and targets."""
        return self.store.schema

    @property
    def task(self) -> Task:
        """`"classification"` or `"regression"`."""
        return self.schema.task

    @property
    def classes(self) -> tuple[Any, ...]:
        """The class labels, sorted. Empty in regression."""
        return self.schema.classes

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of all features, tested or not."""
        return tuple(feature.name for feature in self.schema.features)

    @property
    def root(self) -> Node:
        """The first node."""
        return Node(self.store, 0)

    @property
    def n_nodes(self) -> int:
        """How many nodes the tree has."""
        return len(self.store)

    @property
    def n_leaves(self) -> int:
        """How many leaves hold training rows."""
        return int(np.count_nonzero(self.store.is_leaf & (self.store.summary.rows > 0)))

    @property
    def depth(self) -> int:
        """The most splits between the root and a leaf."""
        return len(self.store.level_start) - 2

    @property
    def feature_importances(self) -> dict[str, float]:
        """Each feature's share of the total gain of all splits, by name. All 0 if nothing was gained."""
        return dict(zip(self.feature_names, importances(self.store).tolist(), strict=True))

    def walk(self) -> Iterator[Node]:
        """Every node, depth first."""
        return self.root.walk()

    def __iter__(self) -> Iterator[Node]:
        return self.walk()

    def leaves(self) -> list[Node]:
        """The leaves, from left to right."""
        return [node for node in self.walk() if node.is_leaf]

    def node(self, at: Where) -> Node:
        """The node with this id, or at the end of this path from the root.

        Args:
            at: An id, or a list of steps. A step is a key as `to_dict` shows it, a category, or a branch's
                position. Where the categories are whole numbers, a number means the category if there is one.

        Examples:
            >>> import dtframework as dt
            >>> tree = dt.Builder.id3().build(dt.datasets.weather())
            >>> tree.node(["sunny", "high"]) == tree.node([2, 0]) == tree.node(6)
            True
        """
        return Node(self.store, nested.locate(self._outline, at))

    def collapse(self, node: Where) -> "Tree":
        """A tree in which this node, given as to `node`, is a leaf. Nodes after it may get new ids."""
        return self.with_store(self.store.collapse(np.array([self.node(node).id]), "collapsed"))

    def predict(self, data: Any) -> Any:
        """The class or number predicted for each row, as an array; or for one row, as a value.

        Args:
            data: A table of any kind that `Builder.build` takes, or one row as a dict or flat list.
                A Dask frame gives a lazy Dask series or frame, as it does for `predict_proba` and `apply`.
        """
        if backend := backend_for(data):
            outputs = self.store.outputs or self.schema.targets
            return backend.map_rows(data, self.predict, self._tested, outputs, self.schema.classes)
        single, found = self._route(data)
        result = found.predictions(self.store, self._predictions)
        return (result.item() if result.ndim == 1 else result[0]) if single else result

    def predict_proba(self, data: Any) -> Floats:
        """`(rows, classes)` probabilities, in the order of `classes`; `(classes,)` for one row."""
        if not self.classes:
            raise DataError("A regression tree has no class probabilities. Use predict.")
        if backend := backend_for(data):
            return cast(Floats, backend.map_rows(data, self.predict_proba, self._tested, self.classes))
        single, found = self._route(data)
        result = found.values(self.store)
        return result[0] if single else result

    def apply(self, data: Any) -> Ints:
        """The id of the node where each row stops; for a row that is spread, of its heaviest leaf."""
        if backend := backend_for(data):
            return cast(Ints, backend.map_rows(data, self.apply, self._tested, ["node"]))
        single, found = self._route(data)
        return found.node[0] if single else found.node

    @property
    def _tested(self) -> list[str]:
        return [self.schema.names[feature] for feature in self.store.used]

    def _route(self, data: Any) -> tuple[bool, Stops]:
        single = is_row(data)
        return single, stops(self.store, (encode_row if single else encode)(data, self.schema, self.store.used))

    @functools.cached_property
    def _predictions(self) -> Array:
        return node_predictions(self.store)

    def objective(self) -> Objective:
        """The criterion that grew the tree, remade from its recipe, with its class weights, costs and constraints."""
        described = self._recipe.get("criterion")
        name = "gini" if self.classes else "variance"  # For a tree that was assembled by hand.
        criterion = registry.restore(described) if described else registry.resolve(name, registry.interface("criteria"))
        constraints = registry.restore(self._recipe.get("constraints", []))
        return Objective(criterion, self.store.class_weight, self.store.costs, constraints)  # type: ignore[arg-type]

    def bounded(self) -> "Tree":
        """A tree whose predictions keep to the constraints of its recipe again, after something has changed them."""
        return self.with_store(bounded(self.store, self.objective())) if self._recipe.get("constraints") else self

    def with_store(self, store: NodeStore) -> "Tree":
        """A tree with other nodes and the same recipe."""
        return Tree(store, self._recipe)

    @functools.cached_property
    def _outline(self) -> Outline:
        return Outline(self.store)

    def to_text(self, max_depth: int | None = None, max_categories: int | None = 12, surrogates: bool = False) -> str:
        """What `print` shows: a line for each node.

        Args:
            max_depth: Fold the nodes at this depth.
            max_categories: Shorten lists of categories to this many. None lists them all.
            surrogates: List each node's surrogate splits.
        """
        return text.to_text(self._outline, max_depth, max_categories, surrogates)

    def to_dict(self) -> Any:
        """The textbook form `{feature: {value: subtree or prediction}}`, empty branches included.

        Other keys read `"<= 2.45"`, `"> 2.45"`, `"in {a, b}"`, `"is known"` or `"is missing"`.
        A tree of one leaf gives its prediction.
        """
        return nested.to_dict(self._outline)

    def to_networkx(self) -> Any:
        """A networkx `DiGraph` whose nodes are the ids, with plain attributes and positions `x` and `y`."""
        return graph.to_networkx(self._outline)

    def rules(self) -> Rules:
        """One rule for each leaf that holds rows, with repeated tests of a feature merged."""
        return Rules(self._outline)

    def explain(self, row: Any) -> explanation.Explanation:
        """Why one row gets its prediction. The row is a dict, a flat list, or a table of one row."""
        return explanation.explain(self._outline, row)

    def evaluate(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        side: Mapping[str, Any] | None = None,
    ) -> scores.Scores:
        """Overall scores on labelled rows.

        Args:
            data: A table of any kind that `Builder.build` takes.
            target: A column name, several, or the values. By default, the column that the tree was grown to predict.
            sample_weight: How much each row matters, on any scale: values, or a column name.
            frequency: How many observations each row stands for: values, or a column name.
            costs: As for `Builder`, to price the tree's mistakes. By default its own. The predictions do not change.
            side: The values of the criterion's side columns, by name, if it needs them and they are not in `data`.
        """
        sampling = Sampling(sample_weight, frequency)
        return scores.evaluate(self._outline, self.objective, data, target, sampling, costs, side)

    def node_table(
        self,
        data: Any = None,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        event: Any = None,
    ) -> Records:
        """Each node's rule, rows and distribution in training and, in `new_` columns, in `data`.

        It adds the `rate` of the class `event` (by default the rarer of two) or the `mean`, with a 95% interval from
        `low` to `high` and the `lift`: those of `data`, or without it those of the training rows.
        The other arguments are those of `evaluate`. For data without the target, only the rows are counted.
        """
        sampling = Sampling(sample_weight, frequency)
        return node_table.node_table(self._outline, self.objective, data, target, sampling, event)

    def cumulative_gains(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        event: Any = None,
        bins: int | None = None,
    ) -> ranking.Gains:
        """How many of the events the rows of highest probability hold: a table, which has `plot`.

        Rows of equal probability form a group, and `bins` merges those into at most so many of about equal weight.
        The other arguments are those of `node_table`.
        """
        return ranking.cumulative_gains(self._outline, data, target, Sampling(sample_weight, frequency), event, bins)

    def calibration(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        event: Any = None,
        bins: int | None = 10,
    ) -> ranking.Calibration:
        """The event's observed rate beside its probability: a table, which has `plot`. See `cumulative_gains`."""
        return ranking.calibration(self._outline, data, target, Sampling(sample_weight, frequency), event, bins)

    def drift(self, data: Any, *, sample_weight: Any = None, frequency: Any = None) -> drift.Drift:
        """How far new rows, which need no target, differ from the training rows: by leaf, and in their categories.

        `["psi"]` is the population stability index over the leaves. The arguments are those of `evaluate`.
        """
        return drift.drift(self._outline, data, Sampling(sample_weight, frequency))

    def refit(
        self,
        data: Any,
        target: Any = None,
        *,
        sample_weight: Any = None,
        frequency: Any = None,
        side: Mapping[str, Any] | None = None,
    ) -> "Tree":
        """A tree with the same splits and routes for missing values, whose nodes are estimated from `data` alone.

        The arguments are those of `evaluate`. A node that no row reaches predicts as its parent does. A tree from
        the default pruner has its predictions shrunk again, with the same strength.
        """
        objective = self.objective()
        rows = arrivals.labelled(self.store, data, target, Sampling(sample_weight, frequency), objective, side)
        return self.with_store(refit(self.store, objective, rows, self._recipe.get("shrinkage")))

    def plot(
        self,
        *,
        event: Any = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        highlight: Any = None,
        direction: Literal["down", "right"] | None = None,
        title: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw the tree on a matplotlib figure of the size that it needs.

        Args:
            event: The class whose rate every node shows and is shaded by. By default the rarer, if there are two.
            max_depth: Fold the nodes at this depth.
            max_leaves: Fold the least important nodes until this many ends are left. With neither limit, a large
                tree folds until it fits a slide.
            highlight: One row, whose path is marked and never folded.
            direction: Which way the tree grows. By default down, unless right fits a slide better.
            title: In place of the line that describes the tree.
            ax: Axes to draw on instead. The picture is scaled to fit them.
        """
        from dtframework.views.plot import plot

        limits: dict[str, Any] = {"max_depth": max_depth, "max_leaves": max_leaves}
        return plot(Outline(self.store, event), **limits, highlight=highlight, direction=direction, title=title, ax=ax)

    def _repr_svg_(self) -> str:
        from dtframework.views.plot import render

        return render(self._outline, "svg").decode()

    def save(self, path: str | os.PathLike[str], format: str | files.Format | None = None, **options: Any) -> None:
        """Write the tree, or a picture of it, to a file.

        Args:
            path: The file.
            format: A serializer or its name. By default the one named like the file's suffix, else the Builder's.
            **options: For the serializer.
        """
        preferred = None if isinstance(self._recipe, LoadedRecipe) else self._recipe.get("serializer")
        files.save(self, path, files.choose(os.fsdecode(path), format, preferred), options)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"Tree({self.task}, n_leaves={self.n_leaves}, depth={self.depth})"


def _unpickle(state: dict[str, Any]) -> Tree:
    """Pickles name this function, so it must stay here."""
    return Tree(*pickling.unpack(state))
