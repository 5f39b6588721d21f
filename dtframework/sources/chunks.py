"""The source for rows in parts: each part answers through its own `MemorySource`, and the answers add up."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from dtframework.arrays import Bools, Floats, Ints, lengths, offsets, owners
from dtframework.data import Dataset
from dtframework.data.parts import Session, add_arrays
from dtframework.errors import blame
from dtframework.nodes.adding import about_one_centre, add_totals
from dtframework.nodes.routing import Router
from dtframework.nodes.summary import Objective
from dtframework.nodes.totals import Totals
from dtframework.sources.base import Cuts, Items, Need, Scorer, Shortcuts, Source, Splits, T
from dtframework.sources.batches import batches
from dtframework.sources.intervals import IntervalSearch
from dtframework.sources.memory import MemorySource
from dtframework.sources.ranges import OrderedItems, ascending
from dtframework.splitters.base import ValueSums
from dtframework.support.workers import Workers

FEW_VALUES = 1 << 16
"""Items with fewer values than this between them are sent whole, which takes one round."""

_TYPICAL_INTERVALS = 64


class Chunk:
    """The state of one part. It has all the nodes, though it may have no rows in some."""

    def __init__(self, objective: Objective, spreads: bool, data: Dataset) -> None:
        self.source: Any = MemorySource.of(data, objective, Workers(1), spreads)
        self._memo: tuple[Hashable, Any] | None = None

    def summarise(self, centre: Floats | None) -> None:
        """Steps like this one keep their answer, for a question to fetch."""
        self.totals: Totals = self.source.summarise(centre)

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        self.has_rows: Bools = self.totals.rows.take(nodes) > 0
        self.source.keep(nodes)

    def branch_weights(self, splits: Splits) -> None:
        """As in `Source`."""
        self._memo, self._splits = None, splits
        self.weights: Floats = self.source.branch_weights(splits)

    def partition(self, router: Router) -> None:
        """As in `Source`."""
        self._memo, self.source = None, self.source.partition(self._splits, router)

    def by_value(self, items: Items, slot: Ints | None, with_sums: bool = True) -> ValueSums:
        """As in `Source`; through `by_branch`, if there is a `slot` for each branch."""
        source = self.source
        if slot is not None:
            source = self._remembered(slot.tobytes(), lambda: source.by_branch(self._splits, slot))
        table = add_tables(source.map(source.by_value, [items]))
        return table if with_sums else table._replace(sums=table.sums[:, :0], missing=table.missing[:, :0])

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """As in `Source`."""
        own = [items._replace(nodes=items.nodes[self.has_rows[items.nodes]]) for items in requests]
        return self.source.varies(own, shape)  # type: ignore[no-any-return]

    def ordered(self, items: Items, key: int) -> OrderedItems:
        """Some ordered items, which are kept for the next question with the same `key`."""
        return self._remembered(key, lambda: OrderedItems(self.source, items))

    def _remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        if self._memo is None or self._memo[0] != key:
            self._memo = None  # Its memory goes first.
            self._memo = key, make()
        return self._memo[1]


class _Shared:
    """What the sources of one tree have in common.

    Attributes:
        most_values: For each feature, a bound on its number of distinct values.
        is_unshared: For each feature, whether it is known that no value occurs in two parts.
    """

    def __init__(self, session: Session[Chunk], data: Dataset, objective: Objective) -> None:
        self.session, self.schema, self.objective, self.keys = session, data.schema, objective, itertools.count()
        self.most_values: Ints | None = None
        self.is_unshared = np.zeros(len(data.schema.features), bool)


class Chunks(Source):
    """The nodes of one level. Its parts move on together, so only the newest source of a tree can answer.

    Functions that go to the parts must not refer to `self`, which would go with them.
    """

    def __init__(self, shared: _Shared, slot: Ints | None = None) -> None:
        self._shared, self._slot, self._is_root = shared, slot, shared.most_values is None
        self._tell, self._ask = shared.session.tell, shared.session.ask

    @classmethod
    def of(cls, data: Dataset, objective: Objective, spreads: bool) -> "Chunks":
        """As `MemorySource.of`."""
        with blame(objective.criterion):  # It has to travel.
            return cls(_Shared(data.parts.session(functools.partial(Chunk, objective, spreads)), data, objective))

    def summarise(self, centre: Floats | None = None) -> Totals:
        """As in `Source`."""

        def totals_about(centre: Floats | None) -> Totals:
            self._tell(lambda chunk: chunk.summarise(centre))
            return self._ask(lambda chunk: chunk.totals, add_totals)  # type: ignore[no-any-return]

        self._totals = about_one_centre(totals_about, centre)
        return self._totals

    def keep(self, nodes: Ints) -> None:
        """As in `Source`."""
        self._tell(lambda chunk: chunk.keep(nodes))
        self._rows, self._sums = self._totals.rows.take(nodes), self._totals.sums.take(nodes, axis=0)
        if self._is_root:
            features = self._shared.schema.features
            most = np.array([len(feature.categories) for feature in features])
            if len(numbers := (most == 0).nonzero()[0]):
                most[numbers] = self._own_values(Items(nodes, numbers, False), next(self._shared.keys))
            self._shared.most_values = most + 1  # With the gaps.

    def _own_values(self, items: Items, key: int) -> Ints:
        """For each node and feature of some items, the parts' numbers of distinct values, added up."""
        return self._ask(lambda chunk: chunk.ordered(items, key).count_values(), add_arrays)  # type: ignore[no-any-return]

    def _values(self, items: Items, most: float = np.inf) -> Floats:
        """About how many values each node has in some items, with no item counting for more than `most`."""
        assert self._shared.most_values is not None
        values = np.minimum(self._rows[items.nodes, None] + 1, self._shared.most_values[items.features]).clip(0, most)
        wanted = True if items.wanted is None else items.wanted[np.ix_(items.nodes, items.features)]
        return (values * wanted).sum(axis=1)  # type: ignore[no-any-return]

    def _batches(self, items: Items) -> list[Items]:
        values = self._values(items, np.inf if items.need >= Need.SUMS else _TYPICAL_INTERVALS)
        work = values * (1 + self._sums.shape[1] // 4)  # A value with many statistics takes the room of several.
        return [some for _, some in batches(items, work.astype(np.int64) + 1)]

    def map(self, task: Callable[[Items], T], requests: Sequence[Items]) -> list[T]:
        """In batches that bound the size of the answers."""
        return [task(some) for items in requests for some in self._batches(_in_parts(items))]

    def by_value(self, items: Items) -> ValueSums:
        """As in `Source`."""
        slot = self._slot
        return self._ask(lambda chunk: chunk.by_value(items, slot), add_tables)  # type: ignore[no-any-return]

    def cuts(self, items: Items, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
        """Where the items have many values, only the cuts that could win."""
        if self._values(items).sum() < FEW_VALUES:
            return super().cuts(items, shortcuts, scorer)
        ask, key, shared = self._ask, next(self._shared.keys), self._shared
        search = IntervalSearch(
            lambda question, add: ask(lambda chunk: question(chunk.ordered(items, key)), add), items, shortcuts, scorer
        )
        cuts = search.cuts(self._sums, shared.objective.criterion, bool(shared.schema.classes))

        def counts() -> Ints:
            least = scorer.least_on_each_side(cuts.known[:, -1])
            found = self._counts(items, self._own_values(items, key), search.places, least)
            varies = found[0] + (cuts.missing[:, -1] > 0) > 1  # A gap counts as one more value.
            return found * varies  # type: ignore[no-any-return]

        return cuts._replace(counts=counts)

    def _counts(self, items: Items, own: Ints, places: Ints, least: Floats | None) -> Ints:
        """As `Cuts.counts`, for some `places` among the items. Only the parts see the values that this compares."""
        counts, limit, width = np.array([own, own - 1]), np.zeros(len(own)), len(items.features)
        limit[places] = 0 if least is None else least
        unsure = items.features if least is not None else items.features[~self._shared.is_unshared[items.features]]
        for some in self._batches(items._replace(features=unsure, need=Need.VALUES)) if len(unsure) else ():
            place, found = self._ask(
                functools.partial(Chunk.by_value, items=some, slot=None, with_sums=False),
                add_tables,
                functools.partial(_count_cuts, items, limit),
            )
            counts[:, place] = found
            if self._is_root:
                self._shared.is_unshared[items.features[place % width]] = found[0] == own[place]
        return counts[:, places]

    def varies(self, requests: Sequence[Items], shape: tuple[int, int]) -> Bools:
        """An item that has one value in each part may still have two in all."""
        result: Bools = self._ask(lambda chunk: chunk.varies(requests, shape), np.logical_or.reduce)
        return result | super().varies([items._replace(wanted=~result) for items in requests], shape)

    def branch_weights(self, splits: Splits) -> Floats:
        """As in `Source`."""
        self._tell(lambda chunk: chunk.branch_weights(splits))
        return self._ask(lambda chunk: chunk.weights, add_arrays)  # type: ignore[no-any-return]

    def by_branch(self, splits: Splits, slot: Ints) -> Source:
        """As in `Source`."""
        other = Chunks(self._shared, slot)
        # It only answers `by_value`, which needs no more of the sums than their width.
        other._rows, other._sums = self._rows, np.empty((len(self._rows), slot.max() + 1))
        return other

    def partition(self, splits: Splits, router: Router) -> Source:
        """As in `Source`."""
        self._tell(lambda chunk: chunk.partition(router))
        return Chunks(self._shared)


def _in_parts(items: Items) -> Items:
    """A part cannot tell which cuts are best, and has to name its values."""
    is_cut = items.need <= Need.CUTS and not items.categorical
    return items._replace(need=Need.CUTS if is_cut else Need.VALUES)


def _count_cuts(items: Items, least: Floats, table: ValueSums) -> tuple[Ints, Ints]:
    """The places of a table's items among `items`, and their `Cuts.counts`."""
    place = items.nodes.searchsorted(table.node) * len(items.features) + items.features.searchsorted(table.feature)
    owner, running = owners(table.start), np.append(0, table.rows.cumsum())
    left, right = running[1:] - running[table.start[:-1]][owner], running[table.start[1:]][owner] - running[1:]
    is_legal = np.minimum(left, right) >= least[place][owner]
    is_legal[table.start[1:][lengths(table.start) > 0] - 1] = False  # No cut follows an item's last value.
    return place, np.array([lengths(table.start), np.bincount(owner[is_legal], minlength=len(place))])


def add_tables(tables: Sequence[ValueSums]) -> ValueSums:
    """The sums by value over several chunks, in order of node and feature."""
    node, feature, _, values, sums, rows, missing, missing_rows = map(np.concatenate, zip(*tables, strict=True))
    by_item, first = ascending(node, feature)
    item = np.empty(len(node), np.int64)
    item[by_item] = owners(np.append(first, len(node)))
    owner = item.repeat(np.concatenate([lengths(table.start) for table in tables]))
    order, runs = ascending(owner, values)
    return ValueSums(
        node[by_item[first]],
        feature[by_item[first]],
        offsets(np.bincount(owner[order[runs]], minlength=len(first))),
        values[order[runs]],
        *(np.add.reduceat(amounts.take(order, axis=0), runs) for amounts in (sums, rows)),
        *(np.add.reduceat(amounts.take(by_item, axis=0), first) for amounts in (missing, missing_rows)),
    )
