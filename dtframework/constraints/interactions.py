"""Limits on which features may act together."""

import itertools
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Bools
from dtframework.constraints.base import Constraint
from dtframework.data import Schema
from dtframework.errors import StrategyError
from dtframework.nodes.context import NodeContext


def _groups(given: Iterable[Iterable[Any]] | str) -> tuple[tuple[str, ...], ...]:
    if isinstance(given, str):
        return tuple(tuple(name.strip() for name in group.split("+")) for group in given.split("/"))
    groups = list(given)
    if any(isinstance(group, str) or not isinstance(group, Iterable) for group in groups):
        raise StrategyError(f"Interactions takes lists of features, such as [['a', 'b'], ['c']], not {given!r}.")
    return tuple(tuple(sorted(map(str, group))) for group in groups)


@attrs.frozen
class Interactions(Constraint):
    """All the features on a path from the root belong to one group.

    Groups may overlap. The features that none lists form one more group. Nodes have no surrogates.

    Attributes:
        groups: Lists of features; or as text, `"a+b/b+c"`.

    Examples:
        >>> import dtframework as dt
        >>> builder = dt.Builder.id3(constraints=[Interactions([["outlook", "windy"]])])
        >>> sorted({node.feature for node in builder.build(dt.datasets.weather()) if not node.is_leaf})
        ['outlook', 'windy']
    """

    groups: tuple[tuple[str, ...], ...] = attrs.field(converter=_groups)

    def governs(self, schema: Schema) -> Bools:
        """All features, once the names are checked."""
        self.named(schema, itertools.chain(*self.groups))
        return super().governs(schema)

    def features(self, schema: Schema, context: NodeContext) -> Bools:
        """The features of every group that holds all those tested above."""
        members = np.array([self.named(schema, group) for group in self.groups], bool).reshape(-1, len(schema.names))
        members = np.vstack([members, ~members.any(axis=0)])
        is_open = ~(context.tested @ ~members.T)
        return is_open @ members  # type: ignore[no-any-return]
