"""Making a Builder grow from each kind of source."""

import contextlib
import types

import numpy as np
import pytest

from dtframework.building import planning
from dtframework.data import encoded
from dtframework.data.partitioned import Partitioned
from dtframework.data.parts import LocalParts
from dtframework.sources.chunks import Chunks
from tests.sources.plain import PlainSource

NAMES = ["sorted", "histograms", "mixed", "tiny", "plain", "chunks", "intervals"]
MOST_CODED = {"sorted": 0, "histograms": 60_000}


def in_parts(data, seed=0, most=4):
    """The rows of a dataset, dealt at random to a few parts in this process."""
    random = np.random.default_rng(seed)
    count = random.integers(1, most + 1)
    part = random.integers(count, size=len(data))
    return Partitioned.of(data.schema, LocalParts([data.take((part == at).nonzero()[0]) for at in range(count)]))


@contextlib.contextmanager
def using(name, seed=0):
    def chunks(data, objective, _, spreads):
        return Chunks.of(in_parts(data, seed), objective, spreads)

    makers = {"plain": lambda data, objective, *_: PlainSource(data, objective), "chunks": chunks, "intervals": chunks}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoded, "most_coded", lambda rows: MOST_CODED.get(name, 4))
        if name != "tiny":
            patch.setattr(encoded, "_FEW_ROWS", 0)
            patch.setattr("dtframework.data.codes._FEW_ROWS", 0)
            patch.setattr("dtframework.sources.layout.TINY", 0)
        if name == "intervals":  # Few values then take many rounds.
            patch.setattr("dtframework.sources.chunks.FEW_VALUES", 0)
            patch.setattr("dtframework.sources.intervals.EDGES", (4, 4))
        if name in makers:
            for source in ("MemorySource", "RowSource"):
                patch.setattr(planning, source, types.SimpleNamespace(of=makers[name]))
        yield
