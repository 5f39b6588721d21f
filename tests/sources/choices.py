"""Making a Builder grow from each kind of source."""

import contextlib
import types

import numpy as np
import pytest

from dtframework.building import planning
from dtframework.data import encoded
from dtframework.sources.chunks import Chunks
from dtframework.sources.memory import MemorySource
from tests.sources.plain import PlainSource

NAMES = ["sorted", "histograms", "mixed", "plain", "chunks"]
MOST_CODED = {"sorted": 0, "histograms": 60_000}


@contextlib.contextmanager
def using(name, seed=0):
    def chunks(data, *arguments):
        random = np.random.default_rng(seed)
        chunk = random.integers(random.integers(1, 5), size=len(data))
        return Chunks([MemorySource.of(data.take((chunk == at).nonzero()[0]), *arguments) for at in np.unique(chunk)])

    makers = {"plain": lambda data, objective, *_: PlainSource(data, objective), "chunks": chunks}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoded, "most_coded", lambda rows: MOST_CODED.get(name, 4))
        if name in makers:
            patch.setattr(planning, "MemorySource", types.SimpleNamespace(of=makers[name]))
        yield
