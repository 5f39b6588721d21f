"""The interface of constraints."""

import difflib
from collections.abc import Iterable

import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.data import Schema
from dtframework.data.table import listed
from dtframework.errors import DataError
from dtframework.nodes.bounds import Branches
from dtframework.nodes.context import NodeContext
from dtframework.registry import Strategy


class Constraint(Strategy):
    """Limits what nodes may test, or what they may predict. It implements any of the hooks.

    Unlike a stopping rule, it also binds forced splits, surrogates, pruners and `Tree.refit`.

    Examples:
        >>> import attrs, dtframework as dt
        >>> @attrs.frozen
        ... class OncePerPath(dt.Constraint):
        ...     def features(self, schema, context):
        ...         return ~context.tested
        >>> dt.Builder.id3(constraints=[OncePerPath()]).build({"x": [1, 2, 3], "y": list("aba")}).n_leaves
        2
    """

    group = "constraints"

    def governs(self, schema: Schema) -> Bools:
        """Which features it is about; by default all. Raises `DataError` if it does not suit the columns.

        These are never surrogates, and `allows` and `bounds` see only their splits.
        """
        return np.ones(len(schema.features), bool)

    def features(self, schema: Schema, context: NodeContext) -> Bools:
        """`(nodes, features)` which features each node may test. Pruners then raise no subtrees."""
        return np.ones(context.tested.shape, bool)

    def allows(self, branches: Branches) -> Bools:
        """Which candidates may be chosen."""
        return np.ones(len(branches.feature), bool)

    def bounds(self, branches: Branches) -> tuple[Floats, Floats]:
        """The least and the most that any node in each branch may predict, each `(n, branches)`.

        Predictions are clipped to these from the root down, after growth and after whatever changes them.
        Where the bounds from above leave no room for these, the former win.
        """
        return np.full(branches.value.shape, -np.inf), np.full(branches.value.shape, np.inf)

    def named(self, schema: Schema, names: Iterable[str]) -> Bools:
        """Which features have these names. Raises `DataError` for a name that none has."""
        wanted = set(names)
        for name in sorted(wanted - set(schema.names)):
            near = difflib.get_close_matches(name, schema.names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The features are {listed(schema.names)}."
            raise DataError(f"{type(self).__name__} names {name!r}, which is not a feature. {hint}")
        return np.array([name in wanted for name in schema.names])
