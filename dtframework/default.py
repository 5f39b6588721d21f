"""The recommended recipe, `Builder()`, and the strategies that it adds to the classic ones."""

from typing import Any

from dtframework.criteria import Charged, ChargedGain, ChargedVariance
from dtframework.missing import Learned
from dtframework.pruning import Damped, Validated
from dtframework.splitters import Subsets, Threshold
from dtframework.stopping import NoNetGain

__all__ = ["Charged", "ChargedGain", "ChargedVariance", "Damped", "NoNetGain", "Validated", "recipe"]


def recipe() -> dict[str, Any]:
    """Gain charged for the search, two branches, learned routes for gaps, pruning tuned by cross-validation."""
    return {
        "criterion": Charged(),
        "numeric_splitter": Threshold(),
        "categorical_splitter": Subsets(),
        "stopping": (NoNetGain(),),
        "missing": Learned(),
        "pruner": Validated(),
    }
