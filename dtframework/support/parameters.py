"""Checking the numeric parameters of strategies."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from dtframework.errors import StrategyError


def number(
    low: float, high: float = math.inf, *, above: bool = False, whole: bool = False
) -> Callable[[Any, Any, Any], None]:
    """An attrs validator for a number from `low`, or `above` it, up to `high`."""

    def check(strategy: object, field: Any, value: Any) -> None:
        kind = isinstance(value, numbers.Integral if whole else numbers.Real)
        if not (kind and (value > low if above else value >= low) and value <= high):
            wanted = f"a {'whole ' * whole}number {'above' if above else 'from'} {low:g}"
            wanted += f" up to {high:g}" if high < math.inf else ""
            raise StrategyError(f"{type(strategy).__name__}'s {field.name} must be {wanted}, not {value!r}.")

    return check
