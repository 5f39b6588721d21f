import numpy as np


def regrouped(frequency):
    """The same observations in another order, a row for each: their positions and frequencies.

    One row stays whole. Without any frequency, the repeated rows could be taken for copies.
    """
    each = np.ones(len(frequency), int)
    each[frequency.argmax()] = frequency.max()
    rows = np.random.default_rng(0).permutation(np.arange(len(frequency)).repeat(frequency // each))
    return rows, each[rows]
