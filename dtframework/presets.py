"""The classic algorithms, as recipes of strategies: keywords for `Builder`."""

from typing import Any

from dtframework.criteria import AdjustedP, ByTask, C45Ratio, ConditionalInference, Gini, InformationGain, Variance
from dtframework.missing import Floating, Fractional, Learned, Surrogate
from dtframework.pruning import CostComplexity, Pessimistic
from dtframework.splitters import ChaidMerge, Multiway, SnappedThreshold, Subsets, Threshold
from dtframework.stopping import (
    C45Sizes,
    Collapse,
    MinBranchShare,
    MinExpected,
    MinSamplesLeaf,
    MinSamplesSplit,
    NoMerit,
    Significance,
)


def id3() -> dict[str, Any]:
    """Information gain, a branch per category, no pruning."""
    return {
        "criterion": ByTask(InformationGain(), Variance()),
        "numeric_splitter": Threshold(),
        "categorical_splitter": Multiway(),
        "stopping": (),
        "missing": Learned(),
        "pruner": None,
    }


def cart() -> dict[str, Any]:
    """Gini or variance, two branches, surrogates, cost-complexity pruning by cross-validation."""
    return {
        "criterion": ByTask(Gini(), Variance()),
        "numeric_splitter": Threshold(),
        "categorical_splitter": Subsets(),
        "stopping": (),
        "missing": Surrogate(),
        "pruner": CostComplexity(),
    }


def c45() -> dict[str, Any]:
    """Gain ratio, a branch per category, fractional rows, pessimistic pruning."""
    return {
        "criterion": C45Ratio(),
        "numeric_splitter": SnappedThreshold(),
        "categorical_splitter": Multiway(),
        "stopping": (C45Sizes(), NoMerit(), Collapse()),
        "missing": Fractional(),
        "pruner": Pessimistic(),
    }


def chaid() -> dict[str, Any]:
    """Merged categories, Bonferroni-adjusted tests, a least leaf size, a floating missing category, no pruning."""
    return {
        "criterion": AdjustedP(),
        "numeric_splitter": ChaidMerge(),
        "categorical_splitter": ChaidMerge(),
        "stopping": (Significance(), MinExpected()),
        "missing": Floating(),
        "pruner": None,
    }


def ctree() -> dict[str, Any]:
    """The feature by a permutation test, two branches, partykit's least sizes, no pruning."""
    return {
        "criterion": ConditionalInference(),
        "numeric_splitter": Threshold(),
        "categorical_splitter": Subsets(exhaustive=12),
        "stopping": (MinSamplesSplit(20), MinSamplesLeaf(7), MinBranchShare(0.01)),
        "missing": Surrogate(count=0),
        "pruner": None,
    }
