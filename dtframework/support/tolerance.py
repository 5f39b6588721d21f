"""How far apart two numbers may be and still count as equal. All are relative."""

LAST_DIGIT = 1e-15
"""A few times the rounding of one operation."""

TIE = 1e-12
"""Two sums or scores this close differ only by rounding."""

LOOSE_TIE = 1e-9
"""The same for results of longer calculations, and for sums over fractions of rows."""

SLACK = 1 - LOOSE_TIE
"""A size that is this share of a limit has reached it."""
