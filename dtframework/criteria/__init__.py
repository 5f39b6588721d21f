"""Criteria: how good is a candidate split?"""

from dtframework.criteria.base import ByTask, Finalists, ImpurityCriterion, SpeedPromises, SplitCriterion, SplitScorer
from dtframework.criteria.c45 import C45Ratio
from dtframework.criteria.chaid import AdjustedP
from dtframework.criteria.charged import Charged, ChargedGain, ChargedVariance
from dtframework.criteria.classification import ChiSquare, GainRatio, Gini, InformationGain
from dtframework.criteria.conditional import ConditionalInference
from dtframework.criteria.quantile import AbsoluteError, Quantile
from dtframework.criteria.regression import Poisson, Variance
from dtframework.criteria.rows import RowCriterion
from dtframework.nodes.measure import NodeMeasure
from dtframework.nodes.rowwise import RowGroups, RowMeasure

__all__ = [
    "AbsoluteError",
    "AdjustedP",
    "ByTask",
    "C45Ratio",
    "Charged",
    "ChargedGain",
    "ChargedVariance",
    "ChiSquare",
    "ConditionalInference",
    "Finalists",
    "GainRatio",
    "Gini",
    "ImpurityCriterion",
    "InformationGain",
    "NodeMeasure",
    "Poisson",
    "Quantile",
    "RowCriterion",
    "RowGroups",
    "RowMeasure",
    "SpeedPromises",
    "SplitCriterion",
    "SplitScorer",
    "Variance",
]
