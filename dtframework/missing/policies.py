"""The policies that need no other feature."""

from collections.abc import Iterable

import attrs
import numpy as np

from dtframework.arrays import Ints
from dtframework.data import Dataset
from dtframework.errors import DataError
from dtframework.missing.base import LEFT_OUT, Chosen, Gaps, MissingValuePolicy, Routing
from dtframework.nodes.splits import REFUSE, SPREAD

_MOST_PLACEMENTS = 32


@attrs.frozen
class Learned(MissingValuePolicy):
    """Missing values join the branch where they score best, or being missing is itself the split.

    Twala, Jones and Hand, *Good methods for coping with missing data in decision trees* (2008).
    Of a split with more than 32 branches, the 32 heaviest are tried.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(missing=Learned()).build({"x": [1, 1, None], "y": list("aab")}).predict({"x": None})
        'b'
    """

    splits_on_missing = True
    fixed = True
    either_side = True

    def placements(self, gaps: Gaps) -> Iterable[Ints | int]:
        """Each branch in turn."""
        if gaps.rows.shape[1] <= _MOST_PLACEMENTS:
            return range(gaps.rows.shape[1])
        return list((-gaps.rows).argsort(axis=1, kind="stable")[:, :_MOST_PLACEMENTS].T)


@attrs.frozen
class Floating(Learned):
    """Being missing is a category that the splitter may merge with any other, if it can; otherwise as `Learned`.

    Kass, *An Exploratory Technique for Investigating Large Quantities of Categorical Data* (1980).

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(missing=Floating()).build({"x": [1, 2, None], "y": list("abb")}).root.split.missing
        1
    """

    floats = True


@attrs.frozen
class Fractional(MissingValuePolicy):
    """A row without a value goes down every branch, in proportion to the rows that have one.

    Quinlan, *C4.5: Programs for Machine Learning* (1993). A split scores `known share * score on known rows`.

    Examples:
        >>> import dtframework as dt
        >>> tree = dt.Builder.id3(missing=Fractional()).build({"x": [1, 1, 1, 2], "y": list("aaab")})
        >>> tree.predict_proba({"x": [None]})
        array([[0.75, 0.25]])
    """

    fixed = True
    apart = True
    spreads = True

    def placements(self, gaps: Gaps) -> Iterable[int]:
        """Left out of the score."""
        yield LEFT_OUT

    def route(self, chosen: Chosen) -> Routing:
        """Spread."""
        return Routing(np.full(len(chosen.feature), SPREAD))


@attrs.frozen
class Majority(MissingValuePolicy):
    """Missing values join the branch that has the most rows.

    Quinlan, *Unknown attribute values in induction* (1989), compares such rules.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(missing=Majority()).build({"x": [1, 2, 2], "y": list("abb")}).predict({"x": None})
        'b'
    """

    def placements(self, gaps: Gaps) -> Iterable[Ints]:
        """The first heaviest branch."""
        yield gaps.rows.astype(np.float32).argmax(axis=1)


@attrs.frozen
class Impute(MissingValuePolicy):
    """A missing value counts as the node's most frequent category, or its lower median.

    Quinlan, *Unknown attribute values in induction* (1989).

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(missing=Impute()).build({"x": [1, 5, 6], "y": list("abb")}).predict({"x": None})
        'b'
    """

    imputes = True

    def placements(self, gaps: Gaps) -> Iterable[Ints]:
        """The branch of the typical value."""
        assert gaps.typical is not None
        yield gaps.typical


@attrs.frozen
class OwnBranch(MissingValuePolicy):
    """Missing values get a branch of their own; where training had none, they take the heaviest.

    Quinlan, *Induction of Decision Trees* (1986), discusses it.

    Examples:
        >>> import dtframework as dt
        >>> len(dt.Builder.id3(missing=OwnBranch()).build({"x": [1, 2, None], "y": list("abc")}).root.children)
        3
    """

    splits_on_missing = True
    fixed = True
    apart = True

    def placements(self, gaps: Gaps) -> Iterable[int]:
        """A new last branch."""
        yield gaps.rows.shape[1]


@attrs.frozen
class Refuse(MissingValuePolicy):
    """A missing value is an error: anywhere in training, and in prediction when a split needs it.

    Examples:
        >>> import dtframework as dt
        >>> dt.Builder.id3(missing="error").build({"x": [1, None], "y": list("ab")})
        Traceback (most recent call last):
        dtframework.errors.DataError: Column 'x' is missing in 1 of 2 rows, first in row 1...
    """

    fixed = True

    def check(self, data: Dataset) -> None:
        """Refuse data with gaps."""
        gaps = np.isnan(data.values)
        for feature in np.flatnonzero(gaps.any(axis=0))[:1]:
            rows = gaps[:, feature].nonzero()[0]
            raise DataError(
                f"Column {data.schema.features[feature].name!r} is missing in {len(rows)} of {len(data)} rows, "
                f"first in row {rows[0]}. Fill the gaps, or use another policy than 'error', such as 'learned'."
            )

    def placements(self, gaps: Gaps) -> Iterable[int]:
        """Nothing to place, after `check`."""
        yield LEFT_OUT

    def route(self, chosen: Chosen) -> Routing:
        """Refuse."""
        return Routing(np.full(len(chosen.feature), REFUSE))
