"""Pruners: which parts of a grown tree are worth keeping?"""

from dtframework.pruning.base import Chain, Pruner, Training
from dtframework.pruning.best_subtree import BestSubtree
from dtframework.pruning.cost_complexity import CostComplexity, PruningPath
from dtframework.pruning.damped import Damped
from dtframework.pruning.losses import held_out_losses
from dtframework.pruning.merge_alike import MergeAlike
from dtframework.pruning.pessimistic import Pessimistic
from dtframework.pruning.reduced_error import ReducedError
from dtframework.pruning.shrinkage import Shrinkage
from dtframework.pruning.validated import Validated

__all__ = [
    "BestSubtree",
    "Chain",
    "CostComplexity",
    "Damped",
    "MergeAlike",
    "Pessimistic",
    "Pruner",
    "PruningPath",
    "ReducedError",
    "Shrinkage",
    "Training",
    "Validated",
    "held_out_losses",
]
