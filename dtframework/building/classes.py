"""The limit on trees of many classes, whose nodes each hold a count and a probability for every class."""

import contextlib
import mmap
from collections.abc import Iterator

import attrs
import numpy as np

from dtframework.arrays import Bools
from dtframework.data import Schema
from dtframework.errors import DataError
from dtframework.nodes.checks import MAX_COUNTS
from dtframework.stopping.base import Frontier, StoppingRule

_MANY = 50  # With fewer classes, the counts are not what fills the memory.
_HELD, _TO_GROW, _TO_PRUNE = 16, 32, 55  # Bytes for each node and class: in a tree, and at least at each peak.
_ADVICE = "Limit the tree with max_depth or min_samples_leaf, or merge rare classes. Is the target really a class?"


def guards(schema: Schema, pruned: bool) -> tuple[StoppingRule, ...]:
    """The rule that refuses a tree as soon as it is too large to finish, if it has many classes."""
    return (_Limit(len(schema.classes), _TO_PRUNE if pruned else _TO_GROW),) if len(schema.classes) >= _MANY else ()


@contextlib.contextmanager
def blame_classes(schema: Schema) -> Iterator[None]:
    """Turn a lack of memory into an error that names its cause, if that is the number of classes."""
    try:
        yield
    except MemoryError as error:
        if len(schema.classes) < _MANY:
            raise
        raise _too_large(len(schema.classes)) from error


def _too_large(classes: int) -> DataError:
    return DataError(f"There is not enough memory for this tree of {classes:,} classes. {_ADVICE}")


@attrs.frozen
class _Limit(StoppingRule):
    """Stops no node. It raises an error once the nodes so far pass the limit, or need more memory than there is."""

    classes: int
    peak: int

    def before(self, frontier: Frontier) -> Bools:
        nodes, classes = int(frontier.id.max()) + 1, self.classes
        if nodes * classes > MAX_COUNTS:
            raise DataError(
                f"{nodes:,} nodes of {classes:,} classes pass the limit of {MAX_COUNTS:,} class counts. {_ADVICE}"
            )
        try:  # Asking for memory without touching it takes no time.
            mmap.mmap(-1, nodes * classes * (self.peak - _HELD)).close()
        except OSError:
            raise _too_large(classes) from None
        return np.zeros(len(frontier.rows), bool)
