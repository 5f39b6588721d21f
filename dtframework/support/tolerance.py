"""How far apart two numbers may be and still count as equal. All but `LEAST_FLOAT` are relative."""

import sys

LEAST_FLOAT = sys.float_info.min
"""The least normal float: a floor that keeps a divisor or a margin above 0."""

LAST_DIGIT = 1e-15
"""A few times the rounding of one operation."""

TIE = 1e-12
"""Two sums or scores this close differ only by rounding."""

LOOSE_TIE = 1e-9
"""The same for results of longer calculations, and for sums over fractions of rows."""

SLACK = 1 - LOOSE_TIE
"""A size that is this share of a limit has reached it."""
