"""Predictions that only rise, or only fall, with a feature."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.constraints.base import Constraint
from dtframework.data import Kind, Schema
from dtframework.errors import DataError, StrategyError
from dtframework.nodes.bounds import Branches
from dtframework.support.tolerance import TIE


@attrs.frozen(init=False)
class Monotone(Constraint):
    """The prediction, or the probability of the last of two classes, never moves against a feature's direction.

    A split on such a feature needs its branches' values in order, and within the node's bounds. Halfway between
    two neighbours then lies a bound for everything below them, as in scikit-learn's trees.

    Attributes:
        directions: By feature, 1 for rising, -1 for falling or 0 for either. They may also be given as keywords.

    Examples:
        >>> import dtframework as dt
        >>> data = {"x": [1, 2, 3, 4], "y": [0.5, 3.5, 1.5, 6.5]}
        >>> dt.Builder.id3(constraints=[Monotone(x=1)]).build(data).predict(data)
        array([0.5, 2.5, 2.5, 6.5])
    """

    directions: Mapping[str, int] = attrs.field(hash=False)

    def __init__(self, directions: Mapping[Any, int] | None = None, **by_name: int) -> None:
        if directions is not None and not isinstance(directions, Mapping):
            raise StrategyError(f"monotone takes a dict from feature to 1 or -1, not {directions!r}.")
        given = {**(directions or {}), **by_name}
        for name, direction in given.items():
            if isinstance(direction, bool) or np.ndim(direction) or direction not in (-1, 0, 1):
                raise StrategyError(f"The monotone direction of {name!r} must be 1, -1 or 0, not {direction!r}.")
        object.__setattr__(self, "directions", {str(name): int(direction) for name, direction in given.items()})

    def governs(self, schema: Schema) -> Bools:
        """The features with a direction, which need an order."""
        governed: Bools = self.named(schema, self.directions) & (self._signs(schema) != 0)
        for feature in (schema.features[at] for at in governed.nonzero()[0]):
            if feature.kind is Kind.CATEGORY:
                raise DataError(
                    f"The tree cannot be monotone in {feature.name!r}, whose categories have no order. "
                    "Give it as numbers, or as an ordered categorical."
                )
        return governed

    def allows(self, branches: Branches) -> Bools:
        """The splits whose branches are in order and within the node's bounds."""
        value, rounding = branches.value, TIE * np.abs(branches.value).max(axis=1)
        steps = np.diff(value) * self._signs(branches.schema)[branches.feature, None]
        inside = (value.min(axis=1) >= branches.low - rounding) & (value.max(axis=1) <= branches.high + rounding)
        return inside & (steps.min(axis=1) >= -rounding)  # type: ignore[no-any-return]

    def bounds(self, branches: Branches) -> tuple[Floats, Floats]:
        """Halfway between neighbours. Those that new rows or smoothing have put out of order share their mean."""
        sign = self._signs(branches.schema)[branches.feature, None]
        rising = sign * branches.value.clip(branches.low[:, None], branches.high[:, None])
        for split in (np.diff(rising) < 0).any(axis=1).nonzero()[0]:
            rising[split] = _in_order(rising[split], branches.weight[split])
        far = np.full(sign.shape, np.inf)
        edges = sign * np.hstack([-far, rising[:, :-1] / 2 + rising[:, 1:] / 2, far])
        return np.minimum(edges[:, :-1], edges[:, 1:]), np.maximum(edges[:, :-1], edges[:, 1:])

    def _signs(self, schema: Schema) -> Floats:
        return np.array([self.directions.get(name, 0) for name in schema.names], float)


def _in_order(value: Floats, weight: Floats) -> Floats:
    """The rising values that are nearest to these. A branch without rows gives way to the others."""
    from scipy.optimize import isotonic_regression

    return isotonic_regression(value, weights=weight / (weight.max() or 1) + TIE).x  # type: ignore[no-any-return]
