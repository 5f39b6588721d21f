"""Listing the cuts of some cells: all of them, or just those that `Shortcuts.bounds` cannot rule out."""

from collections.abc import Iterator

import numpy as np

from dtframework.arrays import Array, Bools, Ints, kernel
from dtframework.sources.base import Block, Cuts, Scorer, Shortcuts
from dtframework.sources.cells import Cells, cuts_within, is_cut

_WORTH_BOUNDING = 1 << 14  # Cells times statistics. With fewer, the extra calls cost more than they save.
_LONG = 64  # Cells. A shorter item has hardly any cuts between its checkpoints.


def cuts_in(cells: Cells, shortcuts: Shortcuts, scorer: Scorer) -> Cuts:
    """As `Source.cuts`, without a shortlist."""
    spans, (known, missing) = cells.spans, cells.totals()

    def counts() -> Ints:
        least = scorer.least_on_each_side(known[:, -1])
        return cells.counts(np.zeros(len(known)) if least is None else least)

    cuts, low, high = Cuts(spans.node, spans.feature, known, missing, counts, ()), spans.first + 1, spans.end - 1
    if shortcuts.bounds:
        is_long = (high - low >= _LONG) & (shortcuts.fixed or spans.end == spans.tail)
        if (high - low) @ is_long * known.shape[1] >= _WORTH_BOUNDING:
            return cuts._replace(blocks=_bounded(cells, cuts, is_long, scorer))
    return cuts._replace(blocks=cells.blocks(known, *cuts_within(cells.entries.cells, np.arange(len(low)), low, high)))


def _bounded(cells: Cells, cuts: Cuts, is_long: Bools, scorer: Scorer) -> Iterator[Block]:
    """Every cut of the short items. Of the long ones, only the stretches between checkpoints that could still win."""
    flat, (_, _, first, end, _) = cells.entries.cells, cells.spans
    short, long = (~is_long).nonzero()[0], is_long.nonzero()[0]
    yield from cells.blocks(cuts.known, *cuts_within(flat, short, first[short] + 1, end[short] - 1))
    owner, checkpoint = _checkpoints(flat, long, first, end)
    here, beyond = scorer.promising(cuts, cells.blocks(cuts.known, owner, checkpoint))
    beyond = beyond & (owner == np.append(owner[1:], -1))
    low, high = checkpoint + ~here, np.where(beyond, np.roll(checkpoint, -1) - 1, checkpoint)
    some = (here | beyond).nonzero()[0]
    yield from cells.blocks(cuts.known, *cuts_within(flat, owner[some], low[some], high[some]))


@kernel
def _checkpoints(cells: Array, items: Ints, first: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Cuts about half the square root of an item's cells apart, from its first to its last; and their items."""
    room = 0
    for item in items:
        room += 4 * int(np.sqrt(end[item] - first[item])) + 8
    owner, cuts, count = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for item in items:
        cut, last, step = first[item] + 1, end[item] - 1, max(int(np.sqrt(end[item] - first[item]) / 2), 1)
        while last >= cut and not is_cut(cells, last):
            last -= 1
        while cut <= last:
            while not is_cut(cells, cut):
                cut += 1
            owner[count], cuts[count], count = item, cut, count + 1
            cut = min(cut + step, last) if cut < last else last + 1
    return owner[:count], cuts[:count]
