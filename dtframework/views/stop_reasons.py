"""Why a leaf was not split, in plain words."""

import functools
import re

from dtframework.views.words import inert

_NO_GAIN_ON_NEW_ROWS = "more splits did not do better on held-out rows"
_BEST_ELSEWHERE = "the leaves allowed were of more use elsewhere"
_WORDS = {
    "pure": "all its rows have the same target",
    "no split": "no feature can tell its rows apart",
    "collapsed": "it was made a leaf by hand",
    "assembled": "it was written by hand as a leaf",
    "scikit-learn": "it was a leaf in scikit-learn",
    "MaxDepth": "it is at the greatest depth allowed",
    "MinSamplesSplit": "it has too few rows to split",
    "MinSamplesLeaf": "a branch would have too few rows",
    "MinWeightLeaf": "a branch would have too little weight",
    "MinBranchShare": "a branch would have too small a share of its rows",
    "Monotone": "a split would move the prediction against a required direction",
    "Interactions": "a split would combine features that must be kept apart",
    "C45Sizes": "too few rows would take the branches",
    "MinGain": "its best split gains too little",
    "MaxBranches": "a split would have too many branches",
    "MaxLeaves": _BEST_ELSEWHERE,
    "BestSubtree": _BEST_ELSEWHERE,
    "NoNetGain": "its best split gains no more than chance would",
    "NoMerit": "no split gains anything",
    "C45Ratio": "no split gains anything",
    "Collapse": "more splits made no fewer training errors",
    "Significance": "its best split is not statistically significant",
    "CostComplexity": "more splits did not gain enough for their number",
    "Damped": "more splits did not gain enough for their number",
    "Pessimistic": "more splits were not expected to make fewer errors on new rows",
    "ReducedError": _NO_GAIN_ON_NEW_ROWS,
    "Validated": _NO_GAIN_ON_NEW_ROWS,
    "MergeAlike": "its branches all predicted alike",
}


@functools.lru_cache
def in_words(reason: str) -> str:
    """A `Node.stop_reason`, which may join several names with `|` and `&`.

    Examples:
        >>> in_words("(MaxDepth | MyOwnRule)")
        'it is at the greatest depth allowed, or it was stopped by “my own rule”'
    """
    parts = (part.strip("() ") for part in re.split(r" ([|&]) ", reason))
    return "".join({"|": ", or ", "&": ", and "}.get(part) or _WORDS.get(part) or _unknown(part) for part in parts)


def _unknown(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return f"it was stopped by “{inert(words)}”" if words else ""
