"""Where C4.5 stops."""

import attrs
import numpy as np

from dtframework.arrays import Bools, Floats
from dtframework.nodes.lineage import with_descendants
from dtframework.stopping.base import Best, Candidates, Frontier, Growth, StoppingRule
from dtframework.support.parameters import number
from dtframework.support.tolerance import SLACK, TIE


@attrs.frozen
class C45Sizes(StoppingRule):
    """Two branches need `limit` rows each, and both sides of a threshold a tenth of the known rows per class.

    That tenth, `0.1 * known / classes`, is kept between `limit` and 25.

    Quinlan, *C4.5: Programs for Machine Learning* (1993), where `limit` is the option `-m`.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=C45Sizes(3)).build(dt.datasets.weather()).depth
        1
    """

    limit: float = attrs.field(default=2, validator=number(0))

    def before(self, frontier: Frontier) -> Bools:
        """The nodes that cannot fill two branches."""
        return frontier.rows < 2 * self.limit * SLACK

    def least_rows(self, known: Floats, n_classes: int, categorical: bool) -> Floats | float:
        """The limit on each side of a threshold."""
        return 0.0 if categorical else np.maximum(np.minimum(known / (10 * max(n_classes, 1)), 25), self.limit)

    def allows(self, candidates: Candidates) -> Bools:
        """The splits with two branches that are large enough."""
        return np.count_nonzero(candidates.rows >= self.limit * SLACK, axis=1) >= 2  # type: ignore[no-any-return]


@attrs.frozen
class NoMerit(StoppingRule):
    """Stops nodes where no feature has `merit > 0`, as the criterion compares them.

    Under `C45Ratio`, those where no feature that qualifies has a positive gain ratio.

    Quinlan, *C4.5: Programs for Machine Learning* (1993).

    Examples:
        >>> import dtframework as dt
        >>> xor = {"a": list("ppqq"), "b": list("pqpq"), "y": list("nyyn")}
        >>> dt.Builder.id3(stopping=NoMerit()).build(xor).root.stop_reason
        'NoMerit'
    """

    def after(self, frontier: Frontier, best: Best) -> Bools:
        """The nodes whose best merit is at most a rounding error."""
        return best.merit <= TIE * frontier.criterion.scale(frontier.sums)


@attrs.frozen
class Collapse(StoppingRule):
    """Once the tree is grown, removes each subtree whose leaves have no less training loss than its root.

    The loss is errors, their costs, or squared error. It must fall by 0.001, or a thousandth of itself if that is less.

    Quinlan, *C4.5: Programs for Machine Learning* (1993).

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(stopping=Collapse()).build({"x": list("pppqq"), "y": list("aabaa")}).root.stop_reason
        'Collapse'
    """

    def keeps(self, growth: Growth) -> Bools:
        """The splits that lower the loss, at once or further down."""
        if not growth.final:
            return np.ones(len(growth.gain), bool)
        return with_descendants(growth.parent, growth.loss - growth.children_loss) > 1e-3 * np.minimum(growth.loss, 1)
