"""A source that adds up the answers of other sources, each of which holds some of the rows."""

from collections.abc import Sequence

import numpy as np

from dtframework.arrays import Floats, Ints, offsets, owners
from dtframework.nodes.routing import Router
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Items, Source, Splits
from dtframework.splitters.base import ValueSums


class Chunks(Source):
    """Every part has all the nodes, though it may have no rows in some."""

    def __init__(self, parts: Sequence[Source]) -> None:
        self.parts = parts

    def summarise(self, centre: Floats | None = None) -> Totals:
        """Sums about different centres do not add up, so a centred criterion needs a first round to agree on one."""
        totals = add_totals([part.summarise(centre) for part in self.parts])
        if centre is None and totals.centre.size:
            about_mean = add_totals([part.summarise(totals.mean) for part in self.parts])
            return totals._replace(centre=totals.mean, sums=about_mean.sums)
        return totals

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        for part in self.parts:
            part.keep(nodes)

    def by_value(self, items: Items) -> ValueSums:
        """As in `Source`."""
        return add_tables([table for part in self.parts for table in part.map(part.by_value, [items])])

    def branch_weights(self, splits: Splits) -> Floats:
        """As in `Source`."""
        return np.sum([part.branch_weights(splits) for part in self.parts], axis=0)  # type: ignore[no-any-return]

    def by_branch(self, splits: Splits, slot: Ints) -> Source:
        """As in `Source`."""
        return Chunks([part.by_branch(splits, slot) for part in self.parts])

    def partition(self, splits: Splits, router: Router) -> Source:
        """As in `Source`."""
        return Chunks([part.partition(splits, router) for part in self.parts])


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


def add_tables(tables: Sequence[ValueSums]) -> ValueSums:
    """The sums by value over several chunks, in order of node and feature."""
    node, feature, _, values, sums, rows, missing, missing_rows = map(np.concatenate, zip(*tables, strict=True))
    pairs, item = np.unique(np.array([node, feature]), axis=1, return_inverse=True)
    owner = item.ravel()[owners(offsets(np.concatenate([np.diff(table.start) for table in tables])))]
    order = np.lexsort((values, owner))
    owner, values = owner[order], values[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (owner[1:] != owner[:-1]) | (values[1:] != values[:-1])
    run, count = is_new.cumsum() - 1, pairs.shape[1]
    by_run = (_by_group(run, amounts[order], int(is_new.sum())) for amounts in (sums, rows))
    by_item = (_by_group(item.ravel(), amounts, count) for amounts in (missing, missing_rows))
    start = offsets(np.bincount(owner[is_new], minlength=count))
    return ValueSums(pairs[0], pairs[1], start, values[is_new], *by_run, *by_item)


def _by_group(group: Ints, amounts: Floats, count: int) -> Floats:
    totals = np.zeros((count, *amounts.shape[1:]))
    np.add.at(totals, group, amounts)
    return totals
