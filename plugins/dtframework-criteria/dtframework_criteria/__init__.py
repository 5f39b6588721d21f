"""More split criteria for dtframework."""

from dtframework_criteria.costs import EG2
from dtframework_criteria.distances import Hellinger, Twoing
from dtframework_criteria.entropies import Renyi, Tsallis
from dtframework_criteria.multi_output import MultiVariance
from dtframework_criteria.randomised import RandomThreshold
from dtframework_criteria.survival import LogRank, survival_curve
from dtframework_criteria.uplift import Uplift

__all__ = [
    "EG2",
    "Hellinger",
    "LogRank",
    "MultiVariance",
    "RandomThreshold",
    "Renyi",
    "Tsallis",
    "Twoing",
    "Uplift",
    "survival_curve",
]
