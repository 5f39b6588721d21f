"""Adding up the totals of the same nodes over several parts of the rows."""

from collections.abc import Callable, Sequence

import numpy as np

from dtframework.arrays import Floats
from dtframework.nodes.totals import Totals


def about_one_centre(totals_about: Callable[[Floats | None], Totals], centre: Floats | None) -> Totals:
    """Sums about different centres do not add up, so a centred criterion needs a first round to agree on one."""
    totals = totals_about(centre)
    if centre is None and totals.centre.size:
        return totals._replace(centre=totals.mean, sums=totals_about(totals.mean).sums)
    return totals


def add_totals(parts: Sequence[Totals]) -> Totals:
    """The totals of the same nodes over several chunks, whose sums must be about the same centre."""
    stacked = Totals(*map(np.array, zip(*parts, strict=True)))
    added = Totals(*[field.sum(axis=0) for field in stacked])
    has_rows, shares = stacked.rows > 0, (stacked.weight / np.where(added.weight > 0, added.weight, 1))[..., None]
    origin = stacked.mean[has_rows.argmax(axis=0), np.arange(len(added.rows))]  # Equal targets then stay exact.
    mean = origin + (shares * (stacked.mean - origin)).sum(axis=0)
    deviation = np.sqrt((shares * (stacked.deviation**2 + (stacked.mean - mean) ** 2)).sum(axis=0))
    agrees = stacked.same_target & (stacked.mean == origin).all(axis=2)
    same = (agrees | ~has_rows).all(axis=0) & ((added.counts > 0).sum(axis=1) <= 1)
    return added._replace(mean=mean, deviation=deviation, same_target=same, centre=parts[0].centre)
