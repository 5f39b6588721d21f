"""A tree of many classes is refused once it is too large, and not before."""

import subprocess
import sys

import numpy as np
import pytest

import dtframework as dt
from dtframework.building import classes

WITH_LITTLE_MEMORY = """
import resource, numpy as np, dtframework as dt
X, y = np.random.default_rng(0).normal(size=(40_000, 5)), np.arange(4000).repeat(10)
builders = [dt.Builder.preset(name, n_jobs=1) for name in ("default", "id3", "chaid")]
for builder in builders:
    builder.build(X[:600], y[:600], task="classification")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, used + 2**28))
for builder in builders:
    try:
        builder.build(X, y, task="classification")
    except dt.DataError as error:
        print(error)
print(dt.Builder.id3(max_depth=6, n_jobs=1).build(X, y, task="classification").depth)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_lack_of_memory_is_blamed_on_the_classes_and_a_limited_tree_is_grown():
    done = subprocess.run([sys.executable, "-c", WITH_LITTLE_MEMORY], capture_output=True, text=True, check=True)
    *refusals, depth = done.stdout.splitlines()
    assert ["not enough memory for this tree of 4,000 classes" in line for line in refusals] == [True] * 3
    assert depth == "6"


def test_growth_stops_at_the_limit_on_class_counts(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(100).repeat(3)
    nodes = dt.Builder.id3().build(X, y, task="classification").n_nodes
    monkeypatch.setattr(classes, "MAX_COUNTS", 100 * nodes)
    assert dt.Builder.id3().build(X, y, task="classification").n_nodes == nodes
    monkeypatch.setattr(classes, "MAX_COUNTS", 50 * nodes)
    with pytest.raises(dt.DataError, match=r"nodes of 100 classes pass the limit.*max_depth"):
        dt.Builder.id3().build(X, y, task="classification")


def test_the_default_stops_early_on_noise_of_many_classes_but_not_on_signal():
    random, y = np.random.default_rng(0), np.arange(300).repeat(4)
    noise, builder = random.normal(size=(len(y), 3)), dt.Builder(stopping=dt.stopping.NoNetGain(depth=5), pruner=None)
    assert builder.build(noise, y, task="classification").n_leaves < 100
    signal = random.normal(size=(300, 3))[y] + 0.01 * noise
    assert (builder.build(signal, y, task="classification").predict(signal) == y).all()
