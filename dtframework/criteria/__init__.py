"""Criteria: how good is a candidate split?"""

from dtframework.criteria.base import ByTask, Finalists, ImpurityCriterion, SpeedPromises, SplitCriterion, SplitScorer
from dtframework.criteria.c45 import C45Ratio
from dtframework.criteria.chaid import AdjustedP
from dtframework.criteria.charged import Charged, ChargedGain, ChargedVariance
from dtframework.criteria.classification import ChiSquare, GainRatio, Gini, InformationGain
from dtframework.criteria.regression import Poisson, Variance
from dtframework.nodes.measure import NodeMeasure

__all__ = [
    "AdjustedP",
    "ByTask",
    "C45Ratio",
    "Charged",
    "ChargedGain",
    "ChargedVariance",
    "ChiSquare",
    "Finalists",
    "GainRatio",
    "Gini",
    "ImpurityCriterion",
    "InformationGain",
    "NodeMeasure",
    "Poisson",
    "SpeedPromises",
    "SplitCriterion",
    "SplitScorer",
    "Variance",
]
