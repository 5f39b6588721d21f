"""Criteria that measure how far apart a split moves the classes, with no impurity behind them."""

import attrs
import numpy as np

import dtframework as dt
from dtframework_criteria.arrays import Floats, shares


@attrs.frozen
class Twoing(dt.SplitCriterion):
    """CART's twoing rule, pL pR / 4 * sum(|p(class | left) - p(class | right)|)².

    Breiman, Friedman, Olshen and Stone, *Classification and Regression Trees* (1984). It is computed as the
    weighted mean squared total variation distance from each branch to its parent, which is the same for
    two branches and extends to more.

    Examples:
        >>> Twoing().score(np.array([[4.0, 4]]), np.array([[[4.0, 0], [0, 4]]]))
        array([0.25])
    """

    concave = True  # A branch adds its weight times a convex function of its class shares.
    quadratic = True

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The twoing value."""
        distance = np.abs(shares(children) - shares(parent)[:, None]).sum(axis=-1) / 2
        return (shares(children.sum(axis=-1)) * distance**2).sum(axis=-1)  # type: ignore[no-any-return]


@attrs.frozen
class Hellinger(dt.SplitCriterion):
    """Hellinger distance between how two classes spread over the branches, which ignores how rare either is.

    It is sqrt(sum((sqrt(p(branch | +)) - sqrt(p(branch | -)))²)): Cieslak and Chawla, *Learning Decision Trees
    for Unbalanced Data* (2008). With more classes, it is the largest distance between one class and the rest.

    Examples:
        >>> Hellinger().score(np.array([[1.0, 99]]), np.array([[[1.0, 0], [0, 99]]])) ** 2
        array([2.])
    """

    def score(self, parent: Floats, children: Floats) -> Floats:
        """The distance. A class that is absent from the node, or alone in it, gives 0."""
        others = children.sum(axis=-1, keepdims=True) - children
        squares = ((np.sqrt(shares(children, axis=1)) - np.sqrt(shares(others, axis=1))) ** 2).sum(axis=1)
        present = shares(parent) > 0
        contested = present & (present.sum(axis=-1, keepdims=True) > 1)
        return np.sqrt((squares * contested).max(axis=-1))  # type: ignore[no-any-return]

    def order(self, sums: Floats) -> Floats | None:
        """With two classes, the share of the second."""
        return shares(sums)[..., 1] if sums.shape[-1] == 2 else None
