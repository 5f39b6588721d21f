"""C4.5's choice of a feature."""

import attrs
import numpy as np

from dtframework import metrics
from dtframework.arrays import Floats, sum_last
from dtframework.criteria.base import Finalists, SplitCriterion
from dtframework.criteria.classification import InformationGain
from dtframework.data import Dataset
from dtframework.support.parameters import number

_AVERAGE_SLACK = 1e-3
_NO_GAIN = 1e-6  # As in J48. Fragments of rows make gains this small.


@attrs.frozen
class C45Ratio(InformationGain):
    """Thresholds by gain, and features by gain ratio among those of at least average gain.

    A threshold's gain is charged `log2(cuts tried) / rows`, and it takes no part unless some gain is left.
    The ratio is that gain over the entropy of the branch sizes, with rows left out for a missing value as one
    more branch. The average has a slack of 0.001 bits. `Node.score` is the gain before the charge.

    Quinlan, *C4.5: Programs for Machine Learning* (1993) and *Improved Use of Continuous Attributes in C4.5* (1996).

    Attributes:
        many_categories: A feature with this many categories is left out of the average, unless every feature
            is. By default, 30% of the training rows.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(criterion=C45Ratio()).build(dt.datasets.weather()).root.feature
        'outlook'
    """

    many_categories: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(number(0, above=True))
    )
    concave = True

    def prepare(self, data: Dataset) -> SplitCriterion:
        """Settle `many_categories`."""
        super().prepare(data)
        return (
            self if self.many_categories else attrs.evolve(self, many_categories=3 * float(data.frequency.sum()) / 10)
        )

    def compare(self, finalists: Finalists) -> Floats:
        """The gain ratio of the features that qualify. The others get a negative merit that rises with gain."""
        categorical = np.array([feature.is_categorical for feature in finalists.features])
        many = categorical & (
            np.array([len(f.categories) for f in finalists.features]) >= (self.many_categories or np.inf)
        )
        gain = finalists.score - ~categorical * finalists.log_tried / np.log(2) / finalists.weight[:, None]
        offered = np.where(categorical, gain > -np.inf, gain > _NO_GAIN)
        gain = np.where(gain > _NO_GAIN, gain, 0)
        counted = offered & (~many | many.all())
        average = (gain * counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
        qualifies = offered & (gain >= average[:, None] - _AVERAGE_SLACK) & counted.any(axis=1)[:, None]
        ratio = metrics.ratio_of(gain, finalists.map(_split_information, fill=0))
        merit: Floats = np.where(qualifies, ratio, -1 / (1 + np.maximum(finalists.score, 0)))
        return merit


def _split_information(children: Floats, left_out: Floats) -> Floats:
    sizes = np.column_stack([sum_last(children), sum_last(left_out)])
    return metrics.entropy_of(sizes)  # type: ignore[no-any-return]
