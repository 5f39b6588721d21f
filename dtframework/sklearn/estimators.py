"""`TreeClassifier` and `TreeRegressor`."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets

from dtframework.arrays import Array, Floats, Ints
from dtframework.builder import Builder
from dtframework.data import Dataset, Table, Task, as_table, labels_array
from dtframework.data.columns import sorted_levels
from dtframework.data.inputs import as_column
from dtframework.data.sampling import Sampling
from dtframework.errors import DataError
from dtframework.sklearn.inputs import CellTypeError, as_target, directions, for_present, readable, side_columns
from dtframework.sklearn.parameters import GROUPS, PRESET, parameters_of, with_parameters
from dtframework.sklearn.sizes import with_fractions
from dtframework.tree import Tree

_THEIR_NAMES = {"squared_error": "variance", "log_loss": "entropy"}
_SETTINGS = (
    "max_depth",
    "max_leaves",
    "min_samples_leaf",
    "max_features",
    "constraints",
    "n_jobs",
    "class_weight",
    "costs",
)


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    tree_: Tree
    # Metadata routing passes these unasked, as it passes groups to GroupKFold: a tree is tuned wrongly without them.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"frequency": True, "groups": True, "time": True}

    def __init__(
        self,
        preset: str = "default",
        *,
        criterion: Any = PRESET,
        numeric_splitter: Any = PRESET,
        categorical_splitter: Any = PRESET,
        stopping: Any = PRESET,
        missing: Any = PRESET,
        pruner: Any = PRESET,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        monotonic_cst: Any = None,
        constraints: Any = None,
        categorical: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.preset = preset
        self.criterion = criterion
        self.numeric_splitter = numeric_splitter
        self.categorical_splitter = categorical_splitter
        self.stopping = stopping
        self.missing = missing
        self.pruner = pruner
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.monotonic_cst = monotonic_cst
        self.constraints = constraints
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from an earlier release lacks the parameters added since, which get their defaults."""
        parameters = inspect.signature(type(self)).parameters
        super().__setstate__({name: p.default for name, p in parameters.items() if p.default is not p.empty} | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; if `deep`, also those of the strategies, such as `criterion__q`."""
        found: dict[str, Any] = super().get_params(deep=False)
        for keyword in GROUPS if deep else ():
            found |= {f"{keyword}__{name}": value for name, value in parameters_of(keyword, found[keyword]).items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One like `criterion__q` replaces the strategy with a changed copy."""
        nested: dict[str, dict[str, Any]] = {}
        for key in list(params):
            keyword, _, name = key.partition("__")
            if name and keyword in GROUPS:
                nested.setdefault(keyword, {})[name] = params.pop(key)
        super().set_params(**params)
        for keyword, changes in nested.items():
            given = self._keywords().get(keyword, getattr(Builder.preset(self.preset), keyword))
            setattr(self, keyword, with_parameters(keyword, given, changes))
        return self

    def _keywords(self) -> dict[str, Any]:
        """The keywords for `Builder` that the user set. Any other would keep the preset from choosing its own."""
        given = {name: getattr(self, name, None) for name in (*GROUPS, *_SETTINGS)}
        if isinstance(given["criterion"], str):
            given["criterion"] = _THEIR_NAMES.get(given["criterion"], given["criterion"])
        return {
            name: value
            for name, value in given.items()
            if (value is not None or name in ("stopping", "pruner")) and not (type(value) is str and value == PRESET)
        }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        side: Any = None,
        *,
        frequency: Any = None,
        groups: Any = None,
        time: Any = None,
        **columns: Any,
    ) -> Self:
        """Grow the tree.

        Args:
            X: An array, sparse matrix or data frame, which may hold text, dates and gaps.
            y: The target.
            sample_weight: How much each row matters, on any scale. Like `frequency`, `groups` and `time`, it is
                the values, or the name of a column of `X`, which is then no feature.
            side: A table of the criterion's side columns, if they are not in `X`.
            frequency: How many independent observations each row stands for.
            groups: Rows with the same value stay together when the tree validates its pruning.
            time: When each row was observed. That validation then scores only on later rows.
            **columns: Side columns as keywords: `fit(X, y, treated=flags)`.
        """
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self.__dict__.pop("tree_", None)  # A fit that fails must not leave the old tree with the new columns.
        table, y = as_table(readable(X)), as_target(y)
        keywords, seed = self._keywords(), self.random_state
        if isinstance(seed, np.random.RandomState | np.random.Generator):
            seed = int(seed.choice(2**31 - 1))
        keywords["random_state"], keywords["monotone"] = seed, directions(self.monotonic_cst, table)
        class_weight = keywords.pop("class_weight", None)  # Settled once the classes are known.
        builder = Builder.preset(self.preset, **keywords)
        side = side_columns(builder, side, columns)
        sampling = Sampling(sample_weight, frequency, groups, time)._asdict()
        try:
            data = builder.dataset(
                table, y, task=self._task, categorical=self.categorical, side=side, copy=False, **sampling
            )
        except DataError as error:
            if isinstance(error.__cause__, TypeError):
                raise CellTypeError(f"{error} Each argument must be made of strings, numbers or dates.") from error
            raise
        self._read_target(y, data)
        self._remember_columns(X, table, data)
        if class_weight is not None:
            builder = Builder.preset(self.preset, **keywords, class_weight=for_present(class_weight, data))
        self.tree_ = with_fractions(builder, data, self.min_weight_fraction_leaf).build(data)
        return self

    def _read_target(self, y: Any, data: Dataset) -> None:
        self.n_outputs_ = len(data.schema.targets)

    def _remember_columns(self, X: Any, table: Table, data: Dataset) -> None:
        self.n_features_in_ = len(table.names)
        self._positions = [table.position(name) for name in data.schema.names]  # Some columns are not features.
        self.__dict__.pop("feature_names_in_", None)
        if table.named and all(isinstance(name, str) for name in getattr(X, "column_names", getattr(X, "columns", ()))):
            self.feature_names_in_ = np.array(table.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _fitted(self) -> Tree:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")
        return self.tree_

    def _rows(self, X: Any) -> Any:
        """Rows for the tree, which finds named columns by name. Others must be as many as in `fit`."""
        X = readable(X)
        if type(X) is not np.ndarray and (X := as_table(X)).named:
            return X
        width = X.shape[1] if isinstance(X, np.ndarray) else len(X.names)
        if width != self.n_features_in_:
            raise DataError(
                f"X has {width} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                "as input."
            )
        if len(self._positions) == width:
            return X
        table = as_table(X)
        return {
            name: table.column(at).objects() for name, at in zip(self.tree_.feature_names, self._positions, strict=True)
        }

    def predict(self, X: Any) -> Array:
        """The prediction for each row. A frame's columns are matched by name, in any order."""
        return self._fitted().predict(self._rows(X))  # type: ignore[no-any-return]

    def apply(self, X: Any) -> Ints:
        """The id of the node where each row stops."""
        return self._fitted().apply(self._rows(X))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total gain of all splits."""
        shares = list(self._fitted().feature_importances.values())
        return np.bincount(self._positions, shares, self.n_features_in_)  # type: ignore[return-value]

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self._fitted().depth

    def get_n_leaves(self) -> int:
        """How many leaves the tree has."""
        return self._fitted().n_leaves


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classification tree as a scikit-learn estimator.

    A strategy is an instance or a registered name, and `"preset"` leaves it to the preset.

    Args:
        preset: `"default"`, `"id3"`, `"c45"`, `"cart"`, `"chaid"` or `"ctree"`.
        criterion: Scores candidate splits.
        numeric_splitter: Proposes splits of ordered features.
        categorical_splitter: Proposes splits of categories.
        stopping: A rule or a list of rules.
        missing: The policy for missing values.
        pruner: Simplifies the grown tree; None for no pruning.
        max_depth: The greatest depth.
        max_leaves: The most leaves, as for `Builder`.
        min_samples_leaf: The fewest rows in a leaf; below 1, as a fraction of all rows.
        min_weight_fraction_leaf: The least share of all weight, class weights included, in a leaf.
        max_features: How many random features each node tries: a count, a fraction, `"sqrt"` or `"log2"`.
        class_weight: A weight for each class, by label; or `"balanced"`.
        costs: The cost of each mistake, keyed by `(actual, predicted)`.
        monotonic_cst: 1, -1 or 0 for each column of `X`, or a dict of them by name or position: the prediction, or
            the probability of the last of two classes, only rises or only falls with that column.
        constraints: A `Constraint` or a list of them.
        categorical: Columns to treat as categories whatever they hold: names, positions or `"all"`.
        n_jobs: How many threads to use; by default, one for each core.
        random_state: The seed for `max_features` and for folds.

    Attributes:
        tree_: The fitted `Tree`.
        classes_: The sorted labels, in the order of `predict_proba`.

    Examples:
        >>> model = TreeClassifier("id3").fit([["red", 1.5], ["blue", None], ["red", 2.0]], ["a", "b", "a"])
        >>> model.predict([["blue", 3.0]]).tolist()
        ['b']
    """

    _task = "classification"

    def __init__(
        self,
        preset: str = "default",
        *,
        criterion: Any = PRESET,
        numeric_splitter: Any = PRESET,
        categorical_splitter: Any = PRESET,
        stopping: Any = PRESET,
        missing: Any = PRESET,
        pruner: Any = PRESET,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        monotonic_cst: Any = None,
        constraints: Any = None,
        categorical: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        super().__init__(
            preset,
            criterion=criterion,
            numeric_splitter=numeric_splitter,
            categorical_splitter=categorical_splitter,
            stopping=stopping,
            missing=missing,
            pruner=pruner,
            max_depth=max_depth,
            max_leaves=max_leaves,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            monotonic_cst=monotonic_cst,
            constraints=constraints,
            categorical=categorical,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.class_weight = class_weight
        self.costs = costs

    def _read_target(self, y: Any, data: Dataset) -> None:
        super()._read_target(y, data)
        schema = data.schema
        if len(data) < len(y):  # As in scikit-learn, a class counts even if all its rows weigh 0.
            schema = attrs.evolve(schema, classes=sorted_levels(as_column("y", np.asarray(y)).coded())[0])
        labels = labels_array(schema)
        if labels.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                check_classification_targets(labels.repeat(3))  # Repeated, or it warns that all are distinct.
        self.classes_ = labels.astype(y.dtype) if isinstance(y, np.ndarray) else labels
        self.n_classes_ = len(labels)
        position = {label: at for at, label in enumerate(schema.classes)}
        self._columns = [position[label] for label in data.schema.classes]

    def predict(self, X: Any) -> Array:
        """The class of each row. A frame's columns are matched by name, in any order."""
        return super().predict(X).astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> Floats:
        """`(rows, classes)` probabilities, in the order of `classes_`."""
        found = self._fitted().predict_proba(self._rows(X))
        if found.shape[1] == self.n_classes_:
            return found
        every = np.zeros((len(found), self.n_classes_))
        every[:, self._columns] = found
        return every

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree as a scikit-learn estimator.

    It takes the parameters of `TreeClassifier`, except `class_weight` and `costs`. Several targets need a
    criterion that takes them.

    Attributes:
        tree_: The fitted `Tree`.

    Examples:
        >>> TreeRegressor("id3", max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 32]).predict([[3]])
        array([11.])
    """

    _task = "regression"
