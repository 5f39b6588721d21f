"""Splitters: which splits of a feature are worth scoring?"""

from dtframework.splitters.base import Batch, CutsAt, EveryCut, Groupings, NodeSplitter, Splitter, ValueSums
from dtframework.splitters.chaid import ChaidMerge
from dtframework.splitters.simple import Multiway, Threshold
from dtframework.splitters.snapped import SnappedThreshold
from dtframework.splitters.subsets import Subsets

__all__ = [
    "Batch",
    "ChaidMerge",
    "CutsAt",
    "EveryCut",
    "Groupings",
    "Multiway",
    "NodeSplitter",
    "SnappedThreshold",
    "Splitter",
    "Subsets",
    "Threshold",
    "ValueSums",
]
