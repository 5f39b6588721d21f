"""A least size of branches that grows with the node."""

import attrs

from dtframework.arrays import Floats
from dtframework.stopping.base import StoppingRule
from dtframework.support.parameters import number


@attrs.frozen
class MinBranchShare(StoppingRule):
    """Rejects candidates that would leave a branch with less than a share of the node's rows that have a value.

    Examples:
        >>> import dtframework as dt
        >>> data = {"x": [1, 2, 3, 4], "y": list("abbb")}
        >>> dt.Builder.id3(stopping=MinBranchShare(0.3)).build(data).root.split.cuts
        (2.5,)
    """

    limit: float = attrs.field(default=0.01, validator=number(0, 0.5))

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats:
        """The share of the rows."""
        return self.limit * known
