"""Stopping rules: where does growth end?"""

from dtframework.stopping.base import AllOf, AnyOf, Best, Candidates, Frontier, Growth, StoppingRule
from dtframework.stopping.c45 import C45Sizes, Collapse, NoMerit
from dtframework.stopping.limits import (
    MaxBranches,
    MaxDepth,
    MaxLeaves,
    MinExpected,
    MinGain,
    MinSamplesLeaf,
    MinSamplesSplit,
)
from dtframework.stopping.net_gain import NoNetGain
from dtframework.stopping.share import MinBranchShare
from dtframework.stopping.significance import Significance

__all__ = [
    "AllOf",
    "AnyOf",
    "Best",
    "C45Sizes",
    "Candidates",
    "Collapse",
    "Frontier",
    "Growth",
    "MaxBranches",
    "MaxDepth",
    "MaxLeaves",
    "MinBranchShare",
    "MinExpected",
    "MinGain",
    "MinSamplesLeaf",
    "MinSamplesSplit",
    "NoMerit",
    "NoNetGain",
    "Significance",
    "StoppingRule",
]
